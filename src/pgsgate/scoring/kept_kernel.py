"""Unpack the hard calls that were set aside."""

import numpy as np

from pgsgate.parallel.jit import kernel


@kernel
def unpack(
    packed: np.ndarray,
    places: np.ndarray,
    samples: np.ndarray,
    by_byte: np.ndarray,
    calls: np.ndarray,
) -> None:
    """Each of `places` is a row of `calls`, its row of `packed`, and its row of `by_byte`.

    `by_byte` holds the four calls of each packed byte, as one word.
    """
    people, start = len(samples), samples[0]
    in_a_row = start % 4 == 0
    for person in range(people):
        in_a_row &= samples[person] == start + person
    whole = people // 4 if in_a_row else 0
    for n in range(len(places)):
        row, own, table = calls[places[n, 0]], packed[places[n, 1]], by_byte[places[n, 2]]
        words, run = row[: 4 * whole].view(np.uint32), own[start // 4 :]
        for word in range(whole):
            words[word] = table[run[word]]
        for person in range(4 * whole, people):
            sample = np.uint64(samples[person])
            row[person] = table[own[sample >> np.uint64(2)]] >> 8 * np.int64(sample & np.uint64(3))
