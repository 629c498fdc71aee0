from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from pgsgate.cli import frame
from pgsgate.cli.terminal import say

if TYPE_CHECKING:
    from pgsgate.workflows.serve import Served


@frame.command("serve", example="pgsgate serve --port 5000")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Beyond loopback it needs a token, in PGSGATE_SERVER_TOKEN.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=5000, show_default=True)
@click.option(
    "--database",
    metavar="URL",
    help="A PostgreSQL database. Default: PGSGATE_DATABASE, else the project's own registry.",
)
@click.option(
    "--allowed-hosts",
    metavar="A,B",
    callback=frame.comma_separated,
    help="The host names by which clients reach it.",
)
@click.option("--tls-certificate", type=frame.PATH, help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", type=frame.PATH, help="The certificate's key.")
def serve(**options: Any) -> None:
    """Run a shared MLflow server on which production changes only through the gate."""
    from pgsgate.workflows.serve import serve

    def ready(served: Served) -> None:
        frame.finish(
            served,
            lambda _: say(
                f"Serving the registry and MLflow's UI at {served.url}. Ctrl-C stops it."
            ),
            next_step=f"export PGSGATE_REGISTRY={served.url}",
        )
        sys.stdout.flush()

    serve(ready=ready, **options)
