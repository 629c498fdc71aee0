"""Text for people. Whatever came from a user's file stays text: no markup, no escape codes."""

import os
import re
import sys
from collections.abc import Iterable, Sequence

from pgsgate.report.wording import visible

# GitHub's runner obeys these wherever a log has them.
_WORKFLOW_COMMAND = re.compile(r"(?<=:)(?=:[a-z])|(?<=##)(?=\[)", re.IGNORECASE)
_STYLES = {"pass": "green", "fail": "bold red", "inconclusive": "yellow", "command": "bold"}


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def printable(text: str) -> str:
    return _WORKFLOW_COMMAND.sub(" ", visible(text)) if on_github() else visible(text)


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
