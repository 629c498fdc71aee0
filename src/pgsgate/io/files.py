"""Files: input whose errors name it, and output that appears whole or not at all."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from pgsgate.core.errors import InputError
from pgsgate.io.destination import Destination

StrPath = str | PathLike[str]

PRIVATE = Path("pgsgate-private")


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turn a failure to open or decode `path` into an InputError."""
    try:
        yield
    except OSError as error:
        problem = f"Cannot read the file: {error.strerror or error}."
        raise InputError(problem, remedy="Check the path.", file=path) from error
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error


def not_utf8(path: StrPath) -> InputError:
    remedy = "Save it as UTF-8: a workbook as CSV UTF-8. Unpack an archive first."
    return InputError("The file is not UTF-8 text.", remedy=remedy, file=path)


def file_digest(path: Path, kind: str = "sha256") -> str:
    # On a FIPS machine, MD5 is refused unless it is declared to be a mere checksum.
    digest = hashlib.new(kind, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()


@contextmanager
def whole_file(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    A path that the user named comes as a `Destination`, which says what may be replaced.
    """
    named, path = path if isinstance(path, Destination) else None, Path(path)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        if named:
            named.check()
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
            if named:
                named.remember()
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write the file: {error.strerror or error}.",
            remedy="Check the path, its permissions and the free space.",
            file=path,
        ) from error


def private_file(name: str) -> Path:
    """Where a file about individuals goes when the user has not placed it: out of git's sight."""
    ignore = PRIVATE / ".gitignore"
    with whole_file(ignore) as scratch:
        scratch.write_text("*\n", encoding="utf-8")
    return PRIVATE / name


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """A lock that the operating system releases if its holder is killed."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "write.lock").acquire(poll_interval=0.01):
        yield


def natural_order(path: StrPath) -> list[str]:
    """A sort key by which chr2 comes before chr10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
