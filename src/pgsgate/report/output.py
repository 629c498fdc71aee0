"""A report in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pgsgate.core.errors import InputError, Refused
from pgsgate.io.destination import Destination, OutputKind, destination
from pgsgate.io.files import StrPath, whole_file
from pgsgate.io.table_writer import write_table
from pgsgate.report.dossier import Dossier

Format = Literal["page", "summary", "card", "catalog"]


# The first format with a suffix is the one that it stands for.
_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "page": (".html", ".htm"),
    "summary": (".md",),
    "card": (".md",),
    "catalog": (".tsv",),
}


_KINDS: dict[Format, OutputKind] = {
    "page": OutputKind("a reviewer's page", rb'name="generator" content="pgsgate'),
    "summary": OutputKind("a summary", rb"<!-- pgsgate summary -->"),
    # These two are meant to be filled in, so they have no mark.
    "card": OutputKind("a model card"),
    "catalog": OutputKind("a table for the PGS Catalog"),
}


def report_file(
    output: StrPath | None, format: Format | None, overwrite: bool
) -> tuple[Format, Destination | None]:
    """The format to write, and where, once it is clear that writing there can lose nothing."""
    if format not in (None, *_SUFFIXES):
        raise InputError(f"Unknown format {format!r}.", remedy=f"Use {', '.join(_SUFFIXES)}.")
    if output is None:
        return format or "page", None
    path, allowed = Path(output), [format] if format else list(_SUFFIXES)
    fitting = [name for name in allowed if path.suffix.lower() in _SUFFIXES[name]]
    if not fitting:
        suffixes = " or ".join(dict.fromkeys(_SUFFIXES[name][0] for name in allowed))
        raise InputError(
            f'"{path.name}" is not a valid name for this report.',
            remedy=f"End the name in {suffixes}.",
            file=path,
        )
    return fitting[0], destination(path, _KINDS[fitting[0]], overwrite)


def write(dossier: Dossier, format: Format, output: StrPath | None) -> str:
    if format == "catalog":
        return _catalog(dossier, output)
    render: Callable[[Dossier], str]
    if format == "page":
        from pgsgate.report.page import render_page as render
    elif format == "summary":
        from pgsgate.report.markdown import render_summary as render
    else:
        from pgsgate.report.card import render_card as render
    text = render(dossier)
    if output:
        save(text, output)
    return text


def save(text: str, output: StrPath) -> None:
    with whole_file(output) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _catalog(dossier: Dossier, output: StrPath | None) -> str:
    from pgsgate.report.catalog import performance_metrics

    metrics = performance_metrics(dossier)
    if metrics.empty:
        raise Refused(
            f"{dossier.reference} has no performance figures to submit.",
            remedy=f"Run `pgsgate validate {dossier.reference} --cohort FILE`.",
        )
    with TemporaryDirectory() as folder:
        # Through the one writer that keeps text from becoming a spreadsheet's formula.
        path = output or Path(folder, "metrics.tsv")
        write_table(metrics, path)
        return Path(path).read_text(encoding="utf-8")
