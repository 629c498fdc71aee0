"""A reviewer's signed decisions: approve, reject, waive a check, withdraw evidence."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.populations import named
from pgsgate.core.record import Record
from pgsgate.gate.decisions import Decisions
from pgsgate.gate.policy import CHECKS
from pgsgate.io.files import StrPath
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import VersionReport, describe, facts_of
from pgsgate.registry.release import refusal, settle_alias, way_on
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import Act, Action, Entry, Log, checked_reason
from pgsgate.registry.trust.review import Review
from pgsgate.registry.versions import about
from pgsgate.report.next_steps import steps_to_release
from pgsgate.report.standing import VersionStanding, standing_from

# Called before signing, with the version as it stands and the act. It raises to stop.
Confirm = Callable[[VersionReport, Act], None] | None


class Signed(Record):
    reference: str
    entry: int  # in the log
    reviewer: str
    signed: Act
    left_production: bool  # by this rejection
    decisions: Decisions
    obstacles: tuple[str, ...]  # to promotion, now
    standing: VersionStanding


def sign(
    version: str,
    action: Action,
    key: StrPath,
    address: str | None,
    confirm: Confirm,
    *,
    reason: str | None = None,
    check: str | None = None,
    evidence: str | None = None,
    groups: tuple[str, ...] | None = None,
) -> Signed:
    registry, reason = open_registry(address), checked_reason(reason, needed=action != "approve")
    signing.check_key(key)
    log, registered = registry.find(version, check_alias=action != "reject")
    if action in ("approve", "waive"):
        registry.check_model(registered)
    review = registry.review(log, registered)
    signed = _rests_on(review, action, check, evidence, reason, groups)
    act = about(registered, action, reason=reason, **signed)
    registry.store.prepare()  # while the reviewer reads, and types a passphrase
    if confirm:
        report = describe(review)
        if act.groups:
            facts = replace(facts_of(review), verdict=review.verdict_for(act.groups))
            update = {"verdict": facts.verdict, "standing": standing_from(facts)}
            report = report.model_copy(update=update)
        confirm(report, act)
    signature = signing.sign(act, key)
    signer = review.reviewers.require_signer(act, signature)
    if action in ("approve", "waive") and review.is_author(signer.key):
        raise Refused(
            f"{signer.name} is the author of {registered.reference}, so cannot {action} it.",
            remedy="Ask another enrolled reviewer.",
        )

    def make(log: Log) -> Entry:
        if _rests_on(registry.review(log, act), action, check, evidence, reason, groups) != signed:
            raise Refused(
                f"{act.reference} changed while you were signing, so nothing was recorded.",
                remedy="Run the command again.",
            )
        ends = action == "reject" and log.model(act).production == act.version
        summary = "takes it out of production" if ends else None
        return registry.entry(log, act, actor=signer.name, signature=signature, summary=summary)

    log = registry.append(make)
    if action == "reject" and log.model(act).alias_pending:
        settle_alias(registry, act.name or "")
    review, entry = registry.review(log, act), log.entries[-1]
    return Signed(
        reference=entry.reference,
        entry=entry.number,
        reviewer=entry.actor,
        signed=entry.act(),
        left_production=any(move.entry == entry for move in review.model.moves),
        decisions=review.decisions,
        obstacles=review.obstacles_left,
        standing=standing_from(facts_of(review)),
    )


def _rests_on(
    review: Review,
    action: Action,
    check: str | None,
    evidence: str | None,
    reason: str | None,
    groups: tuple[str, ...] | None,
) -> dict[str, Any]:
    """The fields of the act that say what it is about. Raises if it would be pointless."""
    reference = review.version.registered.reference
    if action == "withdraw":
        return {"evidence_digest": _choose_evidence(review, evidence)}
    if action == "reject":
        if (production := review.model.production) in review.model.same_as(review.number):
            released = f"{review.version.registered.name}/{production}"
            raise Refused(
                f"{reference} has the same content as {released}, so a rejection would take that "
                "out of production.",
                remedy=f"If you mean to, reject {released}. A spare copy needs no rejection.",
            )
        return {}
    if action == "waive":
        if check not in CHECKS:
            raise InputError(f"No check is named {check!r}.", remedy=f"Use {', '.join(CHECKS)}.")
        unmet = (c.check for c in review.verdict.checks if c.status in ("fail", "inconclusive"))
        if check not in unmet:
            raise Refused(
                f"{check} is not what keeps {reference} from release, so it needs no waiver.",
                remedy=f"`pgsgate show {reference}` has every check.",
            )
    return {
        "check": check,
        "groups": _approvable(review, groups) if action == "approve" else None,
        "lifts": (review.liftable or None) if action == "approve" and reason else None,
        "evidence_digest": review.subject(action),
        "policy_digest": review.policy.content_digest(),
    }


def _approvable(review: Review, groups: tuple[str, ...] | None) -> tuple[str, ...]:
    """The groups to sign, as the evidence spells them."""
    reference, verdict = review.version.registered.reference, review.verdict_for(groups)
    tested = tuple(sorted({group for found in review.evidence for group in found.groups}))
    if tested and (unknown := [group for group in groups or () if not named(group, tested)]):
        raise Refused(
            f"No cohort that validated {reference} has the group {', '.join(unknown)}.",
            remedy=f"Their groups are {', '.join(tested)}. To add one, validate on a cohort whose "
            "file gives `ancestry` under [phenotypes].",
        )
    # A reviewer can always take back a rejection, which would otherwise bar a rollback.
    if not verdict.passed and not review.rejection_obstacles():
        raise refusal(
            f"{reference} has not passed the gate, so there is nothing to approve.",
            review.gate_obstacles(verdict),
            way_on(steps_to_release(replace(facts_of(review), verdict=verdict))),
        )
    return verdict.covers


def _choose_evidence(review: Review, wanted: str | None) -> str:
    """By its cohort's name or the start of its digest; None will do where there is only one."""
    standing = {d: e for d, e in review.recorded.items() if d not in review.withdrawn}
    matches = [
        digest
        for digest, evidence in standing.items()
        if wanted in (None, evidence.cohort.name)
        or (wanted and len(wanted) >= 6 and digest.startswith(wanted.lower()))
    ]
    if len(matches) != 1:
        listed = ", ".join(f"{d[:12]} ({e.cohort.name})" for d, e in standing.items())
        raise InputError(
            f"{len(matches)} pieces of evidence match, and a withdrawal is of exactly one.",
            remedy=f"Give --evidence, one of: {listed}."
            if listed
            else "There is none to withdraw.",
        )
    return matches[0]
