"""Match weight rows to a cohort's variants. Every row gets one status, and none is guessed."""

from collections.abc import Callable, Iterable
from typing import get_args

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.genotypes.reader import Wanted, site_keys
from pgsgate.validators.alleles import BLANK, Alleles
from pgsgate.validators.harmonization import strand as strands
from pgsgate.validators.harmonization.inversions import may_be_inverted
from pgsgate.validators.harmonization.match import HALF_KNOWN, Candidates, Match, located
from pgsgate.validators.harmonization.result import (
    CHAIN_DIGEST,
    LOST,
    SCORED,
    Harmonization,
    Palindromic,
)
from pgsgate.validators.harmonization.strand import FORWARD, REVERSE, UNKNOWN
from pgsgate.validators.keys import distinct, repeated
from pgsgate.weights.cells import by_label, categories, names_of
from pgsgate.weights.history import ALLELES_FROM
from pgsgate.weights.table import ALLELES, WeightTable
from pgsgate.weights.values import dominant_and_recessive

Find = Callable[[Wanted], pd.DataFrame]
CohortFrequency = Callable[[np.ndarray], np.ndarray]

_CODE = {status: np.int8(code) for code, status in enumerate(SCORED + LOST)}
_GATHERED = 1 << 21  # keys from which repeats are dropped
_NO_IDS, _NO_NAMES = pd.Index([], dtype="str"), pd.Series([], dtype="str")


def wanted(tables: Iterable[WeightTable]) -> Wanted:
    """The sites and rsIDs that a cohort is searched for."""
    rows, build = [], None
    sites, ids = [np.empty(0, np.int64)], [_NO_NAMES]
    for table in tables:
        placed, named = located(table)
        keys = site_keys(table.column("chrom"), table.column("position"))
        # Whether the next base is listed too tells what a reference call at an indel means.
        sites += [keys[placed], keys[placed & indels(table)] + 1]
        ids += [table.rows["rsid"][named]] if named.any() else []
        # Models share most of their variants, so memory need not grow with their number.
        if sum(map(len, sites[1:])) > max(len(sites[0]), _GATHERED):
            sites = [distinct(np.concatenate(sites))]
        if sum(map(len, ids[1:])) > max(len(ids[0]), _GATHERED):
            ids = [pd.concat(ids).drop_duplicates()]
        rows.append(table.rows)
        build = build or table.build
    names = pd.Index(pd.concat(ids).unique()) if len(ids) > 1 or len(ids[0]) else _NO_IDS
    return Wanted(distinct(np.concatenate(sites)), names, tuple(rows), build)


def indels(table: WeightTable) -> np.ndarray:
    one, two = (by_label(table.column(name), len) for name in ALLELES)
    return (one != two) & (two > 0)


def find_variants(tables: Iterable[WeightTable], find: Find) -> pd.DataFrame:
    """The cohort's records that `harmonize` needs.

    The rows of a split site can have different IDs, so a site found by ID is searched for again.
    """
    first = wanted(tables)
    variants = find(first)
    if first.ids.empty:
        return variants
    placed = variants[(variants["chrom"] > 0) & (variants["position"] > 0)]
    if placed.empty:
        return variants
    found = site_keys(placed["chrom"], placed["position"])
    sites = np.concatenate([first.sites, found, found[(placed["alt"] == "").to_numpy()] + 1])
    return find(Wanted(distinct(sites), first.ids, first.weights, first.build))


