"""The hard calls of .pgen records, straight to packed rows or to lists.

pgenlib's Python interface unpacks every call to a byte, which takes longer than scoring it, and
holds the index of the whole file in memory for each thread.
Every length and sample number comes from the file, so each is checked before it is used.
"""

from typing import Any

import numpy as np

from pgsgate.genotypes.kernel_tools import number_at, u, wide
from pgsgate.parallel.jit import kernel, leaf
from pgsgate.parallel.simd import load, store, widen

_GROUP = 64  # entries of a list of differences that share one absolute sample number


@leaf
def read_list(
    record: np.ndarray, samples: int, coded: bool, entries: np.ndarray, row: Any = None
) -> Any:
    """Write a list's entries as sample << 2 | code, or else patch a packed `row` with them.

    Returns their number, and the list's bytes or -1.
    """
    size, at, count = len(record), 0, 0
    while True:
        if at == size or at == 5:
            return 0, -1
        count |= (record[at] & 127) << 7 * at
        at += 1
        if record[at - 1] < 128:
            break
    if count == 0:
        return 0, at
    groups = -(-count // _GROUP)
    # As pgenlib writes it. The specification has 256 samples, and 65,536, take a byte less.
    number_bytes = 1 + (samples >= 1 << 8) + (samples >= 1 << 16) + (samples >= 1 << 24)
    firsts = at
    codes = firsts + groups * number_bytes + groups - 1
    at = codes + coded * -(-count // 4)
    if at > size or count > len(entries):
        return 0, -1
    sample = -1
    for group in range(groups):
        before, sample = sample, number_at(record, firsts + group * number_bytes, number_bytes)
        entry, last = group * _GROUP, min(group * _GROUP + _GROUP, count)
        while True:
            if not before < sample < samples:
                return 0, -1
            code = record[u(codes + (entry >> 2))] >> 2 * (entry & 3) & 3 if coded else 0
            if row is None:
                entries[u(entry)] = sample << 2 | code
            else:
                byte, shift = u(sample >> 2), 2 * (sample & 3)
                row[byte] = row[byte] & ~(3 << shift) | code << shift
            entry += 1
            if entry == last:
                break
            before, shift, part = sample, 0, 128
            if at + 1 < size:
                # Gaps of one byte and of two are about as common, so no branch chooses.
                low, high = wide(record[u(at)]), wide(record[u(at + 1)])
                has_two = low >> 7
                part, shift, at = high * has_two, 14, at + 1 + has_two
                sample += low & 127 | (part & 127) << 7
            while part >= 128:
                if at == size or shift > 28:
                    return 0, -1
                part = wide(record[u(at)])
                sample += (part & 127) << shift
                at, shift = at + 1, shift + 7
    return count, at


@leaf
def _expand(
    record: np.ndarray, coding: int, samples: int, entries: np.ndarray, row: np.ndarray
) -> int:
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
        for at in range(width):
            row[at] = (coding - 4) * 0x55
    _, patched = read_list(record[used:], samples, True, entries, row)
    return -1 if patched < 0 else used + patched


@leaf
def _spread(bits: Any) -> Any:
    """Eight bits, moved to the even places of sixteen: of one number, or of each in a vector."""
    bits = (bits | bits << 4) & 0x0F0F
    bits = (bits | bits << 2) & 0x3333
    return (bits | bits << 1) & 0x5555


@kernel
def decode(raw: np.ndarray, tasks: np.ndarray, entries: np.ndarray, packed: np.ndarray) -> int:
    """Fill rows of `packed`. Returns the first row that is corrupt, or -1.

    A task is a row, then the start in `raw`, size and kind of its record and of the one it builds
    on. Its start and size are moved on to the record's further tracks. `entries` is room for one
    number a sample. Codes 0 to 2 are copies of the first ALT, and 3 is missing.
    """
    samples = len(entries)
    for task in tasks:
        number, start, size, kind = task[0], task[1], task[2], task[3]
        row, coding = packed[number], kind & 7
        used = _expand(raw[task[4] : task[4] + task[5]], task[6] & 7, samples, entries, row)
        if used >= 0 and (coding == 2 or coding == 3):
            _, used = read_list(raw[start : start + size], samples, True, entries, row)
        # Only a record with further tracks may have bytes left over.
        if used < 0 or (kind < 8 and used != size):
            return number
        task[1], task[2] = start + used, size - used
        if coding == 3:
            for at in range(len(row)):
                row[at] ^= (~row[at] & 0x55) << 1
    return -1


@kernel
def list_rare(
    raw: np.ndarray, tasks: np.ndarray, samples: int, ends: np.ndarray, entries: np.ndarray
) -> int:
    """List records of coding 4 or 6, each a start, size and kind. Returns a corrupt one, or -1."""
    for row, task in enumerate(tasks):
        record = raw[task[0] : task[0] + task[1]]
        count, used = read_list(record, samples, True, entries[ends[row] :])
        if used < 0 or (task[2] < 8 and used != task[1]):
            return row
        ends[row + 1] = ends[row] + count
    return -1


@kernel
def pack(calls: np.ndarray, row: np.ndarray) -> None:
    """Pack four calls to a byte, from pgenlib's bytes: 0 to 2, and -9, whose low bits are 3."""
    for at in range(len(row)):
        four = calls[at] & 0x03030303
        row[at] = four | four >> 6 | four >> 12 | four >> 18
