"""The errors that a user can meet. Each class is one exit code."""

from os import PathLike, fspath

DATA_FRAME = "the DataFrame"  # stands where a file's name would
_MOST_NAMED = 20


class PgsgateError(Exception):
    """What is wrong, where, and what to do about it."""

    exit_code = 2

    def __init__(
        self,
        problem: str,
        *,
        remedy: str = "",
        file: object = None,
        line: int | None = None,
        column: str | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy
        # Anything but a path is a table in memory, and printing it would show people's data.
        is_path = isinstance(file, str | PathLike)
        self.file = None if file is None else fspath(file) if is_path else DATA_FRAME  # type: ignore[call-overload]
        self.line = None if line is None else int(line)
        self.column = column
        self.code = code

    def __str__(self) -> str:
        return describe(self.problem, self.remedy, self.file, self.line, self.column)


class Refused(PgsgateError):
    """The input was read and is not acceptable."""

    exit_code = 1


class InputError(PgsgateError):
    """The call is wrong, or the input cannot be read."""

    exit_code = 2


class RegistryError(PgsgateError):
    """The registry is unreachable or has been tampered with."""

    exit_code = 3


def describe(
    problem: str, remedy: str, file: str | None, line: int | None, column: str | None
) -> str:
    """One message: the place, the problem, the remedy."""
    unit = "row" if file == DATA_FRAME else "line"
    parts = [file, f"{unit} {line}" if line else None, f"column {column}" if column else None]
    place = ", ".join(filter(None, parts))
    return f"{place}{': ' if place else ''}{problem} {remedy}".strip()


def with_the_others(error: PgsgateError, *others: PgsgateError) -> PgsgateError:
    """Where no model is left, one error speaks for them all."""
    for other in others[:_MOST_NAMED]:
        error.remedy += f"\nAlso refused: {str(other).splitlines()[0]}"
    if len(others) > _MOST_NAMED:
        error.remedy += f"\nSo are {len(others) - _MOST_NAMED:,} more."
    return error


def require(holds: bool, problem: str, remedy: str) -> None:
    if not holds:
        raise InputError(problem, remedy=remedy)
