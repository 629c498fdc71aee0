from pathlib import Path
from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.terminal import progress_bar, remark, say, table


@command(
    "score",
    example="pgsgate score PGS000004.txt.gz --genotypes 'imputed/chr*.bgen' \\\n"
    "  --genotypes-build GRCh37 -o scores",
)
@click.argument("weights", nargs=-1, required=True)
@params.genotypes
@params.sequenced
@params.output("-o --out", "The folder for the results.", required=True)
@params.path("--panel", "Also write normalized.tsv: z and percentiles, adjusted for ancestry.")
@params.build
@params.path("--chain", "Lifts the weights where the builds differ.")
@params.choice(
    "--palindromic",
    "resolve|drop|keep",
    "What to do with A/T and C/G SNPs. Default: resolve.",
    default="resolve",
)
@params.number(
    "--min-coverage",
    "The share of a model's rows, and of its variance, that must be scored.",
    default=0.9,
)
@params.path("--keep", "Score only the people listed in this file.")
@params.path("--remove", "Leave out the people listed in this file.")
@params.flag("--missingness", "Add each person's share of rows with no call.")
@params.flag("--parts", "Add partial sums by chromosome and variant class.")
@params.allow
@params.columns
@params.threads
@params.scheduler
@params.registry
def score(weights: tuple[str, ...], out: Path, **options: Any) -> None:
    """Score a cohort with weight files, globs of them, or registered models.

    Writes scores.tsv, with each person's sums, and variants.tsv.gz, with each weight row's fate.
    With several models, coverage.tsv says how much of each was scored.
    """
    from pgsgate.validators.coverage.measure import mirrored_beyond_chance
    from pgsgate.validators.harmonization.result import SCORED

    with progress_bar() as progress:
        result = pgsgate.score(weights, out=out, progress=progress, **options)
    for refused in result.refused:
        remark(f"Error: {refused.name} is left out. {refused.message}")
    deliver(
        result,
        "join the scores to outcomes by sample_id and run `pgsgate evaluate`, or "
        "`pgsgate register` the weights to put them through the gate.",
        exit_code=1 if result.refused else 0,
    )
    say(f"Scored {result.people:,} {'person' if result.people == 1 else 'people'}.")
    table(
        {
            "Model": model.name,
            "Rows scored": f"{model.coverage.scored:,} of {model.coverage.rows:,}",
            "By rows": f"{model.coverage.row_share:.1%}",
            "By variance": f"{model.coverage.variance_share:.1%}",
            "Imputation quality": ""
            if (quality := model.coverage.imputation_quality) is None
            else f"{quality:.1%}",
            "Missing calls": f"{model.missing_calls:.1%}",
            "People with no score": f"{model.no_score:,}" if model.no_score else "",
            "Not scored": ", ".join(
                f"{rows:,} {status}"
                for status, rows in model.coverage.statuses.items()
                if status not in SCORED
            ),
        }
        for model in result.models
    )
    if any(model.no_score for model in result.models):
        say(
            "People with no score lack over half of that model's calls, or are not in a genotype "
            "file that it needs.",
            status="inconclusive",
        )
    for model in result.models:
        for cause in model.coverage.likely_causes:
            say(f"{model.name}: {cause}", status="inconclusive")
        if (shared := model.panel_coverage) and shared.scored < model.coverage.scored:
            say(
                f"{model.name}: z is of the {shared.scored:,} rows that the panel has too, with "
                f"{shared.variance_share:.1%} of the variance."
            )
        if model.no_z:
            say(
                f"{model.name}: people with no z, as they are unlike anyone in the panel, lack "
                "over a tenth of the score, or are poorly imputed: "
                f"{model.no_z:,}.",
                status="inconclusive",
            )
        if (found := model.frequencies) and mirrored_beyond_chance(found, result.people):
            say(
                f"{model.name}: at {found.mirrored:,} of {found.compared:,} rows the "
                "cohort's frequency is near 1 minus the model's. Check the effect alleles.",
                status="inconclusive",
            )
    if result.all_zero:
        say(f"No column, as every weight is zero: {', '.join(result.all_zero)}.")
    if result.filtered is not None:
        say(f"Left out by --keep or --remove: {result.filtered:,}.")
    if result.left_out:
        say(
            f"Left out, as only some of the genotype files hold them: {result.left_out:,}.",
            status="inconclusive",
        )
    files = result.scores_file, result.variants_file, result.coverage_file, result.normalized_file
    *others, last = filter(None, files)
    say(f"Wrote {', '.join(map(str, others))} and {last}.")
