"""A registry with no server: MLflow's SQLite database, and a folder of artifacts beside it."""

import math
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pgsgate.core.errors import InputError
from pgsgate.io.files import exclusive, whole_file
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.store import LOG_EXPERIMENT, LOG_TAG, Labels, Store, StoredRun

# MLflow would store absolute paths, which break when the folder is moved or copied.
ARTIFACT_ROOT = "pgsgate:/"


def artifact_folder(database: Path) -> Path:
    return database.parent / "artifacts"


class DatabaseStore(Store):
    """Any database that MLflow can open, with artifacts in a local folder."""

    remedy = "Check the free space and the permissions, or restore it from a backup."
    artifact_root = "mlflow-artifacts:/"  # as a server offers that folder

    def __init__(self, address: str, uri: str, artifacts: Path) -> None:
        self.address, self._uri, self.artifacts = address, uri, artifacts

    def _connect(self) -> Any:
        from mlflow.client import MlflowClient

        client = MlflowClient(self._uri, self._uri)
        internals.drop_connections(client)
        return client

    def read_file(self, path: str) -> bytes | None:
        with self.failing_clearly():
            file = self.artifacts / path
            return file.read_bytes() if file.is_file() else None

    def write_file(self, path: str, content: bytes) -> None:
        _write(self.artifacts / path, content)

    def list_files(self, folder: str) -> list[str]:
        return [path.name for path in (self.artifacts / folder).glob("*")]


def _write(path: Path, content: bytes) -> None:
    try:
        with whole_file(path) as scratch:
            scratch.write_bytes(content)
    except InputError as error:
        # It is the registry that has failed, not the user's input.
        raise OSError(error.problem) from error


def sqlite_uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


class EmbeddedStore(DatabaseStore):
    """MLflow makes every change that it can. Reading takes plain queries, without MLflow."""

    artifact_root = ARTIFACT_ROOT
    # Whatever the caller's own MLflow uses, everything is in this file, where the queries look.
    variables = {"MLFLOW_ENABLE_WORKSPACES": None, "MLFLOW_TRACE_STORE_URI": None}

    def __init__(self, database: Path) -> None:
        self.database = database
        self.address, self.artifacts = str(database), artifact_folder(database)
        self._shared: dict[int, sqlite3.Connection] = {}  # by thread

    def _connect(self) -> Any:
        # MLflow's migrations survive neither a second process nor a kill, so they run aside.
        if not self.database.exists():
            with exclusive(self.database.parent):
                if not self.database.exists():
                    _write(self.database, internals.empty_database(ARTIFACT_ROOT))
        self._uri = sqlite_uri(self.database)
        return super()._connect()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A new connection parses MLflow's whole schema, which takes far longer than a query."""
        thread = threading.get_ident()
        if thread in self._shared or not self.database.exists():
            yield
            return
        # Not read-only: whoever comes first after a crash must roll the journal back.
        with self.failing_clearly():
            db = sqlite3.connect(f"{self.database.as_uri()}?mode=rw", uri=True, timeout=30)
        with closing(db):
            self._shared[thread] = db
            try:
                yield
            finally:
                del self._shared[thread]

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        if not self.database.exists():
            return []
        with self.reading(), self.failing_clearly(), self._shared[threading.get_ident()] as db:
            return db.execute(query, values).fetchall()

    def log_run(self) -> str | None:
        rows = self._rows(internals.EXPERIMENT_TAG, LOG_EXPERIMENT, LOG_TAG)
        return rows[0][0] if rows else None

    def _parameters(self, run: str) -> Mapping[str, str]:
        return dict(self._rows(internals.PARAMETERS, run))

    def run(self, run: str) -> StoredRun | None:
        rows = self._rows(internals.RUN, run)
        return StoredRun(rows[0][0], bool(rows[0][1])) if rows else None

    def source(self, name: str, number: int) -> str | None:
        rows = self._rows(internals.SOURCE, name, number)
        return rows[0][0] if rows else None

    def stages(self) -> dict[tuple[str, int], str]:
        return {(name, number): stage for name, number, stage in self._rows(internals.STAGES)}

    def sources(self) -> dict[tuple[str, int], str]:
        return {(name, number): source for name, number, source in self._rows(internals.SOURCES)}

    def labels(self, run: str) -> Labels:
        rows = self._rows(internals.METRICS, run)
        metrics = {key: math.nan if is_nan else value for key, value, is_nan in rows}
        return Labels(dict(self._rows(internals.RUN_TAGS, run)), metrics)

    def model_tags(self, name: str, number: int | None) -> Mapping[str, str]:
        if number is None:
            return dict(self._rows(internals.MODEL_TAGS, name))
        return dict(self._rows(internals.VERSION_TAGS, name, number))

    def correct_metric(self, run: str, key: str, value: float | None) -> None:
        super().correct_metric(run, key, value)
        for statement in internals.ERASE_METRIC:
            self._rows(statement, run, key, value)

    def alias(self, name: str) -> int | None:
        return self.aliases().get(name)

    def every_alias(self) -> dict[tuple[str, str], int]:
        return {(name, alias): number for name, alias, number in self._rows(internals.ALIASES)}
