"""Make genome-wide weights from summary statistics and an LD reference, and register them."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from pgsgate.cohort.opening import open_cohort
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.errors import require
from pgsgate.core.record import InMemory
from pgsgate.core.traits import TraitType
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.io.settings import from_options
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.registry.fitted import check_fitted
from pgsgate.training.genome_wide.from_study import weights_from_study
from pgsgate.training.genome_wide.shrink import Architecture
from pgsgate.training.settings import OutsideStudy, SettingsSource
from pgsgate.training.variants import VariantStep
from pgsgate.workflows._training import TrainedVersion, TrainingRun


class TrainedFromGwas(TrainedVersion):
    trait_type: TraitType | None  # None: the study does not say
    variants: tuple[VariantStep, ...]
    architecture: Architecture
    ld_people: int
    ld_reused: bool
    notes: tuple[str, ...]
    weights: InMemory[pd.DataFrame]


def train_from_gwas(
    gwas: Tabular,
    name: str,
    *,
    build: str,
    ld: CohortSource,
    columns: str | Mapping[str, str] | None = None,
    trait_type: TraitType | None = None,
    sample_size: int | None = None,
    ld_cache: StrPath | None = None,
    config: SettingsSource = None,
    seed: int | None = None,
    key: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
    progress: Callable[[str], None] = lambda _stage: None,
) -> TrainedFromGwas:
    """Shrink a study's effects with the LD of the cohort `ld`, and register them under `name`.

    `gwas` is a file or a DataFrame, on `build`. `ld` needs no outcome. `sample_size` is for a study
    with no column of them. The folder `ld_cache` keeps the LD for the next study. Summary
    statistics that fail their checks are refused, and nothing is registered.
    """
    require(
        trait_type in (None, "binary", "quantitative"),
        f"{trait_type!r} is not a type of trait.",
        "Use binary or quantitative.",
    )
    require(
        sample_size is None or sample_size > 0,
        f"A study cannot have {sample_size} people.",
        "Give the number of cases and controls together.",
    )
    require(
        ld_cache is None or not Path(ld_cache).is_file(),
        f"{ld_cache} is a file, and the LD is kept in a folder.",
        "Name a folder as --ld-cache.",
    )
    study = from_options(OutsideStudy, {"file": gwas, "build": build, "columns": columns or {}})
    run = TrainingRun.start(name, config, seed, key, registry)
    reference = open_cohort(ld, Compute(threads), need_outcome=False)
    progress("Checking the study, computing LD and sampling")
    found = weights_from_study(
        study,
        reference,
        run.settings,
        trait_type=trait_type,
        sample_size=sample_size,
        ld_cache=None if ld_cache is None else Path(ld_cache),
    )
    spec = ModelSpec(
        trait=run.settings.trait, trait_type=found.trait_type, build=reference.build, from_gwas=True
    )
    model = PgsModel(spec, {spec.components[0].name: found.table})
    check_fitted(model)
    return TrainedFromGwas(
        **run.describe(run.store.add_version(name, model, key)),
        trait_type=found.trait_type,
        variants=found.steps,
        architecture=found.architecture,
        ld_people=found.ld_people,
        ld_reused=found.ld_reused,
        notes=found.notes,
        weights=found.table.rows,
    )
