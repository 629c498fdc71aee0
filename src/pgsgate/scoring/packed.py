"""Counts and sums on a packed matrix: (variants, ceil(samples / 4)) bytes, lowest bits first."""

import threading
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from pgsgate.core.public import BACKGROUND
from pgsgate.parallel.shared_work import SharedWork
from pgsgate.scoring import count_kernel, packed_kernel, wide_kernel
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.wide_kernel import LANES

# Columns that use this share of the variants are cheaper to score together than apart.
_DENSE = 0.7
_WIDE = 4  # terms for each variant, from which eight columns are cheaper to sum at once


def sample_mask(included: np.ndarray) -> np.ndarray:
    """A packed row with both bits set for each included sample."""
    return np.packbits(np.repeat(included, 2), bitorder="little")


def count_codes(packed: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Shape (variants, 4): how many of the samples in `mask` have each code."""
    if mask.shape != packed.shape[1:]:
        raise ValueError("The mask does not fit the calls.")
    counts = np.zeros((len(packed), 4), np.int64)
    packed_kernel.count_codes(np.require(packed, np.uint8, ["C", "W"]), mask, counts)
    counts[:, 0] = int(np.bitwise_count(mask).sum()) // 2 - counts.sum(axis=1)
    return counts


@cache
def load_kernels() -> None:
    """On a thread, while the weights are read: numba takes 0.2 s to load its first kernel."""
    nothing = np.empty((0, 1), np.uint8), np.zeros(1, np.uint8)
    threading.Thread(target=count_codes, args=nothing, name=BACKGROUND).start()


class CodeCounts:
    """By sample, the number of rows in which it has some code. Bytes count until they are full."""

    def __init__(self, samples: int) -> None:
        self._samples, self._rows = samples, 0
        self._recent = np.zeros((4, -(-samples // 256) * 64), np.uint8)
        self._earlier: np.ndarray | int = 0

    def add(self, packed: np.ndarray, rows: np.ndarray, code: int) -> None:
        if packed.shape[1] != -(-self._samples // 4):
            raise ValueError("The counts do not fit the calls.")
        packed = np.require(packed, np.uint8, ["C", "W"])
        for first in range(0, len(rows), count_kernel.MOST_ROWS):
            some = rows[first : first + count_kernel.MOST_ROWS]
            if self._rows + len(some) > count_kernel.MOST_ROWS:
                self._earlier += self._recent.astype(np.int32)
                self._recent[:], self._rows = 0, 0
            count_kernel.count_code(packed, some, code, self._recent)
            self._rows += len(some)

    def total(self) -> np.ndarray:
        return (self._earlier + self._recent).T.ravel()[: self._samples]


class PackedSums:
    """Sums by column and sample. Until `finish`, they lie in the order that suits the kernel."""

    def __init__(self, columns: int, samples: int, shared: SharedWork | None = None) -> None:
        self._samples, self._shared = samples, shared or SharedWork()
        self._used = np.zeros(columns, bool)
        self._sums = np.zeros((columns, -(-samples // 128) * 128))

    def add(self, packed: np.ndarray, values: np.ndarray) -> None:
        """Add `values[c, v, code of sample i at variant v]` to sum `[c, i]`, for every variant."""
        if values.shape != (len(self._sums), len(packed), 4):
            raise ValueError("The values do not fit the calls.")
        self.add_terms(packed, BlockValues.of(values))

    def add_terms(self, packed: np.ndarray, terms: BlockValues) -> None:
        """The values are by code, and must be finite. A term whose values are all 0 is free."""
        terms, columns = terms.nonzero(), len(self._sums)
        if packed.shape[1] != -(-self._samples // 4):
            raise ValueError("The sums do not fit the calls.")
        if not np.isfinite(terms.values).all():
            raise ValueError("The values are not finite.")
        packed = np.require(packed, np.uint8, ["C", "W"])
        ends, used = terms.ends(columns), np.bincount(terms.row, minlength=len(packed)) > 0
        if len(used) > len(packed) or ends[-1] < len(terms.row):
            raise ValueError("The terms do not fit the calls.")
        rows, place, count = np.flatnonzero(used), used.cumsum() - 1, np.diff(ends)
        wide, dense, apart = _by_density(count, len(rows))
        self._used |= count > 0
        listed = ends, place[terms.row], terms.values
        if len(wide):
            padded = -(-len(rows) // wide_kernel.BATCH) * wide_kernel.BATCH
            values = np.zeros((-(-len(wide) // LANES), padded, 4, LANES))
            packed_kernel.lay_out(*listed, wide, values)
            self._run(wide_kernel.add_wide, packed, rows, values, wide)
        listed = ends, terms.row, terms.values
        if len(dense):
            values = np.zeros((len(dense), len(packed), 4, 1))
            packed_kernel.lay_out(*listed, dense, values)
            self._run(packed_kernel.add_values, packed, rows, values[..., 0], dense)
        if len(apart):
            self._run(packed_kernel.add_apart, packed, *listed, apart)

    def _run(self, kernel: Callable[..., None], packed: np.ndarray, *others: np.ndarray) -> None:
        self._shared(partial(kernel, packed, *others, self._sums), packed.shape[1])

    def finish(self) -> np.ndarray:
        """Shape (columns, samples). Nothing can be added afterwards."""
        sums = self._sums
        del self._sums
        for column in np.flatnonzero(self._used):
            packed_kernel.put_in_sample_order(sums[column])
        return sums[:, : self._samples]


def _by_density(count: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each column's terms: those to sum eight at once, over the same rows, and each alone."""
    columns = np.argsort(-count, kind="stable")[: np.count_nonzero(count)]
    in_eights = np.bincount(np.arange(len(columns)) // LANES, count[columns])
    wide, rest = np.split(columns, [LANES * np.count_nonzero(in_eights >= _WIDE * rows)])
    is_dense = count[rest] >= _DENSE * rows
    return wide, rest[is_dense], rest[~is_dense]


def add_packed(packed: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """`PackedSums.add` for one matrix, onto `sums` of shape (columns, samples)."""
    added = PackedSums(*sums.shape)
    added.add(packed, values)
    sums += added.finish()
