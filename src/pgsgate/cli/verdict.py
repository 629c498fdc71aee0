"""The gate's verdict in a terminal: the decision first, then every check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pgsgate.cli.terminal import say, table
from pgsgate.report.wording import result_of

if TYPE_CHECKING:
    from pgsgate.core.verdict import Verdict


def render_verdict(verdict: Verdict, subject: str = "") -> None:
    blocking = ", ".join(dict.fromkeys(check.check for check in verdict.blocking))
    details = [subject, f"blocked by {blocking}" if blocking else ""]
    say("  ".join(filter(None, [verdict.status.upper(), *details])), status=verdict.status)
    for cause in verdict.likely_causes:
        say(f"Likely cause: {cause}")
    say()
    several = len({check.cohort for check in verdict.checks if check.cohort}) > 1
    table(
        ["Check", "Cohort, group" if several else "Group", "Result", "Found", "Threshold"],
        (
            [
                check.check,
                ", ".join(filter(None, [check.cohort if several else None, check.group])),
                result_of(check),
                check.message,
                check.threshold,
            ]
            for check in verdict.checks
        ),
    )
    if verdict.passed:
        say(f"\nValidated in: {', '.join(verdict.validated)}")
        if verdict.not_validated:
            say(f"Not validated: {', '.join(verdict.not_validated)}")
