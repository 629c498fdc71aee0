"""Settings from a TOML file, whose paths are relative to it, or from a function's options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pgsgate.core.errors import InputError
from pgsgate.core.record import Record
from pgsgate.io.files import StrPath, reading


def anchored(value: Any, folder: Path) -> Any:
    """A `Path`, or a tuple or `Record` that holds some, with each made relative to `folder`."""
    if isinstance(value, Path):
        return folder / (value.expanduser() if value.parts[:1] == ("~",) else value)
    if isinstance(value, tuple):
        return tuple(anchored(item, folder) for item in value)
    if isinstance(value, Record):
        return value.model_copy(update={key: anchored(item, folder) for key, item in value})
    return value


IN_TOML = "toml"  # the context of a validation, where a key takes less than it does from Python
Settings = TypeVar("Settings", bound=BaseModel)


def read_toml(path: StrPath, shape: type[Settings]) -> Settings:
    """Read a TOML file as `shape`, naming every key that is unknown, missing or wrong."""
    with reading(path):
        text = Path(path).read_text(encoding="utf-8-sig")
    try:
        return shape.model_validate(tomllib.loads(text), context=IN_TOML)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The file is not valid TOML: {error}.",
            remedy="Put text in straight quotes, use / in paths and a point in decimals.",
            file=path,
        ) from error
    except ValidationError as error:
        raise InputError(
            explain_invalid(error), remedy="Correct or remove each of these keys.", file=path
        ) from error


def from_options(shape: type[Settings], options: Mapping[str, Any]) -> Settings:
    try:
        return shape.model_validate(options)
    except ValidationError as error:  # Not chained, as it holds what was given.
        problem = explain_invalid(error)
    raise InputError(problem, remedy="Correct the option.")


def explain_invalid(error: ValidationError) -> str:
    """Pydantic's findings as sentences that name the key."""
    plain = {"extra_forbidden": "unknown key", "missing": "required, but missing"}
    return " ".join(
        f"{'.'.join(map(str, found['loc'])) or 'Settings'}: "
        f"{plain.get(found['type'], found['msg'].removeprefix('Value error, ').rstrip('.'))}."
        for found in error.errors()
    )
