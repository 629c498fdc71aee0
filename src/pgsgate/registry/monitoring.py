"""What is recorded of a version beside its validations: bridges to other platforms, and batches."""

from collections.abc import Mapping, Sequence

from pgsgate.core.clock import now
from pgsgate.core.limits import SMALLEST, is_small
from pgsgate.core.record import canonical
from pgsgate.evidence.batch import BatchSummary, RecordedBatch
from pgsgate.evidence.bridge import Bridge
from pgsgate.gate.drift import LONGEST_RUN, drifts
from pgsgate.privacy.batches import noisy_batch
from pgsgate.privacy.final_check import require_suppressed
from pgsgate.registry import labels
from pgsgate.registry.ledger import DOCUMENT_FILE
from pgsgate.registry.model_files import Version
from pgsgate.registry.trust.log import Action, sha256
from pgsgate.registry.versions import Registry, about, digests

_MOST_SHOWN = 4 * LONGEST_RUN


def record_bridge(registry: Registry, version: Version, bridge: Bridge, status: str) -> str:
    """Returns its digest."""
    summary = f"{bridge.candidate[:100]}: {status}"
    return _record(registry, version, "bridge", bridge, summary)


def record_batch(
    registry: Registry, version: Version, name: str, found: BatchSummary
) -> tuple[str, ...]:
    """Returns what has drifted, over the version's batches. One that is run again counts once."""
    people, figures = noisy_batch(found)
    name = f"under {SMALLEST} people" if is_small(found.people) else name  # It may be a patient's.
    batch = RecordedBatch(
        created=now(),
        model_digest=version.digest,
        name=name,
        people=people,
        failed=tuple(dict.fromkeys(check.check for check in found.failed)),
        figures=figures,
    )
    batches = batches_of(registry, version)
    if not (
        figures and any((one.figures, one.failed) == (figures, batch.failed) for one in batches)
    ):
        summary = f"{name[:100]}: {'stopped' if batch.failed else 'passed'}"
        # With the earlier figures as steps, MLflow's UI charts them on the newest batch's run.
        passed = [one for one in batches if figures and not one.failed]
        earlier = [labels.batch_metrics(one) for one in passed[-LONGEST_RUN:]]
        _record(registry, version, "batch", batch, summary, earlier)
        batches.append(batch)
    return tuple(drifts(batches))


def batches_of(registry: Registry, version: Version) -> list[RecordedBatch]:
    """The latest, oldest first."""
    log, registered = registry.find(version)
    entries = log.version(registered).of("batch")[-_MOST_SHOWN:]
    return [registry.read_document(entry, RecordedBatch) for entry in entries]


def _record(
    registry: Registry,
    version: Version,
    action: Action,
    document: Bridge | RecordedBatch,
    summary: str,
    history: Sequence[Mapping[str, float]] = (),
) -> str:
    require_suppressed(document)
    content = canonical(document.model_dump(mode="json", exclude_none=True)).encode()
    type(document).model_validate_json(content)  # the log keeps it for ever
    files, shown = {DOCUMENT_FILE: content}, labels.document_labels(str(version), document)
    act = about(registry.find(version)[1], action, evidence_digest=sha256(content))
    run, _ = registry.store.create_run(
        shown.tags[labels.RUN_NAME],
        user=registry.user.name,
        files=files,
        parameters={"model": version, "digest": version.digest},
        metrics=shown.metrics,
        earlier_metrics=history,
    )
    more = {"run": run, "files": digests(files), "summary": summary}
    registry.append(lambda log: registry.entry(log, act, **more))
    return sha256(content)
