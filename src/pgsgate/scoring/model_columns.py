"""One harmonized model as columns of a job, and its results from those columns' sums."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pgsgate.core.arrays import blocks, stable_order
from pgsgate.core.genome import CHROMOSOME_NAMES, Build, X, Y, haploid_in_men
from pgsgate.io.spill import Spill, is_blank
from pgsgate.scoring.kept_calls import KeptBlock, KeptCalls
from pgsgate.scoring.split_sites import Site
from pgsgate.scoring.terms import HAPLOID_EXTRA, MISSING, VALUES, VARIANCE, Terms, added_variance
from pgsgate.validators.harmonization.result import Harmonization
from pgsgate.validators.keys import shares_key
from pgsgate.weights import moments
from pgsgate.weights.table import WeightTable

CLASSES = ("palindromic", "complemented", "lifted", "indel")
_Y_CALLED = 0.2  # of the rows on Y: arrays give women a few stray calls there


@dataclass
class JobLayout:
    """The sites and columns that the models of a job have asked for so far."""

    variants: pd.DataFrame
    build: Build
    # By person. Someone whose sex is not stated is neither.
    male: np.ndarray
    female: np.ndarray
    spill: Spill
    sites: dict[Site, int] = field(default_factory=dict)  # and each one's unit
    columns: int = 0

    def new_column(self) -> int:
        self.columns += 1
        return self.columns - 1

    def site_unit(self, site: Site) -> int:
        return self.sites.setdefault(site, len(self.variants) + len(self.sites))


class ModelColumns:
    """Arrays are by scored row unless they say otherwise.

    Rows on Y are summed apart, since who has a Y may be known only from their calls.
    """

    def __init__(self, table: WeightTable, harmonization: Harmonization, layout: JobLayout) -> None:
        self.table, self.harmonization, self._layout = table, harmonization, layout
        self._columns: dict[str, int] = {}  # each one's number in the job
        self._frozen = table.column("frequency")  # by weight row
        self._any_frozen = not is_blank(self._frozen)
        self.part_rows: dict[str, int] = {}  # filled by `score_terms`
        unit = harmonization.variant.astype(np.int64)
        counts_effect = harmonization.counts_alt.copy()
        for row, site in _split_sites(harmonization):
            unit[row], counts_effect[row] = layout.site_unit(site), True
        rows = np.flatnonzero(harmonization.scored)
        # In the order of their units, which spares sorting terms and keeps look-ups in the cache.
        self.rows = rows = rows[stable_order(unit[rows])]
        self.rows, self.unit, self._counts_effect, self.on_y = layout.spill.put(
            (rows, unit[rows], counts_effect[rows], self._of_cohort("chrom") == Y), len(rows)
        )
        self._y_columns: dict[int, int] = {}  # for a column, that of its rows on Y

    @property
    def is_plain(self) -> bool:
        """Whether each row has a unit to itself, and applies to everybody."""
        return not self.on_y.any() and not shares_key(self.unit).any()

    def score_terms(self, *, in_parts: bool) -> Iterator[Terms]:
        return map(self._y_apart, self._score_terms(in_parts))

    def _score_terms(self, in_parts: bool) -> Iterator[Terms]:
        if not in_parts:
            for at in self._in_blocks():
                yield Terms.of(self.unit[at], self._column("score"), self._values(at))
            return
        # The chromosomes' columns stand in for the score's, so they cost no further look-ups.
        chrom = self._of_cohort("chrom")
        columns = np.zeros(max(CHROMOSOME_NAMES) + 1, np.int32)
        for number, count in zip(*np.unique(chrom, return_counts=True), strict=True):
            name = f"chr{CHROMOSOME_NAMES.get(number, 'Un')}"
            columns[number], self.part_rows[name] = self._column(name), int(count)
        classes = {}
        for name in CLASSES:
            member = getattr(self.harmonization, name)[self.rows]
            self.part_rows[name] = int(member.sum())
            if member.any() and not member.all():
                classes[self._column(name)] = member
        for at in self._in_blocks():
            unit, values = self.unit[at], self._values(at)
            yield Terms.of(unit, columns[chrom[at]], values)
            for column, member in classes.items():
                yield Terms.of(unit[member[at]], column, values[member[at]])

    def missing_count_terms(self) -> Iterator[Terms]:
        for at in self._in_blocks():
            ones = if_missing(np.ones(len(at)))
            yield self._y_apart(Terms.of(self.unit[at], self._column("missing"), ones))

    def variance_terms(self) -> Iterator[Terms]:
        for name, kind, applies in self._variance_columns(self.rows):
            for at in self._in_blocks(applies) if applies.any() else ():
                rows = self.rows[at]
                p, values = self._frozen[rows], self._values(at)
                frozen = ~np.isnan(p)
                weights = self.table.genotype_weights(rows[frozen])
                values[frozen] = if_missing(added_variance(kind, weights, p[frozen]))
                kinds = np.where(frozen, VALUES, kind)
                yield self._y_apart(Terms.of(self.unit[at], self._column(name), values, kinds))

    def _in_blocks(self, among: np.ndarray | None = None) -> list[np.ndarray]:
        """Places among the scored rows."""
        places = np.arange(len(self.rows)) if among is None else np.flatnonzero(among)
        return [places[block] for block in blocks(len(places))]

    def _y_apart(self, terms: Terms) -> Terms:
        if not self.on_y.any():
            return terms
        on_y, column = np.isin(terms.unit, self.unit[self.on_y]), terms.column.copy()
        for number in np.unique(column[on_y]).tolist():
            if number not in self._y_columns:
                self._y_columns[number] = self._layout.new_column()
            column[on_y & (terms.column == number)] = self._y_columns[number]
        return replace(terms, column=column)

    def has_y(self, sums: np.ndarray) -> np.ndarray:
        """By person: from their stated sex, or else from their calls."""
        if not self.on_y.any():
            return self._layout.male
        called = 1 - np.rint(sums[self._y_columns[self._columns["missing"]]]) / self.on_y.sum()
        return self._layout.male | ((called > _Y_CALLED) & ~self._layout.female)

    def share_missing(self, sums: np.ndarray) -> np.ndarray:
        """By person, of the scored rows that apply to them."""
        rows = len(self.rows) - self.on_y.sum() * ~self.has_y(sums)
        return np.rint(self._sum("missing", sums)) / np.maximum(rows, 1)

    def _sum(self, name: str, sums: np.ndarray) -> np.ndarray:
        number = self._columns[name]
        if number not in self._y_columns:
            return sums[number]
        return sums[number] + sums[self._y_columns[number]] * self.has_y(sums)

    def _values(self, at: np.ndarray) -> np.ndarray:
        """By copies of the allele that the cohort counts, and then for a missing call."""
        rows, counts_effect = self.rows[at], self._counts_effect[at]
        weights, values = self.table.genotype_weights(rows), np.empty((len(rows), 4))
        for copies in range(3):
            values[:, copies] = np.where(counts_effect, weights[:, copies], weights[:, 2 - copies])
        values[:, MISSING] = (
            moments.mean(weights, self._frozen[rows]) if self._any_frozen else np.nan
        )
        return values

    def results(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """This model's columns by name, always with `score`."""
        own = {name: self._sum(name, sums) for name in self._columns}
        if "score" not in own:
            chromosomes = (part for name, part in own.items() if name.startswith("chr"))
            own["score"] = sum(chromosomes, np.zeros(sums.shape[1]))
            for name in CLASSES:
                if name not in own and getattr(self.harmonization, name).any():
                    own[name] = own["score"]
        return own

    def effect_frequency(self, copies: np.ndarray) -> np.ndarray:
        """By weight row, from the units' mean copies."""
        frequency, counted = np.full(len(self.table), np.nan), copies[self.unit] / 2
        frequency[self.rows] = np.where(self._counts_effect, counted, 1 - counted)
        return frequency

    def units_of(self, rows: np.ndarray) -> np.ndarray:
        """Of these weight rows; -1 for one that is not scored."""
        return self._at(rows, self.unit, -1)

    def kept_calls(self, rows: np.ndarray, ids: pd.Index, blocks: list[KeptBlock]) -> KeptCalls:
        chrom, position = (self._at(rows, self._of_cohort(k), 0) for k in ("chrom", "position"))
        on_x = haploid_in_men(chrom, position, self._layout.build) & (chrom == X)
        counts_effect = self._at(rows, self._counts_effect, True)
        return KeptCalls(ids, self.units_of(rows), counts_effect, chrom, position, on_x, blocks)

    def _at(self, rows: np.ndarray, by_scored_row: np.ndarray, otherwise: int) -> np.ndarray:
        by_row = np.full(len(self.table), otherwise, by_scored_row.dtype)
        by_row[self.rows] = by_scored_row
        return by_row[rows]

    def absent_as_missing(self, has_y: np.ndarray) -> dict[str, np.ndarray]:
        """What the rows that are not scored add to each column, if taken as missing calls."""
        lost, on_y = ~self.harmonization.scored, self.table.column("chrom") == Y
        for_all, for_men = self._as_missing(lost & ~on_y), self._as_missing(lost & on_y)
        return {name: added + for_men[name] * has_y for name, added in for_all.items()}

    def _as_missing(self, lost: np.ndarray) -> dict[str, float]:
        weights, p = self.table.genotype_weights(lost), self._frozen[lost]
        added = {"score": np.nansum(moments.mean(weights, p)), "missing": lost.sum()}
        for name, kind, at in self._variance_columns(lost):
            added[name] = np.nansum(added_variance(kind, weights[at], p[at]))
        return added

    def _variance_columns(self, rows: np.ndarray) -> list[tuple[str, int, np.ndarray]]:
        """Each column's name, kind and share of these weight rows. A man's is the sum of both."""
        chrom, position = (self.table.rows[k].to_numpy(copy=True) for k in ("chrom", "position"))
        # The cohort places the rows that were matched by rsID.
        chrom[self.rows], position[self.rows] = map(self._of_cohort, ("chrom", "position"))
        haploid = haploid_in_men(chrom[rows], position[rows], self._layout.build)
        return [("variance", VARIANCE, np.ones_like(haploid)), ("male", HAPLOID_EXTRA, haploid)]

    def _of_cohort(self, column: str) -> np.ndarray:
        return self._layout.variants[column].to_numpy()[self.harmonization.variant[self.rows]]

    def _column(self, name: str) -> int:
        if name not in self._columns:
            self._columns[name] = self._layout.new_column()
        return self._columns[name]


def _split_sites(harmonization: Harmonization) -> Iterator[tuple[int, Site]]:
    rivals = harmonization.rivals
    sites: dict[int, list[tuple[int, bool]]] = {}
    for row, *rival in zip(
        rivals.row.tolist(), rivals.variant.tolist(), rivals.counts_alt.tolist(), strict=True
    ):
        own = (int(harmonization.variant[row]), bool(harmonization.counts_alt[row]))
        sites.setdefault(row, [own]).append((rival[0], rival[1]))
    return ((row, tuple(site)) for row, site in sites.items())


def if_missing(value: np.ndarray) -> np.ndarray:
    values = np.zeros((len(value), 4))
    values[:, MISSING] = value
    return values
