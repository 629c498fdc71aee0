"""Matching, liftover and `check` as whole processes, beside the Catalog's tools and pyliftover.

python -m benchmarks.matching [--scale 0.1] [--chain FILE] [--only match|lift|check] [--no-peers]
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv

from benchmarks.timing import PGSGATE, SCRATCH, Timing, peer_environment, print_table, timed
from pgsgate.core.genome import LENGTHS
from pgsgate.io.cache import CHAIN_NAME, cached_chain

PEOPLE = 16
BASES = np.array(list("ACGT"))

# The peer's job: it drops palindromes, and ends with the matched weights in a file.
MATCH = """
from pgsgate.io.table_writer import write_table
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.validators.coverage.measure import measure_coverage
from pgsgate.validators.harmonization.harmonize import find_variants, harmonize
from pgsgate.registry.sources import load_one
table, cohort = load_one("weights.txt"), open_genotypes("cohort.bed")
variants = find_variants([table], cohort.find)
found = harmonize(table, variants, knows_ref=cohort.knows_ref, palindromic="drop")
assert measure_coverage(table, found).variance_share > 0.75
matched = table.rows.loc[found.scored, ["effect_allele", "weight"]]
matched.insert(0, "ID", variants["id"].array.take(found.variant[found.scored]))
write_table(matched, "matched.tsv.gz")
"""
LIFT = """
import sys, pathlib, numpy as np
from pgsgate.validators.liftover.chain import read_chain
chrom, position = np.load("positions.npy", mmap_mode="r")
hits = read_chain(pathlib.Path(sys.argv[1]), "GRCh38").look_up(chrom, position)
np.save("ours.npy", np.where(hits.block >= 0, hits.position, 0))
"""
PYLIFTOVER = """
import sys, numpy as np, pyliftover
chrom, position = np.load("positions.npy")
convert, landed = pyliftover.LiftOver(sys.argv[1]).convert_coordinate, []
for c, p in zip(map(str, chrom.tolist()), position.tolist()):
    hits = convert(c, p - 1)
    landed.append(hits[0][1] + 1 if len(hits) == 1 else 0)
np.save("theirs.npy", landed)
"""


def sites(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Distinct autosomal positions in genome order, as scoring files have them."""
    ends = np.cumsum([LENGTHS["GRCh37"][chrom] for chrom in range(1, 23)])
    spacing = ends[-1] // count
    place = np.arange(count) * spacing + rng.integers(spacing, size=count)
    chrom = np.searchsorted(ends, place, side="right")
    return chrom + 1, place - np.append(0, ends)[chrom] + 1


def write(path: Path, head: str, columns: dict[str, object]) -> None:
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as file:
        file.write(head.encode())
        csv.write_csv(pa.table(columns), file, options)


