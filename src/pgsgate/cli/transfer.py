import shlex
from pathlib import Path
from typing import Any

import click

import pgsgate
from pgsgate.cli import params
from pgsgate.cli.frame import command, deliver
from pgsgate.cli.results import (
    render_checks,
    render_standing,
    render_status,
)
from pgsgate.cli.terminal import say


@command(
    "export",
    example="pgsgate export breast-cancer/2 -o breast-cancer-2.zip\n"
    "pgsgate export breast-cancer@production --format catalog -o weights.txt.gz",
)
@click.argument("version")
@params.choice(
    "--format",
    "bundle|catalog|plink2|model",
    "A bundle for an enclave, a PGS Catalog or plink2 weight file, or an MLflow model folder. "
    "By default, catalog for a .txt or .tsv file, else bundle.",
)
@click.option("--component", help="Whose weights, if the model has a set for each ancestry.")
@params.output("-o --output", "The file to write, or the folder for a model.", required=True)
@params.registry
def export(**options: Any) -> None:
    """Write a version to a file."""
    result = pgsgate.export(**options)
    path = shlex.quote(result.path)
    step = {
        "bundle": f"pgsgate validate {path} --cohort FILE --key KEY -o evidence.json",
        "catalog": f"pgsgate check {path}",
        "plink2": f"plink2 --bfile COHORT {shlex.join(result.plink2_arguments)}",
        "model": f"pgsgate register {path} --name NAME",
    }[result.format]
    deliver(result, step)
    rival = f", with {result.incumbent} to compare it with," if result.incumbent else ""
    say(f"Wrote {result.reference}{rival} to {result.path}.")
    if result.rows_left_out:
        say(f"Left out {result.rows_left_out:,} rows that no genotype can score.")


@command("import", example="pgsgate import evidence.json")
@click.argument("bundle", type=params.PATH)
@params.registry
def import_(bundle: Path, registry: str | None) -> None:
    """Record a signed evidence bundle from an enclave, and give the version's verdict."""
    result = pgsgate.import_evidence(bundle, registry=registry)
    deliver(result, result.standing.next_step, exit_code=int(not result.verdict.passed))
    render_status(result.verdict, result.standing, result.reference)
    render_standing(result.standing, result.verdict)
    render_checks(result.verdict)
    digest = result.evidence_digest[:12]
    say(f"\nRecorded evidence {digest} from {result.cohort}, signed by {result.signed_by}.")
