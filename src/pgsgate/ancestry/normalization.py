"""Scores as z, with their mean and variance adjusted along a panel's PCs.

z = (score − a₀ − a·PC) / √exp(b₀ + b·PC), as in eMERGE and pgsc_calc. Both are fitted in the panel,
and both the panel and the people are scored on the rows that they share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pgsgate.ancestry.groups import among_groups, assign
from pgsgate.ancestry.panel import Panel
from pgsgate.ancestry.placement import PCS, Places
from pgsgate.core.errors import Refused
from pgsgate.core.genome import Build
from pgsgate.evidence.coverage import Coverage, least_imputation_quality, rounded_down
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.scoring.engine import ModelScores, score_cohort
from pgsgate.validators.coverage.measure import measure_coverage
from pgsgate.weights import moments
from pgsgate.weights.table import GENOTYPE_WEIGHTS, WeightTable

MOST_MISSING = 0.1  # of a score's variance, for a person to get a z
_FEWEST_PCS = 4


@dataclass(frozen=True, eq=False)
class Normalization:
    """Each holds an intercept, and then a coefficient for each PC."""

    mean: np.ndarray
    log_variance: np.ndarray

    @classmethod
    def fit(cls, score: np.ndarray, pcs: np.ndarray) -> "Normalization":
        """Least squares, and then a gamma regression of its squared residuals."""
        design = np.column_stack([np.ones(len(pcs)), pcs])
        solver = np.linalg.pinv(design)
        mean = solver @ score
        squares = (score - design @ mean) ** 2 * len(design) / (len(design) - len(mean))
        log_variance = np.append(np.log(squares.mean()), np.zeros(pcs.shape[1]))
        for _ in range(200):
            step = solver @ (squares / np.exp(design @ log_variance) - 1)
            change = np.abs(design @ step).max()
            log_variance += step / 2 / max(change, 1)  # whole steps can circle for ever
            if change < 1e-9:
                break
        return cls(mean, log_variance)

    def z(self, score: np.ndarray, pcs: np.ndarray, missing: np.ndarray | float = 0) -> np.ndarray:
        """`missing` is the share of each person's score that was filled with the panel's mean.

        That share does not move with ancestry, and does not vary.
        """
        shift, spread = (
            sum(b * pc for b, pc in zip(fit[1:], pcs.T, strict=False))
            for fit in (self.mean, self.log_variance)
        )
        called = 1 - missing
        sd = np.sqrt(called * np.exp(self.log_variance[0] + spread))
        return (score - self.mean[0] - called * shift) / sd


@dataclass(frozen=True, eq=False)
class NormalizedScore:
    group: pd.Categorical  # by person
    z: np.ndarray  # NaN for a stranger, for poor dosages, and for a lack of over `MOST_MISSING`
    coverage: Coverage  # by the rows that both the people and the panel have


def normalize(
    pairs: Sequence[tuple[WeightTable, ModelScores]],
    genotypes: Genotypes,
    build: Build,
    panel: Panel,
    places: Places,
    min_coverage: float,
    **options: Any,
) -> list[NormalizedScore | Refused]:
    """For each table as it was read, and its scores. `options` are `score_cohort`'s."""
    assert panel.genotypes is not None
    options["min_coverage"] = 0
    assigned = assign(panel.groups, places)
    group = pd.Categorical(assigned.names(panel.groups))
    well_imputed = places.imputation_quality >= least_imputation_quality(min_coverage)
    if not well_imputed[places.placed].any():
        raise _poorly_imputed(genotypes, places.imputation_quality[places.placed].max())
    # The panel says nothing of how a stranger's score is distributed.
    like_panel = among_groups(panel.groups, places, assigned) & well_imputed
    known = np.where(like_panel[:, None], places.pcs, np.nan)
    ours = [_weighing_only(table, model.harmonization.scored) for table, model in pairs]
    of_panel = score_cohort(ours, panel.genotypes, panel.build, **options).models
    pcs = panel.people[PCS[: max(_FEWEST_PCS, len(panel.groups[0].mean) - 1)]].to_numpy()
    found: dict[int, NormalizedScore | Refused] = {}
    again: dict[int, tuple[WeightTable, Normalization, Coverage]] = {}
    for n, ((table, model), reference) in enumerate(zip(pairs, of_panel, strict=True)):
        shared = model.harmonization.scored & reference.harmonization.scored
        coverage = _shared_coverage(table, model, shared)
        if refusal := _refusal(table, coverage, min_coverage, reference.score):
            found[n] = refusal
            continue
        fit = Normalization.fit(reference.score, pcs)
        if (shared == model.harmonization.scored).all() and model.call_rate[shared].min() == 1:
            found[n] = NormalizedScore(group, fit.z(model.score, known), coverage)
        else:
            again[n] = _as_in_panel(_weighing_only(table, shared), model, reference), fit, coverage
    if again:
        tables = [table for table, _, _ in again.values()]
        scored = score_cohort(tables, genotypes, build, variance=True, **options)
        for (n, (table, fit, coverage)), model in zip(again.items(), scored.models, strict=True):
            frequency = table.rows["frequency"].to_numpy()
            whole = np.nansum(moments.variance(table.genotype_weights(), frequency))
            missing = np.asarray(model.missing_variance) / whole
            z = fit.z(model.score, known, np.where(missing > MOST_MISSING, np.nan, missing))
            found[n] = NormalizedScore(group, z, coverage)
    return [found[n] for n in range(len(pairs))]


