"""People's results with the notes that must go with them, for `predict` and MLflow's loader."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgsgate.ancestry.projection import pc_count
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.opening import uses_panel
from pgsgate.core.populations import UNLABELLED, named, spelled_out
from pgsgate.model.spec import PgsModel
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.batch import Batch, check_batch
from pgsgate.prediction.individual import figures_for, results_table
from pgsgate.prediction.no_result import TOO_SPARSE, NoResult, for_release
from pgsgate.prediction.pc_fit import require_fitting_pcs
from pgsgate.prediction.profile.foreign_groups import DO_NOT_RUN_ALONE, FOREIGN
from pgsgate.prediction.profile.samples import UNLIKE
from pgsgate.prediction.risk_factors import read_risk_factors
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.prediction.standing import Standing
from pgsgate.prediction.subjects import require_inputs
from pgsgate.risk.anchor import unanchored_risks
from pgsgate.risk.model_rates import ModelRates
from pgsgate.scoring.lost_chromosomes import USUAL_COVERAGE
from pgsgate.validators.coverage.imputation import refuse_poorly_imputed
from pgsgate.validators.coverage.mirrored import refuse_mirrored

_NO_ANCHOR = (
    "{} gives no absolute risk, as nothing shows that its level is a population's. Calibrate it "
    "on a cohort that states target_population = true or prevalence, or with --incidence."
)
_NO_FREQUENCY = "variants are lacking, and the model has no frequencies to stand in for them"
_MOST_SHIFT = 0.05  # in log risk, were each lost row's frequency a half


@dataclass(frozen=True, eq=False)
class Results:
    table: pd.DataFrame  # a row for each person
    notes: tuple[str, ...]
    scored: ScoredCohort
    batch: Batch
    contradicted: int  # people whose genotypes contradict their stated ancestry


def give_results(
    model: PgsModel,
    cohort: Cohort,
    standing: Standing,
    *,
    target_age: float | None = None,
    controls: Mapping[str, float] = {},
) -> Results:
    """Raises `BadBatch` if the genotypes are not like those behind the version."""
    placed = None
    if uses_panel(cohort, model):
        from pgsgate.cohort.placing import place_cohort
        from pgsgate.prediction import by_panel

        placed = place_cohort(replace(cohort, notes=()), model)
        cohort = placed.cohort
    rates, people = ModelRates.by(model), cohort.people
    require_inputs(standing.subject, model, rates, cohort)
    least = USUAL_COVERAGE if standing.min_coverage is None else standing.min_coverage
    (scored,) = apply_models([model], cohort, min_coverage=least, variance=True, calls="everybody")
    if scored.pcs is None:  # Nobody has enough calls to be projected, and each row says so.
        scored = replace(scored, pcs=np.full((len(cohort.people), pc_count(model)), np.nan))
    for found in scored.by_component.values():
        refuse_poorly_imputed(found.table, found.coverage, least)
        refuse_mirrored(found.table, found.frequencies)
    groups = people.get("ancestry", pd.Series(UNLABELLED, people.index))
    groups = groups.fillna(UNLABELLED).replace("", UNLABELLED)
    batch = check_batch(scored, standing, groups, controls)
    batch.require_sound()
    require_fitting_pcs(scored)
    figures = figures_for(model.spec, scored.served, scored.scores, people, scored.pcs, target_age)
    strangers = NoResult(batch.foreign, FOREIGN), NoResult(batch.unlike, UNLIKE)
    reasons = [*scored.no_results(), *strangers]
    if placed:
        reasons[:0] = by_panel.for_placement(placed, standing, model)
    elif standing.groups is not None:
        by_label = for_release(standing.groups, model.spec.populations, groups)
        reasons[:0] = (reason._replace(who=reason.who & ~batch.admixed) for reason in by_label)
    reasons[:0] = batch.spoiled
    reasons.sort(key=lambda reason: reason.step != TOO_SPARSE)  # That leaves no score to give.
    remarks = list[str]()
    anchored = model.spec.anchored or standing.level_accepted
    if not anchored and not np.isnan(figures["absolute_risk"]).all():
        figures["absolute_risk"][:] = np.nan
        remarks.append(_NO_ANCHOR.format(standing.subject))
    elif standing.level_accepted and not standing.risk_level_validated:
        remarks += filter(None, [unanchored_risks(standing.subject, model.spec)])
    if rates:
        factors, age = read_risk_factors(rates, cohort), rates.hazard.age
        start = people["age"].to_numpy(float) if age is None else np.full(len(people), age)
        risk = scored.risk_ahead(rates, factors, start, rates.hazard.years)
        reasons.append(NoResult(np.isnan(risk), f"the rates cover only {rates.rates.describe()}"))
        from_0_1 = standing.in_production and standing.groups is None  # Its results stay the same.
        if not from_0_1 and _is_off_centre(scored):
            reasons.append(NoResult(np.ones(len(people), bool), _NO_FREQUENCY))
        figures["absolute_risk"], remarks = risk, rates.unknown_factors(factors)
    results = results_table(figures, scored.scores.missing_share, reasons).set_axis(people.index)
    unvalidated = sorted(g for g in groups.unique() if not named(g, standing.validated))
    results["ancestry_validated"] = ~groups.isin(unvalidated).to_numpy() & ~batch.unlike
    source = {"model": standing.reference, "model_digest": standing.digest}
    results = results.assign(**source, standing=standing.label)
    given_results = groups[results["no_result_reason"].isna()].unique()
    doubted = [g for g in unvalidated if standing.groups is None or g in given_results]
    if placed:
        results = results.assign(**by_panel.placement_columns(placed))
        results["ancestry_validated"] &= ~placed.relabelled
        doubted = [group for group in doubted if group != UNLABELLED]
        remarks += [*cohort.notes, *by_panel.placement_notes(placed)]
    notes = *_unproven(standing, doubted, results), *_limits(scored, results), *remarks
    return Results(
        results,
        (*notes, *batch.notes),
        scored,
        batch,
        int(placed.contradicted.sum()) if placed else 0,
    )


def _is_off_centre(scored: ScoredCohort) -> bool:
    """A lost row with no frequency adds nothing, though the population's mean score counts it."""
    for component, _ in scored.served:
        found = scored.by_component[component.name]
        rows = found.table.rows
        lost = rows["frequency"].isna() & np.isnan(found.effect_frequency) & found.table.scorable()
        if abs(component.slope) * rows["weight"][lost].abs().sum() > _MOST_SHIFT:
            return True
    return False


