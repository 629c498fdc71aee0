"""Changing what is in production: only through the gate, and the log before the alias."""

from functools import cache

from pgsgate.core.errors import Refused
from pgsgate.core.reference import ModelReference
from pgsgate.registry.log import RELEASES, Entry, Log
from pgsgate.registry.review import Review
from pgsgate.registry.versions import Registry, about, digests


def promote(registry: Registry, reference: str | ModelReference) -> tuple[Review, int | None]:
    """The review that let it through, and the version that was in production before."""
    _, registered = registry.find(reference)
    registry.check_model(registered)
    name, number, version = registered.name or "", registered.version or 0, registered.reference
    decided: list[tuple[Review, int | None]] = []

    @cache  # a lost race for the log needs no second run
    def stored(**files: bytes) -> str:
        user = registry.user.name
        return registry.store.create_run(f"promote {version}", user=user, files=files)[0]

    def make(log: Log) -> Entry | None:
        review = registry.review(log, name, number)
        decided.append((review, review.model.production))
        if review.in_production:
            return None
        if obstacles := review.obstacles():
            raise refusal(f"{version} cannot be promoted.", obstacles, _next_step(review))
        # The policy and the reviewers may change; these show what they were on the day.
        files = {
            "policy.json": review.policy.model_dump_json(indent=2).encode(),
            "verdict.json": review.verdict.model_dump_json(indent=2).encode(),
            "decisions.json": review.decisions.model_dump_json(indent=2).encode(),
        }
        run = stored(**files)
        act = about(
            registered,
            "promote",
            evidence_digest=review.subject("approve"),
            policy_digest=review.policy.content_digest(),
        )
        summary = f"approved by {', '.join(review.decisions.approved_by)}"[:1000]
        return registry.entry(log, act, run=run, files=digests(files), summary=summary)

    registry.append(make)
    settle_alias(registry, name)
    return decided[-1]


def rollback(registry: Registry, name: str, reason: str | None) -> tuple[int, int | None]:
    """The version now in production, and the one that it replaces."""
    log, model = registry.known(name)
    releases = [e for e in log.entries if e.name == name and e.action in RELEASES]
    if model.alias_pending and releases[-1].action == "rollback":
        # This is the same command again, after a crash. It must not go back two releases.
        settle_alias(registry, name)
        return releases[-1].version or 0, releases[-2].version
    current, target = model.production, model.predecessor
    if target is None:
        raise Refused(
            f"{name} has no earlier release to return to.",
            remedy="Validate, approve and promote another version.",
        )
    registered = model.versions[target].registered
    registry.check_model(registered)

    def make(log: Log) -> Entry:
        if log.models[name].released != model.released:
            raise Refused(
                f"Somebody else has just changed what is in production for {name}.",
                remedy=f"Look at `pgsgate history {name}` before you roll back again.",
            )
        if obstacles := registry.review(log, name, target).rejection_obstacles():
            raise refusal(
                f"The previous release, {registered.reference}, has since been rejected.",
                obstacles,
                "That reviewer must approve it again.",
            )
        act = about(registered, "rollback", reason=reason)
        return registry.entry(log, act, summary=f"replaces version {current}")

    registry.append(make)
    settle_alias(registry, name)
    return target, current


def settle_alias(registry: Registry, name: str) -> None:
    """Point MLflow's alias where the log says, and log that it does."""
    aliased: int | None = None

    def make(log: Log) -> Entry | None:
        nonlocal aliased
        model = log.models[name]
        # A later release may have overtaken the alias set here on the last attempt.
        if model.alias_pending or aliased not in (None, model.production):
            aliased = model.production
            registry.store.set_alias(name, aliased)
        if aliased is None or not model.alias_pending:
            return None
        return registry.entry(log, about(model.versions[aliased].registered, "aliased"))

    registry.append(make)


def refusal(problem: str, obstacles: list[str], remedy: str) -> Refused:
    listed = "".join(f"\n  - {obstacle}" for obstacle in obstacles)
    return Refused(f"{problem}{listed}\n ", remedy=remedy)


def _next_step(review: Review) -> str:
    reference = review.version.registered.reference
    if not review.evidence:
        return f"Run `pgsgate validate {reference} --cohort FILE`."
    if not review.verdict.passed:
        return f"`pgsgate show {reference}` has every check."
    return f"A reviewer runs `pgsgate approve {reference} --key KEY`."