def _poorly_imputed(genotypes: Genotypes, best: float) -> Refused:
    return Refused(
        f"The dosages are poorly imputed. Nobody's hold over {best:.0%} of their variance, so "
        "every z would be too near 0.",
        remedy="Impute from a denser array or a closer reference panel. To accept the loss, lower "
        "--min-coverage to that share.",
        file=genotypes.files[0].path,
        code="imputation",
    )


def _weighing_only(table: WeightTable, rows: np.ndarray) -> WeightTable:
    """The other rows stay, with no weight, as they show which strand their neighbours are on."""
    weights = {name: table.rows[name] * rows for name in ("weight", *GENOTYPE_WEIGHTS)}
    return replace(table, rows=table.rows.assign(**weights))


def _as_in_panel(table: WeightTable, model: ModelScores, reference: ModelScores) -> WeightTable:
    """A missing call gets the panel's mean, and not that of whoever else is in the batch."""
    frequency = reference.effect_frequency.copy()
    # These rows' strand was told from their stated frequency, and must be told the same way again.
    stated = np.asarray(model.harmonization.status == "palindromic_by_frequency")
    frequency[stated] = table.rows["frequency"].to_numpy()[stated]
    return replace(table, rows=table.rows.assign(frequency=frequency))


def _shared_coverage(table: WeightTable, model: ModelScores, shared: np.ndarray) -> Coverage:
    match = model.harmonization
    status = match.status.copy()
    status[match.scored & ~shared] = "absent"
    both = replace(match, status=status, variant=np.where(shared, match.variant, -1))
    return measure_coverage(model.table, both, table)


def _refusal(
    table: WeightTable, coverage: Coverage, minimum: float, in_panel: np.ndarray
) -> Refused | None:
    if not coverage.scored or min(coverage.row_share, coverage.variance_share) < minimum:
        rows, variance = map(rounded_down, (coverage.row_share, coverage.variance_share))
        problem = (
            f"Too little overlap with the panel: the rows of {table.name} that both the genotypes "
            f"and the panel have are {rows} by rows ({coverage.scored:,} of {coverage.rows:,}) and "
            f"{variance} by variance, and the minimum is {minimum * 100:g}%."
        )
    elif not in_panel.std() > 1e-9 * np.abs(in_panel).max():
        problem = f"Everybody in the panel has the same score from {table.name}, so it has no z."
    else:
        return None
    return Refused(
        problem,
        remedy="Build the panel from genotypes that have the model's variants, or leave out "
        "--panel. To normalize only a part of the score, lower --min-coverage.",
        file=table.source or None,
        code="coverage",
    )


def normalized_table(ids: pd.Index, scores: dict[str, NormalizedScore]) -> pd.DataFrame:
    """A row for each person and model."""
    from scipy.special import ndtr

    z = np.concatenate([score.z for score in scores.values()])
    person = np.tile(np.arange(len(ids)), len(scores))
    return pd.DataFrame(
        {
            "sample_id": ids.take(person),
            "model": pd.Categorical.from_codes(np.arange(len(scores)).repeat(len(ids)), [*scores]),
            "group": pd.api.types.union_categoricals([score.group for score in scores.values()]),
            "z": z.round(5) + 0.0,
            "percentile": (100 * ndtr(z)).round(4),
        },
        copy=False,
    )
