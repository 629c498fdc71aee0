"""People whom PLINK names by family ID and ID. Where IDs repeat, a sample ID is FID_IID."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.io.table_writer import unguarded
from pgsgate.io.tables import Table, find_column
from pgsgate.io.text.delimited import TextFile


def id_columns(source: TextFile, ids: str) -> list[str]:
    """The column of IDs, and that of family IDs if there is one."""
    family = find_column(source, "FID", "family_id")
    return [ids, family] if family and family != ids else [ids]


def sample_ids(table: Table, columns: list[str], cohort: pd.Index | None = None) -> pd.Index:
    """From the `id_columns`: FID_IID where IDs repeat across families, here or in the `cohort`."""
    ids = table.ids(columns[0], unique=False)
    if len(columns) == 1:
        return ids
    joined, repeated = with_family(table, columns), repeats(table, columns)
    if cohort is None:
        return joined if repeated.any() else ids
    whole, alone = _among(joined, cohort), _among(ids, cohort)
    table.refuse(
        alone & repeated & ~whole,
        "The ID is in several families here, and the cohort has it with no family.",
        "Keep only the cohort's families, or write every ID as FID_IID in both.",
        columns[0],
    )
    table.refuse(
        alone & whole,
        "The cohort has both this ID and FID_IID, so the row could be either person's.",
        "Leave out the family IDs, and write each ID as the cohort has it.",
        columns[0],
    )
    # A row with no family keeps its ID, so that the join can tell if it may be someone's.
    no_family = np.asarray(pc.equal(table.columns[columns[1]], ""), bool)
    return ids.where(alone | no_family, joined) if whole.any() or repeated.any() else ids


def with_family(table: Table, columns: list[str]) -> pd.Index:
    ids, families = (unguarded(table.columns[name]) for name in columns)
    joined = pc.binary_join_element_wise(families, ids, "_")
    return pd.Index(pd.array(joined, dtype="str"), name="sample_id")


def repeats(table: Table, columns: list[str]) -> np.ndarray:
    """The rows whose ID is in more than one family."""
    ids, families = (
        table.columns[name].combine_chunks().dictionary_encode().indices.to_numpy()
        for name in columns
    )
    one_family = np.zeros(len(ids), families.dtype)
    one_family[ids] = families
    several = np.zeros(len(ids), bool)
    several[ids[one_family[ids] != families]] = True
    return several[ids]


def _among(ids: pd.Index, cohort: pd.Index) -> np.ndarray:
    ours, theirs = (pa.array(side.astype("str"), pa.large_string()) for side in (ids, cohort))
    return np.asarray(pc.is_in(ours, theirs), bool)
