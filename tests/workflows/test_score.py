import json
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.scoring.fates import Fates
from tests.scoring.made_up import contributions, draw, write_weights

BUILD = ("--genotypes-build", "GRCh37")


def read(path):
    return pd.read_csv(path, sep="\t", dtype={"sample_id": str}, keep_default_na=False)


@pytest.fixture
def cohort():
    cohort = draw()
    cohort.bed()
    write_weights(cohort.model()[0])
    return cohort


@pytest.fixture
def score(run):
    return lambda *more: run(
        "score", "weights.txt", "--genotypes", "cohort", *BUILD, "-o", "out", *more
    )


@pytest.mark.parametrize("folder", ["cases", "field-cases"])
def test_every_awkward_case(run, shared, folder, tmp_path, monkeypatch, subtests):
    cases = sorted((shared / folder).glob("*/case.toml"))
    assert len(cases) >= 14
    for path in cases:
        with subtests.test(path.parent.name):
            case, out = tomllib.loads(path.read_text()), tmp_path / path.parent.name
            monkeypatch.chdir(path.parent)
            done = run(*case["args"], *(["-o", out] if case["args"][0] == "score" else []))
            assert done.exit_code == case["exit"], done.output
            assert all(word in done.output.lower() for word in case.get("mentions", []))
            assert out.exists() == ("scores" in case)
            if "scores" in case:
                found = dict(pd.read_csv(out / "scores.tsv", sep="\t", dtype={0: str}).to_numpy())
                assert found == pytest.approx(case["scores"], abs=1e-6, nan_ok=True)


def test_the_command_writes_a_column_for_each_model_and_a_fate_for_each_row(cohort, score):
    table, copies = cohort.model(1, position=np.r_[5, cohort.sites["position"][1:]])
    done = score(write_weights(table, "other.txt"), "weights.txt", "--json", "--min-coverage", 0.8)
    scores, fates = read("out/scores.tsv"), read("out/variants.tsv.gz")
    assert list(scores) == ["sample_id", "model0", "model1", "model0_2"]
    np.testing.assert_allclose(scores["model1"], contributions(table, copies)[1:].sum(0), atol=1e-8)
    assert fates.groupby("model", sort=False)["scored"].sum().tolist() == [40, 39, 40]
    lost = fates[~fates["scored"]].iloc[0]
    assert (lost["model"], lost["line"], lost["status"], lost["cohort_id"]) == (
        "model1",
        4,
        "absent",
        "",
    )
    result = json.loads(done.stdout)
    assert result["models"][0]["missing_calls"] == pytest.approx(np.isnan(cohort.calls).mean())
    assert result["people"] == 50
    assert "P17" not in done.output


def test_the_function_returns_tables_and_needs_no_folder(cohort):
    before = sorted(Path().iterdir())
    result = pgsgate.score("weights.txt", "cohort.bed", genotypes_build="hg19")
    np.testing.assert_allclose(
        result.scores["model0"], contributions(*cohort.model()).sum(0), atol=1e-8
    )
    assert (len(result.variants), result.scores_file) == (40, None)
    assert sorted(Path().iterdir()) == before


def test_missingness_and_parts_are_further_columns(cohort, score):
    score("--missingness", "--parts")
    scores = read("out/scores.tsv")
    assert list(scores)[1:] == [
        "model0",
        *(f"model0_{k}" for k in ("missing", "chr1", "chr2", "chr3")),
    ]
    np.testing.assert_allclose(scores["model0_missing"], np.isnan(cohort.calls).mean(axis=0))
    np.testing.assert_allclose(scores.filter(like="chr").sum(axis=1), scores["model0"], atol=1e-9)


def test_sample_ids_come_out_exactly_as_written(score):
    ids = ["007", "7", "7.0", "1e3", "NA", "nan", "-12", "Zoë", "a#b", "TRUE"]
    cohort = replace(draw(len(ids)), ids=np.array(ids))
    cohort.bed()
    write_weights(cohort.model()[0])
    assert score().exit_code == 0
    lines = Path("out/scores.tsv").read_text(encoding="utf-8").splitlines()
    assert [line.split("\t")[0] for line in lines[1:]] == ids


def test_keep_and_remove_choose_the_people(cohort, score):
    Path("keep.txt").write_text("F P9\nF P0\nF P3\nF nobody\n")
    Path("remove.txt").write_text("P3\n")
    result = score("--keep", "keep.txt", "--remove", "remove.txt")
    assert "Left out by --keep or --remove: 48." in result.output
    assert read("out/scores.tsv")["sample_id"].tolist() == ["P0", "P9"]


@pytest.mark.parametrize(
    ("lost", "weight", "shown"),
    [(10, 1e-4, "75.0% by rows"), (1, 3.0, "4.1% by variance")],
)
def test_too_few_rows_or_too_little_variance_is_refused(cohort, score, lost, weight, shown):
    write_weights(cohort.model(weight=np.r_[[0.1] * (40 - lost), [weight] * lost])[0])
    cohort.variants(slice(0, 40 - lost)).bed()
    done = score()
    assert (done.exit_code, Path("out").exists()) == (1, False)
    assert shown in done.stderr
    assert "Likely cause" in done.stderr
    assert score("--min-coverage", 0.04).exit_code == 0


