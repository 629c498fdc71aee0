from typing import Any

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.head_counts import say_counts, show_groups
from pgsgate.cli.terminal import progress_bar, say


@command(
    "ancestry",
    example="pgsgate ancestry --panel 1kg.panel --genotypes cohort.bed \\\n"
    "  --genotypes-build GRCh37 -o ancestry.tsv --plot ancestry.png",
)
@params.path("--panel", "The folder that `pgsgate panel` wrote.", required=True)
@params.genotypes
@params.sequenced
@params.output("-o --output", "The table to write.", required=True)
@params.output("--plot", "Also draw the people over the panel, as .svg or .png.")
@params.path("--chain", "Lifts the panel where the builds differ.")
@params.path("--keep", "Place only the people listed in this file.")
@params.path("--remove", "Leave out the people listed in this file.")
@params.threads
def ancestry(**options: Any) -> None:
    """Give each person PCs and the most similar group of a panel.

    Writes sample_id, group, probability and pc1 to pc10. Someone who is far from every group is
    `unassigned`. A person's row does not depend on who else is in the files.
    """
    with progress_bar() as progress:
        result = pgsgate.ancestry(progress=progress, **options)
    draw = "" if result.plot else "add --plot FILE to see the people over the panel, or "
    deliver(result, f"{draw}give --panel to `pgsgate score` for normalized scores.")
    matched, variants = result.matched_variants, result.panel_variants
    say(f"The genotypes have {matched:,} of the panel's {variants:,} SNPs.")
    show_groups("Most similar to", result.groups)
    counts = {
        f"Not placed, for having under {result.fewest_calls:,} calls": result.too_few_calls,
        "Left out, as only some of the genotype files hold them": result.left_out,
    }
    say_counts(counts, status="inconclusive")
    say(f"Wrote {' and '.join(map(str, filter(None, [result.output, result.plot])))}.")
