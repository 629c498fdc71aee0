"""SNPs at which people of one ancestry seldom have the minor allele, and others may often do.

They join a table of loadings, with no weight on any axis. See `ancestry.inbreeding`.
"""

import numpy as np
import pandas as pd

from pgsgate.ancestry.inbreeding import standardized, top_inbreeding
from pgsgate.core.limits import SMALLEST
from pgsgate.privacy.resampling import resampled_rows
from pgsgate.training.pca import MAX_PEOPLE, plain_snps
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.variants import as_weight_columns

_RAREST, _COMMONEST = 0.001, 0.01
_CALL_RATE = 0.95
_MOST_READ, _FEWEST = 30_000, 200
# SDs of chance. The top hundredth of one population reach about 3. Where they reach further, the
# people are of several ancestries, and a limit that took them all in would take strangers in too.
_ONE_ANCESTRY = 4


def with_rare_alleles(
    loadings: pd.DataFrame, source: GenotypeSource, variants: pd.DataFrame, people: pd.Index
) -> pd.DataFrame:
    """`loadings`, and after them the rare SNPs among `variants`, if `people` have enough."""
    people = source.draw(people, MAX_PEOPLE, np.random.default_rng(0))
    # Less a few dozen people, or two lists could differ by one person's alleles.
    people = source.in_order(people[resampled_rows(people, np.zeros(len(people)))].unique())
    variants = variants[plain_snps(variants)].drop_duplicates(["chrom", "position"], keep=False)
    variants = variants.iloc[:: max(1, -(-len(variants) // _MOST_READ))]
    # An allele that fewer people have would show that one of them took part.
    fewest, most = max(_RAREST * 2 * len(people), SMALLEST), _COMMONEST * 2 * len(people)
    if len(variants) < _FEWEST or most <= fewest:
        return loadings

    chosen = source.subset(people)
    totals = source.scan(variants, lambda matrix: np.array(matrix.only(chosen).totals()))
    called, copies, _ = np.hstack(totals)
    minor = np.minimum(copies, 2 * called - copies) * (called >= _CALL_RATE * len(people))
    rare, rare_without_it = ((fewest <= count) & (count < most) for count in (minor, minor - 1))
    if rare.sum() < _FEWEST:
        return loadings
    # One frequency stands for all. It is a new person's, so each copy is left out of its own count.
    pooled = max(minor[rare_without_it].sum(), minor[rare].sum() / 2) / (2 * called[rare].sum())
    frequency = np.where(copies < called, pooled, 1 - pooled)[rare].round(4)
    variants = variants[rare].assign(frequency=frequency)

    none, one = standardized(np.arange(2), frequency).T
    sums = source.read(variants, people).score(one - none, 2 * frequency)
    if top_inbreeding(sums) - np.median(sums) > _ONE_ANCESTRY * len(variants) ** 0.5:
        return loadings
    rows = pd.DataFrame(as_weight_columns(variants)).assign(build=loadings["build"].iloc[0])
    rows = rows.reindex(columns=loadings.columns, fill_value=0.0)
    return pd.concat([loadings, rows], ignore_index=True)
