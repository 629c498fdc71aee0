import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgsgate.core.errors import InputError, Refused
from pgsgate.genotypes.fileset import open_genotypes
from tests.genotypes.sequenced.made_up import (
    COLUMNS,
    Cohort,
    bcftools,
    counts,
    score,
    scores,
    stored_as,
    write_fasta,
    write_vcf,
)
from tests.scoring.made_up import plink2

DECLARED = {"variants_only": True}
CONVERSIONS = {
    "bed": ["--make-bed"],
    "pgen": ["--make-pgen"],
    "bgen": ["--export", "bgen-1.2", "id-paste=iid"],
}


def converted(path, suffix):
    if suffix not in CONVERSIONS:
        return stored_as(path, suffix)
    plink2("--vcf", path, *CONVERSIONS[suffix], "--out", "converted")
    return f"converted.{suffix}"


@pytest.mark.parametrize("people", [slice(None), slice(1)], ids=["merged", "one person"])
@pytest.mark.parametrize("suffix", ["vcf.gz", "bcf", *CONVERSIONS])
def test_every_format_gives_the_true_scores(suffix, people):
    cohort = Cohort(len(suffix))
    path = converted(cohort.variants_only(people), suffix)
    for weights, expected in ((cohort.weights, cohort.scores), cohort.by_reference()):
        np.testing.assert_allclose(scores(weights, path, **DECLARED), expected[people], atol=1e-6)


@pytest.mark.parametrize("suffix", ["vcf", "bed", "bgen"])
def test_a_merge_that_lists_every_site_needs_no_fasta_and_agrees_with_bcftools(suffix):
    cohort = Cohort(1)
    weights, path = cohort.by_reference()[0], cohort.variants_only()
    bcftools("+missing2ref", "-o", "filled.vcf", path)
    listed, path = weights[cohort.calls.any(axis=1)], converted(path, suffix)
    found = scores(listed, path, fasta=None, **DECLARED)
    np.testing.assert_allclose(found, scores(listed, "filled.vcf", fasta=None), atol=1e-6)
    with pytest.raises(Refused, match="--fasta"):
        score(weights, path, fasta=None, **DECLARED)


def test_snps_ordered_by_frequency_are_told_from_the_fasta():
    cohort = Cohort(2)
    path, snp = cohort.variants_only(), cohort.sites.index % 5 < 3
    plink2("--vcf", path, "--maj-ref", "force", "--make-bed", "--out", "by_frequency")
    found = scores(cohort.weights[snp], "by_frequency.bed", **DECLARED)
    np.testing.assert_allclose(found, cohort.weights["effect_weight"][snp] @ cohort.calls[snp])


def test_rows_with_only_an_rsid_are_found_by_it():
    cohort = Cohort(1)
    listed = cohort.calls.any(axis=1)
    weights = cohort.weights.drop(columns=COLUMNS[:2]).assign(rsID=[f"rs{n}" for n in range(120)])
    found = scores(weights[listed], cohort.variants_only(), **DECLARED)
    np.testing.assert_allclose(found, cohort.scores, atol=1e-6)


@pytest.mark.parametrize("suffix", ["vcf", "bcf"])
def test_only_a_whole_no_call_is_reference(suffix):
    write_fasta()
    records = [
        "1 28 TCAG T . . GT ./. ./. ./. ./. 0/1 ./.",
        "1 30 A G LowGQ . GT:GQ ./. . ./1 0/0:3 ./. 1/1",
    ]
    path = stored_as(write_vcf(records), suffix)
    assert counts("1 30 A G", path, **DECLARED) == [2, 2, 0.5, 0.5, 1, 0]


def test_one_persons_filtered_call_is_missing_and_not_reference():
    write_fasta()
    assert counts("1 30 A G", write_vcf(["1 30 A G LowGQ . GT 0/1"]), **DECLARED) == [0.5]


@pytest.mark.parametrize("garbled", ["\uff11", "1\u200b", "\ufeff1", "'1"])
def test_a_garbled_chromosome_does_not_leave_its_site_as_reference(garbled):
    write_fasta()
    other = "HLA-A*01:01 5 A G PASS . GT 0/1"
    assert counts("1 30 A G", write_vcf(["1 30 A G PASS . GT 0/1", other]), **DECLARED) == [1]
    with pytest.raises(InputError, match="CHROM is empty, or has a character"):
        counts("1 30 A G", write_vcf([f"{garbled} 30 A G PASS . GT 0/1"]), **DECLARED)


def test_a_chromosome_with_no_record_is_not_reference():
    cohort = Cohort(0)
    cohort.calls[cohort.sites["chrom"] == 2] = 0
    with pytest.raises(Refused, match="chromosome 2"):
        score(cohort.weights, cohort.variants_only(), **DECLARED)


