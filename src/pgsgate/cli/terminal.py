"""Text for people. Whatever came from a user's file stays text: no markup, no escape codes."""

import io
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import visible

# GitHub's runner obeys these wherever a log has them.
_WORKFLOW_COMMAND = re.compile(r"(?<=:)(?=:[a-z])|(?<=##)(?=\[)", re.IGNORECASE)
# Inside a line, it came with a name or a reason, and could pose as a line of our own.
_LINE_BREAK = re.compile(r"(?<!^)\n(?!\Z)")
_STATUS_CELL = re.compile(r"(?<=  )(pass|fail|inconclusive)(?=  |$)")
_STYLES: dict[str | None, dict[str, Any]] = {
    "pass": {"fg": "green"},
    "fail": {"fg": "red", "bold": True},
    "inconclusive": {"fg": "yellow"},
    "command": {"bold": True},
}


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def printable(text: str) -> str:
    return _WORKFLOW_COMMAND.sub(" ", visible(text)) if on_github() else visible(text)


def say(*lines: str, status: str | None = None) -> None:
    """Each on a line of stdout, coloured by `status` on a terminal."""
    for line in lines:
        _print(_styled(printable(_LINE_BREAK.sub(r"\\n", line)), status))


def remark(text: str) -> None:
    """On stderr, apart from the result. Later lines are indented, so none can pose as our own."""
    click.echo(printable(re.sub(r"\n(?! )", "\n  ", text)), err=True)


def table(rows: Iterable[Mapping[str, str | None]], *, sections: bool = False) -> None:
    """Each row maps headings to cells. With `sections`, its first cell titles a group of rows."""
    show(tabulate("", rows), sections=sections)


def show(*tables: ReportTable | None, sections: bool = False) -> None:
    """Each table between its title and its note, fitted to the terminal."""
    from pgsgate.cli.fitting import fitted

    for found in filter(None, tables):
        if found.title:
            say(f"\n{found.title}")
        cells = [[*map(_cell, row)] for row in (found.headings, *found.rows)]
        for line in fitted(cells, sections):
            _print(_STATUS_CELL.sub(lambda cell: _styled(cell[0], cell[0]), line.rstrip()))
        if found.note:
            say(found.note)


def rows_taken(render: Callable[[], None], ending: str) -> int:
    """How much of the terminal `render` and a last line would fill, once long lines wrap."""
    with redirect_stdout(io.StringIO()) as printed:
        render()
    width, lines = shutil.get_terminal_size().columns, [*printed.getvalue().splitlines(), ending]
    return sum(max(math.ceil(len(line) / width), 1) for line in lines)


@contextmanager
def progress_bar(label: str = "Scoring") -> Iterator[Callable[[int, int], None] | None]:
    """A callback for variants done and in all, or None unless stderr is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _cell(text: str) -> str:
    return re.sub(r"[\n\t]", " ", printable(text))


def _styled(text: str, status: str | None) -> str:
    is_plain = status not in _STYLES or os.environ.get("NO_COLOR")
    return text if is_plain else click.style(text, **_STYLES[status])


def _print(text: str) -> None:
    click.echo(text, color=True if os.environ.get("FORCE_COLOR") else None)
