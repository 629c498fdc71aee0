"""`register`, `approve` and `promote` on a small model, beside another installation and a floor.

python -m benchmarks.small_writes [OTHER/bin/pgsgate]

The floor is a program that only imports as little of MLflow as the commands do, with garbage
collection off, and writes one tag.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import PGSGATE, SCRATCH, Timing, print_table, timed
from benchmarks.validation import prepare
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog

COMMANDS = ["register w.txt --name other", "approve m/1 --key key", "promote m/1"]
FLOOR = """
import gc, os
gc.disable()
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PYDANTIC_DISABLE_PLUGINS": "__all__"}
from pgsgate.registry.mlflow import internals
internals.import_less()
internals.import_client(for_database=True)
from mlflow.client import MlflowClient
MlflowClient("sqlite:///.pgsgate/mlflow.db").set_experiment_tag("0", "a", "b")
os._exit(0)
"""


def make_project(folder: Path, program: Path) -> Path:
    """With a version that has passed the gate, and a reviewer."""
    world = make_world(500, seed=7)
    cohort = draw_cohort(world, 8000, prevalence=0.2, seed=7).write(folder)
    write_catalog(world.weights("GRCh38"), folder / "w.txt")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    for line in ("init", "reviewer add r key.pub", "register w.txt --name m"):
        timed(program, *line.split(), cwd=folder)
    timed(program, "validate", "m/1", "--cohort", cohort, cwd=folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="another installation's pgsgate")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    programs = {
        "This one": PGSGATE,
        **({"The other": given.other.absolute()} if given.other else {}),
    }
    prepare()
    runs: dict[tuple[str, str], list[Timing]] = {}
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        made = {name: make_project(Path(scratch, name), path) for name, path in programs.items()}
        for repeat in range(given.repeats):
            for name, program in programs.items():
                copy = shutil.copytree(made[name], Path(scratch, f"{name} {repeat}"))
                for line in COMMANDS:
                    runs.setdefault((name, line), []).append(
                        timed(program, *line.split(), cwd=copy)
                    )
            runs.setdefault(("", ""), []).append(timed(sys.executable, "-c", FLOOR, cwd=copy))

    def best(name: str, line: str) -> str:
        run = min(runs[name, line], key=lambda run: run.seconds)
        return f"{run.seconds:.2f} s ({run.cpu_seconds:.2f} s of CPU)"

    rows = [[line.split()[0], *(best(name, line) for name in programs)] for line in COMMANDS]
    print_table(["Command", *programs, "Floor"], [[*row, best("", "")] for row in rows])


if __name__ == "__main__":
    main()
