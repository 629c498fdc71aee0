"""Logistic and linear regression, unpenalised. Both add the intercept, as coefficient 0.

statsmodels takes 3 to 4 times as long (0.37 s against 0.11 s for 500,000), and 0.5 s to load.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pgsgate.core.errors import Refused
from pgsgate.evidence.performance import Estimate
from pgsgate.stats.intervals import student, wald

_BLOCK = 16384  # people at a time, so that a Newton step's temporaries stay in cache
_CONVERGED = 1e-7  # root-mean-square change in the log odds
_CERTAIN = 1e-9  # p(1 − p) of people whose fitted risk is running off to 0 or 1
_REDUNDANT = 1e-11  # share of a column's variance that the columns before it leave unexplained


class FitError(Refused):
    """The model has no unique, finite fit."""


class Separation(FitError):
    """Some predictor tells cases from controls perfectly."""


class Collinearity(FitError):
    """A predictor is constant, or a combination of the others."""


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray  # the intercept, then one for each column of X
    covariance: np.ndarray
    log_likelihood: float = np.nan  # logistic
    r2: float = np.nan  # linear
    df: int | None = None  # linear: residual degrees of freedom

    def estimate(self, index: int, scale: float = 1.0) -> Estimate:
        """A coefficient times `scale`, with Wald's interval, or Student's for a linear model."""
        value = self.coefficients[index] * scale
        se = np.sqrt(self.covariance[index, index]) * abs(scale)
        return wald(value, se) if self.df is None else student(value, se, self.df)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The linear predictor, without any offset."""
        return self.coefficients[0] + self.coefficients[1:] @ _rows(X)


def expit(log_odds: ArrayLike) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(log_odds)))


def logit(risk: ArrayLike) -> np.ndarray:
    return np.log(np.divide(risk, np.subtract(1, risk)))


def logistic(
    y: ArrayLike,
    X: ArrayLike | None = None,
    offset: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    *,
    names: Sequence[str] = (),
    start: ArrayLike | None = None,
    nuisance: Sequence[int] = (),
) -> Fit:
    """Regress a 0/1 outcome on X (people × predictors; None for the intercept alone).

    A tuple of the columns will do for X, and saves copying them into a matrix.

    `weights` are sampling weights, and make the covariance a sandwich. `names` label X's columns
    in errors. The columns listed in `nuisance` may separate some people, as a study site with no
    cases does: their own coefficients then mean nothing, and the others are the limiting values.
    """
    y = np.asarray(y, dtype=float)
    design = _Design(y, X, names)
    prevalence = np.average(y, weights=weights)
    if not 0 < prevalence < 1:
        raise Separation(f"There are no {'controls' if prevalence else 'cases'}.")
    if start is not None:
        beta = np.linalg.solve(design.to_original, np.asarray(start, dtype=float))
    else:
        beta = np.zeros(len(design.gram))
        beta[0] = logit(prevalence) - (0 if offset is None else offset.mean())

    if start is None and offset is None and weights is None:  # Everybody has the same risk.
        height = len(y) * float(prevalence * beta[0] + np.log1p(-prevalence))
        gradient = sum(np.dot(x, y[some] - prevalence) for some, x in design.blocks()) / design.sd
        information = len(y) * prevalence * (1 - prevalence) * design.gram
    else:
        height, gradient, information = _score(beta, y, design, offset, weights)
    for _ in range(100):
        step = np.linalg.lstsq(information, gradient, rcond=1e-15)[0]
        moved = step @ design.gram @ step
        if moved < _CONVERGED**2:
            break
        if step @ information @ step < _CERTAIN * moved * len(y):
            running = np.flatnonzero(np.abs(step[1:]) > 1e-3 * np.abs(step).max())
            if not set(running) <= set(nuisance) or height > -0.5:
                raise _separation([design.names[column] for column in running])
            break
        step /= max(1.0, np.sqrt(moved) / 4)
        for _ in range(30):
            found = _score(beta + step, y, design, offset, weights)
            if found[0] >= height - 1e-10 * abs(height):
                break
            step /= 2
        beta = beta + step
        height, gradient, information = found
    else:
        raise _separation(design.names)
    if np.linalg.matrix_rank(information) < len(beta):
        raise _separation(design.names)

    beta = beta + step
    covariance = np.linalg.inv(information)
    if weights is not None:
        rows = design.rows()
        residual = y - expit(beta @ rows + (0 if offset is None else offset))
        bread = np.linalg.inv(_score(beta, y, design, offset, weights)[2])
        covariance = _sandwich(bread, rows, weights * residual)
    return Fit(*design.original(beta, covariance), log_likelihood=height)


def linear(
    y: ArrayLike,
    X: ArrayLike | None = None,
    offset: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    *,
    names: Sequence[str] = (),
) -> Fit:
    """Least squares, with the arguments of `logistic`."""
    y = np.asarray(y, dtype=float) - (0 if offset is None else offset)
    design = _Design(y, X, names)
    rows, df = design.rows(), len(y) - len(design.gram)
    weighted = rows if weights is None else rows * weights
    inverse = np.linalg.inv(design.gram * len(y) if weights is None else weighted @ rows.T)
    mean = np.average(y, weights=weights)
    centred = y - mean
    beta = inverse @ (weighted @ centred)
    residual = centred - beta @ rows
    beta[0] += mean
    unexplained, total = (np.average(v * v, weights=weights) for v in (residual, centred))
    if weights is None:
        covariance = inverse * unexplained * len(y) / df
    else:
        covariance = _sandwich(inverse, rows, weights * residual)
    r2 = float(1 - unexplained / total) if total else 0.0
    return Fit(*design.original(beta, covariance), r2=r2, df=df)


