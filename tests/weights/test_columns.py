"""Which column holds what."""

from pathlib import Path

import pytest

from pgsgate.core.errors import InputError
from pgsgate.registry.sources import load_one
from pgsgate.weights import columns as weight_columns
from tests.weights.files import EXPECTED, records, write


@pytest.mark.parametrize("alleles", ["REF ALT", "Allele1 Allele2", "A1 A2"])
def test_an_ambiguous_effect_allele_is_asked_for(alleles, run):
    path = write(columns=f"chr pos {alleles} beta")
    asked = run("check", path)
    assert asked.exit_code == 2
    assert "--columns effect_allele=" in asked.stderr
    first, second = alleles.split()
    table = load_one(path, columns=f"effect_allele={second},other_allele={first}")
    assert records(table)[0] == (1, 1000, "G", "A", 0.1)


def test_two_columns_that_could_be_the_weight_are_asked_about():
    path = write(["1 5 A 0.1 0.7"], "chr pos ea beta weight")
    with pytest.raises(InputError, match="Both weight and beta"):
        load_one(path)
    assert load_one(path, columns={"weight": "BETA"}).rows["weight"][0] == 0.1


@pytest.mark.parametrize("header", ["", "c p e o w"])
def test_columns_can_be_given_by_number(header):
    numbers = "chrom=1,position=2,effect_allele=3,other_allele=4,weight=5"
    assert records(load_one(write(columns=header), columns=numbers)) == EXPECTED


@pytest.mark.parametrize(
    "columns", ["colour=red", "weight", "weight=absent", "id=a,id=b", "chrom=2,position=2"]
)
def test_a_wrong_columns_option_is_a_wrong_call(columns):
    with pytest.raises(InputError, match="--columns"):
        load_one(write(), columns=columns)


@pytest.mark.parametrize("column", ["beta_auto", "final_beta_inf", "beta_est", "post_mean"])
def test_a_gwas_beta_is_not_taken_from_beside_a_reweighted_one(column):
    path = write(["1 5 G A 0.7 0.1 0.2"], f"chr pos a0 a1 beta beta_se {column}")
    with pytest.raises(InputError, match=f"Both beta and {column} could be the weight"):
        load_one(path)
    assert records(load_one(path, columns=f"weight={column}")) == [(1, 5, "A", "G", 0.2)]


def test_columns_that_only_describe_a_beta_are_no_rivals():
    columns = "chr pos a0 a1 beta beta_se n_eff post_beta_sd info"
    assert records(load_one(write(["1 5 G A 0.7 0.1 9 0.2 1"], columns))) == [(1, 5, "A", "G", 0.7)]


def test_sbayesrc_is_read():
    table = load_one(write(["rs1 A 0.1 0.01 0.5 0"], "SNP A1 BETA SE PIP BETAlast"))
    assert records(table, "rsid effect_allele weight") == [("rs1", "A", 0.1)]


def test_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr(weight_columns, "_MOST_COLUMNS", 4)
    with pytest.raises(InputError, match="limit of 4 columns"):
        load_one(write())


def test_ldpreds_pruned_weights_are_the_updated_ones():
    Path("w").write_text(
        "chrom    pos    sid    nt1    nt2    raw_beta    raw_pval_beta    updated_beta    "
        "updated_pval_beta \n"
        "chrom_1    1000    rs1    A    G    1.0000e-01    5.0e-01    1.0000e-01    5.0e-01\n"
        "chrom_1    2000    rs2    C    T    2.0000e-01    6.0e-01    0.0000e+00    0.0e+00\n"
    )
    expected = [(1, 1000, "A", "G", 0.1), (1, 2000, "C", "T", 0)]
    assert records(load_one("w", build="GRCh37")) == expected
