"""Who meets a definition's codes, labels, thresholds and answers."""

import json

import pandas as pd
import pytest

import pgsgate
from pgsgate import InputError
from pgsgate.cohort.phenotypes.fields import NOT_AMOUNTS, UNANSWERED
from tests import ukb
from tests.cohort.phenotypes.small_tables import UNFILTERED, outcomes, saved


def test_a_misspelled_label_is_remarked_on():
    table = ukb.write(ukb.invent(1000), "ukb.csv", "rap-labels")
    own = '[cases]\nself_reported_cancer = { 1001 = "lung cancer", 1002 = "brest cancer" }'
    assert "Nobody meets 1002:" in pgsgate.phenotype(table, saved("own.toml", own)).notes[0]


@pytest.mark.parametrize(
    ("file", "source", "expected"),
    [
        ("ukbwranglr/dummy_ukb_data.csv", "hospital", [7, 6, 12]),
        ("rap/ukbflow_toy_cohort.csv", "cancer-registry", [9, 11, 25]),
    ],
)
def test_published_dummy_tables_give_their_known_counts(shared, file, source, expected):
    own = saved("own.toml", f'sources = "{source}"\n[cases]\nicd10 = ["C50", "C61", "C18-C20"]')
    found = pgsgate.phenotype(shared / "data/phenotypes" / file, own, skip_filters=UNFILTERED)
    assert [match.people for match in found.matches] == expected


@pytest.mark.parametrize("pack", [json.dumps, repr, "|".join])
def test_every_showcase_label_survives_a_list_cell(shared, pack):
    path = shared / "data/phenotypes/showcase/df_lkp_encodings.csv.gz"
    icd10 = pd.read_csv(path, dtype=str, encoding="latin1").query("encoding_id == '19'")
    by_person = icd10.groupby(icd10.index // 7)
    cells = by_person["meaning"].agg(lambda labels: pack(list(labels)))
    table = cells.rename("p41270").rename_axis("eid").to_csv()
    found = outcomes(table, '[cases]\nicd10 = ["A00-B99", "M"]\n')
    expected = icd10["value"].str.match(r"[ABM]\d").groupby(icd10.index // 7).any()
    assert list(found.values()) == expected.tolist()


def test_self_reports_are_found_by_label_in_a_platform_export(shared):
    table = shared / "data/phenotypes/rap/ukbflow_toy_cohort.csv"
    found = pgsgate.phenotype(table, "breast-cancer", skip_filters=UNFILTERED)
    assert {m.source: m.people for m in found.matches} == {"field 41270": 0, "field 20001": 11}


def test_icd9_deaths_and_illnesses_are_found_across_gaps_in_the_arrays(shared):
    table = shared / "data/phenotypes/ukbwranglr/dummy_ukb_main.tsv"
    for keys, cases in [
        ('[cases]\nicd9 = ["755"]', ["2"]),
        ('sources = ["death"]\n[cases]\nicd10 = ["W19"]', ["1"]),
        ("[cases]\nself_reported_illness = [1665]", ["1", "3"]),
    ]:
        found = pgsgate.phenotype(table, saved("own.toml", keys), skip_filters=UNFILTERED).table
        assert list(found.index[found["outcome"] == 1]) == cases


@pytest.mark.parametrize(
    "cell",
    ["c50.9", '["I10", "C509"]', "['I10 Hypertension', \"C50.9 Paget's\"]", "I10 | C50", "C50.911"],
)
def test_a_code_is_found_however_its_cell_is_spelled(cell):
    quoted = cell.replace('"', '""')
    table = f'eid,p41270\n1,"{quoted}"\n2,[]\n3,NA\n4,C5A\n'
    assert outcomes(table, '[cases]\nicd10 = "C50"\n') == {"1": 1, "2": 0, "3": 0, "4": 0}


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        ("p41270", "I10,C509"),
        ("p41270", "I10 C509"),
        ("p41270", "I10 Hypertension; C50.9 Breast"),
        ("p41270", "Breast, unspecified"),
        ("p41270", "1749"),
        ("p20001_i0", "1001;1002"),
        ("p20001_i0", "1,002"),
        ("p20001_i0", "lung cancer, breast cancer"),
        ("p20001_i0", "1002 breast cancer"),
    ],
)
def test_a_cell_that_could_hide_a_case_is_refused(field, cell):
    other = "p20001_i0" if field == "p41270" else "p41270"
    with pytest.raises(InputError) as error:
        outcomes(f'eid,p31,{field},{other}\n1,0,,\n2,0,"{cell}",\n', "breast-cancer")
    assert (error.value.line, error.value.column) == (3, field)
    assert cell not in str(error.value)


