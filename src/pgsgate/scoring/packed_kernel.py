"""Sums over hard calls that stay packed at two bits a sample.

The codes of two variants make a 4-bit index into a table of their summed values, and one vector
instruction looks up 32 or 64 of those. Its tables hold bytes, so the values become 36-bit integers
and are looked up in six digits of six bits: four digits then add up without overflowing a byte.
The unit is a power of ten, chosen for each batch of variants. It is under 1e-9 of the batch's
largest value, so weights of up to nine digits are summed without error.
"""

import math

import numpy as np

from pgsgate.parallel.jit import inner, kernel, leaf
from pgsgate.parallel.simd import (
    HALF_WIDTH,
    WIDTH,
    aligned_zeros,
    as_floats,
    load,
    load_some,
    lookup,
    prefetch,
    store,
    total,
    view,
    zeros,
)

_BATCH = 128  # variants between additions to the floating-point sums
_GROUP = 8  # variants whose digits are added as bytes
_TABLES = 4 * 6 * 16  # bytes of table for a group: pairs, digits, entries
_STRIDE = 16 * WIDTH + 64  # bytes of index for a group; the odd size spreads them over the cache

# Row k: how many of the two codes in each 4-bit number are k + 1.
_CODES_IN = np.array(
    [[(bits & 3 == code) + (bits >> 2 == code) for bits in range(16)] for code in (1, 2, 3)],
    np.uint8,
)


@kernel
def count_codes(packed: np.ndarray, mask: np.ndarray, counts: np.ndarray) -> None:
    """Add each variant's numbers of codes 1, 2 and 3 to `counts`, where `mask`'s bits are set."""
    variants, width = packed.shape
    tables = load(_CODES_IN, 0, 16), load(_CODES_IN, 16, 16), load(_CODES_IN, 32, 16)
    whole = width // WIDTH * WIDTH
    for variant in range(variants):
        row = variant * width
        # A step adds at most 4 to a byte.
        for first in range(0, width, 62 * WIDTH):
            found = (zeros(np.uint8, WIDTH), zeros(np.uint8, WIDTH), zeros(np.uint8, WIDTH))
            for at in range(first, min(first + 62 * WIDTH, whole), WIDTH):
                found = _counted(
                    found, tables, load(packed, row + at, WIDTH) & load(mask, at, WIDTH)
                )
            if whole < width <= first + 62 * WIDTH:
                codes = load_some(packed, row + whole, WIDTH) & load_some(mask, whole, WIDTH)
                found = _counted(found, tables, codes)
            counts[variant, 1] += total(found[0])
            counts[variant, 2] += total(found[1])
            counts[variant, 3] += total(found[2])


@inner
def _counted(found, tables, codes):  # type: ignore[no-untyped-def]
    low, high = codes & 15, codes >> 4
    return (
        found[0] + (lookup(tables[0], low) + lookup(tables[0], high)),
        found[1] + (lookup(tables[1], low) + lookup(tables[1], high)),
        found[2] + (lookup(tables[2], low) + lookup(tables[2], high)),
    )


