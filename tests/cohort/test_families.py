"""People named by family ID and ID, in every table that is joined to the genotypes."""

from pathlib import Path

import pandas as pd
import pytest

import pgsgate
from pgsgate import InputError
from pgsgate.cohort.opening import load_people, open_cohort
from pgsgate.cohort.settings import read_cohort_file
from pgsgate.io.id_lists import read_ids

GENOTYPED = ["A_1", "A_2", "B_x_1", "B_x_2", "C_3"]
PEOPLE = "#FID IID y\nC 3 5.5\nB_x 2 4.5\nB_x 1 3.5\nA 2 2.5\nA 1 1.5\n"
OUTCOMES = dict(zip(GENOTYPED, [1.5, 2.5, 3.5, 4.5, 5.5], strict=True))


def saved(name, text):
    Path(name).write_text(text)
    return name


def load(table=PEOPLE, genotyped=GENOTYPED, people=None, **keys):
    cohort = {
        "name": "families",
        "genotypes": {"files": "none.bed", "build": "GRCh37"},
        "phenotypes": {"file": saved("people.txt", table), "outcome": "y", **keys},
        "people": {key: saved(f"{key}.txt", text) for key, text in (people or {}).items()},
    }
    cohort["phenotypes"]["trait_type"] = "quantitative"
    return load_people(read_cohort_file(cohort), pd.Index(genotyped)).people


@pytest.mark.parametrize(
    ("table", "genotyped", "expected"),
    [
        (PEOPLE, GENOTYPED, OUTCOMES),
        ("FID IID y\nB_x 1 3.5\nA 2 2.5\n", GENOTYPED, {"A_2": 2.5, "B_x_1": 3.5}),
        ("FID IID y\nB 1 3.5\nA 2 2.5\n", ["1", "2"], {"1": 3.5, "2": 2.5}),
        (PEOPLE + "C 4 6.5\n", ["3", "4"], {"3": 5.5, "4": 6.5}),
    ],
)
def test_each_person_gets_their_own_row(table, genotyped, expected):
    assert load(table, genotyped)["outcome"].to_dict() == expected


@pytest.mark.parametrize(
    ("table", "genotyped", "cause"),
    [
        (PEOPLE, ["1", "3"], "line 4.*several families"),
        (PEOPLE, ["3", "C_3"], "either person"),
        ("IID y\n1 3.5\n2 2.5\n", GENOTYPED[2:], "column FID"),
        (PEOPLE + "A 1 9.5\n", GENOTYPED, "repeats"),
        (PEOPLE, ["A_01", "A_2", "C_3"], "leading zeros"),
    ],
)
def test_a_row_that_could_be_another_persons_is_refused(table, genotyped, cause):
    with pytest.raises(InputError, match=cause):
        load(table, genotyped)


@pytest.mark.parametrize(
    "people",
    [
        {"exclude": "A 2\nZ 1\n"},
        {"withdrawn": "#FID\tIID\nA\t2\n"},
        {"exclude": '"FID","IID"\n"A",2\n'},
        {"exclude": "IID\tFID\n2\tA\n"},
        {"keep": "A 1\nB_x_1\nB_x 2\nC 3\n"},
        {"relatives": "#FID1 IID1 FID2 IID2 KINSHIP\nA 2 B_x 2 0.25\nA 2 C 3 0.25\n"},
        {"relatives": "FID ID1 ID2 Kinship\nA 1 2 0.25\nB_x 1 2 0.001\n"},
    ],
)
def test_a_list_names_one_person_and_not_their_namesakes(people):
    (gone,) = {*GENOTYPED} - {*load(people=people).index}
    assert gone in ({"A_1", "A_2"} if "FID ID1" in people.get("relatives", "") else {"A_2"})


def test_a_list_needs_families_where_the_cohort_does():
    listed = pd.DataFrame({"FID": ["A"], "IID": [2]})
    assert [*read_ids(listed, pd.Index(GENOTYPED))] == ["A_2"]
    with pytest.raises(InputError, match="family ID in front"):
        load(people={"exclude": "2\n"})


@pytest.mark.parametrize(
    "people",
    [
        {"withdrawn": "FID,IID\nC,3\n,2\n"},
        {"relatives": "FID1,ID1,FID2,ID2,Kinship\n,2,C,3,0.25\n"},
    ],
)
def test_a_row_with_an_empty_family_is_not_passed_over(people):
    with pytest.raises(InputError, match="family ID in front"):
        load(people=people)


def test_further_tables_are_joined_by_family_too():
    pcs = saved("pca.eigenvec", "#FID IID PC1\nB_x 1 0.3\nA 2 0.2\n")
    found = load(tables=[{"file": pcs}], pcs=["PC1"])
    assert found["PC1"].to_dict() == {"A_2": 0.2, "B_x_1": 0.3}


@pytest.mark.parametrize(
    ("people", "cases"),
    [("A 1\nA 2\nB 1\n", {"A_1": 0, "A_2": 0, "B_1": 1}), ("A 2\nB 1\n", {"2": 0, "1": 1})],
)
def test_a_diagnosis_goes_to_the_right_family(people, cases):
    codes = saved("codes.txt", "FID IID code\nB 1 C18\nB 1 I10\nZ 2 C18\nA 2 I10\n")
    found = pgsgate.phenotype(
        saved("p.txt", "FID IID\n" + people), "colorectal-cancer", codes=codes
    )
    assert found.table["outcome"].to_dict() == cases


def test_a_score_table_may_repeat_ids_across_families(run):
    rows = "".join(f"F{n // 4} {n % 4} {n % 2} {n % 7 + n % 2}.5\n" for n in range(200))
    saved("scores.txt", "FID IID y prs\n" + rows)
    done = run("evaluate", "scores.txt", "--score", "prs", "--outcome", "y")
    assert (done.exit_code, "200" in done.stdout) == (0, True)


def test_real_genotypes_are_joined_by_family(shared):
    bed = shared / "field-cases/same-id-in-two-families/genotypes.bed"
    table = pd.DataFrame({"FID": ["FAM2", "FAM1", "FAM2"], "IID": [2, 2, 1], "y": [1, 0, 0]})
    cohort = {
        "name": "families",
        "genotypes": {"files": str(bed), "build": "GRCh37"},
        "phenotypes": {"file": table, "outcome": "y"},
        "people": {"exclude": saved("gone.txt", "FAM1 2\n")},
    }
    assert open_cohort(cohort).people["outcome"].to_dict() == {"FAM2_1": 0, "FAM2_2": 1}


@pytest.mark.parametrize(
    ("families", "is_refused"),
    [("A A B", False), ("A A Z", True), ("A A 0", False), ("A A 3", False), ("x x y", False)],
)
def test_another_familys_namesake_is_refused_though_no_id_repeats(families, is_refused):
    saved("g.fam", "A 1 0 0 1 -9\nA 2 0 0 1 -9\nB 3 0 0 1 -9\n")
    saved("g.bim", "1\trs1\t0\t10\tG\tA\n")
    Path("g.bed").write_bytes(b"\x6c\x1b\x01\x38")
    table = pd.DataFrame({"FID": families.split(), "IID": [1, 2, 3], "y": [1, 0, 0]})
    cohort = {
        "name": "families",
        "genotypes": {"files": "g.bed", "build": "GRCh37"},
        "phenotypes": {"file": table, "outcome": "y"},
    }
    if is_refused:
        with pytest.raises(InputError, match=r"row 3.*another family"):
            open_cohort(cohort)
    else:
        assert len(open_cohort(cohort).people) == 3
