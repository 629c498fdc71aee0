"""Each call less the copies expected of that person. `calls` is (markers, people)."""

import numpy as np

from pgsgate.parallel.jit import kernel
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

_ZERO, _TWO, _COPY = np.float32(0), np.float32(2), np.float32(1 / PER_COPY)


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
        row, own, weight = calls[marker], found[marker], scale[marker]
        for person in range(len(row)):
            own[person] = np.float32(row[person]) * _COPY
        for k in range(len(shares)):
            copies, share = _TWO * frequencies[k, marker], shares[k]
            for person in range(len(row)):
                own[person] -= copies * share[person]
        for person in range(len(row)):
            own[person] *= _ZERO if row[person] == NO_CALL else weight
