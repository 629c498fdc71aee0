"""Lists of people or variants to keep or remove, as files or from Python."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_list_like, is_scalar

from pgsgate.core.errors import InputError
from pgsgate.core.limits import MAX_PEOPLE
from pgsgate.io.families import id_columns, sample_ids
from pgsgate.io.frames import FrameTable, Tabular
from pgsgate.io.people_ids import find_rows
from pgsgate.io.table_writer import unguarded
from pgsgate.io.tables import ID_NAMES, Table, id_column, name_key, open_table, read_table
from pgsgate.io.text.delimited import TextFile, too_many_rows
from pgsgate.io.text.stream import text_blocks

_TWO_IDS = r'^([^\s"]+)"?\s+"?([^\s"]+).*'
_ONE_A_LINE = "Write one ID on each line, and nothing else."
_MOST_FILES = 100  # of a Python list's items are looked for on disk

# A file, a table with a column of IDs, the IDs themselves, or a list of several of these.
IdList: TypeAlias = Tabular | pd.Series | pd.Index | Iterable[Any]


class _Words(FrameTable):
    """From a Python list of text that names no file: IDs, unless a file's name was mistyped."""


def id_table(ids: Any) -> pd.DataFrame:
    """Of people's or variants' IDs, in a list, tuple, set, Series, Index or array."""
    flat = is_list_like(ids) and getattr(ids, "ndim", 1) == 1
    column = None
    if flat and not isinstance(ids, Mapping | pd.MultiIndex):
        column = pd.Series(ids if hasattr(ids, "dtype") else [*ids], copy=False)
    if column is None or (column.dtype == object and not column.map(is_scalar).all()):
        raise InputError(
            f"This {type(ids).__name__} is not a list of IDs.",
            remedy="Give a file, a DataFrame, or one ID for each item of a list, set or array.",
        )
    if infer_dtype(column) == "boolean":
        raise InputError(
            "A mask is not a list.", remedy="Give IDs, not true or false for each row."
        )
    return pd.DataFrame({"id": column.array})


def id_lists(given: Any) -> list[Path | TextFile]:
    """Each file or table of people's IDs that a caller's option stands for."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    if isinstance(given, pd.DataFrame | TextFile):
        return [open_table(given, ())]
    if isinstance(given, Iterator | Set):
        given = [*given]
        several = any(isinstance(item, os.PathLike) for item in given)
    elif isinstance(given, list | tuple):
        several = given == () or any(map(_is_a_list, given[:_MOST_FILES]))
        if given and not several and all(isinstance(item, str) for item in given):
            return [_Words.of(id_table(given))]
    else:
        several = False
    if several:
        return [each for item in given for each in id_lists(item)]
    return [FrameTable.of(id_table(given))]


def _is_a_list(item: Any) -> bool:
    if isinstance(item, str):
        return os.path.isfile(item)  # noqa: PTH113  (Path's fails on a name that is too long)
    # A tuple is more likely a family ID and an ID, which must not be taken for two people.
    return isinstance(item, os.PathLike | TextFile) or (
        is_list_like(item) and not isinstance(item, tuple)
    )


def id_files(*options: Any) -> list[Path]:
    """The files among them, which no output may replace."""
    named = (option for option in options if isinstance(option, str | os.PathLike | Collection))
    return [each for option in named for each in id_lists(option) if isinstance(each, Path)]


def on_lists(given: Any, people: pd.Index, whose: str) -> np.ndarray:
    """Which of the `people` an option lists. `whose` they are is for a message."""
    listed = np.zeros(len(people), bool)
    for each in id_lists(given):
        found = find_rows(read_ids(each, people), people, each, whose) >= 0
        if isinstance(each, _Words) and not found.any():
            raise InputError(
                f"No item of the Python list is a file, or one of {whose} IDs.",
                remedy="Correct the name or the IDs. Give IDs that may all be absent as a set.",
            )
        listed |= found
    return listed


def read_ids(path: Tabular | TextFile, cohort: pd.Index | None = None) -> pd.Index:
    """A list of people: one ID a line, or PLINK's family ID and ID. It may be empty.

    A line that is one of the `cohort`'s IDs is taken whole, even if it holds a space. Where the
    `cohort` has FID_IID, so has the result.
    """
    if isinstance(path, pd.DataFrame | TextFile):
        names = id_columns(source := open_table(path, ()), id_column(source))
        return sample_ids(read_table(source, names, empty_ok=True), names, cohort).unique()
    table = _filled_lines(Path(path))
    if len(table) and _heads_a_table(table.columns["ID"][0].as_py()):
        return read_ids(open_table(path, ()), cohort)
    text, family = unguarded(table.columns["ID"]), {}
    wide = np.asarray(pc.match_substring_regex(text, r"[\s,;]"), bool)
    if wide.any():
        known = pa.array([] if cohort is None else cohort.tolist(), pa.string())
        wide = wide & ~np.asarray(pc.is_in(text, known))
        table.refuse(
            wide & np.asarray(pc.match_substring_regex(text, "[,;]")),
            "The line holds a comma or a semicolon.",
            _ONE_A_LINE,
            "ID",
        )
        first, second = (pc.replace_substring_regex(text, _TWO_IDS, n) for n in (r"\1", r"\2"))
        found = [pc.any(pc.is_in(ids.filter(wide), known)).as_py() for ids in (first, second)]
        words = text[0].as_py().split()
        if name_key(words[0]) == "iid":  # PLINK 2's heading, where there are no family IDs
            second = first
        elif found == [True, False]:
            raise table.error("The IDs are in its first column, of several.", _ONE_A_LINE)
        elif 2 < len(set(words)) == len(words) == pc.is_in(pa.array(words), known).true_count:
            raise table.error("The line holds several IDs.", _ONE_A_LINE, row=0)
        else:
            family = {"FID": first}
        text = pc.if_else(wide, second, text)
    header = int(len(text) > 0 and name_key(text[0].as_py()) in ID_NAMES)
    rows, ids = np.arange(header, len(text)), []
    for some, columns in ((rows[~wide[rows]], {}), (rows[wide[rows]], family)):
        cells = {name: column.take(some) for name, column in ({"ID": text} | columns).items()}
        ids.append(sample_ids(Table(table.source, cells, table.lines[some]), [*cells], cohort))
    return ids[0].append(ids[1]).unique()


def _heads_a_table(line: str) -> bool:
    """It names FID and IID, but not as PLINK does: first, and with white space between."""
    names = [*map(name_key, re.split(r'[\s,;"]+', line))]
    as_plink = names[:2] == ["fid", "iid"] and not re.search("[,;]", line)
    return {"fid", "iid"} <= {*names} and not as_plink


def _filled_lines(path: Path) -> Table:
    entries: list[str] = []
    for block in text_blocks(path):
        entries += [line.strip(' \t\xa0,;"') for line in block.split("\n")[:-1]]
        if len(entries) > MAX_PEOPLE:
            raise too_many_rows(path, MAX_PEOPLE)
    text = pa.chunked_array([entries], pa.string())
    rows = np.flatnonzero(pc.binary_length(text))
    return Table(TextFile(path, (), ("ID",), "\t", 0), {"ID": text.take(rows)}, rows + 1)


def variant_list(given: Any) -> Path | FrameTable:
    """A file or a table of variants, or their IDs or positions themselves."""
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if isinstance(given, FrameTable):
        return given
    return FrameTable.of(given if isinstance(given, pd.DataFrame) else id_table(given))
