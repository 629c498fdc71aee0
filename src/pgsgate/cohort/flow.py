"""Narrowing a cohort down, with everyone who is left out counted once, for the first reason."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.phenotypes.columns import Phenotypes
from pgsgate.cohort.phenotypes.follow_up import COLUMNS as FOLLOW_UP
from pgsgate.cohort.relatedness import unrelated_people
from pgsgate.cohort.settings import CohortSettings, Selection
from pgsgate.cohort.time_at_risk import weighted_prevalence
from pgsgate.core.errors import InputError
from pgsgate.evidence.flow import FlowStep
from pgsgate.io.frames import TableSetting
from pgsgate.io.id_lists import on_lists


def require_somebody(last: FlowStep, file: object) -> None:
    if not last.remaining:
        raise InputError(
            f"Nobody is left. The last {last.excluded:,} went for this reason: {last.reason}.",
            remedy="Check the columns and lists that decide it, or use another cohort.",
            file=file,
        )


class Flow:
    """The steps from everyone who was `found` to the people of a `Cohort`."""

    def __init__(self, found: Phenotypes, start: str, file: object) -> None:
        self._found, self._file, count = found, file, len(found.ids)
        self.kept = np.ones(count, bool)
        self.allowed = np.ones(count, bool)  # by the keep and exclusion lists, even if not kept
        self.steps = [FlowStep(reason=start, excluded=0, remaining=count)]

    @property
    def rows(self) -> np.ndarray | slice:
        """Of those who are kept. A slice copies nothing."""
        return slice(None) if self.kept.all() else self.kept

    def exclude(self, reason: str, who: np.ndarray, *, show_zero: bool = False) -> None:
        before, self.kept = int(np.count_nonzero(self.kept)), self.kept & ~who
        after = int(np.count_nonzero(self.kept))
        step = FlowStep(reason=reason, excluded=before - after, remaining=after)
        if step.excluded or show_zero:
            self.steps.append(step)
        require_somebody(step, self._file)

    def narrow(self, selection: Selection, lacking: Iterable[tuple[str, np.ndarray]] = ()) -> None:
        """By the lists, then the definition, then who is `lacking` a value, then kinship."""
        found = self._found
        if selection.withdrawn:
            self.exclude("On a withdrawal list", self._listed(selection.withdrawn), show_zero=True)
        if selection.keep:
            self.allowed &= self._listed(selection.keep)
            self.exclude("Not on a keep list", ~self.allowed, show_zero=True)
        if selection.exclude:
            self.allowed &= ~self._listed(selection.exclude)
            self.exclude("On an exclusion list", ~self.allowed, show_zero=True)
        for reason, who in found.exclusions:
            # A filter that removed nobody is shown too, as proof that it ran.
            self.exclude(reason, who, show_zero=all(s.reason != reason for s in self.steps))
        for reason, who in lacking:
            self.exclude(reason, who)
        # Last, so that nobody goes for the sake of a relative who is not analysed.
        if selection.relatives is not None:
            case = found.numbers.get("outcome") if found.trait_type == "binary" else None
            keep = unrelated_people(
                found.ids, selection.relatives, self.kept, case, selection.max_kinship
            )
            self.exclude("Related to someone who is kept", ~keep, show_zero=True)

    def cohort(self, settings: CohortSettings) -> Cohort:
        """Of those who are kept, with no genotypes."""
        found, rows = self._found, self.rows
        columns = {name: values[rows] for name, values in found.in_order().items()}
        for name, levels in found.factors.items():
            columns |= _indicators(name, levels[rows])
        adjusters = (name for name in columns if name not in ("outcome", *FOLLOW_UP))
        people = pd.DataFrame(columns, found.ids[rows].rename("sample_id"), copy=False)
        if found.ancestry is not None:
            people["ancestry"] = found.ancestry.categories.array.take(found.ancestry.codes[rows])
        return Cohort(
            people=people,
            flow=tuple(self.steps),
            settings=settings,
            trait_type=found.trait_type,
            prevalence=weighted_prevalence(people, settings.prevalence),
            covariates=tuple(name for name in adjusters if np.ptp(columns[name])),
            pcs=found.pcs,
            pc_axes=settings.phenotypes.pc_axes if settings.phenotypes else None,
            single_ancestry=settings.single_ancestry or found.single_ancestry,
            notes=tuple(found.notes),
        )

    def _listed(self, lists: tuple[TableSetting, ...]) -> np.ndarray:
        listed = on_lists(lists, self._found.ids, "the cohort's")
        for each in lists:
            if isinstance(each, Path) and not each.stat().st_size:
                raise InputError(
                    "The list is empty, as after a failed copy.",
                    remedy="If it is meant to list nobody, give it the heading sample_id.",
                    file=each,
                )
        return listed


def _indicators(name: str, levels: pd.Categorical) -> dict[str, np.ndarray]:
    """One 0/1 column for each level but the commonest. Names reach reports, so they are numbers."""
    sizes = np.bincount(levels.codes)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return {
        f"{name}[{rank}]": (levels.codes == code).astype(float)
        for rank, code in enumerate(by_size[1:], 2)
    }
