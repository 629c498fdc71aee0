from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import render_version
from pgsgate.cli.terminal import say
from pgsgate.core.errors import Refused
from pgsgate.core.populations import spelled_out

if TYPE_CHECKING:
    from pgsgate.registry.overview import VersionReport
    from pgsgate.registry.trust.log import Act


def _signed(*, needs_reason: bool = True) -> params.Decorator:
    return params.together(
        click.argument("version"),
        params.path("--key", "Your SSH key.", required=True),
        click.option("--reason", required=needs_reason, help="Signed, and kept in the log."),
        click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation."),
        params.registry,
    )


@command("approve", example="pgsgate approve breast-cancer/2 --key ~/.ssh/id_ed25519")
@_signed(needs_reason=False)
@click.option(
    "--groups",
    metavar="A,B",
    multiple=True,
    help="Cover only these ancestry groups. Default: every group that was validated.",
)
def approve(groups: tuple[str, ...], **options: Any) -> None:
    """Sign a version, its evidence and the policy, as fit for release.

    Only the groups that a release covers get results, and only their failures block it.
    """
    _run("approve", groups=",".join(groups) if groups else None, **options)


@command("reject", example='pgsgate reject breast-cancer/2 --key KEY --reason "Wrong trait"')
@_signed()
def reject(**options: Any) -> None:
    """Bar a version from production, or take it out, until you approve it."""
    _run("reject", **options)


@command(
    "waive", example='pgsgate waive breast-cancer/2 --check claim --key KEY --reason "Older cases"'
)
@_signed()
@click.option("--check", required=True, help="As the verdict names it, such as calibration-slope.")
def waive(**options: Any) -> None:
    """Let one check not block a version, for its present evidence."""
    _run("waive", **options)


@command(
    "withdraw",
    example='pgsgate withdraw breast-cancer/2 --evidence biobank-a --key KEY --reason "Wrong IDs"',
)
@_signed()
@click.option("--evidence", help="The cohort, or the start of the digest, if there are several.")
def withdraw(**options: Any) -> None:
    """Stop a piece of evidence from counting. The evidence stays on record."""
    _run("withdraw", **options)


def _run(action: str, *, yes: bool, **options: Any) -> None:
    def confirm(report: VersionReport, act: Act) -> None:
        with redirect_stdout(sys.stderr):
            render_version(report)
            say(f"\nYou are signing: {action} {report.reference}")
            signed = act.model_dump(exclude_none=True)
            for name in ("model_digest", "evidence_digest", "policy_digest", "check", "reason"):
                if name in signed:
                    say(f"  {name.removesuffix('_digest'):9}{signed[name]}")
            if act.groups is not None:
                say(f"  covers   {spelled_out(act.groups) or 'no group, as the gate blocks it'}")
            for rejection in report.decisions.rejections:
                if rejection.entry in (act.lifts or ()):
                    say(f"  lifts    the rejection by {rejection.reviewer}: “{rejection.reason}”")
            if action == "reject" and report.in_production:
                say(
                    "Rejecting takes the version out of production, and puts nothing there.",
                    status="fail",
                )
        if sys.stdin.isatty() and not yes and not click.confirm("Sign?", err=True):
            raise Refused("Nothing was signed.")

    result = getattr(pgsgate, action)(confirm=confirm, **options)
    step = result.standing.next_step
    if result.left_production:
        from pgsgate.report.standing import step_after_release  # loads pydantic, unlike --help

        step = step_after_release(result.reference, result.standing)
    deliver(result, step)
    done = {
        "approve": "approved",
        "reject": "rejected",
        "waive": f"waived {result.signed.check} for",
        "withdraw": f"withdrew evidence {(result.signed.evidence_digest or '')[:12]} of",
    }[result.signed.action]
    count = f"{len(result.decisions.approved_by)} of {result.decisions.approvals_needed}"
    groups = f" for {spelled_out(result.signed.groups)}" if result.signed.groups else ""
    if action == "approve" and not groups:  # which only a rejection allows
        say(f"{result.reviewer} signed for {result.reference}, but the gate still blocks it.")
    else:
        say(f"{result.reviewer} {done} {result.reference}{groups}. Approvals: {count}.")
    if result.left_production:
        say(f"{result.reference} is out of production, and no version is in its place.")
