"""Delimited text as people save it: find the header, then read columns as text.

text = open_text(path, knows=lambda name: name.lower() in {"id", "age"})
cells = text.read(["id", "age"], max_rows=5_000_000)
age, unreadable = numbers.decimals(cells["age"], text.delimiter)
"""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pgsgate.core.errors import InputError
from pgsgate.io.files import StrPath
from pgsgate.io.text.header import delimiter_of, find_header, split
from pgsgate.io.text.narrow import narrowed, worth_keeping
from pgsgate.io.text.stream import BLOCK, EXPANSION_FLOOR, text_blocks
from pgsgate.parallel.workers import ahead

_HEAD = 256 << 10  # characters in which the header must begin
_WIDE = 50  # columns
_MOST_UNEVEN = 100_000  # rows; past this the file is not read to its end


@dataclass(frozen=True)
class Cells:
    """Columns of trimmed text, never null. Empty rows are left out."""

    columns: dict[str, pa.ChunkedArray]
    lines: np.ndarray  # each row's line in the file, 1-based
    uneven: dict[int, int] = field(default_factory=dict)  # line: its number of cells

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray | slice) -> Cells:
        """Some of the rows: a mask, their numbers, or a slice, which copies nothing."""

        def some(column: pa.ChunkedArray) -> pa.ChunkedArray:
            if isinstance(rows, slice):
                return column[rows]
            return column.filter(rows) if rows.dtype == bool else column.take(rows)

        columns = {name: some(column) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])


