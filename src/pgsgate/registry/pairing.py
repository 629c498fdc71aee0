"""Which rows of two weight tables are the same variant."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.weights.table import ALLELES, WeightTable


class Pairs(NamedTuple):
    before: np.ndarray  # rows of the old table, ascending
    after: np.ndarray  # and their partners in the new
    swapped: np.ndarray  # the effect allele is now the other one
    new_indel_type: np.ndarray


def pair_rows(old: WeightTable, new: WeightTable, *, by_rsid: bool) -> Pairs:
    """By site and alleles, in either order."""
    effect, other = np.split(_codes([t.rows[name] for name in ALLELES for t in (old, new)]), 2)
    kind = _codes([table.rows["indel_type"] for table in (old, new)])
    low, high = np.minimum(effect, other), np.maximum(effect, other)
    site = _sites(old, new, by_rsid)
    first, second, crowded = _sharing(site)
    alike = (low[first] == low[second]) & (high[first] == high[second])
    alike &= (first < len(old)) & (second >= len(old))
    partner = np.full(len(old), -1)
    partner[first[alike]] = second[alike]
    del first, second

    # The same alleles twice, with two effect alleles, as two terms or as mirror images, pair up in
    # that order. Only these few rows need the slow join.
    kinds = pd.Index(pd.unique(kind)).get_indexer(kind[crowded])
    rows = crowded[np.lexsort((crowded, effect[crowded], kinds))]
    keys = pd.DataFrame({"site": site[rows], "low": low[rows], "high": high[rows]})
    keys["new"] = rows >= len(old)
    keys = keys.assign(repeat=keys.groupby(list(keys)).cumcount(), row=rows)
    joined = keys[~keys["new"]].merge(keys[keys["new"]], on=["site", "low", "high", "repeat"])
    partner[joined["row_x"].to_numpy()] = joined["row_y"].to_numpy()

    before = np.flatnonzero(partner >= 0)
    after = partner[before]
    swapped, new_indel_type = effect[before] != effect[after], kind[before] != kind[after]
    return Pairs(before, after - len(old), swapped, new_indel_type)


def _codes(columns: list[pd.Series]) -> np.ndarray:
    """Categorical columns end to end, numbered alike."""
    labels = pd.Index(sorted({label for column in columns for label in column.cat.categories}))
    small = np.min_scalar_type(len(labels))
    return np.concatenate(
        [labels.get_indexer(c.cat.categories).astype(small)[c.cat.codes] for c in columns]
    )


def _sites(old: WeightTable, new: WeightTable, by_rsid: bool) -> np.ndarray:
    """Of the old rows and then the new."""
    tables = old.rows, new.rows
    site = np.concatenate([rows["position"].to_numpy() for rows in tables])
    named = by_rsid | (site == 0)
    site += np.concatenate([rows["chrom"].to_numpy() for rows in tables]).astype(np.int64) << 40
    ids = pd.concat([rows["rsid"] for rows in tables], ignore_index=True)[named]
    # Negative, so that it is never taken for a position.
    site[named] = -1 - pd.factorize(ids)[0]
    if by_rsid:  # A row with no name pairs with nothing.
        nameless = np.flatnonzero(ids == "")
        site[nameless] = -1 - len(site) - nameless
    return site


def _sharing(site: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first and second row of each site that has two, and the rows of those that have more."""
    order, ordered = np.argsort(site), np.sort(site)
    third, crowded = ordered[2:] == ordered[:-2], np.zeros(len(site), bool)
    for place in range(3):
        crowded[place : place + len(third)] |= third
    two = (ordered[1:] == ordered[:-1]) & ~crowded[1:]
    del ordered
    one, another = order[:-1][two], order[1:][two]
    return np.minimum(one, another), np.maximum(one, another), order[crowded]
