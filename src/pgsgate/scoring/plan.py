"""Cut a job into chunks, and add up their sums.

The cut depends on the job alone, and sums are added in chunk order, so the result is the same to
the last bit on any number of threads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import iadd

import numpy as np
import pandas as pd

from pgsgate.genotypes.fileset import Genotypes
from pgsgate.genotypes.reader import GenotypeFile
from pgsgate.parallel.shared_work import SharedWork
from pgsgate.parallel.workers import Progress, Run
from pgsgate.scoring.chunk import ACROSS_FILES, Chunk, Read, hold_chunk, score_chunk
from pgsgate.scoring.column_sums import ColumnSums
from pgsgate.scoring.kept_calls import Keep, KeptBlock
from pgsgate.scoring.split_sites import Site
from pgsgate.scoring.term_runs import TermRuns
from pgsgate.scoring.terms import Terms

_MOST_VARIANTS, _MOST_TERMS = 1 << 15, 1 << 20  # in a chunk
_HELD_BYTES = 1 << 26  # of calls, in a chunk that is summed later
_FEWEST_CHUNKS = 16  # of a file, unless that would make them very small


@dataclass(frozen=True, eq=False)
class Job:
    """A unit is something with calls: first the rows of `variants` and then `sites`."""

    variants: pd.DataFrame
    sites: Sequence[Site]
    units: np.ndarray  # those to read, ascending
    terms: TermRuns
    columns: int
    keep: Keep | None = None  # the units whose calls are set aside
    # Given where the sums are too large for each chunk to have its own. Threads then share them.
    shared: SharedWork | None = None


@dataclass(eq=False)
class Sums:
    sums: np.ndarray  # (columns, people)
    called: np.ndarray  # by unit: the people with a call
    copies: np.ndarray  # by unit: their mean copies; NaN if there are none, or it was not read
    kept: list[KeptBlock] = field(default_factory=list)


def run_job(job: Job, genotypes: Genotypes, run: Run, progress: Progress | None = None) -> Sums:
    units = len(job.variants) + len(job.sites)
    total = Sums(
        np.zeros((job.columns, len(genotypes.ids))),
        np.zeros(units, np.int64),
        np.full(units, np.nan),
    )
    waiting = np.zeros(units, bool)
    waiting[job.units] = True
    done = 0
    for read in (_sum_in_place if job.shared else _sum_by_chunk)(job, genotypes, run, total):
        total.called[read.units], total.copies[read.units] = read.called, read.copies
        total.kept.extend(read.kept)
        done += int(waiting[read.units].sum())
        waiting[read.units] = False
        if progress:
            progress(done, len(job.units))
    return total


def _sum_by_chunk(job: Job, genotypes: Genotypes, run: Run, total: Sums) -> Iterator[Read]:
    for columns, read, sums in run(score_chunk, _chunks(job, genotypes)):
        for place, column in enumerate(columns):
            total.sums[column] += sums[place]
        del sums
        yield read


def _sum_in_place(job: Job, genotypes: Genotypes, run: Run, total: Sums) -> Iterator[Read]:
    """The threads read ahead, and all add to one set of sums while the files' samples are alike."""

    def samples(held: tuple[int, Read, object]) -> tuple[int, bytes | None]:
        if held[0] == ACROSS_FILES:
            return len(genotypes.ids), None
        place = genotypes.places[held[0]]
        return len(genotypes.files[held[0]].samples.ids), None if place is None else place.tobytes()

    runs = groupby(run(hold_chunk, _chunks(job, genotypes)), samples)
    for number, ((count, _), alike) in enumerate(runs):
        sums = ColumnSums(job.columns, count, job.shared)
        for file, read, blocks in alike:  # noqa: B007
            while blocks:
                sums.add(*blocks.pop(0))
            yield read
        by_sample = sums.finish()
        by_person = by_sample[:, : len(genotypes.ids)]
        for column, own in enumerate(by_sample) if file != ACROSS_FILES else ():
            by_person[column] = genotypes.by_person(file, own)
        total.sums = iadd(total.sums, by_person) if number else by_person


