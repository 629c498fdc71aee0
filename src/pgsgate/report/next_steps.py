"""Who should do what next about a version."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Literal

from pgsgate.core.populations import EVERYONE
from pgsgate.core.record import Record
from pgsgate.gate.decide import decide_alone
from pgsgate.gate.reasons import MOST_PARTS, parts_in_words
from pgsgate.gate.recalibration import fails_only_on_scale
from pgsgate.gate.verdict import Verdict
from pgsgate.report.version_facts import VersionFacts

_FORMER_RELEASES = ("retired", "replaced", "rolled back")


class NextStep(Record):
    who: Literal["author", "reviewer", "anybody"]
    task: str
    command: str

    def __str__(self) -> str:
        return f"({self.who}) {self.task}: {self.command}"


def next_steps(facts: VersionFacts) -> Iterator[NextStep]:
    reference, name, state = facts.reference, facts.reference.rpartition("/")[0], facts.state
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
    return steps_to_release(facts) if facts.state in _FORMER_RELEASES else next_steps(facts)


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
    if facts.recalibration_took_over:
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
    elif facts.spec.from_gwas and not (facts.spec.weights_from or facts.evidence):
        # No cohort has yet set the scale of these weights.
        yield NextStep(
            who="author", task=_how_to_validate(facts), command=facts.recalibration_command
        )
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
