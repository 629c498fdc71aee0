"""Each call less the copies expected of that person. `calls` is (markers, people)."""

import numpy as np

from pgsgate.parallel.jit import inner, kernel
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

_ZERO, _TWO, _COPY = np.float32(0), np.float32(2), np.float32(1 / PER_COPY)


@inner
def _at_marker(
    row: np.ndarray, frequencies: np.ndarray, shares: np.ndarray, scale: float, own: np.ndarray
) -> None:
    for person in range(len(row)):
        own[person] = np.float32(row[person]) * _COPY
    for k in range(len(shares)):
        copies, share = _TWO * frequencies[k], shares[k]
        for person in range(len(row)):
            own[person] -= copies * share[person]
    for person in range(len(row)):
        own[person] *= _ZERO if row[person] == NO_CALL else np.float32(scale)


@kernel
def scaled_residuals(
    calls: np.ndarray,
    frequencies: np.ndarray,
    shares: np.ndarray,
    scale: np.ndarray,
    found: np.ndarray,
) -> None:
    """Times each marker's `scale`, and 0 at a missing call. `shares` is (subgroups, people)."""
    for marker in range(len(calls)):
        _at_marker(calls[marker], frequencies[:, marker], shares, scale[marker], found[marker])


@kernel
def add_products(
    calls: np.ndarray,
    frequencies: np.ndarray,
    shares: np.ndarray,
    axes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Of the residuals with `axes` (axes, markers), to `sums` (axes, people)."""
    own = np.empty(calls.shape[1], np.float32)
    for marker in range(len(calls)):
        _at_marker(calls[marker], frequencies[:, marker], shares, 1, own)
        for k in range(len(axes)):
            weight, along = axes[k, marker], sums[k]
            for person in range(len(own)):
                along[person] += weight * own[person]
