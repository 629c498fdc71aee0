"""Tab completion for a shell."""

import click
from click.shell_completion import get_completion_class

from pgsgate.core.errors import InputError
from pgsgate.core.record import Record


class Completion(Record):
    shell: str
    script: str


def completion(shell: str) -> Completion:
    """The script that makes bash, zsh or fish complete pgsgate's commands, options and files."""
    kind = get_completion_class(shell)
    if kind is None:
        raise InputError(f"There is no completion for {shell!r}.", remedy="Use bash, zsh or fish.")
    # The script asks pgsgate at each Tab, so it need not know the commands.
    script = kind(click.Command("pgsgate"), {}, "pgsgate", "_PGSGATE_COMPLETE").source()
    return Completion(shell=shell, script=script)
