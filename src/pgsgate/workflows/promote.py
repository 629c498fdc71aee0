"""Put a version in production."""

from functools import cache

from pgsgate.gate.verdict import Verdict
from pgsgate.registry.labels import promotion_title
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import facts_of, standing_if_readable
from pgsgate.registry.release import Released, refusal, settle_alias, way_on
from pgsgate.registry.trust.log import Entry, Log
from pgsgate.registry.versions import about, digests
from pgsgate.report.next_steps import steps_to_promote


class Promoted(Released):
    digest: str
    approved_by: tuple[str, ...]
    verdict: Verdict


def promote(version: str, *, registry: str | None = None) -> Promoted:
    """Put a version in production, if all its evidence passes today and it has its approvals.

    For the version that is in production, a new approval changes the groups that it covers.
    Raises `Refused`, with every reason, if not.
    """
    opened = open_registry(registry)
    _, registered = opened.find(version)
    opened.check_model(registered)
    name, reference = registered.name or "", registered.reference
    decided: list[Promoted] = []

    @cache  # a lost race for the log needs no second run
    def stored(**files: bytes) -> str:
        title = promotion_title(reference)
        return opened.store.create_run(title, user=opened.user.name, files=files)[0]

    def make(log: Log) -> Entry | None:
        review = opened.review(log, registered)
        decided.append(
            Promoted(
                reference=reference,
                name=name,
                version=review.number,
                previous=review.model.production,
                groups=review.approved_groups if review.awaits_promotion else review.model.groups,
                previous_groups=review.model.groups,
                digest=registered.model_digest or "",
                approved_by=review.decisions.approved_by,
                verdict=review.verdict,
            )
        )
        if not review.awaits_promotion:
            return None
        if obstacles := review.obstacles():
            remedy = way_on(steps_to_promote(facts_of(review)))
            raise refusal(f"{reference} cannot be promoted.", obstacles, remedy)
        # The policy and the reviewers may change; these show what they were on the day.
        kept = {"policy": review.policy, "verdict": review.verdict, "decisions": review.decisions}
        files = {
            f"{k}.json": record.model_dump_json(indent=2).encode() for k, record in kept.items()
        }
        run = stored(**files)
        act = about(
            registered,
            "promote",
            groups=review.approved_groups,
            evidence_digest=review.subject("approve"),
            policy_digest=review.policy.content_digest(),
        )
        summary = f"approved by {', '.join(review.decisions.approved_by)}"[:1000]
        return opened.entry(log, act, run=run, files=digests(files), summary=summary)

    opened.append(make)
    settle_alias(opened, name)
    standing = standing_if_readable(opened, name, decided[-1].version)
    return decided[-1].model_copy(update={"standing": standing})
