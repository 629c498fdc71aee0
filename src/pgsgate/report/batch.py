"""What `predict` says of a batch: its tables, and the one-page report."""

from pgsgate.core.limits import SMALLEST
from pgsgate.evidence.batch import BatchSummary, SuspectRow
from pgsgate.io.destination import OutputKind
from pgsgate.report.layout import ReportTable, tabulate

BATCH_REPORT = OutputKind("a batch report", rb'name="description" content="pgsgate batch report"')
_MOST_ROWS = 10


def headline(summary: BatchSummary) -> str:
    people = f"{summary.people:,} {'person' if summary.people == 1 else 'people'}"
    if summary.failed:
        return f"{people}, and no results"
    if summary.results is not None:
        return f"{people}, {summary.results:,} with a result"
    # The count is withheld where too few have no result, and each reason is somebody's.
    least, most = max(summary.people - (SMALLEST - 1), 0), summary.people - len(summary.no_results)
    return f"{people}, {f'{least:,} to {most:,}' if least < most else f'{most:,}'} with a result"


def people_shown(count: int | None) -> str:
    return f"under {SMALLEST}" if count is None else f"{count:,}"


def no_results(summary: BatchSummary) -> ReportTable | None:
    rows = (
        {"Reason": reason, "People": people_shown(count)}
        for reason, count in summary.no_results.items()
    )
    return tabulate("No result", rows)


def checks_in_a_line(summary: BatchSummary) -> str:
    by_status: dict[str, list[str]] = {}
    for check in summary.checks:
        by_status.setdefault(check.status, []).append(check.check)
    parts = (f"{status}: {', '.join(dict.fromkeys(names))}" for status, names in by_status.items())
    return f"Batch checks. {' '.join(f'{part[0].upper()}{part[1:]}.' for part in parts)}"


def suspect_rows(summary: BatchSummary) -> ReportTable | None:
    found: dict[SuspectRow, str] = {}
    for check in summary.checks:
        found |= {row: check.check for row in check.rows if row not in found}
    rows = [{"Variant": r.variant, "Check": name, "Line": str(r.line)} for r, name in found.items()]
    note = "Those that move the score most. Lines are those of the weight file."
    return tabulate("Suspect rows", rows[:_MOST_ROWS], words=2, note=note)
