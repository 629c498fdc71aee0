"""A cohort's multi-allelic sites, whether each is one record or split over several."""

from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.core.arrays import is_sorted, stable_order
from pgsgate.genotypes.reader import site_keys
from pgsgate.validators.alleles import BLANK, Alleles
from pgsgate.validators.harmonization.result import Rivals
from pgsgate.validators.harmonization.strand import MIN_WITNESSES
from pgsgate.validators.keys import distinct, equal_pairs, repeated, shares_key


class Sites:
    def __init__(self, variants: pd.DataFrame, alleles: Alleles, knows_ref: bool) -> None:
        self._alleles, self._knows_ref = alleles, knows_ref
        # `record` repeats from file to file, but a record's first ALT always starts it.
        record = np.cumsum(variants["allele"].to_numpy() <= 1)
        self._whole = shares_key(record)
        chrom, position = variants["chrom"].to_numpy(), variants["position"].to_numpy()
        # Records with no place share no site.
        self.key = site_keys(chrom, position)
        unplaced = np.flatnonzero((chrom <= 0) | (position <= 0))
        self.key[unplaced] = -1 - record[unplaced]
        order = slice(None) if is_sorted(self.key) else stable_order(self.key)
        self._is_crowded = np.empty(len(variants), bool)
        self._is_crowded[order] = shares_key(self.key[order])

    def _with_siblings(self, variant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every (index into `variant`, row at the same crowded site)."""
        crowded = np.flatnonzero(self._is_crowded)
        i, j = equal_pairs(self.key[variant], self.key[crowded])
        return i, crowded[j]

    @cached_property
    def _ref_listed_second(self) -> bool | None:
        """Where the file lists REF, if it keeps one order; PLINK 1 orders alleles by frequency.

        A SNP's REF is known where another record of its site has just one of its two bases.
        """
        alleles = self._alleles
        snp = alleles.is_base[alleles.ref] & alleles.is_base[alleles.alt]
        snps = np.flatnonzero(self._is_crowded & snp & ~self._whole)
        i, sibling = self._with_siblings(snps)
        first, second = (
            (base == alleles.ref[sibling]) | (base == alleles.alt[sibling])
            for base in (alleles.ref[snps[i]], alleles.alt[snps[i]])
        )
        telling = first != second
        if len(distinct(self.key[sibling[telling]])) < MIN_WITNESSES:
            return None
        return bool(second[telling][0]) if second[telling].std() == 0 else None

    def can_be_ref(self, variant: np.ndarray, is_alt: np.ndarray) -> np.ndarray:
        """Whether this allele can be the one that the rows of a multi-allelic site have in common.

        Where order proves nothing, either allele of a substitution can. Neither of an indel can:
        A/AT and A/ATT may as well be two deletions that both leave A.
        """
        if self._knows_ref:
            return ~is_alt
        alleles, second = self._alleles, self._ref_listed_second
        can = alleles.length[alleles.ref[variant]] == alleles.length[alleles.alt[variant]]
        if second is not None:
            can |= is_alt == second
        return np.where(self._whole[variant], ~is_alt, can)

    def rivals(self, variant: np.ndarray, counts_alt: np.ndarray, indel: np.ndarray) -> Rivals:
        """For weight rows that count a site's REF, each further allele that displaces it, once.

        A SNP's REF is one base, which an insertion or deletion anchored on it leaves as it is.
        """
        alleles = self._alleles
        if not self._is_crowded.any():
            return Rivals(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool))
        row = np.flatnonzero(variant >= 0)
        row = row[self._is_crowded[variant[row]]]
        row = row[self.can_be_ref(variant[row], counts_alt[row])]
        i, sibling = self._with_siblings(variant[row])
        row = row[i]
        effect, partner = (
            alleles.of(variant[row], side) for side in (counts_alt[row], ~counts_alt[row])
        )
        base = alleles.first[effect]
        snp = alleles.is_snp(effect, partner) | ((partner == BLANK) & (base != BLANK) & ~indel[row])

        def holds_effect(allele: np.ndarray) -> np.ndarray:
            return np.where(snp, alleles.first[allele] == base, allele == effect)

        is_alt = holds_effect(alleles.ref[sibling])
        shared, rival = alleles.of(sibling, ~is_alt), alleles.of(sibling, is_alt)
        counts = holds_effect(shared) & self.can_be_ref(sibling, ~is_alt) & (rival != BLANK)
        replaces = (alleles.first[rival] != BLANK) & (alleles.first[rival] != base)
        counts &= replaces | alleles.is_unspecified[rival] | ~snp
        # One allele can be listed twice, with and without padding.
        (shared, rival), own = alleles.trimmed(shared, rival), alleles.trimmed(effect, partner)
        counts &= (shared != own[0]) | (rival != own[1])
        counts[counts] = ~repeated(row[counts], shared[counts], rival[counts], keep_first=True)
        return Rivals(row[counts], sibling[counts], is_alt[counts])
