"""Many columns of sums over hard calls: a matrix product, with four variants in each step.

A sample's codes at four variants make one byte, which picks a row of eight columns' summed values
from a table. One addition of vectors so stands for 32 products, and a missing call or a dominant
row costs nothing more.
"""

import numpy as np

from pgsgate.parallel.jit import inner, kernel
from pgsgate.parallel.simd import aligned_zeros, load, load_some, store, view

LANES = 8  # columns that are summed at once: one line of the cache
BATCH = 32  # variants between additions to the sums; their tables' usual rows fit the fastest cache
_TABLE = (256 + 7) * LANES  # the odd size spreads the tables' usual rows over the cache
_TILE = 2048  # bytes of each variant: enough samples to repay filling the tables


@inner
def _fill_index(
    packed: np.ndarray, rows: np.ndarray, first: int, last: int, index: np.ndarray
) -> None:
    """A row of bytes for every four variants: sample 4b + c of a run of 128 is at 32c + b."""
    width, final = packed.shape[1], len(rows) - 1
    for group in range(len(index)):
        # The values are 0 for the rows that pad the last batch.
        one, two = rows[min(4 * group, final)] * width, rows[min(4 * group + 1, final)] * width
        three = rows[min(4 * group + 2, final)] * width
        four = rows[min(4 * group + 3, final)] * width
        for at in range(first, last, 32):
            a = view(load_some(packed, one + at, 32), np.uint16)
            b = view(load_some(packed, two + at, 32), np.uint16)
            c = view(load_some(packed, three + at, 32), np.uint16)
            d = view(load_some(packed, four + at, 32), np.uint16)
            even, odd = a & 0x3333 | b << 2 & 0xCCCC, a >> 2 & 0x3333 | b & 0xCCCC
            even2, odd2 = c & 0x3333 | d << 2 & 0xCCCC, c >> 2 & 0x3333 | d & 0xCCCC
            to = group * index.shape[1] + 4 * (at - first)
            store(index, to, even & 0x0F0F | even2 << 4 & 0xF0F0)
            store(index, to + 32, odd & 0x0F0F | odd2 << 4 & 0xF0F0)
            store(index, to + 64, even >> 4 & 0x0F0F | even2 & 0xF0F0)
            store(index, to + 96, odd >> 4 & 0x0F0F | odd2 & 0xF0F0)


@inner
def _fill_tables(values: np.ndarray, start: int, tables: np.ndarray) -> None:
    for group in range(BATCH // 4):
        at = (start + 4 * group) * 4 * LANES
        for high in range(16):
            later = load(values, at + (8 + (high & 3)) * LANES, LANES)
            later = later + load(values, at + (12 + (high >> 2)) * LANES, LANES)
            for second in range(4):
                three = later + load(values, at + (4 + second) * LANES, LANES)
                to = group * _TABLE + (16 * high + 4 * second) * LANES
                for code in range(4):
                    store(tables, to + code * LANES, three + load(values, at + code * LANES, LANES))


@inner
def _two_groups(tables, index, group, place):  # type: ignore[no-untyped-def]
    one = load(tables, group * _TABLE + index[group, place] * LANES, LANES)
    return one + load(tables, (group + 1) * _TABLE + index[group + 1, place] * LANES, LANES)


@kernel
def add_wide(
    packed: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    start_byte: int,
    stop_byte: int,
) -> None:
    """`sums[columns[8k + c], i] += values[k, v, code of sample i at rows[v], c]`.

    `values` has zeros up to a whole `BATCH` of variants. `sums` and the bytes are as
    `add_values` has them. `values` and `sums` are both float64, or both int64.
    """
    width = stop_byte - start_byte
    size = -(-width // (32 * -(-width // _TILE))) * 32
    index = np.empty((values.shape[1] // 4, 4 * size + 64), np.uint8)  # spread over the cache
    tables = aligned_zeros(BATCH // 4 * _TABLE, sums.dtype)
    added = aligned_zeros(4 * size * LANES, sums.dtype)
    for first in range(start_byte, stop_byte, size):
        last = min(first + size, stop_byte)
        places = -(-(last - first) // 32) * 128
        _fill_index(packed, rows, first, last, index)
        for k in range(len(values)):
            added[:] = 0
            for start in range(0, values.shape[1], BATCH):
                _fill_tables(values[k], start, tables)
                batch = index[start // 4 :]
                for place in range(np.uintp(places)):
                    early = _two_groups(tables, batch, 0, place) + _two_groups(
                        tables, batch, 2, place
                    )
                    late = _two_groups(tables, batch, 4, place) + _two_groups(
                        tables, batch, 6, place
                    )
                    to = np.intp(place) * LANES
                    store(added, to, load(added, to, LANES) + (early + late))
            for run in range(0, places, 256):
                for c, column in enumerate(columns[k * LANES : (k + 1) * LANES]):
                    into = sums[column, 4 * first :]
                    for at in range(run, min(run + 256, places), 32):
                        for n in range(32):
                            source = at + (n >> 3) + 4 * (n & 7)
                            into[np.uintp(at + n)] += added[np.uintp(source * LANES + c)]
