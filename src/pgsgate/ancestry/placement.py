"""Each person's place on a panel's axes, by least squares over the variants that they have called.

Summing loadings would pull someone with missing variants towards the origin. Least squares does
not: their place is only less certain, and that is passed on.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.ancestry.axis_sums import AxisSums
from pgsgate.ancestry.inbreeding import (
    allele_excess,
    allele_products,
    least_inbreeding,
    on_the_pcs,
    standardized,
)
from pgsgate.ancestry.kernels import least_squares
from pgsgate.ancestry.projection import PANEL_LOADINGS, loading_tables
from pgsgate.core.errors import Refused
from pgsgate.core.genome import Build
from pgsgate.evidence.coverage import Coverage
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.parallel.workers import Compute
from pgsgate.scoring.allele_counts import AlleleCounts
from pgsgate.validators.coverage.causes import OF_A_PANEL, assess_overlap
from pgsgate.validators.coverage.variants_only import MOST_PEOPLE, refuse_variants_only
from pgsgate.validators.harmonization.harmonize import find_variants, harmonize
from pgsgate.validators.liftover.lift import to_build

PCS = [f"pc{number}" for number in range(1, 11)]
# The loadings are those of `projection`, with one more axis, at right angles to the PCs. It counts
# the panel's minor alleles. People of an ancestry that the panel lacks can fall anywhere on its
# PCs, but they often carry more of these.
MINOR_ALLELES = "minor_alleles"
AXES = [*PCS, MINOR_ALLELES]

_ENOUGH_VARIANTS, _ENOUGH_SHARE = 1000, 0.25  # either will do
_WELL_CALLED = 0.9
_ALLELES_UNIT = 2.0**16
_LOADING_UNIT, _PRODUCT_UNIT = 2.0**24, 2.0**30  # a unit axis's products add up to 1 at most


@dataclass(frozen=True, eq=False)
class Places:
    """A row for each person and a column for each of `AXES`. NaN for someone with too few calls."""

    position: np.ndarray
    noise: np.ndarray  # the variance that missing variants add to it
    inbreeding: np.ndarray  # by person: see `least_inbreeding` and `allele_excess`
    imputation_quality: np.ndarray  # by person: the most that the r² of their dosages can be

    @property
    def pcs(self) -> np.ndarray:
        return self.position[:, : len(PCS)]

    @property
    def placed(self) -> np.ndarray:
        return ~np.isnan(self.position[:, 0])

    def __getitem__(self, people: np.ndarray | slice) -> "Places":
        return Places(*(values[people] for values in vars(self).values()))


def fewest_calls(loadings: pd.DataFrame) -> int:
    return min(_ENOUGH_VARIANTS, int(np.ceil(_ENOUGH_SHARE * on_the_pcs(loadings).sum())))


def allele_sd(frequency: np.ndarray) -> np.ndarray:
    """Of a person's copies, as a column."""
    return np.sqrt(2 * frequency * (1 - frequency))[:, None]


def sampling_sd(loadings: pd.DataFrame) -> np.ndarray:
    """By axis: the SD that chance alone gives people of one population who lack no variant."""
    sd = allele_sd(loadings["frequency"].to_numpy())
    return np.linalg.norm(loadings[AXES].to_numpy() * sd, axis=0)


