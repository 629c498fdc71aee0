"""Turn the sample columns of VCF lines into dosages.

A line holds few distinct cells, so a short cell is parsed once and then looked up by its bytes.
"""

import numpy as np
from numba import njit

from pgsgate.genotypes.vcf_bytes import LANES, count_bits, lowest_bit, places_of, word_at
from pgsgate.genotypes.vcf_call_kernels import (
    BAD_DS,
    BAD_GP,
    BAD_GT,
    CELL_COUNT,
    MAX_PLOIDY,
    NO_FIELD,
    SOUND,
    judge_call,
)

TAB, NEWLINE, RETURN, COLON, COMMA, POINT, SLASH, BAR, PLUS, MINUS, ZERO = b"\t\n\r:,./|+-0"
GT, DS, GP = (int.from_bytes(key, "little") for key in (b"GT", b"DS", b"GP"))
NAN = int.from_bytes(b"nan", "little")
# The text must be followed by this many readable bytes.
PADDING = 2 * LANES
MEMO_BITS, MEMO_CELL = 14, 16
BATCH_CELLS = 1024
MAX_VALUES = 1 << 15
TENS = 10.0 ** np.arange(309)
LOW_WORD = np.array([(1 << 8 * n) - 1 if n < 8 else -1 for n in range(MEMO_CELL + 1)])
HIGH_WORD = np.concatenate([np.zeros(8, np.int64), LOW_WORD[:9]])
u = np.uint64  # an unsigned index spares numba's test for a negative one


def new_memo() -> np.ndarray:
    """Each row: a cell's two words, its length and context, and two float32 results."""
    return np.zeros((1 << MEMO_BITS, 4), np.int64)


@njit(nogil=True, cache=True, inline="always")
def _digits(text: np.ndarray, at: int, value: float) -> tuple[int, float]:
    while ZERO <= text[u(at)] <= ZERO + 9:
        value = 10 * value + (text[u(at)] - ZERO)
        at += 1
    return at, value


@njit(nogil=True, cache=True, inline="always")
def _numbers(text: np.ndarray, at: int, stop: int, values: np.ndarray) -> tuple[int, int]:
    """Where a list of decimals ends, and their count: 0 if one is missing, -1 if unreadable."""
    count, missing = 0, False
    while True:
        first = at
        sign = -1.0 if text[u(at)] == MINUS else 1.0
        at += text[u(at)] == MINUS or text[u(at)] == PLUS
        start = at
        at, value = _digits(text, at, 0.0)
        digits, power = at - start, 0
        if text[u(at)] == POINT:
            start = at + 1
            at, value = _digits(text, start, value)
            digits, power = digits + at - start, start - at
        if not digits:
            if (word_at(text, at) | 0x202020) & 0xFFFFFF == NAN:
                at += 3
            elif at > first and (at > first + 1 or text[u(first)] != POINT):
                return at, -1
            missing = True
        elif text[u(at)] | 0x20 == ord("e"):
            lower = text[u(at + 1)] == MINUS
            start = at + 1 + (lower or text[u(at + 1)] == PLUS)
            at, exponent = _digits(text, start, 0.0)
            if at == start:
                return at, -1
            power += int(min(exponent, 999.0)) * (-1 if lower else 1)
        if count == len(values) or digits >= len(TENS):
            return at, -1
        scale = TENS[min(abs(power), len(TENS) - 1)]
        values[count] = sign * (value / scale if power < 0 else value * scale)
        count += 1
        if at >= stop or text[u(at)] == COLON:
            return at, 0 if missing else count
        if text[u(at)] != COMMA:
            return at, -1
        at += 1


@njit(nogil=True, cache=True, inline="always")
def _alleles(text: np.ndarray, at: int, stop: int, calls: np.ndarray) -> tuple[int, int]:
    """Where a GT ends, and its ploidy, or -1 if it is unreadable."""
    at += text[u(at)] == SLASH or text[u(at)] == BAR  # VCF 4.4 may phase the first allele too
    for place in range(MAX_PLOIDY):
        start = at
        at, allele = _digits(text, at, 0.0)
        calls[place] = min(allele, 1e9)
        if at == start:
            if text[u(at)] != POINT:
                break
            calls[place] = -1
            at += 1
        if at >= stop or text[u(at)] == COLON:
            return at, place + 1
        if text[u(at)] != SLASH and text[u(at)] != BAR:
            break
        at += 1
    return at, -1


@njit(nogil=True, cache=True, inline="always")
def _layout(text: np.ndarray, at: int, stop: int) -> tuple[int, int, int, int, int]:
    """Where the samples start, the number of alleles, and the places of GT, DS and GP, or -1."""
    column, alleles = 0, 2
    while at < stop and column < 8:
        column += text[u(at)] == TAB
        alleles += column == 4 and text[u(at)] == COMMA
        at += 1
    gt = ds = gp = -1
    field, start = 0, at
    while at < stop:
        byte = text[u(at)]
        at += 1
        if byte == COLON or byte == TAB:  # noqa: SIM109
            key = word_at(text, start) & 0xFFFF if at == start + 3 else 0
            gt = field if key == GT else gt
            ds = field if key == DS else ds
            gp = field if key == GP else gp
            field, start = field + 1, at
            if byte == TAB:
                return at, alleles, gt, ds, gp
    return -1, alleles, gt, ds, gp


