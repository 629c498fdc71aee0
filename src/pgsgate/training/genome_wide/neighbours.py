"""Whether each z-score fits those of the variants that it is in LD with.

The test is close to DENTIST's (Chen and others, 2021, Nature Communications 12:7117), and leaves
room for a variant's own effect, so that a true signal is not taken for an error.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits

from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.ld_kernels import ONE

_WINDOW = 96  # variants
_RIDGE = 0.05
_OWN_EFFECT = 1.5  # the most that a variant may add, over its z-score or the one expected
_LIMIT = 5  # standard deviations
_CLOSE = 0.8  # |r| of the pairs in which the mismatch is measured
_FEWEST_PAIRS = 30
_LINKED = 0.6, 0.9  # |r| at which chance often opposes the signs of weak effects, but not of strong


@dataclass(frozen=True, eq=False)
class NeighbourCheck:
    outliers: np.ndarray  # by variant
    # The share of their correlation that close pairs' z-scores lack, outliers apart.
    mismatch: float
    mismatch_se: float
    ld_score: float  # the mean, within a window, so a little too low


def check_neighbours(ld: Ld, z: np.ndarray, used: np.ndarray) -> NeighbourCheck:
    outliers, pairs, ld_scores = np.zeros(len(z), bool), [], 0.0
    with threadpool_limits(1):
        for at, r in _windows(ld, used):
            ld_scores += (r * r).sum() - len(r) * (len(r) - 1) / ld.people
            outliers[at] = wrong = _outliers(r, z[at], ld.people)
            r[:, wrong] = r[wrong] = 0
            pairs.append(_close_pairs(r, z[at]))
    lacking, expected = np.hstack(pairs)
    mismatch = error = 0.0
    if len(expected) >= _FEWEST_PAIRS:
        mismatch = lacking.sum() / expected.sum()
        error = np.sqrt(2 * np.sum((lacking - mismatch * expected) ** 2)) / expected.sum()
    return NeighbourCheck(outliers, mismatch, error, max(ld_scores / used.sum(), 1))


def opposed_pairs(ld: Ld, z: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each linked pair: whether its signs contradict its LD, and the smaller |z|."""
    opposed, evidence = [], []
    for at, r in _windows(ld, used):
        first, second = np.nonzero(np.triu((np.abs(r) > _LINKED[0]) & (np.abs(r) < _LINKED[1])))
        one, other = z[at[first]], z[at[second]]
        opposed.append(r[first, second] * one * other < 0)
        evidence.append(np.minimum(np.abs(one), np.abs(other)).astype(np.float32))
    return np.concatenate(opposed), np.concatenate(evidence)


def _windows(ld: Ld, used: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of the used variants, and their correlations."""
    for rows, square in map(ld.block, range(len(ld))):
        if len(inside := np.flatnonzero(used[rows])):
            for window in np.array_split(inside, -(-len(inside) // _WINDOW)):
                yield rows.start + window, square[window][:, window] / ONE


def _outliers(r: np.ndarray, z: np.ndarray, people: int) -> np.ndarray:
    """The worst first, since it makes its neighbours look wrong too."""
    lower = lapack.dtrtri(lapack.dpotrf(r + _RIDGE * np.eye(len(r)), lower=True)[0], lower=True)[0]
    inverse, wrong = lower.T @ lower, np.zeros(len(z), bool)
    # A small reference predicts its own people better than the study's, and blurs strong signals.
    noise = 1 + len(z) / people + np.sort(z * z)[-min(2, len(z))] / people
    while True:
        variance = 1 / np.where(wrong, 1, inverse.diagonal())
        residual = inverse @ z * variance
        own = _OWN_EFFECT * variance * np.maximum(np.abs(z), np.abs(z - residual))
        excess = np.where(wrong, 0, (np.abs(residual) - own) / np.sqrt(variance * noise))
        if excess[worst := excess.argmax()] < _LIMIT:
            return wrong
        wrong[worst] = True
        inverse -= np.outer(inverse[worst], inverse[worst]) * variance[worst]


def _close_pairs(r: np.ndarray, z: np.ndarray) -> np.ndarray:
    """For each variant that has a close partner: what z × z lacks, and what is expected of it."""
    np.fill_diagonal(r, 0)
    partner = np.abs(r).argmax(axis=1)
    r = r[np.arange(len(r)), partner]
    squares = (z**2 + z[partner] ** 2) / 2
    expected, cap = np.abs(r) * squares, np.maximum(squares / 4, 1)  # so that no locus decides it
    found = np.array([expected - np.sign(r) * z * z[partner], expected]) / cap
    return found[:, np.abs(r) > _CLOSE]
