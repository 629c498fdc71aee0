"""Calibration in one group: of the score after an intercept reset, and of the model's own risks."""

import numpy as np

from pgsgate.core.performance import Calibration, InterceptReset
from pgsgate.external_validation.sample import SCORE, Sample, noting
from pgsgate.stats import calibration
from pgsgate.stats.calibration import RiskGroups
from pgsgate.stats.quantiles import QUINTILES, edges
from pgsgate.stats.regression import Fit, expit, logistic, logit


def reset_intercept(
    sample: Sample, alone: Fit | None, problems: list[str]
) -> InterceptReset | None:
    """`alone` is the unweighted regression on the score, which often gives the slope."""
    y, weights = sample.outcome, sample.weights
    predicted = sample.slope * sample.centred
    prevalence = np.average(y, weights=weights)
    pcs = np.empty((0, len(y))) if sample.baseline is None else sample.baseline
    pcs = pcs - np.average(pcs, axis=1, weights=weights)[:, None] if len(pcs) else pcs
    nuisance = range(len(pcs))

    level = slope = None
    with noting(problems, "intercept reset"):
        level = logistic(y, pcs.T, predicted, weights, nuisance=nuisance)
    if level is None:
        problems[-1] = "No intercept reset: the score is far too wide to be log odds at this slope."
    if alone and weights is None and sample.one_slope and not len(pcs):
        slope = alone.estimate(1, 1 / sample.slope[0])
    elif alone:
        with noting(problems, "calibration slope"):
            slope = logistic(
                y,
                np.vstack([pcs, predicted]).T,
                weights=weights,
                names=[*("a PC" for _ in nuisance), SCORE],
                start=np.r_[level.coefficients, 1] if level else None,
                nuisance=nuisance,
            ).estimate(-1)
    if level is None:
        return None

    risk = expit(level.predict(pcs.T) + predicted)
    literal_risk = np.average(expit(logit(prevalence) + predicted), weights=weights)
    groups = RiskGroups.between(edges(sample.score, QUINTILES, weights), y, risk, sample.sampling)
    brier, scaled = calibration.brier(y, risk, weights)
    return InterceptReset(
        prevalence=prevalence,
        model_slope=sample.slope[0] if sample.one_slope else sample.slope.mean(),
        intercept=level.coefficients[0],
        literal_intercept=float(logit(prevalence)),
        literal_observed_over_expected=prevalence / literal_risk,
        calibration=Calibration(
            slope=slope, brier=brier, scaled_brier=scaled, quintiles=groups.quintiles(reset=True)
        ),
    )


def own_calibration(sample: Sample, problems: list[str]) -> Calibration | None:
    """Its quintiles are of the risk, which may take in more than the score."""
    if sample.risk is None:
        return None
    if not sample.risk.any():
        problems.append("No calibration: every predicted risk is 0.")
        return None
    order, sampling = np.argsort(sample.risk), sample.sampling
    y, risk = sample.outcome[order], sample.risk[order]
    weights = sampling.weights(y)

    def groups(percents: tuple[int, ...]) -> RiskGroups:
        return RiskGroups.between(edges(risk, percents, weights), y, risk, sampling)

    intercept = fit = hosmer_lemeshow = None
    if risk[0] == 0 or risk[-1] == 1:
        problems.append("No calibration slope or intercept: a risk of 0 or 1 has no log odds.")
    else:
        log_odds = logit(risk)
        with noting(problems, "calibration slope"):
            intercept = calibration.intercept(y, log_odds, sampling)
            start = [intercept.value, 1]
            fit = logistic(y, log_odds, weights=weights, names=["the risk"], start=start)
        if weights is None and risk[0] > 1e-100:
            hosmer_lemeshow = groups(tuple(range(0, 101, 10))).hosmer_lemeshow()
    brier, scaled = calibration.brier(y, risk, weights)
    return Calibration(
        slope=fit.estimate(1) if fit else None,
        slope_model_intercept=fit.coefficients[0] if fit else None,
        intercept=intercept,
        observed_over_expected=calibration.observed_over_expected(y, risk, sampling),
        poisson_limits=calibration.poisson_limits(y.sum(), risk.sum()) if weights is None else None,
        hosmer_lemeshow=hosmer_lemeshow,
        brier=brier,
        scaled_brier=scaled,
        quintiles=groups(QUINTILES).quintiles(reset=False),
    )
