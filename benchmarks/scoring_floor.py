"""The least that scoring a file could take: reading it, and inflating it if it is compressed."""

import mmap
import os
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import deflate

_PIECE = 1 << 20


def floor_seconds(path: Path, threads: int) -> float:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if path.suffix == ".bgen":
            work = partial(_inflate, data, deflate.zlib_decompress, list(_bgen_blocks(data)))
        elif path.suffix == ".gz":
            work = partial(_inflate, data, deflate.deflate_decompress, list(_bgzf_blocks(data)))
        else:
            work = partial(_read, file.fileno(), len(data))
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(partial(work, threads), range(threads)))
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
