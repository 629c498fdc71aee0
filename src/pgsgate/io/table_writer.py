"""Write a table that is safe to open in a spreadsheet."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pgsgate.io.files import StrPath
from pgsgate.io.text.marks import holds_any
from pgsgate.io.text.stream import write_pieces

T = TypeVar("T")

NEEDS_QUOTES = '"\t\r\n'

_SLICE_ROWS, _SLICE_CELLS = 1 << 16, 1 << 18  # the most that is written at a time
_FEWEST_ROWS = 1024  # in a slice
_FEWEST_COMPILED = 20_000  # cells
_FORMULA_MARKS = "=+-@"
_FORMULA = r"^[\s']*[=+\-@]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_table(frame: pd.DataFrame, path: StrPath, *, compiled: bool = False) -> None:
    """Write a TSV, whole or not at all, compressed if its name says so. A named index is first.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `Table.ids`
    takes off again. Numbers keep every digit, and a missing value is an empty cell.
    `compiled` writes the same bytes sooner, for a command that has imported numba anyway.
    """
    if frame.index.name is not None:
        frame = frame.reset_index()
    columns = [_arrow(column) for _, column in frame.items()]
    rows = pa.table(columns, names=[str(place) for place in range(len(columns))])
    # Each slice costs time for every column, which enough rows must repay.
    step = min(_SLICE_ROWS, max(_SLICE_CELLS // (len(columns) + 1) + 1, _FEWEST_ROWS))
    write_slices(
        path, frame.columns, lambda at: rows.slice(at, step), range(0, len(rows), step), compiled
    )


def write_slices(
    path: StrPath,
    names: Iterable[object],
    make: Callable[[T], pa.Table],
    pieces: Iterable[T],
    compiled: bool,
) -> None:
    """As `write_table`, for a table that is never held whole. `make` is called on threads."""
    headings = [[str(name)] for name in names]
    header = partial(pa.table, headings, names=[str(place) for place in range(len(headings))])
    makers = chain([header], (partial(make, piece) for piece in pieces))
    write_pieces(path, lambda maker: _as_bytes(maker(), compiled), makers)


def _arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    values = pa.array(column, from_pandas=True)
    return values.cast(pa.date32()) if column.dtype.kind == "M" else values


def _as_bytes(rows: pa.Table, compiled: bool) -> pa.Buffer:
    columns, quoting = [], "none"
    for column in rows.columns:
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if not pa.types.is_primitive(column.type) and not _has_plain_labels(column):
            column = column.cast(pa.string())
            if holds_any(column, NEEDS_QUOTES):
                quoting = "needed"
            if holds_any(column, _FORMULA_MARKS):
                column = _guarded(column)
        columns.append(column)
    if compiled and quoting == "none" and len(rows) * len(columns) >= _FEWEST_COMPILED:
        from pgsgate.io.text.row_kernels import joined_rows

        return pa.py_buffer(joined_rows(columns))
    sink = pa.BufferOutputStream()
    options = arrow_csv.WriteOptions(include_header=False, delimiter="\t", quoting_style=quoting)
    arrow_csv.write_csv(pa.table(columns, names=rows.column_names), sink, options)
    return sink.getvalue()


def _has_plain_labels(column: pa.Array) -> bool:
    """Whether its cells are a few labels that can be written as they are."""
    if not pa.types.is_dictionary(column.type) or len(column.dictionary) > len(column):
        return False
    return not holds_any(column.dictionary.cast(pa.string()), NEEDS_QUOTES + _FORMULA_MARKS)


def _guarded(text: pa.Array) -> pa.Array:
    formula = pc.match_substring_regex(text, _FORMULA)
    if not formula.true_count:
        return text
    formula = pc.and_not(formula, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)


def unguarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """As it was before `write_table` guarded it."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA[1:]})", r"\1")
