from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import say
from pgsgate.core.populations import named, spelled_out

if TYPE_CHECKING:
    from pgsgate.registry.release import Released

_key = params.path("--key", "A reviewer's SSH key. Without it, the log shows you as unverified.")


@command("promote", example="pgsgate promote breast-cancer/2")
@click.argument("version")
@params.registry
def promote(version: str, registry: str | None) -> None:
    """Put a version in production, if it passes the gate and has its approvals."""
    _released(pgsgate.promote(version, registry=registry))


@command("rollback", example='pgsgate rollback breast-cancer --reason "Reports look wrong"')
@click.argument("name")
@click.option("--reason", help="Kept in the log.")
@_key
@params.registry
def rollback(name: str, reason: str | None, key: Path | None, registry: str | None) -> None:
    """Return at once to the previous release."""
    _released(pgsgate.rollback(name, reason=reason, key=key, registry=registry))


@command("retire", example='pgsgate retire breast-cancer --reason "Alleles are swapped"')
@click.argument("model", metavar="NAME | NAME/V")
@click.option("--reason", required=True, help="Kept in the log.")
@_key
@params.registry
def retire(model: str, reason: str, key: Path | None, registry: str | None) -> None:
    """Take a model out of production at once, and put nothing in its place."""
    from pgsgate.report.standing import step_after_release  # loads pydantic, unlike --help

    result = pgsgate.retire(model, reason=reason, key=key, registry=registry)
    deliver(result, step_after_release(result.reference, result.standing))
    say(f"{result.reference} is out of production, and no version is in its place.")


def _released(result: Released) -> None:
    from pgsgate.report.standing import step_after_release  # loads pydantic, unlike --help

    deliver(result, step_after_release(result.reference, result.standing))
    if result.previous == result.version:
        say(f"{result.reference} is already in production.")
    else:
        replaced = f", in place of {result.name}/{result.previous}" if result.previous else ""
        say(f"{result.reference} is in production{replaced}.", status="pass")
    if groups := result.groups:
        now = " now" * (result.previous == result.version and groups != result.previous_groups)
        say(f"It{now} covers {spelled_out(groups)}. Anybody else gets a score and no result.")
        if lost := tuple(g for g in result.previous_groups or () if not named(g, groups)):
            say(f"No longer covered: {spelled_out(lost)}.", status="inconclusive")