def test_labels_need_a_label_in_the_definition():
    table = "eid,p20002_i0_a0\n1,Asthma\n2,1111.0\n3,fracture\n"
    with pytest.raises(InputError, match="no label for code 1111"):
        outcomes(table, "[cases]\nself_reported_illness = [1111]\n")
    labelled = '[cases]\nself_reported_illness = { 1111 = "asthma" }\n'
    assert outcomes(table, labelled) == {"1": 1, "2": 1, "3": 0}


def test_thresholds_exclusions_and_answers():
    table = (
        "eid,41270-0.0,30750-0.0,30750-1.0,2443-0.0\n"
        "code,E119,30,,0\nlevel,,40,48,0\nunder,,47.9,,0\nunmeasured,,,,0\n"
        "type1,E109,60,,1\ndoubtful,,30,,1\ntold,E110,,,1\n"
    )
    marker = "[[cases.biomarkers]]\nfield = 30750\nat_least = 48\n"
    rest = (
        '[cases]\nicd10 = "E11"\n[exclude]\nicd10 = "E10"\n'
        "[[exclude_controls.answers]]\nfield = 2443\ncodes = [1]\n"
    )
    expected = {"code": 1, "level": 1, "under": 0, "told": 1}
    assert outcomes(table, rest + marker) == {**expected, "unmeasured": 0}
    assert outcomes(table, rest + marker + "required = true\n") == expected
    assert outcomes(table, rest + marker + "instance = 0\n")["level"] == 0
    assert "unmeasured" not in outcomes(table, marker)


def test_no_answer_is_not_a_low_value():
    table = "eid,p31,p1160_i0\n1,0,5\n2,0,8\n3,0,-1\n4,0,Prefer not to answer\n"
    assert outcomes(table, "[[cases.biomarkers]]\nfield = 1160\nbelow = 6\n") == {"1": 1, "2": 0}


def test_an_answer_that_is_no_amount_is_refused_until_it_is_explained():
    table = "eid,p31,p1309_i0\n1,0,5\n2,0,1\n3,0,-1\n4,0,-10\n5,0,-818\n"
    low = "[[cases.biomarkers]]\nfield = 1309\nbelow = 2\n"
    with pytest.raises(InputError, match="-10 stands for an answer"):
        outcomes(table, low)
    assert outcomes(table, low, missing=[-10]) == {"1": 0, "2": 1}
    assert len(outcomes(table, low, missing=[])) == 5


def test_stated_missing_codes_reach_a_biomarker_and_a_standard_field():
    table = "eid,p31,p21022,hba1c\n1,0,50,30\n2,0,99,50\n3,0,60,888\n"
    high = saved("own.toml", '[[cases.biomarkers]]\ncolumn = "hba1c"\nat_least = 48\n')
    options = {"missing": [888, 99], "skip_filters": UNFILTERED}
    found = pgsgate.phenotype(saved("table.csv", table), high, **options).table
    assert found["outcome"].to_dict() == {"1": 0, "2": 1}
    assert found["age"].isna().tolist() == [False, True]


def test_every_negative_code_of_the_showcases_measurements_is_known(shared):
    folder = shared / "data/phenotypes/showcase"
    options = {"dtype": str, "encoding": "latin1"}
    fields = pd.read_csv(folder / "df_lkp_fields.tsv.gz", sep="\t", **options)
    codings = pd.read_csv(folder / "df_lkp_encodings.csv.gz", **options)
    used = fields.loc[fields["value_type"].isin(["11", "31"]), "encoding_id"]
    codes = codings.loc[codings["encoding_id"].isin(used), "value"]
    assert set(codes[codes.str.startswith("-")]) == {*UNANSWERED, *NOT_AMOUNTS}


def test_a_definition_can_build_on_a_built_in():
    table = (
        "eid,p31,p41270,p40006_i0,p20001_i0\n1,0,,C50,\n2,0,,,1002\n3,0,D05,,\n4,1,C50,,\n5,0,,,\n"
    )
    own = 'based_on = "breast-cancer"\nsources = ["hospital", "cancer-registry"]\n'
    assert outcomes(table, own + '[exclude_controls]\nicd10 = "D05"') == {"1": 1, "2": 1, "5": 0}
