"""Test explanations of low overlap, by looking for a sample of the lost rows elsewhere."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from pgsgate.core.errors import InputError
from pgsgate.core.genome import LENGTHS
from pgsgate.genotypes.reader import Wanted, site_keys
from pgsgate.validators.harmonization.harmonize import Find, harmonize, indels, wanted
from pgsgate.validators.keys import distinct
from pgsgate.validators.liftover.lift import to_build
from pgsgate.weights.table import WeightTable

SAMPLE = 1_000
CONVINCING = 0.3  # the share of the sample that an explanation recovers
WINDOWS, WINDOW = 50, 1_000
# Arrays have a variant every 1,500 to 5,000 bases, and imputed data one every 30 to 400.
SPARSE = 1 / 1_000

_SHIFTS = {
    1: "their positions are off by one, one too low. Positions must be 1-based.",
    -1: "their positions are off by one, one higher than the cohort's. Both must be 1-based.",
}


class LostRowSearch:
    """Other places where some `unfound` rows may be, all to be looked up in one search."""

    def __init__(
        self,
        table: WeightTable,
        original: WeightTable,
        unfound: np.ndarray,
        chain: Path | None,
        subject: str,
    ) -> None:
        self.indel = indels(table)
        rows = _spread(np.flatnonzero(unfound), SAMPLE)
        self._sampled_indel = self.indel[rows]
        sample, source = (
            replace(whole, rows=whole.rows.iloc[rows].reset_index(drop=True))
            for whole in (table, original)
        )
        relocated = {
            why: replace(sample, rows=sample.rows.assign(position=sample.rows["position"] + shift))
            for shift, why in _SHIFTS.items()
        }
        relocated.update(_other_builds(source, sample, chain, subject))

        starts = site_keys(sample.rows["chrom"], sample.rows["position"])
        self._nearby = distinct((_spread(starts, WINDOWS)[:, None] + np.arange(WINDOW)).ravel())
        self._relocated, sought = relocated, wanted(relocated.values())
        self.sought = Wanted(distinct(np.append(sought.sites, self._nearby)), sought.ids)

    def look(self, find: Find) -> None:
        """Comes before any question."""
        self._variants = find(self.sought).reset_index(drop=True)
        self._recovered = {
            why: harmonize(moved, self._variants, knows_ref=False, palindromic="keep").scored
            for why, moved in self._relocated.items()
        }

    def best_explanation(self, share_matched: float) -> str | None:
        """The explanation that recovers most rows, if it does far better than chance."""
        shares = {why: found.mean() for why, found in self._recovered.items()}
        # The first of near equals: a shift or a liftover says more than rsIDs.
        best = next(why for why, share in shares.items() if share >= 0.9 * max(shares.values()))
        found = self._recovered[best]
        if best == _SHIFTS[-1] and self._sampled_indel[found].all():
            return None
        chance = max(share_matched, min(shares[why] for why in _SHIFTS.values()))
        # On an array even the right explanation recovers few.
        convincing = shares[best] >= CONVINCING or (found.sum() >= 10 and shares[best] > 3 * chance)
        return best if convincing else None

    def shifted_indels(self) -> str | None:
        indel = self._sampled_indel
        if indel.any() and self._recovered[_SHIFTS[-1]][indel].mean() >= CONVINCING:
            return (
                "these indels are off by one, as positions looked up by rsID often are. An indel's "
                "position must be that of the base before it: lift the author's own positions."
            )
        return None

    def is_sparse(self) -> bool:
        sites = distinct(site_keys(self._variants["chrom"], self._variants["position"]))
        return bool(np.isin(sites, self._nearby).sum() < SPARSE * len(self._nearby))


def _spread(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def _other_builds(
    source: WeightTable, sample: WeightTable, chain: Path | None, subject: str
) -> Iterator[tuple[str, WeightTable]]:
    if source.build != sample.build:
        why = (
            "they match the cohort without lifting, so both are on the same build. Check which: "
            f"{subject} are said to be on {source.build}, and the genotypes on {sample.build}."
        )
        yield why, source
    for weights, cohort in permutations(LENGTHS):
        if (weights, cohort) != (source.build, sample.build):
            why = (
                f"one side is on another build. They match if {subject} are on {weights} and "
                f"the genotypes on {cohort}: state those builds."
            )
            with suppress(InputError):  # there may be no chain
                yield why, to_build(replace(source, build=weights), cohort, chain)
    why = (
        "their rsIDs are at other positions in the cohort, as when one side is on another build. "
        "Check both builds."
    )
    yield why, replace(sample, build=None)
