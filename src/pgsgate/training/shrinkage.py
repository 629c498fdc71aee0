"""How much of each GWAS estimate is real, judged from all of them (empirical Bayes).

A variant that barely passes a threshold owes much of its effect to luck. The true z-scores are
taken to be a mixture of normals around zero, as in Stephens (2017, Biostatistics 18:275).
"""

import numpy as np

# Of a true z-score. The widest leaves a very strong effect whole without hiding the modest ones.
_VARIANCES = np.append(0, 2.0 ** np.arange(-1, 13))
_STEP, _LARGEST = 0.02, 100.0
_ITERATIONS = 300
_LEAST = 0.02  # so that with no signal at all the weights stay on a usable scale


def real_share(z: np.ndarray) -> np.ndarray:
    """E[true z | z] / z, for each of a GWAS's z-scores. NaN where there is none."""
    tested = np.isfinite(z)
    # Rounded, so that the time spent below does not grow with the variants.
    steps = np.rint(np.minimum(np.abs(z[tested]), _LARGEST) / _STEP).astype(int)
    counts = np.bincount(steps)
    seen = np.flatnonzero(counts)
    total = 1 + _VARIANCES
    density = np.exp(-((seen[:, None] * _STEP) ** 2) / 2 / total) / np.sqrt(total)
    mixture = np.ones(len(total))
    for _ in range(_ITERATIONS):
        membership = density * mixture
        membership /= membership.sum(axis=1, keepdims=True)
        mixture = counts[seen] @ membership
    by_step = np.maximum(membership @ (_VARIANCES / total), _LEAST)
    share = np.full(len(z), np.nan)
    share[tested] = by_step[np.searchsorted(seen, steps)]
    return share
