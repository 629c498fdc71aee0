"""A model: weights, and everything else that is frozen with them. Data only."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from pgsgate.core.genome import Build
from pgsgate.core.populations import named
from pgsgate.core.record import Record
from pgsgate.core.traits import TraitType
from pgsgate.model.hazard import Hazard, Heritability
from pgsgate.model.recalibration import Recalibration

if TYPE_CHECKING:
    import pandas as pd

    from pgsgate.weights.table import WeightTable


class Claim(Record):
    """What the author says the score achieves: an AUROC, or r for a quantitative trait."""

    metric: Literal["auroc", "r"] = "auroc"
    value: float = Field(gt=0, le=1)
    population: str | None = None  # None: the cohort's largest group


class Component(Record):
    """One set of weights, and the people it is for."""

    name: str = "all"
    populations: tuple[str, ...] = ()  # the first component also serves every unlisted group
    slope: float = Field(default=1.0, gt=0)  # log odds, or trait units, per unit of score
    recalibration: Recalibration | None = None


class StackedPart(Record):
    """One of the scores that `train --combine` added up to make a model."""

    name: str
    digest: str  # of the version, or of a file's weights
    coefficient: float  # that its weights were multiplied by; 0 if it added nothing
    per_sd: float  # log odds, or trait units, per SD of its score beside the covariates
    rows: int
    rows_scored: int  # the rest are not in the model
    waived: tuple[str, ...] = ()  # artifact checks


class ModelSpec(Record):
    format_version: Literal[1] = 1
    trait: str | None = None
    trait_type: TraitType | None = None  # None: whatever the cohort measures
    build: Build | None = None
    use: Literal["risk", "ranking"] = "risk"
    populations: tuple[str, ...] = ()  # the ancestry groups it is meant for; empty means all
    claims: tuple[Claim, ...] = ()
    components: tuple[Component, ...] = Field(default=(Component(),), min_length=1)
    male_x: Literal["0/2"] = "0/2"
    waived: tuple[str, ...] = ()  # artifact checks
    fitted_on: tuple[str, ...] = ()  # digests of whole sets of IDs, never of one person
    weights_from: str | None = None  # the digest of the version that was calibrated to make this
    combined_from: tuple[StackedPart, ...] | None = None
    from_gwas: Literal[True] | None = None  # the weights come from summary statistics alone
    hazard: Hazard | None = None  # with it, absolute risks are over time and come from rates
    heritability: Heritability | None = None

    @property
    def gives_risks(self) -> bool:
        """Whether a recalibration gives it an intercept. Bare weights have none."""
        return self.use == "risk" and all(c.recalibration for c in self.components)

    @property
    def anchored(self) -> bool:
        """Whether the level of its risks is a population's. A case-control sample's is not."""
        fits = (component.recalibration for component in self.components)
        return self.hazard is not None or all(fit.anchor for fit in fits if fit)

    def component_for(self, population: str | None) -> Component:
        listed = (c for c in self.components if named(population or "", c.populations))
        return next(listed, self.components[0])


@dataclass(frozen=True, eq=False)
class PgsModel:
    spec: ModelSpec
    weights: Mapping[str, WeightTable]  # by component name
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # such as PC loadings

    def uncalibrated(self) -> PgsModel:
        """The weights as they came, which give everybody a score and nobody a risk."""
        components = [c.model_copy(update={"recalibration": None}) for c in self.spec.components]
        bare = {"components": tuple(components), "hazard": None}
        return replace(self, spec=self.spec.model_copy(update=bare))
