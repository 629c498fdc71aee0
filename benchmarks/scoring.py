"""`pgsgate score` beside plink2 and gnomon: whole process, two threads, warm cache.

python -m benchmarks.scoring [--rows bed,pgen] [--extra] [--quick] [--make] [--scale 0.1]

The data take about 33 GB. Each of our results is checked against those of the peers that ran.
"""

import argparse
import compileall
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pgsgate
from benchmarks import scoring_floor
from benchmarks.dosage_data import make_bgen, make_vcf
from benchmarks.scoring_data import (
    FOLDER,
    RARE,
    make_bed,
    make_pgen,
    make_sequenced,
    make_weights,
    sites,
)
from benchmarks.scoring_genome import make_genome_bed, make_models, make_person
from benchmarks.timing import PGSGATE, Timing, peer_environment, print_table, timed

THREADS = 2
TWO_CORES = ("taskset", "-c", "0,1")  # gnomon has no option for its threads


@dataclass(frozen=True)
class Workload:
    label: str
    make: Callable[[int, int], Path]
    people: int
    variants: int
    scores: int = 1
    weighted: int | None = None  # the variants in a score, if not all of them
    cold: bool = False
    # The least correlation with gnomon, which leaves missing calls out where we impute them. Among
    # rare variants those are a larger part of the variance than the calls are.
    follows: float = 0.9
    faster: str = "gnomon"  # of the peers
    is_genome_wide: bool = False  # the sites and weights are those of `scoring_genome`


_genome_wide = partial(Workload, is_genome_wide=True)
ROWS = {
    "small": Workload("bed", make_bed, 100_000, 40_000),
    "bed": Workload("bed", make_bed, 400_000, 100_000),
    "many": Workload("bed, 16 scores", make_bed, 400_000, 25_000, scores=16),
    "pgen": Workload("pgen hard calls", make_pgen, 400_000, 100_000),
    "bgen": Workload("BGEN, 8-bit zlib", make_bgen, 400_000, 5_000, faster="plink2"),
    "vcf": Workload("VCF.gz with GT:DS", make_vcf, 100_000, 5_000),
    "rare": Workload(
        "pgen, rare variants",
        partial(make_pgen, frequencies=RARE),
        400_000,
        10_000,
        follows=0.4,
        faster="plink2",
    ),
    "sequenced": Workload(
        "pgen, sequenced", make_sequenced, 400_000, 100_000, follows=0.4, faster="plink2"
    ),
    "hundred": Workload("bed, 100 scores", make_bed, 100_000, 10_000, scores=100),
    "genome": _genome_wide("bed, genome-wide", make_genome_bed, 20_000, 1_100_000),
    "dense": _genome_wide("bed, genome-wide", make_genome_bed, 400, 7_000_000),
    "person": _genome_wide(
        "VCF.gz, 1,100,000 scored", make_person, 1, 4_400_000, weighted=1_100_000
    ),
    "catalogue": _genome_wide(
        "bed, 1,000 scores of 10 to 1,000,000 rows",
        make_genome_bed,
        2_000,
        1_100_000,
        scores=1000,
        weighted=1_000_000,
        follows=0.5,
    ),
}
EXTRA = {
    "indexed": Workload(
        "300 variants of an indexed BGEN",
        partial(make_bgen, index=True),
        1_000,
        1_000_000,
        weighted=300,
        faster="plink2",
    ),
    "cohort": replace(ROWS["catalogue"], people=20_000),
    "cold": Workload("bed, cold cache", make_bed, 400_000, 25_000, cold=True),
    "scattered": Workload(
        "2,500 variants of a bed, cold cache", make_bed, 400_000, 25_000, weighted=2_500, cold=True
    ),
}


def run_ours(path: Path, weights: list[Path], work: Path, *, repeated: bool = False) -> Timing:
    """From an empty cache, which it has to fill, unless it is `repeated`."""
    if not repeated:
        shutil.rmtree(work / "cache", ignore_errors=True)
    options = ["--genotypes", path, "--genotypes-build", "GRCh37", "--threads", THREADS, "-o", work]
    return timed(
        "env", f"PGSGATE_CACHE={work / 'cache'}", *TWO_CORES, PGSGATE, "score", *weights, *options
    )


def run_plink2(path: Path, table: Path, scores: int, work: Path) -> Timing:
    source = {
        ".bed": ["--bfile", path.with_suffix("")],
        ".pgen": ["--pfile", path.with_suffix("")],
        ".bgen": ["--bgen", path, "ref-first", "--sample", path.with_suffix(".sample")],
        ".gz": ["--vcf", path, "dosage=DS", "--bad-freqs"],
    }[path.suffix]
    columns = "4" if scores == 1 else f"4-{3 + scores}"
    score = ["--score", table, 1, 2, "header-read", "cols=scoresums", "--score-col-nums", columns]
    return timed(
        *TWO_CORES, "plink2", *source, *score, "--threads", THREADS, "--out", work / "plink2"
    )


def run_gnomon(path: Path, table: Path, work: Path) -> tuple[Timing, pd.DataFrame]:
    """In a fresh folder, as it writes beside its input and would reuse what it finds there."""
    folder = Path(tempfile.mkdtemp(dir=work))
    (shutil.copytree if table.is_dir() else shutil.copy)(table, folder / table.name)
    for file in path.parent.glob(f"{path.name.split('.')[0]}.*"):
        (folder / file.name).hardlink_to(file)
    python = peer_environment("gnomon", "gnomon-pgs") / "python"
    code = "import gnomon, sys; gnomon.score(*sys.argv[1:], build='37')"
    timing = timed(*TWO_CORES, python, "-c", code, folder / table.name, folder / path.name)
    return timing, pd.read_csv(next(folder.rglob("*.sscore")), sep="\t")


