"""Rows that weigh one variant more than once, also with its alleles swapped or complemented."""

import numpy as np
import pandas as pd

from pgsgate.io.frames import line_or_row
from pgsgate.validators.alleles import reverse_complement
from pgsgate.weights.faults import Findings
from pgsgate.weights.table import ALLELES, DELETION, INSERTION, WeightTable
from pgsgate.weights.values import dominant_and_recessive


def check_duplicates(table: WeightTable, usable: np.ndarray, findings: Findings) -> np.ndarray:
    """Report each repeat, and return the mask of every row involved, the first ones too."""
    rows, position = table.rows, table.column("position")
    first, involved = np.arange(len(rows)), np.zeros(len(rows), bool)
    sites = position << 5 | table.column("chrom")
    # An insertion and its mirror image, the deletion, are two variants.
    stated = table.column("indel_type")
    for mirror in (INSERTION, DELETION) if (stated != "").any() else (INSERTION,):
        among = usable & (position > 0) & (stated != mirror)
        involved[_link(rows, among, sites, first)] = True
    unplaced = usable & (position == 0)
    if unplaced.any():
        ids, _ = pd.factorize(rows["rsid"])
        shares_id = np.isin(ids, ids[unplaced], kind="table") & (rows["rsid"] != "").to_numpy()
        involved[_link(rows, usable & shares_id, ids, first)] = True
    repeats = first != np.arange(len(rows))
    # An association program's DOM and REC rows are two tests, and not two terms of one sum.
    if repeats.any() and "test" not in findings.columns:
        repeats[_second_terms(rows, np.flatnonzero(repeats), first)] = False

    def problem(row: int) -> str:
        this, that = rows.iloc[row], rows.iloc[first[row]]
        alleles = (that.effect_allele, that.other_allele)
        how = ", with its alleles complemented"
        if this.effect_allele in alleles and this.other_allele in ("", *alleles):
            how = "" if this.effect_allele == alleles[0] else ", with its alleles swapped"
        earlier = f"{line_or_row(findings.file)} {that.line}{how if alleles[1] else ''}"
        return f"The row is a duplicate of the variant on {earlier}."

    findings.add_rows("duplicate", "position" if position.any() else "id", repeats, problem)
    involved |= repeats
    involved[first[repeats]] = True
    return involved


def _second_terms(rows: pd.DataFrame, repeats: np.ndarray, first: np.ndarray) -> np.ndarray:
    """One dominant and one recessive row for the same allele add up to one row of three weights."""
    repeats = repeats[np.bincount(first[repeats])[first[repeats]] == 1]
    earlier = first[repeats]
    dominant, recessive = dominant_and_recessive(rows)
    pair = (dominant[earlier] & recessive[repeats]) | (recessive[earlier] & dominant[repeats])
    for name in ALLELES:
        codes = rows[name].array.codes
        pair &= codes[earlier] == codes[repeats]
    return repeats[pair]


def _link(rows: pd.DataFrame, among: np.ndarray, sites: np.ndarray, first: np.ndarray) -> list[int]:
    """Point `first` of each row `among` these at the earliest row with its site and alleles.

    A row with no other allele can repeat several that differ from each other. Returns those.
    """
    ordered = sites[among]
    ordered.sort()
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return []
    among = np.flatnonzero(among & pd.Index(sites).isin(shared))
    effect, other, effect_reversed, other_reversed = _coded(rows[ALLELES].iloc[among])
    site = sites[among]
    pair = np.minimum(_unordered(effect, other), _unordered(effect_reversed, other_reversed))
    # Without the other allele, a complement cannot be told from a second ALT.
    pair = np.where(other == 0, effect, pair)
    groups = pd.Series(among).groupby([site, pair], sort=False)
    first[among] = np.minimum(first[among], groups.transform("min").to_numpy())

    alone = pd.DataFrame({"site": site, "allele": effect, "alone": among})[other == 0]
    alone = alone.drop_duplicates(["site", "allele"])
    repeated = []
    for allele in (effect, other) if len(alone) else ():
        paired = pd.DataFrame({"site": site, "allele": allele, "paired": among})[other != 0]
        both = alone.merge(paired)[["alone", "paired"]].to_numpy()
        np.minimum.at(first, both.max(axis=1), both.min(axis=1))
        repeated += both[:, 1].tolist()
    return repeated


def _coded(rows: pd.DataFrame) -> list[np.ndarray]:
    """Both alleles, then their reverse complements, as numbers on one scale. 0 is "not given"."""
    number = {"": 0}
    return [
        np.array([number.setdefault(spell(a), len(number)) for a in alleles.categories.tolist()])[
            alleles.codes
        ]
        for spell in (str, reverse_complement)
        for alleles in (rows["effect_allele"].array, rows["other_allele"].array)
    ]


def _unordered(one: np.ndarray, another: np.ndarray) -> np.ndarray:
    return np.minimum(one, another) << 32 | np.maximum(one, another)
