"""Rows of tab-separated text, byte for byte as Arrow writes them, several times as fast."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from pgsgate.parallel.jit import kernel, leaf
from pgsgate.parallel.simd import leading_zeros, load, put_word, store

_TAB, _NEWLINE, _MINUS, _POINT, _ZERO, _E = b"\t\n-.0e"
_NUMBER = 26  # bytes of the widest, with its tab
_STEP = 32  # bytes that are copied at once, and so may be written past a cell's end
_POWERS = np.array([float(10**n) for n in range(23)])  # those that a float holds exactly
_WHOLE_POWERS = 10 ** np.arange(19)
_EMPTY = -1  # in place of a number's decimal places
_STAGGER = 8  # so that the columns' cells do not all fall in one set of the cache
_EIGHT_ZEROS = 0x3030303030303030
_PADDING = np.zeros(_STEP, np.uint8)  # so that a whole step can be read from any cell
_TRUTHS = pa.array(["false", "true"])


def joined_rows(columns: list[pa.Array]) -> np.ndarray:
    """No cell may need quotes."""
    # A cell is two numbers: a decimal's digits and places, or a text's start and size.
    cells = np.empty((len(columns), 2, len(columns[0]) + _STAGGER), np.int64)
    is_text, room = np.zeros(len(columns), bool), _STEP
    texts: list[np.ndarray] = []
    for place, column in enumerate(columns):
        first, second = cells[place, :, : len(column)]
        if _fill_decimals(column, first, second):
            room += _NUMBER * len(column)
            continue
        text, starts, second[:] = _located_text(column)
        first[:], is_text[place] = starts, True
        first += sum(map(len, texts))
        texts.append(text)
        room += int(second.sum()) + len(column)
    rows = np.empty(room, np.uint8)
    return rows[: _join(cells, len(columns[0]), is_text, np.concatenate([*texts, _PADDING]), rows)]


def _fill_decimals(column: pa.Array, digits: np.ndarray, places: np.ndarray) -> bool:
    """False unless the column holds numbers, all of 15 digits at most. Arrow spells the rest."""
    if column.type == pa.int64() and not column.null_count:
        digits[:], places[:] = column.to_numpy(), 0
        return bool(digits.min() > -(10**15) and digits.max() < 10**15)
    if column.type not in (pa.float64(), pa.int64()):
        return False
    values = np.array(column.to_numpy(zero_copy_only=False), np.float64)
    return bool(_as_decimals(values, digits, places) == column.null_count)


def _located_text(column: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_spelled`, with each of a column's labels spelled once."""
    if column.type == pa.bool_():
        column = pa.DictionaryArray.from_arrays(column.cast(pa.int8()), _TRUTHS, safe=False)
    if not pa.types.is_dictionary(column.type):
        return _spelled(column)
    text, starts, sizes = _spelled(column.dictionary)
    label = column.indices
    if label.null_count:
        label = label.cast(pa.int32()).fill_null(len(sizes))
    at = label.to_numpy().astype(np.intp)
    return text, np.append(starts, 0)[at], np.append(sizes, 0)[at]


