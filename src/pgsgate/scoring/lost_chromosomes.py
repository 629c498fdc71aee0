"""Refuse genotypes that lack a whole autosome, which most often means a file left out.

Losing one rarely takes coverage under its minimum. X, Y and MT are often left out on purpose.
"""

import numpy as np
import pandas as pd

from pgsgate.core.errors import Refused
from pgsgate.core.genome import X
from pgsgate.evidence.coverage import Coverage
from pgsgate.genotypes.batches.reader import Batches
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.validators.coverage.causes import on_missing_chromosomes
from pgsgate.validators.harmonization.match import located
from pgsgate.validators.harmonization.result import Harmonization
from pgsgate.weights.table import WeightTable

USUAL_COVERAGE = 0.9
_FEWEST_ROWS = 5  # from which a chromosome is taken to be missing inside a file


def autosomes_without_a_file(genotypes: Genotypes, variants: pd.DataFrame) -> set[int]:
    """Empty unless the files divide the genome by chromosome. `variants` are some of theirs."""
    if isinstance(batches := genotypes.files[0], Batches):
        return batches.autosomes_without_a_file()
    if len(genotypes.files) < 2:
        return set()
    placed = variants.loc[variants["chrom"] > 0, ["file", "chrom"]].drop_duplicates()
    if placed["file"].duplicated().any():
        return set()
    seen = dict(placed.to_numpy().tolist())
    held = {seen.get(n) or file.first_chromosome() for n, file in enumerate(genotypes.files)}
    return set(range(1, X)) - held


def refuse_lost_chromosomes(
    table: WeightTable, found: Harmonization, coverage: Coverage, without_a_file: set[int]
) -> None:
    chrom, absent = table.column("chrom"), found.status == "absent"
    lost = set(chrom[absent].tolist()) & without_a_file
    # A row with only an rsID may lie on any chromosome.
    rows = absent & np.isin(chrom, [0, *lost])
    if without_a_file and rows.any():
        names = _named(lost or without_a_file)
        problem = f"No genotype file is for {names}, where {table.name} "
        problem += f"has {np.isin(chrom[rows], [*lost]).sum():,}" if lost else "may have some"
        remedy = "Name every chromosome's file."
    else:
        # Where coverage is low anyway, another build is as likely, and its own message says so.
        if not absent.any() or min(coverage.row_share, coverage.variance_share) < USUAL_COVERAGE:
            return
        rows = on_missing_chromosomes(table, located(table)[0], ~absent) & (chrom < X)
        if rows.sum() < _FEWEST_ROWS:
            return
        names = _named(set(chrom[rows].tolist()))
        problem = f"The genotypes have none of the variants on {names}, where {table.name} has "
        problem += f"{rows.sum():,}"
        remedy = "Check that the genotypes are whole, and the weights' positions there."
    raise Refused(
        f"{problem} of its {len(table):,} rows.",
        remedy=f"{remedy} To go on without them, lower the least coverage from {USUAL_COVERAGE}: "
        "for `score` with --min-coverage, and otherwise under [coverage] in pgsgate.toml.",
        file=table.source or None,
        code="coverage",
    )


def _named(numbers: set[int]) -> str:
    return f"chromosome{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
