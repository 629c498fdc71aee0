"""One poor score among several is named and left out, and the others are written."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.core.errors import Refused
from tests.scoring.made_up import contributions, draw, write_weights

SPOILED = {
    "coverage": lambda text: text.replace("\t300", "\t900"),
    "duplicate": lambda text: text + text.splitlines()[-1] + "\n",
    "empty": lambda _: "",
    "no chain": lambda text: text.replace("GRCh37", "GRCh38"),
    "zeros": lambda text: "\n".join(
        line.rpartition("\t")[0] + "\t0" if line[0].isdigit() else line
        for line in text.splitlines()
    ),
}


def score(run, *weights):
    options = ["--genotypes", "cohort.bed", "--genotypes-build", "GRCh37", "-o", "out", "--json"]
    return run("score", *weights, *options)


@pytest.mark.parametrize("fault", SPOILED)
def test_the_others_are_written_and_the_exit_code_is_1(run, fault):
    cohort = draw()
    cohort.bed()
    table, copies = cohort.model()
    text = write_weights(table).read_text().replace("model0", "poor")
    Path("poor").write_text(SPOILED[fault](text))
    done = score(run, "poor", "weights.txt")
    assert done.exit_code == 1 and "poor is left out" in done.stderr
    assert [model["name"] for model in json.loads(done.stdout)["refused"]] == ["poor"]
    written = pd.read_csv("out/scores.tsv", sep="\t", index_col=0)
    assert list(written) == ["model0"]
    np.testing.assert_allclose(written["model0"], contributions(table, copies).sum(0), atol=1e-7)
    assert set(pd.read_csv("out/variants.tsv.gz", sep="\t")["model"]) == {"model0"}


def test_a_score_never_takes_the_column_of_one_that_is_left_out():
    cohort = draw()
    text = write_weights(cohort.model()[0]).read_text()
    Path("poor").write_text(SPOILED["coverage"](text))
    found = pgsgate.score(["poor", "weights.txt"], cohort.bed(), genotypes_build="GRCh37")
    assert list(found.scores) == ["sample_id", "model0_2"]
    with pytest.raises(Refused, match="Too little overlap"):
        pgsgate.score(["poor", "poor"], "cohort.bed", genotypes_build="GRCh37", out="out")
    assert not Path("out").exists()


def test_an_all_zero_column_in_a_grid_is_no_error(run):
    cohort = draw()
    cohort.bed()
    rows = cohort.model()[0].rows
    grid = rows[["chrom", "position", "effect_allele", "other_allele"]]
    grid.assign(score_1=0, score_2=rows["weight"]).to_csv("grid.csv", index=False)
    done = score(run, "grid.csv", "--build", "GRCh37")
    assert (done.exit_code, json.loads(done.stdout)["all_zero"]) == (0, ["score_1"])
    assert list(pd.read_csv("out/scores.tsv", sep="\t")) == ["sample_id", "score_2"]


def test_each_column_names_its_file_and_never_takes_anothers_name():
    cohort = draw()
    text = write_weights(cohort.model()[0]).read_text()
    Path("all").mkdir()
    for file, name in (("w1", "same"), ("w2", "same"), ("w10", "same_2")):
        Path("all", file).write_text(text.replace("model0", name))
    found = pgsgate.score("all/w*", cohort.bed(), genotypes_build="GRCh37")
    expected = [["same", "all/w1"], ["same_3", "all/w2"], ["same_2", "all/w10"]]
    assert found.coverage[["model", "source"]].to_numpy().tolist() == expected
    assert [[model.name, model.source] for model in found.models] == expected


@pytest.mark.parametrize("faults", [("empty", "coverage", "zeros"), ("empty", "duplicate")])
def test_where_no_model_is_left_the_error_names_each(run, faults):
    cohort = draw()
    cohort.bed()
    text = write_weights(cohort.model()[0]).read_text()
    for fault in faults:
        Path(f"{fault}.txt").write_text(SPOILED[fault](text))
    done = score(run, *(f"{fault}.txt" for fault in faults))
    assert done.exit_code and all(f"{fault}.txt" in done.stderr for fault in faults), done.stderr
