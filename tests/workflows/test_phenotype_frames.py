"""`phenotype`, and a cohort's phenotypes, from DataFrames."""

from pathlib import Path

import pandas as pd
import pytest

import pgsgate
from pgsgate import InputError
from pgsgate.cohort.opening import load_people
from pgsgate.cohort.settings import read_cohort_file
from tests.cohort.phenotypes.small_tables import saved


class TestDataFrames:
    definition = '[cases]\nicd10 = "C61"\nicd9 = "185"\n'
    tables = {
        "table": pd.DataFrame({"eid": range(1, 10), "sex": "M"}),
        "join": pd.DataFrame({"eid": range(9, 0, -1), "age": range(59, 50, -1)}),
        "codes": pd.DataFrame({"eid": [2, 3, 3], "code": ["C61", "I10", "I11"]}),
        "icd9_codes": pd.DataFrame({"eid": [4], "code": [185]}),
        "keep": pd.DataFrame({"eid": range(1, 9)}),
        "exclude": pd.DataFrame({"eid": [8]}),
        "withdrawn": pd.DataFrame({"eid": [7]}),
        "relatives": pd.DataFrame({"ID1": [1], "ID2": [2], "Kinship": [0.25]}),
    }

    def phenotyped(self, **changes):
        own = saved("own.toml", self.definition)
        return pgsgate.phenotype(definition=own, **self.tables | changes)

    def test_they_give_what_their_files_give(self):
        files = {k: saved(f"{k}.csv", t.to_csv(index=False)) for k, t in self.tables.items()}
        found, wanted = self.phenotyped(), self.phenotyped(**files)
        assert found.table["outcome"].to_dict() == {"2": 1, "3": 0, "4": 1, "5": 0, "6": 0}
        pd.testing.assert_frame_equal(found.table, wanted.table)
        assert (found.flow, found.check) == (wanted.flow, wanted.check)

    @pytest.mark.parametrize(
        "ids",
        [pd.Series([8.0, 5.0]), pd.Index(["8", "5"]), {5, 8}, [pd.Index([8]), pd.Series([5])]],
    )
    def test_ids_may_be_an_index_or_a_series(self, ids):
        found = self.phenotyped(table=self.tables["table"].set_index("eid"), exclude=ids)
        assert list(found.table.index) == ["2", "3", "4", "6"]

    def test_neither_a_mask_nor_row_numbers_pass_for_ids(self):
        table = self.tables["table"]
        with pytest.raises(InputError, match="not true or false"):
            self.phenotyped(exclude=table.eid > 7)
        with pytest.raises(InputError, match="rename_axis"):
            self.phenotyped(table=table.drop(columns="eid"))

    def test_they_serve_in_a_cohort_given_as_a_dictionary(self):
        given = self.tables
        stated = {
            "file": given["table"],
            "definition": saved("own.toml", self.definition),
            "tables": [{"file": given["join"]}],
            "codes": [{"file": given["codes"]}, {"file": given["icd9_codes"], "system": "icd9"}],
        }
        lists = {key: given[key].eid for key in ("keep", "exclude", "withdrawn")}
        cohort = {
            "name": "a",
            "genotypes": {"files": "x.bed", "build": "GRCh38"},
            "phenotypes": stated,
            "people": lists | {"relatives": given["relatives"]},
        }
        found = load_people(read_cohort_file(cohort), pd.Index(list("123456789")))
        assert found.people["outcome"].to_dict() == {"2": 1, "3": 0, "4": 1, "5": 0, "6": 0}
        assert found.inputs == [Path("own.toml")]