def test_someone_with_no_call_on_a_chromosome_of_a_merge_is_not_reference_there():
    cohort = Cohort(0, sites=200)
    cohort.calls[cohort.sites["chrom"] == 2, 3] = 0
    found = score(cohort.weights, cohort.variants_only(), missingness=True, **DECLARED)
    missing = found.scores.filter(like="missing").to_numpy().ravel()
    assert missing.tolist() == [0, 0, 0, 0.5, *[0] * 8]


def test_a_failed_sample_of_a_merge_gets_no_score():
    cohort = Cohort(0, sites=70)
    cohort.calls[:, 3] = 0
    found = scores(cohort.weights, cohort.variants_only(), **DECLARED)
    assert np.flatnonzero(np.isnan(found)).tolist() == [3]


def test_y_is_filled_in_only_for_those_who_have_one():
    write_fasta()
    path = write_vcf(["1 30 A G . . GT 0/1 0/1 0/1", "Y 5 C T . . GT 1 ./. 0/1"])
    man, *women = counts("Y 30 A G", path, **DECLARED)
    assert man == 2
    assert max(women) <= 0.5


def test_an_indel_that_fits_both_ways_and_is_not_listed_is_not_guessed():
    write_fasta()
    weights = pd.DataFrame([[1, 12, "CT", "C"], [1, 30, "G", "A"]], columns=COLUMNS)
    path = write_vcf(["1 30 A G . . GT 0/1"])
    found = score(weights.assign(effect_weight=0.1), path, min_coverage=0, **DECLARED)
    assert found.variants["status"].tolist() == ["ambiguous", "matched"]
    for ref, alt, expected in (("C", "CT", 0.1), ("CT", "C", 0.3)):
        stated = weights.assign(effect_weight=0.1, REF=[ref, "A"], ALT=[alt, "G"])
        assert scores(stated, path, **DECLARED) == pytest.approx([expected])


def test_a_file_of_snps_alone_says_nothing_of_indels():
    cohort = Cohort(0, people=1, sites=1800, spacing=8)
    cohort.calls[:, 0] = cohort.sites.index % 5 < 3
    found = score(cohort.weights, cohort.variants_only(), min_coverage=0, **DECLARED)
    assert ((found.variants["status"] == "absent") == (cohort.calls[:, 0] == 0)).all()


@pytest.mark.parametrize("suffix", ["vcf", "pgen"])
def test_what_lies_far_beyond_the_end_of_a_file_is_not_reference(suffix):
    bases = "ACGT" * 50_000
    write_fasta({1: bases})
    path = converted(write_vcf(f"1 {at} A G . . GT 0/1" for at in range(1, 8000, 4)), suffix)
    weights = pd.DataFrame([[1, at, "A", "G"] for at in (5, 9001, 150_001)], columns=COLUMNS)
    found = score(weights.assign(effect_weight=0.1), path, min_coverage=0, **DECLARED)
    assert found.variants["status"].tolist() == ["swapped", "swapped", "absent"]


def test_an_exome_is_not_taken_for_a_genome():
    cohort = Cohort(0, people=1, sites=60, spacing=600)
    cohort.calls[:, 0] = cohort.sites.index % 30 == 0
    with pytest.raises(Refused, match="too few variants for a whole genome"):
        score(cohort.weights, cohort.variants_only(), **DECLARED)


def test_a_merge_lists_its_variants_for_training_and_one_person_does_not():
    cohort = Cohort(0)
    merged = open_genotypes(cohort.variants_only(), variants_only=True)
    variants = merged.find(None)
    (block,) = pickle.loads(pickle.dumps(merged)).read(variants)  # as a cluster's worker has it
    np.testing.assert_array_equal(block.dosage, cohort.calls[cohort.calls.any(axis=1)])
    with pytest.raises(InputError, match="jointly"):
        open_genotypes(cohort.variants_only([0]), variants_only=True).find(None)


@pytest.mark.parametrize("suffix", ["vcf", "vcf.gz", "bcf"])
def test_one_persons_undeclared_file_is_refused_however_small_the_model(suffix):
    cohort = Cohort(3, people=1, sites=200)
    carried = cohort.calls[:, 0] > 0
    # Coverage is over 90%, and the one row that is not listed weighs the reference allele.
    rows = [*np.flatnonzero(carried)[:11], np.flatnonzero(~carried)[0]]
    weights = cohort.by_reference()[0].iloc[rows].assign(effect_weight=np.linspace(-0.2, 0.1, 12))
    with pytest.raises(Refused, match="--variants-only"):
        score(weights, stored_as(cohort.variants_only(), suffix), fasta=None)


@pytest.mark.parametrize("suffix", ["vcf", "bcf"])
def test_an_imputed_file_is_not_read_by_its_rounded_calls(suffix):
    path = Path(write_vcf(["1 2 A G PASS R2=0.3 GT:DS 0/1:0.6"]))
    declared = '##INFO=<ID=R2,Number=1,Type=Float,Description="">\n'
    declared += '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n'
    path.write_text(path.read_text().replace("#CHROM", declared + "#CHROM"))
    with pytest.raises(InputError, match="imputed dosages"):
        open_genotypes(stored_as(str(path), suffix), **DECLARED)
