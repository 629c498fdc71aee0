"""Who gets no result, and why. `validate` and `calibrate` leave the same people out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.core.populations import EVERYONE, UNLABELLED, named, spelled_out
from pgsgate.core.traits import SEX_CODES
from pgsgate.model.spec import Component
from pgsgate.risk import recalibration
from pgsgate.risk.model_rates import ModelRates
from pgsgate.risk.person_scores import PersonScores

MAX_MISSING = 0.10  # of the model's rows

# The steps of a cohort's flow.
TOO_SPARSE = f"Over {MAX_MISSING:.0%} of the model's calls missing"
OTHER_SEX, OTHER_ANCESTRY = "Not of the model's sex", "Not of the model's ancestry"
NO_PCS, OUTSIDE_PCS = "Too few calls to compute PCs", "Gets no result at their PCs"
NOT_COVERED = "Not covered by the release"  # They keep their score.


class NoResult(NamedTuple):
    who: np.ndarray
    reason: str  # as the person's row gives it
    step: str = ""  # as a cohort's flow counts it


def too_sparse(missing_share: np.ndarray) -> np.ndarray:
    return np.round(missing_share, 9) > MAX_MISSING  # so that exactly 10% is not over 10%


def for_component(
    component: Component, scores: PersonScores, people: pd.DataFrame, pcs: np.ndarray | None
) -> Iterator[NoResult]:
    """An input that the whole cohort lacks is passed over: the score can be judged without it."""
    yield NoResult(too_sparse(scores.missing_share), "too many missing calls", TOO_SPARSE)
    fitted, sex = component.recalibration, np.zeros(len(people))
    if fitted and "sex" in people:
        sex = people["sex"].to_numpy(float)
        yield NoResult(np.isnan(sex), "sex not given", OTHER_SEX)
        if only := fitted.only_sex:
            yield NoResult(sex != SEX_CODES[only], f"the model is for {only}s only", OTHER_SEX)
    if fitted and pcs is not None:
        pcs = pcs[:, : fitted.pc_count]
        yield NoResult(np.isnan(pcs).any(axis=1), "no PCs on the model's axes", NO_PCS)
        far = (recalibration.within_pc_limits(fitted, pcs) != pcs).any(axis=1)
        reason = "their PCs are far from those of everyone the model was fitted to"
        yield NoResult(far, reason, OUTSIDE_PCS)
        flat = recalibration.linear(fitted.slope, sex, pcs) <= 0
        yield NoResult(flat, "the score does not predict at their PCs", OUTSIDE_PCS)


def for_release(
    groups: tuple[str, ...], populations: tuple[str, ...], labels: pd.Series
) -> Iterator[NoResult]:
    """A cohort without labels vouches for people without one, and for a model's one population."""
    covers = f"the release covers only {spelled_out(groups)}"
    unlabelled = labels.eq(UNLABELLED).to_numpy()
    if not named(EVERYONE, groups):
        yield NoResult(unlabelled, f"ancestry not given, and {covers}", NOT_COVERED)
    elif len(populations) == 1:
        groups = (*groups, *populations)
    inside = labels.isin([label for label in labels.unique() if named(label, groups)])
    yield NoResult(~inside.to_numpy() & ~unlabelled, covers, NOT_COVERED)


def for_rates(rates: ModelRates, people: pd.DataFrame) -> Iterator[NoResult]:
    if "sex" in people:
        reason = "no rates for their sex, or sex not given"
        yield NoResult(rates.sex_rows(people) < 0, reason, OTHER_SEX)
    if "age" in people and rates.hazard.age is None:
        yield NoResult(people["age"].isna().to_numpy(), "age not given", "No age")
    reason = f"its risks are only for ancestry {spelled_out(rates.only_for or ())}"
    yield NoResult(rates.of_other_ancestry(people), reason, OTHER_ANCESTRY)
