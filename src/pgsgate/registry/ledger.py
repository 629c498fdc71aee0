"""The log in a store, held against the project's trust files on every read and every append.

pgsgate.lock vouches for the log up to its head. Anyone who can reach MLflow can add to the log, so
each entry past that head is audited before it counts, and the lock moves only over audited entries.
An entry is the commit point of every act: what is stored before it is inert until it is there, and
what comes after it (the alias, the lock) can be made again from the log.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from pgsgate.core.errors import InputError, RegistryError
from pgsgate.evidence.batch import RecordedBatch
from pgsgate.evidence.bridge import Bridge
from pgsgate.evidence.document import Evidence
from pgsgate.evidence.sizes import EvidenceSizes
from pgsgate.gate.decisions import Author
from pgsgate.registry.mlflow.embedded import EmbeddedStore
from pgsgate.registry.mlflow.store import Store, StoredRun
from pgsgate.registry.model_files import MANIFEST, Manifest, read_manifest
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import (
    FIRST_HEAD,
    RECALLS,
    RELEASES,
    Act,
    BadEntry,
    Entry,
    Log,
    VersionLog,
    next_head,
    sha256,
)
from pgsgate.registry.trust.project import LOCK, STORE, Lock, Project
from pgsgate.registry.trust.review import Review

Document = TypeVar("Document", Bridge, RecordedBatch)
Reading = TypeVar("Reading", Evidence, EvidenceSizes)

DOCUMENT_FILE = "document.json"
EVIDENCE_FILE = "evidence.json"
RESTORE_BACKUP = "Restore the registry from a backup. `pgsgate verify` lists all that differs."
RESTORE_ALIAS = "Find out who changed it, then run `pgsgate verify --restore`."


class Ledger:
    def __init__(self, store: Store, project: Project) -> None:
        self.store, self.project = store, project
        self.void: frozenset[int] = frozenset()  # beyond those that the lock lists
        self.needs_lock = isinstance(store, EmbeddedStore)  # a new client of a server has none
        self._audited: set[str] = set()
        # By a model's digest, which fixes it: the digest of the model whose weights it has.
        self.weight_sources: dict[str | None, str | None] = {}
        self._runs: dict[str | None, StoredRun] = {}  # found since the log was last read

    @cached_property
    def user(self) -> Author:
        return signing.current_user(self.project.folder)

    # Reading

    def read(self, name: str | None = None) -> Log:
        """The log. Given a name, rely on it only for that model: no other's news is audited."""
        self._runs = {}
        lock = self.project.lock()  # first, so that the log can only be ahead of it
        texts = self._unbroken(self.store.read_log(), lock)
        pinned, void = (lock.entries, self.void.union(lock.void)) if lock else (0, self.void)
        log = Log()
        for number, text in enumerate(texts, 1):
            entry = None if number in void else log.parse(text)
            if entry and number > pinned and name in (None, entry.name):
                self.audit(entry, log)
            log.add(text, entry)
            if lock and number == pinned and not lock.agrees_with(log):
                raise RegistryError(
                    f"{LOCK} and the log disagree on what is in production.",
                    remedy=f"Restore {LOCK} from git.",
                )
        return log

    def _unbroken(self, stored: Mapping[int, str], lock: Lock | None) -> list[str]:
        if lock is None and self.needs_lock and len(stored) > 1 and not self.project.lock():
            raise RegistryError(
                f"{LOCK} is missing, so nothing shows that the log is whole.",
                remedy="Restore it from git, or run `pgsgate verify --restore` to write a new one.",
            )
        if lock and (1 not in stored or next_head(FIRST_HEAD, stored[1]) != lock.registry):
            raise RegistryError(
                f"The registry at {self.store.address} does not hold the log that {LOCK} records.",
                remedy="Name this project's server with --registry or PGSGATE_REGISTRY. If it has "
                f"none, bring its {STORE} folder, which a git clone lacks, or restore a backup. "
                "Another registry needs a project folder of its own.",
            )
        length = max([lock.entries if lock else 0, *stored])
        if dropped := next((n for n in range(1, length + 1) if n not in stored), None):
            raise RegistryError(f"Log entry {dropped} has been dropped.", remedy=RESTORE_BACKUP)
        texts = [stored[number] for number in range(1, length + 1)]
        if lock:
            heads = [FIRST_HEAD]
            for text in texts[: lock.entries]:
                heads.append(next_head(heads[-1], text))
            if heads[-1] != lock.head:
                raise RegistryError(_locate_change(texts, heads, lock), remedy=RESTORE_BACKUP)
        return texts

    def audit(self, entry: Entry, log: Log) -> None:
        """Raise unless pgsgate, under this project's trust files, would add `entry` to `log`."""
        position = next_head(log.head, entry.text())
        if position not in self._audited:
            if fault := self._fault(entry, log):
                raise BadEntry(entry.number, f"({entry.action} {entry.reference}) {fault}")
            self._audited.add(position)

    def _fault(self, entry: Entry, log: Log) -> str | None:
        if entry.signature:
            if not signing.is_genuine(entry, entry.signature):
                return "has a signature that was not made for it"
            key = signing.signer(entry.signature)
            if entry.action != "register" and not self.project.reviewers().knows(key):
                return f"is signed by a key that is not in allowed_signers, {key}"
        if entry.action == "approve" and (entry.lifts or log.model(entry).has_rejections):
            return self.review(log, entry).lifting_fault(entry)
        if entry.action in RECALLS and (fault := self._recall_fault(entry)):
            return fault
        if entry.action in RELEASES:
            review = self.review(log, entry)
            found = review.obstacles if entry.action == "promote" else review.rejection_obstacles
            if obstacles := found():
                return f"has not passed the gate. {' '.join(obstacles).rstrip('.')}"
            if entry.action == "promote":
                return review.promotion_fault(entry)
        return None

    def _recall_fault(self, entry: Entry) -> str | None:
        if entry.signature:
            reviewers = self.project.reviewers()
            if entry.actor.casefold() not in reviewers.person(signing.signer(entry.signature)):
                return f"names {entry.actor}, and is signed with somebody else's key"
            if reviewers.who_signed(entry, entry.signature):
                return None
        if self.project.policy(entry.name or "").signed_rollback:
            return "is not signed by a reviewer, as the policy requires"
        return None

    def run_of(self, entry: Entry) -> StoredRun:
        run = self._runs.get(entry.run) or self.store.run(entry.run or "")
        if run is None or run.deleted:
            raise RegistryError(
                f"The MLflow run of {entry} has been deleted.",
                remedy=RESTORE_ALIAS if run else RESTORE_BACKUP,
                code="deleted" if run else None,
            )
        self._runs[entry.run] = run
        return run

    def files(
        self, entry: Entry, names: Iterable[str] | None = None, run: StoredRun | None = None
    ) -> dict[str, bytes]:
        """The files that an entry records, each byte for byte as it was then."""
        run = run or self.run_of(entry)
        recorded, files = entry.files or {}, {}
        for name in recorded if names is None else names:
            content = self.store.read_file(f"{run.folder}/{name}")
            if content is None or sha256(content) != recorded.get(name):
                fate = "deleted" if content is None else "changed"
                raise RegistryError(f"{name} of {entry} has been {fate}.", remedy=RESTORE_BACKUP)
            files[name.removeprefix("model/")] = content
        return files

    def manifest(self, registered: Entry) -> Manifest:
        try:
            manifest = read_manifest(self.files(registered, [f"model/{MANIFEST}"]))
        except ValueError as error:
            raise BadEntry(registered.number, f"records a model whose {error}") from None
        if manifest.digest != registered.model_digest:
            raise BadEntry(registered.number, "records the files of another model")
        return manifest

    def read_evidence(self, entry: Entry) -> Evidence:
        return self._evidence_as(Evidence, entry)

    def read_sizes(self, entry: Entry) -> EvidenceSizes:
        return self._evidence_as(EvidenceSizes, entry)

    def _evidence_as(self, kind: type[Reading], entry: Entry) -> Reading:
        content = self.files(entry, [EVIDENCE_FILE])[EVIDENCE_FILE]
        try:
            evidence = kind.model_validate_json(content)
        except ValueError:
            problem = "records evidence that is malformed, or comes from a newer pgsgate"
            raise BadEntry(entry.number, problem) from None
        if (sha256(content), evidence.model_digest) != (entry.evidence_digest, entry.model_digest):
            raise BadEntry(entry.number, f"records evidence that is not about {entry.reference}")
        return evidence

    def read_document(self, entry: Entry, kind: type[Document]) -> Document:
        content = self.files(entry, [DOCUMENT_FILE])[DOCUMENT_FILE]
        try:
            found = kind.model_validate_json(content)
        except ValueError:
            problem = f"records a {entry.action} that is malformed, or comes from a newer pgsgate"
            raise BadEntry(entry.number, problem) from None
        if (sha256(content), found.model_digest) != (entry.evidence_digest, entry.model_digest):
            raise BadEntry(
                entry.number, f"records a {entry.action} that is not of {entry.reference}"
            )
        return found

    def review(self, log: Log, act: Act) -> Review:
        """Where the version that `act` is about stands in `log`."""
        model, number = log.model(act), act.version or 0
        spec = self.manifest(log.version(act).registered).spec
        policy, reviewers = self.project.policy(act.name or ""), self.project.reviewers()

        def alone(number: int) -> Review:
            entries = model.versions[number].of("evidence")
            recorded = {entry.evidence_digest or "": self.read_evidence(entry) for entry in entries}
            return Review(model, number, spec, recorded, policy, reviewers)

        copies = [alone(other) for other in model.same_as(number) if model.versions[other].later]
        own = model.digest(number)

        def has_same_weights(other: VersionLog) -> bool:
            digest = other.registered.model_digest
            if digest == own or not other.of("evidence"):
                return False
            if digest not in self.weight_sources:
                theirs = self.manifest(other.registered).spec.weights_from
                self.weight_sources[digest] = theirs or digest
            return self.weight_sources[digest] == (spec.weights_from or own)

        with self.store.reading():
            relatives = [alone(n) for n, other in model.versions.items() if has_same_weights(other)]
        bridges = [self.read_document(entry, Bridge) for entry in log.version(act).of("bridge")]
        return replace(alone(number), bridges=bridges).with_copies(copies).with_relatives(relatives)

    # Writing

    def start(self) -> Log:
        """The log, begun if this is a new registry. Everything in it has been audited."""
        log = self.read()
        if log.length == 0:
            self.store.start_log()
            self.append(lambda log: None if log.length else self.entry(log, Act(action="create")))
            return self.read()
        self.project.pin(log, self.void)
        return log

    def entry(self, log: Log, act: Act, **more: Any) -> Entry:
        fields = {"actor": self.user.name, **act.model_dump(include=set(Act.model_fields)), **more}
        return Entry(number=log.length + 1, previous=log.head, **fields)

    def append(self, make: Callable[[Log], Entry | None]) -> Log:
        """Add the entry that `make` gives. If another process gets in first, it is asked again."""
        while True:
            with self.store.reading():
                log = self.read()
                if entry := make(log):
                    text = entry.text()
                    self.audit(log.parse(text), log)
                    if not self.store.append(entry.number, text):
                        continue
                    log.add(text, entry)
            try:
                self.project.pin(log, self.void)
            except (InputError, OSError) as error:
                raise RegistryError(
                    f"The log has {entry or 'its entries'}, but {LOCK} could not be written.",
                    remedy="Check the free space and permissions, then `pgsgate verify --restore`.",
                ) from error
            return log


def _locate_change(texts: list[str], heads: list[str], lock: Lock) -> str:
    """Each entry holds the head before it, so the first that does not follows the change."""
    for number, text in enumerate(texts[: lock.entries], 1):
        if number not in lock.void and f'"previous":"{heads[number - 1]}"' not in text:
            return f"Log entry {max(number - 1, 1)} has been changed, or the one after it."
    return f"The log has been rewritten at or before entry {lock.entries}, which {LOCK} records."
