"""The hard calls of .pgen records, straight to packed rows.

pgenlib's Python interface unpacks every call to a byte, which takes longer than scoring it.
Every length and sample number comes from the file, so each is checked before it is used.
"""

from typing import Any

import numpy as np

from pgsgate.genotypes.dosage_jit import wide
from pgsgate.parallel.jit import inner, kernel
from pgsgate.parallel.simd import load, store, widen

_GROUP = 64  # entries of a list of differences that share one absolute sample number


@inner
def _patch(record: np.ndarray, samples: int, row: np.ndarray) -> int:
    """Apply a list of (sample, code) differences. Returns its size in bytes, or -1 if corrupt."""
    size, at, entries = len(record), 0, 0
    while True:
        if at == size or at == 5:
            return -1
        entries |= (record[at] & 127) << 7 * at
        at += 1
        if record[at - 1] < 128:
            break
    if entries == 0:
        return at
    groups = -(-entries // _GROUP)
    number_bytes = 1 + (samples >= 1 << 8) + (samples >= 1 << 16) + (samples >= 1 << 24)
    firsts = at
    codes = firsts + groups * number_bytes + groups - 1
    at = codes + -(-entries // 4)
    if at > size:
        return -1
    for group in range(groups):
        sample = 0
        for place in range(number_bytes):
            sample |= wide(record[firsts + group * number_bytes + place]) << 8 * place
        entry, last = group * _GROUP, min(group * _GROUP + _GROUP, entries)
        while True:
            if sample >= samples:
                return -1
            # Unsigned indices spare numba's test for negative ones.
            code = record[np.uintp(codes + (entry >> 2))] >> 2 * (entry & 3) & 3
            byte, shift = np.uintp(sample >> 2), 2 * (sample & 3)
            row[byte] = row[byte] & ~(3 << shift) | code << shift
            entry += 1
            if entry == last:
                break
            shift, part = 0, 128
            while part >= 128:
                if at == size or shift > 28:
                    return -1
                part = wide(record[np.uintp(at)])
                sample += (part & 127) << shift
                at, shift = at + 1, shift + 7
    return at


@inner
def _expand(record: np.ndarray, coding: int, samples: int, row: np.ndarray) -> int:
    """Write a record that stands alone. Returns the bytes that it used, or -1 if corrupt."""
    width = len(row)
    if coding == 0:
        if len(record) < width:
            return -1
        for at in range(width):
            row[at] = record[at]
        return width
    used = 0
    if coding == 1:
        # One bit a sample chooses between the two commonest codes.
        used = 1 + -(-samples // 8)
        if len(record) < used:
            return -1
        lower, step = record[0] >> 2, record[0] & 3
        if step == 0 or lower + step > 3:
            return -1
        whole = width // 64 * 64
        for at in range(0, whole, 64):
            bits = widen(load(record, 1 + at // 2, 32), np.uint16)
            store(row, at, _spread(bits) * step + lower * 0x5555)
        for at in range(whole, width):
            row[at] = _spread(record[1 + at // 2] >> at % 2 * 4 & 15) * step + lower * 0x55
    elif coding == 5:
        return -1
    else:
        row[:] = (coding - 4) * 0x55
    patched = _patch(record[used:], samples, row)
    return -1 if patched < 0 else used + patched


@inner
def _spread(bits: Any) -> Any:
    """Eight bits, moved to the even places of sixteen: of one number, or of each in a vector."""
    bits = (bits | bits << 4) & 0x0F0F
    bits = (bits | bits << 2) & 0x3333
    return (bits | bits << 1) & 0x5555


@kernel
def decode(raw: np.ndarray, tasks: np.ndarray, samples: int, packed: np.ndarray) -> int:
    """Fill rows of `packed`. Returns the first row that is corrupt, or -1.

    A task is a row, then the start in `raw`, size and kind of its record and of the one it builds
    on. Codes 0 to 2 are copies of the first ALT, and 3 is missing.
    """
    for task in tasks:
        number, start, size, kind = task[0], task[1], task[2], task[3]
        row, coding = packed[number], kind & 7
        used = _expand(raw[task[4] : task[4] + task[5]], task[6] & 7, samples, row)
        if used >= 0 and (coding == 2 or coding == 3):
            used = _patch(raw[start : start + size], samples, row)
        # Only a record with further tracks may have bytes left over.
        if used < 0 or (kind < 8 and used != size):
            return number
        if coding == 3:
            for at in range(len(row)):
                row[at] ^= (~row[at] & 0x55) << 1
    return -1


@kernel
def pack(calls: np.ndarray, row: np.ndarray) -> None:
    """Pack four calls to a byte, from pgenlib's bytes: 0 to 2, and -9, whose low bits are 3."""
    for at in range(len(row)):
        four = calls[at] & 0x03030303
        row[at] = four | four >> 6 | four >> 12 | four >> 18


@kernel
def mark_missing(dosage: np.ndarray) -> bool:
    """Turn pgenlib's -9 into NaN. Returns whether every other dosage is from 0 to 2."""
    wrong = 0
    for at in range(len(dosage)):
        wrong += dosage[at] > 2
        dosage[at] = dosage[at] if dosage[at] >= 0 else np.float32(np.nan)
    return wrong == 0
