"""Where a panel's own people would lie if they were new to it.

An axis partly follows the chance genotypes of the people that it came from, so they lie further
out on it than anyone new does. Groups and normalized scores are for new people, and so are fitted
to these places.
"""

import numpy as np

from pgsgate.ancestry.inbreeding import allele_products, least_inbreeding
from pgsgate.ancestry.placement import allele_sd
from pgsgate.parallel.workers import start_workers
from pgsgate.training.matrix import GenotypeMatrix, Subset
from pgsgate.training.pca import MIN_FREQUENCY, leading_axes

_FOLDS = 10


def unit_axes(
    matrix: GenotypeMatrix,
    frequency: np.ndarray,
    count: int,
    seed: int,
    iterations: int,
    threads: int | None = 1,
) -> np.ndarray:
    """Shape (variants, count): orthonormal, for standardized genotypes."""
    random = np.random.default_rng(seed)
    loadings = leading_axes(matrix, frequency, count, random, iterations, threads)
    axes = loadings * allele_sd(frequency)
    return axes / np.linalg.norm(axes, axis=0)


def positions(matrix: GenotypeMatrix, frequency: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Shape (people, axes), for people who lack few calls."""
    mean = 2 * frequency
    sums = [matrix.score(w, mean) - w @ mean for w in (axes / allele_sd(frequency)).T]
    return np.column_stack(sums) / (1 - matrix.missing_by_person() / len(matrix))[:, None]


def held_out_positions(
    matrix: GenotypeMatrix,
    frequency: np.ndarray,
    axes: np.ndarray,
    order: np.ndarray,
    threads: int | None,
) -> np.ndarray:
    """Each person's, on axes that were computed without them and then turned to match `axes`.

    People are dealt into the folds in `order`, so that each group is spread evenly.
    """
    fold = np.argsort(order) % _FOLDS

    def without(_: None, number: int) -> np.ndarray:
        rest, held = (
            matrix.only(Subset(np.flatnonzero(w))) for w in (fold != number, fold == number)
        )
        theirs = unit_axes(rest, frequency, axes.shape[1], number, iterations=4)
        left, _lengths, right = np.linalg.svd(theirs.T @ axes)
        return positions(held, frequency, theirs @ left @ right)

    found = np.empty((matrix.people, axes.shape[1]))
    with start_workers(None, threads=threads) as run:
        for number, theirs in enumerate(run(without, range(_FOLDS))):
            found[fold == number] = theirs
    # The pull to the origin goes as 1 / people, and each fold's axes had fewer than the panel's.
    return found + (positions(matrix, frequency, axes) - found) / _FOLDS


def minor_allele_axis(
    frequency: np.ndarray, pcs: np.ndarray, people: int
) -> tuple[np.ndarray, float]:
    """A unit axis at right angles to `pcs`, and how much further along it new people lie.

    An allele that is rare in the panel by chance is less so in anyone new. Leaving one person out
    of the frequencies shows by how much, as long as no variant's weight depends on just passing
    the filter on frequency. So the weights fade out towards it.
    """

    def by_copy(p: np.ndarray) -> np.ndarray:
        p = p.clip(MIN_FREQUENCY, 1 - MIN_FREQUENCY)
        fading = np.minimum(np.minimum(p, 1 - p) / MIN_FREQUENCY - 1, 1)
        return fading * (1 - 2 * p) / (2 * p * (1 - p))

    p, copies = frequency[:, None], np.arange(3)
    axis = by_copy(p) * allele_sd(frequency)
    axis -= pcs @ (pcs.T @ axis)
    others = (2 * people * p - copies) / (2 * people - 2)
    chances = np.hstack([(1 - p) ** 2, 2 * p * (1 - p), p**2])
    length = np.linalg.norm(axis)
    return axis / length, (chances * (copies - 2 * others) * by_copy(others)).sum() / length


def held_out_inbreeding(
    matrix: GenotypeMatrix, frequency: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """As in `Places`, given the people's held-out positions on the unit axes."""
    tiles = (allele_products(matrix[rows].unpack(), frequency[rows]) for rows in matrix.tiles())
    total = sum(np.nansum(tile, axis=0) for tile in tiles)
    calls = len(matrix) - matrix.missing_by_person()
    explained = (new**2).sum(axis=1) / (2 * len(matrix))
    return least_inbreeding(total / calls + 1 / matrix.people - explained, calls)
