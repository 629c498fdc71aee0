"""The table that gives a panel's people their groups."""

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.populations import UNASSIGNED, UNLABELLED, group_key
from pgsgate.io.families import id_columns, sample_ids
from pgsgate.io.frames import Tabular
from pgsgate.io.people_ids import find_rows
from pgsgate.io.tables import ID_NAMES, find_column, id_column, open_table, read_table


def read_labels(labels: Tabular, column: str, people: pd.Index) -> pd.Series:
    """Each of `people`'s group, or "". Of spellings that differ in case or spaces, the first."""
    source = open_table(labels, [*ID_NAMES, column])
    if find_column(source, *ID_NAMES) is None:
        raise source.error("There is no column of IDs.", "Name that column sample_id.")
    if find_column(source, column) is None:
        remedy = "Name the column that holds the labels with --group, such as --group SuperPop."
        raise source.error(f"There is no column {column}.", remedy)
    naming = id_columns(source, id_column(source))
    table = read_table(source, [*naming, column])
    ids = sample_ids(table, naming, people)
    remedy = "Give each person one row."
    table.refuse(ids.duplicated(), "The ID is on an earlier row too.", remedy, naming[0])
    number, written = table.distinct(column, missing=[UNASSIGNED, UNLABELLED, "-9"])
    first: dict[str, str] = {}
    names = np.array([*(first.setdefault(group_key(name), name) for name in written), ""], object)
    rows = find_rows(ids, people, labels, "the genotypes'")
    if (rows < 0).all():
        raise InputError(
            "None of the labels' IDs is in the genotypes.",
            remedy="Write each sample_id as the genotype files have it.",
            file=labels,
        )
    return pd.Series(names[np.append(number, -1)[rows]], people, dtype="str")
