"""Reading a cohort's genotypes into `GenotypeMatrix`es."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pgsgate.genotypes.cohort import Genotypes
from pgsgate.genotypes.reader import HardCalls
from pgsgate.parallel.workers import start_workers
from pgsgate.training import kernels
from pgsgate.training.matrix import STEPS, DosageMatrix, GenotypeMatrix, PackedMatrix, padded

Result = TypeVar("Result")

_CHUNK = 256  # variants: enough to repay the tables that the kernels build for each person


@dataclass(frozen=True, eq=False)
class Source:
    """`variants` are always rows of `genotypes.find`'s result."""

    genotypes: Genotypes
    threads: int | None = None

    def positions(self, people: pd.Index) -> np.ndarray:
        return self.genotypes.ids.get_indexer(people)

    def spread(self, people: pd.Index, values: np.ndarray) -> np.ndarray:
        """Rows of `values` at their people's places in the files, and zeros for everyone else."""
        everyone = np.zeros((len(self.genotypes.ids), *values.shape[1:]), values.dtype)
        everyone[self.positions(people)] = values
        return everyone

    def scan(
        self,
        variants: pd.DataFrame,
        work: Callable[[GenotypeMatrix], Result],
        chunk: int = _CHUNK,
    ) -> Iterator[Result]:
        """`work` on each run of `variants`, for everyone in the files. Results are in order."""
        runs = (variants.iloc[at : at + chunk] for at in range(0, len(variants), chunk))
        with threadpool_limits(1), start_workers(self, threads=self.threads) as each:
            yield from each(lambda source, run: work(source._read(run, None)), runs)

    def read(self, variants: pd.DataFrame, people: pd.Index) -> GenotypeMatrix:
        """Rows and people in the order given."""
        return self._read(variants, self.positions(people))

    def _read(self, variants: pd.DataFrame, chosen: np.ndarray | None) -> GenotypeMatrix:
        people = len(self.genotypes.ids) if chosen is None else len(chosen)
        order = np.argsort(variants.index.to_numpy(), kind="stable")
        matrix: GenotypeMatrix = PackedMatrix.empty(len(variants), people)
        done = 0
        for block in self.genotypes.read(variants.iloc[order]):
            if isinstance(block, HardCalls):
                found: GenotypeMatrix = _packed(block, chosen, people)
            else:
                found = _dosages(block.dosage if chosen is None else block.dosage[:, chosen])
            if len(found) == len(variants) and variants.index.is_monotonic_increasing:
                return found
            if type(found) is not type(matrix):
                matrix, found = _as_dosages(matrix), _as_dosages(found)
            matrix.codes[order[done : done + len(found)]] = found.codes
            done += len(found)
        return matrix


def _packed(block: HardCalls, chosen: np.ndarray | None, people: int) -> PackedMatrix:
    matrix = PackedMatrix.empty(len(block.packed), people)
    packed = np.ascontiguousarray(block.packed)
    if chosen is not None:
        slots = np.pad(chosen, (0, padded(people) - people)).astype(np.uint32)
        kernels.gather(packed, slots, matrix.codes)
        packed = matrix.codes
    kernels.recode(packed, np.array(block.copies).astype(np.uint8) & 3, matrix.codes)
    return matrix


def _dosages(dosage: np.ndarray) -> GenotypeMatrix:
    """Packed if every call is whole, as those of a VCF's GT are."""
    steps = DosageMatrix.encode(dosage)
    missing, people = steps == 255, steps.shape[1]
    whole = steps // STEPS + missing
    if ((whole * STEPS != steps) & ~missing).any():
        return DosageMatrix(steps, people)
    four = np.ascontiguousarray(np.pad(whole, [(0, 0), (0, padded(people) - people)])).view("<u4")
    return PackedMatrix((four | four >> 6 | four >> 12 | four >> 18).astype(np.uint8), people)


def _as_dosages(matrix: GenotypeMatrix) -> GenotypeMatrix:
    if isinstance(matrix, DosageMatrix):
        return matrix
    steps = np.zeros((len(matrix), matrix.people), np.uint8)
    for rows in matrix.tiles():
        if matrix.codes[rows].any():
            steps[rows] = DosageMatrix.encode(matrix[rows].unpack())
    return DosageMatrix(steps, matrix.people)
