import shlex
from typing import Any

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.head_counts import say_counts, show_groups
from pgsgate.cli.terminal import say, table


@command(
    "panel",
    example="pgsgate panel --genotypes 1kg.pgen --genotypes-build GRCh38 \\\n"
    "  --labels labels.tsv -o 1kg.panel",
)
@params.genotypes
@params.path("--labels", "A table with sample_id and group.", required=True)
@params.column("--group", "The labels' column.", default="group")
@params.path("--sites", "Make the PCs of these variants only: IDs, or chromosome:position.")
@params.output("-o --output", "The panel's folder.", required=True)
@params.threads
def panel(**options: Any) -> None:
    """Build a reference panel for ancestry from labelled genotypes.

    Keeps unrelated people and common, unlinked SNPs, and computes ten PCs. People without a label
    still shape the PCs. The folder gets a copy of the genotypes, for `score --panel`.
    """
    result = pgsgate.panel(**options)
    people, folder = result.people, shlex.quote(str(result.output))
    deliver(
        result,
        f"pgsgate ancestry --panel {folder} --genotypes PATH --genotypes-build BUILD -o FILE",
    )
    table(
        {"Variants": step.reason, "Left out": f"{step.dropped:,}", "Left": f"{step.remaining:,}"}
        for step in result.variant_steps
    )
    show_groups("Group", result.groups)
    counts = {
        "Left out at random, from the largest groups": people.over_the_limit,
        "Left out for too few calls": people.poorly_called,
        "Left out as relatives of someone who is kept": people.related,
        "In no group, as they have no label": people.unlabelled,
        "In no group, as too few people share their label": people.in_small_groups,
        "In no group, as their genotypes contradict their label": people.mislabelled,
    }
    say_counts(counts)
    say(f"Wrote {result.output}: {people.kept:,} people, with PCs from {result.variants:,} SNPs.")
    say(f"Digest: {result.digest}")
