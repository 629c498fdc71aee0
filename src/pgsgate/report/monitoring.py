"""A version's bridges to other platforms, and its batches over time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import count, shown

if TYPE_CHECKING:
    from pgsgate.evidence.batch import RecordedBatch
    from pgsgate.evidence.bridge import Bridge
    from pgsgate.report.drawing import Chart

_LATEST = 10


def bridge_tables(bridge: Bridge) -> Iterator[ReportTable | None]:
    rows = (
        {
            "Group": name,
            "People": count(found.people),
            "Correlation": shown(found.correlation),
            "Shift, in SDs": shown(found.shift, ".2f"),
            "Ratio of SDs": shown(found.sd_ratio, ".2f"),
        }
        for name, found in {"Within ancestry": bridge.overall, **bridge.groups}.items()
    )
    note = f"Another quintile: {_share(bridge.quintile_changed, bridge)}."
    if bridge.results_compared:
        note += f" Another result: {_share(bridge.result_changed, bridge)}."
    yield tabulate(f"{bridge.candidate} against {bridge.reference}", rows, note=note)
    differing = (
        {
            "Variant": row.variant,
            "Cause": row.cause,
            "Line": str(row.line),
            "Share": f"{row.share:.0%}",
        }
        for row in bridge.rows
    )
    yield tabulate("The rows that explain the difference", differing, words=2)


def _share(people: int | None, bridge: Bridge) -> str:
    if people is None:
        return "too few people to show, or all but a few"
    return f"{people:,} people ({people / bridge.overall.people:.1%})"


def latest_batches(batches: Sequence[RecordedBatch]) -> ReportTable | None:
    rows = (
        {
            "Batch": f"{number}. {batch.name}",
            "Day": batch.created[:10],
            "Checks": f"✗ stopped by {', '.join(batch.failed)}" if batch.failed else "✓ passed",
            "People": "under 20" if batch.people is None else f"about {batch.people:,}",
        }
        for number, batch in list(enumerate(batches, 1))[-_LATEST:]
    )
    return tabulate("The latest batches", rows, words=3)


def batch_charts(batches: Sequence[RecordedBatch]) -> Iterator[Chart]:
    from pgsgate.gate.drift import MONITORED
    from pgsgate.report.drawing import Axis, Chart, Series

    measured = [(number, batch) for number, batch in enumerate(batches, 1) if batch.figures]
    ends = (0, len(batches) + 1)
    for name, monitored in MONITORED.items() if measured else ():
        series = []
        if monitored.sound is not None:
            series.append(Series("guide", ends, [monitored.sound] * 2))
        # A stopped batch can lie so far off that it would flatten a drift in the others.
        passed = [getattr(b.figures, name) for _, b in measured if not b.failed]
        scale = [*passed, *(() if monitored.sound is None else (monitored.sound,))]
        scale = scale if passed else [*scale, *(getattr(b.figures, name) for _, b in measured)]
        low, high = min(scale) - monitored.material, max(scale) + monitored.material
        for pen, label in enumerate(["passed", "stopped"]):
            own = [(n, b) for n, b in measured if bool(b.failed) == (label == "stopped")]
            if own:
                values = [min(max(getattr(b.figures, name), low), high) for _, b in own]
                series.append(Series("points", [n for n, _ in own], values, label, pen))
        margin, percent = (high - low) / 20, name in ("dosage_loss", "missing_share")
        y = Axis("", percent=percent, limits=(low - margin, high + margin))
        beyond = any(not low <= getattr(b.figures, name) <= high for _, b in measured)
        caption = "A stopped batch at the edge lies beyond it." * beyond
        yield Chart(monitored.label, caption, Axis("Batch", limits=ends), y, series)
