"""What the default gate stops, and how often it blocks a sound model.

Every trial is seeded. Finished seeds are kept under SCRATCH, so a run that is stopped resumes;
--fresh starts again, as it must after any change to pgsgate.
"""

import argparse
import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks import detection_tables
from benchmarks.detection_trials import everything, sound_only
from benchmarks.timing import SCRATCH

FOLDER = SCRATCH / "detection"
# People: how many seeds try every defect and rewrite, and how many more try the sound model alone.
SEEDS = {50_000: (20, 600), 10_000: (10, 300), 400_000: (2, 30)}
# Cohorts of one ancestry, at 10% prevalence: 200 to 2,000 cases.
SMALL = dict.fromkeys([2_000, 5_000, 10_000, 20_000], 200)
_SOUND_SEEDS = 1000  # and up: apart from those that the defects use


def jobs(scale: float) -> list[tuple[str, int, int]]:
    def seeds(count: int, first: int = 0) -> range:
        return range(first, first + max(round(count * scale), 1))

    found = []
    for people, (spoiled, sound) in SEEDS.items():
        found += [("everything", people, seed) for seed in seeds(spoiled, 1)]
        found += [("sound", people, seed) for seed in seeds(sound, _SOUND_SEEDS)]
    return found + [
        ("small", people, seed) for people, n in SMALL.items() for seed in seeds(n, _SOUND_SEEDS)
    ]


def run(job: tuple[str, int, int]) -> list[dict]:
    kind, people, seed = job
    path = FOLDER / f"{kind}-{people}-{seed}.json"
    if not path.exists():
        if kind == "everything":
            outcomes = everything(people, seed)
        else:
            outcomes = sound_only(people, seed, mixed=kind == "sound")
        scratch = path.with_suffix(".part")
        scratch.write_text(json.dumps([asdict(found) | {"kind": kind} for found in outcomes]))
        scratch.replace(path)
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the seeds to run")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--fresh", action="store_true")
    parser.add_argument("--plot", type=Path, help="draw detection against strength in this file")
    options = parser.parse_args()
    if options.fresh:
        shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.workers) as pool:
        trials = pd.DataFrame([row for rows in pool.map(run, jobs(options.scale)) for row in rows])
    trials["stopped"] = trials["status"] != "pass"
    detection_tables.print_all(trials)
    if options.plot:
        detection_tables.plot(trials, options.plot)


if __name__ == "__main__":
    main()
