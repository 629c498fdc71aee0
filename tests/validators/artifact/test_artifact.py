import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pgsgate
from pgsgate.core.errors import InputError, Refused
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.registry.fitted import register_fitted
from pgsgate.registry.location import open_registry
from pgsgate.registry.sources import load_one
from pgsgate.validators.artifact.duplicates import check_duplicates
from pgsgate.validators.artifact.inspection import check_table
from pgsgate.validators.artifact.schema import weight_schema
from pgsgate.weights.faults import KINDS, SHOWN, Findings
from pgsgate.weights.table import WeightTable
from tests.weights.files import COLUMNS, SOUND, codes, faults, records, write

SPOILED = [
    ("4 9 A G nan", "weight", "effect_weight"),
    ("4 9 A G -inf", "weight", "effect_weight"),
    ("4 9 A G 1e308", "weight", "effect_weight"),
    ("4 9 A G _", "weight", "effect_weight"),
    ("4 9 A G high", "weight", "effect_weight"),
    ("4 9 N G 0.1", "allele", "effect_allele"),
    ("4 9 _ G 0.1", "allele", "effect_allele"),
    ("4 9 1 G 0.1", "allele", "effect_allele"),
    ("4 9 A - 0.1", "allele", "other_allele"),
    ("4 9 A a 0.1", "identical-alleles", "other_allele"),
    ("27 9 A G 0.1", "chromosome", "chr_name"),
    ("4 -9 A G 0.1", "position", "chr_position"),
    ("4 1.2E+08 A G 0.1", "position", "chr_position"),
    ("21 48129896 A G 0.1", "position-range", "chr_position"),
    ("1 1000 A G 0.5", "duplicate", "chr_position"),
    ("chr1 1000 G A 0.5", "duplicate", "chr_position"),
    ("1 1000 T C 0.5", "duplicate", "chr_position"),
    ("1 1000 C T 0.5", "duplicate", "chr_position"),
    ("1 1000 G _ 0.5", "duplicate", "chr_position"),
]


def weighted(weights, **header):
    return write([f"1 {n + 1} A G {w}" for n, w in enumerate(weights)], **header)


@pytest.mark.parametrize(("row", "code", "column"), SPOILED)
def test_one_spoiled_row_is_one_fault_and_stops_every_use(row, code, column):
    path = write([*SOUND, row])
    assert faults(path) == [(code, 6, column)]
    with pytest.raises(Refused) as refused:
        load_one(path)
    assert (refused.value.code, refused.value.line, refused.value.column) == (code, 6, column)
    assert KINDS[code].remedy in str(refused.value)


@pytest.mark.parametrize(("row", "code", "_column"), SPOILED)
def test_a_waived_row_is_never_scored(row, code, _column):
    path = write([*SOUND, row])
    if code == "weight":
        with pytest.raises(InputError, match="cannot be waived"):
            load_one(path, allow=[code])
        return
    table = load_one(path, allow=[code, "row-count"])
    reason = f"waived {code}"
    assert table.rows["unscorable"].tolist() == [reason * (code == "duplicate"), "", "", reason]
    assert table.waived == (code,)
    assert check_table(table) == []


def test_every_fault_is_found_in_one_pass_and_capped_by_code(run):
    rows = [*SOUND, "4 9 N G 0.1", "27 9 A G 0.1", *(f"5 {n + 1} A G x" for n in range(25))]
    path = write(rows, variants_number=99)
    done = run("check", path, "--json")
    found = json.loads(done.stdout)["scores"][0]["faults"]
    assert done.exit_code == 1
    assert [(f["code"], f["line"], f["total"]) for f in found] == [
        ("row-count", 2, 1),
        ("allele", 7, 1),
        ("chromosome", 8, 1),
        *[("weight", 9 + n, 25) for n in range(SHOWN)],
    ]
    shown = run("check", path).stdout
    assert shown.startswith("REFUSED, 28 faults")
    assert "And 15 more of [weight]" in shown


