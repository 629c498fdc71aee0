"""Read and score one chunk of variants, on a thread or a cluster's worker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.genotypes.errors import reading
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.genotypes.reader import Dosages, HardCalls, RareCalls
from pgsgate.parallel.workers import checkpoint
from pgsgate.scoring import dosage_kernel, packed, rare_kernel
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.column_sums import Calls, ColumnSums
from pgsgate.scoring.held_calls import HeldCalls
from pgsgate.scoring.kept_calls import Keep, KeptBlock, keep_block
from pgsgate.scoring.split_sites import Site, SiteAssembler
from pgsgate.scoring.terms import Terms

ACROSS_FILES = -1
Add = Callable[[Calls, BlockValues], None]


@dataclass(frozen=True, eq=False)
class Chunk:
    """A chunk's units are its variants and then its sites, numbered from 0."""

    file: int  # or ACROSS_FILES, for sites whose rows lie in several
    variants: pd.DataFrame
    sites: list[Site]
    terms: Terms  # sorted by unit; `column` is a place in `columns`
    columns: np.ndarray  # the job's numbers for this chunk's columns
    units: np.ndarray  # and for its units
    keep: Keep | None = None  # by the job's numbers


@dataclass(frozen=True, eq=False)
class Read:
    """What a chunk's calls show of its units."""

    units: np.ndarray  # by the job's numbers
    called: np.ndarray  # the people with a call
    copies: np.ndarray  # their mean copies; NaN if there are none
    kept: list[KeptBlock]


def score_chunk(genotypes: Genotypes, chunk: Chunk) -> tuple[np.ndarray, Read, np.ndarray]:
    """The chunk's `columns`, what was read, and their sums by person.

    A file is scored in its own sample order, so that only the sums need rearranging.
    """
    sums = ColumnSums(len(chunk.columns), len(_included(genotypes, chunk.file)))
    read = _read(genotypes, chunk, sums.add)
    if chunk.file == ACROSS_FILES:
        return chunk.columns, read, sums.finish()
    return chunk.columns, read, genotypes.by_person(chunk.file, sums.finish())


def hold_chunk(
    genotypes: Genotypes, chunk: Chunk
) -> tuple[int, Read, list[tuple[Calls, BlockValues]]]:
    """The chunk's `file`, what was read, and what is still to be added to the job's columns."""
    held = HeldCalls(len(chunk.units), chunk.columns)
    return chunk.file, _read(genotypes, chunk, held.add), held.blocks()


def _included(genotypes: Genotypes, file: int) -> np.ndarray:
    return np.ones(len(genotypes.ids), bool) if file == ACROSS_FILES else genotypes.included(file)


def _read(genotypes: Genotypes, chunk: Chunk, add: Add) -> Read:
    across, file = chunk.file == ACROSS_FILES, genotypes.files[chunk.file]
    source, included = genotypes if across else file, _included(genotypes, chunk.file)
    samples = None if across else genotypes.places[chunk.file]
    if chunk.keep and (people := chunk.keep.people) is not None:
        samples = people if samples is None else samples[people]
    scorer = _ChunkScorer(chunk, included, samples, add)
    sites = SiteAssembler(chunk.sites, len(included))
    first, unread = 0, np.ones(len(chunk.variants), bool)
    with reading(file.path):
        # A site is put together from whole rows.
        for rows, rare in () if chunk.sites else file.read_rare(chunk.variants):
            checkpoint()
            scorer.add(rows, rare)
            unread[rows] = False
        rows, heterozygous = np.flatnonzero(unread), bool(chunk.terms.dominance.any())
        for block in source.read(chunk.variants[unread], heterozygous=heterozygous):
            checkpoint()
            scorer.add(rows[first : first + len(block)], block)
            for numbers, calls in sites.completed(first, block):
                scorer.add(len(chunk.variants) + numbers, calls)
            first += len(block)
    if first != len(rows):
        raise RuntimeError(f"The reader gave {first} of {len(rows)} variants.")
    return Read(chunk.units, scorer.called, scorer.copies, scorer.kept)


