"""Text for people. Whatever came from a user's file stays text: no markup, no escape codes."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {"pass": "green", "fail": "bold red", "inconclusive": "yellow", "command": "bold"}


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def say(text: str = "", *, status: str | None = None) -> None:
    """One line on stdout, coloured by `status` on a terminal."""
    from rich.text import Text

    _print(Text(printable(text), style=_STYLES.get(status or "", "")), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        grid.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        cells = ("" if cell is None else printable(str(cell)) for cell in row)
        grid.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in cells))
    _print(grid)


def _print(content: object, *, soft_wrap: bool = False) -> None:
    from rich.console import Console

    # A log or a pipe has no width, and 80 columns would fold most cells.
    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else 160
    Console(width=width).print(content, soft_wrap=soft_wrap)
