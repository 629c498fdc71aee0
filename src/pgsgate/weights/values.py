"""Weights as files give them: additive, ratios, dominant, recessive, or one for each genotype."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pgsgate.weights.cells import RoleCells, by_label
from pgsgate.weights.table import GENOTYPE_WEIGHTS

_ADDITIVE, _DOMINANT, _RECESSIVE = range(3)
_EFFECT_TYPES = {
    **dict.fromkeys(["", "additive", "add"], _ADDITIVE),
    **dict.fromkeys(["dominant", "is_dominant", "dom"], _DOMINANT),
    **dict.fromkeys(["recessive", "is_recessive", "rec"], _RECESSIVE),
}


def effect_type(label: str) -> int:
    """-1 for anything else, such as a covariate's row. REGENIE appends a method: `ADD-WGR`."""
    return _EFFECT_TYPES.get(label.partition("-wgr")[0], -1)


def dominant_and_recessive(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which of a WeightTable's rows are each."""
    none, one, two = (rows[name].to_numpy() for name in GENOTYPE_WEIGHTS)
    dominant = (none == 0) & (one == two)
    return dominant, (none == 0) & (one == 0) & ~dominant


def read_values(cells: RoleCells) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weight of each copy, and those of 0, 1 and 2 copies. Each row has one or the other."""
    weight = _weights(cells)
    by_genotype = [cells.decimals(role, "weight") for role in GENOTYPE_WEIGHTS]
    dominant, recessive = _inheritance(cells)
    given = np.zeros(len(weight), bool)
    for role, values in zip(GENOTYPE_WEIGHTS, by_genotype, strict=True):
        if role in cells:
            given |= ~np.isnan(values)
    if "weight" in cells and given.any():
        _compare_with_dosages(cells, weight, by_genotype, dominant, recessive)
    marked = (dominant | recessive) & ~given & np.isfinite(weight)
    if marked.any():
        by_genotype = [values.copy() for values in by_genotype]
        by_genotype[0][marked] = 0
        by_genotype[1][marked] = np.where(dominant, weight, 0)[marked]
        by_genotype[2][marked] = weight[marked]
    if (marked | given).any():
        weight = np.where(marked | given, np.nan, weight)
    return weight, by_genotype


def _compare_with_dosages(
    cells: RoleCells,
    weight: np.ndarray,
    by_genotype: list[np.ndarray],
    dominant: np.ndarray,
    recessive: np.ndarray,
) -> None:
    """Some Catalog files give a row both, and other tools then score `effect_weight`."""
    with np.errstate(all="ignore"):
        steps = np.diff(by_genotype, axis=0)
        slack = _rounding(weight) + 2 * np.min([_rounding(w) for w in by_genotype], axis=0)
        wanted = weight * np.array([~recessive, ~dominant])
        differs = (np.abs(steps - wanted) > slack + 0.001 + 0.01 * np.abs(weight)).any(axis=0)
    cells.findings.add_rows(
        "weight-type",
        "weight",
        differs,
        lambda row: (
            f"The weight is {weight[row]:g}, but the dosage weights, which come first, rise by "
            f"{steps[0, row]:.4g} and {steps[1, row]:.4g}. To score the weight instead, pass "
            f"--columns weight={cells.findings.columns['weight']}."
        ),
    )


def _inheritance(cells: RoleCells) -> tuple[np.ndarray, np.ndarray]:
    dominant, recessive = cells.flag("dominant"), cells.flag("recessive")
    for role in filter(cells.__contains__, ("effect_type", "test", "model")):
        kind = by_label(cells.labels(role), effect_type)
        if role != "model" or (kind > _ADDITIVE).any():
            cells.reject("inheritance", role, kind < 0, "is not additive, dominant or recessive")
        dominant, recessive = dominant | (kind == _DOMINANT), recessive | (kind == _RECESSIVE)
    cells.findings.add_rows(
        "inheritance",
        "dominant",
        dominant & recessive,
        lambda _row: "The row is both dominant and recessive.",
    )
    return dominant, recessive


def _weights(cells: RoleCells) -> np.ndarray:
    if "ratio" in cells and "weight" not in cells:
        cells.findings.columns["weight"] = cells.findings.columns["ratio"]
        return _logged(replace(cells, cells={"weight": cells.cells["ratio"]}))
    weight = cells.decimals("weight", "weight")
    if "ratio" in cells:
        _compare_with_ratios(cells, weight)
    return weight


def _ratios(cells: RoleCells, role: str, code: str) -> np.ndarray:
    ratio = cells.decimals(role, code)
    cells.reject(code, role, ratio <= 0, "is not a ratio, which is above zero")
    return np.where(ratio > 0, ratio, np.nan)


def _logged(cells: RoleCells) -> np.ndarray:
    ratio = _ratios(cells, "weight", "weight")
    if (ratio > 0).sum() >= 3 and (median := np.nanmedian(ratio)) < 0.5:
        problem = f"These ratios have a median of {median:.2g}, and look like logarithms."
        cells.findings.add("weight-type", problem, column="weight")
    return np.log(ratio)


def _compare_with_ratios(cells: RoleCells, weight: np.ndarray) -> None:
    ratio = _ratios(cells, "ratio", "ratio-mismatch")
    logged = np.log(ratio)
    with np.errstate(all="ignore"):
        slack = _rounding(ratio) / ratio + _rounding(weight) + 0.001 + 0.01 * np.abs(logged)
        differs = np.isfinite(weight) & (np.abs(weight - logged) > slack)
    cells.findings.add_rows(
        "ratio-mismatch",
        "weight",
        differs,
        lambda row: (
            f"The weight is {weight[row]:g}, but the logarithm of "
            f"{cells.findings.columns['ratio']} {ratio[row]:g} is {logged[row]:.4g}."
        ),
    )


def _rounding(values: np.ndarray) -> np.ndarray:
    """A little over half a unit in the last decimal place that each value was written with."""
    error = np.zeros(len(values))
    for places in (3, 2, 1):
        error[np.round(values, places) == values] = 0.55 * 10.0**-places
    return error
