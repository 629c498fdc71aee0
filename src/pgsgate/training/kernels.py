"""Sums over people on packed genotypes.

`words` is uint64, one row a variant: two bits a person, lowest first, holding the copies of the
counted allele, or 3 for a missing call. It, and anything indexed by person, is padded to whole
`LINE`s. `steps` is uint8, shape (variants, people), for dosages.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pgsgate.parallel.jit import kernel
from pgsgate.parallel.simd import lowest_bit

WIDTH = 16  # columns in a panel: one cache line of float32
LINE = 256  # people in one cache line of calls
_LOW_BITS = np.uint64(0x5555555555555555)
_ONE = np.uint64(1)
_PANEL_ROW = ir.VectorType(ir.FloatType(), WIDTH)


@kernel
def recode(packed: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """Copy bytes of calls, with each two-bit code c replaced by codes[c]."""
    c0, c1, c2, c3 = codes
    for variant in range(len(packed)):
        source, target = packed[variant], out[variant]
        for at in range(len(source)):
            low, high = source[at] & 0x55, (source[at] >> 1) & 0x55
            both = low & high
            neither = (low | high) ^ 0x55
            target[at] = neither * c0 + (low ^ both) * c1 + (high ^ both) * c2 + both * c3


@kernel
def compress(words: np.ndarray, plan: np.ndarray, out: np.ndarray) -> None:
    """Copy some people's calls onto zeros, a word at a time, by `Subset.plan`."""
    last = np.uint64(out.shape[1] - 1)
    for variant in range(len(words)):
        source, target = words[variant], out[variant]
        for at in range(len(plan)):
            calls = source[at] & plan[at, 0]
            for step in range(1, 6):
                moving = calls & plan[at, step]
                calls = calls ^ moving | moving >> np.uint64(1 << step)
            word, bit = plan[at, 6] >> np.uint64(6), plan[at, 6] & np.uint64(63)
            target[word] |= calls << bit
            target[min(word + _ONE, last)] |= calls >> _ONE >> (np.uint64(63) - bit)


def _row(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _PANEL_ROW.as_pointer()), [index])


