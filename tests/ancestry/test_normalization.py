"""Scores that are normalized along the PCs of a panel."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import pgsgate
from pgsgate import Refused
from pgsgate.ancestry.normalization import Normalization
from pgsgate.ancestry.panel import read_panel
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.weights.writers import write_catalog
from tests.ancestry.conftest import FROZEN, GRCH37, with_gaps, write_bed
from tests.scoring.made_up import Cohort


def test_the_normalization_is_least_squares_and_a_gamma_regression():
    rng = np.random.default_rng(0)
    pcs = rng.normal(size=(500, 4))
    score = 3 + pcs[:, 0] + rng.normal(size=500) * np.exp(0.4 * pcs[:, 1])
    fit, mean = Normalization.fit(score, pcs), sm.OLS(score, sm.add_constant(pcs)).fit()
    family = sm.families.Gamma(sm.families.links.Log())
    variance = sm.GLM(mean.resid**2 * 500 / 495, sm.add_constant(pcs), family).fit(tol=1e-12)
    np.testing.assert_allclose(
        fit.z(score, pcs), mean.resid / variance.fittedvalues**0.5, atol=1e-5
    )


def test_dosages_that_were_poorly_imputed_get_no_z_though_no_quality_is_stated(simulated):
    write_catalog(simulated.world.weights(), Path("weights.txt"))
    european = simulated.counts[:, simulated.group == "EUR"]
    p, true = european.mean(axis=1, keepdims=True) / 2, european[:, -12:]
    noise = np.repeat([0.1, 0.25, 0.45, 1], 3)
    seen = np.random.default_rng(0).normal(true, noise)
    prior = [(1 - p) ** 2, 2 * p * (1 - p), p**2]
    chances = [prior[n] * np.exp(-(((seen - n) / noise) ** 2) / 2) for n in range(3)]
    dosages = ((chances[1] + 2 * chances[2]) / sum(chances)).round(3)
    r2 = ((dosages - 2 * p) ** 2).sum(axis=0) / ((true - 2 * p) ** 2).sum(axis=0)
    assert (r2[:6] > 0.88).all() and (r2[6:] < 0.72).all()
    sites = simulated.variants.rename(columns={"rsid": "id"})
    vcf = Cohort(sites, dosages, np.arange(12).astype(str), np.zeros(12, bool)).vcf(field="DS")
    z = pgsgate.score("weights.txt", vcf, panel=simulated.panel, **GRCH37).normalized["z"]
    assert z.isna().tolist() == [False] * 6 + [True] * 6
    poor = pd.DataFrame({"sample_id": ["9", "10"]})
    with pytest.raises(Refused, match="dosages are poorly imputed"):
        pgsgate.score("weights.txt", vcf, panel=simulated.panel, keep=poor, **GRCH37)


def test_z_is_standard_in_each_group_and_for_the_admixed_and_strangers_get_none(simulated):
    frequency, rng = simulated.world.frequencies(), np.random.default_rng(0)
    effects = rng.normal(0, 0.01, 3000) + 0.01 * (frequency[1] - frequency[0])
    write_catalog(simulated.world.weights(effects=effects), Path("weights.txt"))
    counts, truth = simulated.counts[:, simulated.new], simulated.group[simulated.new]
    shares = simulated.world.haplotype_shares[:2].mean(axis=0, keepdims=True)
    mixed = replace(simulated.world, haplotype_shares=shares, ancestries={"mixed": 1})
    admixed = draw_cohort(mixed, 150).counts()
    counts, truth = with_gaps(np.hstack([counts, admixed]), 0.05), np.append(truth, ["mixed"] * 150)
    counts[:1000, -1] = np.nan
    # The panel's scores must leave out the rows that these people lack.
    bed = write_bed("a.bed", counts[::2], simulated.variants[::2], range(950))
    result = pgsgate.score("weights.txt", bed, panel=simulated.panel, min_coverage=0.4, **GRCH37)
    raw = result.scores.iloc[:, 1].groupby(truth).agg(["mean", "std"])
    assert raw["mean"]["AFR"] - raw["mean"]["EUR"] > 2 * raw["std"]["EUR"]
    z = result.normalized["z"].groupby(truth).agg(["mean", "std", "count", "size"])
    assert z["count"]["SAS"] < 0.2 * z["size"]["SAS"] and np.isnan(result.normalized["z"].iloc[-1])
    z = z.drop("SAS")
    assert (z["count"] > 0.97 * z["size"]).all()
    # Three standard errors, for groups of about 200 here and in the panel.
    assert (z["mean"].abs() < 0.3).all() and z["std"].between(0.8, 1.2).all()


def test_a_model_that_the_panel_lacks_is_refused(simulated):
    weights = simulated.world.weights()
    write_catalog(weights, Path("weights.txt"))
    loadings = read_panel(FROZEN / "panel").loadings
    sites = loadings.rename(columns={"effect_allele": "alt", "other_allele": "ref"})
    both = pd.concat([simulated.variants, sites], ignore_index=True).drop_duplicates(
        ["chrom", "position"]
    )
    counts = np.random.default_rng(0).binomial(2, 0.5, (len(both), 20))
    bed = write_bed("a.bed", counts, both.assign(rsid="."), range(20))
    with pytest.raises(pgsgate.Refused, match="overlap with the panel"):
        pgsgate.score("weights.txt", bed, panel=FROZEN / "panel", **GRCH37)
