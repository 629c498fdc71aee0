"""What every change of production shares. The log changes first, and then the alias."""

from collections.abc import Iterable

from pgsgate.core.errors import Refused
from pgsgate.core.record import Record
from pgsgate.io.files import StrPath
from pgsgate.registry.standing import outdated_release_files, release_file
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import Act, Entry, Log
from pgsgate.registry.versions import Registry, about
from pgsgate.report.next_steps import NextStep
from pgsgate.report.standing import VersionStanding


class Released(Record):
    reference: str
    name: str
    version: int
    previous: int | None  # what was in production; the same version if it stays
    groups: tuple[str, ...] | None = None  # who gets results; everybody, from pgsgate 0.1
    previous_groups: tuple[str, ...] | None = None
    standing: VersionStanding | None = None  # None if it cannot be read: `show` says why


def overtaken(name: str) -> Refused:
    return Refused(
        f"Somebody else has just changed what is in production for {name}.",
        remedy=f"Look at `pgsgate history {name}` before you try again.",
    )


def signed_recall(registry: Registry, act: Act, key: StrPath | None) -> dict[str, str]:
    """The fields that say who signed a rollback or a retirement. Without a key there are none."""
    if key is None:
        if registry.policy(act.name or "").signed_rollback:
            raise Refused(
                f"The policy requires a reviewer to sign `{act.action}`.", remedy="Give --key."
            )
        return {}
    signature = signing.sign(act, key)
    signer = registry.project.reviewers().require_signer(act, signature)
    return {"actor": signer.name, "signature": signature}


def settle_alias(registry: Registry, name: str) -> None:
    """Bring MLflow's alias and the versions' release files into line with the log, and log it."""
    moved = False

    def make(log: Log) -> Entry | None:
        nonlocal moved
        model = log.models[name]
        write_release_files(registry, log, name)
        # A later release may have overtaken the alias set here on the last attempt.
        if model.alias_pending or moved:
            registry.store.set_alias(name, model.production)
            moved = True
        if not model.alias_pending:
            return None
        return registry.entry(log, about(model.moves[-1].entry, "aliased"))

    registry.append(make)


def write_release_files(registry: Registry, log: Log, name: str) -> None:
    for path, standing in outdated_release_files(registry, log, name).items():
        with registry.store.failing_clearly():
            registry.store.write_file(path, release_file(standing))


def way_on(steps: Iterable[NextStep]) -> str:
    """The remedy of a refusal."""
    return "Next: " + "\n        ".join(map(str, steps))


def refusal(problem: str, obstacles: list[str], remedy: str) -> Refused:
    listed = "".join(f"\n  - {obstacle}" for obstacle in obstacles)
    return Refused(f"{problem}{listed}\n ", remedy=remedy)
