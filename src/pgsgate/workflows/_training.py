"""What the ways to `train` share: their results' fields, and their first and last steps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.core.record import InMemory, Record
from pgsgate.core.traits import TraitType
from pgsgate.evidence.flow import FlowStep
from pgsgate.evidence.performance import Performance
from pgsgate.io.files import StrPath
from pgsgate.model.spec import Claim, PgsModel
from pgsgate.privacy.suppression import suppress_flow
from pgsgate.registry.fitted import check_can_register, register_fitted
from pgsgate.registry.location import open_registry
from pgsgate.registry.model_files import Version
from pgsgate.registry.overview import standing_now
from pgsgate.registry.versions import Registry
from pgsgate.report.standing import VersionStanding
from pgsgate.training.fitting import fitted_on
from pgsgate.training.settings import SettingsSource, TrainingSettings, read_settings


class TrainedVersion(Record):
    name: str
    version: int
    digest: str
    standing: VersionStanding


class TrainedOnCohort(TrainedVersion):
    trait_type: TraitType
    flow: tuple[FlowStep, ...]
    sets: dict[str, int]  # people in the training set, any validation set, and the test set
    test: dict[str, Performance]  # by ancestry group; calibration is not assessable there
    claims: tuple[Claim, ...]
    pc_source: str | None  # "cohort", "loadings" or "panel"
    used_ids: Path
    notes: tuple[str, ...]
    sample_ids: InMemory[pd.Index]  # of the people used, as in the file `used_ids`


@dataclass(frozen=True)
class TrainingRun:
    name: str
    settings: TrainingSettings
    store: Registry
    key: StrPath | None

    @classmethod
    def start(
        cls,
        name: str,
        config: SettingsSource,
        seed: int | None,
        key: StrPath | None,
        registry: str | None,
    ) -> Self:
        settings, store = read_settings(config, seed), open_registry(registry)
        check_can_register(store, name, key)
        return cls(name, settings, store, key)

    def describe(self, version: Version) -> dict[str, Any]:
        """The fields of a `TrainedVersion`."""
        return {
            "name": self.name,
            "version": version.number,
            "digest": version.digest,
            "standing": standing_now(self.store, version.name, version.number),
        }

    def register(
        self,
        model: PgsModel,
        cohort: Cohort,
        sets: dict[str, pd.DataFrame],
        used_ids: StrPath | None,
    ) -> dict[str, Any]:
        """Returns the fields of a `TrainedOnCohort` that follow from these."""
        model = fitted_on(model, cohort, (people.index for people in sets.values()))
        ids = cohort.people.index
        version, path = register_fitted(self.store, self.name, model, self.key, ids, used_ids)
        return self.describe(version) | {
            "trait_type": cohort.trait_type,
            "flow": suppress_flow(cohort.flow),
            "sets": {use: len(people) for use, people in sets.items()},
            "claims": model.spec.claims,
            "used_ids": path,
            "sample_ids": ids,
        }
