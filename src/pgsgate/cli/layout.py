"""A table fitted to a terminal's width, without splitting a figure, a name or a digest.

Sentences wrap. With less room they share one column, and then go under their row. Columns of
figures that still do not fit continue in a second table, which repeats the first column.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

Row = Sequence[str] | str  # cells, or a title for the rows that follow
Line = list[str]  # cells and the spaces between them

_GAP, _INDENT = 2, 4
_SENTENCE = 30  # a longer cell may wrap, but to no less than this
_INTERVAL = re.compile(r"\(\S+ to \S+\)|[≤≥] ")
_GLUE = "\0"  # text for the terminal holds none


def lay_out(headings: Sequence[str], rows: Sequence[Row], width: int) -> Iterator[Line]:
    cells = [headings, *(row for row in rows if not isinstance(row, str))]
    widths = {i: max(cell_len(row[i]) for row in cells) for i in range(len(headings))}
    if sum(widths.values()) + _GAP * (len(widths) - 1) <= width:
        yield from _table(headings, rows, widths, {}, width)
        return
    prose = {i: wide for i, wide in widths.items() if i and wide > _SENTENCE}
    widths[0] = min(widths[0], max(_SENTENCE, width // 3))
    blocks = [{0: widths[0]}]
    for i in sorted(widths.keys() - prose.keys() - {0}):
        if _span(blocks[-1]) + widths[i] > width and len(blocks[-1]) > 1:
            blocks.append({0: widths[0]})
        blocks[-1][i] = widths[i]
    for block in blocks[:-1]:
        yield from _table(headings, rows, block, {}, width)
        yield []
    last = blocks[-1]
    room = width - _span(last) - _GAP * (len(prose) - 1)
    if room >= _SENTENCE * len(prose):
        for place, i in enumerate(sorted(prose, key=prose.__getitem__)):
            last[i] = min(prose[i], room // (len(prose) - place))
            room -= last[i]
        prose = {}
    yield from _table(headings, rows, dict(sorted(last.items())), prose, width)


def _span(widths: dict[int, int]) -> int:
    return sum(widths.values()) + _GAP * len(widths)


def _table(
    headings: Sequence[str],
    rows: Sequence[Row],
    widths: dict[int, int],
    shared: dict[int, int],
    width: int,
) -> Iterator[Line]:
    """The columns in `widths`, with the `shared` ones together, beside them or under them."""
    room = width - _span(widths)
    beside = [next(iter(shared))] if shared and room >= _SENTENCE else []

    def lines(row: Sequence[str], others: Sequence[int]) -> Iterator[Line]:
        columns = [_wrap(row[i], wide) for i, wide in widths.items()]
        texts = (row[i] if i in beside else f"{headings[i]}: {row[i]}" for i in others if row[i])
        rest = [part for t in texts for part in _wrap(t, room if beside else width - _INDENT)]
        for *parts, end in zip_longest(*columns, rest if beside else [], fillvalue=""):
            line = []
            for part, wide in zip(parts, widths.values(), strict=True):
                line += [part, " " * (wide + _GAP - cell_len(part))]
            yield [*line, end]
        yield from ([" " * _INDENT, part] for part in rest if not beside)

    yield from lines(headings, beside)
    yield ["─" * (width if shared else _span(widths) - _GAP)]
    for place, row in enumerate(rows):
        if isinstance(row, str):
            yield from [[]] * bool(place)
            yield from ([part] for part in _wrap(row, width))
        else:
            yield from lines(row, list(shared))


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    glued = _INTERVAL.sub(lambda found: found.group().replace(" ", _GLUE), text)
    letters = max(width * len(text) // cell_len(text), 1)
    return [p.replace(_GLUE, " ") for p in textwrap.wrap(glued, letters, break_on_hyphens=False)]
