"""The evidence that a new validation will be stored beside."""

from weakref import WeakKeyDictionary

from pgsgate.core.errors import RegistryError
from pgsgate.external_validation.repeats import Headcount, headcount
from pgsgate.registry.ledger import Ledger

# By evidence digest. A validation looks again as it records, and then reads only what is new.
_read: WeakKeyDictionary[Ledger, dict[str | None, Headcount]] = WeakKeyDictionary()


def earlier_evidence(registry: Ledger, name: str) -> list[Headcount] | None:
    """Of every model, withdrawn or not. None if some cannot be read, which `verify` reports.

    Only the model `name` is audited: damage to another must not stop its validation.
    """
    entries = [entry for entry in registry.read(name).entries if entry.action == "evidence"]
    known = _read.setdefault(registry, {})
    try:
        with registry.store.reading():
            for entry in entries:
                if entry.evidence_digest not in known:
                    known[entry.evidence_digest] = headcount(registry.read_sizes(entry))
    except RegistryError:
        return None
    return [known[entry.evidence_digest] for entry in entries]


def has_calibrated_version(registry: Ledger, name: str) -> bool:
    """Under any name. It could be subtracted from a new fit to nearly the same people."""
    entries = [entry for entry in registry.read(name).entries if entry.action == "register"]
    try:
        specs = (registry.manifest(entry).spec for entry in reversed(entries))
        with registry.store.reading():
            return any(spec.weights_from or spec.fitted_on for spec in specs)
    except RegistryError:
        return True
