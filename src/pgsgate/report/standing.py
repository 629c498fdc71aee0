"""Where a version stands, why, and who should do what next. Every report and command asks here."""

from collections.abc import Iterator
from typing import Literal

from pgsgate.core.populations import spelled_out
from pgsgate.core.record import Record
from pgsgate.gate.reasons import BlockingReason, blocking_reasons
from pgsgate.report.next_steps import NextStep, next_steps
from pgsgate.report.version_facts import State, VersionFacts

Tone = Literal["pass", "fail", "inconclusive", "waiting", "past"]

# {production} is a sentence on what people get meanwhile.
_STATES: dict[State, tuple[Tone, str]] = {
    "not validated": (
        "inconclusive",
        "This version has not been validated, so it may not be released. {production}",
    ),
    "inconclusive": (
        "inconclusive",
        "The evidence is inconclusive, so do not approve this version yet. {production}",
    ),
    "failed": ("fail", "This version fails the gate, so do not approve it. {production}"),
    "needs recalibrating": (
        "inconclusive",
        "The score ranks well in {ranks}, but on the wrong scale, so this version does not pass "
        "the gate. {production}",
    ),
    "recalibrated": (
        "past",
        "This version has been recalibrated as {recalibrated}, which takes its place. {production}",
    ),
    "passed for some groups": (
        "inconclusive",
        "This version passes the gate only for {groups}. {production}",
    ),
    "passed in this cohort": ("waiting", "{passes} in this cohort."),
    "awaiting approval": ("waiting", "{passes}, and awaits sign-off. {production}"),
    "approved": ("waiting", "{passes}, is approved, and may be promoted. {production}"),
    "released": ("pass", "{passes}, and is in production."),
    "released but not passing": (
        "fail",
        "This version is in production, and the gate would block it today.",
    ),
    "rejected": (
        "fail",
        "A reviewer has rejected this version, so it may not be released. {production}",
    ),
    "retired": ("past", "This version has been taken out of production. {production}"),
    "replaced": ("past", "This version was released, and has since been replaced. {production}"),
    "rolled back": ("past", "This version was released, and then rolled back. {production}"),
}
_COMMIT_LOCK = "\nAlso commit pgsgate.lock to git."
_FOR_A_REVIEWER = ("awaiting approval", "passed for some groups", "released but not passing")


class VersionStanding(Record):
    state: State
    headline: str
    reasons: tuple[BlockingReason, ...]  # rejections first, then what the gate found
    steps: tuple[NextStep, ...]  # the usual one first, then any alternatives

    @property
    def tone(self) -> Tone:
        return _STATES[self.state][0]

    @property
    def awaits_a_reviewer(self) -> bool:
        return self.state in _FOR_A_REVIEWER

    @property
    def next_step(self) -> str:
        return str(self.steps[0])


def standing_from(facts: VersionFacts) -> VersionStanding:
    state = facts.state
    return VersionStanding(
        state=state,
        headline=_headline(facts, state),
        reasons=tuple(_reasons(facts, state)),
        steps=tuple(next_steps(facts)),
    )


def step_after_release(reference: str, standing: VersionStanding | None) -> str:
    """What follows any change of production."""
    return (standing.next_step if standing else f"pgsgate show {reference}") + _COMMIT_LOCK


def step_after_results(reference: str, recorded: bool) -> str:
    step = f"See the evidence behind these results: pgsgate report {reference} -o review.html"
    return step + _COMMIT_LOCK * recorded


def _headline(facts: VersionFacts, state: State) -> str:
    production = f"{facts.production} stays in production." if facts.production else ""
    if facts.decisions and not production:
        production = "No version is in production."
    elif _STATES[state][0] == "past" or state in ("awaiting approval", "approved"):
        production = production.replace(" stays in ", " is in ")
    words = {
        "production": production,
        "passes": "This version passes the gate" + ", with a waiver" * bool(facts.waived),
        "ranks": spelled_out(facts.verdict.ranks_well_in),
        "groups": spelled_out(facts.verdict.passes_for),
        "recalibrated": facts.recalibrated_as,
    }
    return _STATES[state][1].format(**words).strip()


def _reasons(facts: VersionFacts, state: State) -> Iterator[BlockingReason]:
    for rejection in facts.decisions.standing_rejections if facts.decisions else ():
        copy = f" as {rejection.made_on}" if rejection.made_on else ""
        summary = f"{rejection.reviewer} rejected it{copy}: “{rejection.reason}”"
        yield BlockingReason(summary=summary, findings=())
    if state == "recalibrated":
        return
    # A former release was compared with a production that has gone, which is no fault of its own.
    if _STATES[state][0] != "past" or facts.verdict.status == "fail":
        yield from blocking_reasons(facts.verdict, facts.evidence)
