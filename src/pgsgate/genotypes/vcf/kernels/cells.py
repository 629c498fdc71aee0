"""Turn the sample columns of VCF lines into dosages.

A line holds few distinct cells, so a short cell is parsed once and then looked up by its bytes.
"""

from typing import NamedTuple

import numpy as np

from pgsgate.genotypes.kernel_tools import u
from pgsgate.genotypes.number_kernels import COLON, read_numbers
from pgsgate.genotypes.vcf.kernels.calls import (
    BAD_DS,
    BAD_GP,
    BAD_GT,
    BAD_HDS,
    CELL_COUNT,
    MAX_PLOIDY,
    NO_FIELD,
    SOUND,
    judge_call,
)
from pgsgate.genotypes.vcf.kernels.fields import SPACE, TAB, read_alleles, read_layout
from pgsgate.genotypes.vcf.kernels.scan import line_end
from pgsgate.parallel.jit import kernel, leaf
from pgsgate.parallel.simd import LANES, count_bits, lowest_bit, places_of, word_at

# The text must be followed by this many readable bytes.
PADDING = 2 * LANES
MEMO_BITS, MEMO_CELL = 14, 16
BATCH_CELLS = 1024
MAX_VALUES = 1 << 15
LOW_WORD = np.array([(1 << 8 * n) - 1 if n < 8 else -1 for n in range(MEMO_CELL + 1)])
HIGH_WORD = np.concatenate([np.zeros(8, np.int64), LOW_WORD[:9]])


class Workspace(NamedTuple):
    memo: np.ndarray  # fours: a cell's two words, its length and context, and its result
    ends: np.ndarray
    unknown: np.ndarray
    results: np.ndarray
    pairs: np.ndarray  # the same memory: each result is a dosage and the chance of one copy
    calls: np.ndarray
    ds: np.ndarray
    gp: np.ndarray
    hds: np.ndarray


def new_workspace() -> Workspace:
    memo = np.zeros(4 << MEMO_BITS, np.int64)
    ends, unknown, results = np.empty((3, BATCH_CELLS + 2 * LANES), np.int64)
    calls, lists = np.empty(MAX_PLOIDY, np.int64), np.empty((3, MAX_VALUES))
    return Workspace(memo, ends, unknown, results, results.view(np.float32), calls, *lists)


@leaf
def _list_tabs(text: np.ndarray, at: int, stop: int, ends: np.ndarray) -> tuple[int, int]:
    """Note where the next cells end, from `ends[1]` on. Returns where to go on, and a count."""
    count = 0
    while at <= stop and count < BATCH_CELLS:
        tabs = places_of(text, at, TAB)
        if stop - at < LANES:
            tabs = tabs & (1 << stop - at) - 1 | 1 << stop - at
        found, place = count_bits(tabs), count
        while place < count + found:
            # A fixed number of steps is quicker than a branch that cannot be foreseen.
            for step in range(12):
                ends[u(place + step + 1)] = at + lowest_bit(tabs)
                tabs &= tabs - 1
            place += 12
        count += found
        at += LANES
    return at, count


@leaf
def _parse_cell(
    text: np.ndarray,
    at: int,
    stop: int,
    fields: tuple[int, int, int, int],
    allele: int,
    alleles: int,
    may_be_haploid: bool,
    needs_gp: bool,
    work: Workspace,
) -> tuple[int, float, float]:
    if at == stop:
        return CELL_COUNT, np.nan, np.nan
    calls, ds, gp, hds = work.calls, work.ds, work.gp, work.hds
    n_calls = n_ds = n_gp = n_hds = 0
    needs_all = needs_gp or (may_be_haploid and fields[3] >= 0)
    for field in range(max(fields[0], fields[1], fields[2], fields[3]) + 1):
        # Trailing fields may be left out, and GP and HDS add nothing to a diploid call with DS.
        if at >= stop or (n_ds and n_calls == 2 and min(calls[0], calls[1]) >= 0 and not needs_all):
            break
        if field == fields[0]:
            at, n_calls = read_alleles(text, at, stop, calls)
        elif field == fields[1]:
            at, n_ds = read_numbers(text, at, stop, ds, False)
        elif field == fields[2]:
            at, n_gp = read_numbers(text, at, stop, gp, False)
        elif field == fields[3]:
            at, n_hds = read_numbers(text, at, stop, hds, True)
        else:
            while at < stop and text[u(at)] != COLON:
                at += 1
        if n_hds < 0:
            return BAD_HDS, np.nan, np.nan
        if min(n_calls, n_ds, n_gp) < 0:
            return BAD_GT if n_calls < 0 else BAD_DS if n_ds < 0 else BAD_GP, np.nan, np.nan
        at += 1
    return judge_call(
        calls, n_calls, ds, n_ds, gp, n_gp, hds, n_hds, allele, alleles, may_be_haploid
    )


