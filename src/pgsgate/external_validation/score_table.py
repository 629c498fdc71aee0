"""A user's own table of scores and outcomes, read for `evaluate`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath
from pgsgate.core.flow import FlowStep
from pgsgate.core.model import TraitType
from pgsgate.core.populations import UNLABELLED
from pgsgate.external_validation.cohort_codings import (
    Missing,
    read_age,
    read_groups,
    read_measure,
    read_outcome,
    read_sex,
)
from pgsgate.external_validation.cohort_file import OutcomeCoding
from pgsgate.external_validation.evaluation import MAX_STRATA, decades
from pgsgate.external_validation.people_flow import Flow
from pgsgate.formats.tables import (
    ID_NAMES,
    Table,
    find_column,
    open_table,
    plain,
    read_table,
    require_column,
)

_MAX_CELLS = 200_000_000  # people × covariates


@dataclass(frozen=True)
class Columns:
    score: str
    outcome: str
    risk: str | None = None
    compare: str | None = None
    covariates: Sequence[str] = ()
    factors: Sequence[str] = ()
    pcs: Sequence[str] = ()
    by: Sequence[str] = ()
    age: str = "age"
    id: str | None = None


@dataclass(frozen=True)
class ScoreTable:
    people: pd.DataFrame  # `outcome` and the covariates
    trait_type: TraitType
    covariates: list[str]  # with a column for each level of a factor
    strata: dict[str, pd.Categorical]
    score: np.ndarray
    risk: np.ndarray | None
    other: np.ndarray | None
    flow: tuple[FlowStep, ...]


def read_score_table(
    path: StrPath,
    columns: Columns,
    coding: OutcomeCoding | None,
    trait_type: TraitType | None,
    missing: Missing,
) -> ScoreTable:
    """Someone who lacks a number that is needed is left out of every figure, and counted."""
    table = _read(path, columns)
    with _in_terms_of_options():
        outcome, trait_type = read_outcome(
            table, columns.outcome, coding=coding, trait_type=trait_type, missing=missing
        )
        predictions = dict.fromkeys(filter(None, (columns.score, columns.compare, columns.risk)))
        numbers = {name: read_measure(table, name, missing=missing) for name in predictions}
        adjusters = {name: _covariate(table, name, missing) for name in columns.covariates}
        adjusters |= {name: read_measure(table, name, missing=missing) for name in columns.pcs}
        factors = {name: _groups(table, name, missing) for name in columns.factors}
        strata = {
            name: _groups(table, name, missing)
            if name in table
            else decades(read_age(table, columns.age, missing=missing))
            for name in columns.by
        }
    if columns.risk and trait_type == "binary":
        risk = numbers[columns.risk]
        remedy = "Give each risk as a probability: 0.03 for 3%."
        table.refuse((risk < 0) | (risk > 1), "This is not from 0 to 1.", remedy, columns.risk)

    width = len(adjusters) + sum(len(groups.categories) for groups in factors.values())
    if width * len(table) > _MAX_CELLS:
        problem = f"People × covariates is over the limit of {_MAX_CELLS:,}."
        raise table.error(problem, "Use fewer covariates, or factors with fewer levels.")

    flow = Flow(pd.RangeIndex(len(table)), "In the table", table.path)
    for name, values in {columns.outcome: outcome, **numbers, **adjusters}.items():
        flow.exclude(f"No value for {name}", np.isnan(values))
    for name, groups in factors.items():
        flow.exclude(f"No value for {name}", groups == UNLABELLED)
    kept = slice(None) if flow.kept.all() else flow.kept
    for name, groups in factors.items():
        levels = groups[kept].remove_unused_categories().categories[1:]
        adjusters |= {f"{name}={level}": (groups == level).astype(float) for level in levels}
    people = {name: values[kept] for name, values in {**adjusters, "outcome": outcome}.items()}
    return ScoreTable(
        people=pd.DataFrame(people, copy=False),
        trait_type=trait_type,
        covariates=list(adjusters),
        strata={name: groups[kept] for name, groups in strata.items()},
        score=numbers[columns.score][kept],
        risk=numbers[columns.risk][kept] if columns.risk else None,
        other=numbers[columns.compare][kept] if columns.compare else None,
        flow=tuple(flow.steps),
    )


def _read(path: StrPath, columns: Columns) -> Table:
    adjusters = [*columns.covariates, *columns.factors, *columns.pcs]
    predictions = [*filter(None, (columns.score, columns.compare, columns.risk))]
    source = open_table(path, [columns.outcome, *predictions, *adjusters, *columns.by])
    outcome = require_column(source, columns.outcome)
    for name in (*predictions, *adjusters):
        if require_column(source, name) == outcome or (name == "outcome" and name in adjusters):
            raise InputError(
                f"{name} stands for the outcome, so it cannot also be a score or a covariate.",
                remedy="Name another column.",
                file=path,
            )
    by = [
        columns.age if name.lower() == "decade" and not find_column(source, name) else name
        for name in columns.by
    ]
    ids = columns.id or find_column(source, *ID_NAMES)
    table = read_table(
        source, [columns.outcome, *predictions, *adjusters, *by, *filter(None, [ids])]
    )
    if ids:
        table.ids(ids)
    return table


def _covariate(table: Table, name: str, missing: Missing) -> np.ndarray:
    """Which sex is 1 makes no difference to an adjustment, so 0/1 needs no stated coding here."""
    if name.lower() == "sex":
        codes = {plain(code) for code in table.distinct(name, missing=missing or ())[1]}
        if not codes <= {"0", "1", "-9"}:
            return read_sex(table, name, missing=missing)
    try:
        return read_measure(table, name, missing=missing)
    except InputError as error:
        if "not a number" in error.problem:
            error.remedy += " If the column holds categories, name it under --factors."
        raise


def _groups(table: Table, name: str, missing: Missing) -> pd.Categorical:
    if len(table.distinct(name)[1]) > MAX_STRATA:
        problem = f"It has more than {MAX_STRATA} different values."
        raise table.error(problem, "Name a column of groups.", name)
    return read_groups(table, name, missing=missing)


@contextmanager
def _in_terms_of_options() -> Iterator[None]:
    """The readers' remedies name a cohort file's keys, and `evaluate` has no cohort file."""
    try:
        yield
    except InputError as error:
        if "outcome_coding" in error.remedy:
            error.remedy = (
                "Use 1 for a case and 0 for a control, or state the codes. PLINK's are "
                "--case 2 --control 1 --missing 0,-9. For a count, add --trait-type quantitative."
            )
        elif "sex_coding" in error.remedy:
            error.remedy = "Write female and male, and name any other code under --missing."
        elif "missing = [" in error.remedy:
            error.remedy = "Name it under --missing. If it is real, give --missing ''."
        raise