def harmonize(
    table: WeightTable,
    variants: pd.DataFrame,
    *,
    knows_ref: bool,
    palindromic: Palindromic | str = "resolve",
    cohort_frequency: CohortFrequency | None = None,
    people: int | None = None,
) -> Harmonization:
    """Match `table` to `variants`, which are in the same build.

    `cohort_frequency` maps ascending row numbers of `variants` to ALT frequencies among `people`
    people, NaN where unknown. It is called at most once, and only if palindromes need it.
    """
    if palindromic not in get_args(Palindromic):
        raise InputError(
            f"Unknown way to treat palindromic SNPs: {palindromic!r}.",
            remedy="Use resolve, drop or keep.",
        )
    candidates = Candidates(table, variants, knows_ref)
    alleles = candidates.alleles
    effect, other = alleles.written
    indel = (other != BLANK) & (alleles.length[effect] != alleles.length[other])
    forward, reverse = _match_both_strands(candidates, indel)

    differ = (forward.variant != reverse.variant) | (forward.counts_alt != reverse.counts_alt)
    either = forward.found & reverse.found & differ
    either |= forward.found & alleles.is_dna[effect] & (other == alleles.reverse_complemented[0])
    strand, consensus = _strand_evidence(table, candidates, forward, reverse, either)

    how = np.full(len(table), _CODE["palindromic_kept"])
    if palindromic == "drop":
        strand[either] = UNKNOWN
    elif palindromic == "resolve":
        strand[either], how[either] = consensus[either], _CODE["palindromic_by_strand"]
        frequency = table.column("frequency")
        unresolved = either & (strand == UNKNOWN) & (forward.fit != HALF_KNOWN)
        at = np.flatnonzero(unresolved & strands.is_lopsided(frequency))
        if cohort_frequency is not None and len(at):
            in_cohort = _frequencies(forward, reverse, at, cohort_frequency)
            strand[at] = strands.by_frequency(frequency[at], *in_cohort, people)
            how[at] = _CODE["palindromic_by_frequency"]

    complemented = strand == REVERSE
    match = forward.replaced(complemented, reverse)
    collides = _collisions(table, alleles, match, np.where(match.tied, UNKNOWN, strand))
    outcomes = {
        "absent": ~candidates.present,
        "ambiguous": match.tied,
        "palindromic_dropped": either & (strand == UNKNOWN),
        "allele_mismatch": strand == UNKNOWN,
        "collision": collides,
    }
    plain = (~match.counts_alt + 2 * complemented).astype(np.int8)  # the first four of SCORED
    status = np.select(
        list(outcomes.values()), [_CODE[name] for name in outcomes], np.where(either, how, plain)
    )

    scored = status < len(SCORED)
    variant, counts_alt = np.where(scored, match.variant, -1), match.counts_alt & scored
    uneven = alleles.length[alleles.ref] != alleles.length[alleles.alt]
    uneven &= (alleles.ref != BLANK) & (alleles.alt != BLANK)
    return Harmonization(
        status=_with_unscorable(status, table),
        variant=variant,
        counts_alt=counts_alt,
        rivals=candidates.sites.rivals(variant, counts_alt, indel),
        palindromic=scored & either,
        complemented=scored & complemented,
        lifted=scored & (CHAIN_DIGEST in table.header) & located(table)[0],
        indel=scored & np.where(other == BLANK, np.append(uneven, False)[variant], indel),
    )


def _match_both_strands(candidates: Candidates, indel: np.ndarray) -> tuple[Match, Match]:
    alleles = candidates.alleles
    forward = candidates.match(*alleles.written)
    reverse = candidates.match(*alleles.reverse_complemented)
    # Tools that turn a file round complement an indel base by base, which keeps its anchor first.
    retry = indel & ~forward.found & ~reverse.found
    if not retry.any():
        return forward, reverse
    return forward, reverse.replaced(retry, candidates.match(*alleles.complemented, only=retry))


