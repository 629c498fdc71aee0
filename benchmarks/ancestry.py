"""Ancestry on real 1000 Genomes people, beside FRAPOSA, and at the size of a biobank.

    python -m benchmarks.ancestry [groups] [splits] [z] [peer] [scale] [--people 500000]

Each panel is built from 70% of the labelled people, and the rest are held out.
"""

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import pgsgate
from benchmarks.timing import PGSGATE, SCRATCH, peer_environment, print_table, timed
from pgsgate.genotypes.fileset import open_genotypes

SHARED = os.environ.get("PGSGATE_TEST_DATA", Path(__file__).resolve().parents[2] / "shared")
DATA = Path(SHARED, "data/genotypes")
FOLDER = SCRATCH / "ancestry"
PANELS = ("1kg_panel", "1kg_phase1_thinned")
GRCH37 = {"genotypes_build": "GRCh37"}
PCS = [f"pc{number}" for number in range(1, 11)]
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class RealPeople:
    def __init__(self, name: str, seed: int = 1) -> None:
        genotypes = open_genotypes(DATA / name / f"{name}.bed")
        self.name, self.ids, self.variants = name, genotypes.ids, genotypes.find(None)
        blocks = (block.dosages(len(self.ids)).dosage for block in genotypes.read(self.variants))
        self.calls = np.nan_to_num(np.vstack(list(blocks)), nan=-1).astype(np.int8)
        self.labels = pd.read_csv(DATA / "1kg_panel/labels.tsv", sep="\t")
        self.group = self.labels.set_index("sample_id")["group"].reindex(self.ids)
        drawn = np.random.default_rng(seed).random(len(self.ids)) < 0.3
        self.held_out, self.rest = drawn & self.group.notna(), ~drawn & self.group.notna()

    def write(self, name: str, who: pd.Series, rows: np.ndarray | slice = slice(None)) -> Path:
        return write_bed(name, self.calls[rows][:, who], self.variants[rows], self.ids[who])

    def panel(self, *lacking: str):
        bed = self.write("reference", self.rest & ~self.group.isin(lacking))
        return pgsgate.panel(bed, labels=self.labels, **GRCH37)

    def platforms(self) -> dict[str, Path]:
        """The held-out people, as several laboratories would have them."""
        rng, ids = np.random.default_rng(2), self.ids[self.held_out]
        calls, variants = self.calls[:, self.held_out], self.variants
        frequency = self.calls.clip(0).mean(axis=1) / 2
        # Another array favours common SNPs, errs in 0.5% of calls and fails in 2%.
        rows = rng.random(len(calls)) < 0.1 + 1.5 * np.minimum(frequency, 1 - frequency)
        wrong = np.where(calls == 1, rng.choice([0, 2], calls.shape), 1)
        other = np.where(rng.random(calls.shape) < 0.005, wrong, calls)
        other = np.where((calls < 0) | (rng.random(calls.shape) < 0.02), -1, 2 - other)
        turned = {
            a: variants[b].str.translate(_COMPLEMENT) for a, b in (["ref", "alt"], ["alt", "ref"])
        }
        half = rng.random(len(calls)) < 0.5
        patchy = np.where(rng.random(calls.shape) < 0.5, -1, calls)
        return {
            "all variants": write_bed("whole", calls, variants, ids),
            "half of the variants": write_bed("half", calls[half], variants[half], ids),
            "half of each person's calls": write_bed("patchy", patchy, variants, ids),
            "another array, simulated": write_bed(
                "other", other[rows], variants.assign(**turned)[rows], ids
            ),
        }

    def weights(self, count: int, rows: int, rng: np.random.Generator) -> list[pd.DataFrame]:
        """Random weights on random SNPs."""
        frames = []
        for number in range(count):
            some = self.variants.sample(
                min(rows, len(self.variants)), random_state=rng
            ).sort_index()
            columns = {"chrom": "chr_name", "position": "chr_position"}
            columns |= {"alt": "effect_allele", "ref": "other_allele"}
            frame = some[[*columns]].rename(columns=columns).reset_index(drop=True)
            frames.append(frame.assign(effect_weight=rng.normal(0, 0.01, len(frame)).round(6)))
            frames[-1].attrs["pgs_name"] = f"S{number}"
        return frames


def write_bed(
    name: str, calls: np.ndarray, variants: pd.DataFrame, ids: pd.Index, times: int = 1
) -> Path:
    """`calls` count `alt`, and -1 is missing. `times` repeats people who fill whole bytes."""
    path = FOLDER / f"{name}.bed"
    codes = np.pad(np.array([3, 2, 0, 1], np.uint8)[calls], [(0, 0), (0, -calls.shape[1] % 4)])
    four = np.ascontiguousarray(codes).view("<u4")
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for row in (four | four >> 6 | four >> 12 | four >> 18).astype(np.uint8):
            bed.write(row.tobytes() * times)
    bim = variants.assign(cm=0)[["chrom", "id", "cm", "position", "alt", "ref"]]
    bim.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    names = ids if times == 1 else range(times * len(ids))
    path.with_suffix(".fam").write_text("".join(f"{n}\t{n}\t0\t0\t0\t-9\n" for n in names))
    return path


