"""Score one chunk of variants. Threads and cluster workers all run `score_chunk`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.genotypes.cohort import Genotypes
from pgsgate.genotypes.reader import Dosages, HardCalls
from pgsgate.parallel.workers import checkpoint
from pgsgate.scoring import packed
from pgsgate.scoring.split_sites import Block, Site, SiteAssembler
from pgsgate.scoring.terms import MISSING, Terms

ACROSS_FILES = -1


@dataclass(frozen=True, eq=False)
class Chunk:
    """Its units are its variants and then its sites, numbered from 0."""

    file: int  # or ACROSS_FILES, for sites whose rows lie in several
    variants: pd.DataFrame
    sites: list[Site]
    terms: Terms  # sorted by unit; `column` is a place in `columns`
    columns: np.ndarray  # the job's numbers for this chunk's columns
    units: np.ndarray  # and for its units


@dataclass(frozen=True, eq=False)
class ChunkSums:
    columns: np.ndarray
    units: np.ndarray
    sums: np.ndarray  # (columns, people)
    called: np.ndarray  # by unit: the people with a call
    copies: np.ndarray  # by unit: their mean copies; NaN if there are none


def score_chunk(genotypes: Genotypes, chunk: Chunk) -> ChunkSums:
    """A file is scored in its own sample order, so that only the sums need rearranging."""
    across = chunk.file == ACROSS_FILES
    source = genotypes if across else genotypes.files[chunk.file]
    included = np.ones(len(genotypes.ids), bool) if across else genotypes.included(chunk.file)
    scorer, sites = _Scorer(chunk, included), SiteAssembler(chunk.sites, len(included))
    first = 0
    try:
        for block in source.read(chunk.variants, heterozygous=bool(chunk.terms.dominance.any())):
            checkpoint()
            scorer.add(np.arange(first, first + len(block)), block)
            for numbers, calls in sites.completed(first, block):
                scorer.add(len(chunk.variants) + numbers, calls)
            first += len(block)
    except OSError as error:
        raise InputError(
            f"Cannot read it: {error.strerror or error}.",
            remedy="Check the disk. On a cluster, every worker needs the file at this path.",
            file=error.filename or genotypes.files[chunk.file].path,
        ) from error
    if first != len(chunk.variants):
        raise RuntimeError(f"The reader gave {first} of {len(chunk.variants)} variants.")
    sums = scorer.sums() if across else genotypes.by_person(chunk.file, scorer.sums())
    return ChunkSums(chunk.columns, chunk.units, sums, scorer.called, scorer.copies)


class _Scorer:
    def __init__(self, chunk: Chunk, included: np.ndarray) -> None:
        self._terms, self._included = chunk.terms, included
        self._mask = packed.sample_mask(included)
        self._starts = chunk.terms.unit.searchsorted(np.arange(len(chunk.units) + 1))
        self._shape = len(chunk.columns), len(included)
        self._of_calls: packed.PackedSums | None = None
        self._of_dosages: np.ndarray | None = None
        self.called = np.zeros(len(chunk.units), np.int64)
        self.copies = np.full(len(chunk.units), np.nan)

    def add(self, units: np.ndarray, block: Block) -> None:
        """Add a block whose rows are these units."""
        first, count = self._starts[units], self._starts[units + 1] - self._starts[units]
        row = np.repeat(np.arange(len(units)), count)
        terms = self._terms[first[row] + np.arange(len(row)) - row.searchsorted(row)]
        if isinstance(block, HardCalls):
            self._add_hard_calls(units, block, terms, row)
        else:
            self._add_dosages(units, block, terms, row)

    def sums(self) -> np.ndarray:
        if self._of_calls is None:
            return np.zeros(self._shape) if self._of_dosages is None else self._of_dosages
        sums = self._of_calls.finish()
        return sums if self._of_dosages is None else sums + self._of_dosages

    def _add_hard_calls(
        self, units: np.ndarray, block: HardCalls, terms: Terms, row: np.ndarray
    ) -> None:
        counts = packed.count_codes(block.packed, self._mask)
        none, one, two = (counts[:, block.copies.index(copies)] for copies in range(3))
        values = self._values(units, terms, row, none + one + two, one + 2 * two, one)
        by_code = [MISSING if copies < 0 else copies for copies in block.copies]
        self._of_calls = self._of_calls or packed.PackedSums(*self._shape)
        self._of_calls.add(block.packed, values.take(by_code, axis=2))

    def _add_dosages(
        self, units: np.ndarray, block: Dosages, terms: Terms, row: np.ndarray
    ) -> None:
        from pgsgate.scoring import dosage_kernel

        dosage = one_copy = self._checked(block.dosage, len(units))
        called, copies, ones = np.zeros((3, len(units)))
        if terms.dominance.any():
            one_copy = self._checked(block.one_copy(), len(units))
            uncalled = np.isnan(dosage)
            dosage_kernel.sum_called(
                np.where(uncalled, dosage, one_copy), self._included.view(np.uint8), called, ones
            )
        dosage_kernel.sum_called(dosage, self._included.view(np.uint8), called, copies)
        values = self._values(units, terms, row, called, copies, ones)
        if self._of_dosages is None:
            self._of_dosages = np.zeros(self._shape)
        dosage_kernel.add_dosages(dosage, one_copy, values, self._of_dosages)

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
    ) -> np.ndarray:
        """Note the block's frequencies, and lay its terms out by column, row and call."""
        people = np.where(called > 0, called, np.nan)
        self.called[units], self.copies[units] = called, copies / people
        values = np.zeros((self._shape[0], len(units), 4))
        resolved = terms.resolved((copies / people)[row], (ones / people)[row])
        # A dominant and a recessive row may share a variant.
        cells = (terms.column * np.int64(len(units)) + row)[:, None] * 4 + np.arange(4)
        np.add.at(values.reshape(-1), cells.ravel(), resolved.ravel())
        return values
