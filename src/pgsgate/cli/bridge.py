from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import progress_bar, say, show
from pgsgate.report.monitoring import bridge_tables


@command(
    "bridge",
    example="pgsgate bridge t2d@production --reference array.toml --candidate genomes.toml",
)
@click.argument("version", metavar="NAME/V")
@params.path("--reference", "A cohort file, on a platform that the version accepts.", required=True)
@params.path("--candidate", "A cohort file of the same people, on the new platform.", required=True)
@params.threads
@params.registry
def bridge(version: str, **options: Any) -> None:
    """Compare the same people's scores on two platforms, and record it.

    Exits 1 unless they agree. After a pass, `predict` accepts batches from the new platform.
    """
    with progress_bar() as progress:
        result = pgsgate.bridge(version, progress=progress, **options)
    status = result.check.status
    steps = {
        "pass": result.standing.next_step,
        "fail": "mend the new platform's calls at those rows, and bridge it again",
    }
    step = steps.get(status, "bridge it again with more people")
    deliver(result, step, exit_code=int(not result.passed))
    say(f"{status.upper()}  {result.reference}", status=status)
    say(result.check.message, f"The policy asks for: {result.check.threshold}.")
    show(*bridge_tables(result.bridge))
    say(*(f"Note: {note}" for note in result.notes))
