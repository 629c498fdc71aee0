"""People's genotypes less those expected of their ancestry, on the scale of Fst.

The product of two people's residuals is their coancestry: (Δp)² / p(1 − p), averaged over the
markers. For two of one population, that is about twice its Fst from the profiled people.
A distance is the square root of that.
"""

from dataclasses import dataclass

import numpy as np

from pgsgate.prediction.profile.expected import Expected
from pgsgate.prediction.profile.residual_kernel import add_products, scaled_residuals

_COMMON = 0.03  # p(1 − p): a rarer allele counts for less, so that one copy cannot move a person


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays are by marker."""

    frequencies: np.ndarray  # (subgroups, markers)
    variance: np.ndarray  # p(1 − p)
    scale: np.ndarray
    markers: float  # how many common and unlinked ones would show as much

    @classmethod
    def against(cls, expected: Expected, mix: np.ndarray, called: np.ndarray) -> "Residuals":
        """`mix` is the people's mean share of each subgroup, and `called` marks markers."""
        p = expected.frequencies
        variance = mix @ (p * (1 - p))
        weights = expected.autosomal * called / variance.clip(_COMMON)
        markers = max(float(weights @ variance), 1)
        scale = np.sqrt(weights / markers) / 2
        return cls(p.astype(np.float32, order="C"), variance, scale.astype(np.float32), markers)

    @property
    def common(self) -> np.ndarray:
        return (self.variance >= _COMMON) & (self.scale > 0)

    @property
    def error(self) -> float:
        """The standard error of one person's place along any one direction."""
        return float(np.sqrt(0.5 / self.markers))

    def of(self, calls: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(markers, people), as `calls` is. `shares` is (people, subgroups)."""
        found, by_subgroup = np.empty(calls.shape, np.float32), shares.T.astype("f4", order="C")
        calls = np.ascontiguousarray(calls)
        scaled_residuals(calls, self.frequencies, by_subgroup, self.scale, found)
        return found

    def along(self, axes: np.ndarray, calls: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """`axes @ self.of(calls, shares)`, without holding the residuals."""
        sums, by_subgroup = (
            np.zeros((len(axes), len(shares)), "f4"),
            shares.T.astype("f4", order="C"),
        )
        add_products(calls, self.frequencies, by_subgroup, axes * self.scale, sums)
        return sums
