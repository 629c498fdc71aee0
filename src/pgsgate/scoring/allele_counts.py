"""Genotypes in a DataFrame: a row for each person, and a column of counts for each weight row.

The counts are of the effect allele, so there is nothing to lift or harmonize.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import DATA_FRAME, InputError
from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.genotypes.reader import Dosages, FileSamples, GenotypeFile, HardCalls, Wanted
from pgsgate.validators.harmonization.result import Harmonization, Rivals
from pgsgate.weights.table import WeightTable

_COMPLEMENTS = dict(zip("ACGT", "TGCA", strict=True))


def variant_names(table: WeightTable) -> pd.Series:
    """Each row's column: its rsID where that is its own, else `chrom:position:other:effect`."""
    rows = table.rows
    rsid = rows["rsid"]
    shared = rows[rsid.duplicated(keep=False) & (rsid != "")]
    ambiguous = _long_names(shared).groupby(shared["rsid"]).transform("nunique") > 1
    by_place = (rsid == "") | ambiguous.reindex(rows.index, fill_value=False)
    return rsid.mask(by_place, _long_names(rows[by_place]))


def _long_names(rows: pd.DataFrame) -> pd.Series:
    site = rows["chrom"].map(CHROMOSOME_NAMES).astype(str) + ":" + rows["position"].astype(str)
    alleles = ":" + rows["other_allele"].astype(str) + ":" + rows["effect_allele"].astype(str)
    return site.where(rows["position"] > 0, rows["rsid"]).fillna(rows["rsid"]) + alleles


class AlleleCounts(GenotypeFile):
    """A column that is absent is a missing call for everybody.

    An rsID's column counts the effect allele of the first of `weights` to have that rsID, also
    where PC loadings or later weights are for the other allele.
    """

    def __init__(self, frame: pd.DataFrame, weights: Sequence[WeightTable] = ()) -> None:
        self.path, self._frame, self._weights = Path(DATA_FRAME), frame, weights
        self.samples = FileSamples(frame.index, np.zeros(len(frame), bool))
        self._counts = np.empty((0, len(frame)), np.float32)
        if frame.columns.has_duplicates:
            twice = str(frame.columns[frame.columns.duplicated()][0])
            problem = "The column appears twice."
            raise InputError(problem, remedy="Keep one.", file=self.path, column=twice)

    def as_genotypes(self) -> Genotypes:
        return Genotypes((self,), self.samples.ids, (None,))

    def match(self, tables: Sequence[WeightTable]) -> tuple[pd.DataFrame, list[Harmonization]]:
        """A variant for each row of each table, in turn, and each table's pointers to them."""
        columns, swapped = zip(*map(self._columns, tables), strict=True)
        used, records = np.unique(np.concatenate(columns), return_inverse=True)
        self._counts = np.full((len(used), len(self._frame)), np.nan, np.float32)
        self._counts[used >= 0] = self._checked(self._frame.iloc[:, used[used >= 0]]).T
        sites = pd.concat([table.rows[["chrom", "position"]] for table in tables])
        firsts = np.cumsum([0, *map(len, tables)])
        matched = list(map(_as_named, tables, firsts, swapped))
        return sites.reset_index(drop=True).assign(record=records, file=0), matched

    def _columns(self, table: WeightTable) -> tuple[np.ndarray, np.ndarray]:
        """Each row's column, or -1, and whether that counts the row's other allele."""
        names, columns = variant_names(table), self._frame.columns
        found = columns.get_indexer(pd.Index(names))
        swapped = (found >= 0) & self._counts_other_allele(table, names)
        if (unnamed := found < 0).any():
            found[unnamed] = columns.get_indexer(pd.Index(_long_names(table.rows[unnamed])))
        found[(table.rows["unscorable"] != "").to_numpy()] = -1
        if found.max() < 0:
            raise InputError(
                f"No column is named for a variant of {table.name}.",
                remedy=f"Name the columns of effect-allele counts like {names.iloc[0]}.",
                file=self.path,
            )
        return found, swapped

    def _counts_other_allele(self, table: WeightTable, names: pd.Series) -> np.ndarray:
        if not self._weights or table is self._weights[0]:
            return np.zeros(len(table), bool)
        counted = self._counted_alleles.reindex(names).to_numpy()
        effect, other = (table.rows[n].astype(str) for n in ("effect_allele", "other_allele"))
        # A SNP's weight may be written for the other strand. An A/T or C/G SNP is taken as written.
        is_other = (other == counted) | (other.map(_COMPLEMENTS) == counted)
        return (is_other & (effect != counted)).to_numpy()

    @cached_property
    def _counted_alleles(self) -> pd.Series:
        """By column name."""
        rows = [
            t.rows["effect_allele"].astype(str).set_axis(variant_names(t)) for t in self._weights
        ]
        alleles = pd.concat(rows)
        return alleles[~alleles.index.duplicated()]

    def _checked(self, columns: pd.DataFrame) -> np.ndarray:
        remedy = "Give copies of the effect allele, and leave a missing call as NaN."
        counts = None
        with suppress(TypeError, ValueError):  # whose message quotes somebody's cell
            counts = columns.to_numpy(float, na_value=np.nan)
        if counts is None:
            raise InputError("Allele counts must be numbers.", remedy=remedy, file=self.path)
        if (outside := ((counts < 0) | (counts > 2)).any(axis=0)).any():
            column = str(columns.columns[outside.argmax()])
            problem = "A value is outside 0 to 2."
            raise InputError(problem, remedy=remedy, file=self.path, column=column)
        return counts

    def find(self, wanted: Wanted | None) -> pd.DataFrame:
        raise TypeError("Columns of counts are found by name, with `match`.")

    def read(
        self, variants: pd.DataFrame, *, heterozygous: bool = False
    ) -> Iterator[HardCalls | Dosages]:
        yield Dosages(self._counts[variants["record"]])


def _as_named(table: WeightTable, first: int, swapped: np.ndarray) -> Harmonization:
    reason = table.rows["unscorable"].astype(str)
    scorable, no = (reason == "").to_numpy(), np.zeros(len(table), bool)
    variant = np.where(scorable, first + np.arange(len(table)), -1)
    status = pd.Categorical(reason.mask(scorable, "matched")).add_categories("no_calls")
    no_rivals = Rivals(variant[:0], variant[:0], no[:0])
    return Harmonization(status, variant, scorable & ~swapped, no_rivals, no, no, no, no)
