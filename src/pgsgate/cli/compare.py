from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import progress_bar, say, show
from pgsgate.core.populations import legend
from pgsgate.report.layout import tabulate
from pgsgate.report.wording import shown

if TYPE_CHECKING:
    from pgsgate.workflows.compare import ComparedModel, ModelComparison


@command(
    "compare",
    example="pgsgate compare PGS000004.txt.gz PGS000015.txt.gz breast/1 --cohort biobank.toml "
    "-o ranking.tsv",
)
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@params.cohort
@params.output("-o --output", "Write a row for each model, best first, as TSV.")
@params.output("--plot", "The SVG file for the plot. Default: beside the output.")
@params.build
@params.allow
@params.columns
@params.threads
@params.scheduler
@params.registry
def compare(models: tuple[str, ...], **options: Any) -> None:
    """Rank weight files or versions for a trait, in one pass over a cohort.

    Records nothing. Exits 1 only if every model has a problem.
    """
    with progress_bar() as progress:
        result = pgsgate.compare(models, progress=progress, **options)
    deliver(result, _next_step(result, options["cohort"]), exit_code=int(result.best is None))
    _render(result)


def _next_step(result: ModelComparison, cohort: object) -> str:
    from pgsgate.model.reference import parse_reference

    if result.best is None:
        return "mend the problems above, and compare again"
    on = f"--cohort {shlex.quote(str(cohort))} --recalibrate"
    if parse_reference(result.best):
        return f"pgsgate validate {result.best} {on}"
    weights = shlex.quote(result.models[0].file or result.best)
    return f"pgsgate register {weights} --name NAME, then pgsgate validate NAME/V {on}"


def _render(result: ModelComparison) -> None:
    measured = [one for one in result.models if one.within_ancestry]
    title = f"{result.measure} within ancestry, in {result.cohort}"
    note = "Wins: how often it would come first, were the cohort drawn again."
    show(tabulate(title, (_row(one, result.measure) for one in measured), note=note))
    if len(measured[0].groups) > 1:
        rows = (
            {"Model": one.model, **{name: shown(g.accuracy) for name, g in one.groups.items()}}
            for one in measured
        )
        show(tabulate(f"{result.measure} by group", rows, note=legend(measured[0].groups)))
    if result.groups_too_small:
        say(f"Too small to count: {', '.join(result.groups_too_small)}")
    say("")
    for one in result.models:
        if one.problem:
            say(f"Not ranked: {one.model}. {' '.join(one.problem.split())}", status="inconclusive")
    if result.best:
        say(f"Best: {result.best}", status="pass")
    if (ranked := sum(bool(one.rank) for one in result.models)) > 1:
        say(
            f"In new people, expect {result.measure} {result.corrected:.3f}. That takes off "
            f"{result.optimism:.3f}, as the best of {ranked} is partly the luckiest."
        )
    say(*(f"Wrote {path}" for path in (result.output, result.plot) if path))


def _row(one: ComparedModel, measure: str) -> dict[str, str | None]:
    from pgsgate.evidence.coverage import rounded_down

    found, chance = one.within_ancestry, one.chance_of_winning
    return {
        "Model": one.model,
        measure: shown(found.accuracy if found else None),
        "Minus the best": shown(found.difference) if found and one.rank != 1 else "",
        "Wins": "" if chance is None else f"{chance:.0%}",
        "Rows": rounded_down(one.row_share or 0),
        "Variance": rounded_down(one.variance_share or 0),
    }
