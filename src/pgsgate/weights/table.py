"""One score's weights, in the one shape that every layer reads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgsgate.core.genome import CHROMOSOME_NAMES, Build

ALLELES = ["effect_allele", "other_allele"]
GENOTYPE_WEIGHTS = ["weight_0", "weight_1", "weight_2"]
# Reasons to be `unscorable`, each with a flag of its own in a Catalog file.
NOT_ONE_VARIANT = ("haplotype", "diplotype", "interaction")
INSERTION, DELETION = "insertion", "deletion"

# Name: (dtype, the value that stands for "not given").
COLUMNS: dict[str, tuple[str, Any]] = {
    "line": ("int64", 0),  # in the source file, 1-based
    "rsid": ("str", ""),
    "chrom": ("int8", 0),  # see core.genome
    "position": ("int64", 0),  # 1-based
    "effect_allele": ("category", ""),  # upper case
    "other_allele": ("category", ""),
    "weight": ("float64", np.nan),  # for each copy; NaN where the next three are given
    "weight_0": ("float64", np.nan),  # for 0, 1 and 2 copies: dominant, recessive, per-dosage
    "weight_1": ("float64", np.nan),
    "weight_2": ("float64", np.nan),
    "frequency": ("float64", np.nan),  # of the effect allele, frozen with the model
    "unscorable": ("category", ""),  # why no genotype can score the row, such as "haplotype"
    "indel_type": ("category", ""),  # which of its two readings an indel is, where REF was stated
}


@dataclass(frozen=True, eq=False)
class WeightTable:
    """Every row of the source, with `COLUMNS` and a RangeIndex. No step drops a row."""

    name: str
    rows: pd.DataFrame = field(repr=False)
    build: Build | None  # None only where rows are matched by rsID
    source: str = ""
    header: Mapping[str, str] = field(default_factory=dict, repr=False)
    waived: tuple[str, ...] = ()  # the artifact checks that it failed and `--allow` let through

    @classmethod
    def from_columns(cls, name: str, build: Build | None, **columns: Any) -> WeightTable:
        """A table from arrays named as in `COLUMNS`. Those left out are "not given"."""
        rows = pd.DataFrame(columns).reset_index(drop=True)
        if "line" not in rows:
            rows["line"] = rows.index + 1
        rows = rows.assign(**{k: blank for k, (_, blank) in COLUMNS.items() if k not in rows})
        return cls(name, rows[list(COLUMNS)].astype({k: v[0] for k, v in COLUMNS.items()}), build)

    @classmethod
    def of_arrays(cls, name: str, columns: dict[str, Any], *others: Any) -> WeightTable:
        """From all of `COLUMNS`, each already of its type. Nothing is copied."""
        table = cls(name, pd.DataFrame(columns, copy=False), *others)
        table._columns.update(columns)
        return table

    def __len__(self) -> int:
        return len(self.rows)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def column(self, name: str) -> Any:
        """A numpy array, or for text the pandas array. It must not be written to.

        It is kept, as pandas takes longer to hand one over than a small model takes to use it.
        """
        if name not in self._columns:
            self._columns[name] = self.rows[name].values
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {}

    def scorable(self) -> np.ndarray:
        return np.asarray(self.column("unscorable") == "")

    @property
    def lacks_build(self) -> bool:
        return self.build is None and bool(np.any(self.rows.get("position", 0)))

    def genotype_weights(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Shape (rows, 3): what 0, 1 and 2 copies of the effect allele add to the score."""
        weight = self.column("weight")[rows]
        # Each of the three lies together in memory, which is how they are read.
        weights = np.multiply.outer(np.arange(3.0), weight).T
        if len(at := np.flatnonzero(np.isnan(weight))):
            for copies, name in enumerate(GENOTYPE_WEIGHTS):
                weights[at, copies] = self.column(name)[rows][at]
        return weights

    def largest_weight(self, rows: np.ndarray | slice = slice(None)) -> float:
        """The largest in size of the finite `genotype_weights`, or 0."""
        weight = self.column("weight")[rows]
        sizes = [np.abs(weight) * 2]
        if (by_genotype := np.isnan(weight)).any():
            sizes += [np.abs(self.column(k)[rows][by_genotype]) for k in GENOTYPE_WEIGHTS]
        return float(max(size.max(initial=0, where=np.isfinite(size)) for size in sizes))


def chromosome_names(rows: pd.DataFrame) -> pd.Series:
    """Categorical, and missing where a row has no chromosome."""
    codes = pd.Index(CHROMOSOME_NAMES).get_indexer(rows["chrom"])
    return pd.Series(pd.Categorical.from_codes(codes, list(CHROMOSOME_NAMES.values())), rows.index)
