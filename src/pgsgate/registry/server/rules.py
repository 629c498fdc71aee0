"""What may be done to the registry's own runs, models and files. The guard refuses all else.

Each rule takes its method's arguments by name, and raises to refuse. One that yields runs around
the method.
"""

import filecmp
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from pgsgate.core.errors import Refused
from pgsgate.evidence.batch import RecordedBatch
from pgsgate.evidence.bridge import Bridge
from pgsgate.io.files import exclusive
from pgsgate.privacy.final_check import require_suppressed
from pgsgate.registry import labels
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.store import ALIAS, RUNS_EXPERIMENT, entry_key
from pgsgate.registry.server.ownership import Ownership
from pgsgate.registry.standing import RELEASE_FILE, release_file, standing_as_released
from pgsgate.registry.trust.log import RELEASES, Entry, Log
from pgsgate.registry.trust.project import STORE

Rule = Callable[..., Any]

_DESCRIPTION, _USER = "mlflow.note.content", "mlflow.user"
_TAGS_OF_A_NEW_RUN = {_USER, "mlflow.parentRunId", labels.RUN_NAME, labels.VERDICT}
_FINISHED = "The registry's runs are kept as pgsgate wrote them. You may add a description or tag."


def harmless(**_: Any) -> None:
    """Nothing that is loaded, or shown as pgsgate's word, changes."""


def _is_anybodys(tag: str) -> bool:
    return tag == _DESCRIPTION or not (labels.is_audited(tag) or tag.startswith("mlflow."))


def _key_and_value(tag: Any, key: str | None) -> tuple[str, str | None]:
    """Of a call that sets a tag, or deletes one."""
    return (key or "", None) if tag is None else (tag.key, tag.value)


class _Rules:
    def __init__(self, ours: Ownership) -> None:
        self.ours, self.registry = ours, ours.registry

    def _alone(self) -> AbstractContextManager[None]:
        """From a rule's check to the write that it allows, in every worker."""
        return exclusive(self.registry.project.folder / STORE / "guard")


class RunRules(_Rules):
    def by_method(self) -> dict[str, Rule]:
        return {
            "create_run": self.new_run,
            "log_param": self.append,
            "log_batch": self.batch,
            "update_run_info": self.finish,
            "set_tag": self.run_tag,
            "delete_tag": self.run_tag,
            "set_experiment_tag": self.experiment_tag,
            "delete_experiment_tag": self.experiment_tag,
            "restore_run": harmless,
            "restore_experiment": harmless,
        }

    def new_run(self, experiment_id: str, tags: Any, **_: Any) -> None:
        keys = {tag.key for tag in tags or ()}
        if experiment_id != self.ours.runs_experiment or not {_USER} <= keys <= _TAGS_OF_A_NEW_RUN:
            raise Refused("This experiment is the registry's. Log your runs to one of your own.")

    @contextmanager
    def append(self, run_id: str, param: Any) -> Iterator[None]:
        if run_id != self.registry.store.log_run():
            raise Refused(_FINISHED)
        with self._alone():
            log = self.registry.read()
            if param.key != entry_key(log.length + 1):
                raise Refused(f"The log's next entry is {entry_key(log.length + 1)}.")
            entry = log.parse(param.value)
            self.registry.audit(entry, log)
            self._check_stored(entry, log)
            yield
            log.add(param.value, entry)
            self.registry.project.pin(log)

    def _check_stored(self, entry: Entry, log: Log) -> None:
        """A client finds out about bad files when it loads them. MLflow's loader never does."""
        registry = self.registry
        if entry.signature and entry.action != "register":
            registry.project.reviewers().require_signer(entry, entry.signature)
        if entry.run and not self.ours.run(entry.run):
            raise Refused(f"The entry's run is not in the experiment {RUNS_EXPERIMENT}.")
        if entry.action == "register":
            registry.check_model(entry)
        elif entry.run:
            registry.files(entry)
        if entry.action == "evidence":
            require_suppressed(registry.read_evidence(entry))
        if entry.action == "bridge":
            require_suppressed(registry.read_document(entry, Bridge))
        if entry.action == "batch":
            require_suppressed(registry.read_document(entry, RecordedBatch))
        if entry.action in RELEASES:
            registry.check_model(log.version(entry).registered)
        name = entry.name or ""
        if entry.action == "aliased" and registry.store.alias(name) != log.models[name].production:
            raise Refused("The alias has not been moved.")

    def batch(self, run_id: str, metrics: Any, params: Any, tags: Any) -> None:
        """Fills a run that pgsgate is writing, or puts right what `verify` has found."""
        for tag in tags:
            self.run_tag(run_id, tag)
        entry = self.ours.entry_of(run_id)
        being_written = not entry and self.ours.runs.get_run(run_id).info.status == "RUNNING"
        if being_written or not (metrics or params):
            return
        if params or not entry:
            raise Refused(_FINISHED)
        shown, right = self.registry.store.labels(run_id), labels.run_labels(self.registry, entry)
        wrong = labels.metric_corrections(shown.metrics, right.metrics)
        for metric in metrics:
            value = None if math.isnan(metric.value) else metric.value
            if (metric.key, value) not in wrong.items():
                raise Refused(_FINISHED)

    def finish(self, run_id: str, run_status: Any, run_name: str | None, **_: Any) -> None:
        from mlflow.entities import RunStatus

        recorded = run_id == self.registry.store.log_run() or self.ours.entry_of(run_id)
        if recorded or run_name or run_status != RunStatus.FINISHED:
            raise Refused(_FINISHED)

    def run_tag(self, run_id: str, tag: Any = None, key: str | None = None) -> None:
        key, value = _key_and_value(tag, key)
        if _is_anybodys(key):
            return
        entry = self.ours.entry_of(run_id)
        right = labels.run_labels(self.registry, entry).tags if entry else None
        _require_right(key, value, right)

    def experiment_tag(self, tag: Any = None, key: str | None = None, **_: Any) -> None:
        """MLflow's UI keeps its views in the others."""
        if labels.is_audited(key := _key_and_value(tag, key)[0]):
            _require_right(key, None, None)


