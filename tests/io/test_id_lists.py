"""Every option that lists people or variants takes the same things from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate import InputError
from pgsgate.cohort.settings import Selection
from pgsgate.io.id_lists import on_lists
from pgsgate.io.settings import from_options, read_toml
from tests.training.helpers import sites, write_bed

PEOPLE = pd.Index(["1", "2", "3", "4"])
CONTAINERS = [list, tuple, set, frozenset, iter, np.array, pd.Series, pd.Index, pd.Categorical]


@pytest.fixture(params=["as given", "as a setting"])
def listed(request):
    def found(given):
        if request.param == "as a setting":
            given = from_options(Selection, {"keep": given}).keep
        return [*PEOPLE[on_lists(given, PEOPLE, "the cohort's")]]

    return found


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_holds_ids(listed, container):
    for ids in (["4", "2", "9"], [4, 2, 9], [4.0, 2.0, 9.0]):
        assert listed(container(ids)) == ["2", "4"]
    assert listed(container([])) == []


def test_a_list_may_hold_several_files_or_tables(listed):
    Path("a.txt").write_text("1\n")
    Path("b").write_text("3\n")
    frame = pd.DataFrame({"eid": [3]})
    for given in (["a.txt", "b"], (Path("a.txt"), frame), [["1"], {3}], Path().glob("[ab]*")):
        assert listed(given) == ["1", "3"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["mistyped.txt"], "No item of the Python list is a file"),
        (["a.txt", "mistyped.txt"], "^mistyped.txt"),
        ([True, False], "not true or false"),
        (pd.array([True, None]), "not true or false"),
        ([("1", "2")], "not a list of IDs"),
        (pd.MultiIndex.from_tuples([("1", "2")]), "not a list of IDs"),
        (np.ones((2, 2)), "not a list of IDs"),
        ({"1": True}, "not a list of IDs"),
        (1, "not a list of IDs"),
        (["1", None], "row 2"),
    ],
)
def test_what_is_no_list_of_ids_is_refused(listed, given, cause):
    Path("a.txt").write_text("1\n")
    with pytest.raises(InputError, match=cause):
        listed(given)


def test_a_cohort_file_lists_only_files():
    Path("people.toml").write_text('exclude = ["1", "2"]\nkeep = []')
    assert read_toml("people.toml", Selection) == Selection(exclude=[Path("1"), Path("2")])


def test_score_takes_lists_and_never_overwrites_one():
    variants = sites(3)
    bed = write_bed(Path("cohort"), np.arange(12.0).reshape(3, 4) % 3, variants)
    weights = pd.DataFrame({"rsid": variants["rsid"], "effect_allele": "G", "weight": 0.1})

    def scored(**options):
        found = pgsgate.score(weights, bed, genotypes_build="GRCh37", **options)
        return [*found.scores.reset_index()["sample_id"]]

    ids = scored()
    assert scored(keep=ids[:3], remove=(ids[0],)) == ids[1:3]
    with pytest.raises(InputError, match="No genotyped person"):
        scored(keep=[])
    Path("out").mkdir()
    Path("out/scores.tsv").write_text(ids[0])
    with pytest.raises(InputError, match="is an input"):
        scored(keep=["out/scores.tsv"], out="out", overwrite=True)
