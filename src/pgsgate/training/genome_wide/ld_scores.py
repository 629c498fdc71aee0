"""LD-score regression (Bulik-Sullivan and others, 2015, Nature Genetics 47:291).

Real effects raise χ² most where a variant tags many others. Confounding raises it everywhere.
"""

from dataclasses import dataclass

import numpy as np

from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.ld_kernels import ONE

_FEWEST_BLOCKS = 20  # for a jackknife's standard error to be trusted
_INFLATED, _SURE = 1.1, 4  # an intercept, and by how many standard errors it must exceed 1


@dataclass(frozen=True)
class LdScoreFit:
    intercept: float
    intercept_se: float
    slope: float
    slope_se: float

    @property
    def only_inflated(self) -> bool:
        inflated = self.intercept > max(_INFLATED, 1 + _SURE * self.intercept_se)
        return inflated and self.slope < 2 * self.slope_se


def regress_on_ld_scores(ld: Ld, z: np.ndarray, used: np.ndarray) -> LdScoreFit | None:
    """With a jackknife over the LD's blocks. None if they are too few, or have no LD."""
    sums = []
    for rows, square in map(ld.block, range(len(ld))):
        if (inside := used[rows]).any():
            r2 = np.einsum("ij,ij->i", square, square, dtype=float)[inside] / ONE**2
            score = r2 - (len(square) - r2) / (ld.people - 2)
            # Variants in LD repeat each other's evidence.
            weight, chi2 = 1 / np.maximum(score, 1), z[rows][inside] ** 2
            sums.append(np.array([score**0, score, score**2, chi2, score * chi2]) @ weight)
    if len(sums) < _FEWEST_BLOCKS:
        return None
    total = np.sum(sums, axis=0)
    _, x, xx, y, xy = (totals := np.vstack([total, total - sums]).T) / totals[0]
    if (xx - x * x).min() < 1e-6:
        return None
    slope = (xy - x * y) / (xx - x * x)
    intercept, scale = y - slope * x, np.sqrt(len(sums) - 1)
    return LdScoreFit(intercept[0], scale * intercept[1:].std(), slope[0], scale * slope[1:].std())
