"""A quick test that passes every wanted record and few others."""

import numpy as np

from pgsgate.parallel.jit import kernel, leaf

SEMICOLON = ord(";")


@leaf
def passes_position(position: int, positions: np.ndarray) -> bool:
    """`positions` has a bit for each remainder of a position, lowest bits first."""
    return positions[np.uintp(position >> 3 & len(positions) - 1)] >> (position & 7) & 1 != 0


@kernel
def mark_positions(wanted: np.ndarray, positions: np.ndarray) -> None:
    for position in wanted:
        positions[np.uintp(position >> 3 & len(positions) - 1)] |= 1 << (position & 7)


@leaf
def _hash(text: np.ndarray, start: int, stop: int) -> int:
    value = 0
    for at in range(start, stop):
        value = (value * 1_000_003 + text[at]) & 0x3FFFFFFFFF
    return value


@kernel
def mark_ids(text: np.ndarray, offsets: np.ndarray, ids: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        ids[_hash(text, offsets[row], offsets[row + 1]) & (len(ids) - 1)] = True


@leaf
def passes_id(text: np.ndarray, start: int, stop: int, ids: np.ndarray) -> bool:
    """Whether the ID, or one of a list such as `rs1;rs2`, may be wanted."""
    mask = len(ids) - 1
    if ids[_hash(text, start, stop) & mask]:
        return True
    first = start
    for at in range(start, stop):
        if text[at] == SEMICOLON:
            if ids[_hash(text, first, at) & mask]:
                return True
            first = at + 1
    return first > start and ids[_hash(text, first, stop) & mask]


@kernel
def sift_ids(text: np.ndarray, offsets: np.ndarray, ids: np.ndarray, passed: np.ndarray) -> None:
    for row in range(len(passed)):
        passed[row] |= passes_id(text, offsets[row], offsets[row + 1], ids)
