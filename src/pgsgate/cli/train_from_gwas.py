"""The options and the output of `train --gwas`."""

from collections.abc import Iterable
from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import deliver
from pgsgate.cli.terminal import remark, say, show
from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import number

NEEDED = {"gwas", "build", "ld"}
OWN = NEEDED | {"columns", "trait_type", "sample_size", "ld_cache"}

options = params.together(
    params.path("--gwas", "Summary statistics, to train from them alone."),
    click.option("--build", metavar="BUILD", help="The build of --gwas or --combine files."),
    params.path("--ld", "A cohort file of the study's ancestry, for LD. It needs no outcome."),
    params.path("--ld-cache", "A folder that keeps the LD for the next study."),
    click.option(
        "--columns",
        multiple=True,
        callback=lambda _ctx, _option, given: ",".join(given) or None,
        metavar="ROLE=COLUMN,...",
        help="Name columns: those of weights, and a study's se, p, log10_p, n.",
    ),
    params.choice("--trait-type", "binary|quantitative", "Default: binary, with odds ratios."),
    click.option(
        "--sample-size", type=click.IntRange(min=1), help="For a study with no column of them."
    ),
)


def variant_steps(steps: Iterable[Any]) -> ReportTable | None:
    rows = (
        {"Step": step.reason, "Dropped": f"{step.dropped:,}", "Remaining": f"{step.remaining:,}"}
        for step in steps
    )
    return tabulate("Variants", rows)


def run(name: str, given: dict[str, Any]) -> None:
    result = pgsgate.train_from_gwas(name=name, progress=remark, **given)
    version, found = f"{result.name}/{result.version}", result.architecture
    deliver(result, result.standing.next_step)
    figures = {
        "Heritability, as observed": number(found.heritability) or "needs --sample-size",
        "Genetic variance": number(found.genetic_variance, ".3g"),
        "Share of variants with an effect": number(found.polygenicity, ".2g"),
        "Agreement between chains": number(found.chain_agreement),
        "LD mismatch": number(found.ld_mismatch),
        "Fst from the reference": number(found.fst) or "needs the study's frequencies",
        "People in the LD": f"{result.ld_people:,}{', from the cache' * result.ld_reused}",
    }
    rows = ({"Figure": figure, "Value": value} for figure, value in figures.items())
    show(variant_steps(result.variants), tabulate("Fit", rows))
    say("")
    say(*result.notes, status="inconclusive")
    say(f"Registered {version}", status="pass")
