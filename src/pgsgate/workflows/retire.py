"""Take a model out of production."""

from pgsgate.core.errors import Refused
from pgsgate.core.record import Record
from pgsgate.io.files import StrPath
from pgsgate.model.reference import parse_reference
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import standing_if_readable
from pgsgate.registry.release import overtaken, settle_alias, signed_recall
from pgsgate.registry.trust.log import Entry, Log, checked_reason
from pgsgate.registry.versions import about
from pgsgate.report.standing import VersionStanding


class Retired(Record):
    reference: str
    name: str
    version: int
    entry: int  # in the log
    earlier: int | None  # the release that `rollback` would bring back
    standing: VersionStanding | None  # None if it cannot be read: `show` says why


def retire(
    model: str, *, reason: str, key: StrPath | None = None, registry: str | None = None
) -> Retired:
    """Take NAME out of production at once, leaving no version there. NAME/V makes sure which.

    Loads of NAME@production then fail. The version returns only by a new approval and `promote`.
    `key` is a reviewer's. Without it, the log shows your name as unverified.
    """
    opened, why = open_registry(registry), checked_reason(reason, needed=True)
    wanted = parse_reference(model)
    name = wanted.name if wanted else model
    # No file is read and no alias minded: a damaged release must be as easy to stop as a sound one.
    _, before = opened.known(name, check_alias=False)
    number = before.retirement.before if before.retirement else before.production
    if number is None or (wanted and wanted.number not in (None, number)):
        raise Refused(f"{model} is not in production.", remedy="`pgsgate list` shows what is.")
    act = about(before.versions[number].registered, "retire", reason=why)
    signed = signed_recall(opened, act, key)

    def make(log: Log) -> Entry | None:
        now = log.models[name]
        if now.retirement and now.retirement.before == number:  # as after a crash
            return None
        if now.production != number:
            raise overtaken(name)
        return opened.entry(log, act, **signed)

    after = opened.append(make).models[name]
    settle_alias(opened, name)
    return Retired(
        reference=f"{name}/{number}",
        name=name,
        version=number,
        entry=after.moves[-1].entry.number,
        earlier=after.predecessor,
        standing=standing_if_readable(opened, name, number),
    )
