"""A scoring job as a sparse matrix: what each call adds to each column of sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pgsgate.core.arrays import is_sorted, stable_order
from pgsgate.weights import moments

MISSING = 3  # the place of a missing call in `Terms.values`

# What a term adds. The two variances are added for a missing call alone, at the cohort's own
# frequency, and their `values` are the row's weights.
VALUES, VARIANCE, HAPLOID_EXTRA = range(3)


def added_variance(kind: int, weights: np.ndarray, p: np.ndarray) -> np.ndarray:
    """The diploid variance, or what being haploid adds to it. With no frequency, at 0.5."""
    p = np.nan_to_num(p, nan=0.5)
    diploid = moments.variance(weights, p)
    return diploid if kind == VARIANCE else moments.variance(weights, p, haploid=True) - diploid


@dataclass(frozen=True, eq=False)
class Terms:
    unit: np.ndarray  # whose calls are read: a variant, or a split site numbered after them all
    column: np.ndarray
    # Shape (terms, 4): for 0, 1 and 2 copies and a missing call, where NaN asks for the mean of
    # the called samples.
    values: np.ndarray
    kind: np.ndarray

    @classmethod
    def of(
        cls,
        unit: np.ndarray,
        column: int | np.ndarray,
        values: np.ndarray,
        kind: int | np.ndarray = VALUES,
    ) -> Terms:
        columns, kinds = np.full(len(unit), column, np.int32), np.full(len(unit), kind, np.int8)
        return cls(unit, columns, values, kinds)

    @classmethod
    def joined(cls, parts: Sequence[Terms]) -> Terms:
        if len(parts) == 1:
            return parts[0]
        parts = parts or [cls.of(np.empty(0, np.int64), 0, np.empty((0, 4)))]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: slice | np.ndarray) -> Terms:
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0)
        return Terms(self.unit[rows], self.column[rows], values, self.kind[rows])

    def by_unit(self) -> Terms:
        """Terms of one unit stay in their order."""
        return self if is_sorted(self.unit) else self[stable_order(self.unit)]

    @property
    def dominance(self) -> np.ndarray:
        return moments.dominance(self.values)

    def resolved(self, copies: np.ndarray, one_copy: np.ndarray) -> np.ndarray:
        """`values` with each missing call's worth settled, given means over the called by term."""
        values = self.values.copy()
        none, two, missing = values[:, 0], values[:, 2], values[:, MISSING]
        mean = none + (two - none) / 2 * copies + self.dominance * one_copy
        uncalled = np.isnan(copies)
        missing[:] = np.where(np.isnan(missing), np.where(uncalled, 0, mean), missing)
        for kind in (VARIANCE, HAPLOID_EXTRA):
            if (at := self.kind == kind).any():
                missing[at] = added_variance(kind, values[at], copies[at] / 2)
                values[at, :MISSING] = 0
        return values
