"""A scoring job as a sparse matrix: what each call adds to each column of sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

MISSING = 3  # the place of a missing call in `Terms.values`


@dataclass(frozen=True, eq=False)
class Terms:
    unit: np.ndarray  # whose calls are read: a variant, or a split site numbered after them all
    column: np.ndarray
    # Shape (terms, 4): for 0, 1 and 2 copies and a missing call, where NaN asks for the mean of
    # the called samples.
    values: np.ndarray
    spread: np.ndarray  # a missing call also adds this times the cohort's 2p(1 - p)

    @classmethod
    def of(
        cls,
        unit: np.ndarray,
        column: int | np.ndarray,
        values: np.ndarray,
        spread: float | np.ndarray = 0.0,
    ) -> Terms:
        return cls(unit, np.full(len(unit), column, np.int32), values, np.full(len(unit), spread))

    @classmethod
    def joined(cls, parts: Sequence[Terms]) -> Terms:
        parts = parts or [cls.of(np.empty(0, np.int64), 0, np.empty((0, 4)))]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, rows: slice | np.ndarray) -> Terms:
        return Terms(self.unit[rows], self.column[rows], self.values[rows], self.spread[rows])

    @property
    def dominance(self) -> np.ndarray:
        """How far one copy lies from halfway between none and two."""
        return self.values[:, 1] - (self.values[:, 0] + self.values[:, 2]) / 2

    def resolved(self, copies: np.ndarray, one_copy: np.ndarray) -> np.ndarray:
        """`values` with each missing call's worth settled, given means over the called by term."""
        values = self.values.copy()
        none, two, missing = values[:, 0], values[:, 2], values[:, MISSING]
        mean = none + (two - none) / 2 * copies + self.dominance * one_copy
        uncalled = np.isnan(copies)
        missing[:] = np.where(np.isnan(missing), np.where(uncalled, 0, mean), missing)
        # With no frequency at all, take the largest variance that there can be.
        missing += self.spread * np.where(uncalled, 0.5, copies * (1 - copies / 2))
        return values