def _chunks(job: Job, genotypes: Genotypes) -> Iterator[Chunk]:
    chunk_of, files = _assign(job, genotypes)
    bounds = np.arange(len(files) + 1)
    units = job.units[np.argsort(chunk_of[job.units], kind="stable")]
    unit_starts = chunk_of[units].searchsorted(bounds)
    for n, file in enumerate(files):
        own = units[unit_starts[n] : unit_starts[n + 1]]
        if len(own):
            yield _chunk(job, file, own, job.terms.of(own))


def _assign(job: Job, genotypes: Genotypes) -> tuple[np.ndarray, list[int]]:
    """The chunk of each unit, and the file of each chunk. A site goes with its first variant."""
    file = job.variants["file"].to_numpy()
    anchors = np.array([site[0][0] for site in job.sites], np.int64)
    needed = np.zeros(len(file), bool)
    needed[job.units[job.units < len(file)]] = needed[anchors] = True
    chunk_of = np.full(len(file), -1)
    files: list[int] = []
    density = len(job.terms) / max(len(job.units), 1)
    for number, source in enumerate(genotypes.files):
        rows = np.flatnonzero(needed & (file == number))
        size = _chunk_size(source, len(rows), density, is_held=job.shared is not None)
        chunk_of[rows] = len(files) + np.arange(len(rows)) // size
        files += [number] * -(-len(rows) // size)
    across = np.array([len({file[row] for row, _ in site}) > 1 for site in job.sites], bool)
    # These hold rows of one file until they reach the next, so few go together.
    size = max((1 << 24) // len(genotypes.ids), 1)
    site_chunks = np.where(across, len(files) + (across.cumsum() - 1) // size, chunk_of[anchors])
    files += [ACROSS_FILES] * -(-int(across.sum()) // size)
    return np.concatenate([chunk_of, site_chunks]), files


def _chunk_size(
    file: GenotypeFile, variants: int, terms_per_variant: float, *, is_held: bool
) -> int:
    samples = len(file.samples.ids)
    most = min(_MOST_VARIANTS, max(int(_MOST_TERMS / max(terms_per_variant, 1)), 8))
    if is_held:
        # Only calls that stay packed are read so fast. A dosage takes 16 times the room.
        calls = 4 * _HELD_BYTES if file.calls_per_chunk >= 1 << 30 else _HELD_BYTES // 4
        return min(max(calls // samples, 8), most) // 8 * 8
    usual = file.calls_per_chunk // samples
    # Each column costs a pass over the people for each chunk, which enough variants must repay.
    smallest = max(usual // 16, 12 * min(round(terms_per_variant), 100), 8)
    return min(max(min(usual, variants // _FEWEST_CHUNKS), smallest), most) // 8 * 8


def _chunk(job: Job, file: int, own: np.ndarray, terms: Terms) -> Chunk:
    is_site = own >= len(job.variants)
    sites = [job.sites[n] for n in own[is_site] - len(job.variants)]
    rows = own[~is_site]
    if sites:
        rows = np.union1d(rows, [row for site in sites for row, _ in site])
    units = np.concatenate([rows, own[is_site]])
    present = np.bincount(terms.column, minlength=job.columns) > 0
    return Chunk(
        file=file,
        # Sliced first, because Arrow joins all the pieces of a column before it takes from it.
        variants=job.variants.iloc[rows[0] : rows[-1] + 1].take(rows - rows[0]),
        sites=[tuple((int(rows.searchsorted(row)), alt) for row, alt in site) for site in sites],
        terms=replace(
            terms, unit=units.searchsorted(terms.unit), column=(present.cumsum() - 1)[terms.column]
        ),
        columns=np.flatnonzero(present),
        units=units,
        keep=job.keep,
    )
