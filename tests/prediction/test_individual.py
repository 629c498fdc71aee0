from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr

from pgsgate.core.errors import PgsgateError, RegistryError
from pgsgate.model.digest import model_digest
from pgsgate.model.hazard import RATES, Hazard
from pgsgate.model.recalibration import AgeSexTerms, Linear, Recalibration
from pgsgate.model.spec import Component, ModelSpec, PgsModel
from pgsgate.prediction import sentinels
from pgsgate.prediction.individual import display_risk
from pgsgate.prediction.standing import Standing
from pgsgate.risk import recalibration
from pgsgate.scoring.allele_counts import variant_names
from pgsgate.weights.table import WeightTable
from tests.prediction.frames import predict_from_dosages

FITTED = Recalibration(
    anchor="prevalence",
    terms=AgeSexTerms(centre=50, age=(0.4, -0.02), male=(0.2, 0.05), ages=(20, 80)),
    baseline=Linear(intercept=-3, sex=0.1, pcs=(0.3,)),
    slope=Linear(intercept=0.8, pcs=(0.4,)),
    reference=Linear(intercept=-2.4, sex=0.35, pcs=(0.6,)),
    target_age=70,
    mean_pcs=(0.0,),
    pc_axes="ours",
)


def weights(count, **columns):
    rng = np.random.default_rng(0)
    made = {
        "rsid": [f"rs{n}" for n in range(count)],
        "chrom": 1,
        "position": 5_000_000 + np.arange(count),
        "effect_allele": "A",
        "other_allele": "G",
        "weight": rng.normal(0, 0.06, count),
        "frequency": rng.uniform(0.1, 0.9, count),
    }
    return WeightTable.from_columns("all", "GRCh37", **made | columns)


def model_of(table, fitted=FITTED, **spec):
    components = (Component(recalibration=fitted),)
    return PgsModel(ModelSpec(build="GRCh37", components=components, **spec), {"all": table})


def frame_of(table, counts, **columns):
    people = {"sex": "male", "pc1": 0.5} | columns
    return pd.DataFrame(counts, columns=variant_names(table)).copy().assign(**people)


def results_of(model, frame):
    return predict_from_dosages(model, frame, Standing())[0]


def released(**more):
    return Standing(reference="m/1", in_production=True, risk_level_validated=True, **more)


def test_one_result_worked_by_hand():
    table = weights(10, weight=0.1, frequency=0.25, chrom=[23] + [1] * 9)
    frame = frame_of(table, [[np.nan, 2, 1, 0, 0, 0, 0, 0, 0, 1]])
    found = results_of(model_of(table), frame).iloc[0]
    prs = 0.45 + (0.4 * 2 - 0.02 * 4) + (0.2 + 0.05 * 2)
    log_odds, typical = -3 + 0.1 + 0.15 + (0.8 + 0.2) * prs, -2.4 + 0.35 + 0.3
    z = (log_odds - typical - np.log(1.5)) / np.sqrt(4 * 0.25 * 0.75 * 0.1**2)  # a man's X
    assert_allclose(
        found[["score", "absolute_risk", "odds_ratio", "crossing_chance"]].astype(float),
        [0.45, expit(log_odds), np.exp(log_odds - typical), ndtr(-z)],
    )
    assert (found["result"], found["uncertain"]) == ("increased", True)


def test_masked_calls_cross_the_threshold_as_often_as_predicted():
    rng = np.random.default_rng(1)
    table = weights(200, chrom=np.where(np.arange(200) % 2, 1, 23))
    p, male = table.rows["frequency"].to_numpy(), rng.random(30_000) < 0.5
    counts = rng.binomial(2, p, (30_000, 200)).astype(float)
    counts[male, ::2] = 2 * rng.binomial(1, p[::2], (male.sum(), 100))
    people = {"sex": np.where(male, "M", "F"), "pc1": rng.choice([-1, 2], 30_000)}
    masked = np.where(rng.random(counts.shape) < 0.05, np.nan, counts)
    true, found = (
        results_of(model_of(table), frame_of(table, calls, **people)) for calls in (counts, masked)
    )
    found = found.assign(crossed=found["result"] != true["result"], **people).dropna(subset="score")
    assert not true["uncertain"].any()
    for _, group in found.groupby(["sex", "pc1"]):
        expected = group["crossing_chance"].sum()
        assert expected > 50 and abs(group["crossed"].sum() - expected) < 3 * np.sqrt(expected)
    assert found["crossed"][~found["uncertain"]].mean() < 0.001


