"""What every command shares: `--json`, an example, the next step, and errors as messages.

A command reaches its workflow as `pgsgate.NAME`, which is imported on first use. No module here
imports anything slow at its top, so that `--help` stays fast.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pgsgate.cli.params import OUTPUT, PATH
from pgsgate.cli.terminal import on_github, remark
from pgsgate.cli.writing import prepare_to_write, writes
from pgsgate.core.errors import InputError, PgsgateError

if TYPE_CHECKING:
    from pgsgate.core.record import Record
    from pgsgate.io.destination import Destination
    from pgsgate.report.ci import CiResult

_JSON, _JUNIT, _ENDING = "pgsgate.json", "pgsgate.junit", "pgsgate.ending"
ERROR_FIELDS = ("problem", "remedy", "file", "line", "column", "code", "exit_code")


class Command(click.Command):
    def __init__(self, *args: Any, example: str, **kwargs: Any) -> None:
        lines = "\n".join(f"  {line}" for line in example.splitlines())
        super().__init__(*args, **kwargs)
        self.epilog = f"\b\nExample:\n{lines}"
        self.outputs = {p.name for p in self.params if p.type is OUTPUT}
        if self.outputs:
            help = "Replace a file that is not this command's own earlier output."
            self.params.append(click.Option(["--overwrite"], is_flag=True, help=help))
        self.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        )
        for parameter in self.params:
            if isinstance(parameter, click.Argument) and parameter.type is click.STRING:
                parameter.type = _NameOrFile()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            self._refuse_repeats(ctx, list(args))
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # A wrong call must still answer in JSON, and leave no earlier run's JUnit file behind.
            lenient = self.context_class(self, resilient_parsing=True, ignore_unknown_options=True)
            options, _, _ = self.make_parser(lenient).parse_args(given)
            ctx.meta[_JSON] = options.get("as_json") is True
            if isinstance(junit := options.get("junit"), str):
                with suppress(InputError):
                    ctx.meta[_JUNIT] = _junit_file(Path(junit), overwrite=False)
            _tell_programs(ctx, InputError(error.format_message(), remedy="See --help."))
            raise

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        """click would keep the last value of an option that takes one, and drop the others."""
        _, _, in_order = self.make_parser(ctx).parse_args(args)
        for option in in_order if not ctx.resilient_parsing else ():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and in_order.count(option) > 1:
                name = max(option.opts, key=len)
                raise click.UsageError(f"{name} is given more than once, and takes one value.", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[_JSON] = ctx.params.pop("as_json")
        try:
            prepare_to_write(ctx)
            _start_junit(ctx, ctx.params.pop("junit", None))
            if self.outputs == {"junit"}:
                del ctx.params["overwrite"]
            super().invoke(ctx)
            if _ENDING in ctx.meta:
                _end(ctx)
        except KeyboardInterrupt:
            check = " It may already be recorded: see `pgsgate verify` and `pgsgate list`."
            remark("Interrupted." + check * writes(ctx))
            ctx.exit(130)
        except BrokenPipeError:
            raise
        except OSError as error:
            problem = f"{error.strerror or error}."
            _fail(ctx, InputError(problem, remedy="Check the path and disk.", file=error.filename))
        except MemoryError:
            remedy = "Give it more, or fewer threads."
            _fail(ctx, InputError("The command ran out of memory.", remedy=remedy))
        except PgsgateError as error:
            _fail(ctx, error)


class _NameOrFile(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        return PATH.shell_complete(ctx, param, incomplete)


def _fail(ctx: click.Context, error: PgsgateError) -> None:
    remark(f"Error: {error}")
    _tell_programs(ctx, error)
    ctx.exit(error.exit_code)


def _tell_programs(ctx: click.Context, error: PgsgateError) -> None:
    from pgsgate.cli.outcomes import of_error

    if ctx.meta[_JSON]:
        with suppress(OSError):  # the error may be that stdout cannot be written
            print_json(json.dumps({"error": {name: getattr(error, name) for name in ERROR_FIELDS}}))
    with suppress(InputError):  # the first error is the one to report
        _tell_ci(ctx, of_error(ctx.command.name or "", error))


def print_json(document: str) -> None:
    # The same JSON, without the one form of workflow command that GitHub obeys inside a line.
    click.echo(document.replace("##[", "#\\u0023["))


def _junit_file(path: Path, overwrite: bool, given: Iterable[object] = ()) -> Destination:
    from pgsgate.io.destination import OutputKind, destination

    kind = OutputKind("a file of JUnit results", rb"(?s)\A.{0,200}<testsuite")
    others = [each for value in given for each in (value if isinstance(value, tuple) else [value])]
    # It is written before a cohort file is read, so the inputs that it names are not yet known.
    if overwrite and path.suffix.lower() != ".xml":
        try:
            return destination(path, kind, False, others)
        except InputError as error:
            if error.code == "overwrite":
                error.remedy = "--junit replaces another file only if its name ends in .xml."
            raise
    return destination(path, kind, overwrite, others)


def _start_junit(ctx: click.Context, path: Path | None) -> None:
    """Written at once as an error, so that a run which is killed does not look like a pass."""
    if path is None:
        return
    from pgsgate.cli.outcomes import of_error

    ctx.meta[_JUNIT] = _junit_file(path, ctx.params["overwrite"], ctx.params.values())
    unfinished = InputError("The command did not finish.")
    _write_junit(ctx, of_error(ctx.command.name or "", unfinished))


def _write_junit(ctx: click.Context, outcomes: list[CiResult]) -> None:
    from pgsgate.io.files import whole_file
    from pgsgate.report.ci import junit

    with whole_file(ctx.meta[_JUNIT]) as scratch:
        scratch.write_bytes(junit(ctx.command.name or "", outcomes))


def _tell_ci(ctx: click.Context, outcomes: Iterable[CiResult]) -> None:
    found = list(outcomes)
    if on_github():
        from pgsgate.report.ci import annotations

        for line in annotations(found):
            click.echo(line, err=True)
    if _JUNIT in ctx.meta:
        _write_junit(ctx, found)


def command(name: str, *, example: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, example=example)


def wants_json() -> bool:
    return bool(click.get_current_context().meta[_JSON])


def deliver(
    result: Record, next_step: str, *, exit_code: int = 0, outcomes: Iterable[CiResult] = ()
) -> None:
    """Hand over a command's result. With `--json`, this prints it and ends the command.

    Otherwise the command goes on to print it for people, and `next_step` and `exit_code` follow
    when it returns. `outcomes` are for `--junit` and GitHub's annotations.
    """
    ctx = click.get_current_context()
    _tell_ci(ctx, outcomes)
    ctx.meta[_ENDING] = next_step, exit_code
    if wants_json():
        print_json(result.model_dump_json(indent=2))
        _end(ctx)


def _end(ctx: click.Context) -> None:
    next_step, exit_code = ctx.meta[_ENDING]
    remark(f"Next: {next_step}")
    ctx.exit(exit_code)
