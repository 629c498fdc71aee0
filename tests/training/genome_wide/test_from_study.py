import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import ndtr

import pgsgate
from pgsgate.cli import main
from pgsgate.core.errors import InputError, Refused
from pgsgate.registry.sources import load_one
from pgsgate.training.outside import read_study
from pgsgate.training.settings import OutsideStudy
from tests.pages import blocks, follow
from tests.training.genome_wide.helpers import STUDY, draw_counts, draw_study, variants
from tests.training.helpers import write_bed, write_vcf

FREQUENCY = "effect_allele_frequency"


def weights(found):
    """Of G, for every variant."""
    rows = found.table.rows.set_index("rsid")
    weight = rows["weight"].where(rows["effect_allele"] == "G", -rows["weight"])
    return weight.reindex(variants()["rsid"]).fillna(0).to_numpy()


def dropped(found):
    return {step.reason: step.dropped for step in found.steps if step.dropped}


def test_the_architecture_is_learned_and_the_score_is_accurate(fit, population, tmp_path):
    shares, true_ld = [], write_bed(tmp_path / "all", population, variants())
    r, sd = np.corrcoef(population), population.std(axis=1)
    for causal, gain in ((10, 1.1), (400, 0.97)):
        study, truth = draw_study(population, causal)
        found = fit(study, true_ld)
        score = weights(found) @ population
        # Ridge with the true LD and heritability, the best there is if every variant has an effect.
        ridge = np.linalg.solve(r + np.eye(600) * 600 / STUDY / 0.05, study["beta"] * sd) / sd
        ours, its = np.corrcoef([truth, score, ridge @ population])[0, 1:] ** 2
        assert ours > gain * its
        assert np.polyfit(score, truth, 1)[0] == pytest.approx(1, abs=0.15)
        assert found.architecture.heritability == pytest.approx(0.05, rel=0.25)
        assert not dropped(found)
        shares.append(found.architecture.polygenicity)
    assert shares[0] < 0.1 < shares[1]


def test_the_seed_decides_the_weights_and_threads_formats_and_a_cache_do_not(fit, study, tmp_path):
    expected = weights(fit(study))
    vcf = write_vcf(tmp_path / "ld.vcf", draw_counts(1000, seed=2), variants())
    np.testing.assert_array_equal(weights(fit(study, vcf, 3, ld_cache=tmp_path / "ld")), expected)
    assert fit(study[20:], vcf, ld_cache=tmp_path / "ld").ld_reused
    assert (weights(fit(study, config={"seed": 1})) != expected).any()


def test_the_weights_have_the_studys_alleles_and_frequencies_and_never_the_references(fit, study):
    turned = study.assign(effect_allele="T", other_allele="C", beta=-study["beta"])  # A, reversed
    turned[FREQUENCY] = 1 - study[FREQUENCY]
    found = fit(turned)
    assert set(found.table.rows["effect_allele"]) == {"A"}
    np.testing.assert_allclose(found.table.rows["frequency"], turned[FREQUENCY], atol=1e-6)
    np.testing.assert_allclose(weights(found), weights(fit(study)), atol=1e-6)
    assert fit(study.drop(columns=FREQUENCY)).table.rows["frequency"].isna().all()


def test_a_binary_traits_weights_are_log_odds(fit, study):
    expected, spread = weights(fit(study)), np.sqrt(0.2 * 0.8)
    beta, se = study["beta"], study["standard_error"]
    ratios = study.drop(columns="beta").assign(
        odds_ratio=np.exp(beta / spread), standard_error="#NA", p_value=2 * ndtr(-np.abs(beta / se))
    )
    linear = study.assign(beta=beta * spread, standard_error=se * spread)
    both = ratios.assign(beta=beta / spread, n=STUDY / 4)
    for found in (fit(ratios.assign(beta="NA")), fit(both), fit(linear, trait_type="binary")):
        assert found.trait_type == "binary"
        assert np.polyfit(expected / spread, weights(found), 1)[0] == pytest.approx(1, abs=0.05)
    with pytest.raises(Refused, match="too small for log odds"):
        fit(study, trait_type="binary")


