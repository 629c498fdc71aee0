"""Wright's F against the allele frequencies that a person's PCs predict.

Someone of an ancestry that the PCs miss can fall anywhere on them, but is more homozygous than that
place predicts. So is a child of relatives. F is their squared distance off the axes, for each SNP.

A stranger may also have more of the alleles that are minor, or rare, in the people behind the PCs.
That depends on how the file's SNPs were chosen: another ancestry has fewer of the alleles that
arose in this one. So a clear excess is added to F, and a lack is not taken off it.
"""

import numpy as np
import pandas as pd

from pgsgate.core.limits import SMALLEST

_SECOND_COUSINS = 1 / 64  # their children's
_EXCESS_WEIGHT = 0.5  # False calls add minor alleles, so an excess counts for less than F does.


def allele_products(copies: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """The product of a call's two standardized alleles, whose mean is F. A row for each variant."""
    p = frequency[:, None]
    return (copies * (copies - 1) / 2 - copies * p + p**2) / (p * (1 - p))


def standardized(copies: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """The minor allele's copies, in SDs from their mean. A row for each variant."""
    p = frequency[:, None]
    return np.sign(0.5 - p) * (copies - 2 * p) / np.sqrt(2 * p * (1 - p))


def on_the_pcs(loadings: pd.DataFrame) -> np.ndarray:
    """By row: whether it has a weight on some PC. The others are the rare alleles."""
    return np.asarray(loadings.filter(regex=r"^pc\d+$").to_numpy().any(axis=1))


def allele_excess(total: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """What is added to F, from the sum of `standardized` calls."""
    return _EXCESS_WEIGHT * np.maximum(least_inbreeding(total / np.maximum(calls, 1), calls), 0)


def least_inbreeding(estimate: np.ndarray, calls: np.ndarray | int) -> np.ndarray:
    """Two standard errors under the estimate. This is what is held against a limit."""
    return estimate - 2 / np.sqrt(np.maximum(calls, 1))


def top_inbreeding(least: np.ndarray) -> float:
    """The mean of a group's top hundredth, as a quantile would be one or two people's own value."""
    return float(np.sort(least)[-max(len(least) // 100, SMALLEST) :].mean())


def inbreeding_limit(top: float, variants: int) -> float:
    """About 1 in 250 of a group are over its `top`, and 1 in 1,000 over this, were F normal."""
    error = float(variants**-0.5)
    return max(top + error / 2, _SECOND_COUSINS + error)
