"""What each person is told: percentile, absolute risk, odds ratio and result."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.model import Component, ModelSpec, PgsModel
from pgsgate.core.recalibration import Recalibration
from pgsgate.risk import recalibration
from pgsgate.risk.carried import Carried
from pgsgate.risk.dosages import Scored, frame_ages, frame_pcs, frame_people, score_frame
from pgsgate.stats.regression import expit

MAX_MISSING = 0.10  # of the model's variants
UNCERTAIN_ABOVE = 0.01  # the chance of being on the threshold's other side
NO_RESULT = "no result"

COLUMNS = {
    "score": "float64",
    "absolute_risk": "float64",  # a fraction: at the target age, or over the years ahead
    "odds_ratio": "float64",
    "result": "str",
    "uncertain": "boolean",
    "percentile": "float64",
    "crossing_chance": "float64",
    "predicted_trait": "float64",
    "missing_share": "float64",
    "no_result_reason": "str",
}


def predict_from_dosages(model: PgsModel, frame: pd.DataFrame) -> pd.DataFrame:
    """One row of results for each row of `frame`; for bare weights, only `score`.

    `frame` holds effect-allele counts, 0 to 2, in columns named as `dosages.variant_names` gives
    them; NaN or an absent column is a missing call. Where the model needs them it also holds `sex`
    (female or male), `ancestry`, and `pc1`, `pc2`... on the model's axes. A model with loadings
    projects people itself, from the counts of those variants. One that carries rates takes its
    risk factors from columns of their names, and `age` unless it has an age of its own.
    """
    if len(frame) == 0:
        raise InputError("The table has no rows.", remedy="Give a row for each person.")
    people = frame_people(frame)
    scored = {name: score_frame(table, frame, people) for name, table in model.weights.items()}
    pcs = frame_pcs(model, frame, people)
    results = individual_results(model.spec, scored, people, pcs)
    if carried := Carried.by(model):
        if carried.hazard.age is None:
            people["age"] = frame_ages(frame)
        return with_rates(carried, results, scored, people, pcs, carried.factors_in(frame))
    calibrated = any(component.recalibration for component in model.spec.components)
    return results if calibrated else results[["score"]]


def individual_results(
    spec: ModelSpec,
    scored: Mapping[str, Scored],
    people: pd.DataFrame,
    pcs: np.ndarray | None,
    *,
    target_age: float | None = None,
) -> pd.DataFrame:
    """`COLUMNS` for each of `people`, from the component that serves their ancestry.

    `scored` may leave out a component that serves none of them.
    """
    serving = serving_components(spec, people)
    parts = []
    for component in spec.components:
        rows = np.flatnonzero(serving == component.name)
        if component.name not in scored:
            continue
        theirs = Scored(*(values[rows] for values in scored[component.name]))
        their_pcs = None if pcs is None else pcs[rows]
        results = component_results(
            spec, component, theirs, people.iloc[rows], their_pcs, target_age
        )
        parts.append(results.set_axis(rows))
    return pd.concat(parts).sort_index().set_axis(people.index)


def with_rates(
    carried: Carried,
    results: pd.DataFrame,
    scored: Mapping[str, Scored],
    people: pd.DataFrame,
    pcs: np.ndarray | None,
    factors: pd.DataFrame,
) -> pd.DataFrame:
    """`results` with the absolute risk of onset over the years ahead."""
    hazard, serving = carried.hazard, serving_components(carried.model.spec, people)
    start = (
        people["age"].to_numpy(float) if hazard.age is None else np.full(len(people), hazard.age)
    )
    served = {name: serving == name for name in scored}
    risk = carried.risks(served, scored, people, pcs, factors, start, hazard.years)
    withheld = {
        "no rates for their sex, or sex not given": carried.sex_rows(people) < 0,
        "age not given": np.isnan(start),
        f"its risks are only for ancestry {', '.join(carried.only_for or ())}": (
            carried.of_other_ancestry(people)
        ),
        f"the rates cover only {carried.rates.describe()}": np.isnan(risk),
    }
    earlier = results["no_result_reason"].fillna("").to_numpy(str)
    reason = np.where(
        earlier != "", earlier, np.select(list(withheld.values()), list(withheld), "")
    )
    return _withhold(
        results.assign(absolute_risk=risk), reason, results["missing_share"].to_numpy()
    )


def serving_components(spec: ModelSpec, people: pd.DataFrame) -> np.ndarray:
    """The name of each person's component."""
    if len(spec.components) == 1:
        return np.full(len(people), spec.components[0].name)
    if "ancestry" not in people:
        groups = ", ".join(group for found in spec.components for group in found.populations)
        raise InputError(
            f"This model has different weights for different ancestry groups ({groups}).",
            remedy="Give each person's `ancestry`.",
        )
    labels = people["ancestry"].fillna("")
    return labels.map({one: spec.component_for(one).name for one in labels.unique()}).to_numpy(str)