class _ChunkScorer:
    """Counts each block's calls, and so settles what each call adds."""

    def __init__(
        self, chunk: Chunk, included: np.ndarray, kept_samples: np.ndarray | None, add: Add
    ) -> None:
        self._units, self._kept_samples, self._add = chunk.units, kept_samples, add
        self._to_keep = np.isin(chunk.units, chunk.keep.rows if chunk.keep else [])
        self.kept: list[KeptBlock] = []
        self._terms, self._included = chunk.terms, included
        self._people = np.count_nonzero(included)
        self._starts = np.append(
            0, np.bincount(chunk.terms.unit, minlength=len(chunk.units)).cumsum()
        )
        self._column_type = np.min_scalar_type(len(chunk.columns))
        self.called = np.zeros(len(chunk.units), np.int64)
        self.copies = np.full(len(chunk.units), np.nan)

    @cached_property
    def _mask(self) -> np.ndarray:
        return packed.sample_mask(self._included)

    def add(self, units: np.ndarray, block: Calls) -> None:
        """Add a block whose rows are these units."""
        if len(rows := np.flatnonzero(self._to_keep[units])):
            own, width = self._units[units[rows]], len(self._included)
            self.kept.append(keep_block(own, block, rows, self._kept_samples, width))
        first, count = self._starts[units], self._starts[units + 1] - self._starts[units]
        row = np.repeat(np.arange(len(units)), count)
        places = np.arange(len(row)) + (first + count - count.cumsum())[row]
        # Small integers are sorted by counting.
        columns = self._terms.column[places].astype(self._column_type)
        order = np.argsort(columns, kind="stable")
        terms, row = self._terms[places[order]], row[order]
        if isinstance(block, Dosages):
            one_copy = (
                self._checked(block.one_copy(), len(units)) if terms.dominance.any() else None
            )
            block = Dosages(self._checked(block.dosage, len(units)), one_copy)
            counted = self._sum_dosages(block)
        else:
            none, one, two = self._count_calls(block)
            counted = none + one + two, one + 2 * two, one
        self._add(block, self._values(units, terms, row, *counted))

    def _count_calls(self, block: HardCalls | RareCalls) -> list[np.ndarray]:
        """By variant, the people with 0, 1 and 2 copies."""
        if isinstance(block, HardCalls):
            counts = packed.count_codes(block.packed, self._mask)
            return [counts[:, block.copies.index(copies)] for copies in range(3)]
        counts, each = np.empty((len(block.usual), 4), np.int64), np.arange(len(block.usual))
        included = self._included[: 0 if self._people == len(self._included) else None]
        rare_kernel.count_listed(block.ends, block.entries, included.view(np.uint8), counts)
        counts[each, block.usual] += self._people - counts.sum(axis=1)
        return [*counts.T[:3]]

    def _sum_dosages(self, block: Dosages) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By variant: the people with a call, their copies, and those expected to have one copy."""
        called, copies, ones = np.zeros((3, len(block)))
        included = self._included.view(np.uint8)
        if block.heterozygous is not None:
            one_copy = np.where(np.isnan(block.dosage), block.dosage, block.heterozygous)
            dosage_kernel.sum_called(one_copy, included, called, ones)
        dosage_kernel.sum_called(block.dosage, included, called, copies)
        return called, copies, ones

    def _checked(self, matrix: np.ndarray, rows: int) -> np.ndarray:
        if matrix.shape != (rows, len(self._included)):
            raise ValueError("The dosages do not fit the samples.")
        return np.require(matrix, np.float32, ["C", "W"])

    def _values(
        self,
        units: np.ndarray,
        terms: Terms,
        row: np.ndarray,
        called: np.ndarray,
        copies: np.ndarray,
        ones: np.ndarray,
    ) -> BlockValues:
        """Note the block's frequencies, and settle what its missing calls add."""
        people = np.where(called > 0, called, np.nan)
        self.called[units], self.copies[units] = called, copies / people
        values = terms.resolved((copies / people)[row], (ones / people)[row])
        # A term that only counts missing calls costs nothing where nobody has one.
        none, one, two, missing = values.T
        missing[(called == self._people)[row] & (none == 0) & (one == 0) & (two == 0)] = 0
        return BlockValues(terms.column.astype(np.int64), row, values).nonzero()
