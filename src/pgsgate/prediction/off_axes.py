"""Strangers, by the SNPs of a model's own PCs. Those are thousands, however small the score is."""

import numpy as np

from pgsgate.ancestry.inbreeding import inbreeding_limit, on_the_pcs
from pgsgate.ancestry.projection import LOADINGS
from pgsgate.evidence.batch import BatchCheck
from pgsgate.prediction.profile.screening import CoveredPeople
from pgsgate.prediction.scored import ScoredCohort

_ENOUGH_SNPS = 1000  # as for placing a person on a panel


def _snps(scored: ScoredCohort) -> int:
    return int(on_the_pcs(scored.model.tables[LOADINGS]).sum())


def off_axes_limit(scored: ScoredCohort, coverage: CoveredPeople) -> float | None:
    """As far off the PCs as any covered group reaches. None unless each one's profile says."""
    subgroups = (each for profile in coverage.profiles for each in profile.subgroups)
    covered = [each for each, counts in zip(subgroups, coverage.covered, strict=False) if counts]
    tops = [each.off_axes for each in covered if each.off_axes is not None]
    if scored.off_axes is None or not tops or len(tops) < len(covered):
        return None
    return inbreeding_limit(max(tops), _snps(scored))


def are_off_axes(scored: ScoredCohort, limit: float | None) -> np.ndarray:
    if scored.off_axes is None or limit is None:
        return np.zeros(len(scored.people), bool)
    return scored.off_axes > limit


def with_the_pcs(check: BatchCheck, scored: ScoredCohort, limit: float | None) -> BatchCheck:
    """The check of ancestry need not rest on the score's own variants."""
    by_loadings = limit is not None and _snps(scored) >= _ENOUGH_SNPS
    if check.check != "ancestry" or not (by_loadings or scored.cohort.panel):
        return check
    message = "Each person's ancestry was checked at the SNPs of the PCs."
    return check.model_copy(update={"status": "pass", "message": message})
