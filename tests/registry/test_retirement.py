"""Taking a release out of production, with nothing in its place."""

import tomllib
from pathlib import Path

import pytest

import pgsgate
from pgsgate.registry.location import open_registry
from pgsgate.registry.trust import signing
from pgsgate.registry.versions import about
from tests.registry.acts import add_evidence, also_on_a_server, file_of, forge, last, model

WHY = "Alleles are swapped"


def release(reference, keys):
    add_evidence(reference, "fresh")
    pgsgate.approve(reference, key=keys.reviewer)
    pgsgate.promote(reference)


@also_on_a_server
@pytest.mark.parametrize("action", ["retire", "reject"])
def test_an_only_release_leaves_production_for_every_reader(place, run, keys, action):
    signed = ["--key", keys.second] if action == "reject" else []
    result = run(action, "m/1", "--reason", WHY, *signed)
    assert (result.exit_code, "out of production" in result.stdout) == (0, True), result.output
    assert ("takes the version out" in result.stderr) == (action == "reject")
    assert place.client.get_registered_model("m").aliases == {}
    assert tomllib.loads(Path("pgsgate.lock").read_text())["production"] == {}
    verification, entry = pgsgate.verify(), pgsgate.history("m/1").entries[-1]
    assert (verification.production, WHY in verification.notes[0]) == ({}, True)
    assert (entry.action, entry.reason) == (action, WHY)
    assert "none (1 was retired)" in run("list").stdout
    with pytest.raises(pgsgate.Refused, match=f"m/1 left production on .*{WHY}"):
        open_registry().load("m@production")
    # Whoever reviews its successor must know why there is nothing to compare that with.
    assert WHY in run("show", "m/2").stdout
    assert WHY in pgsgate.write_report("m/2", format="summary").text
    assert "no earlier release" in run("rollback", "m").stderr


def test_only_a_later_approval_brings_the_content_back(place, keys):
    open_registry().add_version("m", model(1))
    add_evidence("m/3")
    for reference in ("m/1", "m/3"):
        pgsgate.approve(reference, key=keys.second)
    pgsgate.retire("m", reason=WHY)
    for reference in ("m/1", "m/3"):
        with pytest.raises(pgsgate.Refused, match="lapsed: the model has since left production"):
            pgsgate.promote(reference)
    page = pgsgate.write_report("m/1").text
    assert ("RETIRED: m/1" in page, "verdict pass" in page) == (True, False)
    pgsgate.approve("m/1", key=keys.reviewer)
    assert pgsgate.promote("m/1").previous is None
    assert WHY in pgsgate.show("m/1").retirements[0]


def test_rollback_returns_to_the_release_before_and_never_to_the_retired_one(place, run, keys):
    pgsgate.promote("m/2")
    release("m/1", keys)
    assert pgsgate.retire("m", reason=WHY).earlier == 2
    assert run("rollback", "m").stdout.startswith(
        "m/2 is in production.\nIt covers European (EUR)."
    )
    assert "pgsgate retire m" in run("rollback", "m").stderr


def test_rollback_does_not_reach_past_a_time_with_nothing_in_production(place, run, keys):
    pgsgate.promote("m/2")
    pgsgate.retire("m", reason=WHY)
    open_registry().add_version("m", model(3))
    release("m/3", keys)
    assert "no earlier release" in run("rollback", "m").stderr


def test_retire_takes_out_only_what_is_named_and_only_once(place, run):
    open_registry().add_version("unreleased", model())
    wrong = [("m/2", WHY), ("unreleased", WHY), ("absent", WHY), ("m", " ")]
    assert [run("retire", name, "--reason", why).exit_code for name, why in wrong] == [1, 1, 2, 2]
    assert pgsgate.retire("m@production", reason=WHY) == pgsgate.retire("m/1", reason="Again")


def test_a_release_that_has_been_tampered_with_can_still_be_retired(place):
    file_of(place, last("register", 1), "model/weights.parquet").write_bytes(b"other")
    place.client.set_registered_model_alias("m", "production", "2")
    pgsgate.retire("m", reason=WHY)
    assert open_registry().store.alias("m") is None


def test_verify_finds_the_alias_of_a_retired_version_put_back(place):
    pgsgate.retire("m", reason=WHY)
    place.client.set_registered_model_alias("m", "production", "1")
    with pytest.raises(pgsgate.RegistryError, match="the log says no version"):
        pgsgate.verify()
    assert pgsgate.verify(restore=True).production == open_registry().store.aliases() == {}


def test_a_retirement_of_another_version_fails_the_audit(place):
    forge(place, about(last("register", 2), "retire", reason=WHY))
    with pytest.raises(pgsgate.RegistryError, match="retires a version that is not in production"):
        pgsgate.verify()


@pytest.mark.parametrize("action", ["rollback", "retire"])
def test_a_policy_can_require_a_reviewers_key(place, run, keys, action):
    pgsgate.promote("m/2")
    Path("pgsgate.toml").write_text("[models.m]\nsigned_rollback = true")
    command = [action, "m", "--reason", WHY]
    assert "Give --key" in run(*command).stderr
    assert "is not enrolled" in run(*command, "--key", keys.stranger).stderr
    assert pgsgate.verify().production == {"m": 2}
    assert run(*command, "--key", keys.second).exit_code == 0
    assert pgsgate.verify().production == ({"m": 1} if action == "rollback" else {})
    assert "second (signed)" in run("history", "m").stdout
    assert signing.is_genuine(last(action), last(action).signature)


def test_without_a_key_the_actor_is_shown_as_unverified(place, keys):
    pgsgate.promote("m/2")
    pgsgate.retire("m", reason=WHY, key=keys.second)
    assert "retired by second: " in pgsgate.show("m/2").retirements[0]
    pgsgate.rollback("m")
    pgsgate.retire("m", reason=WHY)
    assert f"retired by {last('retire').actor} (unverified)" in pgsgate.show("m/1").retirements[0]


@pytest.mark.parametrize(
    ("key", "actor", "fault"),
    [
        (None, "second", "not signed by a reviewer"),
        ("stranger", "analyst", "not signed by a reviewer"),
        ("reviewer", "second", "somebody else's key"),
    ],
)
def test_a_retirement_that_evades_the_policy_fails_the_audit(place, keys, key, actor, fault):
    Path("pgsgate.toml").write_text("signed_rollback = true")
    pgsgate.add_reviewer("analyst", f"{keys.stranger}.pub", evidence_only=True)
    act = about(last("register", 1), "retire", reason=WHY)
    forge(place, act, actor=actor, signature=key and signing.sign(act, getattr(keys, key)))
    with pytest.raises(pgsgate.RegistryError, match=fault):
        pgsgate.verify()


def test_rejecting_a_spare_copy_does_not_stop_production_unawares(place, keys):
    open_registry().add_version("m", model(1))
    with pytest.raises(pgsgate.Refused, match="same content as m/1"):
        pgsgate.reject("m/3", key=keys.second, reason="A duplicate")
    assert not pgsgate.reject("m/2", key=keys.second, reason="Not better").left_production
    assert pgsgate.verify().production == {"m": 1}
