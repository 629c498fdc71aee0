"""Whether PCs are the people's own. The score's mean drifts with ancestry, so it can tell."""

from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import Refused
from pgsgate.prediction.scored import ScoredCohort

_MATERIAL = 0.03  # of the score's variance; a fit to 500 people has about 0.01 by chance
_APART = 0.003  # of it between labelled groups: about 0.1 SD between two
_SURE = 4  # standard errors
_FEWEST = 30  # people
CHECK_THE_PCS = (
    "Check that each row's PCs belong to its ID, in the order and on the axes that are named."
)


def require_fitting_pcs(scored: ScoredCohort) -> None:
    """Taking off the mean that the model expects at each person's PCs must not add variance."""
    people, pcs, file = scored.people, scored.pcs, scored.cohort.path
    with_results = ~np.any([reason.who for reason in scored.no_results()], axis=0)
    for component, who in scored.served:
        fitted, who = component.recalibration, who & with_results
        if pcs is None or not (fitted and fitted.distribution and fitted.pc_source == "cohort"):
            continue
        if who.sum() < _FEWEST:
            continue
        score = scored.score[who]
        expected = pcs[who, : fitted.pc_count] @ fitted.distribution.mean.pcs
        if "ancestry" in people:
            require_telling_pcs(score, expected, people["ancestry"][who], file)
        score, expected = score - score.mean(), expected - expected.mean()
        added = (score - expected) ** 2 - score**2
        if added.mean() > max(_MATERIAL * score.var(), _SURE * added.std() / len(added) ** 0.5):
            raise Refused(
                "The scores do not follow these PCs as they did in the model's calibration, so "
                "each person would be compared with the wrong ancestry.",
                remedy=CHECK_THE_PCS,
                file=file,
                code="pcs",
            )


def require_telling_pcs(
    score: np.ndarray, by_pcs: np.ndarray, groups: pd.Series, file: Path | None = None
) -> None:
    """Where labelled groups' scores differ, the fit `by_pcs` must show some of that."""
    means = pd.DataFrame({"score": score, "fit": by_pcs}).groupby(pd.factorize(groups)[0])
    between, explained = means.transform("mean").var(ddof=0) / (score.var() or 1)
    beyond_chance = between * len(score) > _SURE**2 + 3 * means.ngroups
    if between > _APART and beyond_chance and explained < between / 100:
        raise Refused(
            "The score differs between the ancestry groups, and the PCs show none of it.",
            remedy=f"{CHECK_THE_PCS} PCs that were computed within each group will not do.",
            file=file,
            code="pcs",
        )