def groups(_size: int) -> None:
    own, strangers = [], []
    for people in map(RealPeople, PANELS):
        panel, held_out = people.panel(), people.held_out.to_numpy()
        truth = people.group[held_out].to_numpy()
        for name, bed in people.platforms().items():
            found = pgsgate.ancestry(bed, panel=panel, **GRCH37).table["group"]
            lowest = (found == truth).groupby(truth).mean().sort_values()
            shares = [f"{(found == kind).mean():.1%}" for kind in (truth, "unassigned")]
            own.append(
                [people.name, name, len(truth), *shares, f"{lowest.index[0]} {lowest.iloc[0]:.1%}"]
            )
        everybody, group = DATA / people.name / f"{people.name}.bed", people.group.to_numpy()
        others = [name for name in panel.groups if name != "EUR"]
        for lacking in (*([name] for name in panel.groups), others):
            found = pgsgate.ancestry(everybody, panel=people.panel(*lacking), **GRCH37).table
            unassigned = (found["group"] == "unassigned").groupby(group).mean()
            kept = (found["group"] == group)[~people.group.isin(lacking).to_numpy() & held_out]
            shares = ", ".join(f"{name} {unassigned[name]:.1%}" for name in lacking)
            strangers.append([people.name, shares, f"{kept.mean():.1%}"])
    print_table(["Panel", "Held out, with", "People", "Own group", "Unassigned", "Lowest"], own)
    print_table(["Panel", "Unassigned, of the groups it lacks", "Others get their own"], strangers)


def splits(_size: int) -> None:
    """The hardest cases, over eight other draws of the people who are held out."""
    rows = []
    for name in PANELS:
        draws = [RealPeople(name, seed) for seed in range(11, 19)]
        others = sorted(set(draws[0].group.dropna()) - {"EUR"})
        for lacking in (["EUR"], others):
            shares = []
            for people in draws:
                bed, group = DATA / name / f"{name}.bed", people.group.to_numpy()
                found = pgsgate.ancestry(bed, panel=people.panel(*lacking), **GRCH37).table["group"]
                new = (people.held_out | people.group.isin(lacking)).to_numpy()
                shares.append((found == "unassigned")[new].groupby(group[new]).mean())
            ranges = pd.DataFrame(shares).items()
            cells = (f"{group} {each.min():.1%} to {each.max():.1%}" for group, each in ranges)
            rows.append([name, ", ".join(lacking), ", ".join(cells)])
    print_table(["Panel", "Lacks", "Unassigned"], rows)


def z(_size: int) -> None:
    """Each group's mean and SD of z for 20 scores, and what sampling alone would make of them."""
    rows = []
    for people in map(RealPeople, PANELS):
        panel, weights = people.panel(), people.weights(20, 2000, np.random.default_rng(3))
        for name, bed in people.platforms().items():
            if name == "half of each person's calls":
                continue  # nobody gets a z
            options = {"build": "GRCh37", "min_coverage": 0.2, "panel": panel, **GRCH37}
            found = pgsgate.score(weights, bed, **options).normalized
            by = [people.group[found["sample_id"]].to_numpy(), "model"]
            each = found.groupby(by, observed=True)["z"].agg(["mean", "std", "count"])
            error = each["count"] ** -0.5
            beyond = (each["mean"].abs() > 0.15 + 2 * error).sum()
            beyond += ((each["std"] - 1).abs() > 0.1 + 2 * error / 2**0.5).sum()
            mean, sd = each["mean"].groupby(level=0).mean(), each["std"].groupby(level=0).mean()
            rows.append(
                [
                    people.name,
                    name,
                    f"{mean.min():.2f} to {mean.max():.2f}",
                    f"{sd.min():.2f} to {sd.max():.2f}",
                    f"{(each['mean'] ** 2).mean() ** 0.5:.2f} ({(error**2).mean() ** 0.5:.2f})",
                    f"{beyond} of {2 * len(each)}",
                    f"{found['z'].isna().mean():.1%}",
                ]
            )
    headings = ["Groups' mean", "Groups' SD", "RMS mean (by chance)", "Over 2 SE outside", "No z"]
    print_table(["Panel", "Held out, with", *headings], rows)


def _weight_files(people: RealPeople, count: int) -> list[Path]:
    paths = [FOLDER / f"S{number}.txt" for number in range(count)]
    for path, frame in zip(
        paths, people.weights(count, 10**6, np.random.default_rng(3)), strict=True
    ):
        frame.to_csv(path, sep="\t", index=False)
    return paths


def _on(bed: Path) -> list[object]:
    return ["--genotypes", bed, "--genotypes-build", "GRCh37"]


