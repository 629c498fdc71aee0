"""The last check before evidence is stored or leaves an enclave."""

from collections.abc import Iterator
from typing import Any

from pgsgate.core.errors import Refused
from pgsgate.core.limits import SMALLEST
from pgsgate.core.record import Record

COUNTS_OF_PEOPLE = {
    *("n", "cases", "top_n", "top_cases", "reference_n", "reference_cases"),
    *("excluded", "remaining", "people", "quintile", "result", "results"),
    *("too_sparse", "quintile_changed", "result_changed"),
}


def require_suppressed(evidence: Record) -> None:
    if place := next(_small_counts(evidence.model_dump(), "evidence"), None):
        raise Refused(
            f"{place} counts fewer than {SMALLEST} people, which could identify them.",
            remedy="Make evidence with `pgsgate validate`, which suppresses such counts.",
        )


def _small_counts(node: Any, place: str) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            if key in COUNTS_OF_PEOPLE and isinstance(value, int) and 1 <= value <= 4:
                yield f"{place}.{key}"
            yield from _small_counts(value, f"{place}.{key}")
    elif isinstance(node, list | tuple):
        for item in node:
            yield from _small_counts(item, place)
