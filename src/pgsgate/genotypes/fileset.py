"""A cohort's genotype files as one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.genotypes.absent_people import with_everybody
from pgsgate.genotypes.batches.checks import refuse_repeats
from pgsgate.genotypes.batches.reader import Batches
from pgsgate.genotypes.batches.small import imputation_quality
from pgsgate.genotypes.paths import genotype_paths, open_file, with_companions
from pgsgate.genotypes.reader import Dosages, GenotypeFile, HardCalls, Wanted
from pgsgate.genotypes.samples import needs_families, with_families
from pgsgate.genotypes.sequenced.opening import as_sequenced
from pgsgate.io.files import StrPath
from pgsgate.io.id_lists import IdList, on_lists
from pgsgate.io.people_ids import are_among, find_rows
from pgsgate.parallel.workers import start_workers

_UNPACKED_CALLS = 1 << 22  # in a block that has to be rearranged


@dataclass(frozen=True, eq=False)
class Genotypes:
    """The people who are in every file, in the order of the first. Batches count as one file."""

    files: tuple[GenotypeFile, ...]
    ids: pd.Index
    # By file: the sample that each person is, or None where that is every sample in order.
    places: tuple[np.ndarray | None, ...]
    left_out: int = 0  # people whom only some of the files hold
    filtered: int = 0  # people whom `keep` or `remove` took out

    @property
    def knows_ref(self) -> bool:
        return all(file.knows_ref for file in self.files)

    @property
    def paths(self) -> list[Path]:
        return [path for file in self.files for path in file.paths]

    @property
    def inputs(self) -> list[Path]:
        """Each file and the companions beside it, none of which an output may replace."""
        return [found for path in self.paths for found in with_companions(path)]

    @property
    def male(self) -> np.ndarray:
        by_file = [self.by_person(n, file.samples.male) for n, file in enumerate(self.files)]
        return np.any(by_file, axis=0)

    def by_person(self, file: int, by_sample: np.ndarray) -> np.ndarray:
        """An array whose last axis is one file's samples, rearranged to follow `ids`."""
        place = self.places[file]
        return by_sample if place is None else by_sample.take(place, axis=-1)

    def included(self, file: int) -> np.ndarray:
        """Which of one file's samples are among `ids`."""
        place = self.places[file]
        included = np.full(len(self.files[file].samples.ids), place is None)
        if place is not None:
            included[place] = True
        return included

    def only(self, people: pd.Index) -> Genotypes:
        """The same files, for these people in this order."""
        if people.equals(self.ids):
            return self
        rows = find_rows(self.ids, people, self.files[0].path, "those asked for")
        if not len(rows) or rows.min() < 0 or np.bincount(rows).max() > 1:
            raise InputError(
                "The people to score must be some of those genotyped, each named once.",
                remedy="Compare their IDs, as text, with those of the genotypes.",
                file=self.files[0].path,
            )
        return self._take(rows)

    def find(self, wanted: Wanted | None) -> pd.DataFrame:
        """The readers' columns, and `file`, the number of the file that holds the row."""
        found = [file.find(wanted).assign(file=n) for n, file in enumerate(self.files)]
        refuse_repeats(self.files, found)
        return pd.concat(found, ignore_index=True)

    def imputation_quality(self, variants: pd.DataFrame) -> np.ndarray:
        quality = np.full(len(variants), np.nan)
        for number, rows in _by_file(variants):
            quality[rows] = imputation_quality(self.files[number], variants.iloc[rows])
        return quality

    def read(
        self, variants: pd.DataFrame, *, heterozygous: bool = False
    ) -> Iterator[HardCalls | Dosages]:
        """As `GenotypeFile.read`, with samples that follow `ids`.

        `block.dosages(len(ids)).dosage` is a float32 matrix for either kind of block.
        """
        for number, rows in _by_file(variants):
            for block in self.files[number].read(variants.iloc[rows], heterozygous=heterozygous):
                if self.places[number] is None:
                    yield block
                else:
                    yield from self._rearranged(number, block)

    def _rearranged(self, file: int, block: HardCalls | Dosages) -> Iterator[Dosages]:
        samples = len(self.files[file].samples.ids)
        step = max(_UNPACKED_CALLS // samples, 1)
        for first in range(0, len(block), step):
            part = block[first : first + step].dosages(samples)
            one_copy = part.heterozygous
            yield Dosages(
                self.by_person(file, part.dosage),
                None if one_copy is None else self.by_person(file, one_copy),
            )

    def _take(self, rows: np.ndarray) -> Genotypes:
        places = tuple(rows if place is None else place[rows] for place in self.places)
        return replace(self, ids=self.ids[rows], places=places)


def _by_file(variants: pd.DataFrame) -> Iterator[tuple[int, slice]]:
    """Each run of rows that lie in one file, and that file's number."""
    file = variants["file"].to_numpy()
    starts = np.flatnonzero(np.diff(file, prepend=-1, append=-1))
    return ((file[first], slice(first, last)) for first, last in pairwise(starts))


def open_genotypes(
    patterns: StrPath | Iterable[StrPath],
    *,
    keep: IdList | None = None,
    remove: IdList | None = None,
    variants_only: bool = False,
    fasta: StrPath | None = None,
    threads: int | None = None,
    optional: Collection[Path] = (),
) -> Genotypes:
    """Open files, PLINK prefixes or globs. `keep` and `remove` are IDs, or files that list them.

    People whom one of the `optional` files lacks have no calls there, and are not left out.
    """
    files: list[GenotypeFile] = []
    paths = [path.absolute() for path in genotype_paths(patterns)]
    genome = None if fasta is None else Path(fasta).absolute()

    def opened(_: None, path: Path) -> GenotypeFile:
        return as_sequenced(open_file(path), variants_only=variants_only, fasta=genome)

    with start_workers(None, threads=threads) as run:
        for file in run(opened, paths):
            file.threads = threads
            if files and file.samples.ids.equals(files[0].samples.ids):
                file.samples = replace(file.samples, ids=files[0].samples.ids)  # one copy in memory
            files.append(file)
    if needs_families(files):
        for file in files:
            file.samples = with_families(file.samples)
    files = with_everybody(files, optional) if _share_somebody(files) else [Batches(files, threads)]
    genotypes = _in_every_file(files)
    for listed, kept in ((remove, False), (keep, True)):
        if listed is not None:
            genotypes = _filtered(genotypes, listed, kept)
    return genotypes


def _share_somebody(files: list[GenotypeFile]) -> bool:
    """Whether the files are parts of one genome, and not batches of people."""
    common = first = files[0].samples.ids
    for file in files:
        if (
            file.samples.ids is not first
            and (common := common[are_among(common, file.samples.ids)]).empty
        ):
            if len(first) > 1 and file.first_chromosome() != files[0].first_chromosome():
                find_rows(file.samples.ids, first, file.path, "the first file's")  # if respelled
            return False
    return True


def _in_every_file(files: list[GenotypeFile]) -> Genotypes:
    ids = anywhere = files[0].samples.ids
    places: list[np.ndarray | None] = []
    everywhere = np.ones(len(ids), bool)
    for file in files:
        if file.samples.ids is ids:
            places.append(None)
            continue
        places.append(place := find_rows(file.samples.ids, ids, file.path, "the first file's"))
        everywhere &= place >= 0
        if (place >= 0).sum() < len(file.samples.ids):
            anywhere = anywhere.union(file.samples.ids, sort=False)
    genotypes = Genotypes(tuple(files), ids, tuple(places), len(anywhere) - int(everywhere.sum()))
    return genotypes if everywhere.all() else genotypes._take(np.flatnonzero(everywhere))


def _filtered(genotypes: Genotypes, listed: IdList, kept: bool) -> Genotypes:
    named = on_lists(listed, genotypes.ids, "the genotypes'")
    rows = np.flatnonzero(named == kept)
    if not len(rows):
        raise InputError(
            "No genotyped person is on the keep list." if kept else "The list removes everybody.",
            remedy="List one sample ID a line, written as in the genotypes.",
            file=listed,
        )
    if len(rows) == len(named):
        return genotypes
    return replace(genotypes._take(rows), filtered=genotypes.filtered + len(named) - len(rows))
