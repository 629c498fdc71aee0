import click

from pgsgate.cli import frame

_INSTALLED_AT = {
    "bash": "~/.local/share/bash-completion/completions/pgsgate",
    "zsh": "_pgsgate, in a folder on $fpath",
    "fish": "~/.config/fish/completions/pgsgate.fish",
}


@frame.command("completion", example='eval "$(pgsgate completion bash)"')
@click.argument("shell", type=click.Choice(list(_INSTALLED_AT)))
def completion(shell: str) -> None:
    """Print the script for Tab completion in a shell."""
    from pgsgate.workflows.completion import completion

    step = f"to have it in every shell, save it as {_INSTALLED_AT[shell]}"
    frame.finish(completion(shell), lambda found: click.echo(found.script), next_step=step)
