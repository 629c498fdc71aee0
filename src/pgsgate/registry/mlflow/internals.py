"""All that pgsgate uses of MLflow beyond its public client, each with the reason.

tests/registry/test_internals.py fails when MLflow changes any of it.
"""

import importlib.metadata
import inspect
import secrets
import sqlite3
import sys
import warnings
from contextlib import ExitStack, closing
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

# Reading. `list` and `show` take 0.25 s with these queries, and MLflow would add 1.1 s.

# A name is unique only within one of MLflow's workspaces, and its stores write to this one.
_OURS = "workspace = 'default'"
_VERSIONS = f"FROM model_versions WHERE {_OURS} AND current_stage != 'Deleted_Internal'"
EXPERIMENT_TAG = (
    "SELECT value FROM experiment_tags JOIN experiments USING (experiment_id) "
    f"WHERE {_OURS} AND name = ? AND key = ?"
)
PARAMETERS = "SELECT key, value FROM params WHERE run_uuid = ?"
RUN = "SELECT artifact_uri, lifecycle_stage != 'active' FROM runs WHERE run_uuid = ?"
SOURCE = f"SELECT coalesce(storage_location, source) {_VERSIONS} AND name = ? AND version = ?"
STAGES = f"SELECT name, version, current_stage {_VERSIONS}"
ALIASES = f"SELECT name, alias, version FROM registered_model_aliases WHERE {_OURS}"
SOURCES = f"SELECT name, version, coalesce(storage_location, source) {_VERSIONS}"
RUN_TAGS = "SELECT key, value FROM tags WHERE run_uuid = ?"
METRICS = "SELECT key, value, is_nan FROM latest_metrics WHERE run_uuid = ?"
MODEL_TAGS = f"SELECT key, value FROM registered_model_tags WHERE {_OURS} AND name = ?"
VERSION_TAGS = (
    f"SELECT key, value FROM model_version_tags WHERE {_OURS} AND name = ? AND version = ?"
)

# MLflow has no way to delete a metric.
ERASE_METRIC = [
    f"DELETE FROM {table} WHERE run_uuid = ? AND key = ? AND value IS NOT ?"
    for table in ("metrics", "latest_metrics")
]

# The client

# With either of these, the client would tie our metrics to a model of the caller's.
NO_ACTIVE_MODEL = dict.fromkeys(["MLFLOW_ACTIVE_MODEL_ID", "_MLFLOW_ACTIVE_MODEL_ID"])

# The stores import modules of these packages, whose own __init__ would bring in a web framework
# and all the rest of MLflow: a sixth of a small command's time.
_POSTPONED = (
    "",
    *[".store", ".tracing", ".genai", ".genai.scorers", ".genai.judges", ".models", ".gateway"],
)
# MLflow and Mako import these where they can, and do without them where they cannot.
_OPTIONAL = ("numpy", "pandas", "pyarrow", "polars", "pygments")


def import_less() -> None:
    """Only for a process that does nothing but write to a database, before it imports MLflow."""
    sys.modules.update(dict.fromkeys(_OPTIONAL))  # type: ignore[arg-type]
    # MLflow would search every installed package again for each kind of plugin.
    vars(importlib.metadata)["entry_points"] = importlib.metadata.entry_points().select
    for package in _POSTPONED:
        _postpone(f"mlflow{package}")


def import_client(*, for_database: bool) -> None:
    """With the stores that it would import on first use, so that other work can overlap it."""
    import_module("mlflow.client")
    if for_database:
        import_module("mlflow.store.tracking.sqlalchemy_store")
        import_module("mlflow.store.model_registry.sqlalchemy_store")


def _postpone(package: str) -> None:
    """Its modules can be imported, and its __init__ runs when anything else is asked of it."""
    spec: Any = find_spec(package)
    module = sys.modules[package] = module_from_spec(spec)

    def on_first_use(name: str) -> Any:
        if name == "__version__":
            return import_module("mlflow.version").VERSION
        if find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        del module.__getattr__
        spec.loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = on_first_use