def test_a_file_that_cannot_be_read_does_not_hide_the_faults_of_others(run):
    done = run("check", "absent.txt", write(["1 5 A A 0.1"]))
    assert done.exit_code == 2
    assert "[unreadable]" in done.stdout
    assert "[identical-alleles]" in done.stdout


def test_the_end_of_a_chromosome_depends_on_the_build():
    row = ["21 48129895 A G 0.1"]
    assert codes(write(row)) == codes(write(row, genome_build="NR")) == set()
    assert codes(write(row, genome_build="GRCh38")) == {"position-range"}


@pytest.mark.parametrize(
    ("weights", "declared", "expected"),
    [
        ([1.05, 1.2, 0.91, 1.11], "NR", {"unlogged-ratios"}),
        ([1.05, 1.2, 1.4, 1.11, 3.2], "beta", {"unlogged-ratios"}),
        ([1.0001, 0.9998, 1.0002], "NR", {"unlogged-ratios"}),
        ([2.5, 3.1], "Odds Ratio", {"unlogged-ratios"}),
        ([0.05, -0.2, 0.1], "HR", {"weight-type"}),
        ([0, 0.0, 0], "NR", {"zero-weights"}),
        ([], "NR", {"no-rows"}),
        ([0.05, 0.2, 0.11, 0.02], "NR", set()),
        ([0.05, 0.2, 0.11, 1.1], "log(OR)", set()),
        ([1, 1, 1, 1], "unweighted", set()),
        ([1.1, 0.9, -1.0, 1.2], "beta", set()),
        ([2.4, 6.1, 3.3, 11.5], "beta", set()),
        ([0, 0, 0.1], "NR", set()),
    ],
)
def test_the_scale_of_the_weights(weights, declared, expected):
    assert codes(weighted(weights, weight_type=declared)) == expected


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("effect_weight OR", "0.18 1.2", []),
        ("effect_weight OR", "0.18 _", []),
        ("effect_weight OR", "-0.18 1.2", [("ratio-mismatch", 3, "effect_weight")]),
        ("effect_weight OR", "1.2 1.2", [("ratio-mismatch", 3, "effect_weight")]),
        ("OR", "-0.2", [("weight", 3, "OR")]),
        ("OR", "NA", [("weight", 3, "OR")]),
        ("effect_weight is_dominant is_recessive", "0.1 T T", [("inheritance", 3, "is_dominant")]),
        ("effect_weight is_dominant", "0.1 maybe", [("flag", 3, "is_dominant")]),
        ("effect_weight is_dominant", "nan T", [("weight", 3, "effect_weight")]),
        ("weight_0 weight_1 weight_2", "0 _ 0.2", [("weight", 3, "weight_1")]),
        ("effect_weight eaf", "0.1 1.01", [("frequency", 3, "eaf")]),
        ("effect_weight eaf", "0.1 -0.1", [("frequency", 3, "eaf")]),
        ("effect_weight eaf", "0.1 1", []),
    ],
)
def test_the_columns_beside_the_weight(columns, cells, expected):
    assert faults(write([f"rs1 A {cells}"], f"rsID effect_allele {columns}")) == expected


def test_logarithms_in_a_column_of_ratios_are_not_logged_twice():
    rows = [f"1 {n} A G 0.{n}" for n in (1, 2, 3)]
    assert codes(write(rows, COLUMNS.replace("effect_weight", "OR"))) == {"weight-type"}


def test_waiving_frequencies_drops_all_of_them():
    path = write(["1 5 A G 0.1 35", "1 6 A G 0.1 0.5"], f"{COLUMNS} eaf")
    assert load_one(path, allow=["frequency"]).rows["frequency"].isna().all()


def test_the_declared_number_of_rows():
    assert codes(write(variants_number=3)) == codes(write(variants_number="NR")) == set()
    assert codes(write(variants_number=4)) == codes(write(variants_number=2)) == {"row-count"}
    with pytest.raises(InputError, match="no check named 'rowcount'"):
        pgsgate.check(write(), allow=["rowcount"])


