"""The box that opens the page: today's standing or, on a stored page, the verdict of its day."""

from typing import NamedTuple

from pgsgate.gate.reasons import BlockingReason, blocking_reasons
from pgsgate.report.dossier import Dossier
from pgsgate.report.next_steps import NextStep
from pgsgate.report.standing import Tone

_VERDICTS = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive"}


class Banner(NamedTuple):
    title: str
    tone: Tone
    headline: str
    steps: tuple[NextStep, ...]
    reasons: tuple[BlockingReason, ...]


def banner_of(dossier: Dossier) -> Banner:
    if not dossier.archived:
        now = dossier.standing
        return Banner(now.state.upper(), now.tone, now.headline, now.steps, now.reasons)
    verdict, command = dossier.verdict, f"pgsgate report {dossier.reference} -o review.html"
    return Banner(
        title=f"{_VERDICTS[verdict.status]} on {dossier.made[:10]}".upper(),
        tone="past" if verdict.passed else verdict.status,  # green is for a released version
        headline="This stored page has the evidence and the gate's verdict of that day. It does "
        "not say whether the version has been approved, rejected or released.",
        steps=(NextStep(who="anybody", task="See where it stands now", command=command),),
        reasons=blocking_reasons(verdict, dossier.evidence),
    )