def test_a_file_with_no_calls_is_refused_whatever_the_minimum(cohort, score):
    cohort.calls[:] = np.nan
    cohort.bed()
    done = score("--min-coverage", 0)
    assert (done.exit_code, Path("out").exists()) == (1, False)
    assert "no_calls" in done.stderr


@pytest.mark.parametrize("minimum", ["90", "-1", "nan"])
def test_a_minimum_that_is_not_a_share_is_a_wrong_call(cohort, score, minimum):
    assert score("--min-coverage", minimum).exit_code == 2


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(28, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failure_while_writing_leaves_the_earlier_results_alone(
    cohort, score, monkeypatch, failure, code
):
    score()
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    write_weights(cohort.model(1)[0])
    write = Fates.write

    def fail_on_variants(*args):
        write(*args)
        raise failure

    monkeypatch.setattr(Fates, "write", fail_on_variants)
    assert score().exit_code == code
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_the_results_never_replace_an_input(cohort, score):
    score()
    before = Path("out/scores.tsv").read_bytes()
    assert score("--keep", "out/scores.tsv").exit_code == 2
    assert score("-o", "weights.txt").exit_code == 2
    assert Path("out/scores.tsv").read_bytes() == before


def test_a_list_to_remove_that_lost_its_leading_zeros_is_refused(cohort, score):
    replace(cohort, ids=np.array([f"{n:04}" for n in range(50)])).bed()
    Path("withdrawn.txt").write_text("7\n")
    done = score("--remove", "withdrawn.txt")
    assert (done.exit_code, "leading zeros" in done.stderr) == (2, True)


def test_people_are_left_out_only_for_a_file_that_a_model_needs(cohort, score):
    men = draw(chromosomes=[23]).people(cohort.male)
    men.bed("x")
    assert "Scored 50 people" in score("--genotypes", "x").stdout
    write_weights(men.model(1)[0])
    done = score("--genotypes", "x")
    assert read("out/scores.tsv")["sample_id"].tolist() == men.ids.tolist()
    assert f"files hold them: {50 - len(men.ids)}." in done.stdout


@pytest.mark.parametrize(("name", "refused"), [("a_x", False), ("x", False), ("x", True)])
def test_a_file_that_lacks_people_empties_only_the_scores_that_need_it(cohort, name, refused):
    some = draw(chromosomes=[23]).people(cohort.male)
    table, copies = some.model(1)
    text = write_weights(table, "x.txt").read_text()
    Path("x.txt").write_text(text.replace("\t300", "\t900") if refused else text)
    options = {"genotypes": ["cohort.bed", some.bed(name)], "genotypes_build": "GRCh37"}
    alone = pgsgate.score("weights.txt", parts=True, **options).scores
    found = pgsgate.score(["weights.txt", "x.txt"], parts=True, **options)
    pd.testing.assert_frame_equal(found.scores[alone.columns], alone)
    assert (len(alone), found.left_out, len(found.refused)) == (50, 0, refused)
    if not refused:
        on_x = found.scores.filter(like="model1")
        assert on_x[~cohort.male].isna().all(axis=None)
        expected = contributions(table, copies).sum(0)
        np.testing.assert_allclose(on_x["model1"][cohort.male], expected, atol=1e-7)
        assert found.coverage["no_score"].tolist() == [0, 50 - len(some.ids)]


def test_one_persons_rare_homozygotes_are_not_taken_for_exchanged_alleles(score):
    cohort = draw(400, 200)
    _, copies = cohort.model()
    frequency = np.nanmean(copies, axis=1) / 2
    cohort.people(np.arange(len(cohort.ids)) == 0).bed()
    homozygous = np.flatnonzero(copies[:, 0] == 2)
    for rare, warns in ((1, False), (8, True)):
        frequency[homozygous[:rare]] = 0.02
        write_weights(cohort.model(frequency=frequency)[0])
        done = score("--palindromic", "keep")
        assert (done.exit_code, "Check the effect alleles" in done.stdout) == (0, warns)


@pytest.mark.parametrize(
    ("stated", "code"), [("right", 0), ("of another ancestry", 0), ("mirrored", 1)]
)
def test_frequencies_that_show_exchanged_alleles_are_refused(score, stated, code):
    cohort = draw(400, 200)
    cohort.bed()
    _, copies = cohort.model()
    p = np.nanmean(copies, axis=1) / 2
    drifted = np.random.default_rng(0).beta(4 * p, 4 * (1 - p)).clip(0.01, 0.99)
    frequency = {"right": p, "of another ancestry": drifted, "mirrored": 1 - p}[stated]
    write_weights(cohort.model(frequency=frequency)[0])
    done = score()
    assert (done.exit_code, Path("out").exists(), "exchanged" in done.stderr) == (
        code,
        not code,
        code,
    )