def is_same_variant(one, another):
    def opposite(pair):
        return {allele.translate(str.maketrans("ACGT", "TGCA"))[::-1] for allele in pair}

    (site, *pair), (other_site, *other_pair) = one, another
    if site != other_site:
        return False
    if pair[1] and other_pair[1]:
        return set(other_pair) in (set(pair), opposite(pair))
    return pair[0] in other_pair if not pair[1] else other_pair[0] in pair


ALLELES = st.sampled_from(["A", "C", "G", "T", "AC", "GT"])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(1, 3), ALLELES, ALLELES | st.just("")), min_size=1, max_size=9),
    st.booleans(),
)
@example(rows=[(1, "A", "G"), (1, "A", "C"), (1, "A", "")], by_id=False)
def test_duplicates_are_those_that_comparing_every_pair_finds(rows, by_id):
    site, effect, other = zip(*rows, strict=True)
    where = {"rsid": [f"rs{n}" for n in site]} if by_id else {"chrom": 1, "position": site}
    table = WeightTable.from_columns("t", None, effect_allele=effect, other_allele=other, **where)
    pairs = combinations(range(len(rows)), 2)
    expected = {row for a, b in pairs if is_same_variant(rows[a], rows[b]) for row in (a, b)}
    findings = Findings(None, table.rows["line"].to_numpy())
    involved = check_duplicates(table, np.ones(len(rows), bool), findings)
    assert set(np.flatnonzero(involved)) == expected


def test_a_table_made_in_memory_is_held_to_the_same_rules():
    table = load_one(write())

    def found(**changes):
        return {fault.code for fault in check_table(replace(table, **changes))}

    assert found() == set()
    assert found(build=None) == {"build"}
    assert found(rows=table.rows.assign(chrom=np.int8(-3))) == {"chromosome"}
    assert found(rows=table.rows.assign(weight=[0.1, np.nan, 0.1]), waived=("weight",)) == {
        "weight"
    }
    assert found(rows=table.rows.assign(weight="0.1")) == {"schema"}
    assert found(rows=table.rows.drop(columns="line")) == {"schema"}


@pytest.mark.parametrize("build", ["GRCh37", "NR"])
def test_every_rule_of_the_schema_guards_every_way_in(build):
    rows = [f"{row} _" for row in [*SOUND, *(row for row, _, _ in SPOILED)]] + ["5 9 A G 0.1 7"]
    path = write(rows, f"{COLUMNS} eaf", genome_build=build)
    result = pgsgate.check(path)
    found = {fault.code for fault in result.faults}
    assert found >= {check.name for check in weight_schema(None).checks}
    frame = pd.read_csv(path, sep="\t", comment="#", dtype=str, keep_default_na=False)
    for weights in (path, frame):
        for call in (
            partial(pgsgate.register, name="m"),
            partial(pgsgate.liftover, to="GRCh38"),
            partial(pgsgate.score, genotypes="none", genotypes_build="GRCh37"),
        ):
            with pytest.raises(Refused, match=r"lists all \d+ faults") as refusal:
                call(weights, build=result.scores[0].build)
            assert set(re.search(r"faults \((.*)\)", refusal.value.remedy)[1].split(", ")) == found


def test_a_table_that_is_like_an_accepted_one_is_still_held_to_the_schema():
    table = load_one(write())
    rows = table.rows
    spoiled = [
        rows.assign(rsid=rows["rsid"].mask(rows.index == 1)),
        rows.assign(other_allele=rows["other_allele"].mask(rows.index == 1)),
        rows.assign(position=rows["position"].astype("int32")),
        rows.assign(extra=1),
        rows.drop(columns="weight_1"),
    ]
    for own in spoiled:
        assert {fault.code for fault in check_table(replace(table, rows=own))} == {"schema"}


