"""A version's standing through its life, as every command and report gives it."""

from pathlib import Path

import pytest

import pgsgate
from pgsgate.cli.results import render_status
from pgsgate.gate.reasons import blocking_reasons
from pgsgate.gate.verdict import CheckResult, Verdict
from pgsgate.registry.location import open_registry
from tests.registry.acts import add_evidence, file_of, last, model


def states():
    return [version.standing.state for version in pgsgate.list_models("m").versions]


def step(reference):
    first = pgsgate.show(reference).standing.steps[0]
    return first.who, first.command


def test_the_standing_follows_each_act(place, keys):
    assert states() == ["released", "approved"]
    assert step("m/2") == ("anybody", "pgsgate promote m/2")
    pgsgate.promote("m/2")
    assert states() == ["replaced", "released"]
    assert pgsgate.show("m/1").standing.reasons == ()
    pgsgate.rollback("m")
    assert states() == ["released", "rolled back"]
    add_evidence("m/2", "biobank-b")
    assert step("m/2") == ("reviewer", "pgsgate approve m/2 --key KEY")
    assert pgsgate.reject("m/2", key=keys.second, reason="Wrong").standing.state == "rejected"
    assert "<title>REJECTED: m/2</title>" in pgsgate.write_report("m/2").text
    add_evidence("m/1", "biobank-c", auroc=(0.5, 0.005))
    assert states() == ["released but not passing", "rejected"]
    pgsgate.retire("m", reason="Fails in biobank-c")
    open_registry().add_version("m", model(3), keys.author)
    assert states() == ["retired", "rejected", "not validated"]
    add_evidence("m/3", slope=(0.4, 0.02))
    assert step("m/3") == ("author", "pgsgate validate m/3 --cohort FILE --recalibrate")
    assert step("m/1") == ("author", "pgsgate register WEIGHTS --name m")
    open_registry().add_version("m", model(4, weights_from=pgsgate.show("m/3").digest), keys.author)
    add_evidence("m/4")
    assert states()[2:] == ["recalibrated", "awaiting approval"]
    assert step("m/3") == ("anybody", "pgsgate show m/4")
    assert "--recalibrate" not in pgsgate.write_report("m/3", format="summary").text
    add_evidence("m/3", "biobank-b", slope=(0.4, 0.02))
    assert states()[2] == "needs recalibrating"


def test_the_step_after_testing_in_the_people_it_was_fitted_to_undoes_that(place, keys):
    open_registry().add_version("m", model(3, fitted_on=("own-people",)), keys.author)
    add_evidence("m/3", "own")
    assert step("m/3") == ("reviewer", "pgsgate withdraw m/3 --key KEY --reason WHY")
    add_evidence("m/3")
    words = step("m/3")[1].split()
    evidence = words[words.index("--evidence") + 1]
    done = pgsgate.withdraw("m/3", evidence=evidence, key=keys.reviewer, reason="Overlap")
    assert done.standing.state == "awaiting approval"
    pgsgate.promote("m/2")
    assert "production now, in a cohort that it was not" in pgsgate.show("m/3").standing.next_step
    with pytest.raises(pgsgate.Refused) as refused:
        pgsgate.promote("m/1")
    assert refused.value.remedy.endswith("pgsgate validate m/1 --cohort FILE")


def test_a_second_approval_is_asked_of_somebody_else(place, keys):
    Path("pgsgate.toml").write_text("approvals = 2\n")
    step = pgsgate.approve("m/2", key=keys.reviewer).standing.steps[0]
    assert step.task == "Approve it too, if you are not reviewer"
    pgsgate.remove_reviewer("second")
    assert "reviewer add" in pgsgate.show("m/2").standing.next_step


def test_a_rejected_version_that_passes_does_not_lead_with_pass(place, keys, capsys):
    pgsgate.reject("m/2", key=keys.second, reason="Wrong")
    shown = pgsgate.show("m/2")
    render_status(shown.verdict, shown.standing, "m/2")
    assert capsys.readouterr().out == "REJECTED  m/2, though it passes the gate\n"


def test_each_change_of_production_ends_with_the_step_that_show_gives(place, keys, run):
    def next_step(*command):
        return run(*command).stderr.partition("Next: ")[2].splitlines()[0]

    assert next_step("list") == next_step("list", "m") == next_step("show", "m/2")
    assert next_step("promote", "m/2").endswith("predict m@production --cohort FILE -o results.tsv")
    add_evidence("m/1", "biobank-c", auroc=(0.5, 0.005))
    back = next_step("retire", "m", "--reason", "Wrong")
    assert back == next_step("show", "m/2")
    assert back == "(anybody) If m/1 is sound, return to it: pgsgate rollback m"
    assert next_step("rollback", "m").endswith("take it out: pgsgate retire m/1 --reason WHY")
    assert "rollback" not in next_step("reject", "m/1", "--key", keys.second, "--reason", "Fails")


def test_one_damaged_version_does_not_hide_the_others(place, run):
    file_of(place, last("evidence", 2), "evidence.json").write_text("{}")
    listed = run("list", "m").stdout.splitlines()[2:4]
    assert [line.split()[:2] for line in listed] == [["m/1", "released"], ["m/2", "unreadable"]]


def test_a_reason_says_which_way_a_figure_is_wrong_and_names_each_group_once():
    def failed(check, **more):
        return CheckResult(check=check, status="fail", message="", blocks=True, **more)

    checks = (
        failed("parts", parts=("chr6",)),
        *(failed("observed-expected", value=0.5, group="AFR", cohort=name) for name in "ab"),
        failed("observed-expected", value=2, group="Finns"),
        failed("calibration-slope", value=0.4, group="all"),
        failed("discrimination", value=0.35, interval=(0.33, 0.37)),
        failed("calibration-slope", value=-1, interval=(-1.1, -0.9)),
    )
    reasons = blocking_reasons(Verdict(status="fail", checks=checks, policy_digest=""), [])
    assert [reason.summary for reason in reasons] == [
        "Chromosome 6 lowers risk where it should raise it.",
        "The predicted risks are too high in the group African (AFR).",
        "The predicted risks are too low in the group Finns.",
        "The predictions are too extreme.",
        "The score points the wrong way.",
    ]
