"""A cohort's phenotype tables, joined by ID onto the main one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.model import TraitType
from pgsgate.external_validation.cohort_codings import (
    UNLABELLED,
    read_age,
    read_groups,
    read_measure,
    read_outcome,
    read_sex,
)
from pgsgate.external_validation.cohort_file import PhenotypeSettings
from pgsgate.external_validation.people_ids import find_rows
from pgsgate.formats.tables import (
    Table,
    find_column,
    id_column,
    open_table,
    read_table,
    require_column,
)
from pgsgate.formats.text import TextFile


@dataclass(eq=False)
class Phenotypes:
    """Everyone in the main table, before anybody is left out."""

    ids: pd.Index
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # NaN where missing
    groups: dict[str, pd.Categorical] = field(default_factory=dict)
    pcs: tuple[str, ...] = ()
    trait_type: TraitType = "binary"
    single_ancestry: bool = False
    exclusions: list[tuple[str, np.ndarray]] = field(default_factory=list)  # reason, who


@dataclass(frozen=True, eq=False)
class Source:
    """A table whose header has been found."""

    text: TextFile
    id: str
    claims: tuple[str, ...] = ()


def open_sources(
    stated: PhenotypeSettings, knows: Callable[[str], object] = lambda _name: False
) -> list[Source]:
    """The main table, then the further ones."""
    expected = [*stated.columns, *filter(None, [stated.id, *(t.id for t in stated.tables)])]
    main = open_table(stated.file, expected, knows)
    sources = [Source(main, id_column(main, stated.id))]
    for further in stated.tables:
        text = open_table(further.file, expected, knows)
        name = id_column(text, further.id or find_column(text, sources[0].id))
        sources.append(Source(text, name, tuple(require_column(text, c) for c in further.columns)))
    return sources


def join_rows(ids: pd.Index, main_ids: pd.Index, source: Source) -> np.ndarray:
    """Each person's row in a further table, or -1."""
    rows = find_rows(ids, main_ids, source.text.path, "the main phenotype table's")
    if (rows < 0).all():
        raise InputError(
            "None of its IDs is in the main phenotype table.",
            remedy="Check that this is the ID column, and that both tables use the same IDs.",
            file=source.text.path,
            column=source.id,
        )
    return rows


def spread(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, and NaN for -1."""
    return np.append(values, np.nan)[rows]


def read_columns(
    stated: PhenotypeSettings, *, need_outcome: bool, onto: Phenotypes | None = None
) -> Phenotypes:
    """The columns that the cohort file names. They replace any that a definition gave."""
    wanted = [c for c in stated.columns if need_outcome or c != stated.outcome]
    sources = open_sources(stated)
    home = {column: _home_of(column, sources) for column in wanted}
    found = onto
    for source in sources:
        columns = [column for column in wanted if home[column] is source]
        if found and not columns:
            continue
        table = read_table(source.text, [source.id, *columns])
        ids = table.ids(source.id)
        found = found or Phenotypes(ids)
        rows = join_rows(ids, found.ids, source)
        for column in columns:
            _add(found, stated, table, column, rows)
    assert found
    if stated.pcs:
        for name in set(found.pcs) - set(stated.pcs):
            del found.numbers[name]
        found.pcs = stated.pcs
    return found


def _home_of(column: str, sources: list[Source]) -> Source:
    having = [source for source in sources if find_column(source.text, column)]
    having = [s for s in having if find_column(s.text, column) in s.claims] or having
    if not having:
        require_column(sources[0].text, column)
    if len(having) > 1:
        raise InputError(
            f"It is in {having[1].text.path.name} too.",
            remedy="Rename one, or list it in `columns` of the further table to take it from.",
            file=having[0].text.path,
            column=column,
        )
    return having[0]


def _add(
    found: Phenotypes, stated: PhenotypeSettings, table: Table, column: str, rows: np.ndarray
) -> None:
    missing = stated.missing
    if column == stated.ancestry or column in stated.factors:
        groups = read_groups(table, column, missing=missing)
        name = "ancestry" if column == stated.ancestry else column
        found.groups[name] = groups.take(rows, allow_fill=True, fill_value=UNLABELLED)
        return
    if column == stated.outcome:
        name = "outcome"
        values, found.trait_type = read_outcome(
            table,
            column,
            coding=stated.outcome_coding,
            trait_type=stated.trait_type,
            missing=missing,
        )
    elif column == stated.sex:
        name, values = "sex", read_sex(table, column, coding=stated.sex_coding, missing=missing)
    elif column == stated.age:
        name, values = "age", read_age(table, column, missing=missing)
    else:
        name, values = column, read_measure(table, column, missing=missing)
    found.numbers[name] = spread(values, rows)
