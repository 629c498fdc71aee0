"""What a recalibration can repair, what it cannot, and how its own cohort's evidence counts."""

from collections.abc import Sequence

from pgsgate.evidence.document import Evidence
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import CheckResult

_OF_SCALE = ("calibration-slope", "quintiles", "observed-expected")
_OF_WEIGHTS = ("artifact", "chromosomes", "frequencies", "discrimination", "claim", "parts")


def is_beyond_repair(check: CheckResult) -> bool:
    """Such a failure counts against every version with the same weights."""
    return check.status == "fail" and check.check in _OF_WEIGHTS


def fails_only_on_scale(checks: Sequence[CheckResult]) -> bool:
    return all(check.check in _OF_SCALE for check in checks if check.status == "fail")


def ranks_well_in(evidence: Evidence, checks: Sequence[CheckResult]) -> list[str]:
    """The groups that only the score's scale keeps from passing in this cohort."""
    unmet = [check for check in checks if check.unmet]
    held_back = {check.group for check in unmet if check.check not in _OF_SCALE}
    if evidence.recalibrated or None in held_back:
        return []
    off_scale = (check.group or "" for check in unmet if _is_off_scale(check))
    return [group for group in dict.fromkeys(off_scale) if group not in held_back]


def _is_off_scale(check: CheckResult) -> bool:
    """An interval that holds 1 needs more people, and no recalibration."""
    low, high = check.interval or (1, 1)
    return check.check in _OF_SCALE and not low <= 1 <= high


def as_internal(check: CheckResult, evidence: Evidence, policy: Policy) -> CheckResult:
    """In the cohort that a version was recalibrated in, its calibration is internal evidence."""
    if not evidence.recalibrated or check.check not in _OF_SCALE or not check.group:
        return check
    message = f"{check.message} Internal: cross-fitted in the recalibration's own cohort."
    if policy.external_calibration and check.status == "pass":
        message += " The policy requires a pass in a second cohort."
        owed = {"status": "inconclusive", "value": None, "interval": None}
        return check.model_copy(update={"message": message, **owed})
    return check.model_copy(update={"message": message})
