"""Every task, as a command and as a Python call in a process that has imported everything.

All run at a small size. Those with a sizeable input run at a usual size too, and with ten times the
people or the variants, to show anything that grows faster than its job. CPU seconds are in
brackets.
"""

import argparse
import contextlib
import hashlib
import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from benchmarks.command_tasks import BOTH, IN_REGISTRY, PEOPLE, TASKS, VARIANTS, Task, run_call
from benchmarks.phenotype import write_wide_table
from benchmarks.timing import PGSGATE, SCRATCH, print_table, timed
from pgsgate.cli import COMMANDS
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog

SMALL = (8_000, 500)  # people and variants: enough to pass the gate
# With what a task must grow to be timed at that size.
LARGER = [(50_000, 5_000, BOTH), (500_000, 5_000, (PEOPLE,)), (50_000, 50_000, (VARIANTS,))]


def prepare(folder: Path, people: int, variants: int) -> None:
    world = make_world(variants, seed=7)
    drawn = draw_cohort(world, people, prevalence=0.2, seed=7)
    drawn.write(folder)
    write_catalog(world.weights("GRCh38"), folder / "w.txt")
    score = drawn.people["true_score"] - drawn.people["true_score"].mean()
    table = drawn.people[["sample_id", "outcome", "age", "ancestry"]].assign(pgs=score)
    table.to_csv(folder / "people.tsv", sep="\t", index=False)
    write_wide_table(folder / "ukb.csv", people, width=600)
    (folder / "rates.csv").write_text("age,rate\n20-49,0.001\n50-89,0.004\n")
    (folder / "deaths.csv").write_text("age,rate\n20-49,0.002\n50-89,0.02\n")
    # Every variant here is causal, so more people would otherwise mean more variants to fit.
    (folder / "train.toml").write_text("[selection]\nmax_variants = 500\n")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    served = folder / "mirror/PGS000001/ScoringFiles/PGS000001.txt.gz"
    served.parent.mkdir(parents=True)
    write_catalog(world.weights("GRCh38"), served)
    Path(f"{served}.md5").write_text(hashlib.md5(served.read_bytes()).hexdigest())


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def project(inputs: Path) -> Iterator[None]:
    """An empty project and cache, with links to the inputs and a Catalog mirror on loopback."""
    environment = dict(os.environ)  # `serve` changes it too
    with (
        tempfile.TemporaryDirectory(dir=SCRATCH) as folder,
        contextlib.chdir(folder),
        HTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=inputs / "mirror")) as mirror,
    ):
        for path in inputs.iterdir():
            Path(path.name).symlink_to(path)
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        os.environ["PGSGATE_CATALOG_URL"] = f"http://127.0.0.1:{mirror.server_port}"
        os.environ |= {"PGSGATE_PROJECT": folder, "PGSGATE_CACHE": f"{folder}/cache"}
        for name in ("PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI", "PGSGATE_DATABASE"):
            os.environ.pop(name, None)
        try:
            yield
        finally:
            mirror.shutdown()
            os.environ.clear()
            os.environ.update(environment)


def as_command(task: Task) -> str:
    words = shlex.split(task.line)
    if words[0] != "serve":
        run = timed(PGSGATE, *words)
        return f"{run.seconds:.1f} s ({run.cpu_seconds:.1f}), {run.peak_mib:,.0f} MiB"
    start = time.perf_counter()
    with subprocess.Popen(
        [PGSGATE, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as server:
        started = any(b"http://" in line for line in server.stdout)
        seconds = time.perf_counter() - start
        server.terminate()
    assert started, "the server did not start"
    return f"{seconds:.1f} s"


def as_call(task: Task) -> str:
    start, cpu = time.perf_counter(), time.process_time()
    run_call(task)
    return f"{time.perf_counter() - start:.2f} s ({time.process_time() - cpu:.2f})"


def column(inputs: Path, wanted: list[Task], timer: Callable[[Task], str]) -> list[str]:
    cells = []
    with project(inputs):
        for task in TASKS:
            if task in wanted:
                task.before()
            elif task in IN_REGISTRY:  # Later tasks build on it.
                run_call(task)
            cells.append(timer(task) if task in wanted else "")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    scale = parser.parse_args().scale
    if untimed := COMMANDS.keys() - {task.line.split()[0] for task in TASKS}:
        raise SystemExit(f"No task times {', '.join(sorted(untimed))}.")
    sizes = {SMALL: TASKS}
    for people, variants, axes in LARGER:
        size = max(int(people * scale), SMALL[0]), max(int(variants * scale), SMALL[1])
        sizes.setdefault(size, [task for task in TASKS if set(task.grows_with) & set(axes)])
    commands, calls = {}, {}
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for (people, variants), wanted in sizes.items():
        with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
            inputs, size = Path(scratch), f"{people:,} × {variants:,}"
            prepare(inputs, people, variants)
            if not calls:
                column(inputs, wanted, as_call)  # imports, and compiles the kernels
            calls[size] = column(inputs, wanted, as_call)
            commands[size] = column(inputs, wanted, as_command)
    names = [f"`{task.name}`" for task in TASKS]
    for title, found in (("Command", commands), ("Python", calls)):
        print_table([title, *found], [[*row] for row in zip(names, *found.values(), strict=True)])
        print()


if __name__ == "__main__":
    main()
