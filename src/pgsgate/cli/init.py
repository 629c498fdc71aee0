from pgsgate.cli.frame import command, finish
from pgsgate.cli.terminal import say


@command("init", example="pgsgate init")
def init() -> None:
    """Write pgsgate.toml with the default policy spelled out.

    Optional: every command works without it.
    """
    from pgsgate.workflows.init import init

    finish(
        init(),
        lambda result: say(f"Wrote {result.path}"),
        next_step="pgsgate reviewer add NAME KEY.pub",
    )
