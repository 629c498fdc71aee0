"""From a cohort's scores to the aggregates that the gate judges."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from pgsgate import __version__
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.phenotypes.follow_up import ENTRY
from pgsgate.cohort.recognition import shared_with_fit
from pgsgate.core.clock import now
from pgsgate.core.errors import Refused
from pgsgate.core.populations import named
from pgsgate.evidence.document import Changes, CohortSummary, Evidence, Part, Structure
from pgsgate.evidence.prospective import Outlook
from pgsgate.external_validation.assessment import Assessment, Predictions, assess, too_few_to_store
from pgsgate.external_validation.judged import Judged
from pgsgate.external_validation.parts import decompose
from pgsgate.external_validation.performance.evaluation import usual_strata
from pgsgate.external_validation.protection import protected, rounded_agreement
from pgsgate.external_validation.repeats import Headcount, may_be_exact
from pgsgate.prediction.risk_factors import read_risk_factors
from pgsgate.prediction.scored import ScoredCohort, ancestry_codes
from pgsgate.privacy.suppression import suppress_count, suppress_flow
from pgsgate.risk.model_rates import ModelRates
from pgsgate.risk.outlook import outlook
from pgsgate.stats.quantiles import quintile_of
from pgsgate.validators.artifact.gaps import missing_autosomes

# With fewer, a regression on 26 parts and the covariates would come close to describing people.
_FEWEST_FOR_PARTS = 100
# With fewer, a part's effect is close to the mean of a few cases' scores, allele frequencies are
# close to genotypes, and a digest of IDs could be reversed.
_FEWEST_TO_BLEND = 20


def gather_evidence(
    judged: Judged,
    *,
    model_digest: str,
    incumbent_digest: str | None,
    artifact_faults: tuple[str, ...],
    earlier: Iterable[Headcount] | None = None,
    gate_only: bool = False,
) -> Evidence:
    """Small counts are suppressed. `gate_only` leaves out the figures that no check reads.

    `earlier` is of all the evidence that this will be stored beside. Where that is unknown, or has
    nearly the same people, the figures get noise.
    """
    scored, cohort = judged.candidate, judged.candidate.cohort
    coverage = {name: found.coverage for name, found in scored.by_component.items()}
    if not any(found.scored for found in coverage.values()):
        causes = (cause for found in coverage.values() for cause in found.likely_causes)
        raise Refused(
            " ".join(["None of the model's variants is in this cohort.", *dict.fromkeys(causes)]),
            remedy="Check the genotype files, both builds and the chain. Nothing was recorded.",
            file=cohort.path,
            code="coverage",
        )
    frequencies = {n: s.frequencies for n, s in scored.by_component.items() if s.frequencies}
    blended = len(cohort.people) >= _FEWEST_TO_BLEND
    if not blended:  # A variant without calls is a few people's missing call.
        coverage = {n: c.model_copy(update={"heaviest_lost": ()}) for n, c in coverage.items()}
    noise = earlier is None or not may_be_exact(cohort, earlier)
    if noise:
        judged = protected(judged)
        frequencies = {name: rounded_agreement(found) for name, found in frequencies.items()}
    scored, incumbent, cohort = judged.candidate, judged.incumbent, judged.candidate.cohort
    rival = incumbent.by_component.values() if incumbent else ()
    parts, structure = _parts(scored)
    scored = replace(scored, parts={})  # two dozen sums a person, which nothing below needs
    judged = replace(judged, candidate=scored)
    return Evidence(
        tool_version=__version__,
        created=now(),
        model_digest=model_digest,
        incumbent_digest=incumbent_digest,
        incumbent_variance_share=min((r.coverage.variance_share for r in rival), default=None),
        artifact_faults=artifact_faults,
        cohort=CohortSummary(
            name=cohort.settings.name,
            fingerprints=cohort.fingerprints if blended else (),
            build=cohort.build,
            ancestry=_ancestry(cohort),
            target_population=cohort.settings.target_population,
            flow=cohort.flow if noise else suppress_flow(cohort.flow),
            notes=cohort.notes,
            noise=noise or None,
        ),
        shared_people=shared_with_fit(scored.model, cohort),
        coverage=coverage,
        frequencies=frequencies if blended else {},
        parts=parts,
        structure=structure,
        missing_autosomes=_missing_autosomes(scored),
        changes=_changes(scored, incumbent) if incumbent and not gate_only else None,
        outlook=None if gate_only else _outlook(scored),
        **_assessment(judged, gate_only, noise),
    )


def _assessment(judged: Judged, gate_only: bool, noise: bool) -> Assessment:
    scored, incumbent, years = judged.candidate, judged.incumbent, judged.years
    cohort, spec = scored.cohort, scored.model.spec
    if gate_only and _ancestry(cohort) != "pcs":
        cohort = replace(cohort, pcs=())
    risk, notes = _risk(scored, years)
    other, other_risk = (incumbent.score, _risk(incumbent, years)[0]) if incumbent else (None, None)
    decisions, hazard = cohort.settings.decisions, spec.hazard
    if hazard and hazard.threshold and hazard.years == years and not decisions.thresholds:
        decisions = decisions.model_copy(update={"thresholds": (hazard.threshold,)})
    found = assess(
        cohort,
        Predictions(scored.score, scored.slope, risk, other, other_risk),
        by=[name for name in usual_strata(cohort.people) if name == "ancestry" or not gate_only],
        years=years,
        decisions=None if gate_only else decisions,
        ancestries=None if gate_only or spec.use != "risk" else ancestry_codes(cohort.people),
        heritability=spec.heritability,
        to_store=True,
        noise=noise,
    )
    if followed := found.get("prospective"):
        found["prospective"] = followed.model_copy(update={"notes": (*followed.notes, *notes)})
    return found


def _risk(scored: ScoredCohort, years: float | None) -> tuple[np.ndarray | None, list[str]]:
    """Over `years` of follow-up if the model carries rates; and notes on what the cohort lacks."""
    rates, cohort = ModelRates.by(scored.model), scored.cohort
    if not (rates and years) or too_few_to_store(cohort):
        return scored.risk, []
    factors = read_risk_factors(rates, cohort)
    notes = rates.unknown_factors(factors)
    if not rates.lacks(scored.people, scored.pcs):
        risk = scored.risk_ahead(rates, factors, cohort.people[ENTRY].to_numpy(), years)
        if not np.isnan(risk).any():
            return risk, notes
    return None, [*notes, "The model's risks need each person's sex, and PCs on its own axes."]


def _outlook(scored: ScoredCohort) -> Outlook | None:
    rates = ModelRates.by(scored.model)
    if not (rates and scored.cohort.binary) or too_few_to_store(scored.cohort):
        return None
    model = rates.risk_model(scored.model.spec.components[0])
    return outlook(model, rates.hazard.years, rates.hazard.threshold)


def _ancestry(cohort: Cohort) -> Literal["labels", "pcs", "single", "none"]:
    if "ancestry" in cohort.people:
        return "labels"
    if cohort.single_ancestry:
        return "single"
    return "pcs" if cohort.pcs else "none"


def _parts(scored: ScoredCohort) -> tuple[tuple[Part, ...], Structure | None]:
    cohort, table, meant = scored.cohort, scored.people, scored.model.spec.populations
    who: slice | np.ndarray = slice(None)
    if meant and "ancestry" in table:
        labels = table["ancestry"]
        who = labels.isin([name for name in labels.unique() if named(name, meant)]).to_numpy()
    outcome, groups = table["outcome"].to_numpy()[who], ancestry_codes(table)[who]
    binary, cases = cohort.binary, np.count_nonzero(outcome)
    rarer = min(cases, len(outcome) - cases) if binary else len(outcome)
    if len(outcome) < _FEWEST_FOR_PARTS or rarer < _FEWEST_TO_BLEND:
        return (), None
    adjusters = [table[name].to_numpy()[who] for name in cohort.covariates]
    whole = decompose(
        outcome,
        scored.score[who],
        {name: part[who] for name, part in scored.parts.items()},
        adjusters + [groups == code for code in np.unique(groups)[1:]],
        binary=binary,
    )
    if whole is None:
        return (), None
    counts = [found.part_rows for found in scored.by_component.values()]
    parts = tuple(
        part.model_copy(update={"rows": max(rows.get(part.name, 0) for rows in counts)})
        for part in whole.parts()
    )
    return parts, whole.structure()


def _missing_autosomes(scored: ScoredCohort) -> tuple[int, ...] | None:
    """Of every component, served here or not: one cohort's pass releases them all."""
    found = map(missing_autosomes, scored.model.weights.values())
    assessed = [missing for missing in found if missing is not None]
    return tuple(sorted(set().union(*assessed))) if assessed else None


def _changes(scored: ScoredCohort, incumbent: ScoredCohort) -> Changes:
    """A quintile is among people of the same ancestry, as a report would give it."""
    groups, size = ancestry_codes(scored.people), len(scored.people)
    new, old = scored.score, incumbent.score
    members = (groups == code for code in np.unique(groups))
    moved = sum(int((quintile_of(new[who]) != quintile_of(old[who])).sum()) for who in members)
    now, before = scored.increased, incumbent.increased
    changed = None if now is None or before is None else int((now != before).sum())
    return Changes(
        people=suppress_count(size),
        quintile=suppress_count(moved, size),
        result=None if changed is None else suppress_count(changed, size),
        results_compared=changed is not None,
    )
