"""Fit a coefficient to each part, and merge the parts with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.core.errors import Refused
from pgsgate.model.spec import StackedPart
from pgsgate.prediction.no_result import TOO_SPARSE, too_sparse
from pgsgate.privacy.resampling import storable_frequencies
from pgsgate.stats.regression import residuals
from pgsgate.training.covariates import AgeSex, informative
from pgsgate.training.fitting import require_enough
from pgsgate.training.settings import TrainingSettings
from pgsgate.training.splits import effective_cases, groups_of, members_by_group, split
from pgsgate.training.stacking.elastic_net import ElasticNet, choose_penalty
from pgsgate.training.stacking.merging import merge
from pgsgate.training.stacking.parts import LeastCoverage, ScoreToStack, missing_share, score_parts
from pgsgate.weights.table import WeightTable

FOLDS = 5
# An ancestry group counts in proportion to its cases up to this many, then by their fourth root.
_FULL_WEIGHT, _BEYOND = 100, 0.25


@dataclass(frozen=True, eq=False)
class Stack:
    cohort: Cohort  # those with enough calls
    is_test: np.ndarray  # by person: held out of the fit
    parts: tuple[StackedPart, ...]
    penalty: float
    table: WeightTable


def stack(
    parts: Sequence[ScoreToStack],
    cohort: Cohort,
    adjusters: Sequence[str],
    settings: TrainingSettings,
    least: LeastCoverage,
    noise: bool,
) -> Stack:
    """`adjusters` are the columns to adjust for, beside age, sex and the ancestry group.

    With `noise`, the frequencies of two stacks on nearly the same people cannot be subtracted.
    """
    scored = score_parts(parts, cohort, least)
    sparse = too_sparse(missing_share(scored))
    used = cohort.without(sparse, TOO_SPARSE)
    require_enough(used, settings.people.min_cases, settings.people.min_people)
    is_test = (split(used.people, used.binary, settings.split, settings.seed) == "test").to_numpy()
    scores = np.column_stack([part.score[~sparse][~is_test] for part in scored.models])
    training = replace(used, people=used.people[~is_test])
    coefficients, sd, penalty = _fit(training, scores, adjusters, settings)

    merged = merge(scored, coefficients.tolist(), cohort)
    if clashes := sum(map(len, merged.clashing)):
        parts = [part.without(rows) for part, rows in zip(parts, merged.clashing, strict=True)]
        cohort = cohort.noting(
            f"Rows left out because one table could not hold them unambiguously: {clashes:,}."
        )
        return stack(parts, cohort, adjusters, settings, least, noise)

    lineage = tuple(
        StackedPart(
            name=part.name,
            digest=part.digest,
            coefficient=coefficient,
            per_sd=float(f"{coefficient * spread:.4g}"),
            rows=len(part.table),
            rows_scored=found.coverage.scored,
            waived=part.waived,
        )
        for part, found, coefficient, spread in zip(
            parts, scored.models, coefficients, sd, strict=True
        )
    )
    table = _frozen(merged.table, len(scored.ids), noise)
    return Stack(used, is_test, lineage, penalty, table)


def _fit(
    training: Cohort, scores: np.ndarray, adjusters: Sequence[str], settings: TrainingSettings
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each score's coefficient, its SD beside the covariates, and the penalty that was chosen."""
    people = training.people
    own = AgeSex.of(people, settings.fit.age_degree).design(people, adjusters)
    covariates = informative(pd.concat([own, pd.get_dummies(groups_of(people))], axis=1))
    given = covariates.to_numpy(float)
    # The penalty then weighs each score by how it varies within an ancestry, whatever its units.
    adjusted = np.column_stack([residuals(score, given, None) for score in scores.T])
    sd, outcome, unit = adjusted.std(axis=0), people["outcome"].to_numpy(float), 1.0
    if not training.binary:
        outcome = residuals(outcome, given, None)
        unit = outcome.std() or 1.0
    scale = np.where(sd > 0, sd, np.inf)
    standard = (given - given.mean(axis=0)) / given.std(axis=0)
    design = np.column_stack([np.ones(len(people)), standard, adjusted / scale])
    problem = ElasticNet(outcome / unit, design, len(sd), training.binary, group_weights(training))
    penalty = choose_penalty(problem, _folds(training, settings.seed))
    coefficients = problem.fit(penalty)[-len(sd) :] * unit / scale
    if not coefficients.any():
        raise Refused(
            "In cross-validation, none of the scores predicts the outcome beyond the covariates.",
            remedy="Check that the scores are for this trait, or use a larger cohort.",
            file=training.path,
            code="no-signal",
        )
    return np.array([float(f"{value:.6g}") for value in coefficients]), sd, penalty


def group_weights(cohort: Cohort) -> np.ndarray:
    """By person, so that the ancestry groups count nearly equally, unless one has few cases.

    One table serves every group. Unweighted, it suits the largest, and can do worse in the others
    than their own best part. With equal weights, a small group's noise costs the largest as much.
    The largest keeps at least a third of the whole weight.
    """
    groups, outcome = list(members_by_group(cohort.people).values()), cohort.people["outcome"]
    cases = np.array([max(effective_cases(outcome[who], cohort.binary), 1) for who in groups])
    shares = np.minimum(cases / _FULL_WEIGHT, (cases / _FULL_WEIGHT) ** _BEYOND)
    shares[0] = max(shares[0], sum(shares[1:]) / 2)
    weights = np.select(
        groups, [share / who.sum() for share, who in zip(shares, groups, strict=True)]
    )
    return weights / weights.mean()


def _folds(cohort: Cohort, seed: int) -> np.ndarray:
    """Each has its share of every group's cases. The order of the files plays no part."""
    people = cohort.people.sort_index()
    lots = np.random.default_rng(seed).random(len(people))
    order = np.lexsort([lots, people["outcome"] * cohort.binary, groups_of(people).factorize()[0]])
    dealt = pd.Series(np.arange(len(people)) % FOLDS, people.index[order])
    return dealt[cohort.people.index].to_numpy()


def _frozen(table: WeightTable, people: int, noise: bool) -> WeightTable:
    frequency = storable_frequencies(table.rows["frequency"].to_numpy(), people, noise)
    return replace(table, rows=table.rows.assign(frequency=frequency))
