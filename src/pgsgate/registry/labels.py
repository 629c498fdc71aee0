"""The tags and metrics that MLflow shows. Nothing is decided from them, but people believe them."""

import json
import math
from collections.abc import Mapping

from pgsgate.evidence.batch import RecordedBatch
from pgsgate.evidence.bridge import Bridge
from pgsgate.registry.ledger import Ledger
from pgsgate.registry.mlflow.metrics import metrics_of
from pgsgate.registry.mlflow.store import Labels
from pgsgate.registry.model_files import Manifest
from pgsgate.registry.trust.log import BadEntry, Entry

RUN_NAME, VERDICT = "mlflow.runName", "pgsgate.verdict"
# Only ever added to the server's answers, so a stored one is somebody's edit.
STANDING = "pgsgate"  # short, as the UI cuts a tag off at the edge of its column
VERDICT_FILE, PAGE_FILE = "verdict.json", "report.html"
# MLflow leaves what has the last of these out of its searches, and will not load it.
_AUDITED = {"digest", "variants", "build", "use", "mlflow.runname", "mlflow.prompt.is_prompt"}


def is_audited(tag: str) -> bool:
    """Whether a tag of this name, on what the log records, is pgsgate's alone to set."""
    name = tag.strip().casefold()
    return name in _AUDITED or name.startswith("pgsgate")


def version_tags(manifest: Manifest) -> dict[str, str]:
    return {
        "digest": manifest.digest,
        "variants": str(max(weights.rows for weights in manifest.weights.values())),
        "build": str(manifest.spec.build),
        "use": manifest.spec.use,
    }


def version_description(name: str) -> str:
    """Stored, so it must stay true. `serve` shows the standing in its place."""
    return (
        f"`pgsgate list {name}` gives this version's standing now, and `pgsgate report` its page. "
        "MLflow's green tick means only that the files were stored. The released version is the "
        "one with the alias `production`."
    )


def registration_title(name: str) -> str:
    return f"register {name}"


def validation_title(reference: str, cohort: str) -> str:
    return f"validate {reference} on {cohort[:100]}"


def promotion_title(reference: str) -> str:
    return f"promote {reference}"


def batch_metrics(batch: RecordedBatch) -> dict[str, float]:
    return {f"batch/{name}": value for name, value in batch.figures or ()}


def document_labels(reference: str, document: Bridge | RecordedBatch) -> Labels:
    if isinstance(document, RecordedBatch):
        title = f"batch {document.name[:100]} on {reference}"
        return Labels({RUN_NAME: title}, batch_metrics(document))
    figures = {
        name: getattr(document.overall, name) for name in ("correlation", "shift", "sd_ratio")
    }
    metrics = {f"bridge/{name}": found.value for name, found in figures.items()}
    return Labels({RUN_NAME: f"bridge {reference} to {document.candidate[:100]}"}, metrics)


def run_labels(ledger: Ledger, entry: Entry) -> Labels:
    """What an entry's run should show, from the files that the log vouches for."""
    if entry.action == "register":
        return Labels({RUN_NAME: registration_title(entry.name or "")}, {})
    if entry.action == "promote":
        return Labels({RUN_NAME: promotion_title(entry.reference)}, {})
    if entry.action == "bridge":
        return document_labels(entry.reference, ledger.read_document(entry, Bridge))
    if entry.action == "batch":
        return document_labels(entry.reference, ledger.read_document(entry, RecordedBatch))
    evidence = ledger.read_evidence(entry)
    tags = {RUN_NAME: validation_title(entry.reference, evidence.cohort.name)}
    if VERDICT_FILE in (entry.files or {}):
        content = ledger.files(entry, [VERDICT_FILE])[VERDICT_FILE]
        try:
            tags[VERDICT] = str(json.loads(content)["status"])
        except (ValueError, KeyError, TypeError):
            raise BadEntry(entry.number, f"records a malformed {VERDICT_FILE}") from None
    return Labels(tags, metrics_of(evidence))


def tag_corrections(shown: Mapping[str, str], right: Mapping[str, str]) -> dict[str, str | None]:
    """The right value of each tag that is wrong. None is for one that should not be there."""
    audited = filter(is_audited, sorted({*shown, *right}))
    return {tag: right.get(tag) for tag in audited if shown.get(tag) != right.get(tag)}


def metric_corrections(
    shown: Mapping[str, float], right: Mapping[str, float]
) -> dict[str, float | None]:
    """The same for metrics. MLflow cannot delete one, so NaN stands for one that is struck out.

    One that is absent is no edit, as an earlier pgsgate may have logged fewer.
    """
    return {
        name: right.get(name)
        for name, value in sorted(shown.items())
        if not (math.isclose(value, right[name]) if name in right else math.isnan(value))
    }
