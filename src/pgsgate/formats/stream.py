"""A text file, plain or compressed, in blocks of whole lines and within safe limits."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath, whole_file

MAX_LINE = 16 << 20
# Real tables shrink 3 to 100 times. Below the floor, no ratio can do harm.
MAX_EXPANSION = 250
EXPANSION_FLOOR = 64 << 20

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_NOT_TEXT = {b"PK\x03\x04": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook"}


def first_bytes(path: Path) -> bytes:
    """Enough of the file to tell its format, which its name may not."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("It is a folder or a pipe.", remedy="Name a file.", file=path)
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(
            f"Cannot read it: {error.strerror}.", remedy="Check the path.", file=path
        ) from error


def text_blocks(path: Path, *, skip: int = 0, size: int = 8 << 20) -> Iterator[str]:
    """The text after `skip` lines, with every line ending in a bare newline."""
    magic = first_bytes(path)
    if magic in _NOT_TEXT:
        raise InputError(
            f"It is {_NOT_TEXT[magic]}, not text.", remedy="Save it as CSV UTF-8.", file=path
        )
    compression = _COMPRESSIONS.get(magic) or _COMPRESSIONS.get(magic[:2])
    try:
        with pa.OSFile(str(path)) as raw:
            stream = pa.CompressedInputStream(raw, compression) if compression else raw
            text = io.TextIOWrapper(stream, encoding="utf-8-sig")
            for _ in range(skip):
                _rest_of_line(text, path)
            expanded = 0
            while block := text.read(size):
                block += _rest_of_line(text, path)
                if '"' in block and block.count('"') % 2:
                    block += _rest_of_quoted_cell(text, path)
                expanded += len(block)
                refuse_bomb(path, expanded, raw.tell())
                yield block if block.endswith("\n") else block + "\n"
    except UnicodeDecodeError as error:
        raise InputError("It is not UTF-8 text.", remedy="Save it as UTF-8.", file=path) from error
    except OSError as error:
        raise InputError(
            f"It is damaged or cut off: {error}.", remedy="Copy or download it again.", file=path
        ) from error


@contextmanager
def whole_output(path: StrPath) -> Iterator[Any]:
    """A binary file that is compressed by its suffix, and appears whole or not at all."""
    with whole_file(path) as scratch:
        if scratch.suffix != ".gz":
            with pa.output_stream(scratch) as file:
                yield file
            return
        # Arrow's gzip is fixed at level 9, which is many times slower. With no name or time in
        # it, the same content gives the same file.
        with scratch.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
            yield file


def refuse_bomb(path: Path, expanded: int, stored: int) -> None:
    if expanded > max(EXPANSION_FLOOR, MAX_EXPANSION * stored):
        raise InputError(
            f"It expands more than {MAX_EXPANSION} times, as a decompression bomb does.",
            remedy="If you trust it, save it as plain text.",
            file=path,
        )


def _rest_of_line(text: io.TextIOWrapper, path: Path) -> str:
    line = text.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise InputError(
            f"A line is longer than the limit of {MAX_LINE >> 20} MiB.",
            remedy="Check that this is a table with one row on each line.",
            file=path,
        )
    return line


def _rest_of_quoted_cell(text: io.TextIOWrapper, path: Path) -> str:
    """A quoted cell may hold line breaks, and a block must not end inside one."""
    rest = ""
    for _ in range(100):
        rest += _rest_of_line(text, path)
        if rest.count('"') % 2 or len(rest) > MAX_LINE:
            break
    return rest
