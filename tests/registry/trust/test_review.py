"""What lets a version into production, and what keeps it out."""

import os
import pty
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import pgsgate
from pgsgate.registry.location import open_registry
from pgsgate.registry.trust import signing
from tests.registry.acts import add_evidence, everywhere, forge, last, model


@pytest.fixture
def refused(place, run):
    """From the command and from Python, and production stays as it was."""

    def check(reference, words):
        result = run("promote", reference)
        assert (result.exit_code, words in result.stderr) == (1, True), result.output
        with pytest.raises(pgsgate.Refused):
            pgsgate.promote(reference)
        assert open_registry().production("m").number == 1

    return check


def set_policy(text):
    Path("pgsgate.toml").write_text(text)


@everywhere
def test_promotion_and_rollback_move_the_alias_and_are_logged(place, run):
    assert run("promote", "m/2").stdout.startswith("m/2 is in production, in place of m/1.\n")
    assert run("promote", "m/2").stdout.startswith("m/2 is already in production.\n")
    assert int(place.client.get_model_version_by_alias("m", "production").version) == 2
    assert pgsgate.rollback("m", reason="Reports look wrong").version == 1
    assert int(place.client.get_model_version_by_alias("m", "production").version) == 1
    assert [(e.action, e.version, e.reason) for e in pgsgate.history("m").entries[-2:]] == [
        ("promote", 2, None),
        ("rollback", 1, "Reports look wrong"),
    ]
    assert run("rollback", "m").exit_code == 1
    assert '"m" = 1' in Path("pgsgate.lock").read_text()


def test_no_evidence_no_approval_and_failing_evidence_are_each_refused(refused, run, keys):
    open_registry().add_version("m", model(3))
    refused("m/3", "There is no evidence")
    assert run("approve", "m/3", "--key", keys.reviewer).exit_code == 1
    add_evidence("m/3")
    refused("m/3", "The version needs 1 approval, and has none")
    add_evidence("m/3", "biobank-b", auroc=(0.5, 0.005))
    refused("m/3", "discrimination (fail, biobank-b, EUR)")


def test_an_approval_lapses_when_evidence_is_added_even_if_it_is_then_withdrawn(refused, keys):
    add_evidence("m/2", "biobank-b")
    refused("m/2", "has lapsed: the evidence")
    pgsgate.withdraw("m/2", evidence="biobank-b", key=keys.second, reason="Wrong phenotype")
    refused("m/2", "has lapsed: the evidence")


def test_an_approval_lapses_with_this_models_policy_and_no_others(refused):
    set_policy("[discrimination]\nauroc = 0.56")
    refused("m/2", "has lapsed: the policy has changed")
    set_policy("[models.other.discrimination]\nauroc = 0.56")
    assert pgsgate.promote("m/2").version == 2


def test_promote_decides_again_under_todays_policy(refused, run):
    set_policy("[discrimination]\nauroc = 0.7")
    refused("m/2", "discrimination (fail")
    warned = run("verify", env={"GITHUB_ACTIONS": "true"})
    assert warned.exit_code == 0
    assert "::warning title=pgsgate%3A note::m/1 is in production, but would not" in warned.stderr


def test_evidence_against_an_earlier_production_must_be_made_again(place, run, keys):
    open_registry().add_version("m", model(3))
    add_evidence("m/3")
    pgsgate.approve("m/3", key=keys.reviewer)
    pgsgate.promote("m/2")
    assert "Production has changed" in run("promote", "m/3").stderr
    add_evidence("m/3")
    pgsgate.approve("m/3", key=keys.reviewer)
    assert pgsgate.promote("m/3").previous == 2
    assert [pgsgate.rollback("m").version for _ in range(2)] == [2, 1]


def test_a_version_that_was_rolled_back_needs_a_new_approval(refused, keys):
    pgsgate.promote("m/2")
    pgsgate.rollback("m")
    refused("m/2", "has since left production")
    pgsgate.approve("m/2", key=keys.reviewer)
    assert pgsgate.promote("m/2").version == 2


def test_a_failure_counts_until_it_is_withdrawn_by_a_current_reviewer(refused, run, keys):
    failing = add_evidence("m/2", "biobank-b", auroc=(0.5, 0.005))
    add_evidence("m/2", "biobank-b")
    refused("m/2", "discrimination (fail")
    withdraw = ["withdraw", "m/2", "--key", keys.second, "--reason", "IDs were shuffled"]
    assert "2 pieces of evidence match" in run(*withdraw, "--evidence", "biobank-b").stderr
    assert run(*withdraw, "--evidence", failing.evidence_digest[:12]).exit_code == 0
    assert [stored.withdrawn for stored in pgsgate.show("m/2").evidence] == [False, True, False]
    assert pgsgate.approve("m/2", key=keys.reviewer).obstacles == ()
    pgsgate.remove_reviewer("second")
    refused("m/2", "discrimination (fail")


