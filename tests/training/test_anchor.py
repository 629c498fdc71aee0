"""A sample that is half cases must not set the level of anybody's risk."""

from pathlib import Path

import pytest

import pgsgate
from pgsgate.prediction.profile.screening import LACKS_VARIANCE
from pgsgate.simulate.cohort import draw_cohort
from tests.training.helpers import rewritten
from tests.training.test_calibrate import register

pytestmark = pytest.mark.usefixtures("registry")


def test_a_case_control_sample_gives_risks_only_with_the_populations_prevalence(world):
    register(world.weights())
    drawn = draw_cohort(world, 8000, prevalence=0.125)
    everybody, people = drawn.write(Path("a")), drawn.people
    spare = people["sample_id"][people["outcome"] == 0][int(people["outcome"].sum()) :]
    spare.to_csv("a/spare.txt", index=False, header=False)
    half = ("[phenotypes]", '[people]\nexclude = "spare.txt"\n[phenotypes]')

    fitted = pgsgate.calibrate("m/1", rewritten(everybody, "half.toml", half))
    assert any("State target_population = true or" in note for note in fitted.notes)
    told = pgsgate.predict("m/2", cohort=everybody, unreleased=True)
    assert told.results["absolute_risk"].isna().all()
    # The calibration had too few South Asians for a profile, so they may show as a foreign group.
    profiled = told.results.loc[people["sample_id"][people["ancestry"] != "SAS"]]
    called = profiled[profiled["no_result_reason"] != LACKS_VARIANCE]
    assert called[["odds_ratio", "percentile"]].notna().all(axis=1).mean() > 0.99
    assert any("m/2 gives no absolute risk" in note for note in told.notes)

    stated = ("[genotypes]", "prevalence = 0.125\n[genotypes]")
    fitted = pgsgate.calibrate("m/1", rewritten(everybody, "stated.toml", half, stated))
    assert not any("absolute risk" in note for note in fitted.notes)
    results = pgsgate.predict("m/3", cohort=everybody, unreleased=True, target_age=55).results
    truth = people["true_risk"][people["age"].between(53, 57)].mean()
    assert results["absolute_risk"].mean() == pytest.approx(truth, rel=0.15)
