"""Why a check blocks a release, for a reader who does not know the checks."""

from collections.abc import Sequence

from pgsgate.core.populations import EVERYONE, spelled_out
from pgsgate.core.record import Record
from pgsgate.evidence.document import Evidence
from pgsgate.gate.verdict import CheckResult, Verdict

MOST_PARTS = 4  # that are named
_FAILED = {
    "artifact": "The weight file has errors",
    "chromosomes": "A whole chromosome is missing from the weights",
    "coverage": "Too little of the model could be scored in this cohort",
    "frequencies": "The weights' allele frequencies suggest that some effect alleles are wrong",
    "independence": "The model was tested on people that it was fitted to",
    "discrimination": "The score predicts the outcome too weakly",
    "claim": "The score predicts less well than its author claims",
    "ceiling": "The author claims more than the trait's heritability allows",
    "quintiles": "The predicted risk is wrong for at least a fifth of people",
    "incumbent": "The model predicts worse than the one in production",
    "bridge": "Another genotyping platform gives different scores",
}
_OF_RATIOS = {  # under 1, and over it
    "calibration-slope": ("The predictions are too extreme", "The predictions vary too little"),
    "observed-expected": ("The predicted risks are too high", "The predicted risks are too low"),
}
_UNSETTLED = {
    "size": "There are too few people or cases to judge the score",
    "ancestry": "Ancestry could be passing for the score's signal",
    "independence": "The cohort may include people that the model was fitted to",
    "discrimination": "It is not yet clear that the score predicts the outcome well enough",
    "claim": "It is not yet clear that the score is as good as its author claims",
    "ceiling": _FAILED["ceiling"],
    "calibration-slope": "It is not yet clear that the predictions have the right spread",
    "quintiles": "It is not yet clear that the risk is right in each fifth of people",
    "observed-expected": "It is not yet clear that the overall level of risk is right",
    "parts": "It is not yet clear that every part of the score pulls the right way",
    "incumbent": "It is not yet clear that the model is as good as the one in production",
    "bridge": "It is not yet clear that a required platform gives the same scores",
    "evidence": "Evidence that the policy needs is missing",
}


class BlockingReason(Record):
    """One thing that keeps a version from release."""

    summary: str  # in plain words
    findings: tuple[str, ...]  # of the checks behind it, with their figures


def blocking_reasons(verdict: Verdict, evidence: Sequence[Evidence]) -> tuple[BlockingReason, ...]:
    """Failures come first. What is found in several groups or cohorts is said once."""
    binary = all(found.evaluation.trait_type == "binary" for found in evidence)
    alike: dict[str, list[CheckResult]] = {}
    for check in sorted(verdict.blocking, key=lambda check: check.status != "fail"):
        if check.check == "evidence" and verdict.status == "fail" and not evidence:
            continue  # The same weights have failed elsewhere, so evidence would not help.
        alike.setdefault(_fault(check, binary), []).append(check)
    return tuple(
        BlockingReason(summary=f"{fault}{_among(checks)}.", findings=tuple(map(_finding, checks)))
        for fault, checks in alike.items()
    )


def parts_in_words(parts: tuple[str, ...]) -> str:
    names = [f"chromosome {p[3:]}" if p.startswith("chr") else f"the {p} rows" for p in parts]
    if len(names) > MOST_PARTS:
        return "many parts of the score"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _fault(check: CheckResult, binary: bool) -> str:
    if check.parts:
        named, one = parts_in_words(check.parts), len(check.parts) == 1
        named, outcome = named[0].upper() + named[1:], "risk" if binary else "the trait"
        if check.status != "fail":
            return f"{named} may be reversed, or may add nothing to the score"
        if one and check.parts[0].startswith("chr"):
            return f"{named} lowers {outcome} where it should raise it"
        return f"{named} lower {outcome} where they should raise it"
    if check.status != "fail":
        return _UNSETTLED.get(check.check, check.message.rstrip("."))
    if _is_backwards(check, binary):
        return "The score points the wrong way"
    if check.check in _OF_RATIOS:
        return _OF_RATIOS[check.check][(check.value or 0) > 1]
    return _FAILED.get(check.check, check.message.rstrip("."))


def _is_backwards(check: CheckResult, binary: bool) -> bool:
    """A score that is surely worse than chance is neither too weak nor too extreme."""
    chance = {"discrimination": 0.5 if binary else 0, "calibration-slope": 0}.get(check.check)
    return chance is not None and check.interval is not None and check.interval[1] < chance


def _among(checks: list[CheckResult]) -> str:
    groups = tuple(dict.fromkeys(check.group or EVERYONE for check in checks))
    if EVERYONE in groups:
        return ""
    return f" in the group{'s' * (len(groups) > 1)} {spelled_out(groups)}"


def _finding(check: CheckResult) -> str:
    place = ", ".join(filter(None, [check.status, check.cohort, check.group]))
    found = check.message.removeprefix(f"{_FAILED.get(check.check)}: ")  # the summary has said so
    return f"{check.check} ({place}): {found}"
