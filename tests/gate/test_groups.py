"""The verdict for a release that covers some ancestry groups only."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsgate.gate.decide import decide
from pgsgate.gate.policy import Policy
from pgsgate.model.spec import Claim, ModelSpec
from tests.gate.made_up import coverage, evidence, parts, performance

RIVAL = "b" * 64
SOUND, FLAT = performance(n=9000), performance(n=9000, slope=(0.5, 0.03))
SMALL, USELESS = performance(n=300, cases=30), performance(n=9000, auroc=(0.5, 0.005))


def judge(*found, groups=None, spec=None, policy=None, **more):
    return decide(found, spec or ModelSpec(), policy or Policy(), groups=groups, **more)


def blockers(verdict):
    return {(check.check, check.group) for check in verdict.blocking}


def test_a_failure_blocks_only_a_release_that_covers_its_group():
    found = evidence({"EUR": performance(), "AFR": FLAT, "EAS": SOUND, "SAS": SMALL})
    whole = judge(found)
    assert (whole.status, whole.covers, whole.passes_for) == ("fail", (), ("EAS", "EUR"))
    some = judge(found, groups=("eur",))
    assert (some.status, some.covers, some.validated) == ("pass", ("EUR",), ("EAS", "EUR"))
    assert ("calibration-slope", "AFR", "fail") in {
        (c.check, c.group, c.status) for c in some.checks
    }
    assert judge(found, groups=("EUR", "AFR")).status == "fail"
    for untested in ("SAS", "OCE", "unlabelled", "all"):
        verdict = judge(found, groups=("EUR", untested))
        assert not verdict.passed and verdict.passes_for == ("EAS", "EUR")


@pytest.mark.parametrize("fault", [{"coverage": coverage(0.5)}, {"parts": parts((-1.0, 0.1))}])
def test_a_fault_of_the_whole_model_blocks_every_group_from_any_cohort(fault):
    found = evidence(), evidence({"AFR": FLAT}, "biobank-b", **fault)
    assert judge(*found, groups=("EUR",)).status == "fail"
    assert judge(*found).passes_for == ()


def test_a_pass_elsewhere_does_not_validate_a_group_that_failed():
    found = evidence({"EUR": performance(), "AFR": FLAT}), evidence({"AFR": SOUND}, "biobank-b")
    assert judge(*found, groups=("EUR",)).validated == ("EUR",)
    assert not judge(*found, groups=("AFR",)).passed


def test_people_without_labels_may_be_of_any_group():
    failing = evidence(None, "biobank-b", "pcs", pc_adjusted=FLAT)
    assert blockers(judge(evidence(), failing, groups=("EUR",))) == {("calibration-slope", "all")}
    passing = evidence(None, "biobank-b", "pcs", pc_adjusted=SOUND)
    assert judge(passing).covers == ("all",)
    mixed = evidence({"EUR": performance(), "AFR": FLAT})
    assert not judge(mixed, passing, groups=("all",)).passed
    assert judge(mixed, passing).passes_for == ("EUR",)


def test_the_policys_groups_cannot_be_left_out():
    found, policy = (
        evidence({"EUR": performance(), "AFR": SOUND}),
        Policy(required_ancestries=["AFR"]),
    )
    (check,) = judge(found, groups=("EUR",), policy=policy).blocking
    assert check.message == "The policy requires the release to cover the group AFR."
    assert judge(evidence({"EUR": performance(), "AFR": FLAT}), policy=policy).passes_for == ()


@pytest.mark.parametrize(("auroc", "passes"), [(0.7, True), (0.6, False)])
def test_a_claim_moves_to_the_largest_group_that_is_covered(auroc, passes):
    groups = {
        "AFR": performance(auroc=(0.58, 0.005)),
        "EUR": performance(9000, auroc=(auroc, 0.005)),
    }
    verdict = judge(evidence(groups), groups=("EUR",), spec=ModelSpec(claims=[Claim(value=0.7)]))
    assert blockers(verdict) - {("evidence", None)} == (set() if passes else {("claim", "EUR")})


def test_being_worse_than_production_in_another_group_does_not_block():
    better, worse = (
        performance(difference=(0.01, 0.003)),
        performance(9000, difference=(-0.04, 0.005)),
    )
    found = evidence({"EUR": better, "AFR": worse}, incumbent_digest=RIVAL)
    assert judge(found, production_digest=RIVAL).passes_for == ("EUR",)
    assert judge(found, groups=("EUR",), production_digest=RIVAL).validated == ("EUR",)
    assert judge(found, groups=("AFR",), production_digest=RIVAL).status == "fail"


@pytest.mark.parametrize(
    ("compared_with", "difference", "waivers", "validated"),
    [
        (RIVAL, -0.04, ["incumbent"], ("EUR",)),
        (RIVAL, -0.04, [], ("EUR",)),
        ("c" * 64, 0.01, ["incumbent"], ("EUR",)),  # production has changed since
        (RIVAL, 0.01, [], ("AFR", "EUR")),
    ],
)
def test_promotion_validates_no_further_group(compared_with, difference, waivers, validated):
    groups = {
        "EUR": performance(difference=(0.01, 0.003)),
        "AFR": performance(9000, difference=(difference, 0.005)),
    }
    found = evidence(groups, incumbent_digest=compared_with)
    for production in (RIVAL, found.model_digest):
        verdict = judge(found, groups=("EUR",), production_digest=production, waivers=waivers)
        assert (verdict.status, verdict.validated) == ("pass", validated)


def test_a_waived_group_is_covered_by_default_only_if_none_is_validated():
    waivers, both = ["calibration-slope"], evidence({"EUR": performance(), "AFR": FLAT})
    assert judge(both, waivers=waivers).covers == ("EUR",)
    assert judge(both, waivers=waivers, groups=("EUR", "AFR")).covers == ("AFR", "EUR")
    assert judge(evidence({"AFR": FLAT}), waivers=waivers).covers == ("AFR",)


_cohorts = st.dictionaries(
    st.sampled_from(["EUR", "AFR", "EAS"]),
    st.sampled_from([SOUND, FLAT, SMALL, USELESS]),
    min_size=1,
)


@settings(max_examples=100)
@given(st.lists(_cohorts, min_size=1, max_size=3))
def test_the_groups_on_offer_are_those_that_pass_somewhere_and_fail_nowhere(cohorts):
    found = [evidence(groups, f"biobank-{k}") for k, groups in enumerate(cohorts)]
    passed = {g for groups in cohorts for g in groups if groups[g] is SOUND}
    failed = {g for groups in cohorts for g in groups if groups[g] in (FLAT, USELESS)}
    whole = judge(*found)
    offered = whole.covers or whole.passes_for
    assert set(offered) == passed - failed
    assert not offered or judge(*found, groups=offered).covers == offered
