"""Apply models to a cohort. Every command that needs a model's view of people comes through here.

So the gate judges exactly the people, scores and missing calls from which results are given.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from pgsgate.ancestry import projection
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.fingerprint import id_hashes
from pgsgate.core.errors import InputError, PgsgateError
from pgsgate.model.spec import PgsModel
from pgsgate.prediction.profile.markers import Markers, choose_markers
from pgsgate.prediction.scored import ScoredCohort, ancestry_codes, by_person, served
from pgsgate.risk.person_scores import PersonScores, Served
from pgsgate.scoring.engine import CohortScores, ModelScores, score_cohort
from pgsgate.scoring.lost_chromosomes import USUAL_COVERAGE
from pgsgate.weights.table import WeightTable

Calls = Literal["everybody", "sample"]
_SAMPLED, _SAMPLED_IN_GROUP = 6000, 1500  # people: enough for a profile


def require_same_trait_type(name: str, model: PgsModel, cohort: Cohort) -> None:
    if (meant := model.spec.trait_type) not in (None, cohort.trait_type):
        raise InputError(
            f"{name} is for a {meant} trait, and this outcome is {cohort.trait_type}.",
            remedy="Check `outcome` and its coding.",
            file=cohort.path,
        )


def apply_models(
    models: Sequence[PgsModel],
    cohort: Cohort,
    *,
    min_coverage: float = USUAL_COVERAGE,
    parts: int = 0,
    variance: bool = False,
    calls: Calls | None = None,
    calls_of: Collection[int] = (0,),
) -> list[ScoredCohort]:
    """Score everybody with the weights meant for their ancestry, in one pass over the genotypes.

    Two sums cost time, and so are asked for: the `parts` of that many of the first models, and the
    `variance` of each person's missing calls. A model that carries rates always gets the second.
    The models at the places `calls_of` keep their `calls` at the markers, for profiles and checks.
    """
    options: dict[str, Any] = {"min_coverage": min_coverage, "variance": variance}
    if calls == "sample":
        options["kept_people"] = profile_sample(cohort.people)
    marked = calls_of if calls else ()
    return cast(list[ScoredCohort], _apply(models, cohort, parts, marked, **options))


def profile_sample(people: pd.DataFrame) -> np.ndarray:
    """Of each ancestry group, the same people in whatever order they come."""
    lots = pd.Series(id_hashes(people.index))
    groups = lots.groupby(ancestry_codes(people))
    most = max(_SAMPLED // groups.ngroups, _SAMPLED_IN_GROUP)
    return np.sort(np.concatenate([group.nsmallest(most).index for _, group in groups]))


def apply_each(
    models: Sequence[PgsModel], cohort: Cohort, *, min_coverage: float
) -> list[ScoredCohort | PgsgateError]:
    """As `apply_models`, with its error in place of a model that cannot be scored."""
    options = {"min_coverage": min_coverage, "variance": False, "keep_going": True}
    return _apply(models, cohort, 0, (), **options)


def _apply(
    models: Sequence[PgsModel], cohort: Cohort, parts: int, marked: Collection[int], **options: Any
) -> list[ScoredCohort | PgsgateError]:
    in_use = [served(model.spec, cohort.people) for model in models]
    tables = [m.weights[c.name] for m, used in zip(models, in_use, strict=True) for c, _ in used]
    options["variance"] |= any(model.spec.hazard for model in models)
    in_parts = sum(map(len, in_use[:parts]))
    owners = [(place, c.name) for place, used in enumerate(in_use) for c, _ in used]
    markers = {
        place: {c.name: choose_markers(models[place].weights[c.name]) for c, _ in in_use[place]}
        for place in marked
    }
    options["kept_rows"] = {
        n: markers[place][name].rows for n, (place, name) in enumerate(owners) if place in markers
    }
    sums = score_weights(tables, cohort, parts=in_parts, missingness=True, **options)
    scored = iter(sums.models)
    each = (sums.refused.get(n) or next(scored) for n in range(len(tables)))
    return [
        _scored(model, cohort, in_use[place], each, markers.get(place, {}))
        for place, model in enumerate(models)
    ]


def _scored(
    model: PgsModel,
    cohort: Cohort,
    used: Served,
    sums: Iterator[ModelScores | PgsgateError],
    markers: dict[str, Markers],
) -> ScoredCohort | PgsgateError:
    """Takes one of `sums` for each component in use."""
    own: dict[str, Any] = {component.name: next(sums) for component, _ in used}
    if errors := [found for found in own.values() if isinstance(found, PgsgateError)]:
        return errors[0]
    columns = ([getattr(found, name) for found in own.values()] for name in PersonScores._fields)
    scores = (by_person(used, [np.nan if v is None else v for v in c]) for c in columns)
    names = dict.fromkeys(name for found in own.values() for name in found.parts)
    parts = {n: by_person(used, [found.parts.get(n, 0.0) for found in own.values()]) for n in names}
    pcs, off_axes = _place(model, cohort)
    return ScoredCohort(
        model, cohort, used, own, PersonScores(*scores), parts, pcs, None, markers, off_axes
    )


def score_weights(tables: Sequence[WeightTable], cohort: Cohort, **options: Any) -> CohortScores:
    """`options` are `score_cohort`'s. By default, a variant that is absent is a missing call."""
    people, options = cohort.people, {"absent": "missing", **vars(cohort.compute), **options}
    return score_cohort(
        tables,
        cohort.genotypes,
        cohort.build,
        chain=cohort.chain,
        palindromic=cohort.palindromic,
        people=people.index,
        male=people["sex"].to_numpy() == 1 if "sex" in people else None,
        female=people["sex"].to_numpy() == 0 if "sex" in people else None,
        **options,
    )


def project(loadings: pd.DataFrame, count: int, cohort: Cohort) -> projection.Projected:
    """On the first `count` axes."""
    tables = projection.projection_tables(loadings, count)
    # Each person is judged by their own calls, so there is no least coverage.
    as_fitted = replace(cohort, palindromic="resolve")
    found = score_weights(tables, as_fitted, variance=True, min_coverage=0, progress=None).models
    missing = [np.asarray(axis.missing_variance) for axis in found]
    return projection.project(tables, count, [axis.score for axis in found], missing)


def _place(model: PgsModel, cohort: Cohort) -> tuple[np.ndarray | None, np.ndarray | None]:
    """People's PCs, and where the model has loadings, their distance off its axes."""
    count = projection.pc_count(model)
    if not count or projection.LOADINGS not in model.tables:
        return _pcs(model, cohort), None
    found = project(model.tables[projection.LOADINGS], count, cohort)
    nobody = np.isnan(found.pcs).any(axis=1).all()
    return (None, None) if nobody else (found.pcs, found.off_axes(count))


def _pcs(model: PgsModel, cohort: Cohort) -> np.ndarray | None:
    """On the model's own axes, or None: another PCA's would give wrong risks that look right."""
    count = projection.pc_count(model)
    if count == 0:
        return np.empty((len(cohort.people), 0))
    if projection.PANEL_LOADINGS in model.tables:
        from pgsgate.cohort.placing import pcs_on_own_panel

        pcs = pcs_on_own_panel(model, cohort)
        return None if pcs is None else pcs[:, :count]
    if not projection.has_model_pcs(model, cohort.pc_axes, len(cohort.pcs)):
        return None
    return cohort.people[list(cohort.pcs[:count])].to_numpy(float)
