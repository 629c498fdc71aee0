"""Harrell's C: each onset against everyone then at risk, in n log n time."""

import numpy as np

from pgsgate.core.performance import Estimate
from pgsgate.stats.intervals import wald
from pgsgate.stats.survival import at_or_below


def harrell_c(
    sets: tuple[np.ndarray, np.ndarray], onset: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> Estimate | None:
    """With the infinitesimal jackknife's error; None if there is no pair to compare.

    Onsets at one time are not compared with each other, and tied scores count a half.
    """
    from pgsgate.stats.concordance_kernel import sweep

    first, end = sets
    # Only the order against the cases' scores matters, which keeps the trees small.
    known = np.unique(score[onset])
    reached = at_or_below(known, score)
    rank = 2 * reached - (np.r_[-np.inf, known][reached] == score)
    lead, pairs = sweep(first, end, onset, rank, weights, 2 * len(known) + 1)
    total = (weights * pairs).sum()
    if total <= 1e-9 * weights.mean() ** 2:
        return None
    somers = (weights * lead).sum() / total
    influence = weights * (lead - somers * pairs) / total
    found = wald((1 + somers) / 2, float(np.sqrt((influence**2).sum())))
    return found.model_copy(update={"low": max(found.low, 0), "high": min(found.high, 1)})
