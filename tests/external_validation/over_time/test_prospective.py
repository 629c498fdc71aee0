"""The figures of follow-up: their intervals, their edge cases, and what they give away."""

import numpy as np
import pandas as pd
import pytest

from pgsgate.cohort.phenotypes.follow_up import DIED, ENTRY, EXIT, WEIGHT
from pgsgate.cohort.settings import DecisionSettings
from pgsgate.cohort.time_at_risk import Times
from pgsgate.external_validation.over_time.prospective import evaluate_follow_up
from pgsgate.external_validation.over_time.usefulness import assess_usefulness
from pgsgate.external_validation.performance.evaluation import evaluate_scores
from pgsgate.privacy.suppression import suppress
from pgsgate.risk.hazard import integrate
from tests.external_validation.over_time.lives import (
    BASELINE,
    MORTALITY,
    follow,
    nested,
)


def test_intervals_cover_the_truth_and_an_interaction_is_found():
    """In samples whose weights matter: unweighted, the observed risk is several times too high."""
    rng, hazards = np.random.default_rng(2), [np.r_[np.zeros(30), h] for h in (BASELINE, MORTALITY)]

    def evaluated(n, extra):
        score, sex = rng.normal(0, 0.5, n), rng.integers(0, 2, n)
        people = follow(score * (1 + extra * sex), rng).query("not had_it")
        people = nested(people.assign(score=score[people.index], sex=sex[people.index]), rng)
        score, entry = people["score"].to_numpy(), people["entry"].to_numpy()
        people = people.rename(columns={"entry": ENTRY, "exit": EXIT, "weight": WEIGHT})
        people = people.assign(outcome=people["event"] == 1, **{DIED: people["event"] == 2})
        risk = integrate(*hazards, score, entry, entry + 10)
        return evaluate_follow_up(
            people, Times.of(people), score, years=10, risk=risk, covariates=["sex"]
        )

    runs = [evaluated(4000, 0) for _ in range(60)]
    for figures in (
        [run.overall.level.observed_over_expected for run in runs],
        [run.overall.calibration_factor for run in runs],
        [run.interactions[1].ratio for run in runs],
    ):
        assert np.mean([found.low < 1 < found.high for found in figures]) >= 0.88
    assert evaluated(30_000, 0.6).interactions[1].test.p < 0.001


def uncensored(rng, n, share):
    people = pd.DataFrame({f"x{k}": rng.normal(size=n) for k in range(4)})
    onset, entry = rng.random(n) < share, rng.integers(40, 70, n).astype(float)
    exit = entry + np.where(onset, rng.integers(1, 10, n), 10)
    times = {ENTRY: entry, EXIT: exit, DIED: 0.0, "outcome": onset * 1.0}
    return people.assign(sex=rng.integers(0, 2, n), ancestry=rng.choice(["A", "B"], n), **times)


@pytest.mark.filterwarnings("error")
def test_tiny_and_degenerate_cohorts_give_figures_or_reasons():
    rng = np.random.default_rng(3)
    for n in [*range(2, 30, 2), *range(30, 150, 6)]:
        people = uncensored(rng, n, rng.choice([0.05, 0.3, 0.9]))
        people[WEIGHT] = rng.choice([1.0, rng.choice([1, 50])], n)
        score = (
            rng.normal(size=n).round(rng.choice([-1, 0, 3]))
            + rng.choice([0, 9]) * people["outcome"].to_numpy()
        )
        risk, times = rng.random(n).round(1), Times.of(people)
        options = {"covariates": ["sex", "x0", "x1"], "pcs": ["x2", "x3"], "by": ["ancestry"]}
        found = evaluate_follow_up(people, times, score, years=5, risk=risk, **options)
        for group in (found.overall, found.pc_adjusted, *found.strata["ancestry"].values()):
            assert group.calibration_factor or group.problems
        stated = DecisionSettings(thresholds=(0.2,), treatment_rr=(0.5,))
        useful = assess_usefulness(people, score, risk, risk[::-1], stated, over=(times, 5))
        assert useful is None or 0 <= useful.stated[0].cases_share <= 1


def test_no_exact_count_follows_from_stored_risks():
    """Without censoring, a risk times its people is its count of cases."""
    rng = np.random.default_rng(4)
    people = uncensored(rng, 1503, 0.2)
    people.loc[:39, "ancestry"] = "C"
    people.loc[:39, "outcome"] = 1.0 * (np.arange(40) < 2)
    people.loc[:39, EXIT] = people[ENTRY] + 10
    score, risk, times = rng.normal(size=1503), rng.random(1503), Times.of(people)
    released = suppress(evaluate_scores(people, score, trait_type="binary", by=["ancestry"]))
    options = {"years": 10, "risk": risk, "by": ["ancestry"], "released": released}
    found = evaluate_follow_up(people, times, score, **options)
    assert found.strata["ancestry"]["C"].level is None
    for band in (found.overall.level, *found.overall.quintiles, *found.overall.extremes):
        assert band.observed.value * band.n == pytest.approx(band.cases)
        assert band.cases % 5 == 0
    stated = DecisionSettings()
    useful = assess_usefulness(people, score, risk, None, stated, over=(times, 10), private=True)
    counts = np.array([at.cases_share for at in useful.curve]) * found.overall.cases
    np.testing.assert_allclose(counts, 5 * (counts / 5).round())
