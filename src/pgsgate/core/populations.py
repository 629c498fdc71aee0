"""Names of ancestry groups."""

from collections.abc import Iterable

# People with no label. They may be of any ancestry, so they are never a validated group.
UNLABELLED = "unlabelled"
UNASSIGNED = "unassigned"  # by a panel. As a label, it is the same as none.
EVERYONE = "all"  # the one group of a cohort without labels
# The codes of 1000 Genomes, HGDP and the PGS Catalog.
_CODES = {
    "afr": "African",
    "amr": "Admixed American",
    "csa": "Central and South Asian",
    "eas": "East Asian",
    "eur": "European",
    "gme": "Greater Middle Eastern",
    "mid": "Middle Eastern",
    "oce": "Oceanian",
    "sas": "South Asian",
}


def group_key(label: str) -> str:
    """Labels that differ only in case or spaces name one group."""
    return "".join(label.split()).casefold()


def spelled_out(groups: tuple[str, ...]) -> str:
    """For a reader who does not know the codes: "European (EUR)"."""
    names = ((group, _CODES.get(group_key(group))) for group in groups)
    words = (f"{name} ({group})" if name else group for group, name in names)
    return ", ".join("people with no ancestry label" if w == EVERYONE else w for w in words)


def legend(groups: Iterable[str]) -> str:
    """The note under a table that has the codes alone. Empty if it has none that we know."""
    known = tuple(group for group in groups if group_key(group) in _CODES)
    return f"Groups: {spelled_out(known)}." if known else ""


def named(label: str, names: tuple[str, ...]) -> bool:
    return group_key(label) in map(group_key, names)
