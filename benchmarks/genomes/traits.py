"""Traits with known effects, their outcomes, and their GWAS."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks.genomes.people import People, draw_people
from benchmarks.genomes.pool import POPULATIONS, Pool

SPARSE, POLYGENIC = 200, 10_000  # causal variants


@dataclass(frozen=True, eq=False)
class Trait:
    causal: np.ndarray  # rows of `pool.sites`
    effects: np.ndarray  # log odds ratios, or in the trait's SDs; the same in every population
    heritability: float  # in EUR, beside age and sex; on the logistic liability if binary
    prevalence: float | None  # in EUR; None for a quantitative trait
    intercept: float
    seed: int


def draw_trait(
    pool: Pool,
    causal: int = SPARSE,
    *,
    heritability: float = 0.3,
    prevalence: float | None = 0.1,
    typed_share: float = 0.1,
    seed: int = 0,
) -> Trait:
    rng = np.random.default_rng([seed, causal])
    typed, untyped = round(typed_share * causal), np.flatnonzero(~pool.sites["typed"])
    chosen = [rng.choice(pool.typed, typed, False), rng.choice(untyped, causal - typed, False)]
    sites = np.sort(np.concatenate(chosen))
    p = pool.sites[list(POPULATIONS)].to_numpy()[sites].mean(axis=1)
    effects = rng.normal(size=causal) * (p * (1 - p)) ** -0.125  # rarer alleles do a little more
    europeans = draw_people(pool, 20_000, {"EUR": 1}, seed=seed)
    genetic = europeans.score(effects, sites)
    variance = heritability * (np.pi**2 / 3 / (1 - heritability) if prevalence else 1)
    scale = np.sqrt(variance) / genetic.std()
    linear, intercept = scale * (genetic - genetic.mean()) + _other_effects(europeans.table), 0.0
    for _ in range(50 if prevalence else 0):
        intercept += np.log(prevalence / expit(intercept + linear).mean())
    return Trait(sites, scale * effects, heritability, prevalence, intercept, seed)


def _other_effects(table: pd.DataFrame) -> np.ndarray:
    by_ancestry = 0.3 * table["AFR"] - 0.2 * table["EAS"]
    return (0.03 * (table["age"] - 55) + 0.2 * (table["sex"] == "M") + by_ancestry).to_numpy()


def phenotypes(people: People, trait: Trait) -> pd.DataFrame:
    """`people.table` with `outcome`, `true_score` and, if binary, `true_risk`. Repeatable."""
    rng = np.random.default_rng([people.seed, len(people), trait.seed, len(trait.causal)])
    # Drift moves each population's mean score, and is not taken to move its risk.
    means = 2 * trait.effects @ people.pool.sites[list(POPULATIONS)].to_numpy()[trait.causal]
    drift = people.table[list(POPULATIONS)].to_numpy() @ means
    genetic = people.score(trait.effects, trait.causal) - drift
    linear = trait.intercept + genetic + _other_effects(people.table)
    table = people.table.assign(true_score=genetic)
    if trait.prevalence is None:
        noise = rng.normal(scale=np.sqrt(1 - trait.heritability), size=len(people))
        return table.assign(outcome=linear + noise)
    risk = expit(linear)
    return table.assign(outcome=(rng.random(len(people)) < risk).astype(int), true_risk=risk)


def run_gwas(people: People, trait: Trait) -> pd.DataFrame:
    """A row for each of `pool.variants`, with GWAS-SSF's columns. NaN where no one varies.

    For people of one population. It is the score test under Hardy-Weinberg, with no covariates.
    """
    pool, outcome = people.pool, phenotypes(people, trait)["outcome"].to_numpy()
    residual, n = outcome - outcome.mean(), len(people)
    sums = np.empty((len(pool.typed), 2))
    for segment, places, alleles in pool.by_segment(pool.typed):
        copies = people.copied[segment].ravel()
        totals = [np.bincount(copies, w, alleles.shape[1]) for w in (None, np.tile(residual, 2))]
        sums[places] = alleles @ np.column_stack(totals)
    p = sums[:, 0] / (2 * n)
    squares = np.where((p > 0) & (p < 1), 2 * n * p * (1 - p), np.nan)
    beta, error = sums[:, 1] / squares, residual.std() / np.sqrt(squares)
    if trait.prevalence:
        beta, error = beta / residual.var(), error / residual.var()
    return pd.DataFrame(
        {
            "chromosome": pool.variants["chrom"],
            "base_pair_location": pool.variants["position"],
            "effect_allele": pool.variants["alt"],
            "other_allele": pool.variants["ref"],
            "beta": beta,
            "standard_error": error,
            "effect_allele_frequency": p,
            "p_value": (2 * ndtr(-np.abs(beta / error))).clip(1e-300),
            "rsid": pool.variants["rsid"],
            "n": n,
        }
    )
