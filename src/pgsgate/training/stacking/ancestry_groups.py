"""How much each ancestry group counts in a stack, whose one table must serve them all."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pgsgate.cohort.cohort import Cohort
from pgsgate.training.splits import effective_cases, members_by_group
from pgsgate.training.stacking.elastic_net import ElasticNet

_FULL_WEIGHT = 100  # cases, from which an ancestry group counts as much as any other
_SLOPE_SD = 0.4  # between groups, as a share of the common slope
_ROUNDS = 3  # the first overshoots
_MOST_FOLD = 3  # so that a group in which no part predicts cannot take over the fit


def group_weights(cohort: Cohort) -> np.ndarray:
    """By person, so that each ancestry group counts equally, unless it has few cases.

    One table serves every group. Unweighted, it suits the largest, and can do worse in the others
    than their own best part. The largest keeps at least a third of the whole weight.
    """
    groups, outcome = list(members_by_group(cohort.people).values()), cohort.people["outcome"]
    shares = [
        np.clip(effective_cases(outcome[who], cohort.binary), 1, _FULL_WEIGHT) for who in groups
    ]
    shares[0] = max(shares[0], sum(shares[1:]) / 2)
    weights = np.select(
        groups, [share / who.sum() for share, who in zip(shares, groups, strict=True)]
    )
    return weights / weights.mean()


def fit_for_all(problem: ElasticNet, penalty: float, groups: Collection[np.ndarray]) -> np.ndarray:
    """As `problem.fit`, balanced between the groups, of which each is a mask."""
    fitted = problem.fit(penalty)
    for _ in range(_ROUNDS if len(groups) > 1 else 0):
        fitted = _balanced(problem, fitted, groups).fit(penalty, fitted)
    return fitted


def _balanced(
    problem: ElasticNet, fitted: np.ndarray, groups: Collection[np.ndarray]
) -> ElasticNet:
    """The problem in which a tenth more r² is worth the same in every group, given the last fit.

    A plain fit favours the group in which the parts predict best, and asks one slope of all the
    groups, though recalibration will give each its own. Here each group's scores are multiplied by
    its slope, and its weight is divided by what the stack explains in it.
    """
    scores, expected = slice(-problem.scores, None), problem.expected(fitted)
    if not fitted[scores].any():
        return problem
    stacked = problem.design[:, scores] @ fitted[scores]
    information = stacked**2 * (expected * (1 - expected) if problem.binary else 1)
    pull = stacked * (problem.outcome - expected) + information
    common = (problem.weights @ pull) / (problem.weights @ information)
    slope, explained = np.ones(len(stacked)), np.ones(len(stacked))
    for who in groups:
        # Drawn towards 1, the more so the less the group tells.
        own = common * pull[who].sum() + _SLOPE_SD**-2
        slope[who] = max(own / (common**2 * information[who].sum() + _SLOPE_SD**-2), 1 / _MOST_FOLD)
        explained[who] = slope[who] ** 2 * information[who].mean()
    explained /= np.average(explained, weights=problem.weights)
    weights = problem.weights / explained.clip(1 / _MOST_FOLD, _MOST_FOLD)
    design = problem.design.copy()
    design[:, scores] *= slope[:, None]
    return replace(problem, design=design, weights=weights / weights.mean())
