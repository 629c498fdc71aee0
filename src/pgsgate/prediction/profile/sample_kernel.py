"""Two weighted sums over each person's calls, which are (markers, people)."""

import numpy as np

from pgsgate.parallel.jit import kernel
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

_ZERO, _ONE_COPY = np.float32(0), np.float32(PER_COPY)


@kernel
def add_sums(
    calls: np.ndarray, if_missing: np.ndarray, by_copy: np.ndarray, sums: np.ndarray
) -> None:
    """`sums` (2, people) gets `if_missing` at missing calls, and `by_copy` × (call − one copy)."""
    missing, called = sums[0], sums[1]
    for marker in range(len(calls)):
        row, lacked, weight = calls[marker], if_missing[marker], by_copy[marker]
        for person in range(len(row) if lacked else 0):
            missing[person] += lacked if row[person] == NO_CALL else _ZERO
        for person in range(len(row) if weight else 0):
            beyond = np.float32(row[person]) - _ONE_COPY
            called[person] += _ZERO if row[person] == NO_CALL else weight * beyond