def test_a_few_bad_rows_are_left_out(fit, study):
    strongest = (study["beta"] / study["standard_error"]).abs().idxmax()
    study.loc[strongest, "beta"] *= -1
    study.loc[[3, 40], "n"] = STUDY // 3
    study.loc[77, "standard_error"] *= 2
    study.loc[99, FREQUENCY] = (study.loc[99, FREQUENCY] + 0.5) % 1
    found = fit(pd.concat([study, study[200:210], study[300:301].assign(beta=0)]))
    left_out = set(study["rsid"]) - set(found.table.rows["rsid"])
    assert left_out == set(study["rsid"][[strongest, 3, 40, 77, 99, 300]])
    assert list(dropped(found).values()) == [10, 2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("header", "others"),
    [
        ("SNP CHR BP ALLELE1 ALLELE0 BETA SE A1FREQ N P_BOLT_LMM_INF", {"GENPOS": 0.3}),
        ("MarkerID CHR POS Allele2 Allele1 BETA SE AF_Allele2 N p.value", {"Tstat": 1}),
        ("SNP CHR POS A1 A2 BETA SE AF1 N P", {}),
    ],
    ids=["BOLT-LMM", "SAIGE", "fastGWA"],
)
def test_an_association_programs_own_columns_are_known(study, header, others):
    z = (study["beta"] / study["standard_error"]).abs()
    order = "rsid chromosome base_pair_location effect_allele other_allele beta standard_error"
    own = study[[*order.split(), FREQUENCY, "n"]].assign(p=2 * ndtr(-z))
    own = own.set_axis(header.split(), axis=1).assign(**others)
    found, expected = (
        read_study(OutsideStudy(file=given, build="GRCh37"), for_checks=True)
        for given in (own, study)
    )
    pd.testing.assert_frame_equal(found.table.rows, expected.table.rows)
    np.testing.assert_allclose([found.se, found.n, found.z_of_p], [expected.se, expected.n, z])


RANDOM = np.random.default_rng(0).random(600)
SPOILED = {
    "gwas-sample-sizes": lambda s: s.assign(n=STUDY * 30**RANDOM),
    "gwas-frequencies": lambda s: s.assign(effect_allele="A", other_allele="G"),
    "gwas-standard-errors": lambda s: s.assign(standard_error=s["standard_error"] * 3**RANDOM),
    "gwas-p-values": lambda s: s.assign(p=2 * ndtr(-2 * np.abs(s["beta"] / s["standard_error"]))),
    "ld-mismatch": lambda s: s.assign(beta=s["beta"] * np.where(RANDOM < 0.3, -1, 1)),
    "gwas-signs": lambda s: s.assign(beta=s["beta"].abs()),
    "gwas-filtered": lambda s: s[(s["beta"] / s["standard_error"]).abs() > 2],
    "gwas-heritability": lambda s: s.assign(n=600, standard_error=s["standard_error"] / 1.2),
    "no-signal": lambda s: s.assign(standard_error=s["standard_error"] * 20),
}


@pytest.mark.parametrize("code", SPOILED)
def test_a_bad_study_is_refused_for_its_own_cause(fit, study, code):
    with pytest.raises(Refused) as refused:
        fit(SPOILED[code](study))
    assert refused.value.code == code


def test_a_study_may_name_the_raising_allele_of_every_variant(fit, study):
    turned = study.assign(effect_allele="A", other_allele="G", beta=-study["beta"])
    turned[FREQUENCY] = 1 - study[FREQUENCY]
    found = fit(study.where(study["beta"] > 0, turned, axis=0))
    np.testing.assert_allclose(weights(found), weights(fit(study)), atol=1e-6)


def test_the_variants_with_most_of_the_evidence_are_not_the_ones_left_out(fit, study):
    fewer = np.where(RANDOM < 0.2, 1, 10)
    meta = study.assign(n=STUDY / fewer, standard_error=study["standard_error"] * fewer**0.5)
    for given, cause in ((meta, "a sample size"), (meta.drop(columns="n"), "a standard error")):
        with pytest.raises(Refused, match=f"variants have {cause}"):
            fit(given)