def test_a_result_is_the_same_alone_and_an_absent_column_is_a_missing_call():
    table = weights(50)
    frame = frame_of(table, np.random.default_rng(2).integers(3, size=(40, 50)).astype(float))
    frame.loc[7, "rs3"] = np.nan
    together = results_of(model_of(table), frame)
    alone = results_of(model_of(table), frame.loc[[7]].drop(columns="rs3").iloc[:, ::-1])
    pd.testing.assert_frame_equal(alone, together.loc[[7]], check_exact=True)


def test_who_gets_no_result():
    table = weights(20)
    counts = np.ones((6, 20))
    counts[0, :2] = counts[1, :3] = np.nan
    people = {"sex": ["F", "F", "M", None, "F", "F"], "pc1": [0, 0, 0, 0, np.nan, -3]}
    model = model_of(table, FITTED.model_copy(update={"only_sex": "female"}))
    found = results_of(model, frame_of(table, counts, **people))
    assert list(found["no_result_reason"].fillna("")) == [
        "",
        "too many missing calls",
        "the model is for females only",
        "sex not given",
        "no PCs on the model's axes",
        "the score does not predict at their PCs",
    ]
    assert (found["result"][1:] == "no result").all()
    assert found[["score", "absolute_risk", "odds_ratio", "uncertain"]][1:].isna().all(axis=None)
    assert_allclose(found["missing_share"], [0.1, 0.15, 0, 0, 0, 0])


def test_the_notes_say_what_the_gate_has_not_validated():
    table = weights(3)
    frame = frame_of(table, np.ones((4, 3)), ancestry=["eur", "AFR", " ", None])
    failed = released(caveat="no longer passes the gate")
    found, notes = predict_from_dosages(model_of(table), frame, failed)
    assert "no longer passes the gate" in notes[0] and not found["ancestry_validated"].any()

    found, notes = predict_from_dosages(model_of(table), frame, released(validated=("EUR",)))
    assert list(found["ancestry_validated"]) == [True, False, False, False]
    assert notes[0] == "m/1 is not validated for this ancestry: African (AFR)."
    assert len(notes) == 3 and "no ancestry is given" in notes[1] and "no profile" in notes[2]


def test_bare_weights_and_ranking_models_give_no_risk():
    table = weights(
        2,
        weight=[0.5, np.nan],
        weight_0=[np.nan, 0],
        weight_1=[np.nan, 1],
        weight_2=[np.nan, 1],
        frequency=0.5,
    )
    frame = frame_of(table, [[1.5, 2], [0, 0.25]])
    bare = results_of(model_of(table, None), frame)
    assert list(bare["score"]) == [1.75, 0.25]
    assert bare[["absolute_risk", "percentile", "result"]].isna().all(axis=None)
    ranking = results_of(model_of(table, use="ranking"), frame)
    assert ranking[["absolute_risk", "odds_ratio", "result"]].isna().all(axis=None)


def test_each_ancestry_is_scored_with_its_own_weights():
    components = (
        Component(name="a", populations=("EUR",)),
        Component(name="b", populations=("AFR",)),
    )
    tables = {"a": weights(1, weight=1.0), "b": weights(1, weight=2.0)}
    model = PgsModel(ModelSpec(build="GRCh37", components=components), tables)
    frame = pd.DataFrame({"rs0": 1, "Ancestry": [" afr", "EUR", "other", None]}, index=list("wxyz"))
    assert results_of(model, frame)["score"].to_dict() == {"w": 2, "x": 1, "y": 1, "z": 1}
    with pytest.raises(PgsgateError, match="EUR, AFR"):
        results_of(model, frame[["rs0"]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.assign(rs1=-9), "rs1: A value is outside 0 to 2"),
        (lambda frame: frame.assign(rs1="A/G"), "must be numbers"),
        (lambda frame: frame.assign(sex=1), "female or male"),
        (lambda frame: frame.drop(columns="sex"), "Add sex to the DataFrame"),
        (lambda frame: frame.drop(columns="pc1"), "1 PCs on the axes ours"),
        (lambda frame: frame[["sex", "pc1"]], "like rs0"),
        (lambda frame: frame.rename(columns={"rs1": "rs0"}), "twice"),
        (lambda frame: frame[:0], "no rows"),
    ],
)
def test_a_bad_frame_is_named(spoil, message):
    table = weights(3)
    with pytest.raises(PgsgateError, match=message):
        results_of(model_of(table), spoil(frame_of(table, [[0, 1, 2]])))


def test_variants_without_an_rsid_of_their_own_are_named_by_place():
    table = weights(4, rsid=["rs1", "rs2", "rs2", ""], chrom=[1, 1, 1, 23], position=[5, 0, 7, 8])
    assert list(variant_names(table)) == ["rs1", "rs2:G:A", "1:7:G:A", "X:8:G:A"]
    assert list(variant_names(weights(2, rsid="rs1", position=5))) == ["rs1", "rs1"]