def place(
    loadings: pd.DataFrame,
    genotypes: Genotypes,
    build: Build,
    chain: Path | None = None,
    compute: Compute | None = None,
) -> tuple[Places, Coverage]:
    """Lift and harmonize the loadings as any weights are, and place everybody.

    Raises `Refused` if nobody has enough of the variants.
    """
    original = loading_tables(loadings, 1)[0]
    if isinstance(counts := genotypes.files[0], AlleleCounts):
        table = replace(original, name=f"the model's table {PANEL_LOADINGS}")
        variants, (match,) = counts.match([table])
    else:
        table = to_build(original, build, chain, subject="The panel's variants are")
        variants = find_variants([table], genotypes.find)
        match = harmonize(table, variants, knows_ref=genotypes.knows_ref)
    least, used = fewest_calls(loadings), np.unique(match.variant[match.scored])
    unlisted = (match.status == "absent").sum() / max(len(used), 1)
    in_files = used[:0] if isinstance(counts, AlleleCounts) else used
    look_at = partial(refuse_variants_only, genotypes, variants, in_files, unlisted=unlisted)
    if few := len(genotypes.ids) <= MOST_PEOPLE or len(used) < least:
        look_at(np.arange(len(genotypes.ids)))
    explained = least / len(table) if match.scored.sum() < least else 0
    coverage = assess_overlap(
        table,
        match,
        genotypes.find,
        original=original,
        chain=chain,
        minimum=explained,
        wording=OF_A_PANEL,
    )
    if coverage.scored < least:
        problem = f"the genotypes have {coverage.scored:,} of the panel's {len(table):,} variants"
        raise _too_little_overlap(problem, least, genotypes, coverage.likely_causes)

    frequency, scale = loadings["frequency"].to_numpy(), sampling_sd(loadings)
    by_copy = loadings[AXES].to_numpy() / scale
    unit_axes, (rows, columns) = by_copy * allele_sd(frequency), np.tril_indices(len(AXES))
    products = np.rint(unit_axes[:, rows] * unit_axes[:, columns] * _PRODUCT_UNIT)
    common = on_the_pcs(loadings)
    if_missing = np.column_stack([products, ~common, common]).astype(np.int32)
    slope, centre = (np.rint(by_copy.T * times * _LOADING_UNIT) for times in (1, 2 * frequency))
    values = slope[:, :, None] * np.arange(3) - centre[:, :, None]
    off_axes = [
        terms(np.arange(3), frequency) * counted[:, None] * _ALLELES_UNIT
        for terms, counted in ((allele_products, common), (standardized, ~common))
    ]
    values = np.concatenate([values, np.rint(off_axes)])

    everybody, chosen = _unfiltered(genotypes)
    sums = AxisSums(values, if_missing, len(everybody.ids))
    called, missing = sums.of(everybody, variants, match, compute or Compute())
    whole = if_missing[match.scored].sum(axis=0, dtype=np.int64)
    position = np.multiply(called[:, :-2], _PRODUCT_UNIT / _LOADING_UNIT, order="C")
    homozygosity, rare_alleles = called[:, -2:].T / _ALLELES_UNIT
    lost_variance = sums.lost_variance
    del sums, called
    least_squares(whole, missing, position)
    explained_by_place = sum(axis**2 for axis in position.T) / (2 * common.sum())
    position *= scale
    rare_calls, calls = (whole[-2:] - missing[:, len(whole) - 2 : len(whole)]).T
    position[calls < least] = np.nan
    if not few:
        look_at(np.flatnonzero(calls[chosen] < _WELL_CALLED * whole[-1]))
    diagonal = np.flatnonzero(rows == columns)
    noise = _PRODUCT_UNIT / np.maximum(whole[diagonal] - missing[:, diagonal], 1)
    noise -= 1
    noise *= scale**2
    inbreeding = least_inbreeding(homozygosity / np.maximum(calls, 1) - explained_by_place, calls)
    inbreeding += allele_excess(rare_alleles, rare_calls)
    variance = allele_sd(frequency)[match.scored] ** 2
    quality = 1 - lost_variance / np.maximum((calls + rare_calls) * variance.mean(), 1)
    places = Places(position, noise, inbreeding, quality)[chosen]
    if not places.placed.any():
        problem = f"nobody has calls at enough of the panel's {len(table):,} variants"
        raise _too_little_overlap(problem, least, genotypes, ())
    return places, coverage


def _unfiltered(genotypes: Genotypes) -> tuple[Genotypes, np.ndarray | slice]:
    """Placing all of the samples and then choosing is faster than unpacking their calls."""
    ids, chosen = genotypes.files[0].samples.ids, genotypes.places[0]
    if chosen is None or not all(file.samples.ids is ids for file in genotypes.files):
        return genotypes, slice(None)
    return Genotypes(genotypes.files, ids, (None,) * len(genotypes.files)), chosen


def _too_little_overlap(
    problem: str, least: int, genotypes: Genotypes, causes: tuple[str, ...]
) -> Refused:
    lines = [f"Too little overlap: {problem}, and placing a person takes {least:,}."]
    remedy = (
        f"Add columns for the variants of the model's table {PANEL_LOADINGS}."
        if isinstance(genotypes.files[0], AlleleCounts)
        else "Nothing was written. Check the genotypes' build, give genotypes from the whole "
        "genome, or build the panel on this platform's variants with `pgsgate panel --sites`."
    )
    return Refused(
        "\n  ".join(lines + [f"Likely cause: {cause}" for cause in causes]) + "\n ",
        remedy=remedy,
        file=genotypes.files[0].path,
        code="coverage",
    )
