"""What a person's place on a panel means for their result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pgsgate.ancestry.placement import PCS
from pgsgate.ancestry.projection import PANEL_GROUPS
from pgsgate.cohort.placing import Placement
from pgsgate.core.limits import SMALLEST, is_small
from pgsgate.core.populations import UNASSIGNED, spelled_out
from pgsgate.model.spec import PgsModel
from pgsgate.prediction.no_result import NOT_COVERED, NoResult, for_release
from pgsgate.prediction.profile.stored import calibration_profiles
from pgsgate.prediction.standing import Standing


def for_placement(placed: Placement, standing: Standing, model: PgsModel) -> Iterator[NoResult]:
    """In place of `for_release`. Admixed people among the covered groups get a result."""
    yield NoResult(~placed.places.placed, "too few calls to place on the panel")
    yield NoResult(placed.contradicted, "their genotypes contradict their stated ancestry")
    names = placed.panel.names
    if (groups := standing.groups) is not None:
        *_, uncovered = for_release(groups, model.spec.populations, pd.Series(names))
        reason = f"the release covers only {spelled_out(groups)}"
        yield NoResult(_outside(placed, ~uncovered.who), reason, NOT_COVERED)
        return
    yield NoResult(placed.outside(), "their genotypes are unlike any mix of the panel's groups")
    # Before a release, the calibration's groups count, and those that were validated.
    fitted = [each.group for profile in calibration_profiles(model) for each in profile.subgroups]
    if PANEL_GROUPS in model.tables and set(fitted) & set(names):
        known = tuple(name for name in names if name in (*fitted, *standing.validated))
        reason = f"the version was calibrated or validated only in {spelled_out(known)}"
        yield NoResult(_outside(placed, np.isin(names, known)), reason, NOT_COVERED)


def _outside(placed: Placement, covered: np.ndarray) -> np.ndarray:
    """By person. `covered` is by group of the panel."""
    return np.where(placed.unassigned, placed.outside(covered), ~covered[placed.assigned.group])


def placement_columns(placed: Placement) -> dict[str, np.ndarray]:
    """As `pgsgate ancestry` gives them."""
    pcs = dict(zip(PCS, placed.places.pcs.T.round(6) + 0.0, strict=True))
    return {"group": placed.assigned.names(placed.panel.groups), **pcs}


def placement_notes(placed: Placement) -> Iterator[str]:
    alone = len(placed.stated) == 1

    def counted(who: np.ndarray) -> str:
        return f"under {SMALLEST}" if is_small(who.sum()) else f"{who.sum():,}"

    if (contradicted := placed.contradicted).any():
        whose = "" if alone else f" of {counted(contradicted)} people"
        yield (
            f"The genotypes contradict the stated ancestry{whose}. Check for swapped samples. "
            "Without a label, a person is judged by their genotypes alone."
        )
    if (unassigned := placed.unassigned).any():
        who = "this person" if alone else f"{counted(unassigned)} people"
        yield f"The panel leaves {who} {UNASSIGNED}, which is never a validated group."
