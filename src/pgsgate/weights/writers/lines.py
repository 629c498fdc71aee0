"""Rows of weights as tab-separated text that reads back the same, bit for bit."""

from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.io.files import StrPath
from pgsgate.io.table_writer import NEEDS_QUOTES
from pgsgate.io.text.marks import holds_any
from pgsgate.io.text.stream import write_pieces

_BATCH = 1 << 16  # rows; no more are held as text at a time


def write_lines(path: StrPath, preamble: list[str], frame: pd.DataFrame) -> None:
    """Compressed by the path's suffix. `write_table` would put an apostrophe before `-`."""
    head = "".join(f"{line}\n" for line in [*preamble, "\t".join(frame.columns)]).encode()
    rows = pa.table(dict(frame.items()))
    batches = (rows.slice(start, _BATCH) for start in range(0, len(rows), _BATCH))
    write_pieces(path, _as_bytes, chain([head], batches))


def _as_bytes(piece: bytes | pa.Table) -> bytes:
    if isinstance(piece, bytes):
        return piece
    lines = pc.binary_join_element_wise(*map(_text, piece.columns), "\t")
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    return bytes(text.as_buffer()) + b"\n"


def _text(column: pa.ChunkedArray) -> pa.Array:
    """Arrow writes the shortest text that reads back as the same number."""
    if column.type == pa.bool_():
        column = pc.if_else(column, "True", "False")
    text = column.cast(pa.string()).fill_null("").combine_chunks()
    if pa.types.is_primitive(column.type) or not holds_any(text, NEEDS_QUOTES):
        return text
    awkward = pc.match_substring_regex(text, f"[{NEEDS_QUOTES}]")
    wrapped = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(awkward, wrapped, text)
