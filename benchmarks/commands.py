"""Every task from a weight file to a person's risk, as a command and as a Python call.

The commands run at a small size, a usual one, and with ten times the people or the variants, to
show anything that grows faster than its job. The calls are timed in one warm process.
"""

import argparse
import contextlib
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pgsgate
from benchmarks.timing import PGSGATE, SCRATCH, print_table, timed
from pgsgate.formats.weight_writers import write_catalog
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world

# People, variants, and whether the Python calls are timed too.
SIZES = [
    (8_000, 500, True),
    (50_000, 10_000, True),
    (500_000, 10_000, False),
    (50_000, 100_000, False),
]
COHORT, BED, CHAIN = "cohort.toml", "genotypes.bed", "simulated.chain"
RATES = "--incidence rates.csv --mortality deaths.csv"
STEPS = {
    "check w.txt": lambda: pgsgate.check("w.txt"),
    f"liftover w.txt --to GRCh37 --chain {CHAIN} -o lifted.txt": lambda: pgsgate.liftover(
        "w.txt", "lifted.txt", to="GRCh37", chain=CHAIN
    ),
    f"score w.txt --genotypes {BED} --genotypes-build GRCh37 --chain {CHAIN} -o out": lambda: (
        pgsgate.score("w.txt", BED, genotypes_build="GRCh37", chain=CHAIN, out="out")
    ),
    "evaluate people.tsv --score true_score --outcome outcome --by ancestry": lambda: (
        pgsgate.evaluate("people.tsv", score="true_score", outcome="outcome", by=["ancestry"])
    ),
    f"absolute-risk people.tsv --log-rr log_rr {RATES} --age age --years 10 --reference-sd 0.55 "
    "-o risks.tsv": lambda: pgsgate.absolute_risk(
        "people.tsv",
        log_rr="log_rr",
        incidence="rates.csv",
        mortality="deaths.csv",
        age="age",
        years=10,
        reference_sd=0.55,
        output="risks.tsv",
    ),
    "register w.txt --name m": lambda: pgsgate.register("w.txt", name="m"),
    f"validate m/1 --cohort {COHORT}": lambda: pgsgate.validate("m/1", cohort=COHORT),
    f"power m/1 --cohort {COHORT} --defect lost-signs": lambda: pgsgate.power(
        "m/1", cohort=COHORT, defects=["lost-signs"]
    ),
    "report m/1 -o page.html": lambda: pgsgate.write_report("m/1", "page.html"),
    "approve m/1 --key key": lambda: pgsgate.approve("m/1", key="key"),
    "promote m/1": lambda: pgsgate.promote("m/1"),
    f"calibrate m/1 --cohort {COHORT}": lambda: pgsgate.calibrate("m/1", COHORT),
    f"predict m/2 --cohort {COHORT} -o results.tsv": lambda: pgsgate.predict(
        "m/2", cohort=COHORT, output="results.tsv"
    ),
    f"train --cohort {COHORT} --name t": lambda: pgsgate.train(COHORT, "t"),
    "diff m/1 m/2": lambda: pgsgate.diff("m/1", "m/2"),
    "export m/2 -o m.zip": lambda: pgsgate.export("m/2", "m.zip"),
    "show m/1": lambda: pgsgate.show("m/1"),
    "list": lambda: pgsgate.list_models(),
    "history": lambda: pgsgate.history(),
    "verify": lambda: pgsgate.verify(),
}


def prepare(folder: Path, people: int, variants: int) -> None:
    world = make_world(variants, seed=7)
    drawn = draw_cohort(world, people, prevalence=0.2, seed=7)
    drawn.write(folder)
    write_catalog(world.weights("GRCh38"), folder / "w.txt")
    centred = drawn.people["true_score"] - drawn.people["true_score"].mean()
    drawn.people.assign(log_rr=centred).to_csv(folder / "people.tsv", sep="\t", index=False)
    (folder / "rates.csv").write_text("age,rate\n20-49,0.001\n50-89,0.004\n")
    (folder / "deaths.csv").write_text("age,rate\n20-49,0.002\n50-89,0.02\n")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )


def project(folder: Path, name: str) -> Path:
    """A project of its own, with links to the inputs."""
    inputs = [path for path in folder.iterdir() if path.is_file()]
    (folder / name).mkdir()
    for path in inputs:
        (folder / name / path.name).symlink_to(path)
    timed(PGSGATE, "reviewer", "add", "reviewer", "key.pub", cwd=folder / name)
    return folder / name


def as_commands(folder: Path) -> list[str]:
    runs = (timed(PGSGATE, *shlex.split(command), cwd=folder) for command in STEPS)
    return [f"{run.seconds:.1f} s, {run.peak_mib:,.0f} MiB" for run in runs]


def as_calls(folder: Path) -> list[str]:
    times = []
    with contextlib.chdir(folder):
        for call in STEPS.values():
            start = time.perf_counter()
            call()
            times.append(f"{time.perf_counter() - start:.2f} s")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, default=len(SIZES), help="run only the first few")
    columns = {}
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for people, variants, calls in SIZES[: parser.parse_args().sizes]:
        with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
            folder, size = Path(scratch), f"{people:,} × {variants:,}"
            prepare(folder, people, variants)
            if not columns:
                as_calls(project(folder, "warm-up"))  # imports, and compiles the kernels
            columns[size] = as_commands(project(folder, "commands"))
            if calls:
                columns[f"{size}, Python"] = as_calls(project(folder, "calls"))
    names = [f"`{command.split()[0]}`" for command in STEPS]
    print_table(["", *columns], [list(row) for row in zip(names, *columns.values(), strict=True)])


if __name__ == "__main__":
    main()
