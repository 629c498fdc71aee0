"""The least that a scoring job could take with our libraries: each unavoidable step, done bare.

Nothing is checked, matched or spelled out, and every step but the imports uses all the threads.
"""

import gzip
import mmap
import os
import struct
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import deflate
import numpy as np
from pyarrow import csv

from benchmarks.timing import timed
from pgsgate.genotypes.spans import rows_per_block
from pgsgate.io.text.stream import gzip_member
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.packed import PackedSums, count_codes, sample_mask

_PIECE = 1 << 20
_IMPORTS = (
    "import gc, os, sys; gc.disable(); sys.modules['hypothesis'] = None; "
    "import click, numba, pandas, pandera.pandas, pyarrow.compute, pyarrow.csv, pydantic.main; "
    "os._exit(0)"
)


def import_seconds() -> float:
    return timed(sys.executable, "-c", _IMPORTS, repeats=3).seconds


def text_seconds(weights: list[Path], fates: Path, threads: int) -> float:
    """Arrow parses the weights, and ISA-L compresses the text of their fates."""

    def parse(path: Path) -> None:
        with path.open("rb") as file:
            comments = next(n for n, line in enumerate(file) if not line.startswith(b"#"))
        options = csv.ReadOptions(skip_rows=comments, use_threads=len(weights) == 1)
        csv.read_csv(path, options, csv.ParseOptions(delimiter="\t"))

    seconds = _on_threads(parse, weights, threads)
    with gzip.open(fates) as file:
        while pieces := [piece for _ in range(64) if (piece := file.read(_PIECE))]:
            seconds += _on_threads(gzip_member, pieces, threads)
    return seconds


def summing_seconds(bed: Path, people: int, variants: int, scores: int, threads: int) -> float:
    """Our kernels on a block of the file that is already in memory, scaled to all its variants."""
    width = -(-people // 4)
    rows, repeats = min(rows_per_block(width), variants), 8
    block = np.fromfile(bed, np.uint8, rows * width, offset=3).reshape(rows, width)
    values = BlockValues.of(np.random.default_rng(0).normal(size=(scores, rows, 4)))
    mask = sample_mask(np.ones(people, bool))

    def add(sums: PackedSums) -> None:
        for _ in range(repeats):
            count_codes(block, mask)
            sums.add_terms(block, values)

    sums = [PackedSums(scores, people) for _ in range(threads)]
    seconds = min(_on_threads(add, sums, threads) for _ in range(2))
    return seconds * variants / (rows * repeats * threads)


def reading_seconds(path: Path, threads: int) -> float:
    """Reading the genotypes once, and inflating them if they are compressed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if path.suffix == ".bgen":
            work = partial(_inflate, data, deflate.zlib_decompress, list(_bgen_blocks(data)))
        elif path.suffix == ".gz":
            work = partial(_inflate, data, deflate.deflate_decompress, list(_bgzf_blocks(data)))
        else:
            work = partial(_read, file.fileno(), len(data))
        return _on_threads(partial(work, threads), range(threads), threads)


def _on_threads(work: Callable, items: Iterable, threads: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, items))
    return time.perf_counter() - start


def evict(path: Path) -> None:
    """Drop a file from the page cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _read(descriptor: int, size: int, threads: int, thread: int) -> None:
    buffer = bytearray(_PIECE)
    for start in range(size * thread // threads, size * (thread + 1) // threads, _PIECE):
        os.preadv(descriptor, [buffer], start)


def _inflate(data: mmap.mmap, inflate, blocks: list, threads: int, thread: int) -> None:
    for start, end, size in blocks[thread::threads]:
        inflate(data[start:end], size)


def _bgen_blocks(data: mmap.mmap) -> Iterator[tuple[int, int, int]]:
    at = 4 + struct.unpack_from("<I", data)[0]
    while at < len(data):
        for _name in range(3):
            at += 2 + struct.unpack_from("<H", data, at)[0]
        at += 6
        for _allele in range(2):
            at += 4 + struct.unpack_from("<I", data, at)[0]
        stored, size = struct.unpack_from("<II", data, at)
        yield at + 8, at + 4 + stored, size
        at += 4 + stored


def _bgzf_blocks(data: mmap.mmap) -> Iterator[tuple[int, int, int]]:
    at = 0
    while at < len(data):
        end = at + struct.unpack_from("<H", data, at + 16)[0] + 1
        if size := struct.unpack_from("<I", data, end - 4)[0]:
            yield at + 18, end - 8, size
        at = end
