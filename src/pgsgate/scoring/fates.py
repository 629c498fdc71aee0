"""Each weight row's fate: a table that can be far larger than memory, and is made in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.io.files import StrPath
from pgsgate.io.spill import Spill
from pgsgate.io.table_writer import write_slices
from pgsgate.parallel.progress import counted
from pgsgate.parallel.workers import Progress
from pgsgate.scoring.engine import ModelScores
from pgsgate.validators.alleles import with_coded_alleles
from pgsgate.weights.table import ALLELES, WeightTable

_PIECE = 1 << 14  # rows
_CHROMOSOMES = pa.array(CHROMOSOME_NAMES.values(), pa.large_string())
_PLACES = pd.Index(CHROMOSOME_NAMES).get_indexer(pd.RangeIndex(max(CHROMOSOME_NAMES) + 1))

Piece = tuple[int, int]  # a model, and the first of its rows


@dataclass(frozen=True, eq=False)
class Fates:
    names: Sequence[str]
    tables: Sequence[WeightTable]  # as they were read, before any liftover
    models: Sequence[ModelScores]
    variants: pd.DataFrame  # the cohort's

    def frame(self) -> pd.DataFrame:
        rows = pa.concat_tables(map(self._piece, self._pieces()))
        positions = dict.fromkeys(["position", "cohort_position"], "Int64")
        return rows.to_pandas().astype(positions | {"cohort_ref": "str", "cohort_alt": "str"})

    def write(self, path: StrPath, spill: Spill, progress: Progress | None) -> None:
        pieces = self._gathered()
        names = self._piece((0, len(self.tables[0]))).column_names
        write_slices(
            path,
            names,
            lambda some: pa.concat_tables(map(self._piece, some)),
            spill.each(counted(pieces, len(pieces), progress)),
            compiled=True,
        )

    def _pieces(self) -> Iterator[Piece]:
        for number, table in enumerate(self.tables):
            yield from ((number, first) for first in range(0, len(table), _PIECE))

    def _gathered(self) -> list[list[Piece]]:
        """Small models are written together, as each write has a cost of its own."""
        gathered: list[list[Piece]] = []
        filled = _PIECE
        for number, first in self._pieces():
            if filled >= _PIECE // 2:
                gathered.append([])
                filled = 0
            gathered[-1].append((number, first))
            filled += len(self.tables[number]) - first
        return gathered

    def _piece(self, piece: Piece) -> pa.Table:
        number, first = piece
        own, model, at = (
            self.tables[number].column,
            self.models[number],
            slice(first, first + _PIECE),
        )
        variant, chrom = model.harmonization.variant[at], _PLACES[own("chrom")[at]]
        position, record = own("position")[at], pa.array(variant, mask=variant < 0)
        name = pa.array([self.names[number]], pa.large_string())
        return pa.table(
            {
                "model": pa.DictionaryArray.from_arrays(np.zeros(len(variant), np.int32), name),
                "line": own("line")[at],
                "rsid": pa.array(own("rsid"))[at],
                "chrom": pa.DictionaryArray.from_arrays(chrom, _CHROMOSOMES, mask=chrom < 0),
                "position": pa.array(position, mask=position == 0),
                **{name: _labels(own(name), at) for name in ALLELES},
                "weight": pa.array(own("weight")[at], from_pandas=True),
                "status": _labels(model.harmonization.status, at),
                "scored": variant >= 0,
                **{f"cohort_{name}": column.take(record) for name, column in self._cohort.items()},
                "effect_frequency": pa.array(model.effect_frequency[at].round(7), from_pandas=True),
                "call_rate": pa.array(model.call_rate[at].round(7), from_pandas=True),
            }
        )

    @cached_property
    def _cohort(self) -> dict[str, pa.Array]:
        # Rows are taken in the weights' order, and small codes are found in the cache.
        coded = with_coded_alleles(self.variants.astype({"id": "str", "position": "int64"}))
        return {name: pa.array(coded[name]) for name in ("id", "position", "ref", "alt")}


def _labels(column: pd.Categorical, at: slice) -> pa.DictionaryArray:
    labels = pa.array(column.categories.array, pa.large_string())
    return pa.DictionaryArray.from_arrays(column.codes[at].astype(np.int32), labels, safe=False)