@pytest.mark.parametrize(
    ("risk", "shown"),
    [
        (0.125, "13%"),
        (0.0149, "1%"),
        (0.0096, "1%"),
        (0.0044, "0.4%"),
        (1e-4, "<0.1%"),
        (0.999, ">99%"),
    ],
)
def test_a_risk_is_shown_as_a_whole_percent_unless_very_low(risk, shown):
    assert display_risk(risk) == shown


@pytest.mark.parametrize("equal_weights", [False, True])
def test_synthetic_people_ignore_row_order_and_notice_a_changed_library(monkeypatch, equal_weights):
    table = weights(2000, **{"weight": 0.001, "position": 0} if equal_weights else {})
    model = sentinels.attach(model_of(table))
    shuffled = replace(table, rows=table.rows.sample(frac=1, random_state=0, ignore_index=True))
    stored = model.tables["sentinels"]
    assert stored["absolute_risk"].nunique() == 6
    pd.testing.assert_frame_equal(sentinels.attach(model_of(shuffled)).tables["sentinels"], stored)
    sentinels.recheck(replace(model, tables={"sentinels": stored[::-1]}))
    with pytest.raises(RegistryError):
        sentinels.recheck(model_of(table))

    exact = recalibration.linear
    monkeypatch.setattr(recalibration, "linear", lambda *given: exact(*given) + 1e-5)
    with pytest.raises(RegistryError, match="absolute_risk"):
        sentinels.recheck(model)


def round_weights(seed):
    """Additive, dominant, recessive and per-dosage rows, some on X, to two decimals."""
    rng, rows = np.random.default_rng(seed), np.arange(25)
    shapes = np.array([(0, 1, 2), (0, 1, 1), (0, 0, 1), (0.3, -0.5, 1)])[rows % 4]
    by_copies = (rng.normal(0, 0.1, (25, 1)) * shapes).round(2)
    return WeightTable.from_columns(
        "all",
        "GRCh37",
        chrom=np.where(rows % 3, 1, 23),
        position=5_000_000 + rows,
        effect_allele="A",
        other_allele="G",
        frequency=rng.uniform(0.1, 0.9, 25).round(1),
        **{f"weight_{n}": by_copies[:, n] for n in range(3)},
    )


@pytest.mark.parametrize(
    ("seed", "digest"),
    [
        (72, "1e201d0e8c278f15211dfd46209b9d3c9b38a820e9b3115fa190e65fe1e98570"),
        (154, "2cd7537d570320d4ce0bfa170fa926e29e6c5596aa662671fbf0c132724ab5eb"),
    ],
)
def test_weights_keep_the_digest_that_the_first_release_gave_them(seed, digest):
    """Here the last bit of a synthetic person's sum decides what is stored."""
    assert model_digest(sentinels.attach(model_of(round_weights(seed), None))) == digest


@pytest.mark.parametrize(
    "index",
    [list("abab"), [9, 3, 3, 1], [np.nan, 1, np.nan, -2], [(1, "a"), (1, "b"), (2, "a"), (1, "a")]],
    ids=str,
)
def test_results_keep_a_frame_s_index_whatever_it_holds(index):
    table, index = weights(20), pd.Index(index)
    frame = frame_of(table, np.random.default_rng(3).integers(3, size=(4, 20)))
    frame = frame.assign(sex=["F", None, "M", "F"]).rename(columns={"sex": " Sex", "pc1": "PC1"})
    frame[7] = "a column that is not named by text"
    expected = results_of(model_of(table), frame).set_axis(index)
    assert list(expected["score"].isna()) == [False, True, False, False]
    pd.testing.assert_frame_equal(results_of(model_of(table), frame.set_axis(index)), expected)


def test_who_gets_no_result_from_rates():
    table, hazard = weights(20), Hazard(years=10, score_mean=0, score_sd=0.2)
    rates = pd.DataFrame({"male": 0, "age": range(30, 80), "incidence": 0.002, "mortality": 0.004})
    model = replace(
        model_of(table, None, hazard=hazard, populations=("EUR",)), tables={RATES: rates}
    )
    people = {"sex": list("FMFFF"), "age": [50, None, None, 75, 75]}
    frame = frame_of(table, np.ones((5, 20)), **people, ancestry=["EUR", *["AFR"] * 3, "EUR"])
    assert list(results_of(model, frame)["no_result_reason"].fillna("")) == [
        "",
        "no rates for their sex, or sex not given",
        "age not given",
        "its risks are only for ancestry European (EUR)",
        "the rates cover only age 30 to 80 for females",
    ]
