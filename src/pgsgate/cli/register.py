from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pgsgate.cli import frame
from pgsgate.cli.risk_options import heritability_options
from pgsgate.cli.terminal import say
from pgsgate.cli.weight_options import columns_option

if TYPE_CHECKING:
    from pgsgate.workflows.register import Registered


@frame.command("register", example="pgsgate register PGS000004.txt.gz --name breast-cancer")
@click.argument("weights")
@click.option("--name", required=True, help="The model. Each registration is its next version.")
@frame.build_option
@click.option(
    "--use",
    type=click.Choice(["risk", "ranking"], case_sensitive=False),
    help="Default: risk. A model for ranking skips calibration, and never gives a risk.",
)
@click.option(
    "--slope", type=float, help="Log odds, or trait units, per unit of score. Default: 1."
)
@click.option("--trait", help="What it predicts. Default: the file's trait_reported.")
@click.option("--claimed-auroc", type=float, help="The AUROC that its author reports.")
@click.option("--claimed-r", type=float, help="The same, for a quantitative trait.")
@heritability_options
@click.option("--prevalence", type=float, help="The disease's, for a heritability of liability.")
@click.option(
    "--populations",
    metavar="A,B",
    callback=frame.comma_separated,
    help="The ancestry groups that it is meant for. Default: all.",
)
@frame.allow_option
@columns_option
@click.option("--key", type=frame.PATH, help="Sign it with this SSH key, as its author.")
@frame.registry_option
def register(weights: str, **options: Any) -> None:
    """Check a weight file or an exported model, and store it as a new version."""
    from pgsgate.workflows.register import register

    result = register(weights, **options)
    frame.finish(result, _render, next_step=f"pgsgate validate {result.reference} --cohort FILE")


def _render(result: Registered) -> None:
    from pgsgate.gate.prospective import check_ceiling

    # The reference alone is on stdout, for VERSION=$(pgsgate register ...).
    say(result.reference)
    notes = [f"Registered {result.variants:,} variants with digest {result.digest[:12]}."]
    if result.spec.waived:
        notes.append(f"Waived: {', '.join(result.spec.waived)}.")
    notes += [check.message for check in check_ceiling(result.spec) if check.status != "pass"]
    if result.same_as:
        notes.append(f"It has the same content as {result.name}/{result.same_as[0]}.")
    click.echo(" ".join(notes), err=True)
