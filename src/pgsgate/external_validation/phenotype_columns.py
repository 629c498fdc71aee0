"""Everyone's phenotypes, and the columns that a cohort file names."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pgsgate.core.model import TraitType
from pgsgate.core.populations import UNLABELLED
from pgsgate.core.record import Record
from pgsgate.external_validation.cohort_codings import (
    Missing,
    read_age,
    read_groups,
    read_measure,
    read_outcome,
    read_sex,
)
from pgsgate.external_validation.cohort_file import PhenotypeSettings, SexCoding
from pgsgate.external_validation.phenotype_tables import Column, spread
from pgsgate.external_validation.ukb_fields import GENETIC_SEX, SEX, UNANSWERED, slot_of
from pgsgate.formats.tables import plain

MAX_GROUPS = 200

_UKB_SEX = SexCoding(female=("0",), male=("1",))


class Match(Record):
    """How many people in the table meet one criterion of a definition."""

    section: str
    criterion: str
    source: str
    people: int


@dataclass(eq=False)
class Phenotypes:
    """Everyone in the main table, before anybody is left out."""

    ids: pd.Index
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # NaN where missing
    groups: dict[str, pd.Categorical] = field(default_factory=dict)
    pcs: tuple[str, ...] = ()
    trait_type: TraitType = "binary"
    # The rest comes from a definition.
    single_ancestry: bool = False
    exclusions: list[tuple[str, np.ndarray]] = field(default_factory=list)  # reason, who
    matches: list[Match] = field(default_factory=list)
    correlates: list[np.ndarray] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def in_order(self) -> dict[str, np.ndarray]:
        first = [name for name in ("outcome", "sex", "age", *self.pcs) if name in self.numbers]
        return {name: self.numbers[name] for name in (*first, *self.numbers)}


def add_named(found: Phenotypes, stated: PhenotypeSettings, name: str, column: Column) -> None:
    """Read one of `stated.columns` in the role that it is given."""
    table, rows, missing = column.source.table, column.source.rows, stated.missing
    if name == stated.ancestry or name in stated.factors:
        groups = read_groups(table, column.name, missing=_with_unanswered(column, missing))
        if len(groups.categories) > MAX_GROUPS:
            raise table.error(
                f"It has more than the limit of {MAX_GROUPS} groups.",
                "Name a column of labels. A number belongs under covariates.",
                column.name,
            )
        role = "ancestry" if name == stated.ancestry else name
        found.groups[role] = groups.take(rows, allow_fill=True, fill_value=UNLABELLED)
    elif name == stated.outcome:
        outcome, found.trait_type = read_outcome(
            table,
            column.name,
            coding=stated.outcome_coding,
            trait_type=stated.trait_type,
            missing=_with_unanswered(column, missing),
        )
        found.numbers["outcome"] = spread(outcome, rows)
    elif name == stated.sex:
        found.numbers["sex"] = sex_in(column, stated.sex_coding, missing)
    elif name == stated.age:
        found.numbers["age"] = age_in(column, missing)
    else:
        found.numbers[name] = measure_in(column, missing)


def sex_in(column: Column, coding: SexCoding | None = None, missing: Missing = None) -> np.ndarray:
    slot = slot_of(column.name)
    if slot and slot.field in (SEX, GENETIC_SEX):
        coding = coding or _UKB_SEX
    sex = read_sex(column.source.table, column.name, coding=coding, missing=missing)
    return spread(sex, column.source.rows)


def age_in(column: Column, missing: Missing = None) -> np.ndarray:
    age = read_age(column.source.table, column.name, missing=_with_unanswered(column, missing))
    return spread(age, column.source.rows)


def measure_in(column: Column, missing: Missing = None) -> np.ndarray:
    missing = _with_unanswered(column, missing)
    values = read_measure(column.source.table, column.name, missing=missing)
    return spread(values, column.source.rows)


def _with_unanswered(column: Column, missing: Missing) -> Missing:
    """Adds UK Biobank's codes for no answer, in a field that is otherwise never negative."""
    if missing == () or not slot_of(column.name):
        return missing
    codes = {*UNANSWERED, *map(plain, missing or ())}
    if column.source.table.negatives(column.name) <= codes:
        return [*codes, *UNANSWERED.values()]
    return missing
