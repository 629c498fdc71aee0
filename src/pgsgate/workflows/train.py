"""Train a model on a cohort and register it: the white paper's steps 1 to 9."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath
from pgsgate.core.flow import FlowStep
from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.core.model import Claim, Component, ModelSpec, PgsModel, TraitType
from pgsgate.core.outputs import protect_inputs
from pgsgate.core.performance import Performance
from pgsgate.core.record import InMemory, Record
from pgsgate.core.weights import WeightTable
from pgsgate.formats.tables import id_column, open_table, read_table, write_table
from pgsgate.risk.recalibration import check_target_age, mean_slope
from pgsgate.training.association import Association, StudySummary, associate, own_studies
from pgsgate.training.covariates import AgeSex
from pgsgate.training.fit import NotConverged
from pgsgate.training.outside import outside_effects
from pgsgate.training.pca import compute_loadings
from pgsgate.training.recalibrate import NoSignal
from pgsgate.training.search import (
    Candidate,
    Fitted,
    Fitter,
    fit_candidates,
    select,
    validation_metrics,
)
from pgsgate.training.settings import TrainingSettings, read_settings
from pgsgate.training.splits import EVERYONE, by_size, groups_of, split
from pgsgate.training.trends import Trends, check_trends
from pgsgate.training.variants import VariantFilter, VariantStep
from pgsgate.workflows.fitting import Axes, FittingCohort, check_can_register
from pgsgate.workflows.project import open_registry
from pgsgate.workflows.train_claims import claims_from, held_out_performance


class Trained(Record):
    name: str
    version: int
    digest: str
    trait_type: TraitType
    flow: tuple[FlowStep, ...]
    trends: Trends
    sets: dict[str, int]  # people in the training, validation and test sets
    variants: tuple[VariantStep, ...]
    studies: tuple[StudySummary, ...]
    candidates: tuple[Candidate, ...]
    test: dict[str, Performance]  # by ancestry group; calibration is not assessable there
    claims: tuple[Claim, ...]
    pc_source: str | None  # "cohort" or "loadings"
    used_ids: Path
    notes: tuple[str, ...]
    gwas: InMemory[pd.DataFrame]


def train(
    cohort: StrPath,
    name: str,
    *,
    config: StrPath | TrainingSettings | None = None,
    seed: int | None = None,
    used_ids: StrPath | None = None,
    gwas_output: StrPath | None = None,
    key: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
    progress: Callable[[str], None] = lambda _stage: None,
) -> Trained:
    """Train a score on `cohort`, recalibrate it, and register it as the next version of `name`.

    `config` is a TOML file of settings. The IDs of the people used go to `used_ids`, for a
    validation cohort to exclude, and the meta-analysis to `gwas_output` if that is given.
    Nothing is registered on a refusal.
    """
    settings = config if isinstance(config, TrainingSettings) else read_settings(config)
    settings = settings if seed is None else settings.model_copy(update={"seed": seed})
    store = open_registry(registry)
    check_can_register(store, name, key)
    study = FittingCohort(cohort, threads)
    own_inputs = [path for path in (config, key) if isinstance(path, str | Path)]
    protect_inputs([used_ids, gwas_output], [*study.inputs, *settings.inputs, *own_inputs])
    if used_ids and gwas_output and Path(used_ids).resolve() == Path(gwas_output).resolve():
        raise InputError("It is named for two outputs.", remedy="Name two files.", file=used_ids)

    progress("Checking people and variants")
    variants = _quality_control(study, settings)
    sets = split(study.table, study.binary, settings.split, settings.seed)
    training_ids = sets.index[sets == "training"]
    axes = study.choose_axes(
        settings.pcs,
        lambda: compute_loadings(
            study.source,
            variants.variants,
            training_ids,
            study.build,
            settings.pcs.count,
            settings.seed,
        ),
    )
    study.require_enough(settings.people.min_cases, settings.people.min_people)
    people, sets = study.table, sets[study.table.index]
    correlates = [*(column for column in ("sex", "age") if column in people), *study.others]
    trends = check_trends(people, correlates, axes.columns, study.binary, settings.expect)
    training, validation, test = (people[sets == s] for s in ("training", "validation", "test"))
    age_sex = AgeSex.of(training, settings.fit.age_degree)
    check_target_age(age_sex.terms(pd.Series()), settings.results.target_age)

    progress("Testing each variant")
    adjusters = training[[*correlates, *axes.columns]]
    association = _gwas(study, variants.variants, training, adjusters, settings)

    progress("Fitting the candidates")

    def fitter(who: pd.DataFrame) -> Fitter:
        covariates = age_sex.design(who, [*axes.columns, *study.others])
        return Fitter(study.source, who, covariates, study.binary, study.build, settings)

    fitted = fit_candidates(fitter(training), association.table)
    candidates = _selected(study, list(fitted), validation, axes)
    winners = [(c.selected_for, c.fitted) for c in candidates if c.selected_for and c.fitted]
    if settings.fit.refit:
        final = fitter(people[sets != "test"])
        winners = [(groups, final.refit(winner)) for groups, winner in winners]

    progress("Recalibrating")
    components, weights, score = _components(study, winners, test, axes, age_sex, settings)
    performance = held_out_performance(study, test, score, axes, correlates)
    spec = ModelSpec(
        trait=settings.trait,
        trait_type=study.people.trait_type,
        build=study.build,
        claims=claims_from(study, performance),
        components=components,
        fitted_on=study.fitted_on(part.index for part in (training, validation, test)),
    )
    gwas = _gwas_table(association)
    if gwas_output is not None:
        write_table(gwas, gwas_output)
    version, ids = study.register(store, name, PgsModel(spec, weights, axes.tables), key, used_ids)
    store.log_candidates(name, [_as_run(found, study.binary, str(version)) for found in candidates])
    return Trained(
        name=name,
        version=version.number,
        digest=version.digest,
        trait_type=study.people.trait_type,
        flow=study.flow,
        trends=trends,
        sets={"training": len(training), "validation": len(validation), "test": len(test)},
        variants=tuple(variants.steps),
        studies=association.studies,
        candidates=tuple(candidates),
        test=performance,
        claims=spec.claims,
        pc_source=axes.source,
        used_ids=ids,
        notes=tuple(study.notes),
        gwas=gwas,
    )


def _quality_control(study: FittingCohort, settings: TrainingSettings) -> VariantFilter:
    limits = settings.people
    if "age" in study.table:
        within = study.table["age"].between(limits.min_age, limits.max_age)
        study.exclude(f"Not aged {limits.min_age:g} to {limits.max_age:g}", ~within)
    study.keep_one_sex(limits.sex)
    study.require_enough(limits.min_cases, limits.min_people)
    variants = VariantFilter(study.source, settings.variants)
    low = variants.call_rates(study.table.index).round(9) < limits.min_call_rate
    study.exclude(f"Call rate under {limits.min_call_rate:g}", low)
    study.require_enough(limits.min_cases, limits.min_people)
    variants.check_calls(study.table, _batches(study, settings.variants.batch))
    return variants


def _batches(study: FittingCohort, column: str | None) -> pd.Series | None:
    """Of the largest ancestry group."""
    stated = study.file.phenotypes
    if column is None or stated is None:
        return None
    source = open_table(stated.file, [column, *filter(None, [stated.id])])
    ids = id_column(source, stated.id)
    table = read_table(source, [ids, column])
    level, labels = table.distinct(column)
    if not 2 <= len(labels) <= 500:
        problem = f"There are {len(labels):,} batches, and 2 to 500 can be compared."
        raise InputError(problem, remedy="Name another column.", file=stated.file, column=column)
    groups = groups_of(study.table)
    batch = pd.Series(level, table.ids(ids))[level >= 0]
    return batch.reindex(groups.index[groups == by_size(groups)[0]]).dropna()


def _gwas(
    study: FittingCohort,
    variants: pd.DataFrame,
    training: pd.DataFrame,
    adjusters: pd.DataFrame,
    settings: TrainingSettings,
) -> Association:
    source, chain = study.source, study.file.genotypes.chain
    outside = {
        str(given.file): outside_effects(
            given, variants, source.genotypes.knows_ref, study.build, chain
        )
        for given in settings.gwas.outside
    }
    own = own_studies(source, training, adjusters, study.binary) if settings.gwas.own else {}
    return associate(source, variants, own, outside, max(settings.selection.p_values))


def _gwas_table(association: Association) -> pd.DataFrame:
    """In columns that a later run can read as an outside study."""
    found = association.table.dropna(subset="beta")
    names = {"alt": "effect_allele", "ref": "other_allele", "frequency": "effect_allele_frequency"}
    found = found.assign(chrom=found["chrom"].map(CHROMOSOME_NAMES)).rename(columns=names)
    columns = ["chrom", "position", "id", *names.values(), "beta", "se", "log10_p", "refitted"]
    return found[columns].reset_index(drop=True)


def _selected(
    study: FittingCohort, candidates: list[Candidate], validation: pd.DataFrame, axes: Axes
) -> list[Candidate]:
    if failed := sum(found.variants > 0 and not found.fitted for found in candidates):
        study.notes.append(f"{failed} candidates did not converge, and were passed over.")
    distinct = list(dict.fromkeys(found.fitted for found in candidates if found.fitted))
    if not distinct:
        raise NotConverged(
            "No candidate's fit converged.",
            remedy="Raise fit.max_iterations or fit.l2, or lower selection.max_variants.",
            code="not-converged",
        )
    scored = study.score([fitted.table for fitted in distinct], validation.index)
    pcs = validation[list(axes.columns)]
    metrics = {
        fitted: validation_metrics(validation, scores.score, pcs, study.binary)
        for fitted, scores in zip(distinct, scored, strict=True)
    }
    rated = [
        found.model_copy(update={"validation": metrics[found.fitted]}) if found.fitted else found
        for found in candidates
    ]
    return select(rated, by_size(groups_of(study.table)))


def _components(
    study: FittingCohort,
    winners: list[tuple[tuple[str, ...], Fitted]],
    test: pd.DataFrame,
    axes: Axes,
    age_sex: AgeSex,
    settings: TrainingSettings,
) -> tuple[tuple[Component, ...], dict[str, WeightTable], np.ndarray]:
    """The winners, the largest group's first; their weights; and each test person's score."""
    order = by_size(groups_of(study.table))
    winners = sorted(winners, key=lambda winner: order.index(winner[0][0]))
    scored = study.score([fitted.table for _, fitted in winners], test.index)
    weights: dict[str, WeightTable] = {}
    components, own_score = [], np.zeros(len(test))
    for (groups, fitted), scores in zip(winners, scored, strict=True):
        name = EVERYONE if len(winners) == 1 else _plain(groups[0], taken=weights)
        weights[name] = replace(fitted.table, name=name)
        theirs = groups_of(test).isin(groups).to_numpy()
        own_score[theirs] = scores.score[theirs]
        component = Component(name=name, populations=groups if len(winners) > 1 else ())
        terms, pc_count = age_sex.terms(fitted.fit.covariates), settings.pcs.in_recalibration
        try:
            found = study.recalibration(test, scores.score, terms, axes, pc_count, settings.results)
        except NoSignal:
            # Recalibrating would turn the score round. The gate is left to judge it as it is.
            study.notes.append(
                f"The weights for {', '.join(groups)} show no signal in the test set, so they are "
                "not recalibrated and give no risks."
            )
        else:
            component = component.model_copy(update={"recalibration": found})
            component = component.model_copy(update={"slope": mean_slope(component)})
        components.append(component)
    return tuple(components), weights, own_score


def _plain(label: str, taken: dict[str, WeightTable] | None = None) -> str:
    """A group's label, fit to name a file or a metric, and unlike those `taken`."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:40] or "group"
    clashes = taken and plain.lower() in map(str.lower, taken)
    return f"{plain}-{len(taken or ()) + 1}" if clashes else plain


def _as_run(
    found: Candidate, binary: bool, version: str
) -> tuple[dict[str, object], dict[str, float]]:
    parameters = found.model_dump(exclude={"validation", "selected_for"}, exclude_none=True)
    if found.selected_for:
        parameters |= {"selected_for": ", ".join(found.selected_for), "registered_as": version}
    metric = "validation_auroc" if binary else "validation_r"
    return parameters, {f"{metric}.{_plain(g)}": value for g, value in found.validation.items()}
