"""Wright's F against the allele frequencies that a person's PCs predict.

Someone of an ancestry that the PCs miss can fall anywhere on them, but is more homozygous than that
place predicts. So is a child of relatives. F is their squared distance off the axes, for each SNP.
"""

import numpy as np

from pgsgate.core.limits import SMALLEST

_SECOND_COUSINS = 1 / 64  # their children's


def allele_products(copies: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """The product of a call's two standardized alleles, whose mean is F. A row for each variant."""
    p = frequency[:, None]
    return (copies * (copies - 1) / 2 - copies * p + p**2) / (p * (1 - p))


def least_inbreeding(estimate: np.ndarray, calls: np.ndarray | int) -> np.ndarray:
    """Two standard errors under the estimate. This is what is held against a limit."""
    return estimate - 2 / np.sqrt(np.maximum(calls, 1))


def top_inbreeding(least: np.ndarray) -> float:
    """The mean of a group's top hundredth, as a quantile would be one or two people's own value."""
    return float(np.sort(least)[-max(len(least) // 100, SMALLEST) :].mean())


def inbreeding_limit(top: float, variants: int) -> float:
    """About 1 in 250 of a group are over its `top`, and fewer over this."""
    return max(top, _SECOND_COUSINS + variants**-0.5)
