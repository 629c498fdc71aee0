"""What pgsgate uses of MLflow beyond its public client. These fail when MLflow changes it."""

import ast
import inspect
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from pathlib import Path

import pytest

import pgsgate
from pgsgate.registry.location import open_registry
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.embedded import DatabaseStore
from pgsgate.registry.server.ownership import Ownership
from pgsgate.registry.server.rules import FileRules, ModelRules, RunRules
from tests.registry.acts import last
from tests.registry.places import mlflow


def test_no_other_module_reaches_inside_mlflow():
    public = {"mlflow", "mlflow.client", "mlflow.entities", "mlflow.exceptions"}
    reaching = {
        file.name
        for file in Path(pgsgate.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in [getattr(node, "module", None) or node.names[0].name]
        if name.partition(".")[0] == "mlflow" and name not in public
    }
    assert reaching == {"internals.py"}


def test_plain_queries_read_what_mlflow_reads(place):
    client = place.client
    client.copy_model_version("models:/m/1", "copy")
    client.set_registered_model_alias("copy", "candidate", "1")
    internals.clear_stage(client, "m", 1)
    with warnings.catch_warnings(action="ignore"):
        client.transition_model_version_stage("copy", "1", "Production")
    client.delete_model_version("m", "2")
    client.set_registered_model_tag("m", "team", "cancer")
    client.delete_run(last("evidence").run)
    ours, mlflows = open_registry().store, DatabaseStore("", place.database, place.artifacts)
    questions = [("log_run",), ("read_log",), ("aliases",), ("every_alias",), ("stages",)]
    questions += [("run", run) for run in (last("register").run, last("evidence").run, "0" * 32)]
    questions += [("alias", "m"), ("alias", "M"), *(("source", "m", n) for n in (1, 2, 3))]
    questions += [("sources",), ("labels", last("evidence", 1).run)]
    questions += [("model_tags", "m", number) for number in (None, 1)]
    for method, *arguments in questions:
        assert getattr(ours, method)(*arguments) == getattr(mlflows, method)(*arguments), method
    assert ours.stages() == {("m", 1): "None", ("copy", 1): "Production"}
    for name in ("m", "copy"):
        public = client.get_model_version_download_uri(name, "1")
        assert ours.source(name, 1) == mlflows.source(name, 1) == public


IMPORT_THEN_USE_THE_REST = """
import sys
from pgsgate.registry.mlflow import internals
internals.import_less()
internals.import_client(for_database=True)
assert not any(map(sys.modules.get, ["fastapi", "mlflow.projects", "pandas"]))
from mlflow import MlflowClient, __version__
assert "mlflow.projects" in sys.modules
print(__version__)
"""


def test_the_stores_load_without_the_rest_of_mlflow_which_still_loads_on_use():
    command = [sys.executable, "-c", IMPORT_THEN_USE_THE_REST]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == f"{mlflow.__version__}\n", done.stderr


def test_the_empty_database_is_the_one_that_mlflow_would_make(tmp_path):
    def schema(file):
        with closing(sqlite3.connect(file)) as db:
            tables = [row[0] for row in db.execute("SELECT tbl_name FROM sqlite_master")]
            columns = {t: db.execute(f"PRAGMA table_info({t})").fetchall() for t in tables}
            return columns, db.execute("SELECT * FROM alembic_version").fetchall()

    Path("ours.db").write_bytes(internals.empty_database("pgsgate:/"))
    mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflows.db")
    assert schema("ours.db") == schema("mlflows.db")
    default = mlflow.MlflowClient(f"sqlite:///{tmp_path}/ours.db").get_experiment("0")
    assert default.artifact_location == "pgsgate:/0"


def test_a_stage_is_cleared_without_a_warning(place):
    with pytest.warns(FutureWarning):
        place.client.transition_model_version_stage("m", "2", "Production")
    with warnings.catch_warnings(action="error", category=FutureWarning):
        open_registry().store.clear_stage("m", 2)
    assert place.client.get_model_version("m", "2").current_stage == "None"


def test_an_artifact_path_cannot_leave_its_root(tmp_path):
    found = internals.artifact_repository(tmp_path.as_uri(), "a/b", "sqlite:///unused.db")
    assert (type(found), found.artifact_dir) == (internals.local_repository(), f"{tmp_path}/a/b")
    with pytest.raises(mlflow.MlflowException, match="Invalid path"):
        internals.artifact_repository(tmp_path.as_uri(), "a/../../b", "sqlite:///unused.db")


def test_the_variables_are_mlflows_own(tmp_path):
    from mlflow import environment_variables as named
    from mlflow.server import constants

    assert list(internals.server_variables("", "", tmp_path)) == [
        constants.BACKEND_STORE_URI_ENV_VAR,
        constants.ARTIFACT_ROOT_ENV_VAR,
        constants.SERVE_ARTIFACTS_ENV_VAR,
        constants.ARTIFACTS_DESTINATION_ENV_VAR,
        named._MLFLOW_SGI_NAME.name,
    ]
    active = [named.MLFLOW_ACTIVE_MODEL_ID.name, named._MLFLOW_ACTIVE_MODEL_ID.name]
    assert list(internals.NO_ACTIVE_MODEL) == active


def test_a_request_takes_the_options_that_it_is_given():
    from mlflow.utils.rest_utils import http_request

    taken = list(inspect.signature(http_request).parameters)
    assert taken[:3] == ["host_creds", "endpoint", "method"]
    assert {"timeout", "max_retries", "raise_on_status"} <= set(taken)


def test_each_rule_of_the_guard_takes_the_arguments_of_its_method(place):
    client = place.client
    runs, models = client._tracking_client.store, client._get_registry_client().store
    ours, files = Ownership(open_registry(), runs, place.artifacts), internals.local_repository()
    for owner, rules in ((runs, RunRules), (models, ModelRules), (files, FileRules)):
        for name, rule in rules(ours).by_method().items():
            assert owner is files or name in internals.writing_methods(type(owner))
            named = inspect.signature(getattr(owner, name)).parameters
            inspect.signature(rule).bind(**{"owner" if p == "self" else p: None for p in named})


def test_no_method_that_the_guard_takes_for_reading_asks_for_a_session_that_writes(place):
    client = place.client
    for store in (client._tracking_client.store, client._get_registry_client().store):
        writing = internals.writing_methods(type(store))
        sources = {
            name: inspect.getsource(method)
            for name, method in inspect.getmembers(type(store), inspect.isfunction)
            if not name.startswith("_")
        }
        asking = {name for name, source in sources.items() if "read_only=False" in source}
        # That one adds MLflow's default question, for the UI's page of traces.
        assert asking and asking <= {*writing, "list_label_schemas"}
