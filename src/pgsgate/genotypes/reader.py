"""The interface that every genotype format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pgsgate.core.genome import Build

BLOCK_DOSAGES, BLOCK_VARIANTS = 1 << 21, 1 << 14
MANY_PEOPLE = 100
STRAY = ' \xa0"'  # what typing, R and spreadsheets leave around a name or an allele

# One row for each ALT allele of a record, in file order, with a RangeIndex. Where records state
# their imputation quality, a further column `quality` holds it.
VARIANT_COLUMNS = {
    "record": "int64",  # where the reader finds the record again; means nothing to anyone else
    "allele": "int16",  # which of the record's alleles `alt` is; `ref` is 0
    "chrom": "int8",  # see core.genome
    "position": "int64",
    "id": "str",
    "ref": "str",  # upper case; the true reference allele only if the reader's `knows_ref`
    "alt": "str",  # the allele that `read` counts; "" where the file names none
}


def site_keys(chrom: np.ndarray | pd.Series, position: np.ndarray | pd.Series) -> np.ndarray:
    """One sortable int64 for each chromosome and position."""
    return np.asarray(chrom, np.int64) << 32 | np.asarray(position, np.int64)


def in_one_piece(variants: pd.DataFrame) -> pd.DataFrame:
    """Arrow joins all the pieces of a column each time that it takes from it."""
    text = {name: pa.chunked_array(variants[name]) for name in variants.select_dtypes("str")}
    return variants.assign(
        **{
            k: pd.array(v.combine_chunks(), dtype="str")
            for k, v in text.items()
            if v.num_chunks > 1
        }
    )


def as_r2(stated: np.ndarray | pd.Series) -> np.ndarray:
    """Estimates stray a little outside 0 to 1, and IMPUTE writes -1 where it has none."""
    r2 = np.asarray(stated, float).round(6)  # as it was written, though kept as float32
    return np.where(r2 == -1, np.nan, r2.clip(0, 1))


@dataclass(frozen=True, eq=False)
class Wanted:
    """The records to find: those at one of `sites` (sorted, unique keys) or with one of `ids`."""

    sites: np.ndarray
    ids: pd.Index
    # The rows of the weight tables that ask, for files that do not list every site's alleles.
    weights: tuple[pd.DataFrame, ...] = ()
    build: Build | None = None  # of their positions, and so the one stated for the genotypes

    def positions_on(self, chrom: int) -> np.ndarray:
        first, last = np.searchsorted(self.sites, [chrom << 32, chrom + 1 << 32])
        return self.sites[first:last] - (chrom << 32)


@dataclass(frozen=True, eq=False)
class FileSamples:
    ids: pd.Index  # text, as written or as FID_IID, unique, in file order
    male: np.ndarray  # bool; False where the file does not say
    families: pa.Array | None = None  # where the format has them, and they are not yet in `ids`
    has_family_in_id: bool = False


@dataclass(frozen=True, eq=False)
class HardCalls:
    """uint8, shape (variants, ceil(samples / 4)): two bits a sample, lowest bits first."""

    packed: np.ndarray
    # The copies of `alt` that codes 0 to 3 stand for; -1 is a missing call.
    copies: tuple[int, int, int, int]

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: slice) -> "HardCalls":
        return HardCalls(self.packed[rows], self.copies)

    def dosages(self, samples: int) -> "Dosages":
        by_code = np.array([np.nan if n < 0 else n for n in self.copies], np.float32)
        by_byte = by_code[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
        unpacked = by_byte.take(self.packed, axis=0).reshape(len(self), -1)
        return Dosages(np.ascontiguousarray(unpacked[:, :samples]))


@dataclass(frozen=True, eq=False)
class Dosages:
    """float32, shape (variants, samples): expected copies of `alt`, 0 to 2; NaN is missing.

    A haploid call counts 0 or 2.
    """

    dosage: np.ndarray
    # The chance of exactly one copy, same shape, where it was asked for and the file gives it.
    heterozygous: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.dosage)

    def __getitem__(self, rows: slice) -> "Dosages":
        one_copy = self.heterozygous
        return Dosages(self.dosage[rows], None if one_copy is None else one_copy[rows])

    def dosages(self, samples: int) -> "Dosages":
        return self

    def one_copy(self) -> np.ndarray:
        """`heterozygous`, or else the chance that a dosage implies between its nearest calls."""
        return 1 - np.abs(self.dosage - 1) if self.heterozygous is None else self.heterozygous


class DosageBuffer:
    """Room for one block of dosages, used again for the next."""

    def __init__(self, variants: int, samples: int, heterozygous: bool) -> None:
        self.rows = max(1, min(variants, BLOCK_VARIANTS, BLOCK_DOSAGES // samples))
        self.dosage = np.empty((self.rows, samples), np.float32)
        # Kernels take an array either way, and leave an empty one alone.
        self.heterozygous = np.empty((self.rows, samples * heterozygous), np.float32)

    def first(self, rows: int) -> Dosages:
        wanted = self.heterozygous.size > 0
        return Dosages(self.dosage[:rows], self.heterozygous[:rows] if wanted else None)


@dataclass(frozen=True, eq=False)
class RareCalls:
    """Each variant's usual call, and the samples that have another.

    A call is 0 to 2 copies of `alt`, or 3 if missing, which the usual one never is.
    """

    usual: np.ndarray
    ends: np.ndarray  # variant v has the entries from ends[v] up to ends[v + 1]
    entries: np.ndarray  # int32: sample << 2 | call, with no sample twice


class GenotypeFile(ABC):
    """Picklable, and `read` may be called from several threads at once."""

    path: Path
    samples: FileSamples
    knows_ref: bool = False
    variants_only: bool = False  # declared so: a site that is not listed is homozygous reference
    threads: int | None = None  # for `find`; None is every core
    # Samples times variants that repay one call of `read`: some tens of milliseconds of work.
    calls_per_chunk: int = 1 << 24

    @property
    def paths(self) -> list[Path]:
        """Of all the files that it stands for."""
        return [self.path]

    @property
    def is_of_many(self) -> bool:
        """Whether its list of variants may be cached: that of a few people shows their alleles."""
        return len(self.paths) == 1 and len(self.samples.ids) >= MANY_PEOPLE

    @abstractmethod
    def find(self, wanted: Wanted | None) -> pd.DataFrame:
        """`VARIANT_COLUMNS` for the wanted records, or for all. Memory follows the result."""

    def first_chromosome(self) -> int:
        """The first record's, or 0: which chromosome a file is for if `find` found nothing."""
        return 0

    def imputation_quality(self, variants: pd.DataFrame) -> np.ndarray:
        """For some rows of `find`'s result, the r² that the file states; NaN where it has none."""
        return as_r2(
            variants["quality"] if "quality" in variants else np.full(len(variants), np.nan)
        )

    def read_rare(self, variants: pd.DataFrame) -> Iterator[tuple[np.ndarray, RareCalls]]:
        """Those of `variants` that the file stores as short lists: their rows, and their calls."""
        return iter(())

    @abstractmethod
    def read(
        self, variants: pd.DataFrame, *, heterozygous: bool = False
    ) -> Iterator[HardCalls | Dosages]:
        """Blocks of bounded size that cover some rows of `find`'s result, in order.

        A block's memory may be reused for the next one.
        """
