"""`register`, `calibrate`, `validate` and `predict` with a genome-wide model, beside `score`.

python -m benchmarks.large_models [--rows 7000000] [--people 1000] [--pca] [--others]

The target is at most 1.5 times `score` on the same files, after the command's start-up, which is
its time with 2,000 rows on 1,000 people. Each runs once, from an empty cache. `--pca` adds a
calibration that computes its own PCs, and `--others` the commands that read no genotypes.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.scoring import run_ours
from benchmarks.scoring_data import FOLDER
from benchmarks.scoring_genome import make_genome_bed, make_models
from benchmarks.timing import Timing, print_table
from benchmarks.validation import COHORT, prepare, time_command, write_cohort

SMALL = 1000, 2000  # people and rows
PREDICT = ("predict", "m/2", "--unreleased", "--overwrite", "-o", "results.tsv")
PCA = "calibrate, with a PCA"
OTHERS = (
    "diff m/1 m/2",
    "export m/2 -o e.txt",
    "report m/1 -o r.html",
    "show m/1",
    "list",
    "verify",
)


def measure(
    people: int, rows: int, *, one_person: bool = False, pca: bool = False, others: bool = False
) -> dict[int, dict[str, Timing]]:
    """By the number of people. One person gets a result from the model that the others fitted."""
    bed, weights = make_genome_bed(people, rows), make_models(rows, 1, rows) / "ours/S000.txt"
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        work = Path(folder)

        def run(*words: object) -> Timing:
            return time_command(work, *words, repeats=1)

        run_ours(
            bed, [weights], work / "scores"
        )  # so that it meets a warm page cache, as the rest do
        found = {"score": run_ours(bed, [weights], work / "scores")}
        write_cohort(work, bed, {"EUR": 1}, intercept=0)
        stated = (work / "cohort.toml").read_text()
        (work / "no-axes.toml").write_text(stated.partition("pc_axes")[0])
        run("init")
        found |= {
            "register": run("register", weights, "--name", "m", "--use", "ranking"),
            "validate": run("validate", "m/1", *COHORT),
            "calibrate": run("calibrate", "m/1", *COHORT),
            "predict": run(*PREDICT, *COHORT),
        }
        if pca:
            found[PCA] = run("calibrate", "m/1", "--cohort", "no-axes.toml")
        if others:
            found["check"] = run("check", weights)
            found |= {line.split()[0]: run(*line.split()) for line in OTHERS}
        if not one_person:
            return {people: found}
        own = make_genome_bed(1, rows)
        person = ["--genotypes", own, "--genotypes-build", "GRCh37", "--sex", "female"]
        person += ["--ancestry", "EUR", "--pcs", ",".join("0" * 10), "--pc-axes", "made-up"]
        score = time_command(
            work, "score", weights, *person[:4], "--palindromic", "keep", "-o", "own", repeats=1
        )
        return {1: {"score": score, "predict": run(*PREDICT, *person)}, people: found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_100_000)
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 20_000])
    parser.add_argument("--pca", action="store_true")
    parser.add_argument("--others", action="store_true")
    given = parser.parse_args()
    prepare()
    measure(*SMALL, pca=given.pca)  # compiles the kernels
    start_up, table = measure(*SMALL)[SMALL[0]], []
    start_up[PCA] = start_up["calibrate"]
    del start_up["score"]
    for asked in given.people:
        first = asked == given.people[0]
        more = {"one_person": first, "pca": given.pca, "others": given.others and first}
        for people, found in measure(asked, given.rows, **more).items():
            for name, run in found.items():
                times = f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s"
                after = ["", ""]
                if name in start_up:
                    ratio = (run.seconds - start_up[name].seconds) / found["score"].seconds
                    after = [f"{start_up[name].seconds:.1f} s", f"{ratio:.2f}x"]
                table.append([name, f"{people:,}", *times, f"{run.peak_mib:,.0f} MiB", *after])
    headings = ["People", "Time", "CPU", "Peak memory", "Start-up", "The rest v. score"]
    print_table([f"{given.rows:,} rows", *headings], table)


if __name__ == "__main__":
    main()
