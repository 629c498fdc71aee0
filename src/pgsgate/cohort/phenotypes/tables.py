"""A cohort's phenotype tables, joined by ID onto the main one and read in one pass each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from pgsgate.cohort.phenotypes.codings import Missing
from pgsgate.cohort.phenotypes.entries import Entries, EntryCollector
from pgsgate.cohort.phenotypes.fields import TITLED_ID, TITLES, Slot, slot_of, titled_parts
from pgsgate.cohort.phenotypes.icd import System
from pgsgate.cohort.phenotypes.vocabulary import systems_by_line
from pgsgate.cohort.schema import enforce
from pgsgate.cohort.settings import CodeTable, PhenotypeSettings
from pgsgate.core.errors import InputError
from pgsgate.core.limits import MAX_PEOPLE
from pgsgate.io.families import id_columns, repeats, sample_ids, with_family
from pgsgate.io.frames import FrameTable, TableSetting
from pgsgate.io.people_ids import find_rows
from pgsgate.io.tables import (
    ID_NAMES,
    Table,
    find_column,
    id_column,
    no_rows,
    open_table,
    read_table,
    require_column,
)
from pgsgate.io.text.delimited import TextFile

MAX_DIAGNOSES = 100_000_000
CODE_NAMES = {
    "icd10": ("code", "icd10", "diag_icd10", "icd10_code", "icd_code", "diagnosis"),
    "icd9": ("icd9", "diag_icd9", "icd9_code", "code", "icd_code", "diagnosis"),
}
# In a table of people, these could as well be something else.
_MORE_CODE_NAMES = ("concept_code", "source_concept_code", "condition_source_value", "icd", "dx")
_TITLED_CODES = {"icd10": "Diagnoses - ICD10", "icd9": "Diagnoses - ICD9"}


@dataclass(eq=False)
class PhenotypeTable:
    """One table. `table` and `rows` are known once it is read."""

    text: TextFile
    id: str | None  # None: a table of scores, whose people need no names
    missing: Missing = None
    claims: tuple[str, ...] = ()
    is_main: bool = False
    titled: bool = False  # headed by UK Biobank's field titles
    table: Table = field(init=False)
    rows: np.ndarray = field(init=False)  # each main-table person's row here, or -1


@dataclass(frozen=True)
class Column:
    source: PhenotypeTable
    name: str

    @property
    def table(self) -> Table:
        return self.source.table

    @property
    def slot(self) -> Slot | None:
        return slot_of(self.name, self.source.titled)

    def by_person(self, by_row: np.ndarray) -> np.ndarray:
        """In the main table's order, with NaN for someone who has no row here."""
        return by_row if self.source.is_main else spread(by_row, self.source.rows)

    def refuse(self, who: np.ndarray, problem: str, remedy: str) -> None:
        """As `Table.refuse`, for people in the main table's order."""
        self.table.refuse(self._by_row(who) == 1, problem, remedy, self.name)

    def enforce(self, role: str, by_person: np.ndarray) -> None:
        """Hold to the schema values that were worked out from this column and others."""
        enforce(role, self._by_row(by_person), self.table, self.name)

    def _by_row(self, by_person: np.ndarray) -> np.ndarray:
        return spread(by_person, _inverse(self.source.rows, len(self.table)))


