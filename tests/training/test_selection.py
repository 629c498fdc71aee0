"""Splits, variant QC, pruning, clumping and PCs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pgsgate.cohort.cohort import Cohort
from pgsgate.core.errors import InputError, Refused
from pgsgate.prediction.apply import project
from pgsgate.privacy.resampling import noisy_frequencies, resampled_rows
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.training.pca import compute_loadings, enough_for_pca
from pgsgate.training.search import Candidate
from pgsgate.training.selection import ValidationSet, select
from pgsgate.training.settings import SplitSettings, VariantSettings
from pgsgate.training.splits import split
from pgsgate.training.thinning import thin
from pgsgate.training.variants import VariantFilter
from tests.training.helpers import ids, mean_filled, random_counts, sites, source_of, write_bed


def test_splits_are_seeded_stratified_and_free_of_file_order():
    ancestry = np.repeat(["large", "second", "small"], [20_000, 10_000, 1000])
    people = pd.DataFrame(
        {"ancestry": ancestry, "outcome": np.arange(31_000) % 10 == 0}, ids(31_000)
    )
    sets = split(people, True, SplitSettings(), seed=0)
    cases = pd.crosstab(people["ancestry"], sets, people["outcome"], aggfunc="sum").fillna(0)
    assert cases[["training", "validation", "test"]].to_numpy().tolist() == [
        [1400, 200, 400],
        [700, 100, 200],
        [60, 0, 40],
    ]
    assert split(people[::-1], True, SplitSettings(), seed=0)[::-1].equals(sets)
    assert (split(people, True, SplitSettings(), seed=1) != sets).mean() > 0.3


def test_after_any_withdrawal_dozens_of_others_change_their_set():
    people = pd.DataFrame({"outcome": np.arange(2000) % 4 == 0}, ids(2000)).sort_index()
    sets = split(people, True, SplitSettings(), seed=0)
    for gone in people.index[-30:]:  # The last IDs shift nobody else's place in the draw.
        later = split(people.drop(gone), True, SplitSettings(), seed=0)
        assert (later != sets.drop(gone)).sum() > 40


def test_subtracting_two_fits_frequencies_or_loadings_shows_nobodys_genotypes(tmp_path):
    cohort = draw_cohort(make_world(600), 1500, missing=0)
    source, _ = source_of(cohort.write(tmp_path).with_name("genotypes.bed"))
    everybody = pd.DataFrame({"sex": np.arange(1500) % 2}, source.genotypes.ids)

    def stored(people):
        passed = VariantFilter(source, VariantSettings())
        passed.check_calls(people)
        found = compute_loadings(source, passed.variants, people.index, "GRCh37", 1, seed=0)
        return found.set_index("rsid")[["frequency", "pc1"]]

    change = (stored(everybody) - stored(everybody[:-1])).dropna()
    counts = pd.DataFrame(cohort.counts(), cohort.world.variants["rsid"])
    peers = counts.loc[:, cohort.people["ancestry"] == cohort.people["ancestry"].iloc[-1]]
    assert (change.corrwith(counts[1499] - peers.mean(axis=1)).abs() < 0.3).all()


def test_each_faulty_variant_goes_for_its_own_reason(tmp_path):
    rng = np.random.default_rng(0)
    counts, variants = random_counts(rng, 15, 2000, missing=0), sites(15)
    people = pd.DataFrame({"sex": np.arange(2000) % 2}, ids(2000))
    batch = pd.Series(np.arange(2000) % 19, people.index)
    variants.loc[0, "chrom"] = 24
    variants.loc[1, "alt"] = "<DEL>"
    variants.loc[3, ["position", "ref", "alt"]] = variants["position"][2], "G", "A"
    (tmp_path / "exclude.txt").write_text("\ufeffRS5\r\n chr1:60000 \r\nrs999\r\n")
    counts[6, :100] = counts[12, :99] = np.nan
    counts[7], counts[13] = np.arange(2000) >= 19, np.arange(2000) < 20
    counts[7] += 1
    counts[8] = rng.binomial(2, 0.2 + 0.3 * people["sex"])
    counts[9] = rng.binomial(2, np.where(batch == 17, 0.95, 0.2))
    counts[14, 1999] = np.nan
    source, _ = source_of(write_bed(tmp_path / "g", counts, variants))
    found = VariantFilter(source, VariantSettings(exclude=tmp_path / "exclude.txt"))
    rates = found.call_rates(people.index)
    assert_allclose(rates[[0, 99, 1999]], [7 / 8, 1, 7 / 8])  # the badly called one does not count
    found.check_calls(people, batch)
    assert [step.dropped for step in found.steps] == [0, 1, 1, 2, 2, 1, 1, 1, 1]
    assert list(found.variants.index) == [10, 11, 12, 13, 14]
    stored = noisy_frequencies(np.nanmean(counts[6:], axis=1) / 2, 2000)
    assert_allclose(found.variants["frequency"], stored[4:], atol=1e-5)

    (tmp_path / "other.txt").write_text("1:50000:A:G\n1:60000_A_G\n")
    assert (
        VariantFilter(source, VariantSettings(exclude=tmp_path / "other.txt")).steps[-1].dropped
        == 2
    )
    (tmp_path / "other.txt").write_text("rs999\n")
    with pytest.raises(InputError, match="No variant on the exclusion list"):
        VariantFilter(source, VariantSettings(exclude=tmp_path / "other.txt"))
    source, _ = source_of(write_bed(tmp_path / "at", counts[:2], sites(2, alt=["T", "G"])))
    assert list(VariantFilter(source, VariantSettings(), "drop").variants["alt"]) == ["G"]
    with pytest.raises(Refused, match=r"No variant is left.*Call rate"):
        VariantFilter(source, VariantSettings(min_call_rate=1)).check_calls(people)


@pytest.mark.parametrize(("kilobases", "r2"), [(5, None), (1e7, None), (7, 0.05), (1e7, 0.3)])
def test_thinning_equals_the_naive_greedy_choice(tmp_path, kilobases, r2):
    cohort = draw_cohort(make_world(200), 400, missing=0.02)
    source, variants = source_of(cohort.write(tmp_path).with_name("genotypes.bed"))
    ranked = variants.sample(frac=1, random_state=0)
    linked = np.corrcoef(mean_filled(cohort.counts())[ranked.index]) ** 2
    chrom, position, expected = ranked["chrom"].to_numpy(), ranked["position"].to_numpy(), []
    for row in range(200):
        near = (chrom == chrom[row]) & (abs(position - position[row]) <= 1000 * kilobases)
        if not (near & (linked[row] > (r2 or -1)))[expected].any():
            expected.append(row)
    if r2:
        found = thin(ranked, kilobases, 1000, source.read(ranked, source.genotypes.ids), r2)
    else:
        found = thin(ranked, kilobases, 1000)
        assert list(thin(ranked, kilobases, 9)) == expected[:9]
    assert list(found) == expected and len(expected) < 200


def test_each_group_gets_its_best_and_a_small_one_the_largest_groups():
    def candidate(variants, **validation):
        return Candidate(p_value=1, distance_kb=1, l2=1, variants=variants, validation=validation)

    rated = [
        candidate(0),
        candidate(9, A=0.7, B=0.6),
        candidate(5, A=0.7, B=0.6),
        candidate(7, A=0.6, B=0.65),
    ]
    found = [one.selected_for for one in select(rated, ["A", "B", "C"], None)]
    assert found == [(), (), ("A", "C"), ("B",)]
    rated.append(candidate(99, A=0.69, B=0.6).model_copy(update={"joint": True}))
    found = [one.selected_for for one in select(rated, ["A", "B", "C"], lambda g, *_: g == "B")]
    assert found == [(), (), (), ("B",), ("A", "C")]


@pytest.mark.parametrize("binary", [True, False])
def test_an_equal_score_seldom_counts_as_better_and_a_better_one_does(binary):
    rng, lucky = np.random.default_rng(0), 0
    for _ in range(200):
        true, noise, first, second = rng.normal(size=(4, 1000))
        outcome = true + 2 * noise > 1 if binary else true + 2 * noise
        judge = ValidationSet(pd.DataFrame({"outcome": outcome, "ancestry": "A"}), None, binary)
        lucky += judge.is_better("A", true + first, true + second)
    assert 1 <= lucky <= 11  # of 200, where 2.5% is right
    assert judge.is_better("A", true, true + 2 * first)
    if not binary:
        assert judge.metrics(true)["A"] == pytest.approx(np.corrcoef(true, outcome)[0, 1])


def test_a_score_that_only_tracks_ancestry_does_not_look_good_without_labels():
    rng = np.random.default_rng(0)
    pc = rng.integers(2, size=20_000).astype(float)
    people = pd.DataFrame({"outcome": rng.random(20_000) < 0.1 + 0.3 * pc})
    found = ValidationSet(people, pd.DataFrame({"pc": pc}), True).metrics(
        pc + rng.normal(0, 0.3, 20_000)
    )
    assert found["all"] == pytest.approx(0.5, abs=0.015)


def everyone_in(genotypes):
    return Cohort(pd.DataFrame(index=genotypes.ids), genotypes=genotypes, build="GRCh37")


def test_pcs_match_an_svd_and_place_new_people_even_with_calls_missing(tmp_path):
    world = make_world(600)
    cohort, later = draw_cohort(world, 1500), draw_cohort(world, 600, seed=1)
    source, variants = source_of(cohort.write(tmp_path).with_name("genotypes.bed"))
    counts, people = mean_filled(cohort.counts()), source.genotypes.ids
    variants["frequency"] = counts.mean(axis=1) / 2
    loadings = compute_loadings(source, variants, people, "GRCh37", 4, seed=0)
    ours = project(loadings, 3, everyone_in(source.genotypes)).pcs
    used, p = counts[variants["id"].isin(loadings["rsid"])].T, loadings["frequency"].to_numpy()
    kept = np.unique(resampled_rows(people, np.zeros(1500)))
    used = used[kept]
    exact = np.linalg.svd((used - 2 * p) / np.sqrt(2 * p * (1 - p)), full_matrices=False)[0][:, :3]
    assert_allclose(np.abs(ours[kept].T @ exact) / np.sqrt(len(kept)), np.eye(3), atol=0.01)

    sparse = later.counts()
    sparse[np.random.default_rng(0).random(sparse.shape) < 0.35] = np.nan
    sparse[:500, 0] = np.nan
    genotypes = source_of(write_bed(tmp_path / "later", sparse, world.variants))[0].genotypes
    placed = project(loadings, 3, everyone_in(genotypes)).pcs
    assert np.isnan(placed[0]).all()
    centres = [
        pd.DataFrame(pcs).groupby(drawn.people["ancestry"]).mean()
        for pcs, drawn in ((ours, cohort), (placed, later))
    ]
    assert (centres[0].max() - centres[0].min() > 2).all()
    assert_allclose(*centres, atol=0.25)


@pytest.mark.parametrize("common", [1, 0.2, 0.02])
def test_a_pca_reads_no_more_variants_than_it_needs(tmp_path, monkeypatch, common):
    monkeypatch.setattr("pgsgate.training.pca._MAX_VARIANTS", 100)
    rng = np.random.default_rng(0)
    frequency = np.where(rng.random(3000) < common, 0.4, 0.002)
    source, _ = source_of(write_bed(tmp_path / "g", rng.binomial(2, frequency, (400, 3000)).T))
    passed = VariantFilter(source, VariantSettings())
    found = enough_for_pca(passed, pd.DataFrame({"sex": np.arange(400) % 2}, ids(400)))
    rows = found["position"].to_numpy() // 10_000 - 1
    assert (frequency[rows] == 0.4).all()
    assert len(set(rows)) == min(100, (frequency == 0.4).sum())
    assert rows.min() < 300 and rows.max() > 2700
    assert (np.diff(passed.variants.index).min() > 1) == (common > 0.02)  # some were skipped
