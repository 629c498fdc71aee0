"""The options that `absolute-risk` and `calibrate` share."""

from collections.abc import Callable
from typing import Any

import click

from pgsgate.cli.frame import PATH

_OPTIONS: list[tuple[str, Any, str]] = [
    ("--incidence-per", float, "100000, if that table is per 100,000. Default: fractions."),
    ("--mortality-per", float, "The same, for the mortality table."),
    ("--reference-sd", float, "The score's SD in the population, where it is normal."),
    ("--reference-mean", float, "Its mean there."),
    ("--reference", PATH, "A table of that population's risk factors, and optional `weight`."),
    ("--effects", PATH, "Other risk factors and interactions: a table of `term` and `log_rr`."),
    ("--family-history", str, "The column that is 1 with an affected first-degree relative."),
    ("--family-history-rr", float, "Its relative risk, before the score explains some of it."),
    ("--family-history-share", float, "The share of the population who have one."),
    ("--threshold", float, "The risk at which screening starts, such as 0.024."),
]


def risk_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, kind, help in reversed(_OPTIONS):
        command = click.option(name, type=kind, help=help)(command)
    return command


def heritability_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option(
        "--heritability-scale",
        type=click.Choice(["liability", "log-risk"], case_sensitive=False),
        default="liability",
        help="A share of liability (the default), or the genetic variance of log risk.",
    )(command)
    return click.option("--heritability", type=float, help="It bounds any score's AUROC.")(command)
