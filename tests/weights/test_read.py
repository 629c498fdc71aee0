"""What a text file's rows mean, however it was saved."""

import math
from pathlib import Path

import pytest

import pgsgate
from pgsgate.core.errors import InputError
from pgsgate.io.text import delimited as text
from pgsgate.io.text.stream import text_blocks
from pgsgate.registry.sources import load_one
from tests.weights.files import COLUMNS, EXPECTED, codes, faults, records, write


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffOur score;;;;\r\n#genome_build=hg19;;;;\r\n;;;;\r\nCHR;Pos;Effect Allele;OA;Beta\r\n"
        "chr1;1000;a;g;0,1\r\n\r\n02; 2000 ;c;t;-0,2\r\n3;3000;G;T;3,0E-01\r\n",
        '"#genome_build=GRCh37",,\n,chrom,pos,ea,oa,weight\n0,1.0,1000.0,A,G,0.1\n'
        "1,2.0,2000.0,C,T,-0.2\n2,3.0E+00,3000.0,G,T,0.3",
        "##Genome build\tGRCh37/hg19\nPOS #CHROM REF ALT EA WEIGHT\n"
        "1000 1 A G A .1\n2000 2 T C C -.2\n3000 3 G T G .3\n",
        "#build: 37\n1\trs1\t1000\tA\tG\t0.1\n2\trs2\t2000\tC\tT\t-0.2\n3\trs3\t3000\tG\tT\t0.3\n",
    ],
    ids=["spreadsheet", "pandas", "ref and alt", "PRS-CS"],
)
def test_other_spellings_give_the_same_rows(content):
    Path("w").write_bytes(content.encode())
    table = load_one("w")
    assert (table.build, records(table)) == ("GRCh37", EXPECTED)


@pytest.mark.parametrize("first", ["1 rs1 1000 A 0.1", "1 rs1 1000 a 0.1", "#N/A rs1 1000 A G 0.1"])
def test_a_misshapen_first_row_is_not_taken_for_a_title(first):
    path = write([first, "2 rs2 2000 C T 0.2", "3 rs3 3000 G T 0.3"], columns="")
    with pytest.raises(InputError, match="line 2"):
        load_one(path)


def test_ratios_are_logged():
    path = write(["1 5 A G 1.2", "1 6 A G 0.8"], COLUMNS.replace("effect_weight", "HR"))
    assert load_one(path).rows["weight"].tolist() == pytest.approx([math.log(1.2), math.log(0.8)])
    declared = write(["1 5 A G 1.2"], weight_type="OR")
    assert codes(declared) == {"unlogged-ratios"}
    assert load_one(declared, columns="ratio=effect_weight").rows["weight"][0] == math.log(1.2)


def test_a_covariate_s_row_is_left_out_but_an_unknown_test_is_a_fault():
    columns = "CHROM POS ID REF ALT A1 TEST OBS_CT BETA"
    rows = ["1 5 a A G G ADD 9 0.1", "1 5 a A G G AGE 9 7", "1 6 b A G A REC 9 0.2"]
    table = load_one(write(rows, columns))
    assert records(table, "effect_allele other_allele") == [("G", "A"), ("A", "G")]
    assert table.genotype_weights().tolist() == [[0, 0.1, 0.2], [0, 0, 0.2]]
    assert faults(write([*rows, "1 7 c A G G HOM 9 1"], columns)) == [("inheritance", 6, "TEST")]


def test_rows_that_are_not_one_variant_are_no_fault():
    rows = [
        "1 5 A G 0.1 _ _",
        "1;6 5;9 A_x_C _ 0.2 TRUE _",
        "6 _ HLA-B*57:01 _ 0.3 _ _",
        "6_GL000250v2_alt 9 A G 0.1 _ _",
        "2 _ A G 0.1 _ _",
        "2 9 A G 0.1 _ men",
    ]
    table = load_one(write(rows, f"{COLUMNS} is_interaction inclusion_criteria"))
    reasons = [
        "interaction",
        "haplotype",
        "alt contig",
        "no position or rsID",
        "inclusion criteria",
    ]
    assert table.rows["unscorable"].tolist() == ["", *reasons]


