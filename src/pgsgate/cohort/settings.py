"""The cohort file: where a cohort's genotypes and phenotypes are, and what their columns mean."""

import glob
from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from pgsgate.core.errors import InputError
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.record import Record
from pgsgate.core.traits import TraitType
from pgsgate.io.files import StrPath
from pgsgate.io.frames import TableSetting
from pgsgate.io.id_lists import id_lists
from pgsgate.io.settings import IN_TOML, anchored, from_options, read_toml
from pgsgate.io.tables import plain


def _as_text(value: Any) -> Any:
    return str(value).strip() if isinstance(value, str | int | float | Path) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def one_or_many(value: Any) -> Any:
    many = pd.api.types.is_list_like(value) and not isinstance(value, pd.DataFrame | Mapping)
    return list(value) if many else [value]


def _as_lists(given: Any, info: ValidationInfo) -> Any:
    """A cohort file names files, and Python may also give the IDs themselves."""
    return given if info.context == IN_TOML else id_lists(given)


ANY_CASE = BeforeValidator(_lowered)
Text = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(one_or_many)]
IdLists = Annotated[
    tuple[TableSetting, ...], BeforeValidator(one_or_many), BeforeValidator(_as_lists)
]
Filter = Annotated[Literal["ethnic-grouping", "sex-mismatch", "aneuploidy"], ANY_CASE]
Filters = Annotated[tuple[Filter, ...], BeforeValidator(one_or_many)]


class _Coding(Record):
    missing: Texts = ()

    @model_validator(mode="after")
    def _codes_differ(self) -> Self:
        codes = [code for _, listed in self for code in set(map(plain, listed))]
        if len(set(codes)) < len(codes):
            raise ValueError("one code cannot have two meanings")
        return self


class OutcomeCoding(_Coding):
    control: Texts
    case: Texts


class SexCoding(_Coding):
    female: Texts
    male: Texts


class GenotypeSettings(Record):
    files: Texts = Field(min_length=1)  # paths or globs
    build: Build
    chain: Path | None = None
    palindromic: Annotated[Literal["resolve", "drop", "keep"], ANY_CASE] = "resolve"
    variants_only: bool = False  # a site that is not listed is homozygous reference
    fasta: Path | None = None  # the reference genome, for gVCFs and variants-only files

    @field_validator("build", mode="before")
    @classmethod
    def _any_spelling(cls, name: Any) -> Build:
        try:
            return parse_build(str(name))
        except InputError as error:
            raise ValueError(str(error)) from error


class FurtherTable(Record):
    """More columns for the same people, joined by ID."""

    file: TableSetting
    id: Text | None = None  # None: named as in the main table, or by a usual name
    columns: Texts = ()  # take these from here, even if another table has them too


class CodeTable(Record):
    """A long table: one row for each person and diagnosis."""

    file: TableSetting
    id: Text | None = None
    code: Text | None = None  # None: a usual name
    system: Annotated[Literal["icd10", "icd9"], ANY_CASE] = "icd10"
    vocabulary: Text | None = None  # a column that gives each row's system. None: a usual name
    date: Text | None = None  # for follow-up


class NationDates(Record):
    england: date
    scotland: date
    wales: date


def _date_or_table(value: Any) -> str:
    return "dates" if isinstance(value, Mapping | Record) else "date"


RecordSource = Annotated[Literal["hospital", "cancer-registry", "death"], ANY_CASE]
_OneDate = Annotated[date, Tag("date")]
_SourceDates = Annotated[
    _OneDate | Annotated[NationDates, Tag("dates")], Discriminator(_date_or_table)
]
# The last day for which records are complete: one for all, or by source and then by nation.
CensoringDates = Annotated[
    _OneDate | Annotated[dict[RecordSource, _SourceDates], Tag("dates")],
    Discriminator(_date_or_table),
]