class Tables:
    """Find the columns that are needed, `read` them all at once, then use them."""

    ids: pd.Index

    def __init__(
        self, stated: PhenotypeSettings, genotyped: pd.Index | None = None, *, need_ids: bool = True
    ) -> None:
        expected = [*stated.columns, *filter(None, [stated.id, *(t.id for t in stated.tables)])]
        main = open_table(stated.file, expected, slot_of)
        named = stated.id or find_column(main, *ID_NAMES, *(TITLED_ID if need_ids else ()))
        if need_ids and not named and isinstance(main, FrameTable):
            raise InputError(
                "No column has a usual name for IDs, such as sample_id or eid.",
                remedy="Name the column with `id`. For an index, use .rename_axis('sample_id').",
                file=main,
            )
        ids = id_column(main, named) if named or need_ids else None
        self.main = PhenotypeTable(main, ids, stated.missing, is_main=True)
        self.sources = [self.main]
        for further in stated.tables:
            text = open_table(further.file, expected, slot_of)
            claims = tuple(require_column(text, column) for column in further.columns)
            name = self._id_column(text, further.id)
            self.sources.append(PhenotypeTable(text, name, stated.missing, claims))
        self._fields = defaultdict(list)
        titled = titled_parts([source.text.names for source in self.sources])
        for source, is_titled in zip(self.sources, titled, strict=True):
            source.titled = is_titled
            for name in dict.fromkeys(source.text.names):
                if slot := slot_of(name, is_titled):
                    self._fields[slot.field].append((slot, Column(source, name)))
        self.is_uk_biobank = not self._fields.keys().isdisjoint(TITLES)
        self._genotyped, self._codes = genotyped, stated.codes
        self._long: dict[tuple[TableSetting, str, str], Entries] = {}
        self._entries: dict[tuple[Column, ...] | CodeTable, list[Entries]] = {}

    def _id_column(self, text: TextFile, stated: str | None) -> str:
        usual = stated or find_column(text, str(self.main.id), *ID_NAMES, *TITLED_ID)
        return id_column(text, usual)

    @cached_property
    def long_tables(self) -> dict[CodeTable, np.ndarray | None]:
        """One with a vocabulary column is here once for each system, with a mask of its lines."""
        found: dict[CodeTable, np.ndarray | None] = {}
        for stated in self._codes:
            text = self._open_long(stated)
            systems = systems_by_line(text, stated.vocabulary, MAX_DIAGNOSES)
            for system, lines in systems.items():
                code = _code_column(text, stated.code, system, *systems, stated.system)
                found[stated.model_copy(update={"system": system, "code": code})] = lines
            if not systems:
                found[stated] = None
        return found

    def error(self, problem: str, remedy: str, column: str | None = None) -> InputError:
        return InputError(problem, remedy=remedy, file=self.main.text.path, column=column)

    def has(self, name: str) -> bool:
        return any(find_column(source.text, name) for source in self.sources)

    def column(self, name: str) -> Column:
        having = [Column(s, found) for s in self.sources if (found := find_column(s.text, name))]
        having = [column for column in having if column.name in column.source.claims] or having
        if not having:
            require_column(self.main.text, name)
        if len(having) > 1:
            raise InputError(
                f"The column is in {having[1].source.text.path.name} too.",
                remedy="Rename one, or list it in `columns` of the further table to take it from.",
                file=having[0].source.text.path,
                column=name,
            )
        return having[0]

    def field(
        self, number: int, instance: int | None = None, array: int | None = None
    ) -> tuple[Column, ...]:
        """A UK Biobank field's columns, earliest first, in every part of an export."""
        return tuple(
            column
            for slot, column in sorted(self._fields.get(number, ()), key=lambda pair: pair[0])
            if instance in (None, slot.instance) and array in (None, slot.array)
        )

    def read(self, columns: Iterable[Column], coded: Iterable[tuple[Column, ...]] = ()) -> None:
        """Read `columns` whole, and each group of `coded` columns as `entries`."""
        columns, coded = list(columns), list(coded)
        self._entries = {group: [] for group in coded}
        for source in self.sources:
            whole = [column.name for column in columns if column.source is source]
            parts = {g: [c.name for c in g if c.source is source] for g in coded}
            collectors = {g: EntryCollector(source.text.path, ns) for g, ns in parts.items() if ns}
            if not (source.is_main or whole or collectors):
                continue
            sparse = [name for names in parts.values() for name in names]
            named = id_columns(source.text, source.id) if source.id else []
            table = _stream(source.text, [*named, *whole], sparse, collectors.values())
            source.table = table
            ids: pd.Index = pd.RangeIndex(len(table))
            if source.is_main:
                self.ids = main = ids = sample_ids(table, named, self._genotyped) if named else ids
            else:
                ids, main = self._comparable(table, named)
            if source.id:
                enforce("sample_id", ids, table, source.id)
            source.rows = _rows_in(ids, main, source.text, source.id)
            for group, collector in collectors.items():
                self._entries[group].append(collector.finish(_inverse(source.rows, len(ids))))

    def entries(self, where: tuple[Column, ...] | CodeTable) -> list[Entries]:
        """Of a group that was `read`, or of a long table, which is read when first asked for."""
        if isinstance(where, CodeTable) and where not in self._entries:
            self._entries[where] = [self.long_column(where, where.code)]
        return self._entries[where]

    def long_column(self, stated: CodeTable, column: str | None) -> Entries:
        """Of a table with one row for each diagnosis. Somebody with no row has no diagnosis."""
        text = self._open_long(stated)
        name, code = self._id_column(text, stated.id), _code_column(text, column, stated.system)
        if (key := (stated.file, name, code)) not in self._long:
            collector, named = EntryCollector(text.path, [code]), id_columns(text, name)
            table = _stream(text, named, [code], [collector], MAX_DIAGNOSES)
            by_row, main = self._comparable(table, named)
            who, ids = pd.factorize(by_row)
            people = _inverse(_rows_in(ids, main, text, name), len(ids))
            self._long[key] = collector.finish(people[who])
        lines = self.long_tables[stated]
        return self._long[key] if lines is None else self._long[key].on_lines(lines)

    def _open_long(self, stated: CodeTable) -> TextFile:
        expected = [stated.id, self.main.id, stated.code, *CODE_NAMES[stated.system]]
        return open_table(stated.file, filter(None, expected))

    def _comparable(self, table: Table, named: list[str]) -> tuple[pd.Index, pd.Index]:
        """A further table's IDs and the main table's, both with their families or both without."""
        main = id_columns(self.main.text, str(self.main.id))
        if len(named) == len(main) == 2 and repeats(table, named).any():
            return with_family(table, named), with_family(self.main.table, main)
        return sample_ids(table, named, self.ids), self.ids