def _build(people: RealPeople) -> tuple[Path, float]:
    """The panel, and the seconds that it took. `people` is left with the PCs' variants only."""
    panel, labels = FOLDER / "panel", DATA / "1kg_panel/labels.tsv"
    shutil.rmtree(panel, ignore_errors=True)
    bed = people.write("reference", people.rest)
    seconds = timed(PGSGATE, "panel", *_on(bed), "--labels", labels, "-o", panel).seconds
    sites = pd.MultiIndex.from_frame(people.variants[["chrom", "position"]])
    used = pd.read_parquet(panel / "loadings.parquet")[["chrom", "position"]]
    rows = sites.isin(pd.MultiIndex.from_frame(used))
    people.calls, people.variants = people.calls[rows], people.variants[rows]
    return panel, seconds


def _repeated(people: RealPeople, size: int, name: str = "target") -> Path:
    """The held-out people over and over, with 0.5% of their calls missing."""
    calls = people.calls[:, people.held_out][:, :500]
    calls = np.where(np.random.default_rng(4).random(calls.shape) < 0.005, -1, calls)
    return write_bed(name, calls, people.variants, people.ids[:500], max(size // 500, 2))


def peer(size: int) -> None:
    """The peers are given pruned and matched variants, and raw scores, for nothing."""
    fraposa = peer_environment("fraposa", "fraposa-pgsc==1.0.2") / "fraposa"
    adjust = peer_environment("calc", "pgscatalog.calc") / "pgscatalog-ancestry-adjust"
    people = RealPeople(PANELS[0])
    panel, our_build = _build(people)
    reference, target = people.write("pruned", people.rest), _repeated(people, size // 100)
    weights = [*_weight_files(people, 1), "--build", "GRCh37"]
    for saved in FOLDER.glob("pruned_*.dat"):
        saved.unlink()
    project = [fraposa, reference.with_suffix(""), "--dim_ref", 10]
    their_build = timed(*project).seconds
    theirs = timed(*project, "--stu_filepref", target.with_suffix("")).seconds
    sums = []
    for name, bed in (("reference", reference), ("target", target)):
        ids, score = pgsgate.score(weights[0], bed, build="GRCh37", **GRCH37).scores.T.to_numpy()
        sums.append(
            pd.DataFrame({"sampleset": name, "FID": ids, "IID": ids, "PGS": "S0", "SUM": score})
        )
    pd.concat(sums).to_csv(FOLDER / "sums.txt.gz", sep="\t", index=False)
    names = {"sample_id": "#IID", "group": "SuperPop", "population": "Population"}
    people.labels.rename(columns=names).to_csv(FOLDER / "labels.psam", sep="\t", index=False)
    (FOLDER / "related.txt").write_text("#IID\n")
    (FOLDER / "adjusted").mkdir(exist_ok=True)
    options = (
        "-d target -r reference --ref_pcs pruned.pcs --target_pcs target.pcs --psam labels.psam"
    )
    options += " -x related.txt -p SuperPop -s sums.txt.gz --outdir adjusted"
    theirs += timed(adjust, *options.split(), cwd=FOLDER).seconds
    command = [PGSGATE, "score", *weights, *_on(target), "--panel", panel, "-o", FOLDER / "scores"]
    ours = timed(*command, repeats=2).seconds
    rows = [("Build", their_build, our_build), (f"Place and adjust {len(sums[1]):,}", theirs, ours)]
    cells = [[name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.1f}x"] for name, a, b in rows]
    print_table(["Seconds", "FRAPOSA and pgscatalog", "pgsgate", "Ratio"], cells)
    mine = pgsgate.ancestry(target, panel=panel, **GRCH37).table[PCS]
    other = pd.read_csv(FOLDER / "target.pcs", sep="\t").rename(columns=str.lower)[PCS]
    print_table(["", *PCS], [["r", *mine.corrwith(other).abs().round(4)]])


def scale(size: int) -> None:
    people, rows = RealPeople(PANELS[0]), []
    whole = RealPeople(PANELS[0])
    panel, _ = _build(people)
    bed = _repeated(whole, size, "biobank")
    commands = {"ancestry": ["ancestry", "--panel", panel, "-o", FOLDER / "ancestry.tsv"]}
    for name, those in (("ancestry", None), ("the panel's", people), ("the file's", whole)):
        if those:
            name = f"Ten scores of {name} {len(those.variants):,} SNPs"
            weights = [*_weight_files(those, 10), "--build", "GRCh37"]
            commands[name] = ["score", *weights, "-o", FOLDER / "scores"]
        found = timed(PGSGATE, *commands[name], *_on(bed), repeats=2)
        rows.append(
            [
                name,
                *(f"{s:.1f}" for s in (found.seconds, found.cpu_seconds)),
                f"{found.peak_mib:.0f}",
            ]
        )
    bed.unlink()
    print_table([f"{size:,} people", "Seconds", "CPU seconds", "MiB"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (groups, splits, z, peer, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--people", type=int, default=500_000, help="The peers get a hundredth.")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        parts[name](arguments.people)


if __name__ == "__main__":
    main()
