from pathlib import Path

import pandas as pd
import pytest

from pgsgate import InputError
from pgsgate.cohort.fingerprint import fingerprint
from pgsgate.cohort.opening import load_people
from pgsgate.cohort.settings import read_cohort_file

HEAD = 'name = "a"\n[genotypes]\nfiles = ["x.bed"]\nbuild = "hg19"\n[phenotypes]\nfile = "p.csv"\n'


def load(table, keys="", ids=None, files=None, **options):
    Path("cohort.toml").write_text(f'{HEAD}outcome = "y"\n{keys}')
    for name, text in {"p.csv": table, **(files or {})}.items():
        Path(name).write_text(text)
    ids = ids or [row.split(",")[0] for row in table.splitlines()[1:]]
    return load_people(read_cohort_file("cohort.toml"), pd.Index(ids), **options)


def column(name, cells):
    """A table of people 0, 1, ... with these cells, and an outcome unless they are that."""
    if name == "y":
        return "id,y\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    return f"id,y,{name}\n" + "".join(f"{n},{n % 2},{cell}\n" for n, cell in enumerate(cells))


def losses(people):
    return {step.reason: step.excluded for step in people.flow[1:]}


def test_people_are_joined_by_id_in_genotype_order_and_every_loss_is_counted():
    table = "id,y,age\nd,1,40\nb,0,50\nx,1,60\nc,,70\na,1,45\ne,0,NA\n"
    people = load(table, 'age = "age"', ids=["a", "b", "-3", "c", "d", "e", "z"])
    assert people.people.to_dict("split") == {
        "index": ["a", "b", "d"],
        "columns": ["outcome", "age"],
        "data": [[1, 45], [0, 50], [1, 40]],
    }
    assert losses(people) == {
        "Withdrawn (negative ID)": 1,
        "Not in the phenotype table": 1,
        "Not genotyped": 1,
        "No outcome": 1,
        "No age": 1,
    }
    assert (people.flow[0].remaining, people.flow[-1].remaining) == (8, 3)


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["1", "0", "-9"], ""),
        (["1.0", "0.0", "NaN"], ""),
        (["Case", "control", ""], ""),
        (["TRUE", "FALSE", "NA"], ""),
        (["2", "1", "0"], "outcome_coding = { case = 2, control = 1, missing = 0 }"),
        (["1", "2", "-9"], "outcome_coding = { case = 1, control = 2 }"),
        (
            ["T2D", "well", "?"],
            'outcome_coding = { case = "t2d", control = "well" }\nmissing = "?"',
        ),
    ],
)
def test_outcome_codings(cells, keys):
    people = load(column("y", cells), keys)
    assert people.people["outcome"].to_dict() == {"0": 1, "1": 0}
    assert (people.trait_type, losses(people)) == ("binary", {"No outcome": 1})


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "1"], "coded 1/2, which does not say who is a case"),
        (["1", "2", "-9", "0"], "coded 0/1/2"),
        (["0", "1", "9"], "line 4, column y: The value does not mean case or control"),
        (["-1", "1"], "line 2, column y"),
        (["0", "1"] * 200 + ["0.5"], "line 402, column y"),
        (["NA", "-9"], "Nobody has an outcome"),
        (["170.2", "165.1", "-9", "180"], "line 4, column y: -9 stands out"),
        (["170.2", "165.1", "999", "180"], "line 4, column y: 999 stands out"),
        ([*(f"{n}.5" for n in range(-20, 20)), *["-9"] * 6], "line 42, column y: -9 stands out"),
        (["170.2", "165.1", "tall"], "line 4, column y: This is not a number"),
        (["170.2", "165.1", "inf"], "line 4, column y: This number is infinite"),
    ],
)
def test_a_doubtful_outcome_is_refused_with_its_cause(cells, message):
    with pytest.raises(InputError, match=message):
        load(column("y", cells))


def test_a_quantitative_outcome():
    heights = column("y", ["170.2", "165.1", "-9.0", "180"])
    assert load(heights, "missing = [-9]").people["outcome"].tolist() == [170.2, 165.1, 180]
    assert load(heights, "missing = []").people["outcome"].min() == -9
    counts = load(column("y", "012"), 'trait_type = "quantitative"')
    assert (counts.trait_type, counts.people["outcome"].tolist()) == ("quantitative", [0, 1, 2])
    continental = "id;y\n" + "".join(f"{n};{n},25\n" for n in range(300))
    assert load(continental, ids=["7", "9"]).people["outcome"].tolist() == [7.25, 9.25]


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["Female", "male", "FEMALE", "unknown"], ""),
        (["F", "m", "f", ""], ""),
        (["2", "1", "2", "0"], ""),
        (["0", "1", "0", "NA"], "sex_coding = { female = 0, male = 1 }"),
        (["1", "0", "1", "-9"], "sex_coding = { female = 1, male = 0 }"),
    ],
)
def test_sex_codings(cells, keys):
    people = load(column("s", cells), f'sex = "s"\n{keys}')
    assert (people.people["sex"].tolist(), losses(people)) == ([0, 1, 0], {"No sex": 1})


