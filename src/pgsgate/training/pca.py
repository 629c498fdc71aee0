"""Principal components of a cohort, kept as loadings so that anyone can be projected later."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pgsgate.core.errors import Refused
from pgsgate.core.genome import Build
from pgsgate.privacy.resampling import resampled_rows
from pgsgate.training.matrix import GenotypeMatrix, PersonColumns, Products
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.thinning import thin
from pgsgate.training.variants import VariantFilter, as_weight_columns, is_palindromic

MIN_VARIANTS = 100

_MAX_VARIANTS = 30_000  # before pruning
MAX_PEOPLE = 10_000
MIN_FREQUENCY = 0.05
PRUNE_KB, PRUNE_R2 = 500, 0.2
_ITERATIONS = 8
# Chromosome, first and last megabase, wide enough for both builds: LCT, the MHC and two inversions.
# An axis that followed one of these would take its risk out of everyone's odds ratio.
_LONG_RANGE_LD = ((2, 133, 139), (6, 25, 35), (8, 7, 13), (17, 40, 48))


class TooFewVariants(Refused):
    """There is not enough of the genome to tell ancestries apart."""


def compute_loadings(
    source: GenotypeSource,
    variants: pd.DataFrame,
    people: pd.Index,
    build: Build,
    count: int,
    seed: int,
) -> pd.DataFrame:
    """The table that `ancestry.projection` reads. Each PC has variance 1 in the people it is from.

    `variants` have passed QC, and have a `frequency`.
    """
    random = np.random.default_rng(seed)
    people = source.draw(people, MAX_PEOPLE, random)
    variants = variants[_suitable(variants)].sort_values(["chrom", "position"], kind="stable")
    variants = variants.iloc[:: max(1, -(-len(variants) // _MAX_VARIANTS))]
    # Less a few dozen people, or two sets of loadings could differ by one person's genotypes.
    matrix = source.read(variants, people[resampled_rows(people, np.zeros(len(people)))].unique())
    kept = thin(variants, PRUNE_KB, _MAX_VARIANTS, matrix, PRUNE_R2)
    if len(kept) < max(MIN_VARIANTS, 2 * count):
        raise TooFewVariants(
            f"There are no PCs to use, and only {len(kept):,} common, unlinked SNPs to compute "
            f"them from, where {max(MIN_VARIANTS, 2 * count)} are needed.",
            remedy="In the cohort file give pcs and pc_axes, or genotypes from the whole genome; "
            "or say single_ancestry = true if that is so.",
            code="missing-pcs",
        )
    variants = variants.iloc[kept]
    frequency = variants["frequency"].to_numpy()
    loadings = leading_axes(matrix[kept], frequency, count, random, threads=source.threads)
    named = {f"pc{k}": column for k, column in enumerate(loadings.T, 1)}
    return pd.DataFrame({**as_weight_columns(variants), "build": build, **named})


def enough_for_pca(passed: VariantFilter, people: pd.DataFrame) -> pd.DataFrame:
    """Variants whose calls pass, spread over the files. No more are read than it takes."""
    every = passed.variants
    step = max(1, len(every) // (2 * _MAX_VARIANTS))
    while True:
        passed.variants = every.iloc[::step]
        passed.check_calls(people)
        found = passed.variants[_suitable(passed.variants)]
        if step == 1:
            return found
        if len(found) >= _MAX_VARIANTS:
            return found.iloc[np.arange(_MAX_VARIANTS) * len(found) // _MAX_VARIANTS]
        step = max(1, int(0.8 * step * len(found) / _MAX_VARIANTS))


def _suitable(variants: pd.DataFrame) -> pd.Series:
    return plain_snps(variants) & variants["frequency"].between(MIN_FREQUENCY, 1 - MIN_FREQUENCY)


def plain_snps(variants: pd.DataFrame) -> pd.Series:
    """Autosomal SNPs that any later file can be matched to without doubt."""
    is_snp = (variants["ref"] + variants["alt"]).str.len() == 2
    suitable = (variants["chrom"] <= 22) & is_snp & ~is_palindromic(variants)
    return suitable & ~in_long_range_ld(variants)


def in_long_range_ld(variants: pd.DataFrame) -> np.ndarray:
    chrom, megabase = variants["chrom"], variants["position"] / 1e6
    regions = [(chrom == on) & megabase.between(first, last) for on, first, last in _LONG_RANGE_LD]
    return np.any(regions, axis=0)


def leading_axes(
    matrix: GenotypeMatrix,
    frequency: np.ndarray,
    count: int,
    random: np.random.Generator,
    iterations: int = _ITERATIONS,
    threads: int | None = 1,
) -> np.ndarray:
    """Shape (variants, count), for each copy: subspace iteration on the standardized genotypes."""
    # scikit-learn's needs floats, takes 1.7 times as long, and gives a seed other lesser PCs.
    mean, sd = 2 * frequency, np.sqrt(2 * frequency * (1 - frequency))[:, None]

    def to_people(axes: np.ndarray) -> np.ndarray:
        scores = products.map(lambda w: matrix.score(w, mean) - w @ mean, (axes / sd).T)
        return np.column_stack(list(scores))

    def to_variants(places: np.ndarray) -> np.ndarray:
        called, missing = products.sums(PersonColumns(places))
        return (called + mean[:, None] * (missing - places.sum(axis=0))) / sd

    axes = random.standard_normal((len(matrix), count + 6))
    with threadpool_limits(1), Products(matrix, mean, threads) as products:
        for _ in range(iterations):
            axes = np.linalg.qr(to_variants(np.linalg.qr(to_people(axes))[0]))[0]
        _, lengths, rotation = np.linalg.svd(to_people(axes), full_matrices=False)
    loadings = (axes @ rotation.T / lengths * np.sqrt(matrix.people) / sd)[:, :count]
    return loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(count)])
