"""Control samples, whose scores are known from an earlier run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError, require
from pgsgate.evidence.batch import BatchCheck

_TOLERANCE = 0.1  # SDs of the score
_SURE = 4  # SDs of what the control's missing calls could add


def find_controls(controls: Mapping[str, float], ids: pd.Index) -> np.ndarray:
    """Their places among `ids`."""
    known = np.isfinite(pd.to_numeric(pd.Series(list(controls.values())), errors="coerce")).all()
    require(bool(known), "A control's score is not a number.", "Give it as `predict` wrote it.")
    places, text = [], ids.astype("str") if controls else ids
    for number, name in enumerate(controls, 1):
        if len(found := np.flatnonzero(text == str(name))) != 1:
            raise InputError(
                f"Control {number} of {len(controls)} is not exactly one of the batch's samples.",
                remedy="Give its ID as the genotypes have it, and its row in any phenotype table.",
            )
        places.append(found[0])
    return np.array(places, int)


def check_controls(
    known: np.ndarray, score: np.ndarray, missing: np.ndarray, sd: np.ndarray, other_sex: np.ndarray
) -> BatchCheck:
    """By control. `missing` is a share of the variance, and a score is NaN with too few calls."""
    off = np.abs(score - known)
    near = off <= sd * (_TOLERANCE + _SURE * np.sqrt(missing))
    wrong = np.flatnonzero(~near | other_sex)  # About one stranger in 18 has a score as near.
    if not len(wrong):
        return BatchCheck(check="controls", status="pass", message="Each has its known score.")
    first = wrong[0]
    # The distance itself would give away the score of whoever is in the control's place.
    found = f"is over {_TOLERANCE} SD from its known score"
    found = "has calls on X that do not fit its stated sex" if near[first] else found
    found = "has too few calls" if np.isnan(off[first]) else found
    message = (
        f"Control {first + 1} of {len(known)} {found}. Samples are out of order, the assay has "
        "changed, or that score is another model's."
    )
    return BatchCheck(check="controls", status="fail", message=message)
