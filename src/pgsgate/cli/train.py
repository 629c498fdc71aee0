from pathlib import Path
from typing import Any

import click

import pgsgate
from pgsgate.cli import params, train_combined, train_from_gwas
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import TOO_FEW, held_out_table, render_fitted
from pgsgate.cli.terminal import remark, say, show
from pgsgate.core.errors import InputError
from pgsgate.report import records
from pgsgate.report.layout import tabulate
from pgsgate.report.wording import number, shown

_FOR_ALL = {"config", "seed", "key", "threads", "registry"}


@command(
    "train",
    example="pgsgate train --cohort biobank.toml --name t2d\n"
    "pgsgate train --cohort biobank.toml --name t2d --config training.toml\n"
    "pgsgate train --cohort biobank.toml --name t2d --combine t2d/1 --combine PGS000014.txt.gz\n"
    "pgsgate train --gwas t2d.tsv.gz --build GRCh37 --ld reference.toml --name t2d",
)
@params.path("--cohort", "A cohort file (TOML), to train on its people.")
@train_combined.options
@train_from_gwas.options
@click.option("--name", required=True, help="The model to add a version to.")
@params.path("--config", "Settings (TOML). Every one has a default.")
@click.option(
    "--seed", type=click.IntRange(min=0), help="For the splits and the sampler. Default: 0."
)
@params.output("--gwas-output", "Also write the meta-analysis, as TSV.")
@params.used_ids
@params.author_key
@params.threads
@params.registry
def train(name: str, **options: Any) -> None:
    """Train a score on a cohort or from summary statistics, and register it.

    With --cohort: quality control, a GWAS in each ancestry group, meta-analysis, a fit of each
    candidate, selection on held-out people, and recalibration.

    With --combine too: the scores given are stacked in the cohort, into one table of weights.

    With --gwas: checks of the study against an LD reference, and genome-wide shrinkage.
    """
    given = {
        key: value
        for key, value in options.items()
        if value not in (None, ()) and value is not False
    }
    if "cohort" in given and (train_from_gwas.OWN | train_combined.ONLY).isdisjoint(given):
        _on_cohort(given.pop("cohort"), name, given)
    elif train_combined.NEEDED <= given.keys() <= train_combined.OWN | _FOR_ALL:
        train_combined.run(name, given)
    elif train_from_gwas.NEEDED <= given.keys() <= train_from_gwas.OWN | _FOR_ALL:
        train_from_gwas.run(name, given)
    else:
        raise InputError(
            "A score is trained on a cohort, or from summary statistics.",
            remedy="Give --cohort FILE, with --combine for each score to stack; or else --gwas "
            "FILE, --build BUILD and --ld COHORT. Each takes only its own options.",
        )


def _label(found: Any) -> str:
    if found.genome_wide:
        return "genome-wide"
    rule = "joint" if found.joint else f"p < {found.p_value:g}"
    clumping = f"r² {found.r2:g}, " if found.r2 else ""
    return f"{rule}, {found.distance_kb:g} kb, {clumping}l2 {found.l2:g}"


def _on_cohort(cohort: Path, name: str, options: dict[str, Any]) -> None:
    result = pgsgate.train(cohort, name, progress=remark, **options)
    deliver(result, result.standing.next_step)
    binary = result.trait_type == "binary"
    metric = "AUROC" if binary else "r"
    show(records.participant_flow(result.flow))
    say(", ".join(f"{people:,} for {use}" for use, people in result.sets.items()), "")
    for factor, levels in result.trends.levels.items():
        means = (f"{level} {number(mean, 'g') or TOO_FEW}" for level, mean in levels.items())
        say(f"{'Prevalence' if binary else 'Mean'} by {factor}: {', '.join(means)}")
    for correlate, trend in result.trends.correlates.items():
        unit = "men against women" if correlate == "sex" else f"each unit of {correlate}"
        say(f"{'Log odds' if binary else 'Difference'} for {unit}: {shown(trend) or TOO_FEW}")
    studies = (
        {"Study": s.name, "Variants": f"{s.variants:,}", "Inflation": number(s.inflation, ".2f")}
        for s in result.studies
    )
    groups = list(dict.fromkeys(group for found in result.candidates for group in found.validation))
    candidates = (
        {
            "Candidate": _label(found),
            "Variants": f"{found.variants:,}",
            **{f"{metric} {group}": number(found.validation.get(group)) for group in groups},
            "Selected for": found.problem or ", ".join(found.selected_for),
        }
        for found in result.candidates
    )
    show(train_from_gwas.variant_steps(result.variants), tabulate("GWAS", studies))
    show(tabulate("Selection", candidates), held_out_table(result.test, result.trait_type))
    render_fitted(f"{result.name}/{result.version}", result.notes, result.used_ids)
