"""Sums over float32 dosages, where NaN is a missing call."""

from typing import Any

import numpy as np

from pgsgate.parallel.jit import kernel
from pgsgate.scoring.block_values import BlockValues

_TILE = 2048  # samples whose sums stay in the cache across a block's variants
_UNIT = 2**29  # dosages are counted in integers, which add up the same in any order
i32: Any = np.int32


@kernel
def sum_called(
    dosage: np.ndarray, included: np.ndarray, called: np.ndarray, sums: np.ndarray
) -> None:
    """For each variant, the number of included samples with a call, and their dosages' sum."""
    for variant in range(len(dosage)):
        count = units = 0
        for first in range(0, len(included), _TILE):
            row, counts = dosage[variant, first : first + _TILE], included[first : first + _TILE]
            # Narrow sums let the compiler take more samples at a step.
            some = high = low = i32(0)
            for sample in range(len(row)):
                value = row[sample]
                counted = (value == value) & (counts[sample] != 0)
                value = value if counted else np.float32(0)
                some = i32(some + counted)
                high = i32(high + i32(value * np.float32(_UNIT >> 15)))
                low = i32(low + (i32(value * np.float32(_UNIT)) & 0x7FFF))
            count, units = count + some, units + (np.int64(high) << 15) + low
        called[variant], sums[variant] = count, units / _UNIT


def add_dosages(
    dosage: np.ndarray, one_copy: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums[c, i]` the expectation of `values[c, v]`: for 0, 1, 2 copies and no call."""
    terms = BlockValues.of(values).nonzero()
    add_terms(dosage, one_copy, terms.column, terms.row, terms.values, sums, 0, dosage.shape[1])


@kernel
def add_terms(
    dosage: np.ndarray,
    one_copy: np.ndarray,
    column: np.ndarray,
    variant: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """For some of the samples. `one_copy` is read only for values not linear in the copies."""
    for first in range(start, stop, _TILE):
        last = min(first + _TILE, stop)
        for term in range(len(values)):
            tile, row = sums[column[term], first:last], dosage[variant[term], first:last]
            none, one = values[term, 0], values[term, 1]
            two, missing = values[term, 2], values[term, 3]
            slope, dominance = (two - none) / 2, one - (none + two) / 2
            if dominance == 0:
                for i in range(len(row)):
                    tile[i] += none + slope * row[i] if row[i] == row[i] else missing
            else:
                chance = one_copy[variant[term], first:last]
                for i in range(len(row)):
                    value = none + slope * row[i] + dominance * chance[i]
                    tile[i] += value if row[i] == row[i] else missing