@pytest.mark.parametrize("cells", ["011", "00", "00112"])
def test_sex_coded_with_0_needs_its_coding_stated(cells):
    with pytest.raises(InputError, match="sex_coding"):
        load(column("s", cells), 'sex = "s"')


def test_ancestry_spellings_are_one_group_and_the_unlabelled_are_another():
    cells = ["South Asian", "south  asian", "South Asian", "SouthAsian", "", "NA", "EUR"]
    assert load(column("a", cells), 'ancestry = "a"').people["ancestry"].tolist() == [
        *["South Asian"] * 4,
        *["unlabelled"] * 2,
        "EUR",
    ]


@pytest.mark.parametrize(
    ("cells", "keys", "message"),
    [
        (["", "NA"], 'ancestry = "a"', "Nobody has an ancestry label"),
        (["EUR", "AFR"], 'ancestry = "a"\nsingle_ancestry = true', "2 ancestry labels"),
        (range(201), 'ancestry = "a"', "more than 200"),
        (["0", "0"], 'pcs = ["a"]', "same value of a"),
        (["50", "18250"], 'age = "a"', "line 3, column a: The value is not an age"),
        (["", ""], 'age = "a"', "Nobody is left.*No age"),
        (["50", "60"], 'age = "aa"', "no column aa. Did you mean a"),
    ],
)
def test_a_column_that_cannot_be_what_it_is_said_to_be_is_refused(cells, keys, message):
    with pytest.raises(InputError, match=message):
        load(column("a", cells), keys)


@pytest.mark.parametrize(
    ("written", "genotyped", "message"),
    [
        ("12", "0012", "only by leading zeros"),
        ("0012", "12", "only by leading zeros"),
        ("1000010.0", "1000010", "only by a decimal ending"),
        ('"1,000,010"', "1000010", "only by thousands separators"),
        ("1.00001E+06", "1000010", "line 3, column id: The ID is in scientific notation"),
        ("hg00096", "HG00096", "only by letter case"),
        ("\uff11\uff12", "12", "the form of a character"),  # full-width digits
        ("Zoe\u0308", "Zo\u00eb", "the form of a character"),
        ("12", "12\0", "only by invisible characters"),
        ("\x1b[31mHG96\x1b[0m", "HG96", "only by invisible characters"),
        ("77", "77_77", "only by a family ID"),
        ("fine", "other", "line 3, column id: The ID repeats that of line 2"),
        ("", "other", "line 3, column id: There is no ID"),
    ],
)
def test_an_id_that_was_respelled_is_refused_even_when_others_join(written, genotyped, message):
    with pytest.raises(InputError, match=message) as error:
        load(f"id,y\nfine,0\n{written},1\n", ids=["fine", genotyped])
    assert genotyped not in error.value.problem


def test_ids_that_differ_by_zeros_are_different_people_where_both_files_have_both():
    people = load("id,y\n1,0\n001,1\n", ids=["001", "1", "01"])
    assert people.people["outcome"].to_dict() == {"001": 1, "1": 0}


def test_ids_that_do_not_join_at_all_are_refused():
    with pytest.raises(InputError, match="None of the table's 2 IDs is among the 1 genotyped"):
        load("id,y\n1,0\n2,1\n", ids=["3"])


def test_further_tables_are_joined_by_id_and_factors_become_indicators():
    table = "eid,y,site,sex\n1,0,b,F\n2,1,a,F\n3,0,B,F\n4,1,a,F\n"
    keys = 'sex = "sex"\npcs = ["pc1"]\nfactors = "site"\n[[phenotypes.tables]]\nfile = "e.txt"'
    people = load(table, keys, files={"e.txt": "#FID IID PC1\n0 3 .3\n0 1 .1\n0 9 .9\n0 2 .2\n"})
    assert people.people["pc1"].to_dict() == {"1": 0.1, "2": 0.2, "3": 0.3}
    assert people.people["site[2]"].tolist() == [0, 1, 0]
    assert (people.covariates, losses(people)) == (("pc1", "site[2]"), {"No PCs": 1})


