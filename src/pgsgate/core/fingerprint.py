"""Digests of whole sets of IDs. They tell that two cohorts are the same, and name nobody."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def fingerprint(ids: Iterable[str]) -> str:
    """The same for the same people, in any order."""
    distinct = pd.Index(ids, dtype="str").unique()
    return subset_fingerprints(distinct, [np.ones(len(distinct), bool)])[0]


def subset_fingerprints(ids: pd.Index, subsets: Iterable[np.ndarray]) -> list[str]:
    """The `fingerprint` of each masked part of some unique IDs, for the price of one sort."""
    text = pa.chunked_array(pa.array(ids, pa.large_string())).combine_chunks()
    order = pc.sort_indices(text).to_numpy()
    in_order = text.take(order)
    return [_digest(in_order.filter(subset[order])) for subset in subsets]


def _digest(ids: pa.Array) -> str:
    as_one_list = pa.LargeListArray.from_arrays([0, len(ids)], ids)
    lines = pc.binary_join(as_one_list, pa.scalar("\n", pa.large_string()))[0]
    return hashlib.sha256(lines.as_buffer()).hexdigest()
