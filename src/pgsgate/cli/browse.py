from __future__ import annotations

from typing import TYPE_CHECKING

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import render_version
from pgsgate.cli.terminal import say, show, table
from pgsgate.report import records
from pgsgate.report.layout import tabulate
from pgsgate.report.wording import setting

if TYPE_CHECKING:
    from pgsgate.report.standing import VersionStanding
    from pgsgate.workflows.list_models import Listing

# The metrics that `diff` shows, overall and by ancestry. --json has them all.
_HEADLINES = ("auroc", "r_adjusted", "calibration_slope")
_OVERALL = ("n", "or_per_sd", "observed_over_expected", "coverage_variance", "gain_over_incumbent")


@command("list", example="pgsgate list\npgsgate list breast-cancer")
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="Not only the newest versions.")
@params.registry
def list_(name: str | None, everything: bool, registry: str | None) -> None:
    """Show the models and what is in production, or one model's versions."""
    from pgsgate.registry.survey import NEWEST

    listing = pgsgate.list_models(name, everything=everything, registry=registry)
    deliver(listing, _most_pressing(listing))
    if not listing.models:
        say("Nothing is registered.")
    elif not listing.versions:
        table(
            {
                "Model": model.name,
                "In production": f"none ({model.retired} was retired)"
                if model.retired
                else str(model.production or "none"),
                "Latest": str(model.latest),
                "Its standing": _state(model.latest_standing),
                "Versions": str(model.versions),
            }
            for model in listing.models
        )
    else:
        cut = 0 if everything else len(listing.versions) - NEWEST
        listed = [v for place, v in enumerate(listing.versions) if place >= cut or v.in_production]
        table(
            {
                "Version": version.reference,
                "Standing": _state(version.standing),
                "In production": "yes" if version.in_production else "no",
                "Digest": version.digest[:12],
                "Registered": version.registered,
                "Author": str(version.author),
                "Last action": version.last_action,
            }
            for version in listed
        )
        if hidden := len(listing.versions) - len(listed):
            say(f"{hidden:,} older versions are not shown. Add --all.")


def _most_pressing(listing: Listing) -> str:
    """The step of a version that waits for somebody, or else of the first model's latest."""
    if not listing.models:
        return "pgsgate register WEIGHTS --name NAME"
    newest_first = [version.standing for version in reversed(listing.versions)]
    standings = [*filter(None, newest_first or (m.latest_standing for m in listing.models))]
    if waiting := [one for one in standings if one.awaits_a_reviewer or one.state == "approved"]:
        return waiting[0].next_step
    first = listing.models[0]
    if first.latest_standing is None:
        return f"pgsgate show {first.name}/{first.latest}"
    return first.latest_standing.next_step


def _state(standing: VersionStanding | None) -> str:
    return standing.state if standing else "unreadable"


@command("show", example="pgsgate show breast-cancer/2\npgsgate show breast-cancer@production")
@click.argument("version")
@params.registry
def show_version(version: str, registry: str | None) -> None:
    """Show a version: its standing now, its evidence, and who has signed what."""
    report = pgsgate.show(version, registry=registry)
    deliver(report, report.standing.next_step)
    render_version(report)


@command("history", example="pgsgate history breast-cancer")
@click.argument("model", metavar="[NAME | NAME/V]", required=False)
@params.registry
def history(model: str | None, registry: str | None) -> None:
    """Show the log: who did what, and when."""
    log = pgsgate.history(model, registry=registry)
    deliver(log, "pgsgate verify")
    if not log.entries:
        say("The log is empty.")
    table(
        {
            "Entry": str(entry.number),
            "Time": entry.time,
            "Action": entry.action,
            "Version": entry.reference,
            "By": f"{entry.actor} ({'signed' if entry.signature else 'unverified'})",
            "Details": "; ".join(
                filter(
                    None, [entry.check, ", ".join(entry.groups or ()), entry.summary, entry.reason]
                )
            ),
        }
        for entry in log.entries
    )


@command(
    "diff", example="pgsgate diff breast-cancer/1 breast-cancer/2\npgsgate diff breast-cancer/2"
)
@click.argument("old")
@click.argument("new", required=False)
@params.registry
def diff(old: str, new: str | None, registry: str | None) -> None:
    """Compare two versions, or production with one."""
    changes = pgsgate.diff(old, new, registry=registry)
    deliver(changes, f"pgsgate show {changes.new}")
    sameness = "have the same content" if changes.same_content else "differ"
    say(f"{changes.old} and {changes.new} {sameness}.")
    metrics = (
        {
            "Cohort": m.cohort,
            "Metric": m.metric,
            changes.old: setting(m.old),
            changes.new: setting(m.new),
        }
        for m in changes.metrics
        if _is_headline(m.metric)
    )
    show(*records.changes(changes, brief=False), tabulate("Performance", metrics))


def _is_headline(metric: str) -> bool:
    group, _, name = metric.rpartition("/")
    return metric in (*_HEADLINES, *_OVERALL) or (
        group.startswith("ancestry/") and name in _HEADLINES
    )
