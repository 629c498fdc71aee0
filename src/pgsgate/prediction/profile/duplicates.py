"""Samples with the same genotypes, found by sorting rather than by comparing every pair."""

from functools import reduce

import numpy as np

from pgsgate.core.arrays import stable_order
from pgsgate.prediction.profile.expected import Expected
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

DUPLICATED = "the same genotypes as another sample in the batch"

_MOST_MARKERS, _IN_BAND = 256, 16
_FEWEST_MARKERS = 60  # independent ones, at which brothers and sisters differ at about 40%
_COMMON = 0.15
_MOST_DIFFERENT = 0.05
_NEIGHBOURS = 2
_LOW_BITS = 0x55555555  # of each genotype


def telling_markers(expected: Expected, scored: np.ndarray) -> np.ndarray:
    """The common and unlinked ones, or none if they could not tell relatives apart."""
    minor = np.minimum(expected.frequencies, 1 - expected.frequencies).min(axis=0)
    weights = expected.autosomal * (minor > _COMMON) * scored
    best = np.argsort(-weights * minor, kind="stable")[:_MOST_MARKERS]
    return best[weights[best] > 0] if weights[best].sum() >= _FEWEST_MARKERS else best[:0]


def as_bands(calls: np.ndarray) -> np.ndarray:
    """Each person's genotypes, 16 to a word: the nearest of 0, 1 and 2 copies, or 3 if missing."""
    bands, people = -(-len(calls) // _IN_BAND), calls.shape[1]
    genotypes = np.full((bands * _IN_BAND, people), 3, np.uint8)
    genotypes[: len(calls)] = calls > PER_COPY // 2
    genotypes[: len(calls)] += (calls > 3 * PER_COPY // 2).view(np.uint8)
    genotypes[: len(calls)] += (calls == NO_CALL).view(np.uint8)
    fours = genotypes[::4] + 4 * genotypes[1::4] + 16 * genotypes[2::4] + 64 * genotypes[3::4]
    words = (fours[n::4].astype(np.uint32) << 8 * n for n in range(4))
    return reduce(np.bitwise_or, words)


def are_duplicates(bands: np.ndarray, markers: int) -> np.ndarray:
    """`bands` is (bands, people). Two who match throughout a band are compared in full."""
    found = np.zeros(bands.shape[1], bool)
    for band in bands[: markers // _IN_BAND]:
        order = stable_order(band)
        key = band[order]
        for step in range(1, _NEIGHBOURS + 1):
            same = np.flatnonzero(key[step:] == key[:-step])
            pairs = np.array([order[same], order[same + step]])
            one, other = bands[:, pairs[0]], bands[:, pairs[1]]
            called, apart = ~(one & one >> 1 | other & other >> 1) & _LOW_BITS, one ^ other
            compared = np.bitwise_count(called).sum(axis=0)
            different = np.bitwise_count((apart | apart >> 1) & called).sum(axis=0)
            alike = (compared > markers / 2) & (different <= _MOST_DIFFERENT * compared)
            found[pairs[:, alike].ravel()] = True
    return found
