"""A chunk's calls and what each adds, kept to be summed later.

Blocks of one kind are joined, as each pass over a column's sums should add many variants.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pgsgate.core.arrays import stable_order
from pgsgate.genotypes.reader import Dosages, HardCalls, RareCalls
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.column_sums import Calls


@dataclass
class _Joined:
    matrices: list[np.ndarray]  # with room for every row of the chunk
    added: list[BlockValues] = field(default_factory=list)
    rows: int = 0


class HeldCalls:
    def __init__(self, rows: int, columns: np.ndarray) -> None:
        """`columns` are the job's numbers for the chunk's, in ascending order."""
        self._rows, self._columns = rows, columns
        self._rare: list[tuple[Calls, BlockValues]] = []
        # Hard calls by their coding, and dosages by whether they have the chance of one copy.
        self._joined: dict[tuple[int, int, int, int] | bool, _Joined] = {}

    def add(self, block: Calls, added: BlockValues) -> None:
        """As `ColumnSums.add`."""
        column = self._columns[added.column]
        if isinstance(block, RareCalls):
            self._rare.append((block, BlockValues(column, added.row, added.values)))
            return
        kind = block.copies if isinstance(block, HardCalls) else block.heterozygous is not None
        own = [matrix for matrix in vars(block).values() if isinstance(matrix, np.ndarray)]
        if kind not in self._joined:
            self._joined[kind] = _Joined([np.empty((self._rows, m.shape[1]), m.dtype) for m in own])
        joined = self._joined[kind]
        for room, matrix in zip(joined.matrices, own, strict=True):
            room[joined.rows : joined.rows + len(block)] = matrix
        joined.added.append(BlockValues(column, added.row + joined.rows, added.values))
        joined.rows += len(block)

    def blocks(self) -> list[tuple[Calls, BlockValues]]:
        return [*self._rare, *self._whole()]

    def _whole(self) -> Iterator[tuple[Calls, BlockValues]]:
        for kind, joined in self._joined.items():
            calls, *more = (matrix[: joined.rows] for matrix in joined.matrices)
            column, row, values = (
                np.concatenate([getattr(added, name) for added in joined.added])
                for name in ("column", "row", "values")
            )
            order = stable_order(column)
            yield (
                Dosages(calls, *more) if isinstance(kind, bool) else HardCalls(calls, kind),
                BlockValues(column[order], row[order], values.take(order, axis=0)),
            )
