from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import progress_bar, say, table

if TYPE_CHECKING:
    from pgsgate.workflows.power import Attempt, DefectPower, Power

# What gets through comes first.
_SECTIONS = {"Always missed": {False}, "Sometimes missed": {False, True}, "Always stopped": {True}}


@command("power", example="pgsgate power breast-cancer/1 --cohort biobank.toml")
@click.argument("version", metavar="NAME/V")
@params.cohort
@click.option("--defect", "defects", multiple=True, metavar="NAME", help="Try only this. Repeats.")
@click.option(
    "--recalibrate", is_flag=True, help="Recalibrate each copy first, as `validate` would."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Picks what is spoiled.")
@params.threads
@params.scheduler
@params.registry
def power(version: str, **options: Any) -> None:
    """Show which defects this cohort could have caught in this model.

    The model is spoiled in each known way and every copy is judged, which takes about 80 passes
    over the genotypes. Nothing is recorded.
    """
    with progress_bar("Trying defects") as progress:
        result = pgsgate.power(version, progress=progress, **options)
    deliver(result, result.standing.next_step)
    _render(result)


def _render(result: Power) -> None:
    tried = [defect for defect in result.defects if defect.attempts]
    caught = sum(bool(defect.attempts[-1].stopped_by) for defect in tried)
    say(f"At full strength, {result.cohort} stops {caught} of {len(tried)} defects.")
    if result.recalibrated:
        say("Each copy was recalibrated first. That repairs a wrong scale, which then passes.")
    if result.groups:
        say(f"This is for a release to {', '.join(result.groups)}, as the other groups block it.")
    say(f"Unspoiled, {result.reference} has {_figures(result.unspoiled)}.\n")
    rows = (
        {"Outcome": title, "Defect": defect.name, "What happens": " ".join(_story(defect))}
        for title, stops in _SECTIONS.items()
        for defect in tried
        if {bool(attempt.stopped_by) for attempt in defect.attempts} == stops
    )
    table(rows, sections=True)
    if skipped := [defect.name for defect in result.defects if not defect.attempts]:
        say(f"\nNot tried, as this model or cohort lacks what they spoil: {', '.join(skipped)}")


def _story(defect: DefectPower) -> Iterator[str]:
    yield defect.description
    if missed := [attempt for attempt in defect.attempts if not attempt.stopped_by]:
        figures = _figures(missed[-1])
        yield f"Missed{_at(missed)}" + f" ({figures})" * bool(figures) + "."
    if stopped := [attempt for attempt in defect.attempts if attempt.stopped_by]:
        yield f"Stopped{_at(stopped)} by {', '.join(stopped[0].stopped_by)}."


def _at(attempts: list[Attempt]) -> str:
    strengths = ", ".join(f"{a.strength:g}" for a in attempts if a.strength is not None)
    return strengths and f" at {strengths}"


def _figures(attempt: Attempt) -> str:
    figures = {"discrimination": attempt.discrimination, "slope": attempt.slope}
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items() if value is not None)
