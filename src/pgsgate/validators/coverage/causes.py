"""Coverage, with the likely causes when it is low."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.evidence.coverage import Coverage
from pgsgate.genotypes.reader import Wanted
from pgsgate.validators.coverage.measure import measure_coverage, variance_shares
from pgsgate.validators.coverage.search import LostRowSearch
from pgsgate.validators.harmonization.harmonize import Find
from pgsgate.validators.harmonization.match import located
from pgsgate.validators.harmonization.result import LOST, SCORED, Harmonization
from pgsgate.validators.harmonization.variant_index import VariantIndex
from pgsgate.validators.keys import distinct
from pgsgate.validators.liftover.lift import REASONS
from pgsgate.weights.history import unmapped
from pgsgate.weights.table import WeightTable

WORTH_NAMING = 0.02  # of the rows or of the variance
BY_CHANCE = 0.01
BARELY = 0.02  # of the rows: so few can match on the wrong build
WIDESPREAD = 12  # chromosomes
_SEARCHED_AT_ONCE = 100  # models, each of which seeks about 55,000 sites

# Some rows, and why they were lost.
Loss = tuple[np.ndarray, str]

_WHY = {
    "palindromic_dropped": "palindromic SNPs were dropped. Use `resolve`, which needs one strand "
    "throughout or allele frequencies in the weights; or `keep`, if you know the strands agree.",
    "ambiguous": "several records of the cohort fit each of these rows. Remove duplicate records, "
    "or give rsIDs that tell them apart; or for indels, a REF column.",
    "collision": "these rows land on the same variant as another. Keep one of each.",
    "allele_mismatch": "the cohort has these sites, with other alleles. Check that the allele "
    "columns line up with their rows, and that both sides spell alleles alike (not 1/2 or I/D).",
    "no_calls": "the cohort lists these variants, but nobody has a call at them.",
    "sparse cohort": "the cohort has few variants around them, like a genotyping array or an "
    "extract. Use imputed genotypes.",
    "dense cohort": "the cohort lacks them, though it has many variants nearby. They may have been "
    "filtered out, or be missing from its imputation panel.",
    "no rsID": "their rsIDs are not in the cohort's ID column. If it holds other names, use "
    "weights with positions.",
    "not lifted": "the chain does not map them. Check the weights' build and the chain; "
    "`pgsgate liftover` gives each row's reason.",
    "left out": "they did not map when this file was lifted, as its header records. Use the "
    "original weights, with genotypes on their build.",
    "unscorable": "no genotype can score them, as with haplotypes and interactions.",
}


class Wording(NamedTuple):
    """What the causes call a table and its rows."""

    subject: str = "the weights"
    counted: str = "{rows:,} of {total:,} rows ({variance:.1%} of the variance)"
    why: Mapping[str, str] = _WHY


OF_WEIGHTS = Wording()
OF_A_PANEL = Wording(
    "the panel's SNPs",
    "{rows:,} of the panel's {total:,} SNPs",
    _WHY
    | {
        "ambiguous": "several records of the cohort fit each of them. Remove duplicate records.",
        "collision": "they land on the same variant as another. Check the chain.",
        "allele_mismatch": "the cohort has these sites, with other alleles. Check that it spells "
        "alleles as bases (not 1/2 or A/B).",
        "not lifted": "the chain does not map them. Check the panel's build and the chain.",
    },
)


class Overlap:
    """The coverage of `table`, which is in the cohort's build and may be lifted from `original`.

    Below `minimum`, the cohort is searched once more, for `sought`, to test each explanation.
    """

    def __init__(
        self,
        table: WeightTable,
        harmonization: Harmonization,
        *,
        original: WeightTable | None = None,
        chain: Path | None = None,
        minimum: float = 0.9,
        wording: Wording = OF_WEIGHTS,
    ) -> None:
        self._table, self._found, self._wording = table, harmonization, wording
        self._original = table if original is None else original
        self._measured = coverage = measure_coverage(table, harmonization, self._original)
        shares = coverage.row_share, coverage.variance_share
        self._is_low = not coverage.scored or min(shares) < minimum
        self._search = None
        if self._is_low and (unfound := self._lost_rows()[2]).any():
            self._search = LostRowSearch(table, self._original, unfound, chain, wording.subject)
        self.sought = self._search.sought if self._search else None

    def explained(self, find: Find) -> Coverage:
        table, found, coverage = self._table, self._found, self._measured
        wording = self._wording
        if coverage.scored == coverage.rows:
            return coverage
        placed, missing, unfound = self._lost_rows()
        losses = [(missing, _name_missing(table.rows["chrom"][missing]))] if missing.any() else []
        if search := self._search:
            search.look(find)
            if why := _misplaced(table, self._original, found, unfound, search, wording.subject):
                # Chromosomes also look missing when most rows are sought in the wrong place.
                if unfound.sum() > found.scored.sum():
                    losses, unfound = [], unfound | missing
                losses.append((unfound, why))
            else:
                losses += _lacking(found, unfound, search)
        if self._is_low:
            losses += _by_status(found, placed, [rows for rows, _ in losses], wording)
        return coverage.model_copy(
            update={"likely_causes": _heaviest_first(table, losses, wording)}
        )

    def _lost_rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows with a position; those on a missing chromosome; and the others not found."""
        placed, status = located(self._table)[0], self._found.status
        missing = on_missing_chromosomes(self._table, placed, status != "absent")
        return placed, missing, placed & ~missing & status.isin(["absent", "allele_mismatch"])


