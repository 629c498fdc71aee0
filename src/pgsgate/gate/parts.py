"""Does any chromosome or class of variant pull the wrong way? The whole score can hide one."""

from collections.abc import Sequence
from statistics import NormalDist

from pgsgate.core.evidence import Part
from pgsgate.core.performance import Estimate
from pgsgate.core.verdict import CheckResult
from pgsgate.gate.groups import Group
from pgsgate.gate.intervals import critical_z, outcome, shown, usable
from pgsgate.gate.policy import PartsPolicy

_THRESHOLD = "none pulls the wrong way"
_WEIGHTY = 3  # the z that a part would have, were it sound
_MANY_ROWS = 20  # fewer may all be false positives, and then have no signal in a sound score


def check_parts(parts: Sequence[Part], largest: Group | None, policy: PartsPolicy) -> CheckResult:
    measured = [(part, effect) for part in parts if (effect := usable(part.effect)) and effect.se]
    if not measured:
        message = (
            "No part's effect could be computed: too few people or cases, or a constant score."
        )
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

    # A small part is rarely significant alone, but +rest and −rest are twice as far apart.
    pairs = [(p, e, p.rest.value) for p, e in measured if p.rest and p.rest.value > 0]
    needed = _log_odds_needed([rest / effect.se for _, effect, rest in pairs], policy.false_alarm)
    for part, effect, rest in pairs:
        log_odds_of_reversal = -2 * effect.value * rest / effect.se**2
        ruled_out = effect.value + rest > z * effect.se
        few = part.rows is not None and part.rows < _MANY_ROWS
        excused = few and not _below_zero(effect, rest)
        if log_odds_of_reversal > needed and not ruled_out and not excused:
            message = (
                f"{part.name} looks reversed: its slope is {shown(effect, 2)}, "
                f"where the rest of the score has {rest:.2f}."
            )
            if largest:
                message += f" {largest.settled_by(z * effect.se, rest / 2)}"
            return outcome("parts", "inconclusive", message, _THRESHOLD, effect)
    return outcome("parts", "pass", f"None of {len(measured)} pulls the wrong way.", _THRESHOLD)


def _below_zero(effect: Estimate, rest: float) -> bool:
    """The slighter the part, the surer we must be."""
    return effect.value < -effect.se if rest >= _WEIGHTY * effect.se else effect.high < 0


def _log_odds_needed(expected_z: Sequence[float], false_alarm: float) -> float:
    """The least likelihood ratio that sound parts, all told, exceed with chance `false_alarm`.

    By Neyman and Pearson, no other way to share out that chance finds more reversed parts.
    """
    low, high = 0.0, 100.0
    for _ in range(30):
        middle = (low + high) / 2
        chance = sum(NormalDist().cdf(-z - middle / (2 * z)) for z in expected_z)
        low, high = (middle, high) if chance > false_alarm else (low, middle)
    return high
