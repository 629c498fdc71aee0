"""Output that appears whole or not at all, and settings files."""

import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pgsgate.core.errors import InputError

StrPath = str | PathLike[str]
Settings = TypeVar("Settings", bound=BaseModel)


@contextmanager
def whole_file(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    path = Path(path)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write it: {error.strerror or error}.",
            remedy="Check the path, its permissions and the free space.",
            file=path,
        ) from error


def read_toml(path: StrPath, shape: type[Settings]) -> Settings:
    """Read a TOML file as `shape`, naming every key that is unknown, missing or wrong."""
    try:
        return shape.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(
            f"Cannot read it: {error.strerror}.", remedy="Check the path.", file=path
        ) from error
    except UnicodeDecodeError as error:
        raise InputError("It is not UTF-8 text.", remedy="Save it as UTF-8.", file=path) from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"It is not valid TOML: {error}.",
            remedy="Put text in straight quotes, use / in paths and a point in decimals.",
            file=path,
        ) from error
    except ValidationError as error:
        raise InputError(
            explain_invalid(error), remedy="Correct or remove each of these keys.", file=path
        ) from error


def explain_invalid(error: ValidationError) -> str:
    """Pydantic's findings as sentences that name the key."""
    plain = {"extra_forbidden": "unknown key", "missing": "required, but missing"}
    return " ".join(
        f"{'.'.join(map(str, found['loc'])) or 'Settings'}: "
        f"{plain.get(found['type'], found['msg'].removeprefix('Value error, ').rstrip('.'))}."
        for found in error.errors()
    )
