from collections import defaultdict

import numpy as np
import pytest

from pgsgate.core import arrays
from pgsgate.registry import compare
from pgsgate.registry.pairing import pair_rows
from pgsgate.weights.table import WeightTable


def random_table(rng, build="GRCh37"):
    """Few sites and names, so that they come once, twice and more often."""
    size = rng.integers(1, 40)
    alleles = np.array([("A", "G"), ("G", "A"), ("A", "C"), ("AT", "A")])[
        rng.integers(4, size=size)
    ]
    return WeightTable.from_columns(
        "w",
        build,
        rsid=rng.choice(["", *(f"rs{n}" for n in range(15))], size),
        chrom=rng.integers(1, 3, size),
        position=rng.integers(10, size=size),
        effect_allele=alleles[:, 0],
        other_allele=alleles[:, 1],
        weight=rng.integers(-2, 3, size),
        frequency=rng.choice([0.25, 0.75, np.nan], size),
        indel_type=rng.choice(["", "", "deletion", "insertion"], size),
    )


def by_variant(table, by_rsid, kinds):
    found, rows = defaultdict(list), table.rows.itertuples()
    for row in sorted(rows, key=lambda r: (kinds.index(r.indel_type), r.effect_allele)):
        site = row.rsid if by_rsid or not row.position else (row.chrom, row.position)
        if site or not by_rsid:
            found[site, frozenset([row.effect_allele, row.other_allele])].append(row.Index)
    return found


@pytest.mark.parametrize("by_rsid", [False, True])
def test_rows_pair_as_they_do_through_a_dictionary(by_rsid):
    rng = np.random.default_rng(0)
    for _ in range(12):
        old, new = random_table(rng), random_table(rng)
        kinds = [*old.rows["indel_type"], *new.rows["indel_type"]]
        was, now = by_variant(old, by_rsid, kinds), by_variant(new, by_rsid, kinds)
        expected = sorted(pair for key in was for pair in zip(was[key], now[key], strict=False))
        pairs = pair_rows(old, new, by_rsid=by_rsid)
        assert list(zip(pairs.before, pairs.after, strict=True)) == expected


def test_the_size_of_a_block_changes_no_comparison(monkeypatch):
    rng = np.random.default_rng(1)
    old, new = random_table(rng), random_table(rng)
    whole = compare.compare_weights("all", old, new)
    monkeypatch.setattr(arrays, "BLOCK", 2)
    assert whole.swapped + whole.reweighted > 2
    assert compare.compare_weights("all", old, new) == whole