@cache
def empty_database(artifact_root: str) -> bytes:
    """Made in memory: on disk, each of some hundred schema changes would wait for a sync."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    name = f"file:{secrets.token_hex(8)}?mode=memory&cache=shared"
    with closing(sqlite3.connect(name, uri=True)) as memory:
        SqlAlchemyStore(f"sqlite:///{name}&uri=true", artifact_root).engine.dispose()
        return memory.serialize()


def drop_connections(client: Any) -> None:
    """MLflow keeps them for ever, though the file may be replaced or the process forked."""
    for part in (client._tracking_client, client._get_registry_client()):
        part.store.engine.dispose(close=False)


def model_client(client: Any) -> Any:
    """For tags. The public methods will not touch a model that has been tagged as a prompt."""
    return client._get_registry_client()


def model_tags(client: Any, name: str, number: int | None) -> dict[str, str]:
    models = model_client(client)
    if number is None:
        return models.get_registered_model(name)._tags  # `tags` hides that of a prompt
    return models.get_model_version(name, str(number)).tags


def version_tags(server: str, name: str, number: int, headers: dict[str, str]) -> dict[str, str]:
    """The client can add a header only to every request of the process."""
    from mlflow.utils.rest_utils import verify_rest_response

    path, wanted = "/api/2.0/mlflow/model-versions/get", {"name": name, "version": number}
    response = request(server, "GET", path, params=wanted, extra_headers=headers)
    tags = verify_rest_response(response, path).json()["model_version"].get("tags", ())
    return {tag["key"]: tag.get("value", "") for tag in tags}


def download_uri(client: Any, name: str, number: int) -> str:
    """The public method first loads every version of the model, which makes `verify` quadratic."""
    return model_client(client).get_model_version_download_uri(name, str(number))


def clear_stage(client: Any, name: str, number: int) -> None:
    """The public method, without the warning that stages are deprecated."""
    type(client).transition_model_version_stage.__wrapped__(client, name, str(number), "None")


def request(server: str, method: str, path: str, **options: Any) -> Any:
    """With MLflow's credentials. The client has no health check, nor a time limit for one call."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    credentials = get_default_host_creds(server)
    return http_request(credentials, path, method, raise_on_status=False, **options)


def artifact_repository(root: str, path: str, tracking_uri: str) -> Any:
    """What a plugin for an artifact scheme must return. `path` cannot lead out of `root`."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
    from mlflow.utils.uri import validate_path_is_safe

    return get_artifact_repository(f"{root}/{validate_path_is_safe(path)}", tracking_uri)


# The server. MLflow's only public way to start one is a command, and it has no hook on a write.

DATABASE_VARIABLE = "_MLFLOW_SERVER_FILE_STORE"
# Methods of the local artifact repository, through which every upload passes.
MAKE_FOLDER, PUBLISH_FILE = "_get_or_create_artifact_dir", "_publish_staged_artifact"
_READING = (
    *("get_", "batch_get_", "search_", "list_", "find_", "filter_", "query_"),
    *("calculate_", "sum_", "supports_"),
)


def writing_methods(store: type) -> list[str]:
    """Every public method of a store that is not known, by its name, only to read."""
    return [
        name
        for name in dir(store)
        if inspect.isfunction(inspect.getattr_static(store, name))
        and (name.startswith("get_or_") or not name.startswith(("_", *_READING)))
    ]


def server_variables(database: str, artifact_root: str, artifacts: Path) -> dict[str, str]:
    """As `mlflow server` sets them for its workers."""
    return {
        DATABASE_VARIABLE: database,
        "_MLFLOW_SERVER_ARTIFACT_ROOT": artifact_root,
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": artifacts.as_uri(),
        "_MLFLOW_SGI_NAME": "uvicorn",
    }


def server_stores(undo: ExitStack) -> tuple[Any, Any, Any]:
    """The stores of runs, models and artifacts. `undo` resets the globals that this sets."""
    from mlflow.server import handlers
    from mlflow.tracking._model_registry import utils as registry
    from mlflow.tracking._tracking_service import utils as tracking

    undo.callback(setattr, tracking, "_tracking_uri", tracking._tracking_uri)
    undo.callback(setattr, registry, "_registry_uri", registry._registry_uri)
    for name in ("_tracking_store", "_model_registry_store", "_artifact_repo"):
        undo.callback(setattr, handlers, name, getattr(handlers, name))
    runs, models = handlers._get_tracking_store(), handlers._get_model_registry_store()
    return runs, models, handlers._get_artifact_repo_mlflow_artifacts()


def local_repository() -> Any:
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    return LocalArtifactRepository


def server_app() -> Any:
    with warnings.catch_warnings():  # meant for MLflow's authors, and not for our users
        warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")
        from mlflow.server.fastapi_app import create_fastapi_app

    return create_fastapi_app()


def permission_denied(message: str) -> Exception:
    from mlflow import MlflowException
    from mlflow.protos.databricks_pb2 import PERMISSION_DENIED

    return MlflowException(message, PERMISSION_DENIED)
