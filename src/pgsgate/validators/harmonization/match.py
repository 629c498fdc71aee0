"""Pair each weight row with the cohort's records at its site, and pick the one it means."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.genotypes.reader import site_keys
from pgsgate.validators.alleles import AFTER_BASES, BLANK, Alleles
from pgsgate.validators.harmonization.sites import Sites
from pgsgate.validators.keys import equal_pairs, repeated, shares_key
from pgsgate.weights.cells import by_label
from pgsgate.weights.table import DELETION, INSERTION, WeightTable

# How well a record fits a row, best first.
EXACT, TRIMMED, TWO_ALTS, HALF_KNOWN, NO_FIT = range(5)
_GROWTH, _NEITHER = {INSERTION: np.int8(1), DELETION: np.int8(-1)}, np.int8(0)


@dataclass(frozen=True, eq=False)
class Match:
    """By weight row, the best record for one spelling of its alleles."""

    variant: np.ndarray  # -1 where none fits
    counts_alt: np.ndarray
    fit: np.ndarray
    tied: np.ndarray  # another record fits as well

    @property
    def found(self) -> np.ndarray:
        return self.variant >= 0

    def replaced(self, where: np.ndarray, other: "Match") -> "Match":
        if not where.any():
            return self
        return Match(*(np.where(where, vars(other)[k], mine) for k, mine in vars(self).items()))


def located(table: WeightTable) -> tuple[np.ndarray, np.ndarray]:
    """Which scorable rows are found by position, and which by rsID."""
    usable = table.scorable()
    placed = (table.column("chrom") > 0) & (table.column("position") > 0)
    placed &= table.build is not None
    named = usable & ~placed
    if named.any():
        named &= (table.column("rsid") != "") & (table.column("rsid") != ".")
    return usable & placed, named


class Candidates:
    """Every pair of a weight row and a row of `variants` at its site, ordered by weight row."""

    def __init__(self, table: WeightTable, variants: pd.DataFrame, knows_ref: bool) -> None:
        self.alleles = Alleles(table, variants)
        self.sites = Sites(variants, self.alleles, knows_ref)
        self._knows_ref = knows_ref
        # By weight row: 1 where it says that ALT is longer than REF, -1 if shorter, and else 0.
        self._growth = by_label(
            table.column("indel_type"), lambda kind: _GROWTH.get(kind, _NEITHER)
        )
        self._table, self._variants = table, variants
        self.row, self.variant = self._pair()
        self._ref, self._alt = self.alleles.ref[self.variant], self.alleles.alt[self.variant]
        self.present = np.zeros(len(table), bool)
        self.present[self.row] = True

    def _pair(self) -> tuple[np.ndarray, np.ndarray]:
        table, variants = self._table, self._variants
        placed, named = map(np.flatnonzero, located(table))
        keys = site_keys(table.column("chrom"), table.column("position"))
        i, variant = equal_pairs(keys[placed], self.sites.key)
        if not len(named):
            return placed[i], variant
        ids = table.rows["rsid"].iloc[named], variants["id"].astype("str")
        codes, _ = pd.factorize(pd.concat(ids))
        k, by_id = equal_pairs(codes[: len(named)], codes[len(named) :])
        stated, chrom = table.column("chrom")[named[k]], variants["chrom"].to_numpy()
        agrees = (stated == chrom[by_id]) | (stated == 0) | (chrom[by_id] == 0)
        row = np.concatenate([placed[i], named[k][agrees]])
        order = np.argsort(row, kind="stable")
        return row[order], np.concatenate([variant, by_id[agrees]])[order]

    def match(self, effect: np.ndarray, other: np.ndarray, only: np.ndarray | None = None) -> Match:
        """The record that each row, or `only` some, means if its alleles are spelled so."""
        pairs = slice(None) if only is None else only[self.row]
        row, variant = self.row[pairs], self.variant[pairs]
        record = self._ref[pairs], self._alt[pairs]
        fit, counts_alt = self._fit(row, variant, effect[row], other[row], *record)
        best = np.flatnonzero(fit < NO_FIT)
        rivals = np.flatnonzero(shares_key(row[best]))
        if len(rivals):
            at = best[rivals]
            best = np.delete(
                best, rivals[self._outranked(row[at], variant[at], fit[at], effect, other)]
            )
        row, variant, fit, counts_alt = row[best], variant[best], fit[best], counts_alt[best]

        # With no other allele, several split records can all name the site's one REF.
        several = np.flatnonzero(shares_key(row))
        r, v, alt = row[several], variant[several], counts_alt[several]
        one_allele = (other[r] == BLANK) & self.sites.can_be_ref(v, alt)
        one_allele &= ~repeated(r, self.alleles.of(v, ~alt))
        one_allele &= self.sites.key[v] == self.sites.key[variant[np.searchsorted(row, r)]]

        match = Match(
            variant=np.full(len(effect), -1),
            counts_alt=np.zeros(len(effect), bool),
            fit=np.full(len(effect), NO_FIT, np.int8),
            tied=np.zeros(len(effect), bool),
        )
        match.tied[r[~one_allele]] = True
        later = several[1:][r[1:] == r[:-1]]
        first = np.delete(np.arange(len(row)), later) if len(later) else slice(None)
        match.variant[row[first]], match.fit[row[first]] = variant[first], fit[first]
        match.counts_alt[row[first]] = counts_alt[first]
        return match

    def _outranked(
        self,
        row: np.ndarray,
        variant: np.ndarray,
        fit: np.ndarray,
        effect: np.ndarray,
        other: np.ndarray,
    ) -> np.ndarray:
        """Of these pairs, the ones whose row has a better. The alleles are by weight row."""
        # Of two reference calls, the one as long as the row's alleles comes first.
        length = self.alleles.length
        span = np.maximum(length[effect[row]], length[other[row]])
        loose = (fit == HALF_KNOWN) & (length[self.alleles.ref[variant]] != span) & self._knows_ref
        rsid, name = self._table.column("rsid").take(row), self._variants["id"].array.take(variant)
        rank = 4 * fit + np.int8(2) * loose + ((rsid == "") | (rsid != name))
        best = np.full(len(effect), 4 * NO_FIT, rank.dtype)
        np.minimum.at(best, row, rank)
        return rank > best[row]

    def _fit(
        self,
        row: np.ndarray,
        variant: np.ndarray,
        effect: np.ndarray,
        other: np.ndarray,
        ref: np.ndarray,
        alt: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, how well the alleles fit and whether the effect allele is `alt`."""
        alleles = self.alleles
        fit = np.full(len(row), NO_FIT, np.int8)
        counts_alt = effect == alt
        holds = (counts_alt | (effect == ref)) & (effect != BLANK)
        partner = np.where(counts_alt, ref, alt)
        whole = (ref != BLANK) & (alt != BLANK)

        # A homozygous or monomorphic record shows one allele. Whatever else there is, is the other.
        at = np.flatnonzero(~whole)
        e, o, shown = effect[at], other[at], ref[at] + alt[at]
        alike = (alleles.is_base[e] == alleles.is_base[shown]) & (alleles.length[shown] == 1)
        fits = (shown == BLANK) | (alike & ((e == shown) | (o == shown) | (o == BLANK)))
        fit[at[fits & (alleles.length[e] == 1) & (alleles.length[o] <= 1)]] = HALF_KNOWN
        counts_alt[at] = np.where(alt[at] == BLANK, e != ref[at], e == alt[at])
        at = at[(alt[at] == BLANK) & alleles.is_dna[shown] & (fit[at] == NO_FIT)]
        if self._knows_ref and len(at):
            carried = self._reference_allele(row[at], variant[at], effect[at], other[at])
            at, carried = at[carried != BLANK], carried[carried != BLANK]
            fit[at], counts_alt[at] = HALF_KNOWN, effect[at] != carried

        # Both alleles are ALTs of one site.
        at = np.flatnonzero(whole & shares_key(row) & (other != BLANK))
        holds_other = (other[at] == alt[at]) | (other[at] == ref[at])
        to_other, to_effect = at[holds_other], at[holds[at]]
        other_is_alt = other[to_other] == alt[to_other]
        beside_other = np.where(other_is_alt, ref[to_other], alt[to_other])
        known = (row[to_other] << 32 | beside_other)[
            self.sites.can_be_ref(variant[to_other], ~other_is_alt)
        ]
        same_site = np.isin(row[to_effect] << 32 | partner[to_effect], known)
        same_site &= self.sites.can_be_ref(variant[to_effect], ~counts_alt[to_effect])
        fit[to_effect[same_site]] = TWO_ALTS

        exact = whole & holds & ((partner == other) | (other == BLANK))
        np.copyto(fit, EXACT, where=exact)

        may_be_padded = (effect >= AFTER_BASES) | (ref >= AFTER_BASES)
        at = np.flatnonzero(whole & ~exact & (other != BLANK) & may_be_padded)
        (e, o), (r, a) = alleles.trimmed(effect[at], other[at]), alleles.trimmed(ref[at], alt[at])
        same = ((e == a) & (o == r)) | ((e == r) & (o == a))
        fit[at[same]] = TRIMMED
        counts_alt[at[same]] = (e == a)[same]

        # A>AT and AT>A are different variants.
        at = np.flatnonzero(whole & (self._growth[row] != 0) & self._knows_ref)
        growth = alleles.length[alt[at]] - alleles.length[ref[at]]
        fit[at[growth * self._growth[row[at]] < 0]] = NO_FIT
        return fit, counts_alt

    def _reference_allele(
        self, row: np.ndarray, variant: np.ndarray, effect: np.ndarray, other: np.ndarray
    ) -> np.ndarray:
        """Which of a row's alleles a record with no ALT calls; a blank where that is not known."""
        alleles, called = self.alleles, self.alleles.ref[variant]
        base, extra = alleles.first[called], alleles.length[effect] - alleles.length[other]
        long, short = np.where(extra > 0, effect, other), np.where(extra > 0, other, effect)
        anchored = (extra != 0) & (alleles.first[long] == base) & (alleles.first[short] == base)
        # A file with a record for every base shows only the anchor of a deletion, which looks like
        # the REF of an insertion. The next base rules out the deletion, unless it is the one lost.
        i, after = equal_pairs(self.sites.key[variant] + 1, self.sites.key)
        may_be_deletion = np.zeros(len(row), bool)
        may_be_deletion[i[alleles.first[alleles.ref[after]] == alleles.second[long[i]]]] = True
        snp = alleles.is_base[effect] & (alleles.is_base[other] | (other == BLANK))
        choices: list[tuple[np.ndarray, np.ndarray | int]] = [
            (anchored & (self._growth[row] > 0), short),
            (anchored & (self._growth[row] < 0), long),
            (self._growth[row] != 0, BLANK),
            ((called == short) & (extra != 0), np.where(may_be_deletion | ~anchored, BLANK, short)),
            ((called == effect) | (called == other), called),
            (snp & ((base == effect) | (base == other)), base),
        ]
        return np.select([case for case, _ in choices], [allele for _, allele in choices], BLANK)
