"""Joining by ID, and telling when IDs fail to join because of how they were saved."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.core.errors import InputError

WITHDRAWN = "Withdrawn (negative ID)"

_INVISIBLE = r"\x1b\[[\d;]*m|[\p{Cc}\p{Cf}]"
_AS_TEXT = "Export the table again with its IDs kept as text."
# Each way that an ID gets respelled: the pattern, what undoes it, its name and its remedy.
_RESPELLINGS = (
    (r"((?:^|_)\d+)[.,]0+$", r"\1", "a decimal ending such as .0", _AS_TEXT),
    (r"(\d)[,.' \x{a0}\x{202f}](\d{3})", r"\1\2", "thousands separators", _AS_TEXT),
    (r"(^|_)0+([^_])", r"\1\2", "leading zeros", _AS_TEXT),
)


def find_rows(ids: pd.Index, people: pd.Index, file: object, whose: str) -> np.ndarray:
    """For each of `people`, their row in `ids` (unique, from `file`), or -1."""
    if ids.equals(people):
        return np.arange(len(ids))
    found = pc.index_in(_arrow(people), value_set=_arrow(ids))
    rows = np.asarray(found.fill_null(-1), np.int64)
    unclaimed = np.ones(len(ids), bool)
    unclaimed[rows[rows >= 0]] = False
    if unclaimed.any() and (rows < 0).any():
        _refuse_respelled(_arrow(ids[unclaimed]), _arrow(people[rows < 0]), file, whose)
    return rows


def are_among(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """As `Index.isin`, which takes the others one at a time."""
    return np.asarray(pc.is_in(_arrow(ids), value_set=_arrow(others)))


def is_withdrawn(ids: pd.Index) -> np.ndarray:
    """UK Biobank gives those who withdraw a negative ID, so that its files keep their order."""
    return np.asarray(pc.match_substring_regex(_arrow(ids), r"^[-−]\d[\d.,]*$"))


def _arrow(ids: pd.Index) -> pa.Array:
    return pa.chunked_array(pa.array(ids, pa.large_string())).combine_chunks()


def _as_seen(ids: pa.Array) -> pa.Array:
    """With full-width digits and accents in one form, and no colour codes or control characters."""
    return pc.replace_substring_regex(pc.utf8_normalize(ids, "NFKC"), _INVISIBLE, "")


def _refuse_respelled(ours: pa.Array, theirs: pa.Array, file: object, whose: str) -> None:
    """Joining these would be a guess: 001 and 1 can be two people."""

    def refuse_if_joined(mine: pa.Array, others: pa.Array, cause: str, remedy: str) -> None:
        if count := pc.is_in(mine, value_set=others).true_count:
            raise InputError(
                f"{count:,} IDs in the table differ from {whose} only by {cause}.",
                remedy=remedy,
                file=file,
            )

    same = "Write them the same way in both."
    if any(pc.ascii_is_printable(side).false_count for side in (ours, theirs)):
        ours, theirs = _as_seen(ours), _as_seen(theirs)
        refuse_if_joined(ours, theirs, "invisible characters, or the form of a character", same)
    for pattern, repair, cause, remedy in _RESPELLINGS:
        if any(pc.match_substring_regex(side, pattern).true_count for side in (ours, theirs)):
            for _ in range(2):  # Twice, as matches cannot overlap: 1,000,010.
                ours = pc.replace_substring_regex(ours, pattern, repair)
                theirs = pc.replace_substring_regex(theirs, pattern, repair)
            refuse_if_joined(ours, theirs, cause, remedy)
    refuse_if_joined(pc.utf8_lower(ours), pc.utf8_lower(theirs), "letter case", same)
    for mine, others in ((ours, theirs), (theirs, ours)):
        if pc.match_substring(mine, "_").true_count:
            remedy = "Write them the same way in both, or give the family IDs in a column FID."
            for family in ("^[^_]+_", "^.+_"):  # Either ID may hold an underscore.
                bare = pc.replace_substring_regex(mine, family, "")
                refuse_if_joined(bare, others, "a family ID in front (FID_IID)", remedy)