def test_fitted_weights_are_held_to_the_schema():
    table = load_one(write())
    spec = ModelSpec(build=table.build, components=[{}])
    for code, change in (("schema", {"chrom": 1.0}), ("frequency", {"frequency": 2.0})):
        spoiled = replace(table, rows=table.rows.assign(**change))
        model = PgsModel(spec, {spec.components[0].name: spoiled})
        with pytest.raises(Refused) as refusal:
            register_fitted(open_registry(None), "m", model, None, pd.Index(["a"]), None)
        assert refusal.value.code == code


def test_with_no_build_all_positions_must_still_fit_the_same_one():
    only_37, only_38 = ["1 249000000 A G 0.1", "1 249000001 A G 0.1"], ["17 83000000 A G 0.1"]
    assert faults(write(only_37, genome_build="NR")) == []
    assert faults(write(only_38, genome_build="NR")) == []
    both = write([*only_37, *only_38], genome_build="NR")
    assert faults(both) == [("position-range", 5, "chr_position")]


@pytest.mark.parametrize(
    ("odd", "lines"), [([-999], [33]), ([1234, 1056], [33, 34]), ([8], []), ([1, 60], [])]
)
def test_a_weight_far_beyond_all_others_is_a_fault(odd, lines):
    usual = [(-1) ** n * n / 1000 for n in range(1, 31)]
    assert faults(weighted(usual + odd)) == [("outlier", line, "effect_weight") for line in lines]


def test_no_environment_variable_switches_pandera_off():
    switches = {
        "PANDERA_VALIDATION_ENABLED": "False",
        "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY",
        "PANDERA_USE_NARWHALS_BACKEND": "True",
    }
    command = [sys.executable, "-m", "pgsgate", "check", write([*SOUND, "4 9 A G nan"])]
    done = subprocess.run(command, env=os.environ | switches, capture_output=True, text=True)
    assert done.returncode == 1
    assert "line 6, column effect_weight" in done.stdout


def test_the_manual_lists_every_code():
    manual = (Path(__file__).parents[3] / "docs/weights.md").read_text(encoding="utf-8")
    assert [code for code in KINDS if f"`{code}`" not in manual] == []


def test_a_registered_version_stands_in_for_its_file_and_keeps_its_waivers(run):
    path = write([*SOUND, "4 9 N G 0.1"])
    assert run("register", path, "--name", "mine", "--allow", "allele").exit_code == 0
    table = load_one("mine/1")
    assert (table.name, table.build, table.waived) == ("mine/1", "GRCh37", ("allele",))
    assert records(table) == records(load_one(path, allow=["allele"]))
    assert "Waived when the version was registered: allele" in run("check", "mine/1").stdout
    with pytest.raises(InputError, match="--build says GRCh38"):
        load_one("mine/1", build="GRCh38")


TERMS = f"{COLUMNS} effect_type"


def test_a_dominant_and_a_recessive_row_add_up():
    path = write(["1 5 A G 0.25 dominant", "1 5 A G 0.5 recessive"], TERMS)
    header = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n"
    Path("g.vcf").write_text(f"{header}1 5 . G A . . . GT 0/0 0/1 1/1\n".replace(" ", "\t"))
    scores = pgsgate.score(path, "g.vcf", genotypes_build="GRCh37").scores
    assert scores["w"].tolist() == [0, 0.25, 0.75]


@pytest.mark.parametrize(
    "more",
    [
        ["1 5 A G 0.5 dominant"],
        ["1 5 A G 0.5 additive"],
        ["1 5 G A -0.25 recessive"],  # the same contrast, from the other side
        ["1 5 A G 0.5 recessive", "1 5 A G 0.5 recessive"],
    ],
)
def test_any_other_row_beside_a_dominant_one_is_a_duplicate(more):
    assert codes(write(["1 5 A G 0.25 dominant", *more], TERMS)) == {"duplicate"}


def test_two_tests_of_one_variant_are_duplicates():
    rows = ["1 5 a A G G DOM 9 0.1", "1 5 a A G G REC 9 0.2"]
    assert codes(write(rows, "CHROM POS ID REF ALT A1 TEST OBS_CT BETA")) == {"duplicate"}
