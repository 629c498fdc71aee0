"""The one pass over the genotypes that placing people takes.

Every term is a whole number, or one over a power of two, so every sum is exact. A person's sums
are then the same in any batch, in any order of variants and on any number of threads.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.ancestry.dosage_loss import lost_variance
from pgsgate.ancestry.kernels import COLUMNS, add_missing
from pgsgate.ancestry.whole_sums import LARGEST, PairedValues, WholeSums
from pgsgate.genotypes.errors import reading
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.genotypes.reader import Dosages, HardCalls
from pgsgate.parallel.workers import Compute, checkpoint, start_workers
from pgsgate.scoring.dosage_kernel import add_dosages
from pgsgate.scoring.split_sites import Block, Site, SiteAssembler
from pgsgate.validators.harmonization.result import Harmonization

_TILE = 16_000  # people whose sums one thread adds to at a time
_CHUNK_CALLS, _CHUNK_VARIANTS = 1 << 27, 1024
_DOSAGE_STEPS = np.float32(1024)  # in one copy


@dataclass(frozen=True, eq=False)
class _Tile:
    people: slice
    of_calls: WholeSums
    lock: threading.Lock


class AxisSums:
    """By person: `values` summed over their calls, and `if_missing` over their missing calls.

    `values` has shape (axes, rows, 3), for 0, 1 and 2 copies of each row's effect allele.
    `if_missing` is int32, shape (rows, columns). Rows that are not matched add to neither.
    """

    def __init__(self, values: np.ndarray, if_missing: np.ndarray, people: int) -> None:
        self._values = np.pad(values, [(0, 0), (0, 0), (0, 1)])  # a missing call adds nothing
        self._if_missing = np.pad(if_missing, [(0, 0), (0, COLUMNS - if_missing.shape[1])])
        self._people = people
        self._tile_bytes = -(-min(people, _TILE) // 32) * 8
        self._chunk = int(np.clip(_CHUNK_CALLS // people, 8, _CHUNK_VARIANTS))
        self._chunk = min(self._chunk, int(LARGEST // np.abs(values).max()))
        self._of_thread = threading.local()
        self._called = np.zeros((len(values), people))
        self.lost_variance = np.zeros(people)
        self._tiles = [
            _Tile(
                slice(first, first + 4 * self._tile_bytes),
                WholeSums(self._called[:, first : first + _TILE], self._tile_bytes),
                threading.Lock(),
            )
            for first in range(0, people, _TILE)
        ]
        self._missing = np.zeros((self._tiles[-1].people.stop, COLUMNS), np.int32)

    def of(
        self, genotypes: Genotypes, variants: pd.DataFrame, match: Harmonization, compute: Compute
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shapes (people, axes) and (people, columns or more). It can be called once."""
        size = self._chunk
        rows = np.flatnonzero(match.scored)
        rows = rows[np.argsort(match.variant[rows], kind="stable")]
        split = np.isin(rows, match.rivals.row)
        chunks = [
            (some[first : first + size], read)
            for some, read in ((rows[~split], _plain_calls), (rows[split], _split_calls))
            for first in range(0, len(some), size)
        ]

        def add(_: None, number: int) -> None:
            rows, read = chunks[number]
            with reading(genotypes.files[variants["file"].iloc[match.variant[rows[0]]]].path):
                self._add(rows, read(genotypes, variants, match, rows))

        with start_workers(None, threads=compute.threads) as run:
            for done, _ in enumerate(run(add, range(len(chunks))), 1):
                if compute.progress:
                    compute.progress(done, len(chunks))
        while self._tiles:
            self._tiles.pop().of_calls.carry()
        return self._called.T, self._missing[: self._people]

    def _add(
        self, rows: np.ndarray, blocks: Iterator[tuple[np.ndarray, np.ndarray, Block]]
    ) -> None:
        """Each block comes with its places in `rows`, and whether it counts their effect allele."""
        if not hasattr(own := self._of_thread, "packed"):  # Fresh memory is slow to fill.
            own.packed = np.zeros((len(self._tiles), self._chunk, self._tile_bytes), np.uint8)
        packed = own.packed[:, : len(rows)]
        by_code = np.zeros((len(self._values), len(rows), 4))
        missing_code, of_dosages, lost = np.full(len(rows), 3, np.uint8), None, np.zeros(1)
        for places, counts_effect, block in blocks:
            checkpoint()
            values = self._values[:, rows[places]]
            values = np.where(counts_effect[:, None], values, values[:, :, [2, 1, 0, 3]])
            if isinstance(block, HardCalls):
                by_code[:, places] = values[:, :, list(block.copies)]
                missing_code[places], codes = block.copies.index(-1), block.packed
            else:
                dosage = np.rint(block.dosage * _DOSAGE_STEPS) / _DOSAGE_STEPS
                if dosage.shape != (len(places), self._people):
                    raise ValueError("The dosages do not fit the samples.")
                of_dosages = np.zeros_like(self._called) if of_dosages is None else of_dosages
                add_dosages(
                    dosage, Dosages(dosage).one_copy(), np.ascontiguousarray(values), of_dosages
                )
                lost = lost + np.nansum(lost_variance(dosage), axis=0, dtype=float)
                both_bits = np.isnan(dosage) * np.uint16(0x0101)
                codes = np.packbits(both_bits.view(np.uint8), axis=1, bitorder="little")
            for number, theirs in enumerate(packed):
                part = codes[:, number * self._tile_bytes :][:, : self._tile_bytes]
                theirs[places, : part.shape[1]] = part
        if_missing, paired = self._if_missing[rows], PairedValues.of(by_code)
        for tile, theirs in zip(self._tiles, packed, strict=True):
            with tile.lock:
                tile.of_calls.add(theirs, paired)
                sums = self._missing[tile.people]
                add_missing(theirs.view(np.uint64), missing_code, if_missing, sums)
                if of_dosages is not None:
                    self._called[:, tile.people] += of_dosages[:, tile.people]
                    self.lost_variance[tile.people] += lost[tile.people]


def _plain_calls(
    genotypes: Genotypes, variants: pd.DataFrame, match: Harmonization, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, Block]]:
    first = 0
    for block in genotypes.read(variants.iloc[match.variant[rows]]):
        places = np.arange(first, first + len(block))
        yield places, match.counts_alt[rows[places]], block
        first += len(block)


def _split_calls(
    genotypes: Genotypes, variants: pd.DataFrame, match: Harmonization, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, Block]]:
    """Of multi-allelic sites, where the effect allele's copies follow from several records."""
    rivals = match.rivals
    needed = np.union1d(match.variant[rows], rivals.variant[np.isin(rivals.row, rows)])
    sites: list[Site] = []
    for row in rows:
        own = slice(*rivals.row.searchsorted([row, row + 1]))
        records = needed.searchsorted([match.variant[row], *rivals.variant[own]]).tolist()
        counted = [match.counts_alt[row], *rivals.counts_alt[own]]
        sites.append(tuple(zip(records, map(bool, counted), strict=True)))
    assembler, first = SiteAssembler(sites, len(genotypes.ids)), 0
    for block in genotypes.read(variants.iloc[needed]):
        for places, calls in assembler.completed(first, block):
            yield places, np.ones(len(places), bool), calls
        first += len(block)