def test_registering_a_model_again_does_not_shed_its_failure(refused, keys):
    add_evidence("m/2", "biobank-b", auroc=(0.5, 0.005))
    open_registry().add_version("m", model(2))
    add_evidence("m/3", "biobank-c")
    refused("m/3", "discrimination (fail, biobank-b")
    assert [s.evidence.cohort.name for s in pgsgate.show("m/3").evidence] == [
        "biobank-b",
        "biobank-c",
    ]
    pgsgate.withdraw("m/3", evidence="biobank-b", key=keys.second, reason="IDs were shuffled")
    assert pgsgate.approve("m/3", key=keys.reviewer).obstacles == ()
    open_registry().add_version("m", model(2))
    refused("m/4", "There is no evidence")


def test_registering_a_model_again_does_not_shed_its_rejection(refused, run, keys):
    pgsgate.reject("m/2", key=keys.second, reason="The wrong trait")
    open_registry().add_version("m", model(2))
    add_evidence("m/3")
    pgsgate.approve("m/3", key=keys.reviewer)
    refused("m/3", "second has rejected it as m/2: The wrong trait")
    (inherited,) = pgsgate.show("m/3").decisions.rejections
    assert (inherited.made_on, inherited.reviewer, inherited.lapsed) == ("m/2", "second", None)
    assert "reject (as m/2)" in run("show", "m/3").stdout
    assert "REJECTED: m/3" in pgsgate.write_report("m/3", format="summary").text
    pgsgate.approve("m/3", key=keys.second)
    assert pgsgate.promote("m/3").version == 3


def test_a_waiver_covers_one_check_and_the_evidence_that_was_seen(refused, run, keys):
    add_evidence("m/2", "biobank-b", slope=(0.6, 0.03))
    waive = ["waive", "m/2", "--key", keys.second, "--reason", "An older cohort", "--check"]
    assert [run(*waive, check).exit_code for check in ("slope", "coverage")] == [2, 1]
    assert run(*waive, "calibration-slope").exit_code == 0
    assert pgsgate.approve("m/2", key=keys.reviewer).obstacles == ()
    add_evidence("m/2", "biobank-c", slope=(0.3, 0.03))
    refused("m/2", "calibration-slope (fail, biobank-c")
    run(*waive, "calibration-slope")
    pgsgate.approve("m/2", key=keys.reviewer)
    assert {c.check for c in pgsgate.promote("m/2").verdict.checks if c.waived} == {
        "calibration-slope"
    }


def test_a_rejection_stands_until_its_own_reviewer_approves(refused, keys):
    pgsgate.reject("m/2", key=keys.second, reason="The wrong trait")
    pgsgate.approve("m/2", key=keys.reviewer)
    refused("m/2", "second has rejected it: The wrong trait")
    pgsgate.approve("m/2", key=keys.second)
    assert pgsgate.promote("m/2").approved_by == ("reviewer", "second")


def expire(name):
    signers = Path("allowed_signers")
    signers.write_text(signers.read_text().replace(f"{name} ", f'{name} valid-before="20200101",'))


def delete_line(name):
    signers = Path("allowed_signers")
    lines = signers.read_text().splitlines(keepends=True)
    signers.write_text("".join(line for line in lines if not line.startswith(name)))


@pytest.mark.parametrize("leave", [pgsgate.remove_reviewer, expire, delete_line])
def test_a_rejection_outlasts_its_reviewer_until_another_lifts_it(refused, run, keys, leave):
    pgsgate.reject("m/2", key=keys.second, reason="The wrong trait")
    pgsgate.approve("m/2", key=keys.reviewer, reason="While they are here, this lifts nothing")
    leave("second")
    refused("m/2", "second has rejected it: The wrong trait")
    pgsgate.approve("m/2", key=keys.reviewer)
    refused("m/2", "another reviewer's `approve --reason` lifts it")
    lifted = run("approve", "m/2", "--key", keys.reviewer, "--reason", "The trait is right")
    assert "lifts    the rejection by second" in lifted.stderr
    (rejection,) = pgsgate.show("m/2").decisions.rejections
    assert "reviewer lifted it: “The trait is right”" in rejection.lapsed
    assert pgsgate.promote("m/2").version == 2


