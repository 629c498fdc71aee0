"""How like the profiled people each person is, from that person's own calls alone.

Each is fitted as a mixture of the subgroups, which gives them allele frequencies of their own.
Somebody from elsewhere then has too many homozygotes for those frequencies, above all for their
rarer alleles. That shows a stranger even where every profiled person is of one ancestry.

A score's variants are common where they were discovered. So people of that ancestry also have more
of the alleles that are minor in any other. That excess is uncorrelated with the first.
"""

from typing import NamedTuple

import numpy as np

from pgsgate.prediction.profile import likeness_kernel
from pgsgate.prediction.profile.expected import Expected


class Likeness(NamedTuple):
    """By person. All but the first three are shares of the heterozygosity that is expected."""

    shares: np.ndarray  # (people, subgroups): the best mixture
    covered_shares: np.ndarray  # the best of covered subgroups alone
    misfit: np.ndarray  # the chi-square by which the second is worse
    mixing: np.ndarray  # the most that parents of two ancestries can add to heterozygosity
    homozygosity: np.ndarray  # excess, as the inbreeding coefficient F
    homozygosity_se: np.ndarray
    dosage_loss: np.ndarray  # 0 for hard calls; up to 1 − r² for imputed ones
    minor_alleles: np.ndarray  # excess; NaN unless every subgroup says what is usual
    minor_alleles_se: np.ndarray

    def take(self, who: np.ndarray) -> "Likeness":
        return Likeness(*(values[who] for values in self))


def measure_likeness(calls: np.ndarray, expected: Expected, covered: np.ndarray) -> Likeness:
    """`calls` is (markers, people), and `covered` marks subgroups. Excesses are over the usual."""
    frequencies, people = np.ascontiguousarray(expected.frequencies), calls.shape[1]
    if len(calls) != frequencies.shape[1]:
        raise ValueError("The calls do not fit the markers.")
    calls, mean = np.ascontiguousarray(calls, np.uint8), frequencies.mean(axis=0)
    # Half a dosage has the variance p(1 − p) / 2, so a sum of weighted squares is a chi-square.
    weights = expected.autosomal * 2 / (mean * (1 - mean)).clip(0.05)
    whole = (frequencies * weights) @ frequencies.T
    products, lacked = np.zeros((len(whole), people), np.float32), np.zeros((people, *whole.shape))
    if len(whole) > 1:
        likeness_kernel.normal_equations(calls, frequencies, weights, products, lacked)
    gram = whole - lacked
    shares, residual = _mixture(gram, products.T, np.ones(len(whole), bool))
    within, worse = (shares, residual) if covered.all() else _mixture(gram, products.T, covered)
    between = shares @ whole.diagonal() - np.einsum("pk,kl,pl->p", shares, whole, shares)
    mixing = between / (weights @ (mean * (1 - mean)) or 1)

    sums, by_marker = np.zeros((6, people), np.float32), expected.autosomal.astype(np.float32)
    by_subgroup = np.ascontiguousarray(shares.T, np.float32)
    likeness_kernel.departures(calls, frequencies, by_subgroup, by_marker, sums)
    usual, homozygous, variance, lost, minor, minor_variance = sums.astype(float)
    usual = np.where(usual > 0, usual, np.nan)

    def typical(name: str) -> np.ndarray:
        return shares @ expected.by_subgroup(name).astype(float)

    def error(variance: np.ndarray, spread: str) -> np.ndarray:
        # An admixed person's long tracts make their ancestry differ from marker to marker.
        return np.hypot(typical(spread) * variance**0.5 / usual, mixing / 4)

    return Likeness(
        shares=shares,
        covered_shares=within,
        misfit=worse - residual,
        mixing=mixing,
        homozygosity=homozygous / usual - typical("homozygosity"),
        homozygosity_se=error(variance, "spread"),
        dosage_loss=lost / usual - typical("dosage_loss"),
        minor_alleles=minor / usual - typical("minor_alleles"),
        minor_alleles_se=error(minor_variance, "minor_spread"),
    )


def _mixture(
    gram: np.ndarray, products: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's shares, and their residual sum of squares less a constant of their own."""
    part, shares = np.empty((len(gram), allowed.sum())), np.zeros(products.shape)
    arrays = gram[:, allowed][:, :, allowed], products[:, allowed]
    likeness_kernel.best_mixtures(*map(np.ascontiguousarray, arrays), part)
    shares[:, allowed] = part
    fitted = np.einsum("pk,pkl,pl->p", shares, gram, shares)
    return shares, fitted - 2 * (shares * products).sum(axis=1)
