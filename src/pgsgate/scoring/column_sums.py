"""Each column's sum for each of a file's samples, from calls of any kind."""

from collections import defaultdict
from dataclasses import replace
from functools import partial, reduce
from operator import iadd

import numpy as np

from pgsgate.genotypes.reader import Dosages, HardCalls, RareCalls
from pgsgate.parallel.shared_work import SharedWork
from pgsgate.scoring import dosage_kernel, packed, rare_kernel
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.terms import MISSING

Calls = HardCalls | Dosages | RareCalls


class ColumnSums:
    def __init__(self, columns: int, samples: int, shared: SharedWork | None = None) -> None:
        self._shape, self._shared = (columns, samples), shared or SharedWork()
        self._of_calls: packed.PackedSums | None = None
        self._unpacked: np.ndarray | None = None
        # By column, for those that only count missing hard calls.
        self._counts: dict[int, packed.CodeCounts] = defaultdict(
            partial(packed.CodeCounts, samples)
        )
        self._for_all = np.zeros((columns, 1))  # what the usual calls add

    def add(self, block: Calls, added: BlockValues) -> None:
        """`added` is by copies, and then for a missing call."""
        if isinstance(block, HardCalls):
            self._add_hard_calls(block, added)
        elif isinstance(block, RareCalls):
            self._add_rare_calls(block, added)
        else:
            one_copy = block.dosage if block.heterozygous is None else block.heterozygous
            terms = added.column, added.row, added.values, self._unpacked_sums()
            kernel = partial(dosage_kernel.add_terms, block.dosage, one_copy, *terms)
            self._shared(kernel, self._shape[1])

    def finish(self) -> np.ndarray:
        """Shape (columns, samples). Nothing can be added afterwards."""
        parts = [] if self._of_calls is None else [self._of_calls.finish()]
        parts += [] if self._unpacked is None else [self._unpacked]
        sums = reduce(iadd, parts or [np.zeros(self._shape)])
        while self._counts:
            column, counts = self._counts.popitem()
            sums[column] += counts.total()
        return iadd(sums, self._for_all) if self._for_all.any() else sums

    def _unpacked_sums(self) -> np.ndarray:
        if self._unpacked is None:
            self._unpacked = np.zeros(self._shape)
        return self._unpacked

    def _add_hard_calls(self, block: HardCalls, added: BlockValues) -> None:
        # A column that only counts missing calls has a quicker kernel.
        sums_more = (added.values != (0, 0, 0, 1)).view(np.uint32)[:, 0] != 0
        counting = np.bincount(added.column, sums_more, self._shape[0]) == 0
        ends = added.ends(self._shape[0])
        for column in np.flatnonzero(counting & (np.diff(ends) > 0)).tolist():
            rows = added.row[ends[column] : ends[column + 1]]
            self._counts[column].add(block.packed, rows, block.copies.index(-1))
        added = added.only(~counting[added.column])
        by_code = [MISSING if copies < 0 else copies for copies in block.copies]
        self._of_calls = self._of_calls or packed.PackedSums(*self._shape, self._shared)
        self._of_calls.add_terms(block.packed, replace(added, values=added.values.take(by_code, 1)))

    def _add_rare_calls(self, block: RareCalls, added: BlockValues) -> None:
        usual = added.values[np.arange(len(added.row)), block.usual[added.row]]
        self._for_all[:, 0] += np.bincount(added.column, usual, self._shape[0])
        unusual = added.column, added.row, added.values - usual[:, None]
        rare_kernel.add_listed(block.ends, block.entries, *unusual, self._unpacked_sums())