def test_a_reviewer_who_has_changed_keys_has_not_gone(refused, keys):
    pgsgate.reject("m/2", key=keys.second, reason="The wrong trait")
    expire("second")
    pgsgate.add_reviewer("second", f"{keys.stranger}.pub")
    pgsgate.approve("m/2", key=keys.reviewer, reason="The trait is right")
    refused("m/2", "second has rejected it")
    with pytest.raises(pgsgate.Refused, match="The key of second is expired"):
        pgsgate.approve("m/2", key=keys.second)
    assert pgsgate.approve("m/2", key=keys.stranger).obstacles == ()


def test_a_rejection_that_was_lifted_stays_lifted_when_its_reviewer_goes(place, keys):
    pgsgate.reject("m/2", key=keys.second, reason="The wrong trait")
    pgsgate.approve("m/2", key=keys.second)
    pgsgate.remove_reviewer("second")
    assert pgsgate.approve("m/2", key=keys.reviewer).obstacles == ()


@pytest.mark.parametrize(
    ("gone", "key", "fields", "fault"),
    [
        (True, "second", {"lifts": None}, "a key that may not sign today"),
        (True, "author", {}, "the author's own key"),
        (True, "reviewer", {"reason": None}, "not an approval with a reason"),
        (False, "reviewer", {}, "only its own reviewer can lift"),
    ],
)
def test_a_lifting_that_pgsgate_would_refuse_fails_the_audit(place, keys, gone, key, fields, fault):
    pgsgate.add_reviewer("author", f"{keys.author}.pub")
    rejection = pgsgate.reject("m/2", key=keys.second, reason="The wrong trait").entry
    if gone:
        pgsgate.remove_reviewer("second")
    update = {"nonce": "another", "reason": "It is right", "lifts": (rejection,), **fields}
    act = last("approve").act().model_copy(update=update)
    forge(place, act, signature=signing.sign(act, getattr(keys, key)))
    with pytest.raises(pgsgate.RegistryError, match=fault):
        pgsgate.promote("m/2")


def test_rollback_does_not_return_to_a_release_that_has_been_rejected(place, keys):
    pgsgate.promote("m/2")
    pgsgate.reject("m/1", key=keys.second, reason="A fault came to light")
    pgsgate.remove_reviewer("second")
    with pytest.raises(pgsgate.Refused, match="A fault came to light"):
        pgsgate.rollback("m")
    pgsgate.add_reviewer("second", f"{keys.second}.pub")
    pgsgate.approve("m/1", key=keys.second)
    assert pgsgate.rollback("m").version == 1


def test_a_removed_reviewers_approval_lapses_and_their_releases_stay(refused, run, keys):
    assert "removed" in run("reviewer", "remove", "Reviewer").stdout
    refused("m/2", "its key is no longer enrolled")
    assert run("approve", "m/2", "--key", keys.reviewer).exit_code == 1
    assert pgsgate.verify().production == {"m": 1}


def test_one_person_is_one_approval_whatever_their_keys_and_names(refused, run, keys):
    set_policy("approvals = 2")
    assert run("reviewer", "add", "alias", f"{keys.reviewer}.pub").exit_code == 1
    signers = Path("allowed_signers")
    by_hand = f"alias {Path(f'{keys.reviewer}.pub').read_text()}"
    signers.write_text(by_hand + signers.read_text())
    pgsgate.add_reviewer("reviewer", f"{keys.stranger}.pub")
    for key in (keys.reviewer, keys.reviewer, keys.stranger):
        pgsgate.approve("m/2", key=key)
    refused("m/2", "The version needs 2 approvals, and has 1")
    pgsgate.approve("m/2", key=keys.second)
    assert len(pgsgate.promote("m/2").approved_by) == 2


def test_the_author_cannot_approve_with_any_of_their_keys(place, run, keys):
    pgsgate.add_reviewer("author", f"{keys.author}.pub")
    pgsgate.add_reviewer("author", f"{keys.stranger}.pub")
    for key in (keys.author, keys.stranger):
        assert "is the author of m/2" in run("approve", "m/2", "--key", key).stderr
    act = last("approve").act().model_copy(update={"nonce": "another"})
    forge(place, act, signature=signing.sign(act, keys.author))
    assert pgsgate.show("m/2").decisions.approvals[-1].lapsed == "it is the author's own"


def test_an_unsigned_author_is_known_by_their_git_name(place, run, keys, monkeypatch):
    Path("gitconfig").write_text("[user]\nname = Reviewer")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").absolute()))
    open_registry().add_version("m", model(3))
    add_evidence("m/3")
    assert "Reviewer (unverified)" in run("show", "m/3").stdout
    assert run("approve", "m/3", "--key", keys.reviewer).exit_code == 1


