"""Where a version stands, why, and who should do what next. Every report and command asks here."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pgsgate.core.populations import EVERYONE, spelled_out
from pgsgate.core.record import Record
from pgsgate.evidence.document import Evidence
from pgsgate.gate.decide import decide_alone
from pgsgate.gate.decisions import Decisions
from pgsgate.gate.policy import Policy
from pgsgate.gate.reasons import MOST_PARTS, BlockingReason, blocking_reasons, parts_in_words
from pgsgate.gate.recalibration import fails_only_on_scale
from pgsgate.gate.verdict import Verdict
from pgsgate.model.spec import ModelSpec

Departure = Literal["replaced", "rolled back"]
State = Literal[
    "not validated",
    "inconclusive",
    "failed",
    "needs recalibrating",
    "recalibrated",
    "passed for some groups",
    "passed in this cohort",
    "awaiting approval",
    "approved",
    "released",
    "released but not passing",
    "rejected",
    "retired",
    Departure,
]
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
_FORMER_RELEASES = ("retired", "replaced", "rolled back")
_FOR_A_REVIEWER = ("awaiting approval", "passed for some groups", "released but not passing")


class NextStep(Record):
    who: Literal["author", "reviewer", "anybody"]
    task: str
    command: str

    def __str__(self) -> str:
        return f"({self.who}) {self.task}: {self.command}"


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


@dataclass(frozen=True, kw_only=True)
class VersionFacts:
    """All that a standing follows from. None of it needs the weights to be read."""

    reference: str
    spec: ModelSpec
    policy: Policy
    verdict: Verdict
    recorded: Mapping[str, Evidence] = field(default_factory=dict)  # by digest, oldest first
    withdrawn: frozenset[str] = frozenset()
    production: str | None = None  # the reference of the version in production
    retired: bool = False  # this content was taken out, the last time that it was in production
    departure: Departure | None = None  # how it left production, unless it has been taken up again
    decisions: Decisions | None = None  # None in an enclave
    obstacles: tuple[str, ...] = ()  # to promotion, other than the gate's
    approved_anew: bool = False  # in production, and approved since for other groups
    fallback: str | None = None  # if this version left production empty: what a rollback releases
    recalibrated_as: str | None = None  # the latest version made from it since its own evidence
    has_reviewers: bool = True  # enough for the policy, other than the author
    cohort_file: str = "FILE"  # for the command that recalibrates

    @property
    def in_production(self) -> bool:
        return self.production == self.reference

    @property
    def evidence(self) -> list[Evidence]:
        return [found for digest, found in self.recorded.items() if digest not in self.withdrawn]

    @property
    def waived(self) -> list[str]:
        return list(dict.fromkeys(check.check for check in self.verdict.checks if check.waived))

    @property
    def recalibration_command(self) -> str:
        return f"pgsgate validate {self.reference} --cohort {self.cohort_file} --recalibrate"

    @cached_property
    def standing(self) -> VersionStanding:
        state = _state(self)
        return VersionStanding(
            state=state,
            headline=_headline(self, state),
            reasons=tuple(_reasons(self, state)),
            steps=tuple(_steps(self, state)),
        )


def _state(facts: VersionFacts) -> State:
    verdict, decisions = facts.verdict, facts.decisions
    if facts.in_production:
        return "released" if verdict.passed else "released but not passing"
    if decisions and decisions.standing_rejections:
        return "rejected"
    if facts.retired and (facts.obstacles or not verdict.passed):
        return "retired"
    if facts.departure:
        return facts.departure
    if verdict.passed:
        if decisions is None:
            return "passed in this cohort"
        return "awaiting approval" if facts.obstacles else "approved"
    if _recalibration_took_over(facts):
        return "recalibrated"
    if verdict.ranks_well_in:
        return "needs recalibrating"
    if verdict.passes_for:
        return "passed for some groups"
    if verdict.status == "fail":
        return "failed"
    return "inconclusive" if facts.evidence else "not validated"


def _recalibration_took_over(facts: VersionFacts) -> bool:
    return bool(facts.recalibrated_as) and fails_only_on_scale(facts.verdict.blocking)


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


def _steps(facts: VersionFacts, state: State) -> Iterator[NextStep]:
    reference, name = facts.reference, facts.reference.rpartition("/")[0]
    if facts.fallback and state in ("retired", "rejected"):
        yield _step("anybody", f"If {facts.fallback} is sound, return to it", f"rollback {name}")
    if facts.decisions is None:
        yield _step("author", "Take the evidence to the registry", "import EVIDENCE")
    elif state == "approved" or (facts.approved_anew and state == "released"):
        yield _step("anybody", "Release it for the approved groups", f"promote {reference}")
    elif state == "released":
        command = f"predict {name}@production --cohort FILE -o results.tsv"
        yield _step("anybody", "Give people their results", command)
    elif state == "released but not passing":
        out = _step("reviewer", "If it is unsafe, take it out", f"retire {reference} --reason WHY")
        mend = [*steps_to_release(facts)]
        yield from [*mend, out] if _cohort_is_at_fault(facts.verdict) else [out, *mend]
    elif state == "rejected":
        yield _step("author", "Answer the rejection with a new version", _register(name))
        if facts.verdict.passed or facts.verdict.passes_for:
            task = "To take back your own rejection, approve it"
            yield _step("reviewer", task, _approve(facts.verdict, reference))
    elif state in _FORMER_RELEASES:
        if not facts.production:
            task = "Nobody gets results until a version is released, so register a corrected one"
            yield _step("author", task, _register(name))
        yield _step("anybody", "See when and why it left production", f"history {name}")
        if facts.verdict.passed:
            task = "To release it again, approve it anew"
            yield _step("reviewer", task, _approve(facts.verdict, reference))
    else:
        yield from steps_to_release(facts)


def steps_to_promote(facts: VersionFacts) -> Iterable[NextStep]:
    """For somebody who has asked to: a former release is then a candidate like any other."""
    former = facts.standing.state in _FORMER_RELEASES
    return steps_to_release(facts) if former else facts.standing.steps


def steps_to_release(facts: VersionFacts) -> Iterator[NextStep]:
    verdict, reference = facts.verdict, facts.reference
    name = reference.rpartition("/")[0]
    if verdict.passed:
        if facts.policy.signed_registration and facts.decisions and not facts.decisions.author.key:
            task = "Register it again with your key, as the policy requires"
            yield _step("author", task, f"{_register(name)} --key KEY")
            return
        if not facts.has_reviewers:
            yield _step("anybody", "Enrol a reviewer to sign it", "reviewer add NAME KEY.pub")
        task = "Read the evidence, and approve it"
        if facts.decisions and 0 < len(facts.decisions.approved_by) < facts.policy.approvals:
            task = f"Approve it too, if you are not {' or '.join(facts.decisions.approved_by)}"
        yield _step("reviewer", task, _approve(verdict, reference))
        yield _step("reviewer", "Or reject it", f"reject {reference} --key KEY --reason WHY")
        return
    if _recalibration_took_over(facts):
        yield _step("anybody", "Go on with its recalibration", f"show {facts.recalibrated_as}")
        return
    if verdict.ranks_well_in:
        yield NextStep(who="author", task="Recalibrate it", command=facts.recalibration_command)
    if verdict.passes_for:
        task = "Approve it for the groups that pass"
        yield _step("reviewer", task, _approve(verdict, reference))
    if verdict.ranks_well_in or verdict.passes_for:
        return
    if all(check.check == "bridge" for check in verdict.blocking):
        command = f"bridge {reference} --reference FILE --candidate FILE"
        yield _step("author", "Compare the platforms in the same people", command)
    elif _cohort_is_at_fault(verdict) and (withdrawal := _withdrawal(facts)):
        task = "The cohort cannot test this version, so withdraw its evidence"
        yield _step("reviewer", task, withdrawal)
    elif verdict.status == "fail":  # No further evidence undoes a failure.
        if fails_only_on_scale(verdict.blocking) and not facts.spec.weights_from:
            task = "Only its scale fails, so recalibrate it"
            yield NextStep(who="author", task=task, command=facts.recalibration_command)
        else:
            task = f"Correct {_at_fault(verdict)}, and register a new version"
            yield _step("author", task, _register(name))
        if withdrawal := _withdrawal(facts):
            yield _step("reviewer", "If the cohort was at fault, withdraw its evidence", withdrawal)
    else:
        yield _step("author", _how_to_validate(facts), f"validate {reference} --cohort FILE")


def _cohort_is_at_fault(verdict: Verdict) -> bool:
    """No change to the model helps where it was only tested on the people it was fitted to."""
    return {check.check for check in verdict.blocking if check.status == "fail"} == {"independence"}


def _withdrawal(facts: VersionFacts) -> str | None:
    """Of the newest evidence that fails. None if the failure is another version's."""
    failures = {(c.check, c.cohort) for c in facts.verdict.blocking if c.status == "fail"}
    for digest, found in reversed([*facts.recorded.items()]):
        if digest in facts.withdrawn:
            continue
        alone = decide_alone(found, facts.spec, facts.policy, found.incumbent_digest)
        if any(c.status == "fail" and (c.check, c.cohort) in failures for c in alone.checks):
            which = f" --evidence {digest[:12]}" * (len(facts.evidence) > 1)
            return f"withdraw {facts.reference}{which} --key KEY --reason WHY"
    return None


