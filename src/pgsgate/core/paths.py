"""Paths in a settings file are relative to that file."""

from pathlib import Path
from typing import Any

from pgsgate.core.record import Record


def anchored(value: Any, folder: Path) -> Any:
    """A `Path`, or a tuple or `Record` that holds some, with each made relative to `folder`."""
    if isinstance(value, Path):
        return folder / (value.expanduser() if value.parts[:1] == ("~",) else value)
    if isinstance(value, tuple):
        return tuple(anchored(item, folder) for item in value)
    if isinstance(value, Record):
        return value.model_copy(update={key: anchored(item, folder) for key, item in value})
    return value
