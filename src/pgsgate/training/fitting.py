"""What `train` and `calibrate` ask of a cohort: enough people, one sex or both, and PCs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from pgsgate.ancestry.projection import LOADINGS, OFF_AXES, axes_name
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.fingerprint import fingerprint, sketch
from pgsgate.cohort.opening import read_cohort, with_panel
from pgsgate.cohort.recognition import start_sketch
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.errors import Refused
from pgsgate.core.limits import SMALLEST
from pgsgate.core.traits import SEX_CODES, Sex
from pgsgate.model.recalibration import AgeSexTerms
from pgsgate.model.spec import Component, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import project
from pgsgate.risk.recalibration import mean_slope
from pgsgate.training.pca import TooFewVariants
from pgsgate.training.recalibrate import (
    CalibrationSample,
    fit_beside_score,
    fit_with_score,
    on_score_scale,
    with_reference,
)
from pgsgate.training.settings import PcSettings, TrainingSettings


def open_for_fitting(
    source: CohortSource, threads: int | None, earlier: PgsModel | None = None
) -> Cohort:
    """On the cohort's panel, or else on any that the `earlier` version carries."""
    return with_panel(for_fitting(read_cohort(source, Compute(threads))), earlier, refit=True)


def for_fitting(cohort: Cohort) -> Cohort:
    """The notes become those for the person who runs the fit."""
    cohort = replace(cohort, notes=())
    if "sex" not in cohort.people:
        raise Refused(
            "The cohort gives no sex, and a person's risk is fitted with it.",
            remedy='Under [phenotypes], add sex = "COLUMN".',
            file=cohort.path,
            code="missing-sex",
        )
    if "age" not in cohort.people:
        cohort = cohort.noting("The cohort gives no ages, so risks are for its mix of ages.")
    if cohort.settings.follow_up:
        cohort = cohort.noting(
            "The cohort's share of cases depends on the length of its follow-up, so this fit alone "
            "gives no absolute risk. Add a population's rates with `pgsgate calibrate --incidence`."
        )
    elif cohort.binary and not _anchor(cohort):
        cohort = cohort.noting(
            "The cohort's share of cases may be by design, so this fit alone gives no absolute "
            "risk. State target_population = true or the population's prevalence in the cohort "
            "file and fit again, or add a population's rates with `pgsgate calibrate --incidence`."
        )
    return cohort


def _anchor(cohort: Cohort) -> str | None:
    if cohort.settings.follow_up:
        return None
    if cohort.prevalence is not None:
        return "prevalence"
    return "target_population" if cohort.binary and cohort.settings.target_population else None


def of_one_sex(cohort: Cohort, sex: Sex | None) -> Cohort:
    """The stated one, else the only one that has cases, else both."""
    people = cohort.people
    affected = (people["sex"][people["outcome"] == 1] if cohort.binary else people["sex"]).unique()
    if sex is None and len(affected) == 1:
        sex = next(name for name, code in SEX_CODES.items() if code == affected[0])
    if sex is None:
        return cohort
    others = people["sex"] != SEX_CODES[sex]
    return cohort.without(others, f"Not {sex}").noting(f"The model is for {sex}s only.")


def require_enough(cohort: Cohort, cases: int, people: int) -> None:
    outcome = cohort.people["outcome"]
    counts, least = {"people": len(outcome)}, people
    if cohort.binary:
        counts, least = {"cases": int(outcome.sum()), "controls": int((outcome == 0).sum())}, cases
    for what, count in counts.items():
        if count < least:
            worst = max(cohort.flow, key=lambda step: step.excluded or 0)
            lost = f" The most people were left out for this reason: {worst.reason}."
            shown = count if count >= SMALLEST else f"under {SMALLEST}"
            raise Refused(
                f"Too few {what}: {shown}, where {least:,} are "
                f"needed.{lost if worst.excluded else ''}",
                remedy="Use a larger cohort, or check the outcome's coding and the filters.",
                file=cohort.path,
                code="too-few-cases",
            )
    if outcome.nunique() < 2:
        problem = "Everyone has the same outcome."
        raise Refused(problem, remedy="Check the outcome's column.", file=cohort.path)


@dataclass(frozen=True, eq=False)
class Axes:
    """The PCs that a fit uses."""

    columns: tuple[str, ...] = ()  # of the cohort's people
    name: str | None = None
    source: Literal["cohort", "loadings", "panel"] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # that the model will carry

    def values(self, cohort: Cohort, settings: PcSettings) -> np.ndarray:
        """Of the PCs that a recalibration takes."""
        return cohort.people[list(self.columns[: settings.in_recalibration])].to_numpy(float)