def test_a_chromosome_may_have_a_sample_size_of_its_own(fit, study):
    fewer = np.where(study["chromosome"] == 2, 4, 1)
    found = fit(study.assign(n=STUDY / fewer, standard_error=study["standard_error"] * fewer**0.5))
    assert not dropped(found)


def test_a_chromosome_that_either_side_lacks_is_refused_or_for_x_noted(fit, study):
    with pytest.raises(Refused, match=r"study has no estimate .* chromosome 2\."):
        fit(study[:300])
    more = study[:30].drop(columns="rsid")
    with pytest.raises(Refused, match=r"reference has none .* chromosome 3\."):
        fit(pd.concat([study, more.assign(chromosome=3)]))
    assert "X has no weights" in fit(pd.concat([study, more.assign(chromosome=23)])).notes[0]


def test_a_sample_size_is_never_misread_for_its_separator(study, tmp_path):
    def sizes(column, *cells):
        path = tmp_path / "study.tsv"
        study[:2].drop(columns="n").assign(**{column: cells}).to_csv(path, sep="\t", index=False)
        return read_study(OutsideStudy(file=path, build="GRCh37"), for_checks=True).n.tolist()

    for column, *cells in (
        ("n", "12.000", "950"),
        ("n", "12,000", "9,871"),
        ("ncase", "1.200", ""),
    ):
        with pytest.raises(InputError, match=f"column {column}.*thousands"):
            sizes(column, *cells)
    assert sizes("n_eff", "812.345", "1812.345") == [812.345, 1812.345]
    assert sizes("n_eff", "812.345", "812.5") == [812.345, 812.5]


def test_effects_for_each_sd_of_a_genotype_are_not_taken_for_another_ancestry(fit, study):
    se = 1 / np.sqrt(STUDY) * (1 + RANDOM / 100)
    with pytest.raises(Refused) as refused:
        fit(study.assign(beta=study["beta"] / study["standard_error"] * se, standard_error=se))
    assert refused.value.code == "gwas-standard-errors"


def test_a_reference_of_another_ancestry_or_too_few_people_is_refused(fit, study, tmp_path):
    other = write_bed(tmp_path / "other", draw_counts(500, seed=3, ancestry=1), variants())
    with pytest.raises(Refused, match="another ancestry"):
        fit(study, other)
    with pytest.raises(Refused, match="reference of the study's ancestry"):
        fit(study.drop(columns=FREQUENCY), other)
    with pytest.raises(Refused, match="under 200 people"):
        fit(study, write_bed(tmp_path / "few", draw_counts(50, seed=3), variants()))


def test_variants_that_are_too_many_are_thinned(fit, study):
    found = fit(study, config={"genome_wide": {"max_variants": 200}})
    assert dropped(found) == {"Thinned to 200": 400}


def test_the_manuals_examples_register_the_weights(registry, reference, fit, study, run):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(reference.with_suffix(suffix), f"reference{suffix}")
    Path("reference.toml").write_text(
        next(text for fence, text in blocks("summary-statistics.md") if fence == "toml")
    )
    SPOILED["ld-mismatch"](study).to_csv("height.tsv.gz", sep="\t", index=False)
    given = "train --name height --gwas height.tsv.gz --build hg19 --ld reference.toml"
    refused = CliRunner().invoke(main, given)
    assert refused.exit_code == 1 and "height.tsv.gz" in refused.output
    genotypes = CliRunner().invoke(main, given.replace(".toml", ".bed"))
    assert genotypes.exit_code == 2 and "These are genotypes" in genotypes.output
    assert CliRunner().invoke(main, f"{given} --cohort reference.toml").exit_code == 2

    study.to_csv("height.tsv.gz", sep="\t", index=False)
    assert "Registered height/1" in "".join(follow("summary-statistics.md", run).values())
    np.testing.assert_allclose(load_one("height/1").rows["weight"], weights(fit(study)), atol=1e-6)
    assert pgsgate.show("height/1").standing.next_step.endswith("--cohort FILE --recalibrate")
    study.rename(columns={"n": "people"}).to_csv("height.tsv.gz", sep="\t", index=False)
    named = json.loads(CliRunner().invoke(main, f"{given} --columns n=people --json").stdout)
    assert named["digest"] == pgsgate.show("height/1").digest
