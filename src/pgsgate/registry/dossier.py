"""Gather what a report is drawn from."""

from dataclasses import replace

from pgsgate.core import clock
from pgsgate.core.errors import Refused
from pgsgate.evidence.document import Evidence
from pgsgate.external_validation.repeats import can_be_subtracted
from pgsgate.gate.bridge import latest
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import Verdict
from pgsgate.io.destination import STORE
from pgsgate.io.files import exclusive
from pgsgate.model.changes import VersionChanges
from pgsgate.registry.bundle import EvidenceBundle, ModelBundle
from pgsgate.registry.compare import model_changes
from pgsgate.registry.earlier import earlier_evidence
from pgsgate.registry.model_files import Version
from pgsgate.registry.monitoring import batches_of
from pgsgate.registry.overview import facts_of
from pgsgate.registry.trust.review import Review
from pgsgate.registry.versions import Registry
from pgsgate.report.dossier import Dossier


class Overtaken(Refused):
    """Exact evidence on nearly the same people was recorded while this was being gathered."""


def changes_from(incumbent: Version | None, version: Version) -> VersionChanges | None:
    return model_changes(incumbent, version) if incumbent else None


def incumbent_of(registry: Registry, version: Version) -> Version | None:
    return None if version.in_production else registry.production(version.name)


def from_review(version: Version, review: Review, changes: VersionChanges | None) -> Dossier:
    facts, model = facts_of(review), review.model
    sources = (v.registered for v in model.versions.values())
    source = next((e for e in sources if e.model_digest == review.spec.weights_from), None)
    return replace(
        _dossier(version, review.policy, review.verdict),
        **vars(facts),
        production_digest=model.digest(model.production),
        production_groups=model.groups,
        retirements=review.retirements,
        calibrated_from=source.reference if source else None,
        # Production can move while a cohort is being scored.
        changes=changes if changes and changes.old == facts.production else None,
        bridges=latest(review.bridges),
    )


def current_dossier(registry: Registry, reference: str) -> Dossier:
    version = registry.load(reference)
    changes = changes_from(incumbent_of(registry, version), version)
    dossier = from_review(version, registry.standing(version), changes)
    return replace(dossier, batches=batches_of(registry, version))


def record_with_page(
    registry: Registry,
    version: Version,
    evidence: Evidence,
    verdict: Verdict,
    changes: VersionChanges | None,
    bundle: EvidenceBundle | None = None,
) -> tuple[Dossier, str]:
    """Record evidence, with a page of it to keep. Returns the page of where the version stands."""
    from pgsgate.report.page import render_page

    digest = (bundle and bundle.act.evidence_digest) or evidence.content_digest()
    page = None
    drawn: dict[bytes, str] = {}
    try:
        before = registry.standing(version)
        after = replace(before, recorded={**before.recorded, digest: evidence})
        page = render_page(replace(from_review(version, after, changes), archived=True), drawn)
    finally:  # a failed validation must count, whatever becomes of its page
        with exclusive(registry.project.folder / STORE / "evidence"):
            if not (bundle or evidence.cohort.noise):
                earlier = earlier_evidence(registry, version.name) or ()
                if any(can_be_subtracted(evidence.cohort, found.cohort) for found in earlier):
                    problem = "Another validation of nearly the same people has just been recorded."
                    raise Overtaken(problem, remedy="Validate again.")
            registry.record_evidence(version, evidence, verdict, page, bundle=bundle)
    now = from_review(version, registry.standing(version), changes)
    return now, render_page(now, drawn)


def from_bundle(
    bundle: ModelBundle, evidence: Evidence, verdict: Verdict, changes: VersionChanges | None
) -> Dossier:
    production = bundle.version if bundle.version.in_production else bundle.incumbent
    return replace(
        _dossier(bundle.version, bundle.policy, verdict),
        recorded={evidence.content_digest(): evidence},
        production=str(production) if production else None,
        production_digest=production.digest if production else None,
        changes=changes,
    )


def _dossier(version: Version, policy: Policy, verdict: Verdict) -> Dossier:
    return Dossier(
        reference=str(version),
        digest=version.digest,
        spec=version.model.spec,
        variants=max(map(len, version.model.weights.values())),
        policy=policy,
        verdict=verdict,
        made=clock.now(),
    )
