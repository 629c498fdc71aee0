"""Results as a notebook shows them. Tables about individuals appear by their size alone."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from pydantic import BaseModel

_ROWS = 60
_LEFT = 'style="text-align:left;vertical-align:top"'


def as_html(record: BaseModel) -> str:
    return f"<strong>{type(record).__name__}</strong>{_html(record, 0)}"


def framed(page: str) -> str:
    """A whole page, kept apart from the notebook's own styles."""
    size = 'style="width:100%;height:48rem;border:0"'
    return f'<iframe sandbox title="Release review" {size} srcdoc="{escape(page)}"></iframe>'


def _fields(record: BaseModel) -> Iterator[tuple[str, Any]]:
    for name, field in type(record).model_fields.items():
        value = getattr(record, name)
        if field.exclude and value is not None:
            rows = f", {len(value):,} rows" if getattr(value, "shape", None) else ""
            yield name, f"({type(value).__name__}{rows})"
        elif value is not None and not (isinstance(value, tuple | dict) and not value):
            yield name, value


def _html(value: Any, depth: int) -> str:
    if isinstance(value, BaseModel):
        value = dict(_fields(value))
        if value.keys() == {"value", "low", "high", "se"}:
            return "{value:.4g} ({low:.4g} to {high:.4g})".format(**value)
    if isinstance(value, Mapping):
        rows = (
            _row("th", [escape(str(key))], _html(item, depth + 1)) for key, item in value.items()
        )
        return _folded(f"<table>{''.join(rows)}</table>", ", ".join(map(str, value)), depth)
    if isinstance(value, tuple | list):
        if value and all(isinstance(item, BaseModel) for item in value):
            return _folded(_grid(value, depth), f"{len(value):,} rows", depth - 1)
        return ", ".join(_html(item, depth) for item in value[:_ROWS]) + ", …" * (
            len(value) > _ROWS
        )
    return f"{value:.4g}" if isinstance(value, float) else escape(str(value))


def _grid(records: Sequence[BaseModel], depth: int) -> str:
    rows = [dict(_fields(record)) for record in records[:_ROWS]]
    names = [name for name in type(records[0]).model_fields if any(name in row for row in rows)]
    body = (_row("td", [_html(row.get(name, ""), depth + 2) for name in names]) for row in rows)
    more = f"And {len(records) - _ROWS:,} more." * (len(records) > _ROWS)
    return f"<table>{_row('th', names)}{''.join(body)}</table>{more}"


def _row(tag: str, cells: Sequence[str], last: str | None = None) -> str:
    # Jupyter would set text between dollar signs as mathematics.
    ending = "" if last is None else f"<td {_LEFT}>{last}</td>"
    shown = "".join(f"<{tag} {_LEFT}>{cell}</{tag}>" for cell in cells)
    return f'<tr class="tex2jax_ignore mathjax_ignore">{shown}{ending}</tr>'


def _folded(table: str, summary: str, depth: int) -> str:
    if depth < 2:
        return table
    return f"<details><summary>{escape(summary[:60])}</summary>{table}</details>"