def check_agreement(work: Path, gnomon: pd.DataFrame | None, follows: float) -> None:
    ours = pd.read_csv(work / "scores.tsv", sep="\t").iloc[:, 1:]
    sums = work / "plink2.sscore"
    plink2 = pd.read_csv(sums, sep="\t") if sums.exists() else None
    for name, score in ours.items():
        # plink2 prints six digits, and holds dosages in 15 bits.
        slack = 1e-4 * max(score.abs().max(), 1 if len(score) == 1 else 0)
        if plink2 is not None and not np.abs(score - plink2[f"{name}_SUM"]).max() <= slack:
            raise AssertionError(f"{name} differs from plink2's sums")
        if (
            gnomon is not None
            and len(score) > 1
            and not score.corr(gnomon[f"{name}_AVG"]) > follows
        ):
            raise AssertionError(f"{name} does not follow gnomon's averages")


def inputs(workload: Workload, scale: float) -> tuple[Path, list[Path], Path | None, Path]:
    """The genotypes, our weights, plink2's if it can take them in one call, and gnomon's."""
    variants = max(round(workload.variants * scale), 1)
    path = workload.make(workload.people, variants)
    if workload.is_genome_wide:
        largest = round((workload.weighted or workload.variants) * scale)
        folder = make_models(variants, workload.scores, largest)
        table = folder / "plink2.tsv" if workload.scores == 1 else None
        return path, sorted(folder.glob("ours/*")), table, folder / "gnomon"
    weighted = sites(variants)
    if workload.weighted:
        weighted = weighted.sample(min(workload.weighted, variants), random_state=0).sort_index()
    weights, table = make_weights(FOLDER / "weights", weighted, workload.scores)
    return path, weights, table, table


def measure(workload: Workload, scale: float, quick: bool) -> list[object]:
    path, weights, for_plink2, for_gnomon = inputs(workload, scale)
    # One person's score cannot be held against gnomon's by a correlation.
    both = not quick or workload.people == 1

    def prepared(run: Callable, *args: object, **options: object):
        if workload.cold:
            scoring_floor.evict(path)
        else:
            with path.open("rb") as file:
                while file.read(1 << 24):
                    pass
        return run(path, *args, **options)

    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        work = Path(folder)
        # The best of several, so that compiling the kernels on first use is not counted.
        tries = 3 if not quick else 2 if len(weights) < 1000 else 1
        ours = min((prepared(run_ours, weights, work) for _ in range(tries)), key=_seconds)
        again = (
            prepared(run_ours, weights, work, repeated=True) if workload.is_genome_wide else None
        )
        plink2 = gnomon = averages = None
        if for_plink2 and (both or workload.faster == "plink2"):
            plink2 = prepared(run_plink2, for_plink2, workload.scores, work)
        if path.suffix != ".bgen" and (both or workload.faster == "gnomon"):
            runs = [prepared(run_gnomon, for_gnomon, work) for _ in range(1 if quick else 2)]
            gnomon, averages = min(runs, key=lambda run: run[0].seconds)
        check_agreement(work, averages, workload.follows)
        floor = []
        if not workload.weighted or workload.people == 1:
            size = workload.people, round(workload.variants * scale), workload.scores
            floor = [
                scoring_floor.import_seconds(),
                scoring_floor.text_seconds(weights, work / "variants.tsv.gz", THREADS),
                prepared(scoring_floor.reading_seconds, THREADS),
            ]
            if path.suffix == ".bed":
                floor.append(scoring_floor.summing_seconds(path, *size, THREADS))

    def cell(timing: Timing | None) -> str:
        return f"{timing.seconds:.2f} s, {timing.peak_mib:,.0f} MiB" if timing else ""

    return [
        f"{workload.label}, {workload.people:,} × {max(round(workload.variants * scale), 1):,}",
        *map(cell, (ours, again, plink2, gnomon)),
        *(f"{peer.seconds / ours.seconds:.1f}x" if peer else "" for peer in (plink2, gnomon)),
        f"{sum(floor):.2f} s = {' + '.join(f'{part:.2f}' for part in floor)}" if floor else "",
    ]


def _seconds(timing: Timing) -> float:
    return timing.seconds


def main() -> None:
    workloads = ROWS | EXTRA
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", help=f"some of: {','.join(workloads)}")
    parser.add_argument("--extra", action="store_true", help="also the less usual workloads")
    parser.add_argument("--quick", action="store_true", help="only the faster peer, and fewer runs")
    parser.add_argument("--make", action="store_true", help="only make the data")
    parser.add_argument("--scale", type=float, default=1, help="the share of the variants to use")
    options = parser.parse_args()
    names = options.rows.split(",") if options.rows else [*ROWS]
    if unknown := set(names) - set(workloads):
        parser.error(f"no such row: {', '.join(unknown)}")
    names += [name for name in EXTRA if options.extra and name not in names]
    compileall.compile_dir(Path(pgsgate.__file__).parent, quiet=1)  # as installing a wheel does
    FOLDER.mkdir(parents=True, exist_ok=True)
    if options.make:
        for name in names:
            inputs(workloads[name], options.scale)
        return
    headings = ["Workload (people × variants)", "pgsgate", "Repeated", "plink2", "gnomon"]
    print_table([*headings, "v. plink2", "v. gnomon", "Floor"], [])
    for name in names:
        cells = measure(workloads[name], options.scale, options.quick)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
