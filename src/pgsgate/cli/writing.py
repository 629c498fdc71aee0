"""Which commands write to the registry, and so start its writer before their own imports."""

import click

from pgsgate.registry.address import is_embedded, registry_address

OWN_PROCESS = object()  # the context's `obj`, unless a program has called the command line
_WRITERS = (
    "register train calibrate validate bridge import "
    "approve reject waive withdraw promote rollback retire"
)


def writes(ctx: click.Context) -> bool:
    name, given = ctx.command.name, ctx.params
    in_enclave = name == "validate" and given["output"]
    return bool(given.get("record") or (name in _WRITERS.split() and not in_enclave))


def prepare_to_write(ctx: click.Context) -> None:
    if (
        writes(ctx)
        and ctx.obj is OWN_PROCESS
        and is_embedded(registry_address(ctx.params["registry"]))
    ):
        from pgsgate.registry.mlflow.writer import start_writer

        start_writer()