def _code_column(text: TextFile, stated: str | None, *systems: System) -> str:
    usual = [name for system in systems for name in (*CODE_NAMES[system], _TITLED_CODES[system])]
    return require_column(text, stated or find_column(text, *usual, *_MORE_CODE_NAMES) or "code")


def _rows_in(ids: pd.Index, main: pd.Index, text: TextFile, column: str | None) -> np.ndarray:
    rows = find_rows(ids, main, text.path, "the main phenotype table's")
    if (rows < 0).all():
        raise InputError(
            "None of the table's IDs is in the main phenotype table.",
            remedy="Check that this is the ID column, and that both tables use the same IDs.",
            file=text.path,
            column=column,
        )
    return rows


def _stream(
    text: TextFile,
    whole: list[str],
    sparse: list[str],
    collectors: Iterable[EntryCollector],
    max_rows: int = MAX_PEOPLE,
) -> Table:
    if not sparse:
        return read_table(text, whole)
    chunks: dict[str, list[pa.Array]] = {name: [] for name in whole}
    lines = []
    for block in text.blocks(list(dict.fromkeys([*chunks, *sparse])), max_rows=max_rows):
        for collector in collectors:
            collector.add(block)
        for name, kept in chunks.items():
            kept.append(block[name].combine_chunks())
        lines.append(block.lines)
    if not sum(map(len, lines)):
        raise no_rows(text)
    columns = {name: pa.chunked_array(kept, pa.string()) for name, kept in chunks.items()}
    return Table(text, columns, np.concatenate(lines))


def _inverse(rows: np.ndarray, count: int) -> np.ndarray:
    people = np.full(count + 1, -1)
    people[rows] = np.arange(len(rows))
    return people[:-1]


def spread(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, and NaN for -1."""
    return np.append(values, np.nan)[rows]
