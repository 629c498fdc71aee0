"""Give weights from anywhere a recalibration: the white paper's steps 8 and 9."""

from pathlib import Path
from typing import Literal

import pandas as pd

from pgsgate.cohort.settings import CohortSource
from pgsgate.core.populations import EVERYONE
from pgsgate.core.record import InMemory, Record
from pgsgate.core.traits import Sex
from pgsgate.evidence.coverage import Coverage
from pgsgate.evidence.flow import FlowStep
from pgsgate.io.destination import destination
from pgsgate.io.files import StrPath
from pgsgate.model.spec import Component
from pgsgate.prediction.apply import apply_models, require_same_trait_type
from pgsgate.privacy.suppression import suppress_flow
from pgsgate.registry.earlier import has_calibrated_version
from pgsgate.registry.fitted import USED_IDS, check_can_register, register_fitted
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import standing_now
from pgsgate.report.standing import VersionStanding
from pgsgate.training.calibration import bare_models, calibrated_model, people_to_calibrate
from pgsgate.training.fitting import (
    fitted_on,
    open_for_fitting,
)
from pgsgate.training.profiles import profiled
from pgsgate.training.settings import for_calibration


class Calibrated(Record):
    name: str
    version: int
    digest: str
    standing: VersionStanding
    source: str  # the version whose weights these are
    flow: tuple[FlowStep, ...]
    coverage: dict[str, Coverage]  # of the source's rows, by component
    components: tuple[Component, ...]
    used_ids: Path
    notes: tuple[str, ...]
    sample_ids: InMemory[pd.Index]  # of the people used, as in the file `used_ids`


def calibrate(
    model: str,
    cohort: CohortSource,
    *,
    target_age: float | None = None,
    increased_above: float = 1.5,
    sex: Sex | None = None,
    pcs: Literal["auto", "cohort", "compute"] = "auto",
    used_ids: StrPath | None = None,
    overwrite: bool = False,
    key: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
) -> Calibrated:
    """Fit the recalibration and reference model of `model` (NAME/V) in `cohort`, as a new version.

    `cohort` is a TOML file, or a dictionary of its keys, in which a DataFrame can stand for any
    table. `sex` restricts a trait to one sex. `pcs` is where the PCs come from: by default the
    cohort's `panel`, else the model's own panel or loadings, else the cohort's PCs if `pc_axes`
    names them, else a new PCA. The IDs of the people used are in the result's `sample_ids` and in
    the file `used_ids`. Nothing is registered on a refusal.
    """
    settings = for_calibration(target_age, increased_above, sex, pcs)
    store = open_registry(registry)
    source = store.load(model)
    check_can_register(store, source.name, key)
    people = open_for_fitting(cohort, threads, source.model if pcs == "auto" else None)
    used_ids = destination(used_ids, USED_IDS, overwrite, [*people.inputs, key])
    require_same_trait_type(str(source), source.model, people)
    people = people_to_calibrate(source.model, people, settings)
    limits = store.policy(source.name).coverage
    bare = bare_models(source.model)
    applied = apply_models(
        bare, people, min_coverage=limits.least, calls="sample", calls_of=range(len(bare))
    )
    scored = [found.by_component[EVERYONE] for found in applied]
    least, noise = (limits.rows, limits.variance), has_calibrated_version(store, source.name)
    fit = calibrated_model(source.model, source.digest, people, scored, settings, least, noise)
    used, components = fit.cohort, fit.model.spec.components
    calibrated = fitted_on(profiled(fit, applied), used)
    version, ids = register_fitted(store, source.name, calibrated, key, used.people.index, used_ids)
    return Calibrated(
        name=version.name,
        version=version.number,
        digest=version.digest,
        standing=standing_now(store, version.name, version.number),
        source=str(source),
        flow=suppress_flow(used.flow),
        coverage={c.name: found.coverage for c, found in zip(components, scored, strict=True)},
        components=components,
        used_ids=ids,
        notes=used.notes,
        sample_ids=used.people.index,
    )
