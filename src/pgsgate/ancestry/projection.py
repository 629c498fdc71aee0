"""A person's place on a model's own PC axes, from its stored loadings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.ancestry.inbreeding import (
    allele_excess,
    allele_products,
    least_inbreeding,
    on_the_pcs,
    standardized,
)
from pgsgate.core.record import digest_of
from pgsgate.model.spec import PgsModel
from pgsgate.weights import moments
from pgsgate.weights.table import GENOTYPE_WEIGHTS, WeightTable

# The table has these columns, `build`, and pc1, pc2...: PC = Σ loading × (copies − 2 × frequency).
LOADINGS = "pc_loadings"
VARIANT_COLUMNS = ["rsid", "chrom", "position", "effect_allele", "other_allele", "frequency"]

# A model with a panel has these in its place: the same with one more axis, and the panel's groups.
PANEL_LOADINGS, PANEL_GROUPS = "panel_loadings", "panel_groups"

# The share of an axis that a person's calls must cover for them to be placed on it.
MIN_CALLED = 0.5

OFF_AXES = "distance off the PCs"  # a column of a cohort's people: see `Projected.off_axes`


class Projected(NamedTuple):
    """By person, with NaN for someone who has too few calls."""

    pcs: np.ndarray
    inbreeding: np.ndarray  # against the loadings' own frequencies; see `least_inbreeding`
    explained: np.ndarray  # by PC too: how much of that is due to their place on it

    def off_axes(self, count: int) -> np.ndarray:
        """The inbreeding that the first `count` PCs do not explain."""
        return self.inbreeding - sum(self.explained.T[:count])


def pc_count(model: PgsModel) -> int:
    """How many PCs the model's recalibrations take."""
    fits = [component.recalibration for component in model.spec.components]
    return max(fit.pc_count if fit else 0 for fit in fits)


def pc_axes(model: PgsModel) -> str | None:
    fits = [component.recalibration for component in model.spec.components]
    return next((fit.pc_axes for fit in fits if fit), None)


def axes_name(kind: str, loadings: pd.DataFrame) -> str:
    return f"{kind}-{digest_of(sorted(loadings['pc1']))[:12]}"


def has_model_pcs(model: PgsModel, axes: str | None, count: int) -> bool:
    """Whether `count` PCs on the named axes are those that the model takes."""
    return axes is not None and axes == pc_axes(model) and count >= pc_count(model)


def loading_tables(loadings: pd.DataFrame, count: int) -> list[WeightTable]:
    """The first `count` axes as weights, so that whatever scores people can project them."""
    variants = {name: loadings[name] for name in VARIANT_COLUMNS}
    build = loadings["build"].iloc[0]
    return [
        WeightTable.from_columns(f"pc{k}", build, weight=loadings[f"pc{k}"], **variants)
        for k in range(1, count + 1)
    ]


def projection_tables(loadings: pd.DataFrame, count: int) -> list[WeightTable]:
    """The first `count` axes, then weights for F, for minor alleles and for any rare alleles.

    Those weights have a variance of about 1 in each row, so their missing variance counts calls.
    """
    common, rare = (loadings[on_the_pcs(loadings) == kind] for kind in (True, False))
    copies, frequency = np.arange(3), common["frequency"].to_numpy()
    minor = standardized(copies, frequency)
    # Less what the PCs explain, as an ancestry that they do show may have more minor alleles too.
    sd = np.sqrt(2 * frequency * (1 - frequency))[:, None]
    axes = common[[f"pc{k}" for k in range(1, count + 1)]].to_numpy() * sd
    along = axes @ np.linalg.lstsq(axes, np.sign(0.5 - frequency))[0]
    minor -= along[:, None] * (copies - 2 * frequency[:, None]) / sd
    tables = [
        *loading_tables(common, count),
        _by_genotype("the PCs", common, allele_products(copies, frequency)),
        _by_genotype("the minor alleles", common, minor),
    ]
    if len(rare):
        weights = standardized(copies, rare["frequency"].to_numpy())
        tables.append(_by_genotype("the rare alleles", rare, weights))
    return tables


def _by_genotype(name: str, loadings: pd.DataFrame, weights: np.ndarray) -> WeightTable:
    columns = {column: loadings[column].reset_index(drop=True) for column in VARIANT_COLUMNS}
    columns |= dict(zip(GENOTYPE_WEIGHTS, weights.T, strict=True))
    return WeightTable.from_columns(name, loadings["build"].iloc[0], **columns)


def project(
    tables: Sequence[WeightTable],
    count: int,
    scores: Sequence[np.ndarray],
    missing_variances: Sequence[np.ndarray],
) -> Projected:
    """From the scores of the `projection_tables` for `count` axes.

    A missing call gets the mean, which would pull everyone with a sparse file to the origin and so
    give them another ancestry's risk. Dividing by the share of the axis that was called undoes it.
    """
    columns, explained, variants = [], [], len(tables[0])
    for axis, score, missing in zip(tables[:count], scores, missing_variances, strict=False):
        weights, frequency = axis.genotype_weights(), axis.rows["frequency"].to_numpy()
        variance = moments.variance(weights, frequency).sum()
        called, centred = 1 - missing / variance, score - moments.mean(weights, frequency).sum()
        columns.append(centred / np.where(called >= MIN_CALLED, called, np.nan))
        explained.append(columns[-1] ** 2 / (2 * variants * variance))
    calls = np.maximum(variants - missing_variances[count], 1)
    inbreeding = least_inbreeding(scores[count] / calls, calls)
    for table, score, missing in list(zip(tables, scores, missing_variances, strict=True))[
        count + 1 :
    ]:
        whole = moments.variance(table.genotype_weights(), table.rows["frequency"].to_numpy())
        inbreeding += allele_excess(score, whole.sum() - missing)
    return Projected(np.column_stack(columns), inbreeding, np.column_stack(explained))