@inner
def _fill_tables(values: np.ndarray, rows: np.ndarray, tables: np.ndarray) -> tuple[float, float]:
    """Write each pair's digits. The sum of the values is (sum of the digits + base) * unit."""
    widest = 1e-290
    for row in rows:
        for code in range(4):
            widest = max(widest, abs(values[row, code]))
    scale = 10.0 ** math.floor(math.log10((2**36 - 4) / (4 * widest)))
    base = 0
    whole, entries = np.empty((2, 4), np.int64), np.empty(16, np.int64)
    for pair in range(-(-len(rows) // _GROUP) * 4):
        for side in range(2):
            place, least = 2 * pair + side, 2**40
            for code in range(4):
                whole[side, code] = (
                    np.rint(values[rows[place], code] * scale) if place < len(rows) else 0
                )
                least = min(least, whole[side, code])
            for code in range(4):
                whole[side, code] -= least
            base += least
        for second in range(4):
            store(entries, 4 * second, load(whole, 0, 4) + whole[1, second])
        to = pair // 4 * _TABLES + pair % 4 * 16
        for digit in range(6):
            for entry in range(16):
                tables[np.uintp(to + digit * 64 + entry)] = entries[entry] >> 6 * digit & 63
    return float(base), 1 / scale


@leaf
def _fill_index(calls: np.ndarray, starts: np.ndarray, first: int, index: np.ndarray) -> None:
    """Write a tile's indices by group, sample within a byte, and pair."""
    for group in range(len(starts) // _GROUP):
        for pair in range(4):
            one = starts[np.uintp(_GROUP * group + 2 * pair)] + first
            other = starts[np.uintp(_GROUP * group + 2 * pair + 1)] + first
            # A batch has more rows than the processor can follow by itself.
            prefetch(calls, one + 2 * WIDTH)
            prefetch(calls, other + 2 * WIDTH)
            a = view(load(calls, one, WIDTH), np.uint16)
            b = view(load(calls, other, WIDTH), np.uint16)
            even, odd = a & 0x3333 | b << 2 & 0xCCCC, a >> 2 & 0x3333 | b & 0xCCCC
            to = group * _STRIDE + WIDTH * pair
            store(index, to, even & 0x0F0F)
            store(index, to + 4 * WIDTH, odd & 0x0F0F)
            store(index, to + 8 * WIDTH, even >> 4 & 0x0F0F)
            store(index, to + 12 * WIDTH, odd >> 4 & 0x0F0F)


@inner
def _digit(tables, at, a, b, c, d):  # type: ignore[no-untyped-def]
    first = lookup(load(tables, at, 16), a) + lookup(load(tables, at + 16, 16), b)
    second = lookup(load(tables, at + 32, 16), c) + lookup(load(tables, at + 48, 16), d)
    return view(first + second, np.uint16)


@inner
def _join(first, second, third, to, at):  # type: ignore[no-untyped-def]
    """Make numbers of three digits' sums: the even lanes' at `at`, and the odd lanes' after."""
    a, b, c = view(first, np.uint32), view(second, np.uint32), view(third, np.uint32)
    odd = (a >> 16) + (b >> 16 << 6) + (c >> 16 << 12)
    store(to, at, a + (b << 6) + (c << 12) - (odd << 16))
    store(to, at + HALF_WIDTH, odd)


@inner
def _three_digits(index, at, tables, table, groups, to, half):  # type: ignore[no-untyped-def]
    # Bytes are summed two to a lane, and the high ones again alone, which lets them be parted.
    both0 = both1 = both2 = high0 = high1 = high2 = zeros(np.uint16, HALF_WIDTH)
    for _ in range(groups):
        a, b = load(index, at, WIDTH), load(index, at + WIDTH, WIDTH)
        c, d = load(index, at + 2 * WIDTH, WIDTH), load(index, at + 3 * WIDTH, WIDTH)
        found = _digit(tables, table, a, b, c, d)
        both0, high0 = both0 + found, high0 + (found >> 8)
        found = _digit(tables, table + 64, a, b, c, d)
        both1, high1 = both1 + found, high1 + (found >> 8)
        found = _digit(tables, table + 128, a, b, c, d)
        both2, high2 = both2 + found, high2 + (found >> 8)
        at, table = at + _STRIDE, table + _TABLES
    _join(both0 - (high0 << 8), both1 - (high1 << 8), both2 - (high2 << 8), to, WIDTH * half)
    _join(high0, high1, high2, to, WIDTH * half + WIDTH // 4)


@inner
def _add_run(halves, at, base, unit, sums, to):  # type: ignore[no-untyped-def]
    for byte in range(4):
        low = as_floats(load(halves, at + byte * WIDTH // 4, 8))
        high = as_floats(load(halves, at + byte * WIDTH // 4 + WIDTH, 8))
        added = (high * 2.0**18 + low + base) * unit
        store(sums, to + 8 * byte, load(sums, to + 8 * byte, 8) + added)


@kernel
def add_values(
    packed: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    start_byte: int,
    stop_byte: int,
) -> None:
    """`sums[columns[c], i] += values[c, v, code of sample i at v]`, for each `v` in `rows`.

    Only the samples in those bytes of a row are summed. `start_byte` is a multiple of 32.
    `sums` is padded to runs of 128 samples, and sample 16a + 4b + c of a run is at 32c + 8b + a.
    """
    width = packed.shape[1]
    index = aligned_zeros(_BATCH // _GROUP * _STRIDE, np.uint8)
    tables = np.empty((len(columns), _BATCH // _GROUP * _TABLES), np.uint8)
    bases, units = np.empty(len(columns)), np.empty(len(columns))
    halves, room = aligned_zeros(2 * WIDTH, np.uint32), np.empty(_BATCH, np.int64)
    ends = np.empty((_BATCH, WIDTH), np.uint8)
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        groups = -(-len(batch) // _GROUP)
        for c in range(len(columns)):
            bases[c], units[c] = _fill_tables(values[c], batch, tables[c])
        # The tables give nothing for the rows that pad the last group.
        starts = room[: groups * _GROUP]
        for place in range(len(starts)):
            starts[place] = batch[min(place, len(batch) - 1)] * width
        for first in range(start_byte, stop_byte, WIDTH):
            if first + WIDTH > width:  # a whole tile could be read past the end of the calls
                for place in range(len(starts)):
                    store(ends, place * WIDTH, load_some(packed, starts[place] + first, WIDTH))
                    starts[place] = place * WIDTH
                _fill_index(ends, starts, 0, index)
            else:
                _fill_index(packed, starts, first, index)
            for c in range(len(columns)):
                table, to = c * tables.shape[1], columns[c] * sums.shape[1] + 4 * first
                for sample in range(4):  # within a byte
                    at = 4 * WIDTH * sample
                    for half in range(2):
                        _three_digits(index, at, tables, table + half * 192, groups, halves, half)
                    for run in range(WIDTH // 32):
                        if first + 32 * run < stop_byte:
                            place = to + 128 * run + 32 * sample
                            _add_run(halves, 8 * run, bases[c], units[c], sums, place)


@kernel
def put_in_sample_order(sums: np.ndarray) -> None:
    """One column's, from the order that `add_values` keeps them in."""
    run = np.empty(128, sums.dtype)
    for first in range(0, len(sums), 128):
        for place in range(128):
            run[place] = sums[np.uintp(first + place)]
        for sample in range(128):
            place = 32 * (sample & 3) + 8 * (sample >> 2 & 3) + (sample >> 4)
            sums[np.uintp(first + sample)] = run[np.uintp(place)]


@kernel
def lay_out(
    ends: np.ndarray, row: np.ndarray, values: np.ndarray, columns: np.ndarray, dense: np.ndarray
) -> None:
    """Add some columns' terms to `dense`, of shape (columns / lanes, rows, 4, lanes)."""
    lanes = dense.shape[3]
    for c, column in enumerate(columns):
        into, lane = dense[c // lanes], c % lanes
        for term in range(ends[column], ends[column + 1]):
            for code in range(4):
                into[row[term], code, lane] += values[term, code]


@kernel
def add_apart(
    packed: np.ndarray,
    ends: np.ndarray,
    row: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    start_byte: int,
    stop_byte: int,
) -> None:
    """As `add_values`, with each column's own terms: a catalogue's small scores share few rows."""
    dense, rows = np.zeros((1, len(packed), 4)), np.empty(len(packed), np.int64)
    owner = np.full(len(packed), -1)
    for c, column in enumerate(columns):
        count = 0
        for term in range(ends[column], ends[column + 1]):
            at = row[term]
            is_new = owner[at] != c
            if is_new:
                owner[at], rows[count], count = c, at, count + 1
            for code in range(4):
                dense[0, at, code] = values[term, code] + (0 if is_new else dense[0, at, code])
        add_values(packed, rows[:count], dense, columns[c : c + 1], sums, start_byte, stop_byte)
