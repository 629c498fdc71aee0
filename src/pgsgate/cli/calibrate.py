from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import (
    horizon,
    render_fitted,
)
from pgsgate.cli.terminal import say, show
from pgsgate.core.errors import InputError
from pgsgate.report import over_time, records
from pgsgate.report.layout import tabulate
from pgsgate.report.wording import number

_FOR_BOTH = {"sex", "key", "registry"}
_FOR_A_COHORT = {
    "cohort",
    "target_age",
    "increased_above",
    "pcs",
    "used_ids",
    "overwrite",
    "threads",
}


@command(
    "calibrate",
    example="pgsgate calibrate breast/1 --cohort biobank.toml --target-age 70\n"
    "pgsgate calibrate breast/1 --incidence incidence.csv --mortality mortality.csv --sex female",
)
@click.argument("model", metavar="NAME/V")
@params.path("--cohort", "A cohort file (TOML) to fit to.")
@params.calibration
@params.choice(
    "--pcs",
    "auto|cohort|compute",
    "Default: a panel, else the model's loadings, else the cohort's named PCs, else compute.",
    default="auto",
)
@params.used_ids
@params.path("--incidence", "In place of --cohort: a population's rates of onset.")
@params.path("--mortality", "The population's rates of death from other causes.")
@click.option("--population", help="Whose rates they are, for the record.")
@click.option("--ancestry", help="For bare weights: the one group that gets risks.")
@params.number("--age", "The age that risks start at. Default: each person's own.")
@params.number("--years", "The years that risks cover. Default: 10.")
@params.risk_model
@params.flag(
    "--reference-frequencies",
    "Take bare weights' mean and SD from their frequencies, if they are not in LD.",
)
@params.author_key
@params.threads
@params.registry
def calibrate(model: str, **options: Any) -> None:
    """Give a registered score absolute risks, as a new version.

    The risks are fitted to a cohort, with odds ratios, or follow from a population's rates.
    """
    source, default = (
        click.get_current_context().get_parameter_source,
        click.core.ParameterSource.DEFAULT,
    )
    given = {name: value for name, value in options.items() if source(name) is not default}
    if "cohort" in given and given.keys() <= _FOR_BOTH | _FOR_A_COHORT:
        _to_cohort(model, given)
    elif {"incidence", "mortality"} <= given.keys() and _FOR_A_COHORT.isdisjoint(given):
        _to_rates(model, given)
    else:
        raise InputError(
            "A calibration is to a cohort, or to a population's rates.",
            remedy="Give --cohort FILE, or --incidence FILE and --mortality FILE, each with only "
            "its own options. For both, calibrate twice.",
        )


def _to_cohort(model: str, options: dict[str, Any]) -> None:
    result = pgsgate.calibrate(model, **options)
    deliver(result, result.standing.next_step)
    fits = (
        {
            "Weights": component.name,
            "Rows scored": f"{result.coverage[component.name].row_share:.1%}",
            "Slope": f"{component.slope:.3g}",
            "Target age": number(fit.target_age, "g"),
            "PC axes": fit.pc_axes,
        }
        for component in result.components
        if (fit := component.recalibration)
    )
    show(records.participant_flow(result.flow), tabulate("Calibration", fits))
    render_fitted(f"{result.name}/{result.version}", result.notes, result.used_ids)


def _to_rates(model: str, options: dict[str, Any]) -> None:
    result = pgsgate.calibrate_to_rates(model, **options)
    deliver(result, result.standing.next_step)
    say(f"Risks are {horizon(result.hazard)}. The rates cover {result.ages}.")
    say(f"The score's SD is {result.log_risk_sd:.3g} in log risk.")
    show(over_time.risk_by_age(result.outlook))
    if result.ancestry:
        say(f"\nOnly people of ancestry {result.ancestry} get a result.")
    say(f"\nRegistered {result.name}/{result.version}", status="pass")
