"""Text for people. Whatever came from a user's file stays text: no markup, no escape codes."""

import os
import re
import shutil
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

    _print(Text(printable(text), style=_STYLES.get(status or "", "")))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row that is one string is a title for the rows that follow."""
    from rich.text import Text

    from pgsgate.cli.layout import lay_out

    cells = [_cell(row) if isinstance(row, str) else [*map(_cell, row)] for row in rows]
    # A log or a pipe has no width, and 80 columns would wrap most sentences.
    sized = sys.stdout.isatty() or "COLUMNS" in os.environ
    width = shutil.get_terminal_size().columns if sized else 160
    lines = []
    for pieces in lay_out([*map(_cell, headings)], cells, width):
        lines.append(Text.assemble(*((piece, _STYLES.get(piece, "")) for piece in pieces)))
        lines[-1].rstrip()
    _print(Text("\n").join(lines))


def _cell(value: object) -> str:
    return "" if value is None else re.sub(r"[\n\t]", " ", printable(str(value)))


def _print(content: object) -> None:
    from rich.console import Console

    Console().print(content, soft_wrap=True)
