"""`pgsgate validate` beside `pgsgate score` alone: whole process, two threads, warm cache.

python -m benchmarks.validation [--scale 0.1]

The target is at most 1.5x, and 1 GiB. The AUROC that is recorded is checked against scikit-learn's.
Then, on 50,000 people, `--recalibrate` (1.3x) and `compare` of 20 models (3x) beside `validate`.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import pgsgate
from benchmarks.scoring import THREADS, TWO_CORES, run_ours
from benchmarks.scoring_data import FOLDER, make_bed, make_weights, sites
from benchmarks.timing import PGSGATE, Timing, print_table, timed
from pgsgate.io.table_writer import write_table

PEOPLE, VARIANTS, REPEATS = 400_000, 100_000, 3
ANCESTRIES = {"EUR": 0.8, "AFR": 0.07, "SAS": 0.06, "EAS": 0.04, "AMR": 0.03}
THREE_ANCESTRIES = {"EUR": 0.6, "AFR": 0.2, "EAS": 0.2}
FEWER_PEOPLE, FEWER_VARIANTS, CANDIDATES = 50_000, 20_000, 20
PCS = [f"pc{number}" for number in range(1, 11)]
LOG_ODDS_SD = 0.55
COHORT = ("--cohort", "cohort.toml", "--threads", THREADS)


def write_cohort(
    folder: Path, bed: Path, ancestries: dict[str, float], intercept: float = -2.3
) -> tuple[pd.DataFrame, float]:
    """Outcomes that follow the folder's scores, in another order; and the true slope."""
    scores = pd.read_csv(folder / "scores/scores.tsv", sep="\t", dtype={0: str}, index_col=0)
    score = scores.iloc[:, 0]
    rng, size = np.random.default_rng(3), len(score)
    risk = expit(intercept + LOG_ODDS_SD * (score - score.mean()) / score.std())
    people = pd.DataFrame(
        {
            "outcome": (rng.random(size) < risk).astype(int),
            "sex": rng.choice(["female", "male"], size),
            "age": rng.integers(40, 71, size),
            "ancestry": rng.choice(list(ancestries), size, p=list(ancestries.values())),
            **{pc: rng.normal(size=size).round(5) for pc in PCS},
        },
        score.index,
    )
    write_table(people.sample(frac=1, random_state=0), folder / "people.tsv")
    named = "".join(f'{role} = "{role}"\n' for role in ("outcome", "sex", "age", "ancestry"))
    (folder / "cohort.toml").write_text(
        f'name = "biobank"\n[genotypes]\nfiles = ["{bed}"]\nbuild = "GRCh37"\n'
        f'[phenotypes]\nfile = "people.tsv"\n{named}pcs = {PCS}\npc_axes = "made-up"\n'
    )
    return people.assign(score=score), LOG_ODDS_SD / score.std()


def time_command(work: Path, *words: object, repeats: int = REPEATS) -> Timing:
    """The fastest run, each from an empty cache, as `run_ours` has for `score`."""
    cache, runs = work / "cache", []
    for _ in range(repeats):
        shutil.rmtree(cache, ignore_errors=True)
        runs.append(timed("env", f"PGSGATE_CACHE={cache}", *TWO_CORES, PGSGATE, *words, cwd=work))
    return min(runs, key=lambda run: run.seconds)


def measure(work: Path, variants: int) -> dict[str, Timing]:
    bed = make_bed(PEOPLE, variants)
    (weights,), _ = make_weights(work, sites(variants), 1)

    def run(*arguments: object) -> bytes:
        command = [PGSGATE, *map(str, arguments)]
        return subprocess.run(command, cwd=work, check=True, capture_output=True).stdout

    def validate(version: str) -> Timing:
        return time_command(work, "validate", version, *COHORT)

    runs = [run_ours(bed, [weights], work / "scores") for _ in range(REPEATS + 1)]
    timings = {"score": min(runs, key=lambda timing: timing.seconds)}
    people, slope = write_cohort(work, bed, ANCESTRIES)

    run("init")
    run("register", weights, "--name", "model", "--slope", slope)
    timings["validate"] = validate("model/1")
    stored = json.loads(run("show", "model/1", "--json"))["evidence"][-1]["evidence"]
    auroc = stored["evaluation"]["overall"]["auroc"]["value"]
    if abs(auroc - roc_auc_score(people["outcome"], people["score"])) > 1e-6:
        raise AssertionError("The AUROC differs from scikit-learn's")

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", work / "key"], check=True)
    run("reviewer", "add", "reviewer", "key.pub")
    run("approve", "model/1", "--key", "key")
    run("promote", "model/1")
    run("register", weights, "--name", "model", "--slope", 1.01 * slope)
    timings["validate, with a model in production"] = validate("model/2")
    return timings


def measure_choosing(work: Path, variants: int) -> dict[str, Timing]:
    bed = make_bed(FEWER_PEOPLE, variants)
    weights, _ = make_weights(work, sites(variants), CANDIDATES)
    run_ours(bed, weights[:1], work / "scores")
    _, slope = write_cohort(work, bed, THREE_ANCESTRIES)
    for words in (["init"], ["register", weights[0], "--name", "model", "--slope", slope]):
        time_command(work, *words, repeats=1)
    commands = {
        "validate": ["validate", "model/1"],
        "validate --recalibrate": ["validate", "model/1", "--recalibrate"],
        f"compare, {CANDIDATES} models": ["compare", *weights],
    }
    return {name: time_command(work, *words, *COHORT) for name, words in commands.items()}


def prepare() -> None:
    compileall.compile_dir(Path(pgsgate.__file__).parent, quiet=1)  # as installing a wheel does
    for name in ("PGSGATE_PROJECT", "PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)  # never write to a real registry
    FOLDER.mkdir(parents=True, exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the share of the variants to use")
    parser.add_argument("--only", type=int, choices=[PEOPLE, FEWER_PEOPLE], help="people")
    given = parser.parse_args()
    prepare()
    sizes = (PEOPLE, VARIANTS, measure), (FEWER_PEOPLE, FEWER_VARIANTS, measure_choosing)
    for people, most, work in (size for size in sizes if given.only in (None, size[0])):
        variants = max(round(most * given.scale), 22)
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            timings = work(Path(folder), variants)
        first, alone = next(iter(timings.items()))
        print_table(
            [
                f"{people:,} people × {variants:,} variants",
                "Time",
                "CPU",
                "Peak memory",
                f"v. {first}",
            ],
            [
                [
                    name,
                    f"{t.seconds:.2f} s",
                    f"{t.cpu_seconds:.2f} s",
                    f"{t.peak_mib:,.0f} MiB",
                    f"{t.seconds / alone.seconds:.2f}x",
                ]
                for name, t in timings.items()
            ],
        )
        print()


if __name__ == "__main__":
    main()
