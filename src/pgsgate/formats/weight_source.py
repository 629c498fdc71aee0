"""Open a weight file, text or Parquet, as far as its header and column names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgsgate.formats.stream import first_bytes
from pgsgate.formats.text import Cells, TextFile, open_text
from pgsgate.formats.weight_columns import Asked, Columns, resolve
from pgsgate.formats.weight_header import Header, parse_header
from pgsgate.formats.weight_layouts import HEADERLESS, is_known, normal

MAX_ROWS = 50_000_000
_NEEDED = {"effect_allele", "weight"}  # no row may end before these


@dataclass(frozen=True)
class Source:
    header: Header
    names: Sequence[str]
    columns: Columns
    delimiter: str
    read: Callable[[Sequence[str]], Cells]


def open_source(path: Path, asked: Asked) -> Source:
    if first_bytes(path) == b"PAR1":
        from pgsgate.formats.weight_parquet import ParquetFile

        parquet = ParquetFile(path, MAX_ROWS)
        columns = resolve(parquet.names, asked, path, None)
        header = Header(parse_header(parquet.preamble).values)
        return Source(header, parquet.names, columns, ",", parquet.read)

    given = {normal(name) for names in asked.values() for name in names if not name.isdecimal()}
    text = open_text(path, lambda name: is_known(name) or normal(name) in given)
    layout = None
    if not any(is_known(name) or normal(name) in given for name in text.names):
        layout, text = _without_header(text, asked)
    columns = resolve(text.names, asked, path, text.header_line)
    if layout:
        columns = Columns(layout, columns.roles, columns.scores)
    # Editors strip the tabs that end a line, and the Catalog's optional columns come last.
    weights = [*columns.scores[:1], *(c for role, c in columns.roles.items() if role in _NEEDED)]
    needed = max(map(text.names.index, weights)) + 1
    may_lack = len(text.names) - needed if text.delimiter == "\t" else 0
    return Source(
        parse_header(text.preamble),
        text.names,
        columns,
        text.delimiter,
        lambda names: text.read(names, max_rows=MAX_ROWS, may_lack=may_lack),
    )


def _without_header(text: TextFile, asked: Asked) -> tuple[str | None, TextFile]:
    """Name the columns of a file whose first line is a row, by their shape or by number."""
    first = list(text.names)
    while first and not first[-1]:
        first.pop()
    numbers = [name for role, names in asked.items() for name in names if role != "score"]
    if numbers and all(map(str.isdecimal, numbers)):
        if any(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.I) for cell in first):
            return None, text.without_header([str(n + 1) for n in range(len(first))])
        return None, text
    for layout, cells in HEADERLESS:
        if len(cells) == len(first) and all(
            re.fullmatch(pattern, cell, re.I)
            for pattern, cell in zip(cells.values(), first, strict=True)
        ):
            return layout, text.without_header(list(cells))
    return None, text
