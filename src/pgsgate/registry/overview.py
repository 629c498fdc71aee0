"""Where a version stands, as `show` gives it and as a reviewer sees it before signing."""

from pgsgate.core.errors import PgsgateError
from pgsgate.core.record import Record
from pgsgate.evidence.document import Evidence
from pgsgate.gate.decisions import Decisions
from pgsgate.gate.verdict import Verdict
from pgsgate.model.spec import ModelSpec
from pgsgate.registry.ledger import Ledger
from pgsgate.registry.trust.review import Review
from pgsgate.registry.trust.signing import signer
from pgsgate.report.standing import VersionStanding, standing_from
from pgsgate.report.version_facts import Departure, VersionFacts


class StoredEvidence(Record):
    digest: str
    withdrawn: bool
    signed_by: str | None  # the key of the bundle that it came in
    evidence: Evidence


class VersionReport(Record):
    reference: str
    name: str
    version: int
    digest: str
    registered: str
    summary: str | None
    standing: VersionStanding
    production: int | None  # the version of this name that is in production
    in_production: bool
    released_for: (
        tuple[str, ...] | None
    )  # the groups that it covers there, if its release names any
    retired: bool  # this content was taken out, the last time that it was in production
    retirements: tuple[str, ...]  # of this content, and any that has left production empty
    same_as: tuple[int, ...]  # other versions with this content
    spec: ModelSpec
    evidence: tuple[StoredEvidence, ...]
    verdict: Verdict  # decided now, under today's policy
    decisions: Decisions
    obstacles: tuple[str, ...]  # to promotion


def facts_of(review: Review) -> VersionFacts:
    registered, production = review.version.registered, review.model.released_entry
    gate = review.gate_obstacles()
    return VersionFacts(
        reference=registered.reference,
        spec=review.spec,
        policy=review.policy,
        verdict=review.verdict,
        recorded=review.recorded,
        withdrawn=frozenset(review.withdrawn),
        production=production.reference if production else None,
        retired=review.retired,
        departure=_departure(review),
        decisions=review.decisions,
        obstacles=tuple(obstacle for obstacle in review.obstacles_left if obstacle not in gate),
        fallback=_fallback(review),
        recalibrated_as=_recalibrated_as(review),
        has_reviewers=_possible_approvals(review) >= review.policy.approvals,
        approved_anew=review.in_production and review.awaits_promotion and not review.obstacles(),
    )


def standing_now(registry: Ledger, name: str, number: int) -> VersionStanding:
    """For the result of a command that has just changed or examined a version."""
    log = registry.read(name)
    registered = log.models[name].versions[number].registered
    return standing_from(facts_of(registry.review(log, registered)))


def standing_if_readable(registry: Ledger, name: str, number: int) -> VersionStanding | None:
    """After a recall, which must succeed even where the version's evidence is damaged."""
    try:
        return standing_now(registry, name, number)
    except PgsgateError:
        return None


def _possible_approvals(review: Review) -> int:
    keys = (signer.key for signer in review.reviewers.current if signer.role == "reviewer")
    return len({review.reviewers.person(key) for key in keys if not review.is_author(key)})


def _recalibrated_as(review: Review) -> str | None:
    """Evidence that is newer than the recalibration makes the version a candidate again."""
    if review.spec.weights_from or not review.relatives:
        return None
    made = review.model.versions[max(review.relatives)].registered
    own = (review.version.registered, *review.version.of("evidence"))
    return made.reference if made.number > own[-1].number else None


def _fallback(review: Review) -> str | None:
    model = review.model
    if not (model.retirement and model.retirement.before == review.number and model.predecessor):
        return None
    earlier = model.versions[model.predecessor]
    return None if earlier.of("reject") else earlier.registered.reference


def _departure(review: Review) -> Departure | None:
    """New evidence or a new approval makes a former release a candidate again."""
    left = [move for move in review.model.moves if move.before == review.number]
    if not left or left[-1].after is None or review.in_production:
        return None
    logged = review.version.of("evidence", "approve")
    if any(entry.number > left[-1].entry.number for entry in logged):
        return None
    return "rolled back" if left[-1].entry.action == "rollback" else "replaced"


def describe(review: Review) -> VersionReport:
    registered = review.version.registered
    keys = {e.evidence_digest: e.signature for e in review.version.of("evidence")}
    evidence = (
        StoredEvidence(
            digest=digest,
            withdrawn=digest in review.withdrawn,
            signed_by=signer(signature) if (signature := keys.get(digest)) else None,
            evidence=found,
        )
        for digest, found in review.recorded.items()
    )
    return VersionReport(
        reference=registered.reference,
        name=registered.name or "",
        version=review.number,
        digest=registered.model_digest or "",
        registered=registered.time,
        summary=registered.summary,
        standing=standing_from(facts_of(review)),
        production=review.model.production,
        in_production=review.in_production,
        released_for=review.model.groups if review.in_production else None,
        retired=review.retired,
        retirements=review.retirements,
        same_as=review.model.same_as(review.number),
        spec=review.spec,
        evidence=tuple(evidence),
        verdict=review.verdict,
        decisions=review.decisions,
        obstacles=review.obstacles_left,
    )
