"""What the batch checks add to `pgsgate predict`, as CPU and wall seconds of the whole command.

    python -m benchmarks.batch_cost [--repeats N]

The first run makes the data. Each model is validated in three ancestry groups, for its profile.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import PGSGATE, SCRATCH, print_table, timed

ROWS = (300, 2000, 50_000)  # at 2,000 every row is a marker, which is the worst case
SIZES = (96, 1000, 100_000)
_GROUPS, _FST, _VALIDATED = ("AFR", "EAS", "EUR"), 0.1, 1500
_ROWS_AT_ONCE, _MOST_DRAWN = 500, 3072
# The command, with no calls set aside and every batch taken as sound.
_UNCHECKED = """
import numpy as np
from pgsgate.prediction import batch, results

def unchecked(scored, *_):
    nobody = np.zeros(len(scored.people), bool)
    people = scored.people.assign(compared=False)
    return batch.Batch([], nobody, nobody, nobody, people, (), (), (), ())

def without_calls(*arguments, calls, apply=results.apply_models, **options):
    return apply(*arguments, **options)

results.check_batch, results.apply_models = unchecked, without_calls
"""
_COMMAND = "from pgsgate.cli import main\nmain.callback()\n{}\nmain()"


def write_cohort(folder: Path, rows: pd.DataFrame, people: int) -> None:
    rng, stem = np.random.default_rng(people), folder / str(people)
    group, drawn = np.arange(people) // 4 % len(_GROUPS), min(people, _MOST_DRAWN)
    score = np.zeros(drawn)
    frequencies = rows[list(_GROUPS)].to_numpy(np.float32)
    with stem.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            p = frequencies[part][:, group[:drawn]]
            lot = rng.random(p.shape, np.float32)
            copies = (lot > (1 - p) ** 2).astype(np.uint8) + (lot > 1 - p**2)
            score += rows["effect_weight"].to_numpy(np.float32)[part] @ (copies - 2 * p)
            codes = np.array([3, 2, 0], np.uint8)[copies]
            codes.flat[rng.integers(codes.size, size=codes.size // 200)] = 1  # missing
            for row in sum(codes[:, n::4] << 2 * n for n in range(4)):
                if people > drawn:  # Each byte is four people of one group, drawn again.
                    lots = rng.integers(256, size=people // 4, dtype=np.uint8).astype(np.int16)
                    row = row.take(len(_GROUPS) * lots + group[::4])
                bed.write(row.tobytes())
    bim = ["chr_name", "rsID", "cm", "chr_position", "effect_allele", "other_allele"]
    rows.assign(cm=0)[bim].to_csv(stem.with_suffix(".bim"), sep="\t", header=False, index=False)
    stem.with_suffix(".fam").write_text("".join(f"p{n} p{n} 0 0 0 -9\n" for n in range(people)))
    table = {"id": [f"p{n}" for n in range(people)], "ancestry": np.array(_GROUPS)[group]}
    table["outcome"] = (np.resize(score, people) + rng.logistic(size=people) > 0).astype(int)
    pd.DataFrame(table).to_csv(stem.with_suffix(".csv"), index=False)
    stem.with_suffix(".toml").write_text(
        f'name = "n{people}"\n[genotypes]\nfiles = "{people}.bed"\nbuild = "GRCh37"\n'
        f'[phenotypes]\nfile = "{people}.csv"\nancestry = "ancestry"\noutcome = "outcome"\n'
    )


def make_project(folder: Path, count: int) -> None:
    rng, n = np.random.default_rng(count), np.arange(count)
    ancestral = rng.uniform(0.1, 0.9, count)
    rows = pd.DataFrame({"rsID": [f"rs{k + 1}" for k in n], "chr_name": 1 + n * 22 // count})
    rows = rows.assign(
        chr_position=10**6 + n * (4 * 10**7 // count),
        effect_allele="A",
        other_allele=np.where(n % 7, "G", "T"),
        effect_weight=rng.normal(0, (2 / count) ** 0.5, count),
    )
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / "weights.txt", sep="\t", index=False)
    for group in _GROUPS:
        rows[group] = rng.beta(*np.array([ancestral, 1 - ancestral]) * (1 / _FST - 1))
    for people in (_VALIDATED, *SIZES):
        write_cohort(folder, rows, people)
    options = ["--name", "m", "--build", "GRCh37", "--use", "ranking"]
    timed(PGSGATE, "register", "weights.txt", *options, cwd=folder)
    timed(PGSGATE, "validate", "m/1", "--cohort", f"{_VALIDATED}.toml", cwd=folder)
    (folder / "ready").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, table = parser.parse_args().repeats, []
    for count in ROWS:
        folder = SCRATCH / f"batch-cost-{count}"
        if not (folder / "ready").exists():
            make_project(folder, count)
        for people in SIZES:
            words = f"predict m/1 --unreleased --cohort {people}.toml -o results.tsv".split()
            runs = [
                [
                    timed(sys.executable, "-c", _COMMAND.format(code), *words, cwd=folder)
                    for _ in range(repeats)
                ]
                for code in (_UNCHECKED, "from pgsgate.prediction import results")
            ]
            table.append([f"{count:,}", f"{people:,}"])
            for clock in ("cpu_seconds", "seconds"):
                without, checked = (min(getattr(run, clock) for run in each) for each in runs)
                table[-1] += [f"{without:.2f}", f"{checked / without - 1:.0%}"]
    print_table(["Rows", "People", "CPU without", "Added", "Wall without", "Added"], table)


if __name__ == "__main__":
    main()
