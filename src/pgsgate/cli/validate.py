from __future__ import annotations

import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import (
    render_checks,
    render_evaluation,
    render_pooled,
    render_standing,
    render_status,
)
from pgsgate.cli.terminal import progress_bar, rows_taken, say, show
from pgsgate.report import over_time, records, tables
from pgsgate.report.wording import would_change

if TYPE_CHECKING:
    from pgsgate.workflows.validate import Validation

_SCREEN, _MOST_REASONS = 45, 6


@command(
    "validate",
    example="pgsgate validate breast-cancer/1 --cohort biobank.toml --report review.html\n"
    "pgsgate validate published/1 --cohort biobank.toml --recalibrate",
)
@click.argument("version", metavar="NAME/V|BUNDLE")
@params.cohort
@params.flag(
    "--recalibrate",
    "Register the next version, recalibrated along this cohort's PCs, and validate that.",
)
@params.calibration
@params.used_ids
@params.output("--report", "Also write the reviewer's page, as FILE.html.")
@params.junit
@params.flag("--brief", "Print the verdict and every check, and no figures.")
@params.flag("--full", "Print every check and every figure. The default fits on one screen.")
@params.path("--key", "The SSH key that signs a bundle's evidence, or the recalibrated version.")
@params.output("-o --output", "With a bundle: where the evidence goes.")
@params.threads
@params.scheduler
@params.registry
def validate(version: str, brief: bool, full: bool, **options: Any) -> None:
    """Score a cohort, record the evidence and print the gate's verdict.

    Exits 1 unless the version passes on all of its evidence. In an enclave, give a bundle from
    `export` in place of NAME/V.
    """
    from pgsgate.cli.outcomes import of_verdict

    # Arrow's own allocator would keep what reading has freed: 200 MiB for a biobank.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with progress_bar() as progress:
        result = pgsgate.validate(version, progress=progress, **options)
    outcomes = of_verdict(result.reference, result.verdict)
    deliver(result, _next_step(result), exit_code=int(not result.passed), outcomes=outcomes)
    _render(result, None if brief or full else _reasons_that_fit(result), brief=brief, full=full)


def _reasons_that_fit(result: Validation) -> int:
    for most in range(_MOST_REASONS, 1, -1):
        if rows_taken(partial(_render, result, most), f"Next: {_next_step(result)}") <= _SCREEN:
            return most
    return 1


def _render(
    result: Validation, reasons: int | None, *, brief: bool = False, full: bool = False
) -> None:
    evidence = result.evidence
    render_status(result.verdict, result.standing, f"{result.reference} on {evidence.cohort.name}")
    render_standing(result.standing, result.verdict, most=reasons)
    if brief or full:
        render_checks(result.verdict)
    say(*(f"Note: {note}" for note in (*evidence.cohort.notes, *result.notes)))
    if full:
        _render_everything(result)
    elif not brief:
        show(tables.key_figures(evidence))
    if evidence.changes and not brief:
        say(f"\nAgainst production: {would_change(evidence.changes)}")
    say("")
    if full:
        render_status(
            result.verdict, result.standing, result.reference
        )  # the first line has scrolled away
    if evidence.recalibrated:
        say(f"Registered {result.reference}, recalibrated from {evidence.recalibrated.source}.")
        say(f"The IDs of the people used are in {result.used_ids}.")
    if result.report:
        say(f"The reviewer's page: {result.report}")
    elif not result.bundle:
        say(f"For every check and figure: pgsgate report {result.reference} -o review.html")


def _render_everything(result: Validation) -> None:
    evidence = result.evidence
    render_evaluation(evidence.evaluation, evidence.potential, "production")
    show(*over_time.tables(evidence), records.participant_flow(evidence.cohort.flow))
    if result.pooled:
        render_pooled(result.pooled, "cohorts")


def _next_step(result: Validation) -> str:
    if result.bundle:
        return result.standing.next_step.replace("EVIDENCE", shlex.quote(result.bundle.name))
    return result.standing.next_step