def make_inputs(weights: int, variants: int) -> Path:
    """One variant in 12 is an indel. Half the rows are swapped, and one in 25 is not there."""
    folder = SCRATCH / f"matching-{weights}-{variants}"
    if (folder / "made").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    chrom, position = sites(variants, rng)
    base = rng.integers(4, size=variants)
    ref = BASES[base]
    alt = BASES[base ^ rng.choice([2, 1, 3], variants, p=[0.68, 0.17, 0.15])].astype("U7")
    indel = rng.random(variants) < 1 / 12
    tails = np.array(["".join(rng.choice(BASES, rng.integers(1, 7))) for _ in range(2_000)])
    alt[indel] = np.strings.add(ref[indel], rng.choice(tails, indel.sum()))
    ids = pa.array("rs" + pd.Series(np.arange(1, variants + 1)).astype("str"))
    zeros = np.zeros(variants, np.int8)
    bim = {"chrom": chrom, "id": ids, "cm": zeros, "position": position, "alt": alt, "ref": ref}
    write(folder / "cohort.bim", "", bim)
    (folder / "cohort.fam").write_text("".join(f"p{n} p{n} 0 0 0 -9\n" for n in range(PEOPLE)))
    # Any four calls of a frequency of one half, with none missing.
    any_four = np.array([0, 2, 2, 3])[
        np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3
    ] @ 4 ** np.arange(4)
    calls = rng.choice(any_four.astype(np.uint8), variants * PEOPLE // 4)
    (folder / "cohort.bed").write_bytes(b"\x6c\x1b\x01" + calls.tobytes())

    at = np.sort(rng.choice(variants, weights, replace=False))
    swap = rng.random(weights) < 0.5
    columns = {
        "rsID": ids.take(at),
        "chr_name": chrom[at],
        "chr_position": position[at] + (rng.random(weights) < 0.04),
        "effect_allele": np.where(swap, ref[at], alt[at]),
        "other_allele": np.where(swap, alt[at], ref[at]),
        "effect_weight": rng.normal(0, 1e-3, weights).round(9),
    }
    head = (
        "###PGS CATALOG SCORING FILE\n#format_version=2.0\n#pgs_id=PGS999999\n#pgs_name=made-up\n"
        f"#trait_reported=none\n#genome_build=GRCh37\n#variants_number={weights}\n"
    )
    write(folder / "weights.txt", head + "\t".join(columns) + "\n", columns)
    (folder / "made").touch()
    return folder


def match(scale: float, peers: bool) -> list[list[object]]:
    weights, variants = int(1_000_000 * scale), int(5_000_000 * scale)
    folder = make_inputs(weights, variants)
    ours = timed(sys.executable, "-c", MATCH, repeats=3, cwd=folder)
    score = [PGSGATE, "score", "weights.txt", "--genotypes", "cohort.bed", "-o", "ours"]
    options = ["--genotypes-build", "GRCh37", "--palindromic", "drop", "--min-coverage", "0.75"]
    command = timed(*score, *options, repeats=3, cwd=folder)
    peer = "pgscatalog-format + -match", match_peer(folder) if peers else None
    return [
        row(f"Read, check and match {weights:,} weights to {variants:,} variants", ours, *peer),
        row(f"The same by `pgsgate score`, which also scores {PEOPLE} people", command, *peer),
    ]


def catalog_tools() -> Path:
    return peer_environment("pgscatalog", "pgscatalog.core==1.1.1", "pgscatalog.match==0.4.0")


def match_peer(folder: Path) -> Timing:
    tools = catalog_tools()
    out = folder / "theirs"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    first = timed(
        tools / "pgscatalog-format", "-s", "../weights.txt", "-t", "GRCh37", "-o", ".", cwd=out
    )
    (formatted,) = out.glob("normalised_*")
    options = ["-d", "made-up", "-t", "../cohort.bim", "--min_overlap", "0.75", "--outdir", "."]
    second = timed(tools / "pgscatalog-match", "-s", formatted, *options, cwd=out)

    (matched,) = out.glob("*.scorefile.gz")
    ours, theirs = (
        pd.read_csv(path, sep="\t", index_col=["ID", "effect_allele"]).iloc[:, 0].sort_index()
        for path in (folder / "matched.tsv.gz", matched)
    )
    pd.testing.assert_series_equal(ours, theirs, check_names=False)
    return Timing(first.seconds + second.seconds, max(first.peak_mib, second.peak_mib))


def lift(scale: float, peers: bool, chain: Path) -> list[list[object]]:
    count = int(7_000_000 * scale)
    folder = SCRATCH / f"liftover-{count}"
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "positions.npy", np.array(sites(count, np.random.default_rng(0)), np.int32))
    ours, theirs = timed(sys.executable, "-c", LIFT, chain, repeats=3, cwd=folder), None
    if peers:
        theirs = timed(sys.executable, "-c", PYLIFTOVER, chain, cwd=folder)
        np.testing.assert_array_equal(np.load(folder / "ours.npy"), np.load(folder / "theirs.npy"))
    return [row(f"Lift {count:,} positions", ours, "a pyliftover loop", theirs)]


def check() -> list[list[object]]:
    ours = timed(PGSGATE, "check", make_inputs(1_000, 5_000) / "weights.txt", repeats=3)
    return [row("Check 1,000 weights", ours, "", None)]


def row(job: str, ours: Timing, peer: str, theirs: Timing | None) -> list[object]:
    def shown(timing: Timing) -> str:
        return f"{timing.seconds:.2f} s, {timing.peak_mib:,.0f} MiB"

    if theirs is None:
        return [job, shown(ours), "", "", ""]
    return [job, shown(ours), peer, shown(theirs), f"{theirs.seconds / ours.seconds:.1f}x"]


def main() -> None:
    data = Path(os.environ.get("PGSGATE_TEST_DATA", Path(__file__).resolve().parents[2] / "shared"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--chain", type=Path, help="GRCh37 to GRCh38. Default: the fetched one.")
    parser.add_argument("--only", choices=["match", "lift", "check"])
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    args = parser.parse_args()
    chain = (args.chain or cached_chain() or data / "data/chains/ensembl" / CHAIN_NAME).resolve()
    jobs = {
        "match": lambda: match(args.scale, args.peers),
        "lift": lambda: lift(args.scale, args.peers, chain),
        "check": check,
    }
    rows = [line for name, job in jobs.items() if args.only in (None, name) for line in job()]
    print_table(["Job", "pgsgate", "Peer", "Its time", "Ratio"], rows)


if __name__ == "__main__":
    main()