def _require_right(key: str, value: str | None, right: Any) -> None:
    if right is None or not labels.is_audited(key) or value != right.get(key):
        raise Refused(f"The tag {key} is kept as pgsgate wrote it. Use a tag of another name.")


class ModelRules(_Rules):
    def by_method(self) -> dict[str, Rule]:
        return {
            "create_registered_model": harmless,  # it exists, as MLflow will answer
            "create_model_version": self.new_version,
            "delete_model_version": self.delete_version,
            "set_registered_model_alias": self.move_alias,
            "delete_registered_model_alias": self.move_alias,
            "transition_model_version_stage": self.stage,
            "set_registered_model_tag": self.model_tag,
            "delete_registered_model_tag": self.model_tag,
            "set_model_version_tag": self.model_tag,
            "delete_model_version_tag": self.model_tag,
            "update_registered_model": harmless,  # its description
            "update_model_version": harmless,
            "create_webhook": harmless,  # its name is its own, and no model's
            "update_webhook": harmless,
        }

    def new_version(self, name: str, source: str, run_id: str | None = None, **_: Any) -> None:
        """Only from the run that `register` has just written."""
        if run_id and self.ours.run(run_id) and not self.ours.entry_of(run_id):
            run = self.ours.runs.get_run(run_id).info
            title = labels.registration_title(name)
            if (run.run_name, f"{run.artifact_uri}/model") == (title, source):
                return
        raise Refused(
            "The registry's versions cannot be copied, and only `pgsgate register` adds one. "
            "To release a version, run `pgsgate promote`."
        )

    def _registered(self, name: str, version: object) -> Entry | None:
        versions = self.ours.log().models[name].versions
        number = int(str(version)) if str(version).strip().isdecimal() else None
        if number is None:
            raise Refused("A version is a whole number.")
        return versions[number].registered if number in versions else None

    @contextmanager
    def delete_version(self, name: str, version: object) -> Iterator[None]:
        with self._alone():
            if self._registered(name, version):
                raise Refused("The log records this version, so it cannot be deleted.")
            yield

    @contextmanager
    def move_alias(self, name: str, alias: str, version: object = None) -> Iterator[None]:
        if alias.strip().casefold() != ALIAS:
            yield
            return
        with self._alone():
            logged = self.registry.read(name).production.get(name) if alias == ALIAS else None
            if str(version) != str(logged):
                raise Refused("Production changes only by pgsgate's promote, rollback or retire.")
            yield

    def stage(self, stage: str, **_: Any) -> None:
        if stage.strip().casefold() == ALIAS:
            raise Refused("Production is an alias, which `pgsgate promote` moves.")

    def model_tag(
        self, name: str, version: object = None, tag: Any = None, key: str | None = None
    ) -> None:
        key, value = _key_and_value(tag, key)
        if not _is_anybodys(key):
            entry = None if version is None else self._registered(name, version)
            right = labels.version_tags(self.registry.manifest(entry)) if entry else {}
            _require_right(key, value, right)


class FileRules(_Rules):
    """Every upload passes through the first two. Files outside our folders are anybody's."""

    def by_method(self) -> dict[str, Rule]:
        return {
            internals.MAKE_FOLDER: self.no_new_folder,
            internals.PUBLISH_FILE: self.write_once,
            "log_artifacts": self.keep_files,
            "delete_artifacts": self.keep_files,
        }

    def no_new_folder(self, owner: Any, artifact_path: str | None = None) -> None:
        """MLflow makes a file's folder first, which a refused upload would leave behind."""
        folder = Path(owner.artifact_dir, artifact_path or "").resolve()
        if self.ours.path(folder) and not folder.exists():
            self._not_recorded(folder)

    def _not_recorded(self, path: Path) -> None:
        parts = {part.casefold() for part in path.parts}
        if any(entry.run in parts for entry in self.ours.log().entries):
            raise Refused("The log records this run's files, so none can be added.")

    @contextmanager
    def write_once(
        self, temp_file_path: str, destination_file_path: str, **_: Any
    ) -> Iterator[None]:
        target = Path(destination_file_path).resolve()
        if not self.ours.path(target):
            yield
            return
        with self._alone():
            if self._is_release_file(target, Path(temp_file_path)):
                yield
                return
            if not target.exists():
                self._not_recorded(target)
            elif not filecmp.cmp(temp_file_path, target, shallow=False):
                raise Refused("The registry's artifacts cannot be overwritten.")
            yield

    def _is_release_file(self, target: Path, upload: Path) -> bool:
        """The one file that changes, and only to say what the log says."""
        if target.parts[-2:] != ("model", RELEASE_FILE):
            return False
        log = self.registry.read()
        return any(
            target.match(f"{self.registry.run_of(entry).folder}/model/{RELEASE_FILE}")
            and upload.read_bytes() == release_file(standing_as_released(self.registry, log, entry))
            for entry in log.entries
            if entry.action == "register"
            and entry.run in target.parts
            and log.version(entry).of("promote")
        )

    def keep_files(self, owner: Any, artifact_path: str | None = None, **_: Any) -> None:
        path = Path(owner.artifact_dir, artifact_path or "")
        if self.ours.path(path) or self.ours.folder_above(path):
            raise Refused("The registry's artifacts cannot be deleted or replaced.")
