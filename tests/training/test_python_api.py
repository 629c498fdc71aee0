"""DataFrames in place of files, and what a call leaves behind."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import pgsgate
from pgsgate.core.errors import InputError
from pgsgate.training.fit import NotConverged, Trait, fit_jointly
from pgsgate.training.outside import outside_effects
from pgsgate.training.settings import OutsideStudy, VariantSettings, read_settings
from pgsgate.training.variants import VariantFilter
from tests.training.helpers import ids, random_counts, sites, source_of, write_bed

FEW = {"p_values": [0.01], "distances_kb": [100], "joint": False}


def test_dataframes_give_the_model_that_files_do(registry, world, small):
    rng, cohort = np.random.default_rng(0), small.write(Path())
    phenotypes = pd.read_csv("phenotypes.tsv", sep="\t")
    # One plate is made of the people who have two copies of a common variant.
    common = np.abs(np.nanmean(small.counts(), axis=1) - 1).argmin()
    phenotypes["plate"] = np.where(small.counts()[common][::-1] == 2, "A", "B")
    phenotypes.to_csv("phenotypes.tsv", sep="\t", index=False)
    named = world.variants.rename(columns={"alt": "effect_allele", "ref": "other_allele"})
    studies = [
        named.assign(beta=world.effects + rng.normal(0, se, 600), se=se) for se in (0.1, 0.2)
    ]
    for number, study in enumerate(studies):
        study.to_csv(f"{number}.tsv", sep="\t", index=False)
    excluded = world.variants[["rsid"]][:7]
    excluded.to_csv("excluded.txt", header=False, index=False)

    def config(outside, exclude):
        gwas = {"outside": [{"file": study, "build": "GRCh37"} for study in outside]}
        return {"selection": FEW, "gwas": gwas, "variants": {"batch": "plate", "exclude": exclude}}

    keys = tomllib.loads(cohort.read_text())
    keys["phenotypes"]["file"] = phenotypes.set_index("sample_id")
    expected = pgsgate.train(cohort, "a", config=config(["0.tsv", "1.tsv"], "excluded.txt"))
    found = pgsgate.train(keys, "b", config=config(studies, excluded))
    assert (found.digest, found.variants) == (expected.digest, expected.variants)
    dropped = found.to_frame("variants").set_index("reason")["dropped"]
    assert dropped["On the exclusion list"] == 7 and dropped["Differs between batches"] >= 1
    pd.testing.assert_frame_equal(found.gwas, expected.gwas)
    assert [study.name for study in found.studies] == ["EUR", "AFR", "DataFrame 1", "DataFrame 2"]

    calibrated = pgsgate.calibrate("b/1", keys)
    assert calibrated.digest == pgsgate.calibrate("a/1", cohort).digest
    for result in (found, calibrated):
        assert list(result.sample_ids) == result.used_ids.read_text().split()
        assert result.sample_ids[0] not in repr(result) + result.model_dump_json()


@pytest.fixture
def source(tmp_path):
    return source_of(write_bed(tmp_path / "g", random_counts(np.random.default_rng(0), 6, 200)))


def test_each_standard_error_stays_with_its_row_of_a_dataframe(source):
    study = sites(6).rename(columns={"alt": "ea", "ref": "oa"})
    study = study.assign(beta=[0.1, np.nan, 0.3, 0.4, 0.5, 0.6], se=np.arange(1, 7) / 100)
    untidy = study.reindex([5, 99, 1, 0, 3, 2]).set_index("rsid")  # with an empty row

    def effects(frame):
        given = OutsideStudy(file=frame, build="GRCh37")
        return outside_effects(given, source[1].assign(frequency=0.3), False, "GRCh37", None)

    assert_allclose(effects(untidy).beta, [0.1, np.nan, 0.3, 0.4, np.nan, 0.6])
    assert_allclose(effects(untidy).se, [0.01, np.nan, 0.03, 0.04, np.nan, 0.06])
    with pytest.raises(InputError, match="the DataFrame, row 3, column se"):
        effects(study.assign(se=[1, 1, -1, 1, 1, 1]))


@pytest.mark.parametrize(
    "listed",
    [
        pd.DataFrame({"failed": ["RS2", "chr1:40000"]}),
        pd.DataFrame({"rsid": ["rs2", "rs4"], "proxy": "rs1"}).set_index("rsid"),
        pd.DataFrame({"CHR": 1, "POS": [20_000, 40_000]}),
        pd.DataFrame({"id": ["rs2", "."], "chrom": [None, "chr1"], "position": [None, 40_000]}),
    ],
)
def test_a_dataframe_excludes_variants_by_id_or_by_position(source, listed):
    kept = VariantFilter(source[0], VariantSettings(exclude=listed)).variants
    assert list(kept["id"]) == ["rs1", "rs3", "rs5", "rs6"]
    with pytest.raises(InputError, match="the DataFrame: No variant on the exclusion list"):
        VariantFilter(source[0], VariantSettings(exclude=listed.reset_index().astype(str) + "9"))


@pytest.mark.parametrize("container", [list, set, pd.Series])
def test_variants_are_excluded_by_a_container_of_ids(source, container):
    settings = VariantSettings(exclude=container(["rs2", "chr1:40000"]))
    assert list(VariantFilter(source[0], settings).variants["id"]) == ["rs1", "rs3", "rs5", "rs6"]


def test_wrong_settings_are_named_and_never_quoted():
    table = pd.DataFrame({"sample_id": ["secret"]})
    outside = [[{"file": file, "build": "hg19"}] * 2 for file in (table, "gwas.tsv")]
    for config, seed, message in [
        ({"selection": {"p_value": 1}}, None, "selection.p_value: unknown key"),
        ({"trait": table}, None, "trait: "),
        (None, -1, "seed: "),
        *(({"gwas": {"outside": twice}}, None, "as two outside studies") for twice in outside),
    ]:
        with pytest.raises(InputError, match=message) as refusal:
            read_settings(config, seed)
        assert "secret" not in str(refusal.value)
    assert read_settings({"seed": 1, "fit": {"l2": [3]}}, 2).model_dump(exclude_defaults=True) == {
        "seed": 2,
        "fit": {"l2": (3,)},
    }


def test_blas_gets_its_threads_back_whatever_stops_the_work(source):
    (source, variants), y = source, np.arange(200) % 2.0

    def threads(*_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def fail(*_):
        raise ZeroDivisionError

    with threadpool_limits(2):
        assert source.scan(variants, threads, chunk=1, gather=next) == {1}
        assert threads() == {2}
        for work, gather in ((fail, list), (threads, lambda runs: fail(next(runs)))):
            # The traceback keeps every frame alive, as a notebook does.
            with pytest.raises(ZeroDivisionError) as held:
                source.scan(variants, work, chunk=1, gather=gather)
            assert held.traceback and threads() == {2}
        matrix, trait = source.read(variants, ids(200)), Trait(y, pd.DataFrame(index=y))
        with pytest.raises(NotConverged) as held:
            fit_jointly(matrix, trait, max_iterations=1, tolerance=1e-12)
        assert held.traceback and threads() == {2}


def test_power_refuses_a_negative_seed_before_any_work():
    with pytest.raises(InputError, match="The seed -1 is negative"):
        pgsgate.power("m/1", cohort="absent.toml", seed=-1)
