"""What pgsgate keeps in MLflow, and how. Nothing that is read here is trusted yet.

The log is the parameters of one run: MLflow inserts a parameter only once, which makes an append
a compare-and-set. Documents are artifacts, as MLflow cuts long parameters and tags.
"""

import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pgsgate.core.errors import PgsgateError, RegistryError
from pgsgate.core.public import BACKGROUND_IMPORT
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.environment import (
    Variables,
    importing_mlflow,
    mlflow_environment,
    quiet_mlflow,
)

ALIAS = "production"
RUNS_EXPERIMENT = "pgsgate"
# Names are unique, so of several processes that start a log at once, one makes this experiment.
LOG_EXPERIMENT, LOG_TAG = "pgsgate-log", "pgsgate.log-run"
ENTRY_KEY = re.compile(r"entry-([0-9]{8})")
NOT_FOUND, EXISTS = "RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS"
_LONGEST_LABEL = 500  # of a parameter that is only there to be shown


def entry_key(number: int) -> str:
    return f"entry-{number:08}"


@dataclass(frozen=True)
class StoredRun:
    artifact_uri: str
    deleted: bool

    @property
    def folder(self) -> str:
        """Where its files are, below the root of the artifact store."""
        found = re.fullmatch(r"(?:pgsgate|mlflow-artifacts):/((?:/?\w+)+)", self.artifact_uri)
        if not found:
            raise RegistryError(
                "A run's artifacts are kept outside the registry.",
                remedy="Start the server with `pgsgate serve`, or with MLflow's "
                "--serve-artifacts and no --default-artifact-root.",
            )
        return found[1].lstrip("/")


@dataclass(frozen=True)
class Labels:
    """What MLflow shows of a run."""

    tags: Mapping[str, str]
    metrics: Mapping[str, float]  # the latest value of each


def _every_page(search: Callable[..., Any]) -> Iterator[Any]:
    page = search(max_results=1000)
    yield from page
    while page.token:
        page = search(max_results=1000, page_token=page.token)
        yield from page