class FollowUpSettings(Record):
    """Columns of ages, or of dates with `birth`; or, with `end`, UK Biobank's own dates."""

    entry: Text | None = None
    exit: Text | None = None
    birth: Text | None = None
    death: Text | None = None  # 1 for someone who died at exit, unless the outcome's 2 says so
    prevalent: Text | None = None  # 1 for someone who had the disease at entry
    end: CensoringDates | None = None
    date_order: Annotated[Literal["dmy", "mdy"] | None, ANY_CASE] = None
    weight: Text | None = None  # the inverse of the chance of being sampled
    years: float | None = Field(default=None, gt=0)  # the horizon
    interactions: Texts = ()  # covariates to test against the score, beside age and sex

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.columns_of_time if self.end else not (self.entry and self.exit):
            raise ValueError("give entry and exit, or else only end, for UK Biobank's dates")
        if self.entry and self.entry == self.exit:
            raise ValueError("entry and exit must be different columns")
        return self

    @property
    def columns_of_time(self) -> list[str]:
        return [*filter(None, (self.entry, self.exit, self.birth, self.death, self.prevalent))]

    @property
    def columns(self) -> list[str]:
        return [*self.columns_of_time, *filter(None, [self.weight])]


Fractions = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], BeforeValidator(one_or_many)]


class DecisionSettings(Record):
    thresholds: Fractions = ()  # the risks at which something is done
    treatment_rr: Fractions = ()  # a treatment's relative risk: one, or one for each quintile

    @field_validator("treatment_rr")
    @classmethod
    def _by_quintile(cls, given: tuple[float, ...]) -> tuple[float, ...]:
        if len(given) not in (0, 1, 5):
            raise ValueError("give one relative risk, or one for each quintile of the score")
        return given


class PhenotypeSettings(Record):
    file: TableSetting
    id: Text | None = None
    outcome: Text | None = None
    definition: Text | None = None  # a built-in name, or a TOML file
    skip_filters: Filters = ()
    outcome_coding: OutcomeCoding | None = None
    trait_type: Annotated[TraitType | None, ANY_CASE] = None  # None: told from the outcome's values
    sex: Text | None = None
    sex_coding: SexCoding | None = None
    age: Text | None = None
    ancestry: Text | None = None
    pcs: Texts = ()
    pc_axes: Text | None = None
    covariates: Texts = ()
    factors: Texts = ()  # covariates that are categories, such as centre or array
    missing: Texts | None = None  # no value, in every column; [] says that -9 is real
    tables: tuple[FurtherTable, ...] = ()
    codes: tuple[CodeTable, ...] = ()
    follow_up: FollowUpSettings | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.outcome and self.definition:
            raise ValueError("give outcome or definition, not both")
        needs = {
            "outcome_coding": "outcome",
            "sex_coding": "sex",
            "codes": "definition",
            "skip_filters": "definition",
        }
        for key, needed in needs.items():
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"{key} needs {needed}")
        if self.trait_type == "quantitative" and (self.outcome_coding or self.definition):
            raise ValueError("a quantitative trait has no outcome_coding and no definition")
        if (followed := self.follow_up) and not (self.definition if followed.end else self.outcome):
            raise ValueError("follow_up needs outcome with entry and exit, or definition with end")
        if followed and self.trait_type == "quantitative":
            raise ValueError("a quantitative trait has no follow_up")
        self._check_roles()
        return self

    def _check_roles(self) -> None:
        named = [column.lower() for column in self.columns]
        named += {"sample_id", (self.id or "sample_id").lower()}
        if twice := next((name for name in named if named.count(name) > 1), None):
            raise ValueError(f"the column {twice} is given two roles")
        for name in (*self.pcs, *self.covariates, *self.factors):
            if name.lower() in ("outcome", "sex", "age", "ancestry"):
                raise ValueError(f'give the column {name} as {name.lower()} = "{name}"')

    @property
    def columns(self) -> list[str]:
        """Every column that is named, apart from IDs."""
        single = (self.outcome, self.sex, self.age, self.ancestry)
        return [*filter(None, single), *self.pcs, *self.covariates, *self.factors]

    @property
    def inputs(self) -> list[Path]:
        own = [Path(self.definition)] if self.definition and is_path(self.definition) else []
        tables = [self.file, *(t.file for t in self.tables), *(t.file for t in self.codes)]
        return [*(table for table in tables if isinstance(table, Path)), *own]


class Selection(Record):
    """Lists and tables that say who is analysed."""

    keep: IdLists = ()
    exclude: IdLists = ()
    withdrawn: IdLists = ()  # unlike `exclude`, this does not make it another cohort
    relatives: TableSetting | None = None
    max_kinship: float | None = Field(default=None, gt=0, le=0.5)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_kinship and not self.relatives:
            raise ValueError("max_kinship needs relatives")
        return self

    @property
    def inputs(self) -> list[Path]:
        tables = [*self.keep, *self.exclude, *self.withdrawn, self.relatives]
        return [table for table in tables if isinstance(table, Path)]


