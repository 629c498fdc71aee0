from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pgsgate.cli.frame import (
    PATH,
    comma_separated,
    command,
    finish,
    registry_option,
    threads_option,
)
from pgsgate.cli.terminal import printable, say

if TYPE_CHECKING:
    from pgsgate.workflows.predict import Prediction


def _numbers(ctx: click.Context, option: click.Parameter, text: str | None) -> list[float]:
    try:
        return [float(word) for word in comma_separated(ctx, option, text)]
    except ValueError:
        raise click.BadParameter("Give numbers with decimal points, between commas.") from None


def _factors(
    _ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("Write each as NAME=VALUE.")
    return dict(text.split("=", 1) for text in given)


@command(
    "predict",
    example="pgsgate predict t2d@production --cohort customers.toml -o results.tsv\n"
    "pgsgate predict t2d@production --genotypes me.vcf.gz --genotypes-build GRCh38 --sex female",
)
@click.argument("model", metavar="NAME/V")
@click.option("--cohort", type=PATH, help="A cohort file (TOML). It needs no outcomes.")
@click.option("-o", "--output", type=PATH, help="Write a row for each person, as TSV.")
@click.option("--target-age", type=float, help="Give risks at this age. Default: the model's.")
@click.option(
    "--age", type=float, help="With rates: start risks here. Default: the model's, or own."
)
@click.option("--years", type=float, help="With rates: the years they cover. Default: the model's.")
@click.option("--genotypes", type=PATH, help="One person's VCF, 23andMe or AncestryDNA file.")
@click.option("--genotypes-build", metavar="BUILD", help="That file's build: GRCh37, GRCh38.")
@click.option("--chain", type=PATH, help="A chain file, if the model is on the other build.")
@click.option("--sex", metavar="female|male", help="That person's sex.")
@click.option("--ancestry", metavar="GROUP", help="Their ancestry group.")
@click.option(
    "--pcs", metavar="X,Y,...", callback=_numbers, help="Their PCs, if the model has no loadings."
)
@click.option("--pc-axes", metavar="NAME", help="The PCA that those PCs are from.")
@click.option(
    "--factor",
    "factors",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_factors,
    help="One of their risk factors. Repeats.",
)
@threads_option
@registry_option
def predict(model: str, **options: Any) -> None:
    """Give each person a score, percentile, absolute risk, odds ratio and result.

    A variant that the files lack is a missing call. With over 10% missing there is no result.
    """
    from pgsgate.core.errors import InputError
    from pgsgate.workflows.predict import predict

    if options["cohort"] and not options["output"]:
        raise InputError("A cohort's results need a file to go to.", remedy="Give -o FILE.")
    result = predict(model, **options)
    for note in result.notes:
        click.echo(f"Note: {printable(note)}", err=True)
    finish(result, _render, next_step=f"pgsgate show {result.model}")


def _render(result: Prediction) -> None:
    at_age = f" at age {result.target_age:g}" if result.target_age else ""
    if result.years:
        start = "" if result.from_age is None else f" from age {result.from_age:g}"
        at_age = f" over {result.years:g} years{start}"
    if person := result.person:
        lines = {
            "Result": person.result and person.result + " (uncertain)" * bool(person.uncertain),
            f"Absolute risk{at_age}": person.absolute_risk_shown,
            "Odds ratio": _formatted(person.odds_ratio, ".2f"),
            f"Predicted trait{at_age}": _formatted(person.predicted_trait, ".4g"),
            "Percentile": _formatted(
                person.percentile and min(max(person.percentile, 1), 99), ".0f"
            ),
            "Score": _formatted(person.score, ".6g"),
            "Missing calls": f"{person.missing_share:.1%}",
        }
        for label, value in lines.items():
            if value:
                say(f"{label}: {value}")
    else:
        from pgsgate.cli.performance import render_flow

        render_flow(result.flow)
        withheld = "under 5" if result.no_result is None else f"{result.no_result:,}"
        say(f"{result.model}{at_age}: {result.people:,} people, {withheld} with no result.")
    if result.output:
        say(f"Wrote {result.output}")


def _formatted(value: float | None, style: str) -> str | None:
    return None if value is None else format(value, style)