def choose_axes(
    cohort: Cohort, settings: PcSettings, compute_loadings: Callable[[], pd.DataFrame]
) -> tuple[Cohort, Axes]:
    """A panel's PCs, or else the cohort's own, or else everyone projected on the loadings."""
    if panel := cohort.panel:
        from pgsgate.cohort.placing import PANEL_PCS

        if settings.source == "auto" or (settings.source == "cohort" and cohort.pcs == PANEL_PCS):
            return cohort, Axes(PANEL_PCS[: settings.count], panel.axes, "panel", panel.tables)
    if settings.source != "compute" and cohort.pcs and cohort.pc_axes:
        return cohort, Axes(cohort.pcs[: settings.count], cohort.pc_axes, "cohort")
    if settings.source == "cohort":
        raise Refused(
            f"The cohort {'does not name the PCA behind its' if cohort.pcs else 'gives no'} PCs.",
            remedy='Under [phenotypes], give pcs and pc_axes; or use the PC source "compute".',
            file=cohort.path,
            code="missing-pcs",
        )
    try:
        loadings = compute_loadings()
    except TooFewVariants:
        if settings.source == "compute" or not cohort.single_ancestry:
            raise
        note = "The model has no PCs: its risks hold for this one ancestry only."
        return cohort.noting(note), Axes()
    if cohort.pcs and settings.source == "auto":
        note = "The cohort's PCs were not used, as no pc_axes names them: the model has its own."
        cohort = cohort.noting(note)
    placed = project(loadings, int(loadings.columns.str.fullmatch(r"pc\d+").sum()), cohort)
    pcs, off_axes = placed.pcs, {OFF_AXES: placed.off_axes(settings.in_recalibration)}
    columns = {f"projected PC{k}": values for k, values in enumerate(pcs.T, 1)}
    cohort = replace(cohort, people=cohort.people.assign(**columns, **off_axes))
    cohort = cohort.without(np.isnan(pcs).any(axis=1), "Too few calls to place on the PCs")
    name = axes_name("loadings", loadings)
    return cohort, Axes(tuple(columns), name, "loadings", {LOADINGS: loadings})


def recalibrated(
    component: Component,
    cohort: Cohort,
    score: np.ndarray,
    terms: AgeSexTerms | None,
    axes: Axes,
    settings: TrainingSettings,
) -> Component:
    """`terms` are those that were trained with the weights. Without any, they are fitted here."""
    pcs = axes.values(cohort, settings.pcs)
    sample = CalibrationSample(cohort.people, pcs, cohort.binary, cohort.prevalence)
    if terms is None:
        fitted = fit_beside_score(sample, score, settings)
    else:
        fitted = fit_with_score(
            sample, score, on_score_scale(sample, score, terms), settings.results
        )
    fitted = with_reference(fitted, sample, score)
    stated = {"pc_axes": axes.name, "pc_source": axes.source, "anchor": _anchor(cohort)}
    fitted = fitted.model_copy(update=stated)
    component = component.model_copy(update={"recalibration": fitted})
    return component.model_copy(update={"slope": mean_slope(component)})


def fitted_on(model: PgsModel, cohort: Cohort, subsets: Iterable[pd.Index] = ()) -> PgsModel:
    """The model with that by which the gate will know these people again.

    That is their genotypes. Only where the model has too few variants is it their IDs.
    """
    return start_fitted_on(model, cohort, subsets)()


def start_fitted_on(
    model: PgsModel, cohort: Cohort, subsets: Iterable[pd.Index] = ()
) -> Callable[[], PgsModel]:
    """As `fitted_on`, leaving the long part to a call that may run beside other work."""
    if finish := start_sketch(model, cohort):
        return finish
    digests = tuple(dict.fromkeys([*model.spec.fitted_on, *_id_digests(cohort, subsets)]))
    return lambda: replace(model, spec=model.spec.model_copy(update={"fitted_on": digests}))


def _id_digests(cohort: Cohort, subsets: Iterable[pd.Index]) -> tuple[str, ...]:
    own, ids = map(fingerprint, subsets), cohort.people.index
    if len(ids) == cohort.fingerprinted:  # whose digests are known already
        return tuple(dict.fromkeys([*cohort.fitted_on, *own, *cohort.fingerprints]))
    return tuple(dict.fromkeys([*cohort.fitted_on, fingerprint(ids), *own, *sketch(ids)]))
