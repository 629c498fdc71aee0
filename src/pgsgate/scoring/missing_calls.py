"""Who lacks many of a model's calls.

A count of every model's missing calls would double the work of scoring. So each count covers a
random sample of a model's variants, and a model is counted in full only where that leaves somebody
in doubt.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pgsgate.scoring.model_columns import JobLayout, ModelColumns, if_missing
from pgsgate.scoring.plan import Sums
from pgsgate.scoring.terms import Terms

MOST_MISSING = 0.5  # of a model's scored rows, for `score` to give a sum
_SUSPECT = 0.05  # of the calls: a share that genotyping seldom loses
_SAMPLED, _FEWEST_SAMPLED = 1 / 32, 256
_MARGIN = 0.25  # 256 rows stray so far from a person's share with a chance of 1e-14 (Hoeffding)


class MissingCalls:
    def __init__(self, layout: JobLayout, *, each: bool) -> None:
        """With `each`, every model is counted in full."""
        self._layout, self._each = layout, each
        # The same for models that overlap.
        self._lots = np.random.default_rng(0).random(len(layout.variants) + len(layout.sites))
        self._columns: dict[bytes, int] = {}  # by sample, which models of the same variants share
        self._sampled: dict[ModelColumns, tuple[int, int]] = {}  # its column, and the rows in that
        self._in_full: list[ModelColumns] = []

    def terms(self, model: ModelColumns) -> Iterator[Terms]:
        if self._each or not model.is_plain:
            self._in_full.append(model)
            yield from model.missing_count_terms()
            return
        units = np.sort(_sample(model.unit, self._lots))
        if (sample := hashlib.sha256(units.data).digest()) not in self._columns:
            self._columns[sample] = self._layout.new_column()
            yield _counting(units, self._columns[sample])
        self._sampled[model] = self._columns[sample], len(units)

    def with_many(self, total: Sums) -> np.ndarray:
        """The places of the people who lack more calls than is usual."""
        rows, nobody = dict(self._sampled.values()), np.zeros(total.sums.shape[1])
        many = sum((total.sums[column] for column in rows), nobody) > _SUSPECT * sum(rows.values())
        for model in self._layout.spill.each(self._in_full):
            many |= model.share_missing(total.sums) > _SUSPECT
        return np.flatnonzero(many)

    def too_sparse(
        self, total: Sums, count: Callable[[Iterable[Terms], int], Sums]
    ) -> dict[ModelColumns, np.ndarray]:
        """Who lacks over `MOST_MISSING`. `count` reads the genotypes again, for so many columns."""
        each = self._layout.spill.each
        found = {m: m.share_missing(total.sums) > MOST_MISSING for m in each(self._in_full)}
        doubtful = []
        for model, (column, rows) in self._sampled.items():
            missing, margin = np.rint(total.sums[column]), _MARGIN * (rows < len(model.unit))
            found[model] = missing > (MOST_MISSING + margin) * rows
            if ((missing > (MOST_MISSING - margin) * rows) & ~found[model]).any():
                doubtful.append(model)
        if doubtful:
            terms = (_counting(model.unit, n) for n, model in enumerate(each(doubtful)))
            for model, missing in zip(doubtful, count(terms, len(doubtful)).sums, strict=True):
                found[model] = np.rint(missing) > MOST_MISSING * len(model.unit)
        return found


def _counting(units: np.ndarray, column: int) -> Terms:
    return Terms.of(units, column, if_missing(np.ones(len(units))))


def _sample(units: np.ndarray, lots: np.ndarray) -> np.ndarray:
    size = max(int(_SAMPLED * len(units)), _FEWEST_SAMPLED)
    return units if len(units) <= size else units[np.argpartition(lots[units], size)[:size]]
