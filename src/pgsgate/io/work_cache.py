"""Keep what a large job has worked out, for the next job that has the same inputs.

An entry is named by a SHA-256 of those inputs and of pgsgate's own code, and ends in a SHA-256 of
that name and its content. Any that is missing, damaged or misnamed is worked out again. It holds
Arrow tables, and no code. Nothing about a person may be given to it.
"""

import hashlib
import io
import json
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from pgsgate import __version__
from pgsgate.core.errors import InputError
from pgsgate.core.public import BACKGROUND
from pgsgate.io.cache import cache_folder
from pgsgate.io.files import file_digest
from pgsgate.io.spill import is_blank

T = TypeVar("T")
Entry = tuple[Any, list[pd.DataFrame]]  # anything that JSON can hold, and tables

FEWEST_ROWS = 20_000  # of a model; a smaller one is worked out about as soon as it is read back
_SIZE, _USUAL_MB = "PGSGATE_CACHE_MB", "2000"
_DIGEST_BYTES = 32


def remembered(
    inputs: Sequence[object],
    work: Callable[[], T],
    to_entry: Callable[[T], Entry | None],
    from_entry: Callable[..., T],
) -> T:
    """The result of `work`, which must follow from `inputs` alone.

    A Path among them stands for the file's content. `to_entry` gives None for a result that is not
    to be kept.
    """
    if not (limit := _limit()):
        return work()
    try:
        before, outline = _versions(inputs), _outline(inputs)
        folder = cache_folder() / "work"
        # Unless an entry is of inputs like these, their digest can wait until the work is done.
        key = _key(inputs) if any(folder.glob(f"{outline}*")) else None
    except (OSError, RuntimeError):  # no home folder, or a file that `work` will complain of
        return work()
    if key and (entry := _read(folder / (outline + key))):
        return from_entry(*entry)

    def keep(entry: Entry) -> None:
        with suppress(OSError):  # a cache that cannot be written is no error
            path, tables = folder / (outline + (key or _key(inputs))), _as_tables(*entry)
            if _versions(inputs) == before and sum(table.nbytes for table in tables) < limit:
                _write(path, tables)
                _trim(folder, limit)

    result = work()
    if entry := to_entry(result):
        threading.Thread(target=keep, args=[entry], name=BACKGROUND).start()
    return result


def _limit() -> int:
    if not (text := os.environ.get(_SIZE) or _USUAL_MB).isdecimal():
        remedy = "Give a whole number of megabytes, or 0 to keep nothing."
        raise InputError(f"{_SIZE} is {text!r}, which is not a size.", remedy=remedy)
    return int(text) * 10**6


def _versions(inputs: Sequence[object]) -> list[tuple[int, ...]]:
    """To tell whether a file was changed between its digest and its reading."""
    found = [each.stat() for each in inputs if isinstance(each, Path)]
    return [(status.st_ino, status.st_size, status.st_ctime_ns) for status in found]


@cache
def _code_digest() -> str:
    """Of the source too, whose changes are told as Python tells them: by size and time."""
    versions = __version__, np.__version__, pd.__version__, pa.__version__
    digest = hashlib.sha256(" ".join(versions).encode())
    for folder, below, names in os.walk(Path(__file__).parents[1]):
        below[:] = sorted(set(below) - {"__pycache__"})
        for name in sorted(names):
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116
            digest.update(f"{name} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()


def _outline(inputs: Sequence[object]) -> str:
    """The start of an entry's name, which needs only the sizes of files and tables."""

    def size(each: Path | pd.DataFrame) -> int:
        return each.stat().st_size if isinstance(each, Path) else len(each)

    text = json.dumps([_code_digest(), inputs], default=size)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _key(inputs: Sequence[object]) -> str:
    plain = [
        file_digest(each) if isinstance(each, Path) else each
        for each in inputs
        if not isinstance(each, pd.DataFrame)
    ]
    stream = _Digested(_code_digest())
    stream.add(_as_tables(plain, [each for each in inputs if isinstance(each, pd.DataFrame)]))
    return stream.digest.hexdigest()


def _as_tables(plain: Any, frames: list[pd.DataFrame]) -> list[pa.Table]:
    tables = [pa.table({"json": [json.dumps(plain)]})]
    for frame in frames:
        tables.append(pa.table({name: _as_arrow(c) for name, c in frame.items()}).combine_chunks())
    return tables


def _as_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """NaN stays a number, so that it is read back without a copy. A blank column takes no bytes."""
    if column.dtype.kind != "f":
        return pa.array(column)
    return pa.nulls(len(column)) if is_blank(column.to_numpy()) else pa.array(column.to_numpy())


def _as_frame(table: pa.Table) -> pd.DataFrame:
    for place, column in enumerate(table.schema):
        if column.type == pa.null():
            table = table.set_column(place, column.name, pa.array(np.full(len(table), np.nan)))
    return table.to_pandas(split_blocks=True, use_threads=False)


class _Digested(io.RawIOBase):
    """Takes a digest of what is written, and passes it on to `file`."""

    def __init__(self, start: str, file: IO[bytes] | None = None) -> None:
        self.digest, self._file = hashlib.sha256(start.encode()), file

    def add(self, tables: list[pa.Table]) -> None:
        for table in tables:
            with pa.ipc.new_stream(pa.PythonFile(self, "w"), table.schema) as writer:
                writer.write_table(table)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self._file.write(data) if self._file else len(data)


def _read(path: Path) -> Entry | None:
    try:
        # Read and not mapped, so that what is used is what was checked.
        with pa.OSFile(str(path)) as file:
            content, stated = file.read_buffer(max(file.size() - _DIGEST_BYTES, 0)), file.read()
    except OSError:
        return None
    stream = _Digested(path.name)
    stream.write(content)
    if stream.digest.digest() != stated:
        return None
    with suppress(OSError):
        os.utime(path)
    reader, tables = pa.BufferReader(content), []
    while reader.tell() < content.size:
        tables.append(pa.ipc.open_stream(reader).read_all())
    return json.loads(tables[0]["json"][0].as_py()), [*map(_as_frame, tables[1:])]


def _write(path: Path, tables: list[pa.Table]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with Path(scratch, path.name).open("wb") as file:
            stream = _Digested(path.name, file)
            stream.add(tables)
            file.write(stream.digest.digest())
        Path(file.name).replace(path)


def _trim(folder: Path, limit: int) -> None:
    """Remove what was used longest ago, with any file that a killed job left half written."""
    files = []
    for path in folder.rglob("?" * 2 * _DIGEST_BYTES + "*"):
        with suppress(OSError):  # another job may be trimming too
            files.append(((status := path.stat()).st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if (limit := limit - size) < 0:
            path.unlink(missing_ok=True)
