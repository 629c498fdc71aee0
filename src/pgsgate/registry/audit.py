"""Hold everything in the registry against the log, and the log against the trust files."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from pgsgate.core.errors import InputError, RegistryError
from pgsgate.core.record import Record
from pgsgate.registry import labels
from pgsgate.registry.ledger import RESTORE_ALIAS, RESTORE_BACKUP
from pgsgate.registry.mlflow.store import ALIAS, Store
from pgsgate.registry.release import settle_alias, write_release_files
from pgsgate.registry.standing import RELEASE_FILE, outdated_release_files
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import BadEntry, Entry, Log
from pgsgate.registry.trust.project import LOCK
from pgsgate.registry.versions import Registry
from pgsgate.risk.anchor import unanchored_risks

# A process that is killed while it writes the file leaves its temporary name behind.
_RELEASE_OR_ITS_SCRATCH = re.compile(rf"(\.[0-9a-f]+\.)?{re.escape(RELEASE_FILE)}")


class Finding(Record):
    problem: str
    remedy: str


class Verification(Record):
    ok: bool
    entries: int = 0
    head: str | None = None
    versions: int = 0
    evidence: int = 0
    signatures: int = 0
    production: dict[str, int] = {}
    findings: tuple[Finding, ...] = ()
    restored: tuple[str, ...] = ()  # the problems that were put right
    notes: tuple[str, ...] = ()  # worth knowing, and no sign of tampering


@dataclass(frozen=True)
class _Difference:
    problem: str
    remedy: str = RESTORE_ALIAS
    repair: Callable[[], None] | None = None


def verify(registry: Registry, *, restore: bool, void: Collection[int]) -> Verification:
    registry.store.log_run()  # an unreachable registry is an error, not a finding
    restored: list[str] = []
    try:
        if void:
            _declare_void(registry, void)
        if restore or void:
            restored = _restore(registry)
        log, aliases = registry.alias_problems()
    except RegistryError as error:
        return Verification(
            ok=False, findings=(Finding(problem=error.problem, remedy=error.remedy),)
        )
    with registry.store.reading():
        differences = list(_differences(registry, log, aliases))
        notes = () if differences else tuple(_notes(registry, log))
    return Verification(
        ok=not differences,
        entries=log.length,
        head=log.head if log.length else None,
        versions=sum(len(model.versions) for model in log.models.values()),
        evidence=sum(entry.action == "evidence" for entry in log.entries),
        signatures=sum(bool(entry.signature) for entry in log.entries),
        production=log.production,
        findings=tuple(Finding(problem=d.problem, remedy=d.remedy) for d in differences),
        restored=tuple(restored),
        notes=notes,
    )


def _differences(registry: Registry, log: Log, aliases: dict[str, str]) -> Iterator[_Difference]:
    store = registry.store
    for name in log.models:  # first, as MLflow moves no alias of a model that is tagged as a prompt
        correct = partial(store.set_model_tag, name, None)
        yield from _edited_tags(name, store.model_tags(name, None), {}, correct)
    for name, problem in aliases.items():
        number = log.models[name].production
        yield _Difference(problem, repair=partial(store.set_alias, name, number))
    for (name, alias), number in store.every_alias().items():
        if alias.casefold() != ALIAS or not _is_ours(store, log, name, number):
            continue
        # The log is read again, as a new model may have been released since.
        if alias != ALIAS or (name not in log.models and name not in registry.read(name).models):
            problem = f"{name}/{number} has been given MLflow's alias {alias}, outside the gate."
            yield _Difference(problem, repair=partial(store.set_alias, name, None, alias))
    for (name, number), stage in store.stages().items():
        # MLflow would load it as models:/NAME/Production.
        if stage == "Production" and _is_ours(store, log, name, number):
            problem = f"{name}/{number} has been given MLflow's Production stage."
            yield _Difference(problem, repair=partial(store.clear_stage, name, number))
    if (run := store.log_run()) and (found := store.run(run)) and found.deleted:
        problem = "The MLflow run that holds the log has been deleted."
        yield _Difference(problem, repair=partial(store.restore_run, run))
    yield from _stray_versions(store, log)
    yield from _edited_release_files(registry, log)
    for entry in log.entries:
        try:
            _check_entry(registry, log, entry)
            yield from _edited_labels(registry, entry)
        except RegistryError as error:
            undo = partial(store.restore_run, entry.run or "")
            yield _Difference(
                error.problem, error.remedy, undo if error.code == "deleted" else None
            )


def _stray_versions(store: Store, log: Log) -> Iterator[_Difference]:
    """Those that MLflow has and the log has not, other than from an interrupted `register`."""
    originals = {entry.run: entry.reference for entry in log.entries if entry.action == "register"}
    experiment = _experiment_folder(store)
    for (name, number), source in sorted(store.sources().items()):
        logged = log.models[name].versions if name in log.models else {}
        if number in logged:
            continue
        if original := next(filter(None, map(originals.get, source.split("/"))), None):
            problem = f"{name}/{number} is a copy of {original}, made in MLflow outside the gate."
            yield _Difference(problem, repair=partial(store.delete_version, name, number))
        elif logged and number > min(logged) and not source.startswith(experiment or ""):
            # It may be the only record of somebody's own model, so it is not deleted unasked.
            yield _Difference(
                f"{name}/{number} has been added in MLflow, with files that are not pgsgate's.",
                "Find out who added it, then delete it in MLflow.",
            )


def _edited_release_files(registry: Registry, log: Log) -> Iterator[_Difference]:
    for name, model in log.models.items():
        if model.alias_pending:  # A note says that the command was interrupted.
            continue
        try:
            outdated = outdated_release_files(registry, log, name)
        except RegistryError:  # A deleted run or a changed file is reported with its entry.
            continue
        for path, right in outdated.items():
            # pgsgate 0.1 wrote none, and a release may have landed since the log was read.
            from_0_1 = right.groups is None and registry.store.read_file(path) is None
            if not from_0_1 and registry.read(name).length == log.length:
                problem = f"{RELEASE_FILE} of {right.reference} does not say what the log says."
                yield _Difference(problem, repair=partial(write_release_files, registry, log, name))


def _edited_labels(registry: Registry, entry: Entry) -> Iterator[_Difference]:
    store, run = registry.store, entry.run
    if run is None:
        return
    if entry.action == "register":
        version = entry.name or "", entry.version
        tags = labels.version_tags(registry.manifest(entry))
        correct = partial(store.set_model_tag, *version)
        yield from _edited_tags(entry.reference, store.model_tags(*version), tags, correct)
    shown, right = store.labels(run), labels.run_labels(registry, entry)
    place = f"the run of {entry}"
    yield from _edited_tags(place, shown.tags, right.tags, partial(store.set_run_tag, run))
    for key, value in labels.metric_corrections(shown.metrics, right.metrics).items():
        problem = _edit("metric", key, place, shown.metrics[key], value)
        yield _Difference(problem, repair=partial(store.correct_metric, run, key, value))


def _edited_tags(
    place: str,
    shown: Mapping[str, str],
    right: Mapping[str, str],
    correct: Callable[[str, str | None], None],
) -> Iterator[_Difference]:
    for key, value in labels.tag_corrections(shown, right).items():
        problem = _edit("tag", key, place, shown.get(key), value)
        yield _Difference(problem, repair=partial(correct, key, value))


def _edit(kind: str, key: str, place: str, shown: object, right: object) -> str:
    if shown is None or right is None:
        fate = "deleted from" if shown is None else "added to"
        return f"In MLflow, the {kind} {key} has been {fate} {place}."
    return f"In MLflow, the {kind} {key} of {place} has been changed from {right!r} to {shown!r}."


def _experiment_folder(store: Store) -> str | None:
    """Where the files of all our runs are, as MLflow names it."""
    run = store.log_run()
    found = store.run(run) if run else None
    return found.artifact_uri.partition(run)[0] if run and found else None


def _is_ours(store: Store, log: Log, name: str, number: int) -> bool:
    """Also MLflow's copy of a version under another name. A server may hold others' models too."""
    if name in log.models:
        return True
    experiment = _experiment_folder(store)
    return experiment is not None and (store.source(name, number) or "").startswith(experiment)


def _check_entry(registry: Registry, log: Log, entry: Entry) -> None:
    if entry.signature and not signing.is_genuine(entry, entry.signature):
        raise RegistryError(f"The signature of {entry} was not made for it.", remedy=RESTORE_BACKUP)
    if entry.action != "register":
        if entry.run:
            registry.files(entry)
        return
    in_production = log.model(entry).production == entry.version
    (registry.check_model if in_production else registry.model_files)(entry)
    present = registry.store.list_files(f"{registry.run_of(entry).folder}/model")
    if log.version(entry).of("promote"):
        present = [name for name in present if not _RELEASE_OR_ITS_SCRATCH.fullmatch(name)]
    if added := sorted(name for name in present if f"model/{name}" not in (entry.files or {})):
        raise RegistryError(
            f"{added[0]} has been added to the files of {entry.reference}.",
            remedy="Find out who added it, then delete it.",
        )


def _notes(registry: Registry, log: Log) -> Iterator[str]:
    lock = registry.project.lock()
    if log.length > (pinned := lock.entries if lock else 0):
        yield (
            f"{LOCK} vouches for {pinned} of {log.length} entries. The others pass the audit; "
            "`pgsgate verify --restore` records them."
        )
    if lock and lock.void:
        yield f"{LOCK} declares these log entries void: {', '.join(map(str, lock.void))}."
    for name, model in log.models.items():
        if model.alias_pending:
            yield (
                f"After {model.moves[-1].entry} the command was interrupted, so MLflow's alias "
                "may lag. Run it again, or `pgsgate verify --restore`."
            )
        if model.retirement:
            yield f"No version of {name} is in production. {model.retirement}"
        if entry := model.released_entry:
            review = registry.review(log, entry)
            if now := review.obstacles():
                yield f"{entry.reference} is in production, but would not pass today. {now[0]}"
            if model.groups is None and not review.verdict.risk_level_validated:
                yield from filter(None, [unanchored_risks(entry.reference, review.spec)])
    for name, number in sorted(registry.store.stages()):
        if name in log.models and number not in log.models[name].versions:
            yield (
                f"{name}/{number} is in MLflow but not in the log, as after an interrupted "
                "`register`. pgsgate will not load it."
            )


def _restore(registry: Registry) -> list[str]:
    """Make again what follows from the log: aliases, stages, runs, tags, metrics and the lock."""
    registry.needs_lock = False
    log, aliases = registry.alias_problems()
    restored: list[str] = []
    # Edits to a run that was deleted show only once it is back.
    while repairs := [
        (found.problem, found.repair)
        for found in _differences(registry, log, aliases)
        if found.repair and found.problem not in restored
    ]:
        for problem, repair in repairs:
            repair()
            restored.append(problem)
    for name, model in log.models.items():
        if model.alias_pending:
            settle_alias(registry, name)
    if log.length:
        registry.project.pin(log, registry.void)
    return restored


def _declare_void(registry: Registry, numbers: Collection[int]) -> None:
    """Only an entry that fails the audit can be void, so this cannot erase an honest one."""
    for number in sorted(set(numbers)):
        try:
            registry.read()
        except BadEntry as bad:
            if bad.number < number:
                raise
            if bad.number == number:
                registry.void |= {number}
                continue
        raise InputError(
            f"Log entry {number} is not one that fails the audit.",
            remedy="Give the number that `pgsgate verify` names.",
        )
