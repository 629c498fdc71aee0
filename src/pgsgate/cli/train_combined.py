"""The options and the output of `train --combine`."""

from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import deliver
from pgsgate.cli.results import held_out_table, render_fitted
from pgsgate.cli.terminal import remark, say, show
from pgsgate.report import lineage, records

NEEDED = {"cohort", "combine"}
ONLY = {"combine", "allow", "min_coverage"}
OWN = NEEDED | ONLY | {"build", "columns", "used_ids", "overwrite"}

options = params.together(
    click.option(
        "--combine",
        multiple=True,
        metavar="MODEL",
        help="A weight file or NAME/V, to stack with the others in the cohort. Repeats.",
    ),
    params.number("--min-coverage", "The share of a part's variance to require. Default: 0.5."),
    params.allow,
)


def run(name: str, given: dict[str, Any]) -> None:
    result = pgsgate.train_combined(name=name, progress=remark, **given)
    version = f"{result.name}/{result.version}"
    deliver(result, result.standing.next_step)
    show(records.participant_flow(result.flow))
    say(", ".join(f"{people:,} for {use}" for use, people in result.sets.items()))
    show(lineage.combined_from(result.parts), held_out_table(result.test, result.trait_type))
    say("", f"The merged table has {result.rows:,} rows.")
    render_fitted(version, result.notes, result.used_ids)
