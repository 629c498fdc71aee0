"""Find a table's header among the lines that people put above it, and how it is split."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice, pairwise
from pathlib import Path

from pgsgate.core.errors import InputError

NUMBER = re.compile(r"[-−+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.I)

_TITLE_ROWS = 30
# Quoted text, and the bars in UK Biobank's titles, such as `Date of death | Instance 0`.
_WITHIN_CELL = re.compile(r'"[^"]*"| \| (?:Instance|Array) \d+')


def find_header(lines: list[str], knows: Callable[[str], bool], path: Path) -> int:
    """The index of the early line with the most column names that the caller `knows`.

    Failing that, it is the first line that is shaped like the one below it.
    """
    # Of the comments, only one that is followed by a row can be a header, as `#CHROM` is.
    pairs = (
        (number, below)
        for number, below in pairwise(chain(_filled(lines), [len(lines) - 1]))
        if not (is_comment(lines[number]) and is_comment(lines[below]))
    )
    candidates = dict(islice(pairs, _TITLE_ROWS))
    if not candidates:
        raise InputError("The file is empty.", remedy="Check that it was saved whole.", file=path)

    cells, knows, delimiter_in = cache(split), cache(knows), cache(delimiter_of)

    def merit(number: int) -> tuple[int, bool, bool, int]:
        delimiter = delimiter_in(lines[number])
        names, row = cells(lines[number], delimiter), cells(lines[candidates[number]], delimiter)
        shaped = sum(map(bool, names)) > 1 and len(names) == len(row)
        return sum(map(knows, filter(None, names))), shaped, not is_comment(lines[number]), -number

    best = max(candidates, key=merit)
    # Files that were joined repeat their header, and no row above the repeat may be lost.
    header = lines.index(lines[best])
    _refuse_rows_above(lines[:header], lines[candidates[best]], delimiter_of(lines[best]), path)
    return header


def _filled(lines: list[str]) -> Iterator[int]:
    return (number for number, line in enumerate(lines) if line.strip(' \t,;|"\xa0'))


def _refuse_rows_above(above: list[str], row: str, delimiter: str, path: Path) -> None:
    """`sort` moves a header down among the rows, and those above it would pass for titles."""

    def shape(line: str) -> list[str]:
        return [_kind(cell) for cell in split(line, delimiter)]

    usual = shape(row)
    if len(usual) > 1 and "number" in usual:
        for number, line in enumerate(above, 1):
            if not is_comment(line) and shape(line) == usual:
                raise InputError(
                    f"The line looks like a row, and is above the header on line {len(above) + 1}.",
                    remedy="Move the header above it or, if it is a title, begin it with #.",
                    file=path,
                    line=number,
                )


def _kind(cell: str) -> str:
    if NUMBER.fullmatch(cell) and cell != "000":  # the comma of "per 100,000" makes two cells
        return "number"
    return "words" if " " in cell else "word" if cell else ""


def is_comment(line: str) -> bool:
    return line.lstrip('" ').startswith("#")


def delimiter_of(line: str) -> str:
    """A space stands for any run of spaces and tabs."""
    bare = _WITHIN_CELL.sub("", line)
    commonest = "\t" if "\t" in bare else max(";,|", key=bare.count)
    if commonest in bare:
        return commonest
    return " " if len(bare.split()) > 1 or '" "' in line else "\t"


def split(line: str, delimiter: str) -> list[str]:
    """Trimmed, and without the `#` of `#CHROM`."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        return [""]
    return [cell.strip().removeprefix("#").strip() for cell in cells]