@leaf
def _key(text: np.ndarray, start: int, end: int, context: int) -> tuple[int, int, int, np.uint64]:
    """A cell's two words, its tag, and where its row of the memo starts."""
    length = end - start
    low = word_at(text, start) & LOW_WORD[u(min(length, MEMO_CELL))]
    high = word_at(text, start + 8) & HIGH_WORD[u(min(length, MEMO_CELL))]
    # Each word is mixed by itself: added first, cells that differ in two digits would collide.
    mixed = u(low + context) * u(0x9E3779B97F4A7C15) ^ u(high) * u(0xD6E8FEB86659FD93)
    tag = context + length if length <= MEMO_CELL else -1
    return low, high, tag, u(4) * (mixed >> u(64 - MEMO_BITS))


@leaf
def _recall(
    text: np.ndarray,
    ends: np.ndarray,
    count: int,
    context: int,
    memo: np.ndarray,
    results: np.ndarray,
    unknown: np.ndarray,
) -> int:
    """Look up a batch of cells, and list those that are not in the memo."""
    missed = 0
    for cell in range(count):
        low, high, tag, slot = _key(text, ends[u(cell)] + 1, ends[u(cell + 1)], context)
        results[u(cell)] = memo[slot + u(3)]
        if (memo[slot] ^ low) | (memo[slot + u(1)] ^ high) | (memo[slot + u(2)] ^ tag):
            unknown[u(missed)] = cell
            missed += 1
    return missed


@leaf
def _parse_line(
    text: np.ndarray,
    at: int,
    allele: int,
    haploid: bool,
    work: Workspace,
    dosage: np.ndarray,
    one_copy: np.ndarray,
) -> int:
    memo, ends, results, pairs = work.memo, work.ends, work.results, work.pairs
    stop = line_end(text, at)
    while stop > at and text[stop - 1] <= SPACE:
        stop -= 1
    at, alleles, fields = read_layout(text, at, stop)
    gt_at, ds_at, gp_at, hds_at = fields
    if at < 0 or not 0 < allele < max(alleles, 2) < MAX_VALUES:
        return CELL_COUNT
    if not 0 <= max(gt_at, ds_at, gp_at, hds_at) < 63:
        return NO_FIELD
    # Everything besides its bytes that a cell's meaning depends on.
    context = (gt_at + 1) << 18 | (ds_at + 1) << 12 | (gp_at + 1) << 6 | hds_at + 1
    context = (((context << 15 | alleles) << 15 | allele) << 1 | haploid) << 5
    needs_gp = len(one_copy) > 0
    ends[0], sample = at - 1, 0
    while at <= stop:
        at, count = _list_tabs(text, at, stop, ends)
        if sample + count > len(dosage):
            return CELL_COUNT
        for rank in range(_recall(text, ends, count, context, memo, results, work.unknown)):
            cell = work.unknown[u(rank)]
            start, end = ends[u(cell)] + 1, ends[u(cell + 1)]
            status, pairs[u(2 * cell)], pairs[u(2 * cell + 1)] = _parse_cell(
                text, start, end, fields, allele, alleles, haploid, needs_gp, work
            )
            if status != SOUND:
                return status
            low, high, tag, slot = _key(text, start, end, context)
            if tag > 0:
                memo[slot], memo[slot + u(1)], memo[slot + u(2)] = low, high, tag
                memo[slot + u(3)] = results[u(cell)]
        for cell in range(count):
            dosage[u(sample + cell)] = pairs[u(2 * cell)]
        for cell in range(count * needs_gp):
            one_copy[u(sample + cell)] = pairs[u(2 * cell + 1)]
        ends[0], sample = ends[count], sample + count
    return SOUND if sample == len(dosage) else CELL_COUNT


@kernel
def parse_lines(
    text: np.ndarray,
    starts: np.ndarray,
    alleles: np.ndarray,
    may_be_haploid: np.ndarray,
    work: Workspace,
    dosage: np.ndarray,
    one_copy: np.ndarray,
) -> tuple[int, int]:
    """Fill a row for each line, which must have its line end. Returns a status and its row."""
    for row, start in enumerate(starts):
        status = _parse_line(
            text, start, alleles[row], may_be_haploid[row], work, dosage[row], one_copy[row]
        )
        if status != SOUND:
            return status, row
    return SOUND, 0
