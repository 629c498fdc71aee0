"""Weights from a GWAS, made as the field makes them."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.genomes.pool import Pool


@cache
def _correlations(pool: Pool, population: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each chromosome's rows of `pool.variants`, and their LD matrix."""
    blocks = []
    for rows in pool.variants.groupby("chrom").indices.values():
        alleles = pool.haplotypes(pool.typed[rows], population).astype(np.float32)
        alleles -= alleles.mean(axis=1, keepdims=True)
        alleles /= np.linalg.norm(alleles, axis=1, keepdims=True).clip(1e-9)
        blocks.append((rows, alleles @ alleles.T))
    return blocks


def _usable(gwas: pd.DataFrame) -> np.ndarray:
    return gwas["effect_allele_frequency"].between(0.01, 0.99).to_numpy()


def clumped(
    pool: Pool, gwas: pd.DataFrame, p_value: float, r2: float = 0.1, *, population: str = "EUR"
) -> np.ndarray:
    """The GWAS's own effects at each clump's best variant, and 0 elsewhere."""
    weights, beta = np.zeros(len(gwas)), gwas["beta"].to_numpy()
    strength = np.abs(beta / gwas["standard_error"].to_numpy())
    significant = _usable(gwas) & (gwas["p_value"] < p_value).to_numpy()
    for rows, ld in _correlations(pool, population):
        free = significant[rows]
        for best in np.argsort(-strength[rows]):
            if free[best]:
                weights[rows[best]] = beta[rows[best]]
                free &= ld[best] ** 2 < r2
    return weights


def ldpred_inf(pool: Pool, gwas: pd.DataFrame, *, population: str = "EUR") -> np.ndarray:
    """The infinitesimal model's posterior means, with heritability from the mean chi-square."""
    usable, error = _usable(gwas), gwas["standard_error"].to_numpy()
    z, weights = gwas["beta"].to_numpy() / error, np.zeros(len(gwas))
    blocks = [
        (rows[usable[rows]], ld[np.ix_(usable[rows], usable[rows])])
        for rows, ld in _correlations(pool, population)
    ]
    ld_scores = sum((ld**2).sum() for _, ld in blocks)
    prior = max((z[usable] ** 2 - 1).sum() / ld_scores, 1e-3)  # n times a variant's heritability
    for rows, ld in blocks:
        weights[rows] = error[rows] * np.linalg.solve(ld + np.eye(len(rows)) / prior, z[rows])
    return weights


def honest_scores(pool: Pool, gwas: pd.DataFrame) -> dict[str, np.ndarray]:
    """Weights for `pool.variants`, made as the field makes them. A clumped score may be all 0."""
    shrunk = ldpred_inf(pool, gwas)
    return {
        "clumped-5e-8": clumped(pool, gwas, 5e-8),
        "clumped-1e-3": clumped(pool, gwas, 1e-3),
        "ldpred-inf": shrunk,
        "ldpred-inf-halved": shrunk / 2,
    }