def assess_overlap(
    table: WeightTable, harmonization: Harmonization, find: Find, **options: Any
) -> Coverage:
    return Overlap(table, harmonization, **options).explained(find)


def explain_each(overlaps: Iterable[tuple[int, Overlap]], find: Find) -> dict[int, Coverage]:
    """Of numbered models. Those with low coverage share a search, which may read a whole file."""
    coverages: dict[int, Coverage] = {}
    waiting: dict[int, Overlap] = {}

    def search() -> None:
        sought = [overlap.sought for overlap in waiting.values() if overlap.sought]
        among = find
        if len(sought) > 1:
            sites = distinct(np.concatenate([each.sites for each in sought]))
            ids = sought[0].ids.append([each.ids for each in sought[1:]]).unique()
            among = VariantIndex(find(Wanted(sites, ids))).find
        coverages.update({n: overlap.explained(among) for n, overlap in waiting.items()})
        waiting.clear()

    for number, overlap in overlaps:
        if overlap.sought:
            waiting[number] = overlap
        else:
            coverages[number] = overlap.explained(find)
        if len(waiting) == _SEARCHED_AT_ONCE:
            search()
    search()
    return coverages


def _heaviest_first(table: WeightTable, losses: list[Loss], wording: Wording) -> tuple[str, ...]:
    earlier = unmapped(table.header)
    if not losses and not earlier.rows:
        return ()
    share, total = variance_shares(table), len(table) + earlier.rows
    counted = [(rows.sum(), share[rows].sum(), why) for rows, why in losses]
    counted.append((*earlier, _WHY["left out"]))
    sized = [(max(rows / total, variance), rows, variance, why) for rows, variance, why in counted]
    return tuple(
        f"{wording.counted.format(rows=rows, total=total, variance=variance)} are lost: {why}"
        for size, rows, variance, why in sorted(sized, key=lambda loss: -loss[0])
        if size >= WORTH_NAMING
    )


def on_missing_chromosomes(
    table: WeightTable, placed: np.ndarray, present: np.ndarray
) -> np.ndarray:
    """The rows of chromosomes where none was found, though the other chromosomes say some would."""
    chrom = table.column("chrom")
    size = max(CHROMOSOME_NAMES) + 1
    rows, found = (
        np.bincount(chrom[which], minlength=size) for which in (placed, placed & present)
    )
    seen = found > 0
    # Each chromosome's first find only made it `seen`, so it does not count towards the rate.
    rate = (found[seen] - 1).sum() / ((rows[seen] - 1).sum() + 1)
    return placed & (~seen & ((1 - rate) ** rows < BY_CHANCE))[chrom] & (rate > BARELY)


def _name_missing(chrom: np.ndarray) -> str:
    names = [CHROMOSOME_NAMES[number] for number in np.unique(chrom)]
    return (
        f"the genotypes seem to be missing chromosome{'s' * (len(names) > 1)} "
        f"{', '.join(names)}. Check that every chromosome's file is named."
    )


def _misplaced(
    table: WeightTable,
    original: WeightTable,
    harmonization: Harmonization,
    unfound: np.ndarray,
    search: LostRowSearch,
    subject: str,
) -> str | None:
    """Why the `unfound` rows are sought in the wrong place, if they are."""
    scored = harmonization.scored
    matched, absent = scored.sum(), (unfound & (harmonization.status == "absent")).sum()
    mismatched, share = unfound.sum() - absent, matched / (matched + unfound.sum())
    if why := search.best_explanation(share):
        return why
    # The stretches where the builds agree are on a few chromosomes; an array's sites are on all.
    widespread = len(np.unique(table.column("chrom")[scored])) >= WIDESPREAD
    if absent >= mismatched and (mismatched > matched or (share < BARELY and not widespread)):
        return (
            "hardly any of their sites are in the cohort, as when one side is on another build. "
            f"Check that {subject} are on {original.build} and the genotypes on {table.build}."
        )
    return None


def _lacking(
    harmonization: Harmonization, unfound: np.ndarray, search: LostRowSearch
) -> Iterator[Loss]:
    """Why the cohort does not have rows that are sought in the right place."""
    absent = unfound & (harmonization.status == "absent")
    if why := search.shifted_indels():
        yield unfound & search.indel, why
        absent &= ~search.indel
    yield absent, _WHY["sparse cohort" if search.is_sparse() else "dense cohort"]


def _by_status(
    harmonization: Harmonization, placed: np.ndarray, explained: list[np.ndarray], wording: Wording
) -> list[Loss]:
    status = harmonization.status
    groups = {name: status == name for name in LOST if name in _WHY} | {
        "no rsID": (status == "absent") & ~placed,
        "not lifted": status.isin(REASONS),
        "unscorable": ~status.isin([*SCORED, *LOST, *REASONS]),
    }
    left = ~np.any(explained, axis=0)
    return [(rows & left, wording.why[name]) for name, rows in groups.items()]