def _strand_evidence(
    table: WeightTable, candidates: Candidates, forward: Match, reverse: Match, either: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's strand by its own alleles; and by the other rows', where it fits `either`."""
    effect, other = candidates.alleles.written
    is_base = candidates.alleles.is_base
    strand = np.full(len(either), UNKNOWN, np.int8)
    strand[reverse.found] = REVERSE
    strand[forward.found] = FORWARD
    match = forward.replaced(strand == REVERSE, reverse)
    site = np.append(candidates.sites.key, 0)[match.variant]  # row -1 reads the padding
    snp = is_base[effect] & (is_base[other] | (other == BLANK))
    one_way = snp & (forward.found != reverse.found) & ~match.tied
    half_known = match.fit == HALF_KNOWN
    maybe_inverted = _may_be_on_other_strand(table, site)
    witness = one_way & ~half_known & ~maybe_inverted
    # One allele in common can be chance: another ALT of the site, read on the wrong strand.
    weak = one_way & ((other == BLANK) | half_known)
    asked = np.flatnonzero(either | weak)
    consensus = np.full(len(strand), UNKNOWN, np.int8)
    consensus[asked] = strands.by_consensus(site[witness], strand[witness], site[asked])
    doubted = weak & (consensus == -strand)
    # Not even close neighbours tell which way a stretch runs: inversions can be shorter still.
    consensus[maybe_inverted] = UNKNOWN
    if not (strand[witness] == REVERSE).any():
        doubted |= half_known & (strand == REVERSE)
    return np.where(doubted, UNKNOWN, strand), consensus


def _may_be_on_other_strand(table: WeightTable, site: np.ndarray) -> np.ndarray:
    """Rows that reached an inverted region by a way that does not complement their alleles.

    Harmonized positions and rsIDs both cross builds, and leave the alleles as the author had them.
    """
    crossed = (table.column("position") == 0) | (table.build is None)
    if ALLELES_FROM in table.header:
        crossed[:] = True
    elif crossed.any():
        crossed &= table.rows["rsid"].str.startswith("rs").to_numpy()
    if crossed.any():
        crossed[crossed] = may_be_inverted(site[crossed], table.build)
    return crossed


def _frequencies(
    forward: Match, reverse: Match, at: np.ndarray, cohort_frequency: CohortFrequency
) -> tuple[np.ndarray, np.ndarray]:
    """The effect allele's frequency in the cohort, read on each strand."""
    variant = np.concatenate([forward.variant[at], reverse.variant[at]])
    counts_alt = np.concatenate([forward.counts_alt[at], reverse.counts_alt[at]])
    needed, back = np.unique(variant, return_inverse=True)
    alt = np.asarray(cohort_frequency(needed), float)[back]
    frequency = np.where(counts_alt, alt, 1 - alt)
    return frequency[: len(at)], frequency[len(at) :]


def _collisions(
    table: WeightTable, alleles: Alleles, match: Match, strand: np.ndarray
) -> np.ndarray:
    """Rows that would weigh one variant twice. A dominant and a recessive row may share one."""
    at = np.flatnonzero(strand != UNKNOWN)
    variant = match.variant[at]
    at = at[(np.bincount(variant) > 1)[variant]]
    collides = np.zeros(len(table), bool)
    if not len(at):
        return collides
    dominant, recessive = dominant_and_recessive(table.rows.iloc[at])
    written, turned = (
        np.array([codes[at] for codes in pair])
        for pair in (alleles.written, alleles.reverse_complemented)
    )
    # A record that shows one allele stands for every variant of its site.
    pair = np.sort(np.where(strand[at] == REVERSE, turned, written), axis=0)
    variant = np.array([match.variant[at], *(pair * (match.fit[at] == HALF_KNOWN))])
    for among in (~dominant, ~recessive):
        has_other = among & (written[1] != BLANK)
        collides[at[among]] |= repeated(*variant[:, among], match.counts_alt[at[among]])
        collides[at[has_other]] |= repeated(*variant[:, has_other])
    return collides


def _with_unscorable(status: np.ndarray, table: WeightTable) -> pd.Categorical:
    reason = table.column("unscorable")
    names = [*dict.fromkeys([*_CODE, *filter(None, names_of(reason))])]
    own = by_label(reason, lambda label: names.index(label) if label else -1)
    codes = np.where(own < 0, status, own) if (own >= 0).any() else status
    return pd.Categorical.from_codes(codes, dtype=categories(*names), validate=False)
