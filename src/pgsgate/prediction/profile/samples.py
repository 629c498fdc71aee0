"""What one person's own calls show: another ancestry, a spoiled sample, or the wrong sex."""

from collections.abc import Iterator

import numpy as np

from pgsgate.prediction.no_result import NoResult
from pgsgate.prediction.profile.expected import Expected
from pgsgate.prediction.profile.likeness import Likeness
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

UNLIKE = "their genotypes are unlike those of the people behind the model's release"
CONTAMINATED = "too many heterozygous calls, as from a contaminated sample"
POORLY_IMPUTED = "their dosages are poorly imputed"
BLANK = "hardly any heterozygous calls, as when a failed sample is written as REF"
OTHER_STRAND = "their palindromic SNPs are on the other strand"
OTHER_SEX = "their calls on X do not fit their stated sex"

# Each limit is a size that matters, and a number of standard errors that rules chance out.
_STRANGER, _STRANGER_SURE = 0.04, 2.75
_SKEW = 50  # at few markers F has a long upper tail, so the limit grows with its variance
# At this standard error another ancestry cannot show, so only a grossly odd sample is refused.
_BLIND, _BLIND_SURE = 0.1, 5
_MINOR_ALLOWED = 2  # standard errors: wrong calls add minor alleles, and so does a little admixture
_CONTAMINATION, _CONTAMINATION_SURE = 0.08, 4
_MOST_DOSAGE_LOSS = 0.2
_MISFIT_A_MARKER, _MISFIT_SURE = 0.04, 12  # chi-squares; the first is an Fst of 0.01
_FEWEST_ON_X = 8  # heterozygotes expected of a woman, who has none with a chance of e^-8
_ADMIXED = 0.1
_BLANK, _FEWEST_FOR_BLANK = 0.05, 50  # heterozygous, at markers where about 40% are usual; calls
STRAND_SURE = 12  # a log likelihood ratio, which chance exceeds once in e^12


def are_strangers(found: Likeness) -> np.ndarray:
    """No mixture of the profiled people, covered or not, explains their genotypes."""
    return departure_over_limit(found) > 1


def departure_over_limit(found: Likeness) -> np.ndarray:
    """Their F and excess of minor alleles together, as a multiple of what makes a stranger."""
    z = np.nan_to_num(found.minor_alleles / found.minor_alleles_se.clip(1e-9))
    minor_alleles = (z - _MINOR_ALLOWED) / _sure(found)
    # The two are uncorrelated, so they count as the sides of a right angle. A lack counts as 0.
    return np.hypot(homozygosity_over_limit(found).clip(0), minor_alleles.clip(0))


def homozygosity_over_limit(found: Likeness) -> np.ndarray:
    """Their F, as a multiple of the F that makes a stranger by itself."""
    return found.homozygosity / np.maximum(_STRANGER, _sure(found) * found.homozygosity_se)


def _sure(found: Likeness) -> np.ndarray:
    error = found.homozygosity_se
    return np.where(error > _BLIND, _BLIND_SURE, _STRANGER_SURE) + _SKEW * error**2


def are_uncovered(found: Likeness, expected: Expected) -> np.ndarray:
    """They are clearly more like profiled people whom the release does not cover."""
    noise = found.covered_shares**2 @ (1.5 / expected.by_subgroup("effective_size"))
    return found.misfit > _MISFIT_SURE + expected.autosomal.sum() * (_MISFIT_A_MARKER + noise)


def are_admixed(found: Likeness, expected: Expected) -> np.ndarray:
    """Clearly of several covered groups, which few markers cannot show."""
    groups = expected.by_subgroup("group")
    by_group = found.covered_shares @ (groups[:, None] == np.unique(groups))
    return (by_group.max(axis=1) < 1 - _ADMIXED) & (found.homozygosity_se < 2 * _STRANGER)


def spoiled_samples(found: Likeness) -> Iterator[NoResult]:
    most = np.maximum(_MOST_DOSAGE_LOSS, 2 * found.homozygosity_se)  # a few rows show nothing
    yield NoResult(found.dosage_loss > most, POORLY_IMPUTED)
    least = np.maximum(_CONTAMINATION, _CONTAMINATION_SURE * found.homozygosity_se)
    yield NoResult(-found.homozygosity - found.mixing > least, CONTAMINATED)


def are_heterozygous(calls: np.ndarray) -> np.ndarray:
    """A dosage counts as the call that it is nearest to."""
    return (calls > PER_COPY // 2) & (calls < 3 * PER_COPY // 2)


def are_blank(calls: np.ndarray, found: Likeness) -> np.ndarray:
    """`calls` are at common markers. Such a sample would otherwise seem foreign, or mirrored."""
    blank = found.homozygosity > _STRANGER
    calls = calls[:, blank]
    called = (calls != NO_CALL).sum(axis=0)
    heterozygous = are_heterozygous(calls).sum(axis=0)
    blank[blank] = (called >= _FEWEST_FOR_BLANK) & (heterozygous < _BLANK * called)
    return blank


def strand_weights(expected: Expected, palindromic: np.ndarray) -> np.ndarray:
    """Times each call less one copy, they add up to the log likelihood ratio of the other strand.

    One person's can be, as when two exports are merged, while the batch as a whole still fits.
    """
    p = expected.frequencies.mean(axis=0).clip(0.1, 0.9)  # ancestries differ
    return (2 / PER_COPY * palindromic * expected.autosomal * np.log((1 - p) / p)).astype("f4")


def sex_by_x(calls: np.ndarray, expected: Expected, shares: np.ndarray) -> np.ndarray:
    """0 for female, 1 for male, and NaN where the markers on X are too few to tell."""
    if not (on_x := expected.on_x).any():
        return np.full(len(shares), np.nan)
    own, weights, calls = (
        expected.frequencies[:, on_x].T @ shares.T,
        expected.independence,
        calls[on_x],
    )
    usual = weights[on_x] @ (2 * own * (1 - own) * (calls != NO_CALL))
    found = weights[on_x] @ (np.abs(calls.astype(np.int16) - PER_COPY) < PER_COPY // 4)
    # A file that counts a man's one copy as 1 makes him look heterozygous, but never homozygous.
    homozygous = (calls == 0).any(axis=0) & (calls == 2 * PER_COPY).any(axis=0)
    female = (found > 0.5 * usual) & (found >= _FEWEST_ON_X / 2) & homozygous
    male = (usual >= _FEWEST_ON_X) & (found < 0.02 * usual)
    return np.select([female, male], [0, 1], np.nan)
