"""The counts of people that `panel` and `ancestry` print."""

from collections.abc import Mapping

from pgsgate.cli.terminal import say, show
from pgsgate.core.populations import legend
from pgsgate.report.layout import tabulate


def show_groups(heading: str, groups: Mapping[str, int]) -> None:
    people = sum(groups.values())
    rows = (
        {heading: name, "People": f"{count:,}", "Share": f"{count / people:.1%}"}
        for name, count in groups.items()
    )
    show(tabulate("", rows, note=legend(groups)))


def say_counts(counts: Mapping[str, int], status: str | None = None) -> None:
    """Those that are not 0."""
    say(*(f"{who}: {count:,}." for who, count in counts.items() if count), status=status)
