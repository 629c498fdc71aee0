"""From a biobank's export to a table of cases and controls."""

import json
from pathlib import Path

import pandas as pd
import pytest

import pgsgate
from pgsgate import InputError, Refused
from pgsgate.cohort.opening import load_people
from pgsgate.cohort.settings import read_cohort_file
from tests import ukb
from tests.cohort.phenotypes.small_tables import UNFILTERED, outcomes, saved

WHITE_PAPER = {
    "breast-cancer": (("C50",), {"1002"}, "0"),
    "prostate-cancer": (("C61",), {"1044"}, "1"),
    "colorectal-cancer": (("C18", "C19", "C20"), {"1020", "1022", "1023"}, "01"),
}
GENOTYPES = 'name = "a"\n[genotypes]\nfiles = ["x.bed"]\nbuild = "GRCh37"\n[phenotypes]\n'


def naive(people, definition):
    prefixes, reported, sexes = WHITE_PAPER[definition]
    return {
        p["eid"]: int(any(c.startswith(prefixes) for c in p[41270]) or bool(reported & {*p[20001]}))
        for p in people
        if int(p["eid"]) > 0 and p[22006] and p[31] == p[22001] and not p[22019] and p[31] in sexes
    }


@pytest.fixture(scope="module")
def people():
    return ukb.invent(400)


@pytest.mark.parametrize("definition", WHITE_PAPER)
@pytest.mark.parametrize("style", ukb.STYLES)
def test_every_export_style_gives_the_white_papers_cases(people, style, definition):
    found = pgsgate.phenotype(ukb.write(people, "ukb.txt", style), definition)
    assert found.table["outcome"].to_dict() == naive(people, definition)
    assert found.columns == (
        "sample_id",
        "outcome",
        "sex",
        "age",
        *(f"pc{k + 1}" for k in range(10)),
    )
    first = next(p for p in people if p["eid"] == found.table.index[0])
    assert found.table.iloc[0][["age", "pc10"]].tolist() == [
        int(first[21022]),
        float(first[22009][9]),
    ]


def test_a_table_of_many_blocks_gives_the_same_cases(people):
    padded = [{**person, 4080: "9" * 50_000} for person in people]
    found = pgsgate.phenotype(ukb.write(padded, "ukb.csv", "rap-labels"), "colorectal-cancer")
    assert found.table["outcome"].to_dict() == naive(people, "colorectal-cancer")


def test_the_flow_counts_everyone_once_for_the_first_reason(people, run):
    ukb.write(people, "ukb.csv")
    done = run("phenotype", "ukb.csv", "--definition", "breast-cancer", "-o", "out.tsv", "--json")
    left, expected = people, [(0, len(people))]
    for stays in (
        lambda p: int(p["eid"]) > 0,
        lambda p: p[22006],
        lambda p: p[22001],
        lambda p: p[31] == p[22001],
        lambda p: not p[22019],
        lambda p: p[22001] == "0",
    ):
        before, left = len(left), list(filter(stays, left))
        expected.append((before - len(left), len(left)))
    assert [(s["excluded"], s["remaining"]) for s in json.loads(done.stdout)["flow"]] == expected
    assert not any(person["eid"] in done.output for person in left)
    written = pd.read_csv("out.tsv", sep="\t", dtype=str).set_index("sample_id")
    assert written["outcome"].astype(int).to_dict() == naive(people, "breast-cancer")


def test_a_cohort_file_gives_the_same_people_from_the_definition_or_the_output(people, run):
    ukb.write(people, "ukb.csv")
    done = run("phenotype", "ukb.csv", "--definition", "colorectal-cancer", "-o", "out.tsv")
    assert "Reported and genetic sex differ" in done.stdout
    genotyped = pd.Index([person["eid"] for person in people[::-1]])
    pcs = json.dumps([f"pc{k + 1}" for k in range(10)])
    direct, written = (
        load_people(read_cohort_file(saved("cohort.toml", GENOTYPES + keys)), genotyped)
        for keys in (
            'file = "ukb.csv"\ndefinition = "colorectal-cancer"',
            f'file = "out.tsv"\noutcome = "outcome"\nsex = "sex"\nage = "age"\npcs = {pcs}',
        )
    )
    pd.testing.assert_frame_equal(direct.people, written.people)
    assert direct.single_ancestry and direct.pcs == written.pcs
    assert direct.fingerprints[0] == written.fingerprints[0]


def test_skipping_the_ethnic_grouping_withdraws_the_claim_of_one_ancestry(people):
    found = pgsgate.phenotype(
        ukb.write(people, "ukb.csv"), "breast-cancer", skip_filters=["ethnic-grouping"]
    )
    assert not found.single_ancestry
    assert set(found.table.index) == set(
        naive([{**p, 22006: "1"} for p in people], "breast-cancer")
    )


