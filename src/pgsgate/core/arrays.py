"""Two ways to keep work on millions of rows within the processor's cache."""

import numpy as np

BLOCK = 1 << 16  # rows


def blocks(count: int) -> list[slice]:
    """Runs of rows that cover them all. There is always one, though it may be empty."""
    return [slice(first, first + BLOCK) for first in range(0, max(count, 1), BLOCK)]


def is_sorted(keys: np.ndarray) -> bool:
    return bool((keys[1:] >= keys[:-1]).all())


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of integers. Sorting each with its place in its low bits is far faster."""
    places, bits = np.arange(len(keys)), len(keys).bit_length()
    if is_sorted(keys):
        return places
    if int(keys.max()) - int(least := keys.min()) >> 63 - bits:
        return np.argsort(keys, kind="stable")
    order = np.subtract(keys, least, dtype=np.int64)
    order <<= bits
    order |= places
    order.sort()
    order &= (1 << bits) - 1
    return order