@dataclass(frozen=True)
class TextFile:
    path: Path
    preamble: tuple[str, ...]  # the lines above the header
    names: tuple[str, ...]  # trimmed, and without the `#` of `#CHROM`
    delimiter: str  # " " stands for any run of spaces and tabs
    header_line: int  # the rows start on the next line

    def error(
        self, problem: str, remedy: str, line: int | None = None, column: str | None = None
    ) -> InputError:
        return InputError(problem, remedy=remedy, file=self.path, line=line, column=column)

    def without_header(self, names: Sequence[str]) -> TextFile:
        """For a file whose first row was taken for its header."""
        return replace(self, names=tuple(names), header_line=self.header_line - 1)

    def with_row_names(self) -> TextFile:
        """R's write.table starts each row with its number, for which the header has no cell."""
        head = next(text_blocks(self.path, skip=self.header_line, size=4096), "")
        lines = list(filter(str.strip, head.split("\n")))
        rows = (split(line, self.delimiter) for line in lines)
        wider = takewhile(lambda cells: _filled_width(cells) == len(self.names) + 1, rows)
        numbers = {cells[0] for cells in wider if cells[0].isdecimal()}
        # Between commas, one cell too many may as well come from a decimal comma.
        if len(numbers) == len(lines) > 1 and (self.delimiter != "," or head[0] == '"'):
            return replace(self, names=("", *self.names))
        return self

    def read(
        self,
        names: Sequence[str],
        *,
        max_rows: int,
        may_lack: int | None = None,
        mean_cell: float = math.inf,
    ) -> Cells:
        """The named columns.

        A row with too few or too many cells is an error. Where `may_lack` is given, rows may
        lack that many cells at the end, and other uneven rows are listed in `Cells.uneven`.
        A large file whose cells average more than `mean_cell` bytes is refused.
        """
        parts, held, cells = [], 0, 0
        for part in self.blocks(names, max_rows=max_rows, may_lack=may_lack):
            parts.append(part)
            held += sum(column.nbytes for column in part.columns.values())
            cells += len(part) * len(names)
            if held > max(EXPANSION_FLOOR, mean_cell * cells):
                problem = f"Cells hold more than the limit of {mean_cell:g} characters on average."
                raise self.error(problem, "Check that this is the right file.")
        columns = {
            name: pa.chunked_array([c for part in parts for c in part[name].chunks], pa.string())
            for name in names
        }
        lines = np.concatenate([np.empty(0, np.int64), *(part.lines for part in parts)])
        return Cells(columns, lines, {n: w for part in parts for n, w in part.uneven.items()})

    def blocks(
        self, names: Sequence[str], *, max_rows: int, may_lack: int | None = None
    ) -> Iterator[Cells]:
        """As `read`, a few megabytes of the file at a time."""
        places = {name: self._place(name) for name in names}
        wanted = sorted(set(places.values()))
        misshapen = 0

        def parsed(numbered: tuple[str, int, int]) -> Cells:
            block, line, count = numbered
            if self.delimiter == " ":
                block = _single_spaced(block)
            part, uneven = self._parse_even(block, wanted, count), dict[int, int]()
            if part is None:
                part, offsets, uneven = self._parse_any(block, wanted, line, may_lack or 0)
            else:
                part, offsets = self._without_empty_rows(part, block)
            return Cells({n: part[str(at)] for n, at in places.items()}, offsets + line, uneven)

        for cells in ahead(parsed, self._numbered_blocks(max_rows)):
            misshapen += len(cells.uneven)
            if cells.uneven and (may_lack is None or misshapen > _MOST_UNEVEN):
                raise self._uneven(*next(iter(cells.uneven.items())))
            yield cells

    def _numbered_blocks(self, max_rows: int) -> Iterator[tuple[str, int, int]]:
        """Each block of text that is not blank, with its first line and its number of lines."""
        line, counted = self.header_line + 1, False
        shares: list[float] = []
        # Each block costs time for every column, so a wide table has larger ones.
        size = BLOCK * (4 if len(self.names) > _WIDE else 1)
        for block in text_blocks(
            self.path, skip=self.header_line, size=size, progress=shares.append
        ):
            count = block.count("\n")
            # Counting is far cheaper than holding, so a file that may be too long is counted first.
            so_far = line + count - self.header_line
            if so_far > max_rows * min(shares[-1], 1 / 5) and not counted:
                counted = True
                self._count_rows(max_rows)
            if not block.isspace():
                yield block, line, count
            line += count

    def _place(self, name: str) -> int:
        if (count := self.names.count(name)) != 1:
            problem = "More than one column has this name." if count else "No such column."
            raise self.error(problem, "Give each column a name of its own.", self.header_line, name)
        return self.names.index(name)

    def _count_rows(self, max_rows: int) -> None:
        rows = 0
        for block in text_blocks(self.path, skip=self.header_line):
            rows += block.rstrip("\n").count("\n") + 1
            if rows > max_rows:
                raise too_many_rows(self.path, max_rows)

    def _parse_even(self, block: str, wanted: list[int], count: int) -> pa.Table | None:
        """The fast path: None unless every line is one row as wide as the header."""
        keys = [str(place) for place in wanted]
        whole, width = block.encode(), len(self.names)
        kept = worth_keeping(width, wanted)
        cut = narrowed(whole, self.delimiter, width, kept) if len(kept) < width else None
        data = pa.py_buffer(whole if cut is None else cut)
        try:
            table = arrow_csv.read_csv(
                data,
                arrow_csv.ReadOptions(
                    column_names=[str(i) for i in (range(width) if cut is None else kept)],
                    block_size=len(data) + 1,
                    use_threads=False,
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    include_columns=keys,
                    column_types=dict.fromkeys(keys, pa.string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != count:
            return None
        if block.isascii() and not any(c in block for c in " \t" if c != self.delimiter):
            return table
        return pa.table({key: pc.utf8_trim_whitespace(table[key]) for key in keys})

    def _without_empty_rows(self, table: pa.Table, block: str) -> tuple[pa.Table, np.ndarray]:
        empty = np.ones(len(table), bool)
        for column in table.columns:
            empty &= pc.binary_length(column).to_numpy() == 0
            if not empty.any():
                return table, np.arange(len(table))
        # Columns that were not asked for may hold something.
        lines, nothing = block.split("\n"), f'{self.delimiter} \t\xa0"'
        empty[[row for row in np.flatnonzero(empty) if lines[row].strip(nothing)]] = False
        return table.filter(~empty), np.flatnonzero(~empty)

    def _parse_any(
        self, block: str, wanted: list[int], first_line: int, may_lack: int
    ) -> tuple[pa.Table, np.ndarray, dict[int, int]]:
        width = _filled_width(self.names)
        columns: dict[int, list[str]] = {place: [] for place in wanted}
        offsets, uneven = [], {}
        for offset, cells in self._records(block, first_line):
            if not width - may_lack <= len(cells) <= len(self.names) and (
                len(cells) < width or _filled_width(cells) > width
            ):
                uneven[first_line + offset] = len(cells)
            cells += [""] * (len(self.names) - len(cells))
            offsets.append(offset)
            for place, column in columns.items():
                column.append(cells[place].strip())
        table = pa.table({str(place): pa.array(c, pa.string()) for place, c in columns.items()})
        return table, np.array(offsets, np.int64), uneven

    def _records(self, block: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        reader, offset = csv.reader(io.StringIO(block), delimiter=self.delimiter, strict=True), 0
        try:
            for cells in reader:
                if reader.line_num > offset + 1 and any(map(self._holds_rows, cells)):
                    raise csv.Error("a quoted cell holds the rows below it")
                if "".join(cells).strip():
                    yield offset, cells
                offset = reader.line_num
        except csv.Error as error:
            problem = f"The row cannot be split into cells: {error}."
            remedy = "Look for a quotation mark that is never closed."
            raise self.error(problem, remedy, first_line + offset) from error

    def _holds_rows(self, cell: str) -> bool:
        """Two stray quotation marks in one column, such as ditto marks, make one valid cell."""
        gaps = len(self.names) - 1
        return gaps > 1 and 0 < cell.count(self.delimiter) == gaps * cell.count("\n")

    def _uneven(self, line: int, width: int) -> InputError:
        remedy = "Give each row one cell for each column, and quote any that holds a separator."
        return self.error(uneven_row(width, _filled_width(self.names)), remedy, line)


def uneven_row(cells: int, columns: int) -> str:
    return f"The row has {cells} cell{'s' * (cells != 1)} and the header has {columns}."


def too_many_rows(path: Path, max_rows: int) -> InputError:
    return InputError(
        f"The table has more than the limit of {max_rows:,} rows.",
        remedy="Check that this is the right file, or leave out the rows that are not needed.",
        file=path,
    )


def open_text(path: StrPath, knows: Callable[[str], bool] = lambda _name: False) -> TextFile:
    """Find the header, with the help of the column names that the caller `knows`."""
    path = Path(path)
    lines = next(text_blocks(path, size=_HEAD), "").split("\n")
    number = find_header(lines, knows, path)
    delimiter = delimiter_of(lines[number])
    names = tuple(split(lines[number], delimiter))
    return TextFile(path, tuple(lines[:number]), names, delimiter, number + 1)


def _single_spaced(block: str) -> str:
    if block.startswith(" ") or any(run in block for run in ("  ", "\t", " \n", "\n ")):
        return "\n".join(" ".join(line.split()) for line in block.split("\n"))
    return block


def _filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones that spreadsheets leave at the end."""
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell.strip()), 0)
