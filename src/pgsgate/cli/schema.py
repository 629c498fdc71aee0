from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgsgate.cli import frame
from pgsgate.cli.terminal import say

if TYPE_CHECKING:
    from pgsgate.workflows.schema import Schemas


@frame.command(
    "schema",
    example="pgsgate schema validate\npgsgate schema cohort.toml\npgsgate schema -o schemas",
)
@click.argument("name", required=False)
@click.option("-o", "--output", type=frame.PATH, help="A folder for NAME's schema, or for all.")
def schema(name: str | None, output: Path | None) -> None:
    """Print the JSON Schema of a command's --json, or of a TOML file.

    With no NAME, list them.
    """
    from pgsgate.workflows.schema import schema

    result = schema(name, output=output)
    step = "give it to your editor or validator" if result.schemas else "pgsgate schema NAME"
    frame.finish(result, _render, next_step=step)


def _render(result: Schemas) -> None:
    from pgsgate.workflows.schema import as_text

    if result.folder:
        say(f"Schemas written to {result.folder}: {len(result.schemas)}.")
    elif result.schemas:
        click.echo("".join(map(as_text, result.schemas.values())), nl=False)
    else:
        say("\n".join(result.names))
