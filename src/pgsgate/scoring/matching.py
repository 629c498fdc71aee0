"""Match each of a job's models to the cohort, as it would be matched if it were scored alone."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from pgsgate.genotypes.fileset import Genotypes
from pgsgate.io import work_cache
from pgsgate.io.spill import Spill
from pgsgate.parallel.progress import counted
from pgsgate.parallel.workers import Progress, each_on_threads
from pgsgate.validators.alleles import with_coded_alleles
from pgsgate.validators.harmonization.harmonize import CohortFrequency, find_variants, harmonize
from pgsgate.validators.harmonization.result import Harmonization, Rivals
from pgsgate.validators.harmonization.variant_index import VariantIndex
from pgsgate.weights.table import WeightTable

_MATCHED_ON = ["allele", "chrom", "position", "id", "ref", "alt"]
_SMALL = 5000  # rows


def match_each(
    tables: Mapping[int, WeightTable],
    variants: pd.DataFrame,
    genotypes: Genotypes,
    palindromic: str,
    alt_frequencies: CohortFrequency,
    spill: Spill,
    threads: int | None,
    progress: Progress | None,
) -> dict[int, Harmonization]:
    """`variants` were found for all the tables together."""
    variants = with_coded_alleles(variants[_MATCHED_ON])
    if len(tables) == 1:
        return {
            n: _matched(table, variants, genotypes, palindromic, alt_frequencies)
            for n, table in tables.items()
        }

    index = VariantIndex(variants)

    def match(table: WeightTable) -> Harmonization:
        own = find_variants([table], index.find)
        place = np.append(own.index, -1)  # which is where a row that is not scored points
        own = own.reset_index(drop=True)
        found = _matched(table, own, genotypes, palindromic, lambda at: alt_frequencies(place[at]))
        rivals = replace(found.rivals, variant=place[found.rivals.variant])
        spill.release()
        return spill.put(replace(found, variant=place[found.variant], rivals=rivals), len(table))

    with each_on_threads(
        match, tables.values(), threads, lambda table: len(table) < _SMALL
    ) as matches:
        return dict(zip(tables, counted(matches, len(tables), progress), strict=True))


def _matched(
    table: WeightTable,
    variants: pd.DataFrame,
    genotypes: Genotypes,
    palindromic: str,
    alt_frequencies: Callable[[np.ndarray], np.ndarray],
) -> Harmonization:
    read_calls = False

    def frequencies(rows: np.ndarray) -> np.ndarray:
        nonlocal read_calls
        read_calls = True
        return alt_frequencies(rows)

    def work() -> Harmonization:
        return harmonize(
            table,
            variants,
            knows_ref=genotypes.knows_ref,
            palindromic=palindromic,
            cohort_frequency=frequencies,
            people=len(genotypes.ids),
        )

    if len(table) < work_cache.FEWEST_ROWS or not all(f.is_of_many for f in genotypes.files):
        return work()
    settings = table.build, dict(table.header), genotypes.knows_ref, palindromic
    # A match that drew on people's calls is theirs, and would not hold for the next cohort.
    return work_cache.remembered(
        ["match", settings, table.rows, variants],
        work,
        lambda found: None if read_calls else _to_entry(found),
        _from_entry,
    )


def _to_entry(found: Harmonization) -> work_cache.Entry:
    by_row = {f.name: getattr(found, f.name) for f in fields(found) if f.name != "rivals"}
    return None, [pd.DataFrame(columns, copy=False) for columns in (by_row, vars(found.rivals))]


def _from_entry(_: None, tables: list[pd.DataFrame]) -> Harmonization:
    by_row, rivals = ({str(name): c.values for name, c in table.items()} for table in tables)
    return Harmonization(**by_row, rivals=Rivals(**rivals))
