from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pgsgate.genotypes import spans
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.genotypes.plink.bed import BedFile
from pgsgate.genotypes.plink.pgen import reader as pgen
from pgsgate.parallel import shared_work
from pgsgate.scoring import engine, plan
from pgsgate.scoring.engine import score_cohort
from pgsgate.weights.table import WeightTable
from tests.scoring.made_up import contributions, draw, plink2

pytestmark = pytest.mark.usefixtures("small_blocks", "each_way_of_summing")


@pytest.fixture(params=["by chunk", "shared"])
def each_way_of_summing(request, monkeypatch):
    if request.param == "shared":  # as for a catalogue in a biobank
        monkeypatch.setattr(engine, "_MOST_SUMS", 0)
        monkeypatch.setattr(plan, "_HELD_BYTES", 500)
        monkeypatch.setattr(shared_work, "_SHORTEST", 32)


def scored(tables, files, **options):
    return score_cohort(tables, open_genotypes(files), "GRCh37", **options)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-7)


def mixed_model(cohort, seed):
    """Additive, dominant, recessive and per-dosage rows, half with a frozen frequency."""
    rng, rows = np.random.default_rng(seed), len(cohort.sites)
    kind, weight = rng.integers(0, 4, rows), rng.normal(0, 0.1, rows)
    shapes = np.array([[np.nan] * 3, [0, 1, 1], [0, 0, 1], [0.3, -1, 0.5]])[kind] * weight[:, None]
    return cohort.model(
        seed,
        weight=np.where(kind == 0, weight, np.nan),
        **{f"weight_{copies}": shapes[:, copies] for copies in range(3)},
        frequency=np.where(rng.random(rows) < 0.5, rng.random(rows), np.nan),
    )


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(BedFile, "calls_per_chunk", 1)
    monkeypatch.setattr(spans, "rows_per_block", lambda _width: 3)


@pytest.mark.parametrize("people", [1, 5, 130])
@pytest.mark.parametrize("write", ["bed", "vcf"])
def test_many_models_in_one_pass_equal_the_naive_twin(people, write, small_chunks):
    cohort = draw(people, 60, seed=people)
    parts = [cohort, cohort.variants(slice(5, 12)), cohort.variants(np.arange(59, 0, -3))]
    models = [mixed_model(part, seed) for seed, part in enumerate(parts)]
    result = scored([table for table, _ in models], getattr(cohort, write)())
    for model, (table, copies) in zip(result.models, models, strict=True):
        assert_close(model.score, contributions(table, copies).sum(axis=0))
        assert_close(model.effect_frequency, np.nanmean(copies, axis=1) / 2)
        assert_close(model.call_rate, np.isfinite(copies).mean(axis=1))


@pytest.mark.parametrize("people", [slice(None), slice(None, None, -3)], ids=["all", "some"])
def test_rare_variants_among_common_ones_equal_the_naive_twin(people, monkeypatch):
    monkeypatch.setattr(pgen, "_RARE_BYTES", 100)
    cohort = draw(2000, 60, missing=0.004, frequency=np.resize([0.003, 0.3, 0.997, 0, 1], 60))
    plink2("--bfile", cohort.bed().stem, "--make-pgen", "--out", "two")
    (file,) = open_genotypes("two").files
    assert sum(len(rows) for rows, _ in file.read_rare(file.find(None))) >= 36
    cohort = cohort.people(people)
    models = [mixed_model(part, 1) for part in (cohort, cohort.variants(slice(5, 12)))]
    options = {"people": pd.Index(cohort.ids), "missingness": True}
    result = scored([table for table, _ in models], "two", **options)
    for model, (table, copies) in zip(result.models, models, strict=True):
        assert_close(model.score, contributions(table, copies).sum(axis=0))
        assert_close(model.effect_frequency, np.nanmean(copies, axis=1) / 2)
        assert_close(model.missing_share, np.isnan(copies).mean(axis=0))


def test_fractional_dosages_equal_the_naive_twin():
    cohort = draw()
    blur = np.random.default_rng(0).integers(-40, 40, cohort.calls.shape) / 128
    cohort = replace(cohort, calls=np.clip(cohort.calls + blur, 0, 2))
    table, copies = mixed_model(cohort, 1)
    [model] = scored([table], cohort.vcf(field="DS")).models
    assert_close(model.score, contributions(table, copies).sum(axis=0))


