"""The command line: parse, call one workflow, render."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from pgsgate import __version__
from pgsgate.cli.writing import OWN_PROCESS

# As --help lists them, in the order of the work.
_SECTIONS = {
    "Start": "demo init",
    "Weights and cohorts": "check fetch liftover score phenotype evaluate absolute-risk",
    "Ancestry": "panel ancestry",
    "Models": "compare register train calibrate validate power predict bridge",
    "Review and release": "report reviewer approve reject waive withdraw promote rollback retire",
    "The registry": "list show diff history verify export import serve",
    "Other": "completion schema",
}
# The modules of pgsgate.cli that define several commands. Any other is named after its command.
_MODULES = {
    "start": "demo init completion schema",
    "signoff": "approve reject waive withdraw",
    "release": "promote rollback retire",
    "browse": "list show history diff",
    "transfer": "export import",
}
COMMANDS = {name: name.replace("-", "_") for names in _SECTIONS.values() for name in names.split()}
COMMANDS |= {name: module for module, names in _MODULES.items() for name in names.split()}


class _LazyGroup(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        """Output that cannot be written, as to a full disk, ends in one message and exit code 2."""
        if not args and "args" not in options:
            options["obj"] = OWN_PROCESS
        try:
            try:
                return super().main(*args, **options)
            finally:
                sys.stdout.flush()
        except OSError as error:
            click.echo(f"Error: The output cannot be written: {error.strerror}.", err=True)
            # Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(2)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"pgsgate.cli.{COMMANDS[cmd_name]}")
        commands = (found for found in vars(module).values() if isinstance(found, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names.split()))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{c.name:{width}}", c.get_short_help_str(200)) for c in commands]
                )


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="pgsgate")
def main() -> None:
    """Decide whether a polygenic score may be released, and prove why.

    New here? Run `pgsgate demo`.

    \b
    Exit codes: 0 done or passed; 1 read and refused; 2 wrong call or
    unreadable input; 3 registry unreachable or tampered with.
    """
    # Imports make many objects and no garbage. Sifting them, now and at exit, is a fifth of a run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Pydantic would search every installed package for plugins, and show them what it validates.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Where hypothesis is installed, pandera imports it for its own tests: a tenth of a small job.
    sys.modules.setdefault("hypothesis", None)  # type: ignore[arg-type]
