"""In a batch of mixed ancestry, PCs from a table must follow the ancestry that the calls show."""

from collections.abc import Iterator, Sequence

import numpy as np

from pgsgate.evidence.batch import BatchCheck, BatchStatus
from pgsgate.prediction.profile.expected import Expected

PC_CHECK = "principal components"

_FEWEST, _MOST = 30, 4096  # people
_FEWEST_APART = 5  # so that a swap of two samples does not stop the rest
_LEAST_SPREAD = 0.005  # as an Fst: about one person in twenty is from another continent
_ABOVE_NOISE = 4
_LEAST_EXPLAINED = 0.2
# Of the score's variance. Two fits to a few hundred people each differ by about 0.02 by chance.
_LEAST_USED, _MOST_AT_ODDS = 0.003, 0.05


def check_pcs(
    pcs: np.ndarray, slopes: Sequence[float], shares: np.ndarray, expected: Expected
) -> Iterator[BatchCheck]:
    """`slopes` give the score's mean at some PCs. A batch of one ancestry has no such check."""
    known = np.flatnonzero(np.isfinite(pcs).all(axis=1))
    known = known[:: len(known) // _MOST + 1]
    if len(known) < max(_FEWEST, 3 * len(slopes)) or not expected.autosomal.any():
        return
    pcs, shares = pcs[known], shares[known]
    place, sd = _along_main_axis(shares, expected), expected.by_subgroup("score_sd").mean() or 1
    by_pcs, by_calls = pcs @ slopes / sd, shares @ expected.by_subgroup("score_mean") / sd
    # By chance, one person's place has a variance of 1 over their number of alleles.
    least = max(_LEAST_SPREAD, _ABOVE_NOISE / (2 * expected.autosomal.sum()))
    apart = (np.abs(place) > place.std()).sum()
    if place.var() < least or apart < _FEWEST_APART or by_pcs.var() < _LEAST_USED:
        return
    design = np.column_stack([np.ones(len(known)), pcs])
    left = place - design @ np.linalg.lstsq(design, place)[0]
    status: BatchStatus = "fail"
    if left @ left / (len(known) - design.shape[1]) > (1 - _LEAST_EXPLAINED) * place.var(ddof=1):
        message = (
            "The genotypes are of several ancestries, and the PCs do not follow them. The samples, "
            "or the rows of the table of PCs, are probably out of order."
        )
    elif np.cov(by_pcs, by_calls)[0, 1] < 0 and (by_pcs - by_calls).var() > _MOST_AT_ODDS:
        message = (
            "The PCs lead the model to expect high scores of the ancestries that have low ones. "
            "They are probably from another PCA, in which an axis runs the other way."
        )
    else:
        status, message = "pass", "The PCs follow the ancestry that the genotypes show."
    yield BatchCheck(check=PC_CHECK, status=status, message=message)


def _along_main_axis(shares: np.ndarray, expected: Expected) -> np.ndarray:
    """Where each person lies in the direction in which their fitted frequencies differ most."""
    mean, weights = expected.frequencies.mean(axis=0), expected.autosomal / expected.autosomal.sum()
    scaled = (expected.frequencies - mean) * np.sqrt(weights / (mean * (1 - mean)).clip(0.05))
    basis, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    places = (shares - shares.mean(axis=0)) @ (basis * sizes)
    return places @ np.linalg.eigh(places.T @ places)[1][:, -1]