def component_results(
    spec: ModelSpec,
    component: Component,
    scored: Scored,
    people: pd.DataFrame,
    pcs: np.ndarray | None,
    target_age: float | None = None,
) -> pd.DataFrame:
    score = scored.score
    found: dict[str, np.ndarray] = {"score": score}
    withheld = {"too many missing calls": too_sparse(scored.missing_share)}
    if component.recalibration is not None:
        fitted, sex, pcs = recalibration.inputs(component, people, pcs, own_age=False)
        withheld["sex not given"] = people["sex"].isna().to_numpy()
        withheld[f"the model is for {fitted.only_sex}s only"] = np.isnan(sex)
        withheld["no PCs on the model's axes"] = np.isnan(pcs).any(axis=1)
        withheld["their PCs are far from those of everyone the model was fitted to"] = (
            recalibration.within_pc_limits(fitted, pcs) != pcs
        ).any(axis=1)
        withheld["the score does not predict at their PCs"] = (
            recalibration.linear(fitted.slope, sex, pcs) <= 0
        )
        found["percentile"] = recalibration.percentile(fitted, score, sex, pcs)
        if spec.use == "risk":
            age = fitted.target_age if target_age is None else target_age
            at_age = recalibration.prediction(fitted, score, sex, pcs, age)
            if fitted.link == "identity":
                found["predicted_trait"] = at_age
            else:
                found["absolute_risk"] = expit(at_age)
                found |= _relative_result(fitted, scored, sex, pcs)

    reason = np.select(list(withheld.values()), list(withheld), "")
    results = pd.DataFrame(found).reindex(columns=list(COLUMNS)).astype(COLUMNS)
    return _withhold(results, reason, scored.missing_share)


def _withhold(results: pd.DataFrame, reason: np.ndarray, missing_share: np.ndarray) -> pd.DataFrame:
    results.loc[reason != ""] = None
    results.loc[reason != "", "result"] = NO_RESULT
    results.loc[reason != "", "no_result_reason"] = reason[reason != ""]
    results["missing_share"] = missing_share
    return results


def too_sparse(missing_share: np.ndarray) -> np.ndarray:
    return np.round(missing_share, 9) > MAX_MISSING  # so that exactly 10% is not over 10%


def _relative_result(
    fitted: Recalibration, scored: Scored, sex: np.ndarray, pcs: np.ndarray
) -> dict[str, np.ndarray]:
    log_ratio = recalibration.log_odds_ratio(fitted, scored.score, sex, pcs)
    chance = recalibration.crossing_chance(fitted, log_ratio, scored.missing_variance, sex, pcs)
    return {
        "odds_ratio": np.exp(log_ratio),
        "result": np.where(log_ratio > np.log(fitted.increased_above), "increased", "typical"),
        "uncertain": chance > UNCERTAIN_ABOVE,
        "crossing_chance": chance,
    }


def display_risk(risk: float) -> str:
    """A whole percent, or one decimal under 1%. Never 0% or 100%, which no model can know."""
    percent = 100 * risk
    if percent < 0.05:
        return "<0.1%"
    if percent < 0.95:
        return f"{np.floor(10 * percent + 0.5) / 10:.1f}%"
    return ">99%" if percent >= 99.5 else f"{np.floor(percent + 0.5):.0f}%"
