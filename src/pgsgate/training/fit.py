"""The joint fit: L2-penalized regression on individuals' genotypes, by L-BFGS."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from pgsgate.core.errors import Refused
from pgsgate.stats import regression
from pgsgate.training.matrix import GenotypeMatrix, Products

TOLERANCE = 1e-3  # the largest gradient left, in about standard errors of its coefficient


class NotConverged(Refused):
    """L-BFGS stopped short of the optimum."""


@dataclass(frozen=True, eq=False)
class JointFit:
    weights: np.ndarray  # for each copy of the counted allele
    intercept: float
    covariates: pd.Series
    iterations: int


def fit_jointly(
    matrix: GenotypeMatrix,
    outcome: np.ndarray,
    covariates: pd.DataFrame,
    *,
    binary: bool = True,
    l2: float = 1.0,
    max_iterations: int = 1000,
    tolerance: float = TOLERANCE,
    threads: int | None = None,
) -> JointFit:
    """Minimize the negative log likelihood plus l2 / 2 × Σ weight².

    Covariates are not penalized, and a missing call gets its variant's mean. A quantitative trait
    is fitted in units of its SD, which makes this ridge regression with alpha = l2.
    """
    unit = 1.0 if binary else float(outcome.std())
    y = outcome / unit
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(y)), covariates.to_numpy(float)]))
    basis = np.ascontiguousarray(basis.T)
    null = regression.logistic if binary else regression.linear
    start = null(y, covariates, names=list(covariates)).coefficients
    risk = regression.expit(triangle @ start @ basis) if binary else None
    curvature = 1.0 if risk is None else float(np.mean(risk * (1 - risk)))

    # L-BFGS needs far fewer steps when the Hessian is near the identity. So each parameter is in
    # units of its standard error, and the covariates are projected out of the genotypes.
    mean, variance = matrix.moments()
    variants = len(mean)
    scale = np.r_[curvature * len(y) * variance + l2, np.full(len(basis), curvature)] ** -0.5
    scored, score = np.zeros(variants), np.zeros(len(y))

    with threadpool_limits(1), Products(matrix, mean, threads) as products:

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, others = np.split(point * scale, [variants])
            # Only the step is scored, so that the kernel's rounding shrinks with it and never
            # hides the last small gains from the line search.
            score[:] += products.score(weights - scored)
            scored[:] = weights
            predicted = score + (others - basis @ score) @ basis
            loss, residual = (_logistic_loss if binary else _squared_loss)(predicted, y)
            along = basis @ residual
            gradient = products.dot(residual - along @ basis) + l2 * weights
            return loss + l2 / 2 * (weights @ weights), np.r_[gradient, along] * scale

        found = minimize(
            objective,
            np.r_[np.zeros(variants), triangle @ start] / scale,
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": max_iterations, "gtol": tolerance, "ftol": 0, "maxcor": 30},
        )
        if not np.abs(found.jac).max() <= tolerance:
            raise NotConverged(
                f"The fit of {variants:,} variants did not converge in {found.nit:,} iterations.",
                remedy="Raise fit.max_iterations or fit.l2, or lower selection.max_variants.",
                code="not-converged",
            )
        weights, others = np.split(found.x * scale, [variants])
        adjusters = np.linalg.solve(triangle, others - basis @ products.score(weights)) * unit
    return JointFit(
        weights * unit, float(adjusters[0]), pd.Series(adjusters[1:], covariates.columns), found.nit
    )


def _logistic_loss(log_odds: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    small = np.exp(-np.abs(log_odds))
    loss = np.sum(np.log1p(small) + np.maximum(log_odds, 0) - y * log_odds)
    return float(loss), np.where(log_odds > 0, 1, small) / (1 + small) - y


def _squared_loss(predicted: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    residual = predicted - y
    return float(residual @ residual) / 2, residual