def _at_fault(verdict: Verdict) -> str:
    failed = [check for check in verdict.blocking if check.status == "fail"]
    parts = tuple(dict.fromkeys(part for check in failed for part in check.parts or ()))
    # When many parts are wrong, the fault is in none of them.
    return parts_in_words(parts) if 0 < len(parts) <= MOST_PARTS else "the model"


def _how_to_validate(facts: VersionFacts) -> str:
    if not facts.evidence:
        if facts.spec.hazard:
            return "Validate it in a cohort with follow-up"
        return "Validate it in a cohort that it was not fitted to"
    # The cohort that it was fitted to would fail it, for good.
    where = ", in a cohort that it was not fitted to" * bool(facts.spec.fitted_on)
    doubts = {check.check for check in facts.verdict.blocking}
    if "size" in doubts:
        return f"Validate it again in more people{where}"
    if doubts == {"incumbent"}:
        return f"Validate it again against what is in production now{where}"
    return f"Settle what is in doubt, and validate it again{where}"


def _step(who: Literal["author", "reviewer", "anybody"], task: str, arguments: str) -> NextStep:
    return NextStep(who=who, task=task, command=f"pgsgate {arguments}")


def _register(name: str) -> str:
    return f"register WEIGHTS --name {name}"


def _approve(verdict: Verdict, reference: str) -> str:
    """With the groups that can be released, where a failure in another would block the default."""
    arguments = f"approve {reference} --key KEY"
    if verdict.passed and not any(c.unmet and c.status == "fail" for c in verdict.checks):
        return arguments
    groups = verdict.passes_for or {*verdict.covers, *verdict.validated} - {EVERYONE}
    return f"{arguments} --groups {shlex.quote(','.join(sorted(groups)))}"
