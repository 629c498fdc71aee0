"""Does any chromosome or class of variant pull the wrong way? The whole score can hide one."""

import math
from collections.abc import Sequence

from pgsgate.core.evidence import Part
from pgsgate.core.performance import Estimate
from pgsgate.core.verdict import CheckResult
from pgsgate.gate.groups import Group
from pgsgate.gate.intervals import critical_z, outcome, shown, usable
from pgsgate.gate.policy import PartsPolicy

_THRESHOLD = "none pulls the wrong way"


def check_parts(parts: Sequence[Part], largest: Group | None, policy: PartsPolicy) -> CheckResult:
    measured = [(part, effect) for part in parts if (effect := usable(part.effect)) and effect.se]
    if not measured:
        message = "No part's effect could be computed. Check the outcomes and the scores."
        return outcome("parts", "inconclusive", message, _THRESHOLD)
    z = critical_z(2 * policy.false_alarm / len(measured))  # one-sided
    measured.sort(key=lambda pair: pair[1].value / pair[1].se)

    wrong = [(part, effect) for part, effect in measured if effect.value < -z * effect.se]
    if wrong:
        names = ", ".join(part.name for part, _ in wrong[:3])
        more = f" and {len(wrong) - 3} more" if len(wrong) > 3 else ""
        message = (
            f"Pulling the wrong way: {names}{more}. The worst has slope {shown(wrong[0][1], 2)}."
        )
        return outcome("parts", "fail", message, _THRESHOLD, wrong[0][1])

    for part, effect in measured:
        if part.rest and _looks_reversed(effect, part.rest.value, z, policy.reversal_odds):
            message = (
                f"{part.name} looks reversed: its slope is {shown(effect, 2)}, "
                f"where the rest of the score has {part.rest.value:.2f}."
            )
            if largest:
                message += f" {largest.settled_by(z * effect.se, part.rest.value / 2)}"
            return outcome("parts", "inconclusive", message, _THRESHOLD, effect)
    return outcome("parts", "pass", f"None of {len(measured)} pulls the wrong way.", _THRESHOLD)


def _looks_reversed(effect: Estimate, rest: float, z: float, odds: float) -> bool:
    """A small part is rarely significant alone, but +rest and −rest are twice as far apart."""
    log_likelihood_ratio = -2 * effect.value * rest / effect.se**2
    # Without this, a part that merely has no signal would be stopped half the time.
    reversal_ruled_out = effect.value + rest > z * effect.se
    return rest > 0 and log_likelihood_ratio > math.log(odds) and not reversal_ruled_out