@njit(nogil=True, cache=True, inline="always")
def _list_tabs(text: np.ndarray, at: int, stop: int, ends: np.ndarray) -> tuple[int, int]:
    """Note where the next cells end. Returns where to go on, and their number."""
    count = 0
    while at <= stop and count < BATCH_CELLS:
        tabs = places_of(text, at, TAB)
        if stop - at < LANES:
            tabs = tabs & (1 << stop - at) - 1 | 1 << stop - at
        found, place = count_bits(tabs), count
        while place < count + found:
            # A fixed number of steps is quicker than a branch that cannot be foreseen.
            for step in range(12):
                ends[u(place + step)] = at + lowest_bit(tabs)
                tabs &= tabs - 1
            place += 12
        count += found
        at += LANES
    return at, count


@njit(nogil=True, cache=True, error_model="numpy")
def _parse_cell(
    text: np.ndarray,
    at: int,
    stop: int,
    fields: tuple[int, int, int],
    allele: int,
    alleles: int,
    may_be_haploid: bool,
    calls: np.ndarray,
    ds: np.ndarray,
    gp: np.ndarray,
) -> tuple[int, float, float]:
    if at == stop:
        return CELL_COUNT, np.nan, np.nan
    n_calls = n_ds = n_gp = 0
    for field in range(max(fields[0], fields[1], fields[2]) + 1):
        if at >= stop:
            break  # trailing fields may be left out
        if field == fields[0]:
            at, n_calls = _alleles(text, at, stop, calls)
        elif field == fields[1]:
            at, n_ds = _numbers(text, at, stop, ds)
        elif field == fields[2]:
            at, n_gp = _numbers(text, at, stop, gp)
        else:
            while at < stop and text[u(at)] != COLON:
                at += 1
        if min(n_calls, n_ds, n_gp) < 0:
            return BAD_GT if n_calls < 0 else BAD_DS if n_ds < 0 else BAD_GP, np.nan, np.nan
        at += 1
    return judge_call(calls, n_calls, ds, n_ds, gp, n_gp, allele, alleles, may_be_haploid)


@njit(nogil=True, cache=True)
def parse_lines(
    text: np.ndarray,
    starts: np.ndarray,
    wanted_alleles: np.ndarray,
    may_be_haploid: np.ndarray,
    memo: np.ndarray,
    dosage: np.ndarray,
    heterozygous: np.ndarray,
) -> tuple[int, int]:
    """Fill a row for each line, which must have its line end. Returns a status and its row."""
    samples = dosage.shape[1]
    ends = np.empty(BATCH_CELLS + 2 * LANES, np.int64)
    calls, ds, gp = np.empty(MAX_PLOIDY, np.int64), np.empty(MAX_VALUES), np.empty(MAX_VALUES)
    keys = memo.reshape(-1)
    results = keys.view(np.float32)
    for row in range(len(starts)):
        stop = starts[row]
        while not places_of(text, stop, NEWLINE):
            stop += LANES
        stop += lowest_bit(places_of(text, stop, NEWLINE))
        while stop > starts[row] and (text[stop - 1] == RETURN or text[stop - 1] == TAB):
            stop -= 1
        start, alleles, gt_at, ds_at, gp_at = _layout(text, starts[row], stop)
        allele, haploid = np.int64(wanted_alleles[row]), may_be_haploid[row]
        last_field = max(gt_at, ds_at, gp_at)
        if start < 0 or not 0 < allele < alleles < MAX_VALUES:
            return CELL_COUNT, row
        if not 0 <= last_field < 255:
            return NO_FIELD, row
        # Everything besides its bytes that a cell's meaning depends on.
        context = (gt_at + 1) << 16 | (ds_at + 1) << 8 | gp_at + 1
        context = (((context << 15 | alleles) << 15 | allele) << 1 | haploid) << 5
        out, one_copy = dosage[row], heterozygous[row]
        at, sample = start, 0
        while at <= stop:
            at, count = _list_tabs(text, at, stop, ends)
            if sample + count > samples:
                return CELL_COUNT, row
            for cell in range(count):
                end = ends[u(cell)]
                length = min(end - start, MEMO_CELL)
                low = word_at(text, start) & LOW_WORD[u(length)]
                high = word_at(text, start + 8) & HIGH_WORD[u(length)]
                mixed = u(low + 0x2545F491 * high + context) * u(0x9E3779B97F4A7C15)
                slot = u(4) * (mixed >> u(64 - MEMO_BITS))
                tag = context + end - start if end - start <= MEMO_CELL else -1
                if (keys[slot] ^ low) | (keys[slot + u(1)] ^ high) | (keys[slot + u(2)] ^ tag):
                    status, value, single = _parse_cell(
                        text, start, end, (gt_at, ds_at, gp_at), allele, alleles, haploid,
                        calls, ds, gp,
                    )  # fmt: skip
                    if status != SOUND:
                        return status, row
                    keys[slot], keys[slot + u(1)], keys[slot + u(2)] = low, high, max(tag, 0)
                    results[u(2) * slot + u(6)], results[u(2) * slot + u(7)] = value, single
                out[u(sample + cell)] = results[u(2) * slot + u(6)]
                if len(one_copy):
                    one_copy[u(sample + cell)] = results[u(2) * slot + u(7)]
                start = end + 1
            sample += count
        if sample != samples:
            return CELL_COUNT, row
    return SOUND, 0
