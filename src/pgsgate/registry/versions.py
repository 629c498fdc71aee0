"""The registry as workflows use it: versions, their evidence, and what is in production."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from pgsgate.core.errors import InputError, Refused, RegistryError
from pgsgate.core.record import canonical
from pgsgate.evidence.document import Evidence
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import Verdict
from pgsgate.io.files import StrPath
from pgsgate.model.reference import ModelReference, require_name, require_reference
from pgsgate.model.spec import PgsModel
from pgsgate.privacy.final_check import require_suppressed
from pgsgate.registry import labels
from pgsgate.registry.bundle import EvidenceBundle
from pgsgate.registry.ledger import EVIDENCE_FILE, RESTORE_ALIAS, RESTORE_BACKUP, Ledger
from pgsgate.registry.mlflow.metrics import metrics_of
from pgsgate.registry.model_files import (
    Version,
    from_files,
    is_our_mlmodel,
    read_manifest,
    to_files,
)
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import Act, Action, BadEntry, Entry, Log, ModelLog, sha256
from pgsgate.registry.trust.review import Review

# The models that this process has parsed and rescored. The same bytes would give the same again.
_SOUND: set[str] = set()


def about(entry: Entry, action: Action, **more: Any) -> Act:
    """An act on the version that an entry is about."""
    identity = entry.model_dump(include={"registry", "name", "version", "model_digest"})
    return Act(action=action, **identity, **more)


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(content) for name, content in files.items()}


class Registry(Ledger):
    def policy(self, name: str) -> Policy:
        return self.project.policy(name)

    # Finding a version

    def checked_log(self, name: str | None = None) -> Log:
        """The log, with MLflow's aliases held against it: one model's, or all."""
        log, problems = self.alias_problems(name)
        if problems:
            raise RegistryError(" ".join(problems.values()), remedy=RESTORE_ALIAS)
        return log

    def alias_problems(self, name: str | None = None) -> tuple[Log, dict[str, str]]:
        log = self.read(name)
        while True:
            aliases = {name: self.store.alias(name)} if name else self.store.aliases()
            problems = {
                found: _alias_problem(found, aliases.get(found), model.production)
                for found, model in log.models.items()
                if name in (None, found) and aliases.get(found) not in model.alias
            }
            # A release may land between the two reads, so a difference counts only in a still log.
            if not problems or log.length == (log := self.read(name)).length:
                return log, problems

    def known(self, name: str, *, check_alias: bool = True) -> tuple[Log, ModelLog]:
        log = (self.checked_log if check_alias else self.read)(require_name(name))
        if name not in log.models:
            near = difflib.get_close_matches(name, log.models, n=1)
            raise InputError(
                f"No model is named {name} in the registry at {self.store.address}.",
                remedy=f"Did you mean {near[0]}?" if near else "`pgsgate list` shows the models.",
            )
        return log, log.models[name]

    def find(
        self, reference: str | ModelReference | Version, *, check_alias: bool = True
    ) -> tuple[Log, Entry]:
        """The log, and the entry that registered a version."""
        wanted = require_reference(str(reference))
        log, model = self.known(wanted.name, check_alias=check_alias)
        number = wanted.number or model.production
        if number is None:
            why = f" {model.retirement}." if model.retirement else ""
            raise Refused(
                f"No version of {wanted.name} is in production.{why}",
                remedy=f"`pgsgate list {wanted.name}` shows where each version stands.",
            )
        if number not in model.versions:
            raise InputError(
                f"There is no {wanted}.", remedy=f"`pgsgate list {wanted.name}` shows its versions."
            )
        return log, model.versions[number].registered

    def load(self, reference: str | ModelReference) -> Version:
        return self.load_entry(*self.find(reference))

    def production(self, name: str) -> Version | None:
        log = self.checked_log(require_name(name))
        registered = log.models.get(name, ModelLog()).released_entry
        return self.load_entry(log, registered) if registered else None

    def load_entry(self, log: Log, registered: Entry) -> Version:
        name, number = registered.name or "", registered.version or 0
        model, digest = self.read_model(registered), registered.model_digest or ""
        return Version(name, number, digest, model, log.models[name].production == number)

    def read_model(self, registered: Entry) -> PgsModel:
        from pgsgate.prediction.sentinels import recheck

        try:
            model, digest = from_files(self.model_files(registered))
        except ValueError as error:
            raise BadEntry(registered.number, f"records a model, and {error}") from None
        if digest != registered.model_digest:
            raise BadEntry(registered.number, "records the files of another model")
        recheck(model)
        _SOUND.add(_content(registered))
        return model

    def check_model(self, registered: Entry) -> None:
        """Raise where `read_model` would."""
        (self.model_files if _content(registered) in _SOUND else self.read_model)(registered)

    def model_files(self, registered: Entry) -> dict[str, bytes]:
        """A version's files, which must also be what MLflow's own loader would get."""
        source = self.store.source(registered.name or "", registered.version or 0)
        if source is None:
            problem = f"{registered.reference} has been deleted from MLflow, or renamed."
            raise RegistryError(problem, remedy=RESTORE_BACKUP)
        run = self.run_of(registered)
        if source != f"{run.artifact_uri}/model":
            problem = f"In MLflow, {registered.reference} points at other files than the log's."
            raise RegistryError(problem, remedy=RESTORE_BACKUP)
        files = self.files(registered, run=run)
        if not is_our_mlmodel(files.get("MLmodel", b"")):
            raise BadEntry(registered.number, "records an MLmodel file that could run other code")
        return files

    def standing(self, reference: str | ModelReference | Version) -> Review:
        return self.review(*self.find(reference))

    def evidence(self, version: Version | str) -> list[Evidence]:
        """All that has not been withdrawn, oldest first."""
        return self.standing(version).evidence

    # Adding

    def check_author(self, name: str, key: StrPath | None) -> None:
        """Raise unless `key` may register `name`. Call it before long work, too."""
        if self.policy(require_name(name)).signed_registration and key is None:
            raise Refused("The policy requires a signed registration.", remedy="Give --key.")
        if key:
            signing.check_key(key)

    def add_version(self, name: str, model: PgsModel, key: StrPath | None = None) -> Version:
        """Store a model as the next version of `name`. `key` signs it as the author's."""
        from pgsgate.model.digest import model_digest
        from pgsgate.prediction import sentinels

        self.check_author(name, key)
        if sentinels.SENTINELS in model.tables:
            sentinels.recheck(model)
        else:
            model = sentinels.attach(model)
        digest = model_digest(model)
        files = to_files(model, digest)
        try:
            from_files(files)  # the log keeps it for ever, so it must be readable first
        except ValueError as error:
            raise InputError(f"The model cannot be stored: {error}.") from None
        facts = labels.version_tags(read_manifest(files))
        files = {f"model/{file}": content for file, content in files.items()}
        act = Act(action="register", registry=self.start().registry, name=name, model_digest=digest)
        signature = signing.sign(act, key) if key else None
        run, stored = self.store.create_run(
            labels.registration_title(name), user=self.user.name, files=files, parameters=facts
        )
        source, description = f"{stored.artifact_uri}/model", labels.version_description(name)
        number = self.store.create_version(name, run, source, facts, description)
        more = {"version": number, "signature": signature, "email": self.user.email, "run": run}
        recorded, summary = digests(files), f"{int(facts['variants']):,} variants"
        self.append(lambda log: self.entry(log, act, files=recorded, summary=summary, **more))
        return Version(name, number, digest, model, in_production=False)

    def record_evidence(
        self,
        version: Version,
        evidence: Evidence,
        verdict: Verdict,
        report_html: str | None = None,
        *,
        bundle: EvidenceBundle | None = None,
    ) -> Entry:
        """Store evidence as an MLflow run. `bundle` is the signed form that it came in."""
        require_suppressed(evidence)
        log, registered = self.find(version)
        if evidence.model_digest != registered.model_digest:
            raise Refused(
                f"The evidence is about another model than {version}.",
                remedy=f"Run `pgsgate validate {version}`.",
            )
        document = (
            bundle.evidence if bundle else evidence.model_dump(mode="json", exclude_none=True)
        )
        files = {
            EVIDENCE_FILE: canonical(document).encode(),  # so its SHA-256 is the evidence's digest
            labels.VERDICT_FILE: verdict.model_dump_json(indent=2).encode(),
            **({labels.PAGE_FILE: report_html.encode()} if report_html else {}),
        }
        # The log keeps it for ever, so it must be readable first.
        Evidence.model_validate_json(files[EVIDENCE_FILE])
        digest, cohort = sha256(files[EVIDENCE_FILE]), evidence.cohort.name
        act = bundle.act if bundle else about(registered, "evidence", evidence_digest=digest)

        def recorded(log: Log) -> Entry | None:
            earlier = log.version(registered).of("evidence")
            return next((entry for entry in earlier if entry.evidence_digest == digest), None)

        if entry := recorded(log):
            self.append(lambda _: None)  # an earlier attempt may have ended before the lock moved
            return entry
        run, _ = self.store.create_run(
            labels.validation_title(str(version), cohort),
            user=self.user.name,
            files=files,
            parameters={"model": version, "cohort": cohort, "digest": version.digest},
            metrics=metrics_of(evidence),
            tags={labels.VERDICT: verdict.status},
        )
        more = {"run": run, "files": digests(files), "signature": bundle and bundle.signature}
        more["summary"] = f"{cohort[:100]}: {verdict.status}"
        log = self.append(lambda log: None if recorded(log) else self.entry(log, act, **more))
        return recorded(log) or log.entries[-1]

    def log_candidates(
        self, name: str, candidates: Iterable[tuple[Mapping[str, object], Mapping[str, float]]]
    ) -> None:
        """Show a training search in MLflow: a run of parameters and metrics for each candidate."""
        self.start()
        user = self.user.name
        parent, _ = self.store.create_run(f"train {require_name(name)}", user=user)
        for number, (parameters, metrics) in enumerate(candidates, 1):
            self.store.create_run(
                f"candidate {number}",
                user=user,
                parameters=parameters,
                metrics=metrics,
                tags={"mlflow.parentRunId": parent},
            )


def _content(registered: Entry) -> str:
    return canonical([registered.model_digest, registered.files])


def _alias_problem(name: str, alias: int | None, production: int | None) -> str:
    found, logged = (f"version {n}" if n else "no version" for n in (alias, production))
    return f"MLflow's production alias of {name} points at {found}, but the log says {logged}."
