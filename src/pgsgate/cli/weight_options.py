"""Options for every command that reads a weight file."""

import click

columns_option = click.option(
    "--columns",
    multiple=True,
    callback=lambda _ctx, _option, given: ",".join(given) or None,
    metavar="ROLE=COLUMN,...",
    help="Name columns, by name or number: id, chrom, position, effect_allele, other_allele, "
    "weight, ratio, frequency. score=NAME picks one score of several.",
)
