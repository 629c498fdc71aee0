"""Move weights to the other build. A row that does not map stays, with the reason."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.genome import Build
from pgsgate.genotypes.reader import site_keys
from pgsgate.io.cache import cached_chain
from pgsgate.io.fasta import Reference
from pgsgate.validators.alleles import reverse_complement
from pgsgate.validators.harmonization.result import CHAIN_DIGEST
from pgsgate.validators.keys import repeated
from pgsgate.validators.liftover.chain import NO_HIT, SEVERAL_HITS, Chain, Hits, read_chain
from pgsgate.validators.liftover.indels import place
from pgsgate.weights.table import ALLELES, WeightTable

REASONS = {
    "no_hit": "The chain does not cover this position.",
    "several_hits": "The chain maps this position to several places.",
    "alt_contig": "The position lands on an alternative or unplaced contig.",
    "other_chromosome": "The position lands on another chromosome.",
    "indel_across_gap": "The indel spans a gap in the chain.",
    "indel_needs_fasta": "The indel lands on the minus strand: a FASTA is needed to re-anchor it.",
    "indel_not_anchored": "The indel lands on the minus strand, and its alleles do not place it.",
    "shared_site": "A variant from another position lands on the same site.",
}
_CODE = {reason: np.int8(code) for code, reason in enumerate(["", *REASONS])}
_INDEL_CODES = ["I", "D", "-"]


def to_build(
    table: WeightTable,
    build: Build,
    chain: Path | None,
    reference: Reference | None = None,
    *,
    subject: str = "The weights are",
) -> WeightTable:
    """The same rows in `build`. One that does not map has no position, and is `unscorable`.

    `chain` defaults to the fetched one. `reference`, of the new build, is for indels.
    """
    if not table.column("position").any():
        return replace(table, build=build)  # where its rsIDs will be found
    if table.build in (None, build):
        return table
    if reference is not None and reference.is_whole and reference.build != build:
        raise InputError(
            f"The FASTA is {table.build}, the build that the weights are leaving."
            if reference.build
            else f"The FASTA's chromosomes do not have the lengths of {build}'s.",
            remedy=f"Give the FASTA of {build}.",
            file=reference.path,
        )
    if not (chain := chain or cached_chain()):
        raise InputError(
            f"{subject} on {table.build}, and lifting them to {build} needs a chain file.",
            remedy="Give one (--chain, or `chain` in a cohort file), or run `pgsgate fetch chain`.",
            file=table.source or None,
        )
    lifter = read_chain(chain, build)
    header = {
        **table.header,
        "genome_build": build,
        "lifted_from": str(table.build),
        CHAIN_DIGEST: lifter.digest,
    }
    return replace(table, rows=_lift(table, lifter, reference), build=build, header=header)


def _lift(table: WeightTable, chain: Chain, reference: Reference | None) -> pd.DataFrame:
    rows = table.rows
    chrom, position = rows["chrom"].to_numpy(), rows["position"].to_numpy()
    hits = chain.look_up(chrom, position, patches=False)
    failed = {
        "no_hit": hits.block == NO_HIT,
        "several_hits": hits.block == SEVERAL_HITS,
        "alt_contig": hits.chrom == 0,
        "other_chromosome": hits.chrom != chrom,
    }
    reason = np.select(list(failed.values()), [_CODE[name] for name in failed], _CODE[""])
    reason[_shares_a_site(hits, position, reason == 0)] = _CODE["shared_site"]

    effect, other = (pd.Categorical(rows[name]) for name in ALLELES)
    one, two = (_span(column) for column in (effect, other))
    span = np.maximum(one, two)
    long = np.flatnonzero((span > 1) & (reason == 0))
    last = chain.look_up(chrom[long], position[long] + span[long] - 1, patches=False)
    reason[long[last.block != hits.block[long]]] = _CODE["indel_across_gap"]

    turned = hits.minus & (reason == 0)
    unspelled = effect.isin(_INDEL_CODES) | other.isin(_INDEL_CODES) | ((one > 1) & (two == 0))
    reason[turned & unspelled] = _CODE["indel_not_anchored"]
    indel = (one != two) & (one > 0) & (two > 0) & (reason == 0)
    effect, other = (_turn(column, turned) for column in (effect, other))
    landed = hits.position
    substitution = turned & ~indel & (span > 1)
    landed[substitution] -= span[substitution] - 1

    if reference is None:
        reason[turned & indel] = _CODE["indel_needs_fasta"]
    else:
        at = np.flatnonzero(indel)
        placed = pd.DataFrame(
            list(_place_indels(at, hits, effect, other, reference)),
            columns=["at", "position", *ALLELES],
        )
        reason[turned & indel] = _CODE["indel_not_anchored"]
        moved = placed["at"].to_numpy(np.int64)
        reason[moved], landed[moved] = 0, placed["position"]
        effect = _put(effect, moved, placed["effect_allele"].tolist())
        other = _put(other, moved, placed["other_allele"].tolist())
        # Two spellings of one indel, once aligned, are one variant.
        at = at[reason[at] == 0]
        pair = np.sort([np.asarray(effect[at]), np.asarray(other[at])], axis=0)
        variant = (chrom[at], landed[at], *pair)
        twice = repeated(*variant) & ~repeated(*variant, position[at])
        reason[at[twice]] = _CODE["shared_site"]

    # A row with no place in the old build is found by its rsID, in either.
    unplaced = (position == 0) | ((chrom == 0) & (rows["rsid"] != "").to_numpy())
    landed[reason != 0] = 0
    at = np.flatnonzero((reason != 0) & ~unplaced & table.scorable())
    unscorable = _put(pd.Categorical(rows["unscorable"]), at, np.array(list(_CODE))[reason[at]])
    return rows.assign(
        position=landed, effect_allele=effect, other_allele=other, unscorable=unscorable
    )


def _shares_a_site(hits: Hits, position: np.ndarray, mapped: np.ndarray) -> np.ndarray:
    """The rows at sites that more than one old position lands on."""
    at = np.flatnonzero(mapped)
    site = site_keys(hits.chrom[at], hits.position[at])
    order = np.argsort(site, kind="stable")
    ordered, origin = site[order], position[at[order]]
    shared = ordered[1:][(ordered[1:] == ordered[:-1]) & (origin[1:] != origin[:-1])]
    return at[np.isin(site, shared)]


def _span(alleles: pd.Categorical) -> np.ndarray:
    """Each allele's length in bases; 0 for a blank or a code."""
    text = alleles.categories.astype("str").str
    return np.where(text.fullmatch("[ACGT]+"), text.len(), 0).astype(np.int32)[alleles.codes]


def _put(column: pd.Categorical, at: np.ndarray, values: list[str] | np.ndarray) -> pd.Categorical:
    column = column.add_categories(pd.Index(values, dtype="str").difference(column.categories))
    column[at] = pd.array(values, dtype="str")
    return column


def _turn(alleles: pd.Categorical, where: np.ndarray) -> pd.Categorical:
    at = np.flatnonzero(where)
    return _put(alleles, at, [reverse_complement(allele) for allele in alleles[at].tolist()])


def _place_indels(
    at: np.ndarray, hits: Hits, effect: pd.Categorical, other: pd.Categorical, reference: Reference
) -> Iterator[tuple[int, int, str, str]]:
    """(row, position, effect, other) for those that need the reference, and that it can place."""
    for row, one, two in zip(at, effect[at].tolist(), other[at].tolist(), strict=True):
        minus = bool(hits.minus[row])
        standard = one[-1] != two[-1] and min(len(one), len(two)) == 1
        if minus or not standard:
            on_chromosome = partial(reference.sequence, int(hits.chrom[row]))
            if found := place(int(hits.position[row]), one, two, minus, on_chromosome):
                yield row, *found
