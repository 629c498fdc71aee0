"""Recalibrate a version and gather the new version's evidence, from one pass over the genotypes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from pgsgate.cohort.cohort import Cohort
from pgsgate.core.errors import InputError, Refused
from pgsgate.evidence.document import Recalibrated
from pgsgate.external_validation.evidence import gather_evidence
from pgsgate.external_validation.judged import Judged, judged
from pgsgate.external_validation.repeats import may_be_exact
from pgsgate.gate.decide import decide_alone
from pgsgate.gate.policy import Policy
from pgsgate.gate.recalibration import is_beyond_repair
from pgsgate.io.files import StrPath
from pgsgate.io.people_ids import are_among
from pgsgate.model.spec import PgsModel
from pgsgate.prediction.apply import apply_models, require_same_trait_type
from pgsgate.prediction.profile.stored import calibration_profiles, with_profiles
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.registry.dossier import changes_from, incumbent_of
from pgsgate.registry.earlier import earlier_evidence, has_calibrated_version
from pgsgate.registry.fitted import register_fitted
from pgsgate.registry.judging import Judgement, artifact_faults, judge, prepare_to_record
from pgsgate.registry.model_files import Version
from pgsgate.registry.versions import Registry
from pgsgate.training.calibration import (
    CalibratedModel,
    bare_models,
    calibrated_model,
    people_to_calibrate,
)
from pgsgate.training.cross_fitting import FOLDS, cross_fitted
from pgsgate.training.fitting import for_fitting, start_fitted_on
from pgsgate.training.profiles import profiled
from pgsgate.training.settings import TrainingSettings

# People × rows, above which scoring hides MLflow's import. Below, the sketch hides more of it.
_LONG_PASS = 2e9


@dataclass(frozen=True, eq=False)
class RecalibrationResult:
    judgement: Judgement  # of the new version, or of the old one if none could be made
    notes: tuple[str, ...]
    used_ids: Path | None = None


def recalibrate_and_judge(
    registry: Registry,
    named: Version,
    opened: Cohort,
    settings: TrainingSettings,
    key: StrPath | None,
    used_ids: StrPath | None,
) -> RecalibrationResult:
    """Weights that are beyond repair get no new version, and their own failure as evidence."""
    source, policy = as_it_came(registry, named), registry.policy(named.name)
    production, least = registry.production(named.name), policy.coverage.least
    registry.check_author(named.name, key)
    require_same_trait_type(str(named), named.model, opened)
    cohort = people_to_calibrate(named.model, for_fitting(opened), settings)

    models = [source.model.uncalibrated(), *([production.model] if production else [])]
    apart = components_apart(source.model)
    alone = range(len(models), len(models) + len(apart)) or range(1)  # each component's place
    is_long = len(cohort.people) * sum(map(len, source.model.weights.values())) > _LONG_PASS
    with ThreadPoolExecutor(1) as pool:
        pool.submit(prepare_to_record, registry if is_long else None)
        applied = apply_models(
            [*models, *apart], cohort, min_coverage=least, parts=1, calls="sample", calls_of=alone
        )
    people, earlier = judged(applied[: len(models)], least), earlier_evidence(registry, named.name)
    exact = earlier is not None and may_be_exact(people.candidate.cohort, earlier)
    noise = not exact or has_calibrated_version(registry, named.name)
    components = [applied[place] for place in alone]
    try:
        fit, people = recalibrated_in(
            people, components, source.model, source.digest, settings, policy, noise, opened.notes
        )
    except Refused as refusal:
        incumbent, faults = incumbent_of(registry, source), artifact_faults(source)
        plain = judge(source, incumbent, faults, opened, policy, registry)
        if not any(is_beyond_repair(c) or c.check == "coverage" for c in plain.verdict.blocking):
            raise
        return RecalibrationResult(plain, (f"No version was registered. {refusal.problem}",))

    rival = production.digest if production else None
    sketch = start_fitted_on(fit.model, fit.cohort)
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:  # a core for each of the two
        sketched = pool.submit(sketch)
        evidence = gather_evidence(
            people,
            model_digest=source.digest,
            incumbent_digest=rival,
            artifact_faults=artifact_faults(source),
            earlier=earlier,
        )
        own = calibration_profiles(profiled(fit, components))
        registry.store.connect()
    model, ids = with_profiles(sketched.result(), own), fit.cohort.people.index
    version, path = register_fitted(registry, named.name, model, key, ids, used_ids)
    how = Recalibrated(source=str(source), folds=FOLDS, fitted_before=source.model.spec.fitted_on)
    name = {"cohort": opened.settings.name}
    profiles = tuple(each.model_copy(update=name) for each in own)
    evidence = evidence.model_copy(
        update={"model_digest": version.digest, "recalibrated": how, "profiles": profiles or None}
    )
    verdict = decide_alone(evidence, version.model.spec, policy, rival)
    judgement = Judgement(version, evidence, verdict, changes_from(production, version))
    return RecalibrationResult(judgement, fit.cohort.notes, path)


def components_apart(model: PgsModel) -> list[PgsModel]:
    """What must be scored beside the model. A lone component's scores are the model's own."""
    return bare_models(model) if len(model.weights) > 1 else []


def recalibrated_in(
    people: Judged,
    components: Sequence[ScoredCohort],
    source: PgsModel,
    digest: str,
    settings: TrainingSettings,
    policy: Policy,
    noise: bool,
    notes: tuple[str, ...],
) -> tuple[CalibratedModel, Judged]:
    """The fit to `people`, and those people with cross-fitted risks and the cohort's `notes`.

    They are chosen before the fit, or a group in which it finds no signal would vanish.
    """
    cohort = people.candidate.cohort
    kept = _still_in(components[0], cohort)
    scores = [
        replace(found, score=one.score[kept], missing_share=one.scores.missing_share[kept])
        for one in components
        for found in one.by_component.values()
    ]
    limits = policy.coverage.rows, policy.coverage.variance
    fit = calibrated_model(source, digest, cohort, scores, settings, limits, noise)
    used = replace(fit.cohort, notes=notes)

    def narrowed(scored: ScoredCohort) -> ScoredCohort:
        return scored.narrowed_to(used, _still_in(scored, used))

    candidate = cross_fitted(fit, narrowed(people.candidate), settings)
    return fit, Judged(candidate, people.incumbent and narrowed(people.incumbent), people.years)


def _still_in(scored: ScoredCohort, cohort: Cohort) -> np.ndarray:
    return are_among(scored.people.index, cohort.people.index)


def as_it_came(registry: Registry, version: Version) -> Version:
    """A recalibration replaces any earlier one, whose cohort then no longer counts as seen."""
    if version.model.spec.hazard:
        raise InputError(
            f"{version} takes its risks from a population's rates.",
            remedy="Recalibrate the version that it was made from, then add the rates again.",
        )
    log, model = registry.known(version.name)
    for earlier in model.versions.values():
        if earlier.registered.model_digest == version.model.spec.weights_from:
            return registry.load_entry(log, earlier.registered)
    return version
