"""Give people their results: the white paper's step 10."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import ValidationError

from pgsgate.core.coverage import Coverage
from pgsgate.core.errors import InputError, Refused
from pgsgate.core.files import StrPath, explain_invalid
from pgsgate.core.flow import FlowStep
from pgsgate.core.hazard import Hazard
from pgsgate.core.model import PgsModel
from pgsgate.core.outputs import protect_inputs
from pgsgate.core.performance import Count
from pgsgate.core.populations import UNLABELLED, named
from pgsgate.core.record import InMemory, Record
from pgsgate.core.verdict import Verdict
from pgsgate.external_validation.cohort_file import (
    read_cohort_file,
)
from pgsgate.external_validation.risk_factors import read_risk_factors
from pgsgate.external_validation.suppression import suppress_count, suppress_flow
from pgsgate.formats.tables import write_table
from pgsgate.registry.model_files import Version
from pgsgate.risk import projection
from pgsgate.risk.carried import Carried
from pgsgate.risk.dosages import Scored
from pgsgate.risk.individual import (
    MAX_MISSING,
    NO_RESULT,
    display_risk,
    individual_results,
    serving_components,
    with_rates,
)
from pgsgate.risk.recalibration import check_target_age
from pgsgate.scoring.cohort import score_cohort
from pgsgate.training.axes import pcs_on_model_axes
from pgsgate.training.rescoring import recheck_kernels
from pgsgate.workflows.predict_subjects import Subjects, cohort_subjects, one_subject
from pgsgate.workflows.project import judge, open_registry
from pgsgate.workflows.risk_options import require


class PersonResult(Record):
    """A figure is None where there is no result, or the model gives none of its kind."""

    score: float | None = None
    percentile: float | None = None
    absolute_risk: float | None = None
    absolute_risk_shown: str | None = None
    odds_ratio: float | None = None
    result: Literal["increased", "typical", "no result"] | None = None
    uncertain: bool | None = None
    crossing_chance: float | None = None
    predicted_trait: float | None = None
    missing_share: float
    no_result_reason: str | None = None
    ancestry_validated: bool


class Prediction(Record):
    model: str
    in_production: bool
    risk_level_validated: bool
    target_age: float | None = None
    years: float | None = None  # that risks cover, where they come from rates
    from_age: float | None = None  # None: each person's own
    people: int
    no_result: Count = None
    flow: tuple[FlowStep, ...] = ()
    coverage: dict[str, Coverage]  # by component
    output: Path | None = None
    notes: tuple[str, ...]
    person: PersonResult | None = None  # only for one person's own file
    results: InMemory[pd.DataFrame]


def predict(
    model: str,
    *,
    cohort: StrPath | None = None,
    genotypes: StrPath | None = None,
    genotypes_build: str | None = None,
    chain: StrPath | None = None,
    sex: str | None = None,
    ancestry: str | None = None,
    pcs: Sequence[float] = (),
    pc_axes: str | None = None,
    target_age: float | None = None,
    age: float | None = None,
    years: float | None = None,
    factors: Mapping[str, float | str] | None = None,
    output: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
) -> Prediction:
    """Results from `model` (NAME/V or NAME@production) for a `cohort`, or for one person.

    One person's file is `genotypes`; the options from `genotypes_build` to `pc_axes` describe
    them. `results` has a row for each person, and goes to `output` as TSV. A variant that the
    files lack is a missing call. `notes` says what has not been validated.

    A model that carries rates gives the risk of onset within `years` of `age`, by default its own.
    Its risk factors are a cohort's columns of those names, or one person's `factors`.
    """
    personal = (
        genotypes,
        genotypes_build,
        chain,
        sex,
        ancestry,
        pc_axes,
        len(pcs) or None,
        factors or None,
    )
    if cohort is not None and any(option is not None for option in personal):
        raise InputError(
            "A cohort file says where its genotypes are, and who its people are.",
            remedy="Leave out --genotypes and the other options that are for one person.",
        )
    store = open_registry(registry)
    version = store.load(model)
    spec = version.model.spec
    if cohort is not None:
        file = read_cohort_file(cohort)
        subjects = cohort_subjects(file, version.model)
    else:
        subjects = one_subject(genotypes, genotypes_build, chain, sex, ancestry, pcs, pc_axes)
    protect_inputs([output], subjects.inputs)
    carried = _rates(version, age, years, factors, target_age)
    _check_inputs(version, carried, subjects.table, target_age, cohort)
    recheck_kernels(version.model)
    on_axes = _pcs(version, subjects, threads, cohort)
    verdict = judge(store, version)

    scored, coverage = _score(version.model, subjects, threads)
    results = individual_results(spec, scored, subjects.table, on_axes, target_age=target_age)
    filled: list[str] = []
    if carried:
        if cohort is None:
            known = carried.factors_in(pd.DataFrame(factors or {}, [0]), every=True)
        else:
            known = read_risk_factors(version.model, file.phenotypes, results.index)
        results = with_rates(carried, results, scored, subjects.table, on_axes, known)
        filled = carried.unknown_factors(known)
    groups = subjects.table.get("ancestry", pd.Series(UNLABELLED, results.index)).fillna(UNLABELLED)
    unvalidated = sorted(g for g in groups.unique() if not named(g, verdict.validated))
    results["ancestry_validated"] = ~groups.isin(unvalidated)
    if output is not None:
        write_table(results, output)
    fitted = spec.components[0].recalibration
    own_age = fitted.target_age if fitted and spec.use == "risk" and not carried else None
    return Prediction(
        model=str(version),
        in_production=version.in_production,
        risk_level_validated=verdict.risk_level_validated,
        target_age=own_age and (target_age or own_age),
        years=carried.hazard.years if carried else None,
        from_age=carried.hazard.age if carried else None,
        people=len(results),
        no_result=suppress_count(int((results["result"] == NO_RESULT).sum())),
        flow=suppress_flow(subjects.flow),
        coverage=coverage,
        output=None if output is None else Path(output),
        notes=(
            *_standing(version, verdict, unvalidated, results),
            *_limits(version.model, results, coverage),
            *filled,
        ),
        person=None if cohort else _one_result(results),
        results=results,
    )


def _rates(
    version: Version,
    age: float | None,
    years: float | None,
    factors: Mapping[str, float | str] | None,
    target_age: float | None,
) -> Carried | None:
    """Those that the model carries, for the interval that is asked for."""
    carried = Carried.by(version.model)
    asked = {name: value for name, value in (("age", age), ("years", years)) if value is not None}
    if carried is None:
        remedy = "Leave out --age, --years and --factor, or run `pgsgate calibrate --incidence`."
        require(not (asked or factors), f"{version} carries no rates.", remedy)
        return None
    require(target_age is None, f"{version} gives risks over time.", "Give --age and --years.")
    try:
        return replace(carried, hazard=Hazard.model_validate(carried.hazard.model_dump() | asked))
    except ValidationError as error:
        raise InputError(explain_invalid(error), remedy="Correct the option.") from error


def _check_inputs(
    version: Version,
    carried: Carried | None,
    people: pd.DataFrame,
    target_age: float | None,
    cohort: StrPath | None,
) -> None:
    spec = version.model.spec
    fits = [found.recalibration for found in spec.components if found.recalibration]
    needs = {
        "sex": (fits or (carried and None not in carried.rates.sexes)) and "its risks depend on it",
        "age": carried and carried.hazard.age is None and "its risks start there",
        "ancestry": f"its risks are only for {', '.join(carried.only_for)}"
        if carried and carried.only_for
        else len(spec.components) > 1
        and "it has different weights for "
        + ", ".join(group for found in spec.components for group in found.populations),
    }
    for column, why in needs.items():
        if why and column not in people:
            raise Refused(
                f"{version} needs each person's {column}: {why}.",
                remedy=f'Under [phenotypes], add {column} = "COLUMN".'
                if cohort
                else f"Give --{column}.",
                file=cohort,
                code=f"missing-{column}",
            )
    if target_age is not None and not (fits and spec.use == "risk"):
        raise InputError(f"{version} gives no absolute risk.", remedy="Leave --target-age out.")
    for fitted in fits:
        check_target_age(fitted.terms, target_age)


def _pcs(
    version: Version, subjects: Subjects, threads: int | None, cohort: StrPath | None
) -> np.ndarray:
    model, settings = version.model, subjects.settings
    count, axes = projection.pc_count(model), projection.pc_axes(model)
    found = pcs_on_model_axes(
        model,
        subjects.table,
        subjects.pcs,
        subjects.pc_axes,
        subjects.genotypes,
        settings.build,
        settings.chain,
        threads=threads,
    )
    if found is not None:
        return found
    if projection.LOADINGS in model.tables:
        return np.full((len(subjects.table), count), np.nan)
    given = (
        f"{len(subjects.pcs)} on {subjects.pc_axes or 'unnamed axes'}" if subjects.pcs else "none"
    )
    options = "pcs and pc_axes under [phenotypes]" if cohort else "--pcs and --pc-axes"
    raise Refused(
        f"{version} needs {count} PCs on the axes {axes}, and is given {given}.",
        remedy=f"If you have PCs from that same PCA, give {options}. Otherwise run "
        "`pgsgate calibrate --pcs compute`, for a version that projects people itself.",
        file=cohort,
        code="missing-pcs",
    )


def _score(
    model: PgsModel, subjects: Subjects, threads: int | None
) -> tuple[dict[str, Scored], dict[str, Coverage]]:
    """With each component that serves someone."""
    names, people = list(np.unique(serving_components(model.spec, subjects.table))), subjects.table
    found = score_cohort(
        [model.weights[name] for name in names],
        subjects.genotypes,
        subjects.settings.build,
        chain=subjects.settings.chain,
        palindromic=subjects.settings.palindromic,
        people=people.index,
        male=people["sex"].to_numpy() == 1 if "sex" in people else None,
        missingness=True,
        absent="missing",
        threads=threads,
    )
    by_name = dict(zip(map(str, names), found.models, strict=True))
    scored = {
        name: Scored(one.score, np.asarray(one.missing_share), np.asarray(one.missing_variance))
        for name, one in by_name.items()
    }
    return scored, {name: scores.coverage for name, scores in by_name.items()}


def _standing(
    version: Version, verdict: Verdict, unvalidated: list[str], results: pd.DataFrame
) -> list[str]:
    notes = []
    if not version.in_production:
        notes.append(f"{version} is not in production: do not give these results to anyone.")
    if labels := [group for group in unvalidated if group != UNLABELLED]:
        notes.append(f"{version} is not validated for this ancestry: {', '.join(labels)}.")
    if UNLABELLED in unvalidated:
        notes.append(
            f"Where no ancestry is given, {version} counts as not validated. It is validated for: "
            f"{', '.join(verdict.validated) or 'no group'}."
        )
    if results["absolute_risk"].notna().any() and not verdict.risk_level_validated:
        notes.append(
            "The level of the absolute risks is unvalidated: no cohort with "
            "target_population = true has passed."
        )
    return notes


def _limits(model: PgsModel, results: pd.DataFrame, coverage: dict[str, Coverage]) -> list[str]:
    notes = []
    if model.spec.use == "ranking":
        notes.append("It is a ranking model, and never gives an absolute risk.")
    elif not model.spec.hazard and any(
        c.recalibration is None and c.name in coverage for c in model.spec.components
    ):
        notes.append(
            "Bare weights give a score and no absolute risk: `pgsgate calibrate` adds one."
        )
    unfrozen = any(model.weights[name].rows["frequency"].isna().any() for name in coverage)
    if unfrozen and results["missing_share"].any():
        notes.append(
            "Some weights have no frequency, so a missing call gets the mean of this file."
        )
    for reason in results["no_result_reason"].dropna().unique():
        notes.append(f"No result{'' if len(results) == 1 else ' for some people'}: {reason}.")
    for found in coverage.values():
        if found.row_share < 1 - MAX_MISSING:
            notes.append(f"The files have only {found.row_share:.1%} of the model's variants.")
            notes += found.likely_causes
    return list(dict.fromkeys(notes))


def _one_result(results: pd.DataFrame) -> PersonResult:
    (row,) = results.dropna(axis=1).to_dict("records")
    if "absolute_risk" in row:
        row["absolute_risk_shown"] = display_risk(row["absolute_risk"])
    return PersonResult.model_validate(row)
