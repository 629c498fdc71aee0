"""Elastic-net regression on a few scores, beside covariates that are not penalized.

It minimizes the mean negative log likelihood plus `penalty` × (|b| + b²/2) / 2 for each score. The
first term drops a useless score, and the second makes near copies share a coefficient.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import lsq_linear

from pgsgate.stats.regression import FitError, expit

_PENALTIES, _LIGHTEST = 25, 1e-3  # the lightest, as a share of the one that drops every score
# A prior SD of 10 for a standardized covariate keeps a site with no cases from running off.
_COVARIATE_PRECISION = 0.01
_CONVERGED = 1e-10  # the fall in the objective that one more step would bring


@dataclass(frozen=True, eq=False)
class ElasticNet:
    outcome: np.ndarray  # 0 or 1, or a trait with a variance near 1
    design: np.ndarray  # (people, columns): the intercept and covariates, and last the scores
    scores: int
    binary: bool
    weights: np.ndarray  # by person, with a mean near 1

    def of(self, who: np.ndarray) -> "ElasticNet":
        return replace(
            self, outcome=self.outcome[who], design=self.design[who], weights=self.weights[who]
        )

    def losses(self, coefficients: np.ndarray) -> np.ndarray:
        """Each person's negative log likelihood, times their weight."""
        linear = self.design @ coefficients
        if self.binary:
            return self.weights * (np.logaddexp(0, linear) - self.outcome * linear)
        return self.weights * (self.outcome - linear) ** 2 / 2

    def penalties(self) -> np.ndarray:
        """From the lightest that drops every score, downwards."""
        alone = replace(self, design=self.design[:, : -self.scores], scores=0)
        left = self.weights * (self.outcome - alone._expected(alone.fit(0)))
        heaviest = 2.001 * np.abs(left @ self.design[:, -self.scores :]).max() / len(left)
        return max(heaviest, _CONVERGED) * np.geomspace(1, _LIGHTEST, _PENALTIES)

    def fit(self, penalty: float, start: np.ndarray | None = None) -> np.ndarray:
        """A coefficient for each column, by Newton's method with each step solved exactly."""
        people, columns = self.design.shape
        is_score = np.arange(columns) >= columns - self.scores
        ridge = np.where(is_score, penalty / 2, _COVARIATE_PRECISION / people)

        def objective(b: np.ndarray) -> float:
            return self.losses(b).mean() + (ridge @ b**2 + penalty * np.abs(b[is_score]).sum()) / 2

        found = np.zeros(columns) if start is None else start
        for _ in range(100):
            expected = self._expected(found)
            variance = expected * (1 - expected) if self.binary else 1
            scaled = self.design * np.sqrt(self.weights * variance)[:, None]
            information = scaled.T @ scaled / people
            left = self.weights * (self.outcome - expected)
            pull = information @ found + left @ self.design / people
            curvature = information + np.diag(ridge)
            proposed = _least_quadratic(curvature, pull, is_score, penalty / 2)
            step, height = proposed - found, objective(found)
            if not self.binary or step @ curvature @ step < _CONVERGED:
                return proposed
            while objective(found + step) > height + _CONVERGED:
                step /= 2
            found = found + step
        raise FitError(
            "The regression on the scores did not converge.",
            remedy="Look for a covariate that tells cases from controls perfectly.",
        )

    def _expected(self, coefficients: np.ndarray) -> np.ndarray:
        linear = self.design @ coefficients
        return expit(linear) if self.binary else linear


def _least_quadratic(
    curvature: np.ndarray, pull: np.ndarray, is_score: np.ndarray, lasso: float
) -> np.ndarray:
    """The b that minimizes b'Cb/2 − pull'b + lasso × |b|, where only scores count in |b|.

    Coordinate descent crawls where two scores are nearly the same. The dual problem is least
    squares within a box, which has an exact solver, and its bounds give each coefficient's sign.
    """
    sign = np.zeros(len(pull))
    if is_score.any():
        whiten = np.linalg.inv(np.linalg.cholesky(curvature))
        box = lsq_linear(whiten[:, is_score], whiten @ pull / lasso, (-1, 1), "bvls", tol=1e-14)
        sign[is_score] = box.active_mask
    kept, found = ~is_score | (sign != 0), np.zeros(len(pull))
    found[kept] = np.linalg.solve(curvature[np.ix_(kept, kept)], (pull - lasso * sign)[kept])
    return found


def held_out_losses(problem: ElasticNet, folds: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Shape (penalties, people): each person's loss under a fit to the other folds."""
    losses = np.empty((len(penalties), len(folds)))
    for held in (folds == fold for fold in np.unique(folds)):
        rest, own, found = problem.of(~held), problem.of(held), None
        for number, penalty in enumerate(penalties):
            found = rest.fit(penalty, found)
            losses[number, held] = own.losses(found)
    return losses


def choose_penalty(problem: ElasticNet, folds: np.ndarray) -> float:
    """That of the least loss. Or the heaviest, if that is within a standard error of it."""
    penalties = problem.penalties()
    losses = held_out_losses(problem, folds, penalties)
    best = losses.mean(axis=1).argmin()
    gain = losses[0] - losses[best]
    return float(penalties[best if gain.mean() > gain.std() / np.sqrt(len(folds)) else 0])