def test_a_column_in_two_tables_must_be_claimed_by_one():
    keys = 'age = "age"\n[[phenotypes.tables]]\nfile = "e.csv"\n'
    files = {"e.csv": "id,age\n0,31\n1,32\n"}
    with pytest.raises(InputError, match=r"The column is in e\.csv too"):
        load(column("age", "12"), keys, files=files)
    people = load(column("age", "12"), keys + 'columns = "age"', files=files)
    assert people.people["age"].tolist() == [31, 32]


def test_a_few_negative_ids_are_withdrawn_even_with_an_outcome_but_signed_hashes_are_not():
    assert losses(load("id,y\n-1,1\n2,0\n3,1\n4,0\n5,1\n")) == {"Withdrawn (negative ID)": 1}
    assert losses(load("id,y\n-1,1\n2,0\n-3,1\n4,0\n")) == {}


class TestFingerprints:
    table = "id,y\na,0\nb,1\nc,\nd,1\nonly-here,0\n"
    ids = ["d", "c", "b", "a", "only-there"]

    def load(self, key="", listed=""):
        keys = f'[people]\n{key} = "ids.txt"' if key else ""
        return load(self.table, keys, self.ids, {"ids.txt": listed})

    def test_they_cover_the_analysed_and_all_who_are_in_both_files(self):
        assert self.load().fingerprints == (fingerprint(list("abd")), fingerprint(list("abcd")))

    def test_two_tables_that_split_one_set_of_genotypes_are_two_cohorts(self):
        first, second = (load(f"id,y\n{x},0\n{y},1\n", "", self.ids) for x, y in ("ab", "cd"))
        assert not {*second.fingerprints} & {*first.fitted_on}

    def test_excluding_the_people_fitted_on_makes_another_cohort(self):
        fitted, held_out = self.load("keep", "a\nb\n"), self.load("exclude", "a\nb\n")
        assert list(held_out.people.index) == ["d"]
        assert losses(held_out)["On an exclusion list"] == 2
        assert not {*held_out.fingerprints} & {*fitted.fitted_on, *self.load().fitted_on}

    def test_the_whole_cohort_is_not_independent_of_a_part_of_it(self):
        assert {*self.load().fingerprints} & {*self.load("keep", "a\nb\n").fitted_on}

    @pytest.mark.parametrize(("key", "listed"), [("withdrawn", "a\n"), ("exclude", "stranger\n")])
    def test_a_withdrawal_or_an_idle_list_does_not(self, key, listed):
        assert {*self.load(key, listed).fingerprints} & {*self.load().fitted_on}


@pytest.mark.parametrize("key", ["exclude", "withdrawn"])
@pytest.mark.parametrize(("listed", "cause"), [("1", "leading zeros"), ("0\u200b1", "invisible")])
def test_a_list_that_would_miss_someone_by_their_spelling_is_refused(key, listed, cause):
    with pytest.raises(InputError, match=rf"ids\.txt.*{cause}"):
        load("id,y\n01,0\n02,1\n", f'[people]\n{key} = "ids.txt"', files={"ids.txt": f"{listed}\n"})


def test_a_listed_id_may_hold_a_space_and_a_list_with_its_ids_first_is_refused():
    table, keys = "id,y\na b,0\nb,1\nc,0\n", '[people]\nexclude = "ids.txt"'
    assert list(load(table, keys, files={"ids.txt": "a b\n"}).people.index) == ["b", "c"]
    with pytest.raises(InputError, match="IDs are in its first column"):
        load(table, keys, files={"ids.txt": "b 2020\nc 2021\n"})


def test_a_codings_missing_value_leaves_other_columns_alone():
    keys = 'covariates = "x"\noutcome_coding = { case = 2, control = 1, missing = 0 }'
    assert load("id,y,x\na,2,0\nb,1,1\nc,0,1\n", keys).people["x"].to_dict() == {"a": 0, "b": 1}


def test_which_relative_stays_does_not_depend_on_any_order():
    keys, table = '[people]\nrelatives = "k.kin0"', "id,y\na,0\nb,0\nc,1\n"
    for ids, pair in (("abc", "a b"), ("cba", "b a")):
        people = load(table, keys, list(ids), {"k.kin0": f"#IID1 IID2 KINSHIP\n{pair} 0.25\n"})
        assert set(people.people.index) == {"a", "c"}


def test_without_need_of_outcomes_none_are_read_and_people_with_gaps_stay():
    people = load("id,age\n1,50\n2,\n", 'age = "age"', need_outcome=False)
    assert people.people.fillna(-1).to_dict("list") == {"age": [50, -1]}
