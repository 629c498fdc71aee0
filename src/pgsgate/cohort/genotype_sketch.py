"""How many people two cohorts share, from their genotypes at about a hundred variants.

Each person's dosages give a pattern of many thousand numbers: random Fourier features (Rahimi and
Recht 2007). A few missing calls change it little, and two people's patterns are uncorrelated. A
sketch is the signs of everyone's patterns added up. Another cohort's sum correlates with those
signs in proportion to the people who are in both.

The arithmetic is on whole numbers, so every machine makes the same sketch.
"""

import hashlib
import math
from functools import partial

import numpy as np

from pgsgate.cohort.sketch_kernels import PEOPLE, ROWS, add_products, fill_waves
from pgsgate.parallel.workers import each_on_threads, thread_count

PER_COPY = 20  # dosages are in twentieths of a copy
_TURN = 8192  # phases in a full circle
_HEIGHT = 15  # of a wave, which the kernels take raised by as much
_WAVE = (np.rint(_HEIGHT * np.cos(np.arange(_TURN) * 2 * np.pi / _TURN)) + _HEIGHT).astype(np.uint8)
_WIDEST = _TURN // (2 * PER_COPY)  # at which one copy more or less changes the whole pattern
# Strangers' patterns are alike by e^-x ÷ the people sketched. At the least x, that is lost in the
# noise even when summed over a biobank. The usual x leaves room for ancestry and linkage.
_LEAST_APART, _APART = 10, 13

_MOST_THREADS = 8  # each holds 30 MB

_SIGNS_A_PERSON = 32  # more would show less overlap, and more about one person
_MOST_WORK = 1.3e11  # people × signs: a few seconds
_MOST_SIDE = 1024
_ENOUGH_SIDE = 320  # to see 5% of a cohort that is as large as the sketched one

_SURE = 4.5  # standard errors: strangers come this close three times in a million
_POWER = 1.65  # and so many more are exceeded 19 times in 20


def bandwidth_for(dosages: np.ndarray, sketched: int) -> int | None:
    """The least that tells strangers apart, as it is the least upset by missing calls.

    `dosages` is variants × people, of unlinked variants. None if they are too few.
    """
    gaps = np.abs(np.diff(dosages.astype(np.int16), axis=1))
    possible = np.arange(2 * PER_COPY + 1)
    shares = np.array([np.bincount(row, minlength=len(possible)) / len(row) for row in gaps])
    widths = np.arange(1, _WIDEST + 1)
    alike = np.sinc(np.outer(possible, 2 * widths + 1) / _TURN) ** 2
    apart = -np.log(shares.reshape(-1, len(possible)) @ alike).sum(axis=0) - math.log(sketched)
    if apart.max() < _LEAST_APART:
        return None
    return int(widths[apart >= min(_APART, apart.max())][0])


def signs_of(dosages: np.ndarray, seed: str, bandwidth: int, threads: int | None = 1) -> bytes:
    people = dosages.shape[1]
    wanted = min(_SIGNS_A_PERSON * people, _MOST_WORK / people)
    side = min(8 * math.ceil(math.sqrt(wanted) / 8), _MOST_SIDE)
    return np.packbits(_summed(dosages, seed, bandwidth, side, threads) > 0).tobytes()


def shared_people(
    signs: bytes,
    sketched: int,
    dosages: np.ndarray,
    missing: np.ndarray,
    seed: str,
    bandwidth: int,
    threads: int | None = 1,
) -> tuple[float, float]:
    """About how many of these people are among the `sketched`, and the fewest that would show.

    The first is 0 unless chance is ruled out. `missing` is each person's share of filled-in calls.
    """
    stored, people = math.isqrt(8 * len(signs)), dosages.shape[1]
    side = min(stored, math.ceil(_ENOUGH_SIDE * math.sqrt(max(sketched / people, 1))))
    bits = np.unpackbits(np.frombuffer(signs, np.uint8)).reshape(stored, stored)[:side, :side]
    sums = _summed(dosages, seed, bandwidth, side, threads)
    z = float((sums * (2.0 * bits - 1)).sum() / math.sqrt((sums**2).sum()))
    # A call that is filled in with the mean is half as far off as a stranger's.
    likeness = float(np.exp(-(_APART + math.log(sketched)) / 2 * missing).mean())
    z_a_person = likeness * side * math.sqrt(2 / math.pi / (sketched * people))
    shared = min(z / z_a_person, sketched, people) if z > _SURE else 0
    return shared, (_SURE + _POWER) / z_a_person


def _summed(
    dosages: np.ndarray, seed: str, bandwidth: int, side: int, threads: int | None
) -> np.ndarray:
    """A pattern is the outer product of two sets of waves, so the sum is one matrix product."""
    rows = -(-side // ROWS) * ROWS  # a smaller side gets the first of a larger one's waves
    shape = rows, 2, len(dosages) + 1
    stream = hashlib.shake_128(seed.encode()).digest(4 * math.prod(shape))
    drawn = np.frombuffer(stream, "<u4").reshape(shape).transpose(1, 0, 2).reshape(2 * rows, -1)
    slopes = (drawn[:, 1:] % (2 * bandwidth + 1)).astype(np.uint16) - np.uint16(bandwidth)
    starts = (drawn[:, 0] % _TURN).astype(np.uint16)
    parts = min(thread_count(threads), _MOST_THREADS, -(-dosages.shape[1] // PEOPLE))
    people = np.array_split(dosages, parts, axis=1)
    with each_on_threads(partial(_sum_of_patterns, slopes, starts), people, parts) as sums:
        return np.asarray(sum(sums), float)[:side, :side]


def _sum_of_patterns(slopes: np.ndarray, starts: np.ndarray, dosages: np.ndarray) -> np.ndarray:
    rows, block = len(slopes) // 2, np.zeros((len(dosages), PEOPLE), np.uint16)
    waves = np.empty((2 * rows, PEOPLE), np.uint8)
    products, sums = np.zeros((rows, rows), np.int64), np.zeros(2 * rows, np.int64)
    for first in range(0, dosages.shape[1], PEOPLE):
        people = min(PEOPLE, dosages.shape[1] - first)
        block[:, :people] = dosages[:, first : first + people]
        fill_waves(slopes, starts, block, _WAVE, waves)
        waves[:, people:] = 0
        add_products(waves[:rows], waves[rows:], products)
        sums += waves.sum(axis=1, dtype=np.uint16)
    return products - _HEIGHT * (sums[:rows, None] + sums[rows:] - _HEIGHT * dosages.shape[1])