def test_a_dominant_and_a_recessive_row_on_one_variant_both_count():
    cohort = draw(variants=1)
    twice = cohort.variants([0, 0])
    alleles = {"effect_allele": ["G", "G"], "other_allele": ["A", "A"]}
    table, _ = twice.model(
        weight=np.nan, weight_0=0, weight_1=[0.5, 0], weight_2=[0.5, 2], **alleles
    )
    [model] = scored([table], cohort.bed()).models
    assert_close(model.score, contributions(table, twice.calls).sum(axis=0))


def test_with_frozen_frequencies_a_score_does_not_depend_on_who_else_is_there():
    cohort = draw()
    table, _ = cohort.model(frequency=np.linspace(0.1, 0.9, 40))
    [together] = scored([table], cohort.bed()).models
    [alone] = scored([table], cohort.people([7]).bed("alone")).models
    assert np.isnan(cohort.calls[:, 7]).any()
    assert alone.score[0] == together.score[7]
    assert alone.coverage.row_share == 1


def test_missing_calls_take_the_mean_of_the_people_who_are_scored():
    cohort, rows = draw(), [30, 2, 0, 17, 9, 44]
    table, copies = cohort.model()
    result = scored([table], cohort.bed(), people=pd.Index(cohort.ids[rows]))
    assert list(result.ids) == list(cohort.ids[rows])
    assert_close(result.models[0].score, contributions(table, copies[:, rows]).sum(axis=0))


def test_files_whose_samples_differ_in_order_and_number_are_joined_by_id():
    cohort = draw()
    table, copies = cohort.model()
    chrom, rng = cohort.sites["chrom"].to_numpy(), np.random.default_rng(0)
    cohort.variants(chrom == 1).people(np.arange(49)).bed("chr1")
    cohort.variants(chrom == 2).people(rng.permutation(50)).bed("chr2")
    cohort.variants(chrom == 3).people(rng.permutation(np.r_[0, 3:50])).vcf("chr3")
    result, shared = scored([table], "chr*"), np.r_[0, 3:49]
    assert list(result.ids) == list(cohort.ids[shared])
    assert_close(result.models[0].score, contributions(table, copies[:, shared]).sum(axis=0))


@pytest.mark.parametrize("layout", ["bed", "vcf", "two files", "far apart"])
def test_the_ref_of_a_split_site_is_two_less_the_alts_that_replace_it(layout, small_chunks):
    rng, cohort = np.random.default_rng(0), draw(variants=60, chromosomes=[1])
    alleles = rng.choice(4, (20, 50, 2), p=[0.4, 0.25, 0.25, 0.1])
    calls = np.stack([(alleles == alt).sum(axis=2) for alt in (1, 2, 3)], axis=1).astype(float)
    calls[rng.random(calls.shape) < 0.15] = np.nan
    position = np.repeat(1000 * np.arange(1, 21), 3)
    sites = cohort.sites.assign(position=position, ref="A", alt=["C", "G", "AT"] * 20)
    cohort = replace(cohort, sites=sites, calls=calls.reshape(60, 50))
    files = {
        "bed": cohort.bed,
        "vcf": cohort.vcf,
        "two files": lambda: [
            cohort.variants(np.arange(60) % 3 > 0).bed("one"),
            cohort.variants(slice(0, 60, 3)).people(rng.permutation(50)).bed("two"),
        ],
        "far apart": lambda: cohort.variants(rng.permutation(60)).bed(),
    }[layout]()
    table = WeightTable.from_columns(
        "ref",
        "GRCh37",
        chrom=1,
        position=position[::3],
        effect_allele="A",
        other_allele="G",
        weight=np.nan,
        weight_0=0,
        weight_1=rng.normal(size=20),
        weight_2=rng.normal(size=20),
    )
    [model] = scored([table], files, missingness=True, variance=True).models
    copies = np.where(np.nansum(calls[:, :2], axis=1) == 2, 0, 2 - calls[:, :2].sum(axis=1))
    assert_close(model.score, contributions(table, copies).sum(axis=0))
    assert_close(model.missing_share, np.isnan(copies).mean(axis=0))


def test_parts_are_the_sums_by_chromosome_and_class():
    cohort = draw()
    cohort.sites.loc[[4, 20], "alt"] = "T"
    cohort.sites.loc[[8, 36], "alt"] = "AGG"
    table, copies = cohort.model()
    first, second = scored([table, table], cohort.bed(), parts=1).models
    added = contributions(table, copies)
    rows = {f"chr{n}": cohort.sites["chrom"] == n for n in (1, 2, 3)}
    rows |= {"palindromic": [4, 20], "indel": [8, 36]}
    assert first.parts.keys() == rows.keys()
    for name, part in first.parts.items():
        assert_close(part, added[rows[name]].sum(axis=0))
    assert_close(first.score, second.score)
    assert second.parts == {}


