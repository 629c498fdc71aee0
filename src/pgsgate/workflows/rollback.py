"""Return to the release before."""

from pgsgate.core.errors import Refused
from pgsgate.io.files import StrPath
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import standing_if_readable
from pgsgate.registry.release import Released, overtaken, refusal, settle_alias, signed_recall
from pgsgate.registry.trust.log import Entry, Log, checked_reason
from pgsgate.registry.versions import about


def rollback(
    name: str, *, reason: str | None = None, key: StrPath | None = None, registry: str | None = None
) -> Released:
    """Return at once to the version that was in production before this one.

    `key` is a reviewer's. Without it, the log shows your name as unverified.
    """
    opened, reason = open_registry(registry), checked_reason(reason, needed=False)
    _, model = opened.known(name)
    current, target = model.production, model.predecessor
    # The same command again, after a crash, must not go back two releases.
    interrupted = model.alias_pending and model.moves[-1].entry.action == "rollback"
    if interrupted:
        current, target = model.moves[-1].before, model.moves[-1].after
    if target is None:
        raise Refused(
            f"{name} has no earlier release to return to.",
            remedy="Validate, approve and promote another version"
            + (f", or take this one out with `pgsgate retire {name}`." if current else "."),
        )
    registered = model.versions[target].registered
    act = about(registered, "rollback", reason=reason)
    signed = {} if interrupted else signed_recall(opened, act, key)

    def make(log: Log) -> Entry:
        if log.models[name].moves != model.moves:
            raise overtaken(name)
        if obstacles := opened.review(log, registered).rejection_obstacles():
            raise refusal(
                f"The previous release, {registered.reference}, has since been rejected.",
                obstacles,
                f"A reviewer must lift the rejection, or run `pgsgate retire {name}`.",
            )
        summary = f"replaces version {current}" if current else None
        return opened.entry(log, act, summary=summary, **signed)

    if not interrupted:
        opened.check_model(registered)
        opened.append(make)
    settle_alias(opened, name)
    return Released(
        reference=registered.reference,
        name=name,
        version=target,
        previous=current,
        groups=model.versions[target].of("promote")[-1].groups,
        previous_groups=model.versions[current].of("promote")[-1].groups if current else None,
        standing=standing_if_readable(opened, name, target),
    )
