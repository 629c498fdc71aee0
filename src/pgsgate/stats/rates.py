"""Risks and their ratios, from counts. A group is the pair (controls, cases)."""

import numpy as np

from pgsgate.core.performance import Estimate
from pgsgate.stats.intervals import ratio, wald, wilson
from pgsgate.stats.regression import expit, logit
from pgsgate.stats.sampling import Sampling


def observed_risk(group: np.ndarray, sampling: Sampling) -> Estimate:
    """Wilson's interval in a cohort; one on the log odds in a case-control sample."""
    sample = wilson(group[1], group.sum())
    if not sampling.case_control:
        return sample
    risk = sampling.risk(*group)
    if not group.all():
        low, high = (sampling.risk(1 - limit, limit) for limit in (sample.low, sample.high))
        return Estimate(value=risk, low=low, high=high, se=0)
    se = sampling.standard_error(_log_odds_influence(group[:, None]), group[:, None])
    log_odds = wald(float(logit(risk)), se)
    low, high = expit([log_odds.low, log_odds.high])
    return Estimate(value=risk, low=low, high=high, se=se * risk * (1 - risk))


def odds_ratio(group: np.ndarray, reference: np.ndarray) -> Estimate | None:
    """Woolf's interval, which sampling on the outcome does not change. None if a count is 0."""
    if not (group.all() and reference.all()):
        return None
    value = group[1] / group[0] / (reference[1] / reference[0])
    return ratio(value, np.sqrt((1 / group + 1 / reference).sum()))


def risk_ratio(group: np.ndarray, reference: np.ndarray, sampling: Sampling) -> Estimate | None:
    """By the delta method, which in a cohort is Katz's interval. None if a count is 0."""
    if not (group.all() and reference.all()):
        return None
    counts = np.column_stack([group, reference])
    risks = np.array([sampling.risk(*group), sampling.risk(*reference)])
    influence = _log_odds_influence(counts) * (1 - risks) * (1, -1)
    return ratio(risks[0] / risks[1], sampling.standard_error(influence, counts))


def _log_odds_influence(counts: np.ndarray) -> np.ndarray:
    return np.array([[-1], [1]]) / counts