def test_a_row_may_lack_only_cells_that_cannot_change_the_score():
    assert faults(write(["1 5 A G 0.1"], f"{COLUMNS} locus_name")) == []
    cut_in_the_weight = write(["1 5 A G 0.1"], f"{COLUMNS} allelefrequency_effect")
    assert faults(cut_in_the_weight) == [("cell-count", 3, None)]
    assert faults(write(["1 5 A G 1 5"])) == [("cell-count", 3, None)]


@pytest.mark.parametrize(
    "content",
    [
        '"chr" "pos" "a0" "a1" "beta"\n"1" 1 1000 "G" "A" 0.1\n"2" 2 2000 "T" "C" -0.2\n'
        '"7" 3 3000 "T" "G" 0.3\n',
        "#CHROM POS EA OA BETA\n1 1000 A G 0.1\n#CHROM POS EA OA BETA\n2 2000 C T -0.2\n"
        "3 3000 G T 0.3\n",
    ],
    ids=["R's row names", "joined files"],
)
def test_what_r_and_cat_leave_in_a_file_makes_no_difference(content):
    Path("w").write_text(content)
    assert records(load_one("w", build="GRCh37")) == EXPECTED


def test_an_unquoted_decimal_comma_is_not_taken_for_row_names():
    Path("w").write_text("chr,pos,ea,beta\n1,5,A,0,1\n2,6,C,0,2\n")
    assert codes("w") >= {"cell-count"}


@pytest.mark.parametrize("column", ["Model", "genetic_model"])
def test_a_column_that_says_recessive_is_heeded(column):
    table = load_one(write(["1 5 A G 0.5 Recessive", "1 6 A G 0.5 add"], f"{COLUMNS} {column}"))
    assert table.genotype_weights().tolist() == [[0, 0, 0.5], [0, 0.5, 1]]
    assert faults(write(["1 5 A G 0.5 PRS313"], f"{COLUMNS} Model")) == []


def test_a_type_of_weight_on_each_row_counts_as_the_headers_does():
    rows = [f"1 {n} A G {n}.5 OR" for n in range(1, 6)]
    assert codes(write(rows, f"{COLUMNS} weight_type")) == {"unlogged-ratios"}


def test_a_row_that_is_commented_out_is_not_scored():
    path = write(["rs1 A 0.1", "#rs2 C 0.2"], "rsID effect_allele effect_weight")
    assert faults(path) == [("comment", 4, "rsID")]


@pytest.mark.parametrize(("cut", "found"), [(0, set()), (1, {"cut-off"}), (4, {"cut-off"})])
def test_a_file_cut_in_its_last_number_is_refused(cut, found):
    whole = "\n".join(f"1\trs{n}\t{n}\tA\tG\t{(-1) ** n * n / 1e5:.6e}" for n in range(1, 31))
    Path("w").write_text(whole[: len(whole) - cut])
    assert codes("w") == found


def test_a_weight_and_dosage_weights_on_one_row_must_agree():
    columns = f"{COLUMNS} is_dominant dosage_0_weight dosage_1_weight dosage_2_weight"
    agreeing = ["1 5 A G 0.123 F -0.1 0.02 0.15", "1 6 A G 0.3 T 0 0.3 0.3", "1 7 A G _ F 0 -1 2"]
    assert load_one(write(agreeing, columns)).genotype_weights()[0].tolist() == [-0.1, 0.02, 0.15]
    path = write(["1 5 A G 0.405 F 0.692 1.038 1.557", "1 6 A G -0.1 F _ _ _"], columns)
    assert faults(path) == [("weight-type", 3, "effect_weight")]
    assert load_one(path, columns="weight=effect_weight").rows["weight"].tolist() == [0.405, -0.1]


def test_a_file_of_misshapen_rows_is_not_read_to_its_end(monkeypatch):
    monkeypatch.setattr(text, "_MOST_UNEVEN", 2)
    with pytest.raises(InputError, match="line 3: The row has 6 cells"):
        pgsgate.check(write([f"1 {n} A G 0 1" for n in (1, 2, 3)]))


def test_an_error_keeps_none_of_the_text_that_it_could_not_decode():
    Path("w").write_bytes(b"rsid ea weight\nrs1 A 0.1 \xff\n")
    with pytest.raises(InputError, match="not UTF-8") as raised:
        list(text_blocks(Path("w")))
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)
