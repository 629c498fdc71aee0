"""Files whose lack of some people is no reason to leave them out, as Y's of the women."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.genome import Y
from pgsgate.genotypes.reader import BLOCK_DOSAGES, Dosages, FileSamples, GenotypeFile, Wanted
from pgsgate.io.people_ids import are_among, find_rows


def with_everybody(files: list[GenotypeFile], optional: Collection[Path]) -> list[GenotypeFile]:
    """The same parts of a genome, with Y's and the `optional` widened to the others' people."""
    if all(file.samples.ids is files[0].samples.ids for file in files):
        return files
    whole = [file for file in files if file.path not in optional and file.first_chromosome() != Y]
    return [f if f in whole or not whole else _Widened(f, whole[0].samples.ids) for f in files]


class _Widened(GenotypeFile):
    """People whom the file lacks have no calls."""

    def __init__(self, file: GenotypeFile, people: pd.Index) -> None:
        self._file, self.path, own = file, file.path, file.samples
        self.knows_ref, self.variants_only = file.knows_ref, file.variants_only
        ids = people.append(own.ids[~are_among(own.ids, people)])
        self._place = find_rows(own.ids, people, file.path, "the other files'")
        self._place = np.append(self._place, own.ids.get_indexer(ids[len(people) :]))
        self.samples = FileSamples(ids, own.male[self._place] & (self._place >= 0))

    def first_chromosome(self) -> int:
        return self._file.first_chromosome()

    def find(self, wanted: Wanted | None) -> pd.DataFrame:
        self._file.threads = self.threads
        return self._file.find(wanted)

    def imputation_quality(self, variants: pd.DataFrame) -> np.ndarray:
        return self._file.imputation_quality(variants)

    def read(self, variants: pd.DataFrame, *, heterozygous: bool = False) -> Iterator[Dosages]:
        step = max(BLOCK_DOSAGES // len(self._place), 1)
        for block in self._file.read(variants, heterozygous=heterozygous):
            for first in range(0, len(block), step):
                part = block[first : first + step].dosages(len(self._file.samples.ids))
                one_copy = None if part.heterozygous is None else self._spread(part.heterozygous)
                yield Dosages(self._spread(part.dosage), one_copy)

    def _spread(self, by_sample: np.ndarray) -> np.ndarray:
        by_person = by_sample.take(self._place, axis=1)
        by_person[:, self._place < 0] = np.nan
        return by_person
