"""A job's terms in sorted runs, from which each chunk gathers its own."""

from collections.abc import Iterable

import numpy as np

from pgsgate.io.spill import Spill
from pgsgate.scoring.terms import Terms

_RUN = 1 << 19  # terms that are gathered before they are sorted and set aside


class TermRuns:
    def __init__(self, parts: Iterable[Terms], units: int, spill: Spill) -> None:
        self.used = np.zeros(units, bool)  # by unit
        self._spill = spill
        self._runs: list[Terms] = []
        waiting, count = [], 0
        for part in parts:
            self.used[part.unit] = True
            if len(part.unit) >= _RUN:
                self._add([part])
                continue
            waiting.append(part)
            if (count := count + len(part.unit)) >= _RUN:
                self._add(waiting)
                waiting, count = [], 0
        self._add(waiting)

    def __len__(self) -> int:
        return sum(len(run.unit) for run in self._runs)

    def of(self, units: np.ndarray) -> Terms:
        """Sorted by unit. `units` ascend."""
        # Neighbours among the units that have terms are neighbours in every run.
        rank = self.used[units[0] : units[-1] + 1].cumsum()[units - units[0]]
        breaks = np.flatnonzero(np.diff(rank) > self.used[units[1:]])
        firsts, lasts = units[np.append(0, breaks + 1)], units[np.append(breaks, -1)]
        parts = []
        for run in self._runs:
            spans = zip(
                run.unit.searchsorted(firsts), run.unit.searchsorted(lasts + 1), strict=True
            )
            parts += [run[start:stop] for start, stop in spans if start < stop]
        (terms,) = self._spill.each([Terms.joined(parts).by_unit()])
        return terms

    def _add(self, parts: list[Terms]) -> None:
        run = Terms.joined(parts).by_unit()
        self._runs.append(self._spill.put(run, len(run.unit)))
