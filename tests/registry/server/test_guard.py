"""A server with the guard, used through MLflow's own client."""

import socket
import urllib.error
import urllib.request
from pathlib import Path

import pytest

import pgsgate
from pgsgate.cli import main
from pgsgate.registry.location import open_registry
from pgsgate.registry.mlflow.store import entry_key
from pgsgate.registry.trust import signing
from pgsgate.registry.versions import about
from tests.registry.acts import (
    POSTGRES,
    SQLITE,
    Child,
    add_evidence,
    file_of,
    forge,
    last,
    model,
)
from tests.registry.places import free_port, mlflow, running, self_signed_certificate
from tests.registry.server.conftest import TOKEN

# For what is decided before a request reaches either database.
before_the_database = pytest.mark.parametrize("server", [SQLITE], indirect=True)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_every_other_way_to_change_production_is_refused(guarded, keys):
    client, registered = guarded.client, last("register", 1)
    log = open_registry().store.log_run()
    runs, logs = (
        client.get_experiment_by_name(n).experiment_id for n in ("pgsgate", "pgsgate-log")
    )
    files = mlflow.store.artifact.artifact_repository_registry.get_artifact_repository(
        client.get_run(registered.run).info.artifact_uri, tracking_uri=guarded.url
    )
    approval, promotion = last("approve"), last("promote")
    by_stranger = approval.act().model_copy(update={"nonce": "another"})
    open_registry().add_version("m", model(3))
    ungated = about(last("register"), "promote")
    client.create_registered_model("other")
    theirs = client.create_run("0").info
    training, _ = open_registry().store.create_run("train m", user="author")
    released = file_of(guarded, registered, "model/release.json").read_text()
    wider = released.replace("EUR", "AFR")
    before = guarded.save()
    attempts = [
        lambda: client.set_registered_model_alias("m", "production", "2"),
        lambda: client.set_registered_model_alias("m", "Production", "1"),
        lambda: client.delete_registered_model_alias("m", "production"),
        lambda: client.transition_model_version_stage("m", "2", "production"),
        lambda: client.rename_registered_model("m", "renamed"),
        lambda: client.rename_registered_model("other", "m"),
        lambda: client.delete_registered_model("m"),
        lambda: client.delete_model_version("m", "1"),
        lambda: client.log_text(registered.run, "other", "model/weights.parquet"),
        lambda: client.log_text(registered.run, "print()", "model/extra.py"),
        lambda: client.log_text(registered.run, "a note", "model/notes/note.txt"),
        lambda: client.log_text(registered.run, wider, "model/release.json"),
        lambda: client.log_text(last("register", 2).run, released, "model/release.json"),
        lambda: client.set_registered_model_tag("m", "mlflow.prompt.is_prompt", "true"),
        lambda: client.set_model_version_tag("m", "1", "mlflow.prompt.is_prompt", "true"),
        lambda: client.log_text(last("evidence").run, "{}", "evidence.json"),
        lambda: files.delete_artifacts("model"),
        lambda: client.delete_run(last("evidence").run),
        lambda: client.delete_experiment(runs),
        lambda: client.rename_experiment(logs, "renamed"),
        lambda: client.set_experiment_tag(logs, "pgsgate.log-run", registered.run),
        lambda: client.delete_experiment_tag(logs, "pgsgate.log-run"),
        lambda: client.log_param(log, entry_key(99), "{}"),
        lambda: client.log_batch(log, params=[mlflow.entities.Param(entry_key(11), "{}")]),
        lambda: client.create_model_version("m", "models:/m/2"),
        lambda: client.create_model_version("other", "models:/m/2"),  # the "Promote model" button
        lambda: client.create_model_version(
            "other", f"runs:/{registered.run}/model", registered.run
        ),
        lambda: client.create_model_version("m", theirs.artifact_uri, theirs.run_id),
        lambda: client.set_tag(last("evidence").run, "pgsgate.verdict", "fail"),
        lambda: client.delete_tag(last("evidence").run, "pgsgate.verdict"),
        lambda: client.update_run(last("evidence").run, name="validate m/3"),
        lambda: client.set_terminated(last("evidence").run, "RUNNING"),
        lambda: client.set_model_version_tag("m", "2", "digest", registered.model_digest),
        lambda: client.delete_model_version_tag("m", "1", "digest"),
        lambda: client.log_metric(last("evidence").run, "auroc", 0.99),
        lambda: client.log_batch(last("evidence").run, [mlflow.entities.Metric("auroc", 1, 1, 1)]),
        lambda: client.log_batch(training, [mlflow.entities.Metric("auroc", 1, 1, 1)]),
        lambda: client.create_run(runs, tags={"mlflow.source.name": "mine.py"}),
        lambda: forge(guarded, approval),
        lambda: forge(guarded, by_stranger, signature=signing.sign(by_stranger, keys.stranger)),
        lambda: forge(guarded, ungated, run=promotion.run, files=promotion.files),
    ]
    for number, attempt in enumerate(attempts):
        with pytest.raises((mlflow.MlflowException, OSError), match="Refused by the pgsgate guard"):
            attempt()
        assert guarded.save() == before, number
    assert pgsgate.verify().ok


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_other_peoples_models_runs_and_files_are_unhindered(guarded):
    client = guarded.client
    run = client.create_run(client.create_experiment("theirs")).info
    for text in ("first", "second"):
        client.log_text(run.run_id, text, "model/notes.txt")
    client.create_registered_model("theirs")
    client.create_model_version("theirs", f"{run.artifact_uri}/model", run.run_id, {"digest": "a"})
    client.copy_model_version("models:/theirs/1", "theirs")
    client.set_registered_model_alias("theirs", "production", "2")
    client.transition_model_version_stage("theirs", "1", "Production")
    client.delete_model_version_tag("theirs", "1", "digest")
    assert pgsgate.verify().ok
    client._tracking_client._get_artifact_repo(run.run_id).delete_artifacts("model")
    client.delete_registered_model("theirs")
    client.delete_experiment(run.experiment_id)
    assert pgsgate.verify().ok