def test_a_policy_can_require_signed_registration(refused, keys):
    open_registry().add_version("m", model(3))
    add_evidence("m/3")
    set_policy("signed_registration = true")
    pgsgate.approve("m/3", key=keys.reviewer)
    refused("m/3", "requires a signed registration")
    with pytest.raises(pgsgate.Refused, match="signed registration"):
        open_registry().add_version("m", model(4))


def test_a_key_for_evidence_only_cannot_approve(place, keys):
    pgsgate.add_reviewer("analyst", f"{keys.stranger}.pub", evidence_only=True)
    with pytest.raises(pgsgate.Refused, match="enrolled to sign evidence only"):
        pgsgate.approve("m/2", key=keys.stranger)


def test_nothing_is_recorded_if_the_version_changes_while_the_reviewer_reads(place, keys):
    with pytest.raises(pgsgate.Refused, match="changed while you were signing"):
        pgsgate.approve("m/2", key=keys.second, confirm=lambda *_: add_evidence("m/2", "biobank-b"))


def test_approve_shows_what_is_signed_and_asks_only_on_a_terminal(place, run, keys):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = [sys.executable, "-m", "pgsgate", "approve", "m/2", "--key", keys.second]
    declined = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    assert (declined.returncode, "Nothing was signed" in declined.stderr) == (1, True)
    shown = run("approve", "m/2", "--key", keys.second, "--json").stderr
    signed = last("approve")
    assert all(
        d in shown for d in (signed.model_digest, signed.evidence_digest, signed.policy_digest)
    )
    assert len(pgsgate.show("m/2").decisions.approvals) == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# The team\n\n" + text.replace(" ", "  ").replace("\n", " laptop\n"),
        lambda text: text.replace('namespaces="pgsgate-review,pgsgate-evidence" ', ""),
    ],
)
def test_allowed_signers_may_be_edited_by_hand(place, resave):
    signers = Path("allowed_signers")
    signers.write_bytes(resave(signers.read_text()).encode())
    assert pgsgate.show("m/2").decisions.approved_by == ("reviewer",)


def test_openssh_options_in_allowed_signers_are_honoured(refused):
    signers = Path("allowed_signers")
    signers.write_text(
        signers.read_text().replace("namespaces=", 'valid-before="20200101",namespaces=')
    )
    refused("m/2", "its key is no longer enrolled")


def test_an_approval_lapses_when_its_key_expires_in_a_process_that_has_checked_it(place):
    signers, soon = Path("allowed_signers"), datetime.now() + timedelta(hours=2)
    limit = f'valid-before="{soon:%Y%m%d%H%M}",namespaces='
    signers.write_text(signers.read_text().replace("namespaces=", limit))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "WEST+23")  # ssh-keygen reads that time as local, so it is yet to come
        assert pgsgate.show("m/2").decisions.approved_by == ("reviewer",)
        patch.setenv("TZ", "EAST-23")
        assert pgsgate.show("m/2").decisions.approved_by == ()


def test_an_ssh_keygen_that_cannot_run_is_not_taken_for_tampering(place, run, monkeypatch):
    # What OpenSSH does in a container whose user has no name.
    Path("ssh-keygen").write_text("#!/bin/sh\necho 'No user exists for uid 1001' >&2; exit 255")
    Path("ssh-keygen").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    signing._verifies.cache_clear()
    result = run("verify")
    assert (result.exit_code, "/etc/passwd" in result.stderr) == (2, True)


def test_openssh_alone_can_check_an_approval(place):
    approval = last("approve")
    armour = f"-----BEGIN SSH SIGNATURE-----\n{approval.signature}\n-----END SSH SIGNATURE-----\n"
    Path("signature").write_text(armour)
    check = "ssh-keygen -Y verify -f allowed_signers -I reviewer -n pgsgate-review -s signature"
    subprocess.run(check.split(), input=approval.message(), check=True, capture_output=True)


def test_wrong_key_files_and_names_get_a_message(place, run, keys):
    assert "The file is a private key" in run("reviewer", "add", "third", keys.stranger).stderr
    assert "not one SSH public key" in run("reviewer", "add", "third", "pgsgate.lock").stderr
    assert run("reviewer", "add", "a\nb *", f"{keys.stranger}.pub").exit_code == 2
    assert "no such key file" in run("approve", "m/2", "--key", "absent").stderr
    assert "not an SSH key" in run("approve", "m/2", "--key", "pgsgate.lock").stderr
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "passphrase", "-f", "locked"])
    Path("locked.pub").rename("only.pub")
    assert "cannot sign with this key" in run("approve", "m/2", "--key", "only.pub").stderr
    assert run("reject", "m/2", "--key", keys.second, "--reason", " ").exit_code == 2
    assert len(pgsgate.list_reviewers().reviewers) == 2
