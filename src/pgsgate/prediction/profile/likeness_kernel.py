"""Sums over each person's markers. `calls` is (markers, people), so that inner loops vectorize."""

import numpy as np

from pgsgate.ancestry.dosage_loss import lost_variance
from pgsgate.parallel.jit import kernel
from pgsgate.parallel.simd import LANES, lowest_bit, places_of
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

_SWEEPS, _SETTLED = 200, 1e-4
_ONE, _TWO, _COPY = np.float32(1), np.float32(2), np.float32(1 / PER_COPY)
_ZERO, _HALF_COPY = np.float32(0), np.float32(0.5 / PER_COPY)
_STEADYING = np.float32(0.2)  # keeps a rare allele from outweighing all the others


@kernel
def normal_equations(
    calls: np.ndarray,
    frequencies: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
    lacked: np.ndarray,
) -> None:
    """Of half the dosage on the subgroups' frequencies.

    Adds to `products` (subgroups, people), and to `lacked` (people, subgroups, subgroups) what
    each person's missing calls take from the frequencies' own cross-products.
    """
    subgroups, people = products.shape
    half, padded = np.empty(people, np.float32), np.zeros(people + LANES, np.uint8)
    for marker in range(len(calls)):
        if weights[marker] == 0:
            continue
        row = calls[marker]
        for person in range(people):
            padded[person] = row[person]
        for person in range(people):
            half[person] = _ZERO if row[person] == NO_CALL else np.float32(row[person]) * _HALF_COPY
        for k in range(subgroups):
            weighted, sums = np.float32(weights[marker] * frequencies[k, marker]), products[k]
            for person in range(people):
                sums[person] += weighted * half[person]
        for first in range(0, people, LANES):
            gaps = places_of(padded, first, NO_CALL)  # missing calls are few, so leap to each
            while gaps:
                person, gaps = first + lowest_bit(gaps), gaps & gaps - 1
                for k in range(subgroups):
                    weighted = weights[marker] * frequencies[k, marker]
                    for other in range(subgroups):
                        lacked[person, k, other] += weighted * frequencies[other, marker]


@kernel
def best_mixtures(gram: np.ndarray, products: np.ndarray, shares: np.ndarray) -> None:
    """Least squares with shares that are not negative and add up to 1, by trading between pairs.

    `products` and `shares` are (people, subgroups).
    """
    subgroups = shares.shape[1]
    for person in range(len(shares)):
        own, share = gram[person], shares[person]
        share[:] = 1 / subgroups
        for _ in range(_SWEEPS):
            moved = 0.0
            for one in range(subgroups):
                for other in range(one):
                    slope = products[person, one] - products[person, other]
                    for k in range(subgroups):
                        slope -= (own[one, k] - own[other, k]) * share[k]
                    apart = own[one, one] + own[other, other] - 2 * own[one, other]
                    step = min(max(slope / max(apart, 1e-9), -share[one]), share[other])
                    share[one] += step
                    share[other] -= step
                    moved += abs(step)
            if moved < _SETTLED:
                break


@kernel
def departures(
    calls: np.ndarray,
    frequencies: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """From each person's own frequencies. `shares` is (subgroups, people), and `sums` (6, people).

    Its rows: the heterozygosity expected; excess homozygosity, which is Yang and others' (2011)
    third estimator, and its variance; the variance that dosages between two calls have lost; and
    the excess of minor alleles, and its variance.
    """
    usual, homozygous, variance, lost = sums[0], sums[1], sums[2], sums[3]
    minor, minor_variance = sums[4], sums[5]
    own = np.empty(len(usual), np.float32)
    for marker in range(len(calls)):
        weight, row = weights[marker], calls[marker]
        if weight == 0:
            continue
        own[:] = 0
        for k in range(len(shares)):
            frequency, share = np.float32(frequencies[k, marker]), shares[k]
            for person in range(len(row)):
                own[person] += frequency * share[person]
        for person in range(len(row)):
            copies, p = np.float32(row[person]) * _COPY, own[person]
            one_copy, expected = _ONE - abs(copies - _ONE), _TWO * p * (_ONE - p)
            # With `/`, numba would test for zero, and the loop would not be vectorized.
            scale = np.divide(np.float32(row[person] != NO_CALL), expected + _STEADYING)
            weighted, minor_alleles = weight * scale, (copies - _TWO * p) * (_ONE - _TWO * p)
            usual[person] += weighted * expected
            homozygous[person] += weighted * (expected - one_copy + minor_alleles)
            variance[person] += weighted * scale * expected * expected
            lost[person] += weighted * lost_variance(copies)
            minor[person] += weighted * minor_alleles
            minor_variance[person] += weighted * scale * expected * (_ONE - _TWO * expected)
