"""Stack several scores in a cohort into one model, recalibrate it and register it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.recognition import shared_with_fit, with_people_of
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.errors import PgsgateError, Refused, require
from pgsgate.core.populations import EVERYONE
from pgsgate.core.record import InMemory
from pgsgate.external_validation.claims import claims_from, held_out_performance
from pgsgate.gate.soundness import check_independence
from pgsgate.io.destination import destination
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.model.spec import Component, ModelSpec, PgsModel, StackedPart
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.profile.stored import with_profiles
from pgsgate.privacy.profiling import CALIBRATION, profiles_of
from pgsgate.registry.candidates import load_candidates
from pgsgate.registry.earlier import has_calibrated_version
from pgsgate.registry.fitted import USED_IDS
from pgsgate.registry.sources import each_source
from pgsgate.training.cohort_axes import cohort_axes
from pgsgate.training.covariates import correlates_of, other_covariates
from pgsgate.training.fitting import open_for_fitting, recalibrated
from pgsgate.training.quality_control import of_age_and_sex
from pgsgate.training.recalibrate import NoSignal
from pgsgate.training.settings import SettingsSource
from pgsgate.training.stacking.parts import LeastCoverage, parts_of, refuse_parts
from pgsgate.training.stacking.stack import stack
from pgsgate.training.winners import fit_warnings
from pgsgate.weights.columns import ColumnNames
from pgsgate.weights.faults import ZERO_WEIGHTS
from pgsgate.workflows._training import TrainedOnCohort, TrainingRun


class TrainedCombined(TrainedOnCohort):
    parts: tuple[StackedPart, ...]
    penalty: float  # as cross-validation chose it
    rows: int  # of the merged table
    weights: InMemory[pd.DataFrame]


def train_combined(
    cohort: CohortSource,
    name: str,
    *,
    combine: Tabular | Iterable[Tabular],
    build: str | None = None,
    allow: Collection[str] = (),
    columns: ColumnNames = None,
    min_coverage: float | None = None,
    config: SettingsSource = None,
    seed: int | None = None,
    used_ids: StrPath | None = None,
    overwrite: bool = False,
    key: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
    progress: Callable[[str], None] = lambda _stage: None,
) -> TrainedCombined:
    """Stack the scores `combine` (files, DataFrames or NAME/V) as the next version of `name`.

    `build`, `allow` and `columns` are for reading the files and DataFrames. The cohort must have
    `min_coverage` of each part's variance: by default, half. A part that cannot be read or scored,
    or was fitted to people of `cohort`, is refused, and nothing is registered.
    """
    require(
        min_coverage is None or 0 <= min_coverage <= 1,
        f"The least coverage is {min_coverage}, which is not a share.",
        "Give a number from 0 to 1.",
    )
    run = TrainingRun.start(name, config, seed, key, registry)
    settings, store = run.settings, run.store
    sources, used = each_source(combine), open_for_fitting(cohort, threads)
    used_ids = destination(used_ids, USED_IDS, overwrite, [*used.inputs, *sources, config, key])
    used = of_age_and_sex(used, settings)

    progress("Reading the scores")
    found = load_candidates(sources, build=build, allow=allow, columns=columns, registry=registry)
    models = _usable(found, used)
    for empty in sorted(found.keys() - models.keys()):
        used = used.noting(f"Every weight of {empty} is zero, so it is left out.")
    parts = parts_of(models)
    require(len(parts) > 1, "There are not two scores to combine.", "Give --combine for each.")

    progress("Scoring and stacking")
    used, axes = cohort_axes(used, settings)
    adjusters = list(dict.fromkeys([*axes.columns, *used.pcs, *other_covariates(used)]))
    least = LeastCoverage(store.policy(name).coverage.least)
    if min_coverage is not None:
        least = LeastCoverage(min_coverage, min_coverage)
    is_later = has_calibrated_version(store, name)
    stacked = stack(parts, used, adjusters, settings, least, noise=is_later)
    used, people = stacked.cohort, stacked.cohort.people
    training, test = people[~stacked.is_test], people[stacked.is_test]

    # What is recalibrated and judged is the merged table itself, as later people will get it.
    progress("Recalibrating")
    held_out, component = replace(used, people=test), Component()
    weights = {EVERYONE: stacked.table}
    (scored,) = apply_models([PgsModel(ModelSpec(), weights)], used, calls="sample")
    score = scored.score[stacked.is_test]
    with suppress(NoSignal):
        component = recalibrated(component, held_out, score, None, axes, settings)
    performance = held_out_performance(used, test, score, axes, correlates_of(used))
    claims, doubts = claims_from(used, performance)

    spec = ModelSpec(
        trait=settings.trait,
        trait_type=used.trait_type,
        build=used.build,
        claims=claims,
        components=(component,),
        combined_from=stacked.parts,
    )
    model = with_profiles(PgsModel(spec, weights, axes.tables), profiles_of(scored, CALIBRATION))
    for source in models.values():
        model = with_people_of(model, source, used)
    return TrainedCombined(
        **run.register(model, used, {"training": training, "test": test}, used_ids),
        test=performance,
        pc_source=axes.source,
        notes=(*used.notes, *fit_warnings((), [component]), *doubts),
        parts=stacked.parts,
        penalty=stacked.penalty,
        rows=len(stacked.table),
        weights=stacked.table.rows,
    )


def _usable(found: Mapping[str, PgsModel | PgsgateError], cohort: Cohort) -> dict[str, PgsModel]:
    """All but the empty ones, of which a file of many scores often has some."""
    models, errors = {}, {}
    for name, model in found.items():
        try:
            if isinstance(model, PgsgateError):
                raise model
            _require_independent(model, cohort)
            models[name] = model
        except PgsgateError as error:
            if error.code != ZERO_WEIGHTS:
                errors[name] = error
    refuse_parts(errors)
    return models


def _require_independent(model: PgsModel, cohort: Cohort) -> None:
    shared = shared_with_fit(model, cohort)
    known = check_independence(cohort.fingerprints, shared, model.spec.fitted_on)
    if known.status == "pass":
        return
    remedy = "A part that was fitted to these people would get too much weight."
    if model.spec.weights_from:
        remedy += " If it was only calibrated on them, combine the version that it was made from."
    raise Refused(known.message, remedy=remedy, code="independence")
