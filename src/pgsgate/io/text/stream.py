"""A text file, plain or compressed, in blocks of whole lines and within safe limits."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from isal import isal_zlib

from pgsgate.core.errors import InputError
from pgsgate.io.files import StrPath, not_utf8, reading, whole_file
from pgsgate.parallel.workers import start_workers

BLOCK = 2 << 20  # characters: larger blocks leave the cache, and take fresh memory each time
MAX_LINE = 16 << 20
# Real tables shrink 3 to 100 times. Below the floor, no ratio can do harm.
MAX_EXPANSION = 250
EXPANSION_FLOOR = 64 << 20

# BGZF: gzip in blocks, each whole in itself, so only the last, empty one shows that all are there.
BLOCK_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00", re.DOTALL)
END_MARKER = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

# gzip with a window of 4 KiB, in which rows of a table pack both faster and smaller.
_GZIP_WINDOW = 16 + 12
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def first_bytes(path: Path) -> bytes:
    """Enough of the file to tell its format, which its name may not."""
    with reading(path):
        if path.exists() and not path.is_file():
            raise InputError("The path is a folder or a pipe.", remedy="Name a file.", file=path)
        with path.open("rb") as file:
            return file.read(4)


def lacks_last_line_break(path: Path) -> bool:
    """Of plain text. Compressed text that is cut off cannot be read at all."""
    if _compression(path):
        return False
    with path.open("rb") as file:
        file.seek(-1, io.SEEK_END)
        return not file.read().isspace()


def _compression(path: Path) -> str | None:
    magic = first_bytes(path)
    return _COMPRESSIONS.get(magic) or _COMPRESSIONS.get(magic[:2])


def text_blocks(
    path: Path,
    *,
    skip: int = 0,
    size: int = BLOCK,
    progress: Callable[[float], None] = lambda _share: None,
) -> Iterator[str]:
    """The text after `skip` lines, with every line ending in a bare newline.

    Before each block, `progress` is told the share of the file that has been read.
    """
    compression = _compression(path)
    try:
        with pa.OSFile(str(path)) as raw:
            last = raw.read_at(len(END_MARKER), max(raw.size() - len(END_MARKER), 0))
            if BLOCK_HEADER.match(raw.read_at(len(END_MARKER), 0)) and last != END_MARKER:
                raise OSError("bgzip's end marker is missing")
            raw.seek(0)
            # Not `gzip.open` or ISA-L's: they skip a member that a crash has left as zeros.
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
                progress(raw.tell() / raw.size())
                yield block if block.endswith("\n") else block + "\n"
        return
    except UnicodeDecodeError:
        pass  # It holds the file's text, which even `from None` would keep as the context.
    except OSError as error:
        problem = f"The file is damaged or cut off: {error}."
        raise InputError(problem, remedy="Copy or download it again.", file=path) from error
    raise not_utf8(path)


def gzip_member(data: Any) -> bytes:
    return isal_zlib.compress(data, 1, _GZIP_WINDOW)


def write_pieces(path: StrPath, render: Callable[[Any], Any], pieces: Iterable[Any]) -> None:
    """Write the bytes that `render` makes of each piece, whole or not at all.

    A path that ends in .gz or .zst is compressed. Pieces are rendered and compressed on threads,
    each by itself: gzip members or zstd frames that follow one another are one file.
    """

    def packed(suffix: str, piece: Any) -> Any:
        data = render(piece)
        if suffix == ".gz":
            return gzip_member(data)
        return pa.compress(data, "zstd") if suffix == ".zst" else data

    suffix = Path(path).suffix
    with whole_file(path) as scratch, scratch.open("wb") as file, start_workers(suffix) as run:
        file.writelines(run(packed, pieces))


def refuse_bomb(path: Path, expanded: int, stored: int) -> None:
    if expanded > max(EXPANSION_FLOOR, MAX_EXPANSION * stored):
        raise InputError(
            f"The file expands more than {MAX_EXPANSION} times, as a decompression bomb does.",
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
