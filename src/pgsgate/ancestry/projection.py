"""A person's place on a model's own PC axes, from its stored loadings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.ancestry.inbreeding import allele_products, least_inbreeding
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


def inbreeding_table(loadings: pd.DataFrame) -> WeightTable:
    """Weights by genotype. Each row has a variance of 1, so the missing variance counts calls."""
    products = allele_products(np.arange(3), loadings["frequency"].to_numpy())
    columns = {name: loadings[name] for name in VARIANT_COLUMNS}
    columns |= dict(zip(GENOTYPE_WEIGHTS, products.T, strict=True))
    return WeightTable.from_columns("the PCs", loadings["build"].iloc[0], **columns)


def project(
    axes: Sequence[WeightTable],
    scores: Sequence[np.ndarray],
    missing_variances: Sequence[np.ndarray],
) -> Projected:
    """From each axis's score, and last of all that of the `inbreeding_table`.

    A missing call gets the mean, which would pull everyone with a sparse file to the origin and so
    give them another ancestry's risk. Dividing by the share of the axis that was called undoes it.
    """
    columns, explained, variants = [], [], len(axes[0])
    for axis, score, missing in zip(axes, scores[:-1], missing_variances[:-1], strict=True):
        weights, frequency = axis.genotype_weights(), axis.rows["frequency"].to_numpy()
        variance = moments.variance(weights, frequency).sum()
        called, centred = 1 - missing / variance, score - moments.mean(weights, frequency).sum()
        columns.append(centred / np.where(called >= MIN_CALLED, called, np.nan))
        explained.append(columns[-1] ** 2 / (2 * variants * variance))
    calls = np.maximum(variants - missing_variances[-1], 1)
    inbreeding = least_inbreeding(scores[-1] / calls, calls)
    return Projected(np.column_stack(columns), inbreeding, np.column_stack(explained))