def _panel(given: Any) -> Any:
    if isinstance(given, str | PathLike) and str(given).strip():
        return Path(given)
    if not hasattr(given, "panel"):
        raise ValueError("give a panel's folder, or the result of pgsgate.panel")
    return given


PanelSetting = Annotated[
    Any, BeforeValidator(_panel), WithJsonSchema({"format": "path", "type": "string"})
]


class CohortSettings(Record):
    name: Text
    panel: PanelSetting | None = None  # gives the people their ancestry groups and PCs
    single_ancestry: bool = False
    target_population: bool = False
    prevalence: float | None = Field(default=None, gt=0, lt=1)  # the population's, as a fraction
    phenotypes: PhenotypeSettings | None = None
    # Not validated, or every import of this file would build their validators.
    people: Selection = Selection.model_construct()
    decisions: DecisionSettings = DecisionSettings.model_construct()
    _path: Path | None = PrivateAttr(default=None)

    @property
    def follow_up(self) -> FollowUpSettings | None:
        return self.phenotypes.follow_up if self.phenotypes else None

    @property
    def path(self) -> Path | None:
        return self._path

    @property
    def inputs(self) -> list[Path]:
        """The tables and lists that it names, and its own file."""
        panel = self.panel.glob("*") if isinstance(self.panel, Path) else ()
        found = [self.path, *self.people.inputs, *panel]
        return [*filter(None, found), *(self.phenotypes.inputs if self.phenotypes else ())]


class CohortFile(CohortSettings):
    genotypes: GenotypeSettings

    @property
    def inputs(self) -> list[Path]:
        return [*super().inputs, *filter(None, [self.genotypes.fasta])]

    @model_validator(mode="before")
    @classmethod
    def _hoist(cls, document: Any) -> Any:
        """In TOML a key typed at the end of the file belongs to the last section."""
        if not isinstance(document, dict):
            return document
        names = ("phenotypes", "genotypes", "people", "decisions")
        sections = [document.get(name) for name in names]
        if isinstance(sections[0], dict):
            sections.append(follow_up := sections[0].get("follow_up"))
            sections.append(follow_up.get("end") if isinstance(follow_up, dict) else None)
        for inner in sections:
            for key in ("panel", "single_ancestry", "target_population", "prevalence"):
                if isinstance(inner, dict) and key in inner:
                    if key in document:
                        raise ValueError(f"{key} is given twice")
                    document[key] = inner.pop(key)
        return document


# A cohort file, or from Python its keys, where a DataFrame can stand for any table's `file`.
CohortSource = StrPath | Mapping[str, Any]


def is_path(definition: str) -> bool:
    """A built-in definition's name has no suffix and no folder."""
    return "." in definition or "/" in definition


def read_cohort_file(path: CohortSource) -> CohortFile:
    """Read a cohort file, and make its paths absolute."""
    if isinstance(path, Mapping):
        return from_options(CohortFile, _copied(path))
    if str(path).removesuffix(".gz").endswith((".bed", ".pgen", ".bgen", ".vcf", ".bcf")):
        raise InputError(
            "These are genotypes, and a cohort file (TOML) is needed.",
            remedy="Write one with a name, and with their files and build under [genotypes].",
            file=path,
        )
    folder = Path(path).absolute().parent
    cohort = anchored(read_toml(path, CohortFile), folder)
    # The folder's own name may hold characters that mean something in a glob.
    literal = Path(glob.escape(str(folder)))
    patterns = tuple(str(anchored(Path(name), literal)) for name in cohort.genotypes.files)
    update: dict[str, Record] = {
        "genotypes": cohort.genotypes.model_copy(update={"files": patterns})
    }
    stated = cohort.phenotypes
    if stated and stated.definition and is_path(stated.definition):
        definition = str(anchored(Path(stated.definition), folder))
        update["phenotypes"] = stated.model_copy(update={"definition": definition})
    cohort = cohort.model_copy(update=update)
    cohort._path = Path(path)
    return cohort


def _copied(section: Mapping[str, Any]) -> dict[str, Any]:
    """Validation moves keys between sections, and the caller's own must stay as they are."""
    return {k: _copied(v) if isinstance(v, Mapping) else v for k, v in section.items()}
