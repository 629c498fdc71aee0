"""Give a cohort its ancestry groups and PCs from the genotypes, by a reference panel."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.ancestry.groups import Assignment, among_groups, assign, mislabelled
from pgsgate.ancestry.panel import open_panel
from pgsgate.ancestry.placement import PCS, Places, place
from pgsgate.ancestry.projection import PANEL_LOADINGS, pc_axes
from pgsgate.ancestry.summary import PanelSummary
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.flow import require_somebody
from pgsgate.cohort.panel_steps import CONTRADICTED, TOO_FEW_CALLS, UNLIKE_THE_PANEL
from pgsgate.core.errors import Refused
from pgsgate.core.populations import UNLABELLED, group_key
from pgsgate.model.spec import PgsModel

PANEL_PCS = tuple(f"panel {pc.upper()}" for pc in PCS)  # columns of a placed cohort's people


@dataclass(frozen=True, eq=False)
class Placement:
    """Of everybody in `cohort`, whose `ancestry` is now the panel's."""

    cohort: Cohort
    panel: PanelSummary
    places: Places
    assigned: Assignment
    stated: np.ndarray  # the number of the panel's group that each person's label named, or -1

    @cached_property
    def contradicted(self) -> np.ndarray:
        """Who plainly belongs with another group than the stated one, as after a sample swap."""
        found, doubted = np.zeros(len(self.stated), bool), self.relabelled & ~self.unassigned
        if doubted.any():
            some, stated = self.places[doubted], self.stated[doubted]
            found[doubted] = mislabelled(self.panel.groups, some.position, stated, some.noise)
        return found

    @property
    def relabelled(self) -> np.ndarray:
        return (self.stated >= 0) & (self.stated != self.assigned.group)

    @property
    def unassigned(self) -> np.ndarray:
        return self.assigned.group < 0

    def outside(self, covered: np.ndarray | None = None) -> np.ndarray:
        """The unassigned who are like no mixture of the `covered` groups, by default of all."""
        groups = [g for n, g in enumerate(self.panel.groups) if covered is None or covered[n]]
        if not groups:
            return self.unassigned
        return ~among_groups(groups, self.places, self.assigned)


def on_panel(cohort: Cohort, model: PgsModel | None = None, *, refit: bool = False) -> Cohort:
    """With a panel's groups and PCs, and less those who would get no result."""
    placed = place_cohort(cohort, model, refit=refit)
    cohort, kept = placed.cohort, np.ones(len(cohort.people), bool)
    steps = {
        TOO_FEW_CALLS: ~placed.places.placed,
        CONTRADICTED: placed.contradicted,
        UNLIKE_THE_PANEL: placed.outside(),
    }
    for step, who in steps.items():
        cohort, kept = cohort.without(who[kept], step), kept & ~who
        require_somebody(cohort.flow[-1], cohort.path)
    return cohort.noting(
        f"Ancestry groups are from the genotypes, by {placed.panel.axes}. Anyone whom it leaves "
        f"unassigned between its groups counts as {UNLABELLED}."
    )


def place_cohort(cohort: Cohort, model: PgsModel | None, *, refit: bool = False) -> Placement:
    """On the model's panel, so that its evidence and its results mean the same by a group.

    The cohort's own serves where the model has none, and comes first in a `refit`.
    """
    named = None if cohort.settings.panel is None else open_panel(cohort.settings.panel)
    own = PanelSummary(named.loadings, named.groups) if named else None
    carried = PanelSummary.carried_by(model) if model else None
    panel = (own or carried) if refit else (carried or own)
    assert panel is not None
    if own and own.groups != panel.groups:
        cohort = cohort.noting("The model carries another panel than the cohort's, and uses that.")
    if refit and (model is None or model.spec.build == cohort.build):
        panel = panel.lifted(cohort.build, cohort.chain)  # so that one's own file needs no chain

    places = _places(panel.loadings, cohort)
    assigned = assign(panel.groups, places)
    labels = cohort.people.get("ancestry", pd.Series("", cohort.people.index))
    codes, written = pd.factorize(labels.fillna(""))
    numbers = {group_key(name): number for number, name in enumerate(panel.names)}
    if "ancestry" in cohort.people:  # Whatever they are, as this note is stored.
        cohort = cohort.noting(
            "Stated ancestry labels do not decide anybody's group. Those that name one of the "
            f"panel's groups ({', '.join(panel.names)}) are checked against the genotypes."
        )
    stated = np.array([numbers.get(group_key(label), -1) for label in written])[codes]

    groups = pd.array([*panel.names, UNLABELLED], "str").take(assigned.group)
    people = cohort.people.assign(
        **dict(zip(PANEL_PCS, places.pcs.T, strict=True)), ancestry=groups
    )
    cohort = replace(cohort, people=people, panel=panel)
    if not cohort.pcs:  # A cohort's own follow its finer structure, and a model may need them.
        covariates = (*cohort.covariates, *PANEL_PCS)
        cohort = replace(cohort, pcs=PANEL_PCS, pc_axes=panel.axes, covariates=covariates)
    return Placement(cohort, panel, places, assigned, stated)


def pcs_on_own_panel(model: PgsModel, cohort: Cohort) -> np.ndarray | None:
    """An incumbent may carry another panel than the one that the cohort was placed on."""
    if cohort.panel and cohort.panel.axes == pc_axes(model):
        return cohort.people[list(PANEL_PCS)].to_numpy(float)
    with suppress(Refused):  # Its score can be judged without them.
        return _places(model.tables[PANEL_LOADINGS], cohort).pcs
    return None


def _places(loadings: pd.DataFrame, cohort: Cohort) -> Places:
    genotypes = cohort.genotypes.only(cohort.people.index)
    quiet = replace(cohort.compute, progress=None)
    return place(loadings, genotypes, cohort.build, cohort.chain, quiet)[0]