@pytest.mark.parametrize("field", [41270, 20001, 22006, 22001, 31, 22019])
def test_a_lacking_field_is_an_error_and_not_a_cohort_of_controls(people, run, field):
    ukb.write([{k: v for k, v in p.items() if k != field} for p in people[:20]], "ukb.csv")
    done = run("phenotype", "ukb.csv", "--definition", "breast-cancer", "-o", "out.tsv")
    assert done.exit_code == 2 and f"field {field} " in done.stderr
    assert not Path("out.tsv").exists()


def test_an_empty_field_of_diagnoses_is_as_good_as_lacking():
    ukb.write([{**person, 41270: []} for person in ukb.invent(1000)], "ukb.csv")
    with pytest.raises(InputError, match="Nobody has any code in field 41270"):
        pgsgate.phenotype("ukb.csv", "breast-cancer")


def test_an_export_without_its_later_columns_of_diagnoses_is_refused():
    def cases(full, header="", cell=""):
        rows = [f"{n},I10,{'C61' * (n < full)}{cell}\n" for n in range(1000)]
        table = saved("ukb.csv", "".join([f"eid,41270-0.0,41270-0.1{header}\n", *rows]))
        definition = saved("own.toml", '[cases]\nicd10 = "C61"')
        return pgsgate.phenotype(table, definition, skip_filters=UNFILTERED).cases

    with pytest.raises(InputError, match="lack its later ones"):
        cases(500)
    assert (cases(5), cases(500, ",41270-0.2", ",")) == (5, 500)


def test_a_list_of_no_bytes_is_refused_and_one_of_nobody_is_not():
    table, cases = "eid,p41270\n1,\n2,C61\n", '[cases]\nicd10 = "C61"\n'
    with pytest.raises(InputError, match="failed copy"):
        outcomes(table, cases, withdrawn=saved("w.csv", ""))
    assert outcomes(table, cases, withdrawn=saved("w.csv", "sample_id\n")) == {"1": 0, "2": 1}


def test_a_definition_that_finds_no_case_is_refused(people):
    definition = saved("none.toml", '[cases]\nicd10 = "Z99"')
    with pytest.raises(Refused, match=r"None of the .* Z99 in field 41270: 0"):
        pgsgate.phenotype(ukb.write(people, "ukb.csv"), definition, "out.tsv")
    assert not Path("out.tsv").exists()


def test_the_output_cannot_be_an_input(people):
    before = Path(ukb.write(people, "ukb.csv")).read_bytes()
    with pytest.raises(InputError, match="would be overwritten"):
        pgsgate.phenotype("ukb.csv", "breast-cancer", "./ukb.csv")
    assert Path("ukb.csv").read_bytes() == before


def test_an_export_in_parts_is_joined_by_id_and_nobody_without_codes_is_a_control(people):
    ukb.write([{k: v for k, v in p.items() if k != 41270} for p in people], "main.csv")
    ukb.write([{"eid": p["eid"], 41270: p[41270]} for p in people[:49:-1]], "hes.tab", "r")
    found = pgsgate.phenotype("main.csv", "colorectal-cancer", join="hes.tab")
    assert found.table["outcome"].to_dict() == naive(people[50:], "colorectal-cancer")
    assert found.flow[-1].excluded == len(naive(people[:50], "colorectal-cancer"))


def test_a_long_table_serves_another_biobank():
    saved("people.csv", "person_id,Sex,age\na,F,50\nb,F,60\nc,F,70\nd,M,55\n")
    saved("long.csv", "person_id,code,date\nb,I10,2001-01-01\na,C50.1,\nd,C50,\nz,C50,\na,I10,\n")
    found = pgsgate.phenotype("people.csv", "breast-cancer", codes="long.csv")
    assert found.table["outcome"].to_dict() == {"a": 1, "b": 0, "c": 0}
    assert found.table["age"].tolist() == [50, 60, 70]
    assert not found.single_ancestry
    assert "people.csv: a few." in found.notes[0] and "Self-report" in found.notes[1]
    with pytest.raises(InputError, match="looks like a long table"):
        pgsgate.phenotype("long.csv", "breast-cancer")
    with pytest.raises(InputError, match="ICD-10 codes, and nothing holds any"):
        pgsgate.phenotype("people.csv", "breast-cancer")


def test_withdrawals_and_relatives_leave_and_the_rarer_class_stays():
    table = "eid,p41270\n1,\n2,C61\n3,\n4,\n5,C61\n6,\n7,\n"
    kin = "ID1 ID2 HetHet IBS0 Kinship\n1 2 .1 0 .25\n4 5 .1 0 .25\n6 7 .1 0 .045\n"
    options = {"relatives": saved("rel.dat", kin), "withdrawn": saved("w.csv", "5\n")}
    found = outcomes(table, '[cases]\nicd10 = "C61"\n', **options)
    assert found == {"2": 1, "3": 0, "4": 0, "6": 0, "7": 0}


def test_a_contradicted_expectation_exits_with_1(people, run):
    own = saved("own.toml", 'based_on = "breast-cancer"\n[expect]\nprevalence = [0.001, 0.01]')
    done = run("phenotype", ukb.write(people, "ukb.csv"), "--definition", own, "-o", "out.tsv")
    assert done.exit_code == 1 and "fail" in done.stdout