class Store(ABC):
    """An MLflow database or server, through `MlflowClient`. Subclasses say where its files are.

    Files go past the client, which neither syncs them to disk nor keeps to the server named.
    """

    address: str  # never holds a credential
    remedy: str
    artifact_root: str | None = None  # None: the server chooses
    variables: Variables = {}  # for MLflow, during each call
    _log_run: str | None = None
    _importing: Future[None] | None = None

    @abstractmethod
    def _connect(self) -> Any:
        """An `MlflowClient`."""

    @abstractmethod
    def read_file(self, path: str) -> bytes | None: ...

    @abstractmethod
    def write_file(self, path: str, content: bytes) -> None: ...

    @abstractmethod
    def list_files(self, folder: str) -> list[str]:
        """The names in one folder."""

    def prepare(self) -> None:
        """Start importing MLflow, for a write that will follow other work. It creates nothing."""
        pool = ThreadPoolExecutor(1, thread_name_prefix=BACKGROUND_IMPORT)
        self._importing = pool.submit(self._import)  # if it fails, so does the write, which reports
        pool.shutdown(wait=False)

    def _import(self) -> None:
        with importing_mlflow():
            internals.import_client(for_database=self.artifact_root is not None)

    def connect(self) -> None:
        """Import MLflow and open the store now, as the first write would."""
        _ = self._client

    @cached_property
    def _client(self) -> Any:
        wait(filter(None, [self._importing]))
        with self.failing_clearly(), mlflow_environment(self.variables):
            self._import()
            with quiet_mlflow():
                return self._connect()

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except PgsgateError:
            raise
        except Exception as error:
            # `from None`: the cause may hold a URL or a header with a credential.
            raise RegistryError(
                f"Cannot use the registry at {self.address}: {self._explain(error)}.",
                remedy=self.remedy,
                code=getattr(error, "error_code", None),
            ) from None

    def _explain(self, error: Exception) -> str:
        # SQLAlchemy may put a line of advice for programmers before the cause.
        text = re.sub(r"^\(raised as a result of .*\n", "", str(error))
        return text.partition("\n")[0][:400].rstrip(". ")

    @contextmanager
    def _mlflow(self, *, ignore: str | None = None) -> Iterator[Any]:
        """The client. An error with the code `ignore` ends the block, and is not raised."""
        client = self._client
        try:
            with self.failing_clearly(), mlflow_environment(self.variables), quiet_mlflow():
                yield client
        except RegistryError as error:
            if ignore is None or error.code != ignore:
                raise

    # Reading

    def reading(self) -> AbstractContextManager[None]:
        """Round many reads, which may then share a connection."""
        return nullcontext()

    def log_run(self) -> str | None:
        if self._log_run is None:
            with self._mlflow() as client:
                found = client.get_experiment_by_name(LOG_EXPERIMENT)
            self._log_run = found.tags.get(LOG_TAG) if found else None
        return self._log_run

    def _parameters(self, run: str) -> Mapping[str, str]:
        with self._mlflow(ignore=NOT_FOUND) as client:
            return client.get_run(run).data.params
        return {}

    def read_log(self) -> dict[int, str]:
        run = self.log_run()
        keyed = self._parameters(run).items() if run else ()
        return {int(found[1]): text for key, text in keyed if (found := ENTRY_KEY.fullmatch(key))}

    def run(self, run: str) -> StoredRun | None:
        with self._mlflow(ignore=NOT_FOUND) as client:
            info = client.get_run(run).info
            return StoredRun(info.artifact_uri, info.lifecycle_stage != "active")

    def source(self, name: str, number: int) -> str | None:
        """Where MLflow's own loader would look for a version."""
        with self._mlflow(ignore=NOT_FOUND) as client:
            return internals.download_uri(client, name, number)

    def alias(self, name: str) -> int | None:
        with self._mlflow(ignore=NOT_FOUND) as client:
            number = client.get_registered_model(name).aliases.get(ALIAS)
            return number and int(number)

    def aliases(self) -> dict[str, int]:
        return {name: n for (name, alias), n in self.every_alias().items() if alias == ALIAS}

    def every_alias(self) -> dict[tuple[str, str], int]:
        with self._mlflow() as client:
            found = _every_page(client.search_registered_models)
            return {(m.name, alias): int(n) for m in found for alias, n in m.aliases.items()}

    def stages(self) -> dict[tuple[str, int], str]:
        """Of every version that MLflow has."""
        with self._mlflow() as client:
            found = _every_page(client.search_model_versions)
            return {(v.name, int(v.version)): v.current_stage for v in found}

    def sources(self) -> dict[tuple[str, int], str]:
        """Of every version that MLflow has. That of a copy is its original's."""
        with self._mlflow() as client:
            found = _every_page(client.search_model_versions)
            given = {(v.name, int(v.version)): v.source for v in found}
        return {
            version: (self.source(*version) or "") if source.startswith("models:") else source
            for version, source in given.items()
        }

    def labels(self, run: str) -> Labels:
        with self._mlflow() as client:
            data = client.get_run(run).data
            return Labels(data.tags, data.metrics)

    def model_tags(self, name: str, number: int | None) -> Mapping[str, str]:
        """Of a version or, with no number, of the model itself."""
        with self._mlflow(ignore=NOT_FOUND) as client:
            return internals.model_tags(client, name, number)
        return {}

    # Writing

    @cached_property
    def _experiment(self) -> str:
        with self._mlflow() as client:
            if not (found := client.get_experiment_by_name(RUNS_EXPERIMENT)):
                self._create_experiment(RUNS_EXPERIMENT, {})
                found = client.get_experiment_by_name(RUNS_EXPERIMENT)
            return found.experiment_id

    def _create_experiment(self, name: str, tags: Mapping[str, str]) -> None:
        location = self.artifact_root and f"{self.artifact_root}{name.replace('-', '_')}"
        with self._mlflow(ignore=EXISTS) as client:
            client.create_experiment(name, location, tags)

    def start_log(self) -> None:
        if self.log_run() is None:
            run, _ = self.create_run("log", user="pgsgate")
            self._create_experiment(LOG_EXPERIMENT, {LOG_TAG: run})
            # Not by the answer: a request that is sent again is told that its own work exists.
            if self.log_run() != run:
                with self._mlflow() as client:
                    client.delete_run(run)

    def append(self, number: int, text: str) -> bool:
        """False if another process wrote this entry first."""
        run = self.log_run()
        try:
            self._log_parameter(run, entry_key(number), text)
        except RegistryError:
            # The answer may also have been lost after the entry was written.
            if (written := self.read_log().get(number)) is None:
                raise
            return written == text
        return True

    def _log_parameter(self, run: str | None, key: str, text: str) -> None:
        with self._mlflow() as client:
            client.log_param(run, key, text, synchronous=True)

    def create_run(
        self,
        title: str,
        *,
        user: str,
        files: Mapping[str, bytes] | None = None,
        parameters: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, str] | None = None,
        earlier_metrics: Sequence[Mapping[str, float]] = (),
    ) -> tuple[str, StoredRun]:
        run, artifact_uri = self._start_run(title, {**(tags or {}), "mlflow.user": user})
        stored = StoredRun(artifact_uri, deleted=False)
        with self.failing_clearly():
            for name, content in (files or {}).items():
                self.write_file(f"{stored.folder}/{name}", content)
        labels = {key: _label(str(value)) for key, value in (parameters or {}).items()}
        self._end_run(run, labels, [*earlier_metrics, metrics or {}])
        return run, stored

    def _start_run(self, title: str, tags: Mapping[str, str]) -> tuple[str, str]:
        """Its ID, and the URI of its artifacts."""
        with self._mlflow() as client:
            info = client.create_run(self._experiment, tags=tags, run_name=title).info
            return info.run_id, info.artifact_uri

    def _end_run(
        self, run: str, parameters: Mapping[str, str], metrics: Sequence[Mapping[str, float]]
    ) -> None:
        self._log_batch(run, parameters, metrics)
        with self._mlflow() as client:
            client.set_terminated(run)

    def _log_batch(
        self,
        run: str,
        parameters: Mapping[str, str],
        metrics: Sequence[Mapping[str, float]],
        first_step: int = 0,
    ) -> None:
        with self._mlflow() as client, mlflow_environment(internals.NO_ACTIVE_MODEL):
            from mlflow.entities import Metric, Param

            now = int(time.time() * 1000)
            figures = [
                Metric(key, value, now, step)
                for step, each in enumerate(metrics, first_step)
                for key, value in each.items()
            ]
            labels = [Param(key, label) for key, label in parameters.items()]
            # In this thread, the client would tie the metrics to the caller's active model.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(client.log_batch, run, figures, labels, synchronous=True).result()

    def create_version(
        self,
        name: str,
        run: str,
        source: str,
        tags: Mapping[str, str],
        description: str | None = None,
    ) -> int:
        with self._mlflow(ignore=EXISTS) as client:
            client.create_registered_model(name)
        # MLflow gives up, with this code, after losing three races for the next number.
        for lost_race in [*["INTERNAL_ERROR"] * 5, None]:
            with self._mlflow(ignore=lost_race) as client:
                made = client.create_model_version(
                    name, source, run, tags, description=description, await_creation_for=0
                )
                break
        return int(made.version)

    def set_alias(self, name: str, number: int | None, alias: str = ALIAS) -> None:
        """None deletes the alias."""
        try:
            with self._mlflow() as client:
                if number is None:
                    client.delete_registered_model_alias(name, alias)
                else:
                    client.set_registered_model_alias(name, alias, str(number))
        except RegistryError:
            # Two processes that create the same alias collide, and either's will do.
            if alias != ALIAS or self.alias(name) != number:
                raise

    def restore_run(self, run: str) -> None:
        with self._mlflow() as client:
            client.restore_run(run)

    def set_run_tag(self, run: str, key: str, value: str | None) -> None:
        """None deletes the tag."""
        with self._mlflow() as client:
            if value is None:
                client.delete_tag(run, key)
            else:
                client.set_tag(run, key, value, synchronous=True)

    def set_model_tag(self, name: str, number: int | None, key: str, value: str | None) -> None:
        """None deletes the tag. A model itself, with no number, has none of ours to set."""
        with self._mlflow() as client:
            models = internals.model_client(client)
            if number is None:
                models.delete_registered_model_tag(name, key)
            elif value is None:
                models.delete_model_version_tag(name, str(number), key)
            else:
                models.set_model_version_tag(name, str(number), key, value)

    def correct_metric(self, run: str, key: str, value: float | None) -> None:
        """MLflow shows the value of the last step. None strikes the metric out, as NaN."""
        with self._mlflow() as client:
            step = max(metric.step for metric in client.get_metric_history(run, key)) + 1
        self._log_batch(run, {}, [{key: math.nan if value is None else value}], step)

    def delete_version(self, name: str, number: int) -> None:
        """Its files stay."""
        with self._mlflow() as client:
            client.delete_model_version(name, str(number))

    def clear_stage(self, name: str, number: int) -> None:
        with self._mlflow() as client:
            internals.clear_stage(client, name, number)


def _label(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"
