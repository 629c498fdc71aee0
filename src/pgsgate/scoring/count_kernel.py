"""Each person's number of missing hard calls, in a small part of the time that a sum takes."""

import numpy as np

from pgsgate.parallel.jit import inner, kernel
from pgsgate.parallel.simd import HALF_WIDTH, WIDTH, load, load_some, store, view, zeros

MOST_ROWS = 255  # that a byte can count
_GROUP = 15  # rows that four bits can count


@inner
def _with_code(packed, at, flip):  # type: ignore[no-untyped-def]
    """The low bit of each call whose two bits `flip` makes 1."""
    calls = view(load_some(packed, at, WIDTH), np.uint16) ^ flip
    return calls & calls >> 1 & 0x5555


@inner
def _spread(found, even, odd):  # type: ignore[no-untyped-def]
    """Add counts of two bits to those of four."""
    return even + (found & 0x3333), odd + (found >> 2 & 0x3333)


@kernel
def count_code(packed: np.ndarray, rows: np.ndarray, code: int, counts: np.ndarray) -> None:
    """Add to `counts[k, b]` how many of `rows` have `code` for sample 4b + k.

    `counts` is uint8, and its rows are padded to a multiple of 64.
    """
    width, stride = packed.shape[1], counts.shape[1]
    flip = 0x5555 * (3 - code)
    for first in range(0, len(rows), _GROUP):
        starts = rows[first : first + _GROUP] * width
        threes = len(starts) // 3  # rows that two bits can count
        for at in range(0, width, WIDTH):
            even = odd = zeros(np.uint16, HALF_WIDTH)
            for n in range(threes):
                found = _with_code(packed, starts[3 * n] + at, flip)
                found = found + _with_code(packed, starts[3 * n + 1] + at, flip)
                found = found + _with_code(packed, starts[3 * n + 2] + at, flip)
                even, odd = _spread(found, even, odd)
            for n in range(3 * threes, len(starts)):
                even, odd = _spread(_with_code(packed, starts[n] + at, flip), even, odd)
            for k, part in enumerate((even, odd, even >> 4, odd >> 4)):
                to = k * stride + at
                store(counts, to, load(counts, to, WIDTH) + view(part & 0x0F0F, np.uint8))
