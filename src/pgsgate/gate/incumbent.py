"""Is the model at least about as good as the one in production?"""

import math
from collections.abc import Sequence

from pgsgate.evidence.document import Evidence
from pgsgate.evidence.performance import Estimate
from pgsgate.gate.discrimination import headline
from pgsgate.gate.groups import Group
from pgsgate.gate.intervals import NOMINAL, critical_z, outcome, shown, usable, widened
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import CheckResult

_NAME = "incumbent"


def check_incumbent(
    evidence: Evidence, groups: Sequence[Group], production_digest: str | None, policy: Policy
) -> CheckResult:
    limits = policy.incumbent
    threshold = f"lower limit > −{limits.margin:g}; not clearly worse by over {limits.worse_by:g}"
    if production_digest == evidence.model_digest:
        return outcome(_NAME, "not assessable", "This model is the one in production.")
    if production_digest != evidence.incumbent_digest:
        message = "Production has changed since this evidence was made. Validate again."
        return outcome(_NAME, "inconclusive", message, threshold)
    if production_digest is None:
        return outcome(_NAME, "not assessable", "There was no release to compare it with.")

    compared = [
        (group, difference, own.se)
        for group in groups
        if (comparison := group.performance.comparison)
        and (difference := usable(comparison.difference))
        and (own := headline(group))
        and own.se > 0
    ]
    if not compared or not compared[0][0].largest:
        message = "No comparison with production was made. Check that the cohort can score both."
        return outcome(_NAME, "inconclusive", message, threshold)

    pooled = _stratified([(difference, se**-2) for _, difference, se in compared])
    found = f"{groups[0].measure} minus production's is {shown(pooled)}."
    if pooled.value < -limits.worse_by and pooled.high < 0:
        message = f"The model predicts worse than the one in production: {found}"
        return outcome(_NAME, "fail", message, threshold, pooled)
    for group, difference, _ in compared:
        strict = widened(difference, policy.group_false_alarm / len(compared))
        clearly_worse = difference.value < -limits.worse_by and strict.high < 0
        if clearly_worse or difference.high < -limits.margin:
            message = f"In {group.name} the model is worse than production: {shown(difference)}."
            return outcome(_NAME, "fail", message, threshold, difference)

    # Beating a model that the cohort cannot score properly shows nothing.
    scored = evidence.incumbent_variance_share or 0.0
    if scored < policy.coverage.variance:
        message = f"{found} But only {scored:.1%} of production's variance could be scored here."
        return outcome(_NAME, "inconclusive", message, threshold, pooled)
    if pooled.low > -limits.margin:
        return outcome(_NAME, "pass", found, threshold, pooled)
    gap = max(pooled.value + limits.margin, -pooled.value)
    advice = groups[0].settled_by(pooled.value - pooled.low, gap)
    return outcome(_NAME, "inconclusive", f"{found} {advice}", threshold, pooled)


def _stratified(differences: Sequence[tuple[Estimate, float]]) -> Estimate:
    """Weighted by each group's information: a difference's own variance is 0 for equal scores."""
    total = sum(weight for _, weight in differences)
    value = sum(found.value * weight for found, weight in differences) / total
    se = math.hypot(*(found.se * weight for found, weight in differences)) / total
    reach = critical_z(NOMINAL) * se
    return Estimate(value=value, low=value - reach, high=value + reach, se=se)
