from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest

from pgsgate.model.digest import model_digest
from pgsgate.model.spec import Component, ModelSpec, PgsModel
from pgsgate.weights.table import COLUMNS, WeightTable

# Few values, so that rows often share a site, or differ in one cell only.
CELLS = {
    "rsid": ["", "rs1", "rs12"],
    "chrom": [0, 1],
    "position": [0, 5],
    "effect_allele": ["A", "AC"],
    "other_allele": ["", "C", "CC"],
    "weight": [0.0, -0.0, 0.25, np.nan],
    "weight_0": [np.nan, 1.0],
    "weight_1": [np.nan, 1.0],
    "weight_2": [np.nan, 1.0],
    "frequency": [np.nan, -np.nan, 0.5],
    "unscorable": ["", "haplotype"],
    "indel_type": ["", "insertion"],
}


def digest(rows):
    table = WeightTable.from_columns("any", None, **pd.DataFrame(rows, columns=list(CELLS)))
    return model_digest(PgsModel(ModelSpec(build=None), {"all": table}))


def content(rows):
    """The naive twin: the rows as a sorted list of text."""
    return sorted(repr([c + 0.0 if isinstance(c, float) else c for c in row]) for row in rows)


@pytest.mark.parametrize("seed", range(12))
def test_digests_are_equal_exactly_when_content_is(seed):
    assert set(CELLS) == set(COLUMNS) - {"line"}
    random = Random(seed)
    first = tuple(map(random.choice, CELLS.values()))

    def varied(column):
        return (*first[:column], random.choice([*CELLS.values()][column]), *first[column + 1 :])

    others = [varied(random.randrange(len(CELLS))) for _ in range(seed % 6)]
    rows = [first, *others]
    original = digest(rows)
    assert digest(random.sample(rows, len(rows))) == original != digest([*rows, first])
    for column in range(len(CELLS)):
        changed = [varied(column), *others]
        assert (digest(changed) == original) == (content(changed) == content(rows))


def test_where_one_text_ends_and_the_next_begins_matters():
    row = ("", 1, 5, "A", "C", 1.0, np.nan, np.nan, np.nan, np.nan, "", "")
    assert digest([("a", *row[1:]), ("bc", *row[1:])]) != digest(
        [("ab", *row[1:]), ("c", *row[1:])]
    )


TABLE = WeightTable.from_columns("one", "GRCh37", chrom=[1, 2], position=[5, 6], weight=[1.0, 2.0])
LOADINGS = pd.DataFrame({"id": ["a", "b"], "position": [5, 6], "pc1": [0.1, 0.2]})
MODEL = PgsModel(ModelSpec(build="GRCh37"), {"all": TABLE}, {"loadings": LOADINGS})


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"weights": {"all": replace(TABLE, name="two", source="two.txt")}}, True),
        ({"tables": {"loadings": LOADINGS.iloc[::-1, ::-1].astype({"position": "int32"})}}, True),
        ({"weights": {"all": replace(TABLE, build="GRCh38")}}, False),
        ({"tables": {"loadings": LOADINGS.assign(pc1=[0.2, 0.1])}}, False),
        ({"weights": {"all": replace(TABLE, header={"citation": "Any"})}}, True),
        ({"weights": {"all": replace(TABLE, header={"unmapped_rows": "9"})}}, False),
        ({"tables": {"other": LOADINGS}}, False),
        ({"spec": ModelSpec(build="GRCh37", components=(Component(slope=2),))}, False),
    ],
)
def test_the_digest_covers_the_spec_and_further_tables(change, same):
    assert (model_digest(replace(MODEL, **change)) == model_digest(MODEL)) == same


def test_sites_beyond_any_genome_keep_their_order_in_a_digest():
    chrom, position = [2, 1, 1, 1, 40, 33, -1, 0, 2], [7, 2**33, 2**32, 2**41, 1, 2, 3, -5, 7]
    table = WeightTable.from_columns(
        "w", "GRCh37", chrom=chrom, position=position, weight=np.arange(9.0, 0, -1)
    )
    assert model_digest(PgsModel(ModelSpec(), {"all": table})).startswith("f8862a3d99d71783")
