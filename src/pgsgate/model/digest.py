"""The digest of a model's content: the same whatever the order of rows or the file they came in."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.core.record import digest_of
from pgsgate.model.spec import PgsModel
from pgsgate.weights.history import binding_header
from pgsgate.weights.table import COLUMNS, WeightTable

_THREADS = 2  # each holds a copy of one column
_ROW_BITS = 27  # beside 5 for the chromosome and 32 for the position; enough for MAX_WEIGHT_ROWS


def model_digest(model: PgsModel) -> str:
    """Covers the spec, every weight and every further table. Not names, lines or citations."""
    return digest_of(
        {
            "spec": model.spec.content_digest(),
            "weights": {name: _weights_digest(table) for name, table in model.weights.items()},
            "tables": {name: table_digest(table) for name, table in model.tables.items()},
        }
    )


def _weights_digest(table: WeightTable) -> str:
    rows = table.rows
    # A column that says nothing is left out, so adding one to the format changes no digest.
    given = {
        name: rows[name]
        for name, (_, blank) in COLUMNS.items()
        if name != "line" and not (rows[name].isna() | (rows[name] == blank)).all()
    }
    site = (rows["chrom"].to_numpy(np.int64) << 40) + rows["position"].to_numpy(np.int64)
    order, same = _by_site(site)
    if len(same) and given:
        # Only rows that share a site need the slow sort on every column.
        tied = np.union1d(same, same + 1)
        keys = {name: _canonical(column, order[tied]) for name, column in given.items()}
        order[tied] = order[tied][_sort_order({"site": pa.array(site[order[tied]]), **keys})]
    del site
    with ThreadPoolExecutor(_THREADS) as pool:
        found = pool.map(lambda column: _column_digest(_canonical(column, order)), given.values())
        columns = dict(zip(given, found, strict=True))
    content = {"build": table.build, "rows": len(rows), "columns": columns}
    return digest_of(content | binding_header(table.header))


def _by_site(site: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' order, and the places in it where the next row may have the same site.

    A site and its row's number are packed into one word, which sorts four times as fast as
    `argsort`. Sites beyond any genome do not fit: they tie, and are left to the slow sort.
    """
    site = site.clip(0, (32 << 40) - 1).view(np.uint64)
    packed = (site >> 40 << 32 | np.minimum(site & (1 << 40) - 1, (1 << 32) - 1)) << _ROW_BITS
    packed |= np.arange(len(site), dtype=np.uint64)
    packed.sort()
    order = (packed & (1 << _ROW_BITS) - 1).view(np.int64)
    packed >>= _ROW_BITS
    return order, np.flatnonzero(packed[1:] == packed[:-1])


def table_digest(table: pd.DataFrame) -> str:
    every = np.arange(len(table))
    columns = {name: _canonical(table[name], every) for name in sorted(table.columns)}
    order = _sort_order(columns) if columns else None
    return digest_of({name: _column_digest(v.take(order)) for name, v in columns.items()})


def _sort_order(columns: dict[str, pa.Array]) -> np.ndarray:
    keys = [(name, "ascending") for name in columns]
    return pc.sort_indices(pa.table(columns), sort_keys=keys).to_numpy()


def _canonical(column: pd.Series, rows: np.ndarray) -> pa.Array:
    """Those rows, as 64-bit integers, 64-bit floats with one zero and one NaN, or text."""
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy(np.float64).take(rows) + 0.0
        values[np.isnan(values)] = np.nan
        return pa.array(values)
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column.to_numpy(np.int64).take(rows))
    text = pa.array(column).take(rows).cast(pa.large_string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _column_digest(values: pa.Array) -> str:
    if not pa.types.is_large_string(values.type):
        numbers = values.to_numpy()
        little_endian = numbers.astype(numbers.dtype.newbyteorder("<"), copy=False)
        return f"{numbers.dtype.name}:{hashlib.sha256(little_endian.data).hexdigest()}"
    lengths = pc.binary_length(values).fill_null(-1).to_numpy().astype("<i4")
    digest = hashlib.sha256(lengths.data)
    # They have just been taken, which packs the strings end to end, from the start of the buffer.
    if size := int(lengths.clip(0).sum(dtype=np.int64)):
        digest.update(values.buffers()[2][:size])
    return f"text:{digest.hexdigest()}"
