"""The calls at a few rows, set aside as scoring reads them, so that checks need no other pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.genotypes.reader import Dosages, HardCalls, RareCalls

PER_COPY, NO_CALL = 100, 255  # a kept call is one byte: hundredths of a copy


class Keep(NamedTuple):
    """Whose calls to keep, and at which rows or units."""

    rows: np.ndarray  # ascending
    people: np.ndarray | None = None  # their places; None is everybody


@dataclass(frozen=True, eq=False)
class KeptBlock:
    units: np.ndarray
    calls: np.ndarray | HardCalls  # bytes by unit and person, or by sample as the file packs them
    samples: np.ndarray | None = None  # where the calls are packed, the sample that each person is

    def copy_to(self, calls: np.ndarray, places: np.ndarray, people: np.ndarray) -> None:
        """Each of `places` is a row of `calls`, its row here, and 1 to count the other allele."""
        if isinstance(self.calls, HardCalls):
            from pgsgate.scoring.kept_kernel import unpack

            samples = people if self.samples is None else self.samples[people]
            unpack(self.calls.packed, places, samples, _by_byte(tuple(self.calls.copies)), calls)
        else:
            own, other = self.calls.take(people, axis=1)[places[:, 1]], places[:, 2] > 0
            own[other] = _of_other_allele(own[other])
            calls[places[:, 0]] = own


def keep_block(
    units: np.ndarray,
    block: HardCalls | Dosages | RareCalls,
    rows: np.ndarray,
    samples: np.ndarray | None,
    width: int,
) -> KeptBlock:
    """Some `rows` of a block that is `width` samples wide. `samples` None is all of them."""
    if isinstance(block, HardCalls):
        calls = HardCalls(block.packed[rows], block.copies)
        if samples is None or not len(samples) or 4 * len(samples) > width:
            return KeptBlock(units, calls, samples)
        found, each = np.empty((len(rows), len(samples)), np.uint8), np.arange(len(rows))
        KeptBlock(units, calls).copy_to(found, np.column_stack([each, each, 0 * each]), samples)
        return KeptBlock(units, found)
    if isinstance(block, Dosages):
        found = np.fmin(block.dosage[rows] * PER_COPY + 0.5, NO_CALL).astype(np.uint8)
    else:
        by_call = np.array([0, PER_COPY, 2 * PER_COPY, NO_CALL], np.uint8)
        found = np.repeat(by_call[block.usual[rows], None], width, axis=1)
        for row, place in zip(found, rows, strict=True):
            entries = block.entries[block.ends[place] : block.ends[place + 1]]
            row[entries >> 2] = by_call[entries & 3]
    return KeptBlock(units, found if samples is None else found.take(samples, axis=1))


def _of_other_allele(calls: np.ndarray) -> np.ndarray:
    return np.where(calls == NO_CALL, calls, 2 * PER_COPY - calls)


@cache
def _by_byte(copies: tuple[int, ...]) -> np.ndarray:
    """Each packed byte's four calls as one word: of the counted allele, then of the other."""
    by_code = np.array([NO_CALL if n < 0 else n * PER_COPY for n in copies], np.uint8)
    calls = by_code[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    return np.stack([calls, _of_other_allele(calls)]).view(np.uint32).reshape(2, 256)


@dataclass(frozen=True, eq=False)
class KeptCalls:
    """One model's. Arrays are by kept row."""

    ids: pd.Index  # of the people kept
    unit: np.ndarray  # -1 where the row was not scored
    counts_effect: np.ndarray
    chrom: np.ndarray  # where the cohort has the row; 0 if it does not
    position: np.ndarray
    on_x: np.ndarray  # where men have one copy
    blocks: Sequence[KeptBlock]

    def of(self, people: np.ndarray) -> np.ndarray:
        """Hundredths of a copy of the effect allele, or `NO_CALL`: shape (rows, people)."""
        calls = np.empty((len(self.unit), len(people)), np.uint8)
        calls[self._in_no_block] = NO_CALL
        if len(people) and not 0 <= people.min() <= people.max() < len(self.ids):
            raise IndexError("These people's calls were not kept.")
        for block, places in zip(self.blocks, self._places, strict=True) if len(people) else ():
            block.copy_to(calls, places, people)
        return calls

    @cached_property
    def _in_no_block(self) -> np.ndarray:
        lacking = np.ones(len(self.unit), bool)
        for places in self._places:
            lacking[places[:, 0]] = False
        return np.flatnonzero(lacking)

    @cached_property
    def _places(self) -> list[np.ndarray]:
        by_block = []
        for block in self.blocks:
            rows = np.flatnonzero(np.isin(self.unit, block.units))
            order = np.argsort(block.units)
            there = order[np.searchsorted(block.units, self.unit[rows], sorter=order)]
            by_block.append(np.column_stack([rows, there, ~self.counts_effect[rows]]))
        return by_block
