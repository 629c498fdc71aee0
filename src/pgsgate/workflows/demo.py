"""The whole life cycle on simulated data, through the commands that a user would type."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.record import Record
from pgsgate.io.files import StrPath

_MARKER = ".pgsgate-demo"
_MODEL, _COHORT = "demo-score", "cohort/cohort.toml"
_VERSIONS = 4  # each score as it came, and recalibrated
_PAGE, _REFUSAL = "sound.html", "spoiled.html"
# What a step is for, its command, and the exit code that it must give.
_STEPS = (
    ("Check a published score's weight file.", "check sound.txt", 0),
    ("Register it.", f"register sound.txt --name {_MODEL} --claimed-auroc 0.64", 0),
    (
        "Validate it in a biobank. It ranks people well, but its odds ratios are too large.",
        f"validate {_MODEL}/1 --cohort {_COHORT}",
        1,
    ),
    (
        "Recalibrate it in the same cohort. That makes version 2, which passes.",
        f"validate {_MODEL}/1 --cohort {_COHORT} --recalibrate",
        0,
    ),
    ("Enrol a reviewer.", "reviewer add reviewer reviewer-key.pub", 0),
    ("The reviewer signs.", f"approve {_MODEL}/2 --key reviewer-key", 0),
    ("Release version 2.", f"promote {_MODEL}/2", 0),
    ("Write its page, as it now stands.", f"report {_MODEL}/2 -o {_PAGE}", 0),
    (
        "Now a well-formed file with the signs of one chromosome reversed.",
        f"register spoiled.txt --name {_MODEL}",
        0,
    ),
    (
        "Recalibration cannot hide that fault: the gate finds it.",
        f"validate {_MODEL}/3 --cohort {_COHORT} --recalibrate --report {_REFUSAL}",
        1,
    ),
    ("So the spoiled score cannot be released.", f"promote {_MODEL}/4", 1),
    ("Version 2 stays in production.", f"list {_MODEL}", 0),
    (
        "Give results to a batch of new people.",
        f"predict {_MODEL}@production --cohort good-batch/cohort.toml -o results.tsv",
        0,
    ),
    (
        "The next batch has its A/T and C/G SNPs on the other strand. It is stopped.",
        f"predict {_MODEL}@production --cohort bad-batch/cohort.toml -o bad-results.tsv "
        "--report bad-batch.html",
        1,
    ),
    (
        "For ancestry, build a reference panel from other simulated people.",
        "panel --genotypes reference/genotypes.bed --genotypes-build GRCh37 "
        "--labels reference/phenotypes.tsv --group ancestry -o demo.panel",
        0,
    ),
    (
        "Place the first batch's people on it.",
        "ancestry --panel demo.panel --genotypes good-batch/genotypes.bed "
        "--genotypes-build GRCh37 -o ancestry.tsv --plot ancestry.png",
        0,
    ),
)
_MADE = ("cohort", ".pgsgate", "sound.txt", "spoiled.txt", "reviewer-key", "reviewer-key.pub")
_ANCESTRY = ("reference", "demo.panel", "ancestry.tsv", "ancestry.png")
_BATCHES = ("good-batch", "bad-batch", "results.tsv", "bad-results.tsv", "bad-batch.html")
_RECORDS = ("allowed_signers", "pgsgate.lock", "pgsgate-private")
_TRY_AGAIN = "Run the demo in a new folder. If it fails again, please report it."


class DemoStep(Record):
    purpose: str
    command: str
    exit_code: int
    output: str


class Demo(Record):
    folder: Path
    steps: tuple[DemoStep, ...]
    page: Path  # the reviewer's page of the sound model
    refused_page: Path


def demo(
    folder: StrPath = "pgsgate-demo", *, on_step: Callable[[DemoStep], None] | None = None
) -> Demo:
    """Release a sound score, and see a spoiled one refused and a bad batch stopped. Offline.

    `folder` must be new, empty, or an earlier demo's, which is then made again.
    """
    from pgsgate.simulate.showcase import write_showcase

    folder = Path(folder).absolute()
    _prepare(folder)
    write_showcase(folder)
    keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "demo", "-f", "reviewer-key"]
    subprocess.run(keygen, cwd=folder, check=True, stdin=subprocess.DEVNULL)
    steps = []
    with _terminal(folder) as terminal:
        for purpose, command, expected in _STEPS:
            steps.append(_run(purpose, command, terminal))
            if on_step:
                on_step(steps[-1])
            if steps[-1].exit_code != expected:
                raise Refused(
                    f"`{steps[-1].command}` exited {steps[-1].exit_code}, not {expected}:\n"
                    f"{steps[-1].output}\n",
                    remedy=_TRY_AGAIN,
                )
    return Demo(
        folder=folder, steps=tuple(steps), page=folder / _PAGE, refused_page=folder / _REFUSAL
    )


def _prepare(folder: Path) -> None:
    if shutil.which("ssh-keygen") is None:
        raise InputError("ssh-keygen was not found.", remedy="Install the OpenSSH client.")
    marker = folder / _MARKER
    if folder.exists() and not marker.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(
            "The folder holds files that the demo did not make.",
            remedy="Name a new or empty folder.",
            file=folder,
        )
    folder.mkdir(parents=True, exist_ok=True)
    _require_only_our_models(folder)
    marker.touch()
    made = (*_MADE, *_ANCESTRY, *_BATCHES, *_RECORDS, _PAGE, _REFUSAL)
    for path in (folder / name for name in made):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def _require_only_our_models(folder: Path) -> None:
    """A reader may have gone on to register their own files here, and those must not be lost."""
    if not (folder / ".pgsgate" / "mlflow.db").exists():
        return
    from pgsgate.registry.location import open_registry

    database = f"sqlite:///{folder / '.pgsgate' / 'mlflow.db'}"
    models = open_registry(database, project=folder).read().models
    if set(models) - {_MODEL} or any(len(model.versions) > _VERSIONS for model in models.values()):
        raise InputError(
            "The folder's registry has models that the demo did not register.",
            remedy="Name another folder, or delete this one if they are not needed.",
            file=folder,
        )


def _terminal(folder: Path) -> subprocess.Popen[str]:
    """A process that runs commands in `folder`, so that the caller's is left as it was."""
    # The demo must never write to the registry that the user works with.
    hidden = ("PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI", "GITHUB_ACTIONS")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {"PGSGATE_PROJECT": str(folder), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
    if sys.stdout.isatty():
        environment["COLUMNS"] = str(shutil.get_terminal_size().columns)
    return subprocess.Popen(
        [sys.executable, "-m", "pgsgate.cli.replay"],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )


def _run(purpose: str, command: str, terminal: subprocess.Popen[str]) -> DemoStep:
    assert terminal.stdin and terminal.stdout
    print(command, file=terminal.stdin, flush=True)
    if not (answer := terminal.stdout.readline()):
        raise Refused(
            f"`pgsgate {command}` crashed, or was killed.",
            remedy=_TRY_AGAIN,
        )
    exit_code, output = json.loads(answer)
    lines = [line.rstrip() for line in output.splitlines()]
    return DemoStep(
        purpose=purpose, command=f"pgsgate {command}", exit_code=exit_code, output="\n".join(lines)
    )