# numba unrolls loops of 16 and then leaves them scalar, so the intrinsics are written as vectors.
@intrinsic
def _fill_pair(_: Any, table: Any, pair: Any, values: Any, panel: Any, person: Any) -> Any:
    """table[16 × pair + a + 4b] = values[a] × panel[person] + values[b] × panel[person + 1]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(argument: int, start: Any, offset: int) -> Any:
            index = builder.add(start, start.type(offset))
            return _row(context, builder, signature.args[argument], args[argument], index)

        zero, first = args[1].type(0), builder.mul(args[1], args[1].type(16))
        counted = [builder.load(row(2, zero, code), align=4) for code in range(4)]
        two = [builder.load(row(3, args[4], offset), align=4) for offset in range(2)]
        a, b = ([builder.fmul(value, theirs) for value in counted] for theirs in two)
        for entry in range(16):
            builder.store(builder.fadd(a[entry & 3], b[entry >> 2]), row(0, first, entry), align=4)

    return types.void(table, types.intp, values, panel, types.intp), generate


@intrinsic
def _add_word(_: Any, sums: Any, variant: Any, table: Any, word: Any) -> Any:
    """sums[variant] += Σ table[16 × pair + the pair's four bits], over a word's 16 pairs."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        number, terms = args[3].type, []
        for pair in range(16):
            bits = builder.and_(builder.lshr(args[3], number(4 * pair)), number(15))
            index = builder.add(bits, number(16 * pair))
            entry = _row(context, builder, signature.args[2], args[2], index)
            terms.append(builder.load(entry, align=4))
        while len(terms) > 1:
            terms = [builder.fadd(*two) for two in zip(terms[::2], terms[1::2], strict=True)]
        total = _row(context, builder, signature.args[0], args[0], args[1])
        builder.store(builder.fadd(builder.load(total, align=4), terms[0]), total, align=4)

    return types.void(sums, types.intp, table, types.uint64), generate


@kernel
def panel_sums(words: np.ndarray, values: np.ndarray, panel: np.ndarray, out: np.ndarray) -> None:
    """out[variant, j] += Σ values[call, j] × panel[person, j], for `WIDTH` columns at once.

    Two people's calls index a table of what they add, which every variant shares.
    """
    table = np.empty((256, WIDTH), np.float32)
    sums = np.zeros((len(words), WIDTH), np.float32)
    for at in range(words.shape[1]):
        for pair in range(16):
            _fill_pair(table, pair, values, panel, 32 * at + 2 * pair)
        for variant in range(len(words)):
            _add_word(sums, variant, table, words[variant, at])
        if at % 64 == 63 or at == words.shape[1] - 1:  # before float32 loses digits
            for variant in range(len(words)):
                for column in range(WIDTH):
                    out[variant, column] += sums[variant, column]
                    sums[variant, column] = 0


@kernel
def missing_sums(words: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """out[variant] += Σ columns[person], over the people whose call is missing."""
    for variant in range(len(words)):
        for at in range(words.shape[1]):
            missing = words[variant, at] & (words[variant, at] >> _ONE) & _LOW_BITS
            while missing:
                person = 32 * at + (lowest_bit(np.int64(missing)) >> 1)
                for column in range(out.shape[1]):  # `columns` is padded, and `out` is not
                    out[variant, column] += columns[person, column]
                missing &= missing - _ONE


@kernel
def missing_by_person(words: np.ndarray, out: np.ndarray) -> None:
    for variant in range(len(words)):
        for at in range(words.shape[1]):
            missing = words[variant, at] & (words[variant, at] >> _ONE) & _LOW_BITS
            while missing:
                out[32 * at + (lowest_bit(np.int64(missing)) >> 1)] += 1
                missing &= missing - _ONE


@intrinsic
def _add_line(
    _: Any, sums: Any, words: Any, line: Any, residual: Any, first: Any, fill: Any
) -> Any:
    """sums[j] += Σ count × residual[first + slot, j], over the 16 slots of a line's j-th uint32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(argument: int, index: Any) -> Any:
            return _row(context, builder, signature.args[argument], args[argument], index)

        lanes, zero = ir.VectorType(ir.IntType(32), WIDTH), args[2].type(0)
        calls = builder.bitcast(builder.load(row(1, args[2]), align=4), lanes)
        totals = [builder.load(row(0, zero), align=4), _PANEL_ROW(None)]
        fill = builder.insert_element(_PANEL_ROW(None), args[5], zero)
        fill = builder.shuffle_vector(fill, fill, lanes(None))
        for slot in range(16):
            codes = builder.and_(builder.lshr(calls, lanes([2 * slot] * WIDTH)), lanes([3] * WIDTH))
            theirs = builder.load(row(3, builder.add(args[4], zero.type(slot))), align=4)
            missing = builder.icmp_unsigned("==", codes, lanes([3] * WIDTH))
            counts = builder.select(missing, fill, builder.sitofp(codes, _PANEL_ROW))
            term = builder.fmul(counts, theirs, flags=["fast"])
            totals[slot % 2] = builder.fadd(totals[slot % 2], term, flags=["fast"])
        builder.store(builder.fadd(*totals), row(0, zero), align=4)

    return types.void(sums, words, types.intp, residual, types.intp, types.float32), generate


@kernel
def packed_dot(words: np.ndarray, fill: np.ndarray, residual: np.ndarray, out: np.ndarray) -> None:
    """out[variant] += Σ count × residual[person], with fill[variant] for a missing call.

    Both are float32. `residual` has shape (lines, 16, 16), with each `LINE` of people transposed.
    """
    lines, sums = len(residual), np.empty(WIDTH, np.float32)
    for batch in range(0, len(words), 8):
        for start in range(0, lines, 16):  # 16 kB of residuals, which stay in the first cache
            for variant in range(batch, min(batch + 8, len(words))):
                sums[:], mean = 0, fill[variant]
                for line in range(start, min(start + 16, lines)):
                    _add_line(sums, words, variant * lines + line, residual, 16 * line, mean)
                out[variant] += sums.sum()


@kernel
def steps_dot(steps: np.ndarray, fill: np.ndarray, residual: np.ndarray, out: np.ndarray) -> None:
    """out[variant] = Σ steps × residual[person], with fill[variant] in place of 255."""
    sums = np.empty(LINE)  # many, since one running sum could not become a vector
    for variant in range(len(steps)):
        mean, sums[:] = fill[variant], 0
        for first in range(0, len(residual), LINE):
            row, theirs = steps[variant, first : first + LINE], residual[first : first + LINE]
            for at in range(len(row)):
                sums[at] += (mean if row[at] == 255 else np.float64(row[at])) * theirs[at]
        out[variant] = sums.sum()


@kernel
def steps_score(steps: np.ndarray, fill: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out[person] += Σ steps × weights[variant], with fill[variant] in place of 255."""
    for variant in range(len(steps)):
        row, mean, weight = steps[variant], fill[variant], weights[variant]
        for person in range(len(row)):
            out[person] += (mean if row[person] == 255 else np.float64(row[person])) * weight