@pytest.mark.parametrize("frozen", [True, False])
def test_missing_variance_is_doubled_for_men_on_x_outside_the_pseudo_autosomal_regions(frozen):
    cohort = draw(chromosomes=(1, 23))
    cohort.sites.loc[20:24, "position"] -= 1_000_000
    table, copies = cohort.model(frequency=np.linspace(0.1, 0.9, 40) if frozen else np.nan)
    [model] = scored([table], cohort.bed(), missingness=True, variance=True).models
    p = table.rows["frequency"].to_numpy() if frozen else np.nanmean(copies, axis=1) / 2
    variance = 2 * p * (1 - p) * table.rows["weight"].to_numpy() ** 2
    factor = 1 + np.outer(np.arange(40) >= 25, cohort.male)
    assert_close(model.missing_variance, variance @ (np.isnan(copies) * factor))
    np.testing.assert_array_equal(model.missing_share, np.isnan(copies).sum(axis=0) / 40)


def test_an_absent_variant_adds_nothing_unless_it_is_taken_as_a_missing_call():
    cohort = draw()
    table, copies = cohort.model(frequency=np.linspace(0.1, 0.9, 40))
    path = cohort.variants(slice(3, None)).bed()
    copies[:3] = np.nan
    added = contributions(table, copies)
    assert_close(scored([table], path).models[0].score, added[3:].sum(axis=0))
    [model] = scored([table], path, absent="missing", missingness=True, variance=True).models
    p, weight = table.rows["frequency"].to_numpy(), table.rows["weight"].to_numpy()
    assert_close(model.score, added.sum(axis=0))
    assert_close(model.missing_share, np.isnan(copies).mean(axis=0))
    assert_close(model.missing_variance, 2 * p * (1 - p) * weight**2 @ np.isnan(copies))


@pytest.mark.parametrize(
    ("people", "frequency", "empty"), [(50, 0.3, 5), (1, np.nan, 5), (1, 0.3, 40)]
)
def test_a_variant_that_nobody_has_a_call_at_is_not_covered(people, frequency, empty):
    cohort = draw(people)
    cohort.calls[:empty] = np.nan
    table, copies = cohort.model(frequency=frequency)
    [model] = scored([table], cohort.bed()).models
    assert (model.coverage.statuses["no_calls"], model.coverage.scored) == (empty, 40 - empty)
    assert_close(model.score, contributions(table, copies).sum(axis=0))


def test_a_palindrome_with_no_strand_evidence_follows_the_cohorts_frequency():
    cohort = draw(400, 2, frequency=np.array([0.1, 0.9]))
    cohort.sites[["ref", "alt"]] = ["A", "T"]
    table, _ = cohort.model(effect_allele="T", other_allele="A", frequency=0.1)
    [model] = scored([table], cohort.bed()).models
    copies = np.stack([cohort.calls[0], 2 - cohort.calls[1]])
    assert_close(model.score, contributions(table, copies).sum(axis=0))


def test_a_model_with_no_variant_in_the_cohort_scores_zero_and_covers_nothing():
    cohort = draw()
    table, _ = cohort.model(position=np.arange(40) + 1)
    [model] = scored([table], cohort.bed(), parts=1, missingness=True, variance=True).models
    assert (model.coverage.scored, model.score.any(), model.parts) == (0, False, {})


@pytest.mark.parametrize("write", ["bed", "vcf"])
def test_models_of_every_density_are_right_for_every_person_on_any_threads(write):
    cohort = draw(700, 40, missing=0.02)
    sizes = [40] * 9 + [30, 12, 3]
    models = [mixed_model(cohort.variants(slice(size)), n) for n, size in enumerate(sizes)]
    tables, path = [table for table, _ in models], getattr(cohort, write)()
    one, three = (scored(tables, path, threads=n).models for n in (1, 3))
    for alone, shared, (table, copies) in zip(one, three, models, strict=True):
        assert_close(shared.score, contributions(table, copies).sum(axis=0))
        np.testing.assert_array_equal(shared.score, alone.score)


def test_any_number_of_threads_gives_the_same_bits_and_progress_ends_at_the_total(small_chunks):
    cohort = draw(variants=400)
    table, path, seen = cohort.model()[0], cohort.bed(), []
    one = scored([table], path, threads=1, progress=lambda *step: seen.append(step))
    for threads in (2, 7):
        many = scored([table], path, threads=threads)
        np.testing.assert_array_equal(many.models[0].score, one.models[0].score)
    assert len(seen) > 7
    assert seen == sorted(seen)
    assert seen[-1] == (400, 400)