def test_edits_from_before_the_guard_are_restored_through_it(guarded):
    run = last("evidence").run
    direct = mlflow.MlflowClient(guarded.database, guarded.database)
    direct.set_tag(run, "pgsgate.verdict", "fail")
    direct.set_tag(run, "mlflow.runName", "renamed")
    direct.log_metric(run, "auroc", 0.99, step=5)
    direct.log_metric(run, "added", 1)
    direct.delete_model_version_tag("m", "1", "digest")
    direct.copy_model_version("models:/m/2", "m")
    direct.set_model_version_tag("m", "2", "pgsgate", "released")
    assert len(pgsgate.verify(restore=True).restored) == 7


def test_a_signed_rollback_and_a_lifted_rejection_pass_the_guard(guarded, server, keys):
    pgsgate.promote("m/2")
    pgsgate.reject("m/1", key=keys.second, reason="A fault came to light")
    pgsgate.remove_reviewer("second")
    with pytest.raises(pgsgate.RegistryError, match="only its own reviewer can lift"):
        pgsgate.approve("m/1", key=keys.reviewer, reason="The server still has them enrolled")
    pgsgate.add_reviewer("second", f"{keys.second}.pub")
    pgsgate.approve("m/1", key=keys.second)
    (policy := server[1] / "pgsgate.toml").write_text("signed_rollback = true")
    try:
        with pytest.raises(pgsgate.RegistryError, match="not signed by a reviewer"):
            pgsgate.rollback("m")
        assert pgsgate.rollback("m", key=keys.reviewer).version == 1
    finally:
        policy.unlink()


@before_the_database
def test_mlflows_assistant_is_closed(guarded):
    address = f"{guarded.url}/ajax-api/3.0/mlflow/assistant/config"
    request = urllib.request.Request(address, headers={"Authorization": f"Bearer {TOKEN}"})
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(request)


def test_the_gate_and_ordinary_use_of_mlflow_still_work(guarded, monkeypatch):
    guarded.client.set_registered_model_alias("m", "candidate", "2")
    assert pgsgate.promote("m/2").previous == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", guarded.url)
    loaded = mlflow.pyfunc.load_model("models:/m@production").get_raw_model()
    assert loaded.weights["all"].rows.equals(model(2).weights["all"].rows)
    assert pgsgate.rollback("m").version == 1
    stored = guarded.client.download_artifacts(last("evidence").run, "report.html", ".")
    assert Path(stored).read_text() == "<p>The report</p>"
    assert pgsgate.verify().ok


def test_a_retired_model_cannot_be_loaded_or_put_back_through_mlflow(guarded, monkeypatch):
    pgsgate.retire("m", reason="Alleles are swapped")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", guarded.url)
    with pytest.raises(mlflow.MlflowException, match="alias production not found"):
        mlflow.pyfunc.load_model("models:/m@production")
    with pytest.raises(mlflow.MlflowException, match="Refused by the pgsgate guard"):
        guarded.client.set_registered_model_alias("m", "production", "1")
    assert pgsgate.verify().production == {}


def test_the_servers_policy_holds_whatever_a_clients_says(guarded, run, keys):
    Path("pgsgate.toml").write_text("[discrimination]\nauroc = 0.51\nauroc_lower_limit = 0.5")
    add_evidence("m/2", "biobank-b", auroc=(0.53, 0.005))
    pgsgate.approve("m/2", key=keys.reviewer)
    result = run("promote", "m/2")
    assert (result.exit_code, "Refused by the pgsgate guard" in result.stderr) == (3, True)
    assert "discrimination (fail" in result.stderr


