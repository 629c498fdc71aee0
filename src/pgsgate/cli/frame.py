"""What every command shares: `--json`, an example, errors as messages, and common options.

Command modules import only click and this at the top, so that `--help` stays fast.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pgsgate.core.errors import InputError, PgsgateError

if TYPE_CHECKING:
    from pgsgate.core.record import Record

Result = TypeVar("Result", bound="Record")

PATH = click.Path(path_type=Path)
_JSON = "pgsgate.json"


class Command(click.Command):
    def __init__(self, *args: Any, example: str, **kwargs: Any) -> None:
        lines = "\n".join(f"  {line}" for line in example.splitlines())
        super().__init__(*args, **kwargs)
        self.epilog = f"\b\nExample:\n{lines}"
        self.params.append(
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document.")
        )

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[_JSON] = ctx.params.pop("as_json")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            raise
        except OSError as error:
            problem = f"{error.strerror or error}."
            _fail(ctx, InputError(problem, remedy="Check the path and disk.", file=error.filename))
        except PgsgateError as error:
            _fail(ctx, error)


def _fail(ctx: click.Context, error: PgsgateError) -> None:
    from pgsgate.cli.terminal import printable

    click.echo(f"Error: {printable(str(error))}", err=True)
    if ctx.meta[_JSON]:
        fields = ("problem", "remedy", "file", "line", "column", "code", "exit_code")
        click.echo(json.dumps({"error": {name: getattr(error, name) for name in fields}}))
    ctx.exit(error.exit_code)


def command(name: str, *, example: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, example=example)


def wants_json() -> bool:
    return bool(click.get_current_context().meta[_JSON])


def finish(
    result: Result, render: Callable[[Result], None], *, next_step: str, ok: bool = True
) -> None:
    """Print the result, as JSON or through `render`, name the next step, and exit 1 unless ok."""
    from pgsgate.cli.terminal import printable

    if wants_json():
        click.echo(result.model_dump_json(indent=2))
    else:
        render(result)
    click.echo(f"Next: {printable(next_step)}", err=True)
    if not ok:
        click.get_current_context().exit(1)


def comma_separated(_ctx: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


registry_option = click.option(
    "--registry",
    metavar="URI",
    help="An MLflow server. Default: PGSGATE_REGISTRY, MLFLOW_TRACKING_URI, else .pgsgate/.",
)
build_option = click.option("--build", metavar="BUILD", help="The weights' build: GRCh37, GRCh38.")
allow_option = click.option(
    "--allow", multiple=True, metavar="CHECK", help="Waive one named artifact check. Repeats."
)
cohort_option = click.option("--cohort", type=PATH, required=True, help="A cohort file (TOML).")
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Default: every core that this process may use."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Score on a Dask cluster; `local` starts one here."
)
junit_option = click.option("--junit", type=PATH, help="Also write the result as JUnit XML.")
