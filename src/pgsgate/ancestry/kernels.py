"""Loops over people. Each person's result depends on their own calls alone, to the last bit."""

import numpy as np

from pgsgate.parallel.jit import inner, kernel
from pgsgate.parallel.simd import load, lowest_bit, prefetch, store

COLUMNS = 72  # that `add_missing` sums: whole vectors, with room for the products of 11 axes
_LOW_BITS = np.uint64(0x5555555555555555)
_WORDS = 64  # of each variant at a time, so that their 2,048 people's sums stay in the cache
_PEOPLE = 64  # whose small matrices are solved side by side, in vectors


@kernel
def add_missing(words: np.ndarray, codes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """`sums[person] += values[variant]` wherever the person's two bits are `codes[variant]`.

    `words` is uint64, one row a variant, with 32 people in each. `values` and `sums` are int32,
    and `COLUMNS` wide.
    """
    found, places = np.empty(len(words) * _WORDS, np.uint64), np.empty(len(words) * _WORDS, np.intp)
    for first in range(0, words.shape[1], _WORDS):
        # The few words with a missing call are listed without a branch, which would mispredict.
        count = np.uintp(0)
        for variant in range(len(words)):
            pattern, row = _LOW_BITS * np.uint64(codes[variant]), words[variant, first:]
            prefetch(words, (variant + 4) * words.shape[1] + first)
            for at in range(np.uintp(min(_WORDS, len(row)))):
                differ = row[at] ^ pattern
                missing = ~(differ | differ >> np.uint64(1)) & _LOW_BITS
                found[count], places[count] = missing, variant * _WORDS + np.intp(at)
                count += np.uintp(missing != 0)
        for listed in range(count):
            missing, variant = found[listed], places[listed] // _WORDS
            person = 32 * (first + places[listed] % _WORDS)
            while missing:
                to = (person + (lowest_bit(np.int64(missing)) >> 1)) * COLUMNS
                store(sums, to, load(sums, to, COLUMNS) + load(values, variant * COLUMNS, COLUMNS))
                missing &= missing - np.uint64(1)


@inner
def _take_product(left: np.ndarray, one: np.ndarray, other: np.ndarray) -> None:
    for n in range(_PEOPLE):
        left[n] -= one[n] * other[n]


@inner
def _whiten(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Make the lower triangle its Cholesky factor L, and `vector` L⁻¹ × it, or else NaN.

    The last axis of each is for `_PEOPLE` people.
    """
    for row in range(len(vector)):
        own = vector[row]
        for column in range(row + 1):
            left, diagonal = matrix[row, column], matrix[column, column]
            for k in range(column):
                _take_product(left, matrix[row, k], matrix[column, k])
            if column < row:
                for n in range(_PEOPLE):
                    left[n] /= diagonal[n]
                _take_product(own, left, vector[column])
            else:
                for n in range(_PEOPLE):
                    left[n] = np.sqrt(left[n] if left[n] > 0 else np.nan)
                    own[n] /= left[n]


@kernel
def least_squares(whole: np.ndarray, missing: np.ndarray, places: np.ndarray) -> None:
    """Solve G × x = `places[person]` in place, or leave NaN.

    G's lower triangle, row by row, is `whole - missing[person]`.
    """
    axes = places.shape[1]
    factor, place = np.ones((axes, axes, _PEOPLE)), np.ones((axes, _PEOPLE))
    for first in range(0, len(places), _PEOPLE):
        people = min(_PEOPLE, len(places) - first)
        for n in range(people):
            cell = 0
            for row in range(axes):
                place[row, n] = places[first + n, row]
                for column in range(row + 1):
                    factor[row, column, n] = whole[cell] - missing[first + n, cell]
                    cell += 1
        _whiten(factor, place)
        for row in range(axes - 1, -1, -1):
            for k in range(row + 1, axes):
                _take_product(place[row], factor[k, row], place[k])
            for n in range(people):
                place[row, n] /= factor[row, row, n]
                places[first + n, row] = place[row, n]


@kernel
def distances(offsets: np.ndarray, noise: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """By person: the squared Mahalanobis length of an offset, and its covariance's determinant.

    Each person's `noise` is added to the diagonal of `covariance`.
    """
    axes, found = len(covariance), np.zeros((2, len(offsets)))
    factor, offset = np.empty((axes, axes, _PEOPLE)), np.ones((axes, _PEOPLE))
    found[1] = 1
    for first in range(0, len(offsets), _PEOPLE):
        people = min(_PEOPLE, len(offsets) - first)
        for row in range(axes):
            for column in range(row + 1):
                factor[row, column] = covariance[row, column]
            for n in range(people):
                offset[row, n] = offsets[first + n, row]
                factor[row, row, n] += noise[first + n, row]
        _whiten(factor, offset)
        length, determinant = found[0, first:], found[1, first:]
        for row in range(axes):
            for n in range(people):
                length[n] += offset[row, n] ** 2
                determinant[n] *= factor[row, row, n] ** 2
    return found
