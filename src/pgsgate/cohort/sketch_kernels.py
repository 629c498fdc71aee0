"""The two matrix products of a genotype sketch, on small integers.

A vector holds 16 or 32 of them, where it holds 8 floats: BLAS takes twice as long.
"""

import numpy as np

from pgsgate.parallel.jit import inner, kernel
from pgsgate.parallel.simd import load, paired_products, store, total, zeros

PEOPLE = 1024  # at a time, so that 64 products of up to 31 × 31 fill each of 16 lanes of 16 bits
ROWS = 4  # of waves: their number must be a multiple
_RUN = 64  # people whose dosages are in the fastest cache at once
_TILE = 16  # and rows of waves


@inner
def _plus(sums, slope, a, b, c, d):  # type: ignore[no-untyped-def]
    return sums[0] + a * slope, sums[1] + b * slope, sums[2] + c * slope, sums[3] + d * slope


@kernel
def fill_waves(
    slopes: np.ndarray, starts: np.ndarray, dosages: np.ndarray, wave: np.ndarray, waves: np.ndarray
) -> None:
    """`waves = wave[(starts + slopes @ dosages) % len(wave)]`, whose length is a power of two.

    The three are uint16, which wraps round. `dosages` has the shape (variants, `PEOPLE`).
    """
    phases, last = np.empty(2 * _RUN, np.uint16), np.uint16(len(wave) - 1)
    run, zero = np.empty((len(dosages), _RUN), np.uint16), zeros(np.uint16, 16)
    for first in range(0, PEOPLE, _RUN):
        for variant in range(len(dosages)):
            store(run, variant * _RUN, load(dosages, variant * PEOPLE + first, 64))
        for row in range(0, len(slopes), 2):
            start, other_start = zero + starts[row], zero + starts[row + 1]
            one = start, start, start, start
            other = other_start, other_start, other_start, other_start
            for variant in range(len(run)):
                at = variant * _RUN
                a, b = load(run, at, 16), load(run, at + 16, 16)
                c, d = load(run, at + 32, 16), load(run, at + 48, 16)
                one = _plus(one, slopes[row, variant], a, b, c, d)
                other = _plus(other, slopes[row + 1, variant], a, b, c, d)
            for n in range(4):
                store(phases, 16 * n, one[n] & last)
                store(phases, _RUN + 16 * n, other[n] & last)
            for n in range(2):
                to = waves[row + n, first : first + _RUN]
                for person in range(_RUN):
                    to[person] = wave[phases[n * _RUN + person]]


@inner
def _plus_products(sums, rows, at, other):  # type: ignore[no-untyped-def]
    return (
        sums[0] + paired_products(other, load(rows, at, 32)),
        sums[1] + paired_products(other, load(rows, at + PEOPLE, 32)),
        sums[2] + paired_products(other, load(rows, at + 2 * PEOPLE, 32)),
        sums[3] + paired_products(other, load(rows, at + 3 * PEOPLE, 32)),
    )


@kernel
def add_products(first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
    """`sums += first @ second.T`, for rows of `PEOPLE` bytes from 0 to 31."""
    zero = zeros(np.uint16, 16)
    for tile in range(0, len(second), _TILE):
        for row in range(0, len(first), 2):
            for column in range(tile, min(tile + _TILE, len(second)), ROWS):
                one = other = zero, zero, zero, zero
                for person in range(0, PEOPLE, 32):
                    own, at = row * PEOPLE + person, column * PEOPLE + person
                    one = _plus_products(one, second, at, load(first, own, 32))
                    other = _plus_products(other, second, at, load(first, own + PEOPLE, 32))
                for n in range(ROWS):
                    sums[row, column + n] += total(one[n])
                    sums[row + 1, column + n] += total(other[n])
