"""Genotype files that lack some people, as X's often does, and the models that draw on them.

Nobody loses a score for being absent from a file that only another model needs.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.genome import Build, Y
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.io.people_ids import are_among
from pgsgate.io.spill import Spill
from pgsgate.scoring.engine import CohortScores
from pgsgate.validators.harmonization.harmonize import wanted
from pgsgate.validators.harmonization.variant_index import VariantIndex
from pgsgate.validators.liftover.lift import to_build
from pgsgate.weights.table import WeightTable


@dataclass(frozen=True)
class NeededFiles:
    paths: list[Path]
    optional: dict[Path, pd.Index]  # those that only some models need, and the people in each

    def absent(self, genotypes: Genotypes, scored: CohortScores) -> Iterator[np.ndarray]:
        """For each model, who is not in a file from which it has scored a row."""
        lacking = {
            number: ~are_among(scored.ids, self.optional[file.path])
            for number, file in enumerate(genotypes.files)
            if file.path in self.optional
        }
        file_of = scored.variants["file"].to_numpy()
        for found in (model.harmonization for model in scored.models):
            used = np.unique(file_of[found.variant[found.scored]])
            nobody = np.zeros(len(scored.ids), bool)
            yield np.any([nobody, *(lacking[n] for n in used if n in lacking)], axis=0)


def needed_files(
    cohort: Genotypes, tables: Sequence[WeightTable], build: Build, chain: Path | None, spill: Spill
) -> NeededFiles:
    lifted = [spill.put(table, len(table)) for table in _lifted(spill.each(tables), build, chain)]
    # A file of Y stands for everybody, whomever it holds.
    others = [file for file in cohort.files if file.first_chromosome() != Y] or cohort.files
    fullest, sought = max(len(file.samples.ids) for file in others), wanted(spill.each(lifted))
    unneeded, optional = set(), {}
    for file in (file for file in others if len(file.samples.ids) < fullest):
        index = VariantIndex(file.find(sought))
        needed_by = [len(index.find(wanted([table]))) > 0 for table in spill.each(lifted)]
        if not any(needed_by):
            unneeded.add(file.path)
        elif not all(needed_by):
            optional[file.path] = file.samples.ids
    return NeededFiles([f.path for f in cohort.files if f.path not in unneeded], optional)


def _lifted(
    tables: Iterable[WeightTable], build: Build, chain: Path | None
) -> Iterator[WeightTable]:
    for table in tables:
        with suppress(InputError):  # scoring refuses this model, and says why
            yield to_build(table, build, chain)
