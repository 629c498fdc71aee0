"""Every function of the Python API keeps data out of exceptions, and leaves nothing behind."""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from pgsgate.core.errors import InputError, PgsgateError

BACKGROUND = "pgsgate-background"  # the name of a thread that must end before a call returns
BACKGROUND_IMPORT = f"{BACKGROUND}-import"
# pandera, threadpoolctl and scikit-learn set these when they are imported.
_SET_ON_IMPORT = "SPARK_LOCAL_IP PYARROW_IGNORE_TIMEZONE KMP_DUPLICATE_LIB_OK KMP_INIT_AT_FORK"


@contextmanager
def callers_environment() -> Iterator[None]:
    unset = [name for name in _SET_ON_IMPORT.split() if name not in os.environ]
    try:
        yield
    finally:
        for thread in threading.enumerate():
            if thread.name.startswith(BACKGROUND):
                thread.join()
        for name in unset:
            os.environ.pop(name, None)


def public(workflow: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(workflow)

    @wraps(workflow)
    def call(*args: Any, **options: Any) -> Any:
        for name, value in [*zip(signature.parameters, args, strict=False), *options.items()]:
            taken = signature.parameters.get(name)
            _refuse_misplaced(workflow.__name__, name, value, str(taken and taken.annotation))
        try:
            with callers_environment():
                return workflow(*args, **options)
        except PgsgateError as error:
            # A library's own error may quote the cell that it could not read.
            if not isinstance(error.__cause__, OSError):
                error.__cause__ = error.__context__ = None
            raise

    call.__module__ = "pgsgate"  # where pickle will look for it
    return call


def _refuse_misplaced(function: str, name: str, value: object, annotation: str) -> None:
    """Taken for a name or a path, a table would be printed in the message that refuses it."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(value, pandas.DataFrame | pandas.Series):
        return
    kind = "DataFrame" if isinstance(value, pandas.DataFrame) else "Series"
    if kind not in annotation and not (kind == "Series" and "[float]" in annotation):
        remedy = f"See help(pgsgate.{function}) for what it takes."
        if name == "cohort":
            remedy = "Give a dictionary with a cohort file's keys, and the table as its `file`."
        raise InputError(f"`{name}` cannot be a {kind}.", remedy=remedy)
