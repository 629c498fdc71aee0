"""An output never overwrites an input."""

from collections.abc import Iterable
from pathlib import Path

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath


def protect_inputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    present = [Path(path) for path in inputs if path and Path(path).exists()]
    for output in filter(None, outputs):
        if Path(output).exists() and any(path.samefile(output) for path in present):
            raise InputError(
                "It is an input, and would be overwritten.",
                remedy="Name another file for the output.",
                file=output,
            )
