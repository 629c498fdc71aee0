from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import remark, say, show
from pgsgate.core.errors import InputError
from pgsgate.core.populations import spelled_out
from pgsgate.report import records
from pgsgate.report.wording import number


def _numbers(ctx: click.Context, option: click.Parameter, text: str | None) -> list[float]:
    try:
        return [float(word) for word in params.comma_separated(ctx, option, text)]
    except ValueError:
        raise click.BadParameter("Give numbers with decimal points, between commas.") from None


def _factors(
    _ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("Write each as NAME=VALUE.")
    factors = dict(text.split("=", 1) for text in given)
    if len({name.strip().lower() for name in factors}) < len(given):
        raise click.BadParameter("One factor is given more than once.")
    return factors


def _controls(
    _ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, float]:
    try:
        controls = {name: float(score) for name, score in (text.rsplit("=", 1) for text in given)}
    except ValueError:
        raise click.BadParameter("Write each as ID=SCORE, with a decimal point.") from None
    if len(controls) < len(given):
        raise click.BadParameter("One sample is given more than once.")
    return controls


@command(
    "predict",
    example="pgsgate predict t2d@production --cohort customers.toml -o results.tsv\n"
    "pgsgate predict t2d@production --genotypes me.vcf.gz --genotypes-build GRCh38 --sex female",
)
@click.argument("model", metavar="NAME/V")
@params.path("--cohort", "A cohort file (TOML). It needs no outcomes.")
@params.output("-o --output", "Write a row for each person, as TSV.")
@params.output("--report", "Write a page on the batch and its checks, as HTML.")
@click.option(
    "--control",
    "controls",
    metavar="ID=SCORE",
    multiple=True,
    callback=_controls,
    help="A sample whose score is known. Repeats.",
)
@params.flag("--record", "Add the batch's aggregates to the version's record, to watch for drift.")
@params.flag("--unreleased", "Allow a version that is not in production. Each row says so.")
@params.number("--target-age", "Give risks at this age. Default: the model's.")
@params.number("--age", "With rates: start risks here. Default: the model's, or own.")
@params.number("--years", "With rates: the years that risks cover. Default: the model's.")
@params.path("--genotypes", "One person's VCF, or raw data such as 23andMe's.")
@click.option("--genotypes-build", metavar="BUILD", help="The genotypes' build: GRCh37, GRCh38.")
@params.sequenced
@params.path("--chain", "A chain file, if the model is on the other build.")
@click.option("--sex", metavar="female|male", help="The person's sex. With a panel: from X.")
@click.option("--ancestry", metavar="GROUP", help="The person's ancestry group.")
@click.option(
    "--pcs",
    metavar="X,Y,...",
    callback=_numbers,
    help="The person's PCs, if the model has no loadings.",
)
@click.option("--pc-axes", metavar="NAME", help="The PCA that those PCs are from.")
@click.option(
    "--factor",
    "factors",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_factors,
    help="One of the person's risk factors. Repeats.",
)
@params.threads
@params.registry
def predict(model: str, **options: Any) -> None:
    """Give each person a score, percentile, absolute risk, odds ratio and result.

    The version must be in production. A batch that fails its checks gives no results.

    A variant that the files lack is a missing call. With over 10% missing there is no result.
    """
    from pgsgate.report import batch, standing  # they load pydantic, unlike --help

    if options["cohort"] and not options["output"]:
        raise InputError("A cohort's results need a file to go to.", remedy="Give -o FILE.")
    result = pgsgate.predict(model, **options)
    for drift in result.drifts:
        remark(f"Drift: {drift}")
    for note in result.notes:
        remark(f"Note: {note}")
    deliver(result, standing.step_after_results(result.model, options["record"]))
    at_age = f" at age {result.target_age:g}" if result.target_age else ""
    if result.years:
        start = "" if result.from_age is None else f" from age {result.from_age:g}"
        at_age = f" over {result.years:g} years{start}"
    if person := result.person:
        lines = {
            "Result": person.result and person.result + " (uncertain)" * bool(person.uncertain),
            f"Absolute risk{at_age}": person.absolute_risk_shown,
            "Odds ratio": number(person.odds_ratio, ".2f"),
            f"Predicted trait{at_age}": number(person.predicted_trait, ".4g"),
            "Percentile": number(person.percentile and min(max(person.percentile, 1), 99), ".0f"),
            "Score": number(person.score, ".6g"),
            "Most similar group": person.group and spelled_out((person.group,)),
            "Missing calls": f"{person.missing_share:.1%}",
            "Model": f"{result.model} ({result.standing}), digest {result.model_digest[:12]}",
        }
        say(*(f"{label}: {value}" for label, value in lines.items() if value))
    else:
        show(records.participant_flow(result.flow))
        show(batch.no_results(result.batch))
        withheld = batch.people_shown(result.no_result)
        say(f"{result.model}{at_age}: {batch.headline(result.batch)}, {withheld} with no result.")
        say(batch.checks_in_a_line(result.batch))
    say(*(f"Wrote {path}" for path in (result.output, result.report) if path))
