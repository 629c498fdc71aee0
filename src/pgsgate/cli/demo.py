from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pgsgate.cli import frame
from pgsgate.cli.terminal import say

if TYPE_CHECKING:
    from pgsgate.workflows.demo import Demo, DemoStep


@frame.command("demo", example="pgsgate demo")
@click.argument("folder", metavar="[DIR]", type=frame.PATH, default="pgsgate-demo")
def demo(folder: Path) -> None:
    """Run the whole life cycle, offline, on a simulated cohort."""
    from pgsgate.workflows.demo import demo

    click.echo("Simulating a cohort on GRCh37, and two models on GRCh38.", err=True)
    result = demo(folder, on_step=None if frame.wants_json() else _show_step)
    frame.finish(result, _render, next_step="pgsgate check YOUR-WEIGHTS")


def _show_step(step: DemoStep) -> None:
    say(f"\n# {step.purpose}\n$ {step.command}", status="command")
    say(step.output)


def _render(result: Demo) -> None:
    say(f"\nThese commands ran in {result.folder}, and work the same on your own files:\n")
    for step in result.steps:
        say(f"  {step.command}")
    say("\nOpen the reviewer's pages in a browser: the refused model's, and the released one's.\n")
    say(f"  {result.refused_page}\n  {result.page}")
