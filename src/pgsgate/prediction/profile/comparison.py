"""A batch's allele frequencies beside those expected of people with its ancestry and scores."""

from dataclasses import dataclass

import numpy as np

from pgsgate.prediction.profile.expected import Expected
from pgsgate.prediction.profile.likeness import Likeness
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY

_MEDIAN_CHI_SQUARE = 0.455
_COMMON, _RARE = 0.1, 0.04
_BY_PARENTS = 0.03  # the share of heterozygosity at which a marker counts half
# Some rows differ between neighbouring populations far more than the typical row does.
_DRIFT_ALLOWED, _LEAST_DRIFT, _LEAST_DRIFT_UNPROFILED = 4, 0.004, 0.05


@dataclass(frozen=True, eq=False)
class BatchComparison:
    """Arrays are by marker, and frequencies are of the effect allele."""

    expected: Expected
    likeness: Likeness  # by person
    z: np.ndarray  # by person: the score, in SDs among people of their ancestry
    called: np.ndarray  # people
    found: np.ndarray
    usual: np.ndarray
    heterozygous: np.ndarray  # the share of the called
    usual_heterozygous: np.ndarray
    quality: np.ndarray  # imputation r²
    sampling: np.ndarray  # the variance of `found − usual` by chance, over p(1 − p)
    drift: float  # the typical row's variance beyond that, as from an ancestry that is not profiled

    @property
    def compared(self) -> np.ndarray:
        return (self.called > 0) & (self.expected.independence > 0)

    @property
    def common_weights(self) -> np.ndarray:
        """For sums over the genome. A rare allele's stored frequency is rounded up."""
        return self.expected.autosomal * self.compared * (np.abs(self.usual - 0.5) < 0.5 - _RARE)

    @property
    def minor(self) -> np.ndarray:
        """1 where the effect allele is expected to be the minor one, and −1 where it is not."""
        return np.where(self.usual < 0.5, 1, -1)

    @property
    def rare(self) -> np.ndarray:
        """Rare, though not so rare that the profile's noise would be most of the frequency."""
        minor = np.minimum(self.usual, 1 - self.usual)
        return self.compared & ~self.expected.on_x & (minor > _RARE / 4) & (minor <= _RARE)

    @property
    def counted_excess(self) -> float:
        """Of heterozygotes, as a share of those expected."""
        weights = self.common_weights
        return float(weights @ self.heterozygous / (weights @ self.usual_heterozygous or 1) - 1)

    def beyond_hardy_weinberg(self) -> tuple[float, float, float]:
        """Excess heterozygosity, its standard error, and the most that mixed parents could add.

        It is against the batch's own frequencies, so no error in the profile's enters it.
        Ancestries side by side would lower it, and that is put back.
        """
        mixing = self.likeness.mixing
        shares, p = self.likeness.shares.mean(axis=0), self.expected.frequencies
        pooled, alleles = 2 * (shares @ p) * (1 - shares @ p), 2 * self.called.clip(1)
        side_by_side = pooled - self.usual_heterozygous
        by_parents = self.usual_heterozygous - shares @ (2 * p * (1 - p))
        own = 2 * self.found * (1 - self.found) * alleles / (alleles - 1)
        # Where the subgroups agree, parents can explain little.
        trust = 1 / (1 + by_parents / (_BY_PARENTS * pooled))
        weights = self.common_weights * trust
        total = weights @ own or 1
        excess = weights @ (self.heterozygous - own + side_by_side) / total
        error = np.sqrt(weights @ (trust * own**2 * 2 / alleles)) / total
        # By chance, everybody's fit has a little of other ancestries.
        real = mixing[mixing > self.likeness.homozygosity_se / 2].sum() / (mixing.sum() or 1)
        return excess, error, real * (weights @ by_parents) / total

    def alleles(self, most_drift: float = np.inf) -> np.ndarray:
        """The size of a random sample whose frequencies would stray as far as these may."""
        least = _LEAST_DRIFT if self.expected.cohorts else _LEAST_DRIFT_UNPROFILED
        return 1 / (self.sampling + min(least + _DRIFT_ALLOWED * self.drift, most_drift))


def normalized(score: np.ndarray, shares: np.ndarray, expected: Expected) -> np.ndarray:
    sd = shares @ expected.by_subgroup("score_sd")
    return (score - shares @ expected.by_subgroup("score_mean")) / np.where(sd > 0, sd, np.inf)


def imputation_quality(calls: np.ndarray) -> np.ndarray:
    """By marker: the dosages' variance over 2p(1 − p), as minimac's Rsq. It is at most 1."""
    called = calls != NO_CALL
    copies, people = (calls * called).astype(np.float32) / PER_COPY, called.sum(axis=1).clip(1)
    mean, square = copies.sum(axis=1) / people, np.einsum("mp,mp->m", copies, copies) / people
    full = mean * (1 - mean / 2)
    return np.where(full > 0, (square - mean**2) / full.clip(1e-9), 1).clip(0, 1)


def compare(
    calls: np.ndarray, score: np.ndarray, found: Likeness, expected: Expected
) -> BatchComparison:
    called, z = calls != NO_CALL, normalized(score, found.shares, expected)
    people = called.sum(axis=1)
    each = 1 / people.clip(1)
    copies = calls * called
    one_copy = PER_COPY - np.abs(copies.astype(np.int16) - PER_COPY)
    frequency = copies.sum(axis=1) * each / (2 * PER_COPY)
    by_person = np.column_stack([found.shares, z]).astype(np.float32)
    means = called.astype(np.float32) @ by_person * each[:, None]
    # People at truly high risk carry more of each risk allele, in proportion to its slope.
    usual = (means[:, :-1] * expected.frequencies.T).sum(axis=1) + expected.slopes * means[
        :, -1
    ] / 2
    usual = usual.clip(expected.frequencies.min(), expected.frequencies.max()).clip(0.005, 0.995)
    mix, p = found.shares.mean(axis=0), expected.frequencies
    squares = np.einsum("km,kl,lm->m", p, found.shares.T @ found.shares / len(z), p)
    of_profile = (1 + 2 * z.mean() ** 2) * mix**2 @ (0.5 / expected.by_subgroup("effective_size"))
    sampling = each * np.where(expected.on_x, 1, 0.5) + of_profile
    common = (np.abs(usual - 0.5) < 0.5 - _COMMON) & (people > 0) & (expected.autosomal > 0)
    strays = ((frequency - usual) ** 2 / (usual * (1 - usual)))[common]
    typical = np.median(strays) / _MEDIAN_CHI_SQUARE - np.median(sampling) if common.any() else 0
    return BatchComparison(
        expected=expected,
        likeness=found,
        z=z,
        called=people,
        found=frequency,
        usual=usual,
        heterozygous=one_copy.sum(axis=1) * each / PER_COPY,
        usual_heterozygous=2 * (mix @ p - squares),
        quality=imputation_quality(calls),
        sampling=sampling,
        drift=max(float(typical), 0),
    )