def residuals(y: np.ndarray, X: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """All 0 if X leaves nothing but rounding error, which must not be ranked."""
    left = y - linear(y, X, weights=weights).predict(X)
    return left if left.std() > 1e-9 * np.abs(y).max() else np.zeros_like(left)


def independent_columns(X: ArrayLike) -> list[int]:
    """The columns that are neither constant nor a combination of those before them."""
    given = list(_rows(X))
    return _independent(_moments(given)[2]) if given else []


def centred_products(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Sums of products about the columns' means, and those means."""
    means = np.array([column.mean(dtype=float) for column in columns])
    products = np.zeros((len(columns), len(columns)))
    for _, block in _centred_blocks(columns, means):
        products += np.dot(block, block.T)
    return products, means


def _centred_blocks(
    columns: Sequence[np.ndarray], centres: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Some people, and a row for each column. Each block overwrites the last."""
    people = len(columns[0])
    room = np.empty((len(columns), min(people, _BLOCK)))
    for first in range(0, people, _BLOCK):
        some, block = slice(first, first + _BLOCK), room[:, : people - first]
        for row, column, centre in zip(block, columns, centres, strict=True):
            np.subtract(column[some], centre, out=row, dtype=float)
        yield some, block


def _moments(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means, SDs and correlations."""
    products, mean = centred_products(columns)
    covariance = products / len(columns[0])
    sd = np.sqrt(np.diag(covariance))
    sd[sd <= 1e-10 * np.abs(mean)] = np.inf  # constant but for rounding: its correlations become 0
    return mean, sd, covariance / sd / sd[:, None]


class _Design:
    """The intercept and the standardised predictors. A logistic fit never holds them whole."""

    def __init__(self, y: np.ndarray, X: ArrayLike | None, names: Sequence[str]) -> None:
        given = () if X is None else X if isinstance(X, tuple) else _rows(X)
        self.names = list(names) or [f"predictor {i + 1}" for i in range(len(given))]
        if len(y) <= len(given) + 1:
            raise FitError("There are too few people for the number of predictors.")
        self._columns = [np.broadcast_to(1.0, len(y)), *map(np.asarray, given)]
        with np.errstate(invalid="ignore"):
            self._mean, self.sd, self.gram = _moments(self._columns)
        if not np.isfinite(y.sum() + self._mean.sum()):
            raise FitError("The outcome or a predictor has a missing or infinite value.")
        self._mean[0], self.sd[0], self.gram[0, 0] = 0, 1, 1  # the intercept stays as it is
        kept = _independent(self.gram)
        if redundant := [name for row, name in enumerate(self.names, 1) if row not in kept]:
            raise Collinearity(
                f"Constant, or a combination of the other predictors: {', '.join(redundant)}."
            )
        self.to_original = np.diag(1 / self.sd)
        self.to_original[0] -= self._mean / self.sd

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Centred, and still to be divided by `sd`."""
        return _centred_blocks(self._columns, self._mean)

    def rows(self) -> np.ndarray:
        rows = np.empty((len(self._columns), len(self._columns[0])))
        for some, block in self.blocks():
            np.multiply(block, 1 / self.sd[:, None], out=rows[:, some])
        return rows

    def original(self, beta: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.to_original @ beta, self.to_original @ covariance @ self.to_original.T


def _rows(X: ArrayLike) -> np.ndarray:
    return np.atleast_2d(np.asarray(X, dtype=float).T)


def _independent(gram: np.ndarray) -> list[int]:
    left, kept = gram.copy(), []
    for row in range(len(gram)):
        if left[row, row] > _REDUNDANT:
            kept.append(row)
            left -= np.outer(left[row], left[row]) / left[row, row]
    return kept


def _score(
    beta: np.ndarray,
    y: np.ndarray,
    design: _Design,
    offset: np.ndarray | None,
    weights: np.ndarray | None,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log likelihood, its gradient and the information matrix."""
    height, gradient, information = 0.0, np.zeros_like(beta), np.zeros((len(beta), len(beta)))
    for block, x in design.blocks():
        outcome, log_odds = y[block], (beta / design.sd) @ x
        if offset is not None:
            log_odds += offset[block]
        np.clip(log_odds, -300, 300, out=log_odds)
        odds = np.exp(log_odds)
        total = odds + 1
        risk = odds / total
        terms, residual, variance = outcome * log_odds - np.log(total), outcome - risk, risk / total
        if weights is not None:
            terms, residual, variance = (v * weights[block] for v in (terms, residual, variance))
        height += terms.sum()
        # Unlike `@`, `dot` lets other threads run even when its result is small.
        gradient += np.dot(x, residual)
        x *= np.sqrt(variance)
        information += np.dot(x, x.T)
    return float(height), gradient / design.sd, information / design.sd / design.sd[:, None]


def _sandwich(bread: np.ndarray, rows: np.ndarray, residual: np.ndarray) -> np.ndarray:
    influence = bread @ (rows * residual)
    return influence @ influence.T


def _separation(names: Sequence[str]) -> Separation:
    return Separation(
        f"Separation: cases and controls do not overlap on {', '.join(names) or 'the offset'}, "
        "so there is no finite estimate."
    )