def test_racing_clients_get_through_the_guard(guarded):
    def register(number):
        return open_registry().add_version("m", model(number)).number

    def promote(_):
        return pgsgate.promote("m/2").version

    children = [Child(act, number) for number in range(2) for act in (register, promote)]
    assert sorted(child.result() for child in children) == [2, 2, 3, 4]
    assert pgsgate.verify().production == {"m": 2}


@before_the_database
def test_the_token_is_needed_and_never_shown(guarded, run, monkeypatch):
    for wrong in ("wrong-secret", "two\nlines-secret"):
        monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", wrong)
        result = run("list")
        assert (result.exit_code, "secret" in result.output) == (3, False)
    monkeypatch.delenv("MLFLOW_TRACKING_TOKEN")
    assert "does not accept the credentials" in run("list").stderr
    assert run("list", "--registry", guarded.url.replace("//", f"//any:{TOKEN}@")).exit_code == 0


@pytest.mark.parametrize("server", [POSTGRES], indirect=True)
def test_a_release_over_tls_with_a_token_on_postgresql(guarded, server, run, monkeypatch):
    (chain, key), port = self_signed_certificate(), free_port()
    url = f"https://localhost:{port}"
    monkeypatch.setenv("SSL_CERT_FILE", str(chain))  # for urllib, which stands for a browser
    arguments = ["serve", "--port", port, "--tls-certificate", chain, "--tls-key", key]
    variables = {"PGSGATE_SERVER_TOKEN": TOKEN, "PGSGATE_DATABASE": guarded.database}
    with running(main, arguments, server[1], url, **variables):
        for name in ("PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("MLFLOW_TRACKING_SERVER_CERT_PATH", str(chain))
        assert pgsgate.promote("m/2").previous == 1
        loaded = mlflow.pyfunc.load_model("models:/m@production").get_raw_model()
        assert loaded.weights["all"].rows.equals(model(2).weights["all"].rows)
        report = f"{url}/get-artifact?path=report.html&run_uuid={last('evidence').run}"
        for page in (url, report):
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.urlopen(page)
        monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "wrong")
        assert run("retire", "m", "--reason", "Without the token").exit_code == 3
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", TOKEN)
    assert pgsgate.verify(registry=guarded.url).production == {"m": 2}


@pytest.mark.parametrize("key", ["absent.pem", "chain.pem"])
def test_a_wrong_certificate_is_named_before_anything_is_made(run, key):
    Path("chain.pem").write_text("not a certificate")
    result = run("serve", "--port", 0, "--tls-certificate", "chain.pem", "--tls-key", key)
    assert (result.exit_code, f"chain.pem and {key}" in result.stderr) == (2, True)
    assert not Path(".pgsgate").exists()


def test_serve_listens_beyond_loopback_only_with_a_token():
    from pgsgate.registry.server.startup import require_token

    require_token("127.0.0.1")
    with pytest.raises(pgsgate.InputError, match="needs a token"):
        require_token("0.0.0.0")


def test_serve_listens_beyond_loopback_only_with_tls_or_a_proxy(run, monkeypatch):
    monkeypatch.setenv("PGSGATE_SERVER_TOKEN", "a" * 16)
    with socket.create_server(("127.0.0.1", 0)) as taken:  # so that nothing can start
        serve = "serve", "--host", "0.0.0.0", "--port", taken.getsockname()[1]
        assert "plain text" in run(*serve).stderr
        assert "Cannot listen" in run(*serve, "--behind-proxy").stderr


def test_serve_does_not_quote_a_database_that_it_cannot_reach(run):
    database = f"postgresql://registry:secret@127.0.0.1:{free_port()}/registry"
    result = run("serve", "--port", 0, "--database", database)
    assert (result.exit_code, "secret" in result.output) == (3, False)


def test_a_login_in_the_address_serves_a_write_and_is_never_shown(guarded, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_TOKEN")
    registry = open_registry(guarded.url.replace("//", f"//any:{TOKEN}@"))
    assert registry.add_version("m", model(3)).number == 3
    with pytest.raises(pgsgate.RegistryError, match="Refused by the pgsgate guard") as refused:
        registry.store.set_alias("m", 3)
    assert TOKEN not in str(refused.value)


@before_the_database
def test_a_stray_character_in_the_token_and_a_wrong_scheme_are_named(guarded, run, monkeypatch):
    https = guarded.url.replace("http", "https")
    assert "does not speak https" in run("list", "--registry", https).stderr
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", f"{TOKEN}\n")
    assert "line break" in run("list").stderr
