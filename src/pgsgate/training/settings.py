"""The choices that `train` makes. The defaults follow 23andMe White Paper 23-25."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pgsgate.core.record import Record
from pgsgate.core.traits import Sex
from pgsgate.io.files import StrPath
from pgsgate.io.frames import TableSetting
from pgsgate.io.id_lists import variant_list
from pgsgate.io.settings import IN_TOML, anchored, from_options, read_toml

Share = Annotated[float, Field(ge=0, le=1)]
Level = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]

_MOST_JOINTLY = 20_000  # variants


class PeopleSettings(Record):
    min_call_rate: Share = 0.9795
    min_age: float = 20
    max_age: float = 80
    sex: Sex | None = None  # for a trait of one sex
    min_cases: int = Field(default=200, ge=20)  # and as many controls
    min_people: int = Field(default=1000, ge=100)  # for a quantitative trait


class SplitSettings(Record):
    validation: Level = 0.1
    test: Level = 0.2
    small_test: float = Field(default=0.4, gt=0, lt=1)  # a small group has no validation set
    small_below: int = Field(default=1000, ge=0)  # cases or controls; a fifth of the people if none

    @model_validator(mode="after")
    def _leaves_some(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nobody to train on")
        return self


class VariantSettings(Record):
    min_call_rate: Share = 0.95  # to be exceeded
    min_frequency: float = Field(default=0.005, gt=0, lt=0.5)  # of the minor allele
    max_sex_r2: Level = 0.1
    batch: str | None = None  # a column of the phenotype table
    min_batch_p: Share = 1e-50
    exclude: TableSetting | None = None  # IDs, or chromosome:position, one a line

    @field_validator("exclude", mode="before")
    @classmethod
    def _also_ids(cls, given: Any, info: ValidationInfo) -> Any:
        return given if given is None or info.context == IN_TOML else variant_list(given)


class OutsideStudy(Record):
    file: TableSetting
    build: str
    columns: dict[str, str] = {}  # ours = "theirs", where the usual names do not do

    @field_validator("columns", mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        """Also as --columns takes them."""
        if not isinstance(given, str):
            return given
        pairs = [part.split("=") for part in given.split(",") if part.strip()]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError("write ROLE=COLUMN, with commas between")
        return {role.strip(): name.strip() for role, name in pairs}


class GwasSettings(Record):
    own: bool = True  # False: the outside studies replace it
    outside: tuple[OutsideStudy, ...] = ()

    @model_validator(mode="after")
    def _has_distinct_studies(self) -> Self:
        if not self.own and not self.outside:
            raise ValueError("own = false needs an outside study")
        files = [study.file for study in self.outside]
        if len({f.resolve() if isinstance(f, Path) else id(f.frame) for f in files}) < len(files):
            raise ValueError("one table is given as two outside studies")
        return self


class SelectionSettings(Record):
    method: Literal["prune", "clump"] = "prune"
    p_values: tuple[Level, ...] = Field(default=(1e-2, 1e-4, 1e-6, 1e-8), min_length=1)
    distances_kb: tuple[Positive, ...] = Field(default=(10, 100, 200, 1000, 2000), min_length=1)
    r2: tuple[Level, ...] = Field(default=(0.1, 0.2, 0.5), min_length=1)
    clump_kb: Positive = 250
    max_variants: int = Field(default=_MOST_JOINTLY, ge=1)
    # Two more candidates, with no threshold. Neither is in the paper.
    joint: bool = True
    genome_wide: bool | None = None

    @property
    def tries_genome_wide(self) -> bool:
        """By default, unless the settings ask for the paper's method or for a small model."""
        if self.genome_wide is None:
            return self.joint and self.max_variants >= _MOST_JOINTLY
        return self.genome_wide


class GenomeWideSettings(Record):
    chains: int = Field(default=4, ge=2, le=64)
    burn_in: int = Field(default=100, ge=10)  # sweeps that are not averaged
    sweeps: int = Field(default=150, ge=10)
    ld_people: int = Field(default=10_000, ge=200)  # at most
    max_variants: int = Field(default=1_500_000, ge=100)  # denser variants are thinned


class FitSettings(Record):
    l2: tuple[Positive, ...] = Field(default=(1.0,), min_length=1)  # 1 / scikit-learn's C
    # Neither is in the paper.
    shrink: bool = True  # penalize a variant more, the weaker its evidence in the GWAS
    refit: bool = True  # fit each winner again, with the validation set added
    age_degree: int = Field(default=2, ge=1, le=4)
    max_iterations: int = Field(default=1000, ge=1)


class PcSettings(Record):
    # auto: the cohort's if `pc_axes` names them, since only then can another cohort supply them.
    source: Literal["auto", "cohort", "compute"] = "auto"
    count: int = Field(default=10, ge=1, le=40)
    in_recalibration: int = Field(default=5, ge=1, le=40)


class ResultSettings(Record):
    target_age: float | None = None  # None: the middle of the decade with the highest prevalence
    increased_above: float = Field(default=1.5, gt=1)


class TrainingSettings(Record):
    seed: int = Field(default=0, ge=0)
    trait: str | None = None
    people: PeopleSettings = PeopleSettings()
    expect: dict[str, Literal["higher", "lower"]] = {}  # the outcome, as each correlate rises
    split: SplitSettings = SplitSettings()
    variants: VariantSettings = VariantSettings()
    gwas: GwasSettings = GwasSettings()
    selection: SelectionSettings = SelectionSettings()
    genome_wide: GenomeWideSettings = GenomeWideSettings()
    fit: FitSettings = FitSettings()
    pcs: PcSettings = PcSettings()
    results: ResultSettings = ResultSettings()

    @property
    def inputs(self) -> list[Path]:
        named = [self.variants.exclude, *(study.file for study in self.gwas.outside)]
        return [path for path in named if isinstance(path, Path)]


SettingsSource = StrPath | Mapping[str, Any] | TrainingSettings | None


def read_settings(config: SettingsSource, seed: int | None = None) -> TrainingSettings:
    """The defaults, a TOML file whose paths are relative to it, or a dictionary of its keys."""
    if config is not None and not isinstance(config, Mapping | TrainingSettings):
        config = anchored(read_toml(config, TrainingSettings), Path(config).absolute().parent)
    keys = dict(config or {})
    return from_options(TrainingSettings, keys if seed is None else keys | {"seed": seed})


def for_calibration(
    target_age: float | None, increased_above: float | None, sex: Sex | None, pcs: str = "auto"
) -> TrainingSettings:
    results = {"target_age": target_age, "increased_above": increased_above}
    given = {name: value for name, value in results.items() if value is not None}
    options = {"results": given, "pcs": {"source": pcs}, "people": {"sex": sex}}
    return from_options(TrainingSettings, options)
