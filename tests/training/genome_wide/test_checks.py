"""The checks that need a whole genome, on z-scores drawn straight from a known LD."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import toeplitz

from pgsgate.core.errors import Refused
from pgsgate.training.genome_wide.checks import Checks
from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.ld_kernels import ONE
from pgsgate.training.genome_wide.ld_scores import regress_on_ld_scores
from pgsgate.training.genome_wide.shrink import shrink
from pgsgate.training.settings import GenomeWideSettings

BLOCKS, SIZE, PEOPLE = 200, 30, 5000
R = np.array([toeplitz(r ** np.arange(SIZE)) for r in np.resize([0.1, 0.5, 0.8, 0.95], BLOCKS)])
EDGES = SIZE * np.arange(BLOCKS + 1)
LD = Ld(EDGES, SIZE * EDGES, np.rint(R * ONE).astype(np.int16).ravel(), PEOPLE)


def draw_z(seed, inflation=1.0, signal=0.0, causal=1.0):
    """χ² is expected to be `inflation` plus `signal` times the LD score."""
    random, shape = np.random.default_rng(seed), (BLOCKS, SIZE, 1)
    effects = random.normal(0, np.sqrt(signal / causal), shape) * (random.random(shape) < causal)
    noise = np.linalg.cholesky(R) @ random.normal(0, np.sqrt(inflation), shape)
    return (R @ effects + noise).ravel()


def estimates(z):
    frequency = np.random.default_rng(0).uniform(0.05, 0.95, len(z))
    variance = 2 * frequency * (1 - frequency)
    se = (50_000 * variance) ** -0.5
    found = pd.DataFrame({"beta": z * se, "se": se, "n": 50_000.0, "z_of_p": np.nan})
    reference = {"chrom": 1 + np.arange(len(z)) // 300, "frequency": frequency}
    return found.assign(study_frequency=frequency, counts_alt=True, variance=variance, **reference)


def test_the_regression_is_weighted_least_squares_and_its_intervals_cover_the_truth():
    used, r2 = np.arange(BLOCKS * SIZE) % 7 > 0, R**2
    score = (r2 - (1 - r2) / (PEOPLE - 2)).sum(axis=2).ravel()[used]
    fits = [regress_on_ld_scores(LD, z := draw_z(seed, 1.3, 0.05), used) for seed in range(40)]
    wanted = sm.WLS(z[used] ** 2, sm.add_constant(score), 1 / score.clip(1)).fit().params
    assert [fits[-1].intercept, fits[-1].slope] == pytest.approx(wanted, rel=1e-3)
    assert sum(abs(fit.intercept - 1.3) < 2 * fit.intercept_se for fit in fits) >= 35
    assert sum(abs(fit.slope - 0.05) < 2 * fit.slope_se for fit in fits) >= 35


def test_a_null_trait_with_inflated_statistics_is_refused():
    with pytest.raises(Refused, match=r"intercept of 1\.[456]") as refused:
        shrink(estimates(draw_z(0, inflation=1.5)), PEOPLE, lambda: LD, GenomeWideSettings(), 0)
    assert refused.value.code == "gwas-inflated"


@pytest.mark.parametrize(
    "study",
    [
        {"signal": 0.01},
        {"signal": 0.3},
        {"signal": 0.3, "inflation": 1.5},
        {"signal": 0.1, "causal": 0.002, "inflation": 1.5},
    ],
    ids=["weak", "polygenic", "polygenic and inflated", "a few loci and inflated"],
)
def test_real_effects_are_not_taken_for_inflation(study):
    for seed in range(10):
        z = draw_z(seed, **study)
        Checks(estimates(z), PEOPLE).inflation(LD, z)


def test_one_chromosome_with_its_allele_columns_swapped_is_refused():
    study = estimates(draw_z(0))

    def swapped(rows):
        given = study["study_frequency"]
        return Checks(study.assign(study_frequency=given.mask(rows, 1 - given)), PEOPLE)

    with pytest.raises(Refused, match="On chromosome 7, nearly all") as refused:
        swapped(study["chrom"] == 7).frequencies()
    assert refused.value.code == "gwas-frequencies"
    scattered = swapped(study.index % 20 == 0)  # as many rows
    scattered.frequencies()
    assert 200 < scattered.steps[-1].dropped < 300
