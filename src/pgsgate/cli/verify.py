from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pgsgate.cli import frame
from pgsgate.cli.terminal import say

if TYPE_CHECKING:
    from pgsgate.registry.audit import Verification


@frame.command("verify", example="pgsgate verify\npgsgate verify --restore")
@click.option(
    "--restore", is_flag=True, help="Put aliases back as the log has them, and update pgsgate.lock."
)
@click.option(
    "--void",
    type=click.IntRange(min=2),
    multiple=True,
    metavar="ENTRY",
    help="Restore, and record in pgsgate.lock that a forged entry counts for nothing. Repeats.",
)
@frame.junit_option
@frame.registry_option
def verify(**options: Any) -> None:
    """Audit every file, signature, alias and log entry. Exits 3 if anything differs."""
    from pgsgate.cli.outcomes import of_verification
    from pgsgate.workflows.verify import Tampered, verify

    try:
        verification = verify(**options)
    except Tampered as error:
        found = error.verification
        frame.finish(found, _render, next_step=error.remedy, outcomes=of_verification(found))
        click.get_current_context().exit(error.exit_code)
    frame.finish(
        verification, _render, next_step="pgsgate history", outcomes=of_verification(verification)
    )


def _render(found: Verification) -> None:
    if found.ok:
        say(
            f"VERIFIED  log entries: {found.entries:,}, versions: {found.versions:,}, "
            f"evidence: {found.evidence:,}, signatures: {found.signatures:,}",
            status="pass",
        )
        for name, number in found.production.items():
            say(f"In production: {name}/{number}")
    else:
        say("NOT VERIFIED", status="fail")
    for finding in found.findings:
        say(f"  - {finding.problem} {finding.remedy}")
    for problem in found.restored:
        say(f"Restored: {problem}")
    for note in found.notes:
        say(f"Note: {note}")