def _unproven(standing: Standing, unvalidated: list[str], results: pd.DataFrame) -> Iterator[str]:
    version = standing.subject
    if not standing.in_production:
        yield f"{version} is not in production: do not give these results to anyone."
    elif standing.caveat:
        yield f"{version} is in production, but no longer passes the gate: see `pgsgate show`."
    if labels := tuple(group for group in unvalidated if group != UNLABELLED):
        yield f"{version} is not validated for this ancestry: {spelled_out(labels)}."
    if UNLABELLED in unvalidated:
        yield (
            f"Where no ancestry is given, {version} counts as not validated. It is validated for: "
            f"{spelled_out(standing.validated) or 'no group'}."
        )
    if results["absolute_risk"].notna().any() and not standing.risk_level_validated:
        yield (
            "The level of the absolute risks is unvalidated. To confirm it, validate the version "
            "in a cohort with target_population = true that it was not fitted to."
        )


def _limits(scored: ScoredCohort, results: pd.DataFrame) -> Iterator[str]:
    spec, tables = scored.model.spec, [found.table for found in scored.by_component.values()]
    bare = any(component.recalibration is None for component, _ in scored.served)
    if spec.use == "ranking":
        yield "A ranking model never gives an absolute risk."
    elif bare and not spec.hazard:
        yield "Bare weights give a score and no absolute risk: `pgsgate calibrate` adds one."
    unfrozen = any(table.rows["frequency"].isna().any() for table in tables)
    if unfrozen and results["missing_share"].any():
        yield "Some weights have no frequency, so a missing call gets these people's mean."
    for reason in results["no_result_reason"].dropna().unique():
        yield f"No result{'' if len(results) == 1 else ' for some people'}: {reason}."
        if reason == FOREIGN:
            yield DO_NOT_RUN_ALONE
