"""Whether the weights, taken together, are on a scale that can be summed."""

import re

import numpy as np

from pgsgate.weights.faults import ZERO_WEIGHTS, Findings
from pgsgate.weights.table import WeightTable

_RATIO_TYPE = re.compile(r"(or|hr|rr|(odds|hazards?|risk)[ _]?ratios?)( ?\((or|hr|rr)\))?", re.I)

# Effects of real variants fall away by degrees, and no log odds ratio comes near 9.
_OUTLIER_GAP, _OUTLIER_FLOOR = 100, 9
_FEWEST_FOR_OUTLIERS = 20


def check_scale(table: WeightTable, findings: Findings) -> None:
    weight = table.column("weight")
    if np.isnan(weight).any():
        with np.errstate(invalid="ignore", over="ignore"):
            none, one, two = table.genotype_weights().T
            weight = np.where(np.isnan(weight), np.where(two == none, one, two) - none, weight)
    _check_outliers(weight, findings)
    weight = weight[np.isfinite(weight)]
    if not len(weight):
        return
    declared = table.header.get("weight_type", "")
    if not weight.any():
        findings.add(ZERO_WEIGHTS, "Every weight is zero.", column="weight")
    elif looks_like_ratios(weight, declared=bool(_RATIO_TYPE.fullmatch(declared))):
        findings.add(
            "unlogged-ratios",
            f"The weights look like odds or hazard ratios: none is negative, and their median is "
            f"{np.median(weight[weight > 0]):.3g}.",
            column="weight",
        )
    elif _RATIO_TYPE.fullmatch(declared):
        findings.add(
            "weight-type",
            f"The header says weight_type={declared}, but the weights run from {weight.min():.3g} "
            f"to {weight.max():.3g}, as logarithms do.",
            column="weight",
        )


def _check_outliers(weight: np.ndarray, findings: Findings) -> None:
    """Such as -999 for "missing", or 1.234 read as 1234. One of them would be the whole score."""
    size = np.abs(weight)
    if not (size >= _OUTLIER_FLOOR).any():
        return
    size[findings.rows_with("weight")] = 0
    ordered = np.sort(size[size > 0])
    top = ordered[len(ordered) * 3 // 4 :]
    gaps = np.flatnonzero((top[1:] >= _OUTLIER_FLOOR) & (top[1:] / _OUTLIER_GAP > top[:-1]))
    if len(ordered) >= _FEWEST_FOR_OUTLIERS and len(gaps):
        rest = top[gaps[0]]
        findings.add_rows(
            "outlier",
            "weight",
            size > rest,
            lambda row: f"The weight is {weight[row]:g}, and the rest are within ±{rest:.3g}.",
        )


def looks_like_ratios(weight: np.ndarray, *, declared: bool) -> bool:
    """Ratios are positive and crowd round 1.

    Betas turned to the risk allele are positive too, but crowd near 0. Allele counts and points
    are whole numbers. Fewer than three weights show nothing, unless the header calls them ratios.
    """
    if (weight < 0).any():
        return False
    weight = weight[weight > 0]
    median = np.median(weight)
    if declared:
        return bool(median > 0.7)
    near_one = ((weight > 0.6) & (weight < 2)).mean()
    whole = (weight == np.round(weight)).all()
    return bool(len(weight) >= 3 and not whole and 0.8 <= median <= 1.6 and near_one >= 0.7)
