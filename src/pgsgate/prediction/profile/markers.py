"""The rows of a model at which people are profiled: its heaviest, and a sample of the rest.

The choice follows from weights and positions alone, so it is the same in every cohort and after
a calibration. Stored profiles rely on that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.weights.table import WeightTable

MOST_MARKERS, _HEAVIEST = 2048, 768


@dataclass(frozen=True, eq=False)
class Markers:
    rows: np.ndarray  # of the model, ascending
    table: WeightTable  # those rows
    stands_for: np.ndarray  # how many of the model's rows each represents

    @cached_property
    def names(self) -> pd.Index:
        """Unique, and without spaces."""
        rows = self.table.rows
        site = rows["chrom"].map(CHROMOSOME_NAMES).fillna("") + ":" + rows["position"].astype(str)
        alleles = ":" + rows["other_allele"].astype(str) + ":" + rows["effect_allele"].astype(str)
        names = (site.where(rows["position"] > 0, rows["rsid"]) + alleles).str.replace(" ", "_")
        repeat = names.groupby(names).cumcount()  # as a dominant and a recessive row may
        return pd.Index(names.where(repeat == 0, names + "/" + repeat.astype(str)))

    @cached_property
    def palindromic(self) -> np.ndarray:
        rows = self.table.rows
        pairs = rows["effect_allele"].astype(str) + rows["other_allele"].astype(str)
        return pairs.isin(("AT", "TA", "CG", "GC")).to_numpy()

    @cached_property
    def weights(self) -> np.ndarray:
        """For each copy of the effect allele."""
        by_copies = np.nan_to_num(self.table.genotype_weights())
        return (by_copies[:, 2] - by_copies[:, 0]) / 2


def choose_markers(table: WeightTable) -> Markers:
    rows, weight = np.flatnonzero(table.scorable()), table.rows["weight"].to_numpy()
    stands_for = np.ones(len(rows))
    if len(rows) > MOST_MARKERS:
        two_copies = table.rows["weight_2"].to_numpy()
        size = np.abs(np.where(np.isnan(weight), two_copies / 2, weight))[rows]
        lots = pd.util.hash_array(size.view(np.int64) + table.rows["position"].to_numpy()[rows]) | 1
        lots[np.argpartition(size, -_HEAVIEST)[-_HEAVIEST:]] = 0
        chosen = np.sort(np.argpartition(lots, MOST_MARKERS)[:MOST_MARKERS])
        others = (len(rows) - _HEAVIEST) / (MOST_MARKERS - _HEAVIEST)
        rows, stands_for = rows[chosen], np.where(lots[chosen] == 0, 1, others)
    sample = table.rows.take(rows).reset_index(drop=True)
    return Markers(rows, WeightTable(table.name, sample, table.build), stands_for)


def as_text(values: np.ndarray) -> str:
    return " ".join(str(round(value)) for value in (1000 * values).tolist())


def from_text(text: str) -> np.ndarray:
    return np.array(text.split(), float) / 1000