def _spelled(column: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' text, and each one's start and size in it."""
    text = column.cast(pa.string())
    text = text.fill_null("") if text.null_count else text
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1]
    own = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
    return own, ends[:-1] - ends[0], ends[1:] - ends[:-1]


@kernel
def _as_decimals(values: np.ndarray, digits: np.ndarray, places: np.ndarray) -> int:
    """Each value as `digits / 10**places`. Returns the number of NaNs, or -1 if one does not fit.

    No two decimals of 15 digits give the same float, so one that gives it back is its shortest.
    """
    empty, usual = 0, 0  # the places that did for the last value mostly do for the next
    for row in range(np.uintp(len(values))):
        value = values[row]
        scaled = np.rint(value * _POWERS[np.uintp(usual)])
        if (
            0 < abs(value) < 1e9
            and abs(scaled) < 1e15
            and scaled / _POWERS[np.uintp(usual)] == value
        ):
            digits[row], places[row] = _without_zeros(np.int64(scaled), usual)
        elif value != value:
            places[row], empty = _EMPTY, empty + 1
        elif not abs(value) < 1e9 or (value == 0 and math.copysign(1, value) < 0):
            return -1
        elif value == 0:
            digits[row] = places[row] = 0
        else:
            most = 14 if abs(value) >= 1 else 22
            while abs(value) * _POWERS[most] >= 1e15:
                most -= 1
            scaled = np.rint(value * _POWERS[most])
            if scaled / _POWERS[most] != value:
                return -1
            digits[row], usual = _without_zeros(np.int64(scaled), most)
            places[row] = usual
    return empty


@leaf
def _without_zeros(number: int, places: int) -> tuple[int, int]:
    size = abs(number)
    while places > 0 and _over(size, 10) * 10 == size:
        size, places = _over(size, 10), places - 1
    return size if number > 0 else -size, places


@leaf
def _over(number: int, divisor: int) -> Any:
    """`//` for a number that is not negative, which spares the test for one that is."""
    return np.int64(np.uint64(number) // np.uint64(divisor))


@leaf
def _eight_digits(number: int) -> int:
    """As text in one word, the first digit lowest. Each step halves every lane at once."""
    high = number * 109_951_163 >> 40  # number // 10_000
    fours = high | number - 10_000 * high << 32
    high = fours * 10_486 >> 20 & 0x0000007F0000007F
    twos = high | fours - 100 * high << 16
    high = twos * 103 >> 10 & 0x000F000F000F000F
    return (high | twos - 10 * high << 8) + _EIGHT_ZEROS


@leaf
def _write_digits(number: int, count: int, text: np.ndarray, at: int) -> int:
    """With zeros in front, up to `count`. Up to seven bytes after them are overwritten."""
    end = at + count
    if count > 16:
        put_word(text, at, _EIGHT_ZEROS)
        at, count = end - 16, 16
    if count > 8:
        high = _over(number, 10**8)
        put_word(text, at, _eight_digits(high) >> 8 * (16 - count))
        at, count, number = end - 8, 8, number - high * 10**8
    put_word(text, at, _eight_digits(number) >> 8 * (8 - count))
    return end


@leaf
def _write_decimal(number: int, count: int, places: int, text: np.ndarray, at: int) -> int:
    """`number` has `count` digits, and a point goes before the last `places`."""
    if not places:
        return _write_digits(number, count, text, at)
    power = _WHOLE_POWERS[np.uintp(min(places, 18))]
    whole = _over(number, power)
    if whole < 10:
        text[np.uintp(at)], at = _ZERO + whole, at + 1
    else:
        at = _write_digits(whole, count - places, text, at)
    text[np.uintp(at)] = _POINT
    return _write_digits(number - whole * power, places, text, at + 1)


@leaf
def _write_number(digits: int, places: int, text: np.ndarray, at: int) -> int:
    text[np.uintp(at)] = _MINUS
    at, number = at + (digits < 0), abs(digits)
    count = (64 - leading_zeros(number | 1)) * 1233 >> 12  # 1233 / 4096 is log10(2)
    count += (number | 1) >= _WHOLE_POWERS[np.uintp(count)]
    exponent = places + 1 - count
    at = _write_decimal(number, count, places if exponent <= 6 else count - 1, text, at)
    if exponent <= 6:
        return at
    text[at], text[at + 1] = _E, _MINUS
    return _write_digits(exponent, 1 + (exponent > 9), text, at + 2)


@kernel
def _join(
    cells: np.ndarray, rows: int, is_text: np.ndarray, texts: np.ndarray, joined: np.ndarray
) -> int:
    at = 0
    for row in range(np.uintp(rows)):
        for column in range(np.uintp(len(cells))):
            first, second = cells[column, 0, row], cells[column, 1, row]
            if is_text[column]:
                store(joined, at, load(texts, first, 32))
                for done in range(_STEP, second, _STEP):
                    store(joined, at + done, load(texts, first + done, 32))
                at += second
            elif second != _EMPTY:
                at = _write_number(first, second, joined, at)
            joined[np.uintp(at)] = _TAB
            at += 1
        joined[np.uintp(at - 1)] = _NEWLINE
    return at
