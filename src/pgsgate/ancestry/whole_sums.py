"""Sums of whole numbers over hard calls, two axes to each lane of the scoring kernel.

A panel's twelve axes so take one pass over the calls, where floats would take two.
"""

from typing import NamedTuple

import numpy as np

from pgsgate.scoring.packed_kernel import put_in_sample_order
from pgsgate.scoring.wide_kernel import BATCH, LANES, add_wide

LARGEST = 2**31 - 1  # the sum that half of a lane can hold


class PairedValues(NamedTuple):
    lanes: np.ndarray  # int64, as `add_wide` takes them
    reach: np.ndarray  # by axis: the furthest from 0 that anybody's sum can be

    @classmethod
    def of(cls, values: np.ndarray) -> "PairedValues":
        """`values` has shape (axes, variants, 4), by code."""
        axes, variants, _ = values.shape
        halves = np.zeros((-(-variants // BATCH) * BATCH, 4, 2 * LANES), np.int64)
        halves[:variants, :, :axes] = values.transpose(1, 2, 0)
        reach = np.abs(values).max(axis=2).sum(axis=1)
        if not (reach <= LARGEST).all():
            raise ValueError("The values are too large to add at once.")
        return cls((halves[..., 0::2] + (halves[..., 1::2] << 32))[None], reach)


class WholeSums:
    """Adds to `totals`, of shape (axes, people), which is complete after a last `carry`."""

    def __init__(self, totals: np.ndarray, row_bytes: int) -> None:
        self._totals, self._reach = totals, np.zeros(len(totals))
        self._pairs = np.zeros((-(-len(totals) // 2), -(-row_bytes // 32) * 128), np.int64)

    def add(self, packed: np.ndarray, values: PairedValues) -> None:
        if not values.reach.any():
            return
        if (self._reach + values.reach > LARGEST).any():
            self.carry()
        self._reach += values.reach
        rows, columns = np.arange(len(packed)), np.arange(len(self._pairs))
        add_wide(packed, rows, values.lanes, columns, self._pairs, 0, packed.shape[1])

    def carry(self) -> None:
        for number, lane in enumerate(self._pairs):
            put_in_sample_order(lane)
            pair = lane[: self._totals.shape[1]]
            low = pair.astype(np.int32)
            for total, half in zip(
                self._totals[2 * number :], (low, (pair - low) >> 32), strict=False
            ):
                total += half
        self._pairs[:], self._reach[:] = 0, 0
