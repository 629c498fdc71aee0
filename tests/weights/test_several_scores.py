"""One file that holds several scores."""

import pytest

import pgsgate
from pgsgate.core.errors import InputError, Refused
from pgsgate.registry.sources import load_each, load_one, load_weights
from tests.weights.files import codes, faults, records, write


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("rsid ea PGS000001 PGS000002", ["rs1 A 0.1 _", "rs2 C 0.2 -0.5", "rs3 G 0 0.6"]),
        (
            "rsid ea weight accession",
            [
                "rs1 A 0.1 PGS000001",
                "rs2 C -0.5 PGS000002",
                "rs2 C 0.2 PGS000001",
                "rs3 G 0.6 PGS000002",
            ],
        ),
    ],
    ids=["wide", "long"],
)
def test_one_score_of_several_is_chosen_by_name(columns, rows):
    path = write(rows, columns)
    assert [(t.name, len(t)) for t in load_weights(path)] == [("PGS000001", 2), ("PGS000002", 2)]
    chosen = load_one(path, columns="score=PGS000002")
    assert records(chosen, "rsid weight") == [("rs2", -0.5), ("rs3", 0.6)]
    with pytest.raises(InputError, match="--columns score=PGS000001"):
        load_one(path)
    with pytest.raises(InputError, match="Choose from: PGS000001, PGS000002"):
        load_one(path, columns="score=other")


def test_nan_in_a_wide_table_is_not_filler():
    path = write(["rs1 A 0.1 nan", "rs2 C 0.2 0.1"], "rsid ea one two")
    assert faults(path, columns="weight=one,weight=two") == [("weight", 3, "two")]


def test_scores_told_apart_by_pgs_id_are_not_added_together():
    path = write(["rs1 A 0.1 PGS1", "rs2 C 0.2 PGS2"], "rsid ea weight pgs_id")
    assert [table.name for table in load_weights(path)] == ["PGS1", "PGS2"]


@pytest.mark.parametrize("empty", [("0", "-0.0"), ("_", "0"), ("NA", "NA")])
def test_an_empty_column_in_a_grid_is_no_error(empty):
    path = write([f"rs1 A {empty[0]} 0.1", f"rs2 C {empty[1]} 0.2"], "rsid ea SCORE_1 SCORE_2")
    checked = pgsgate.check(path)
    assert (checked.ok, checked.faults) == (True, [])
    assert "leaves this one out" in checked.scores[0].notes[0]
    assert [table.name for table in load_weights(path)] == ["SCORE_2"]
    assert codes(path, columns="score=SCORE_1") == {"zero-weights"}
    with pytest.raises(Refused, match="zero-weights"):
        load_one(path, columns="score=SCORE_1")
    with pytest.raises(InputError, match="holds 2 scores"):
        load_one(path)


def test_a_bad_score_is_named_and_the_others_are_loaded():
    path = write(["rs1 A 0 0.1 inf", "rs2 C 0 0.2 0.3"], "rsid ea SCORE_1 SCORE_2 SCORE_3")
    loaded = load_each(path)
    assert [table.name for table in loaded.tables] == ["SCORE_2"]
    why = [(name, refusal.code) for name, refusal in loaded.refused]
    assert why == [("SCORE_1", "zero-weights"), ("SCORE_3", "weight")]
    assert codes(path) == {"weight"}
    with pytest.raises(Refused, match="SCORE_3"):
        load_weights(path)
