"""A model as files: JSON and Parquet, and the MLmodel file that tells MLflow how to load them."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.genome import Build
from pgsgate.core.limits import MAX_WEIGHT_ROWS
from pgsgate.core.record import Record
from pgsgate.io.files import StrPath
from pgsgate.model.spec import ModelSpec, PgsModel

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = "model.json"
_MOST_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Version:
    name: str
    number: int
    digest: str
    model: PgsModel = field(repr=False)
    in_production: bool

    def __str__(self) -> str:
        return f"{self.name}/{self.number}"


class StoredWeights(Record):
    file: str
    name: str
    rows: int
    build: Build | None
    source: str = ""
    header: dict[str, str] = {}


class Manifest(Record):
    format_version: Literal[1] = 1
    digest: str
    spec: ModelSpec
    weights: dict[str, StoredWeights]  # by component
    tables: dict[str, str] = {}  # name: file

    @property
    def files(self) -> list[str]:
        return [*(weights.file for weights in self.weights.values()), *self.tables.values()]


def to_files(model: PgsModel, digest: str) -> dict[str, bytes]:
    """File names are numbered: a component's or table's own name never becomes a path."""
    files, weights, tables = {}, {}, {}
    for number, (component, table) in enumerate(model.weights.items(), 1):
        file = "weights.parquet" if number == 1 else f"weights-{number}.parquet"
        files[file] = _to_parquet(table.rows)
        weights[component] = StoredWeights(
            file=file,
            name=table.name,
            rows=len(table),
            build=table.build,
            source=Path(table.source).name,
            header=dict(table.header),
        )
    for number, (name, frame) in enumerate(sorted(model.tables.items()), 1):
        tables[name] = f"table-{number}.parquet"
        files[tables[name]] = _to_parquet(frame)
    manifest = Manifest(digest=digest, spec=model.spec, weights=weights, tables=tables)
    files["MLmodel"] = _mlmodel(".".join(map(str, sys.version_info[:3])))
    return {MANIFEST: manifest.model_dump_json(indent=2).encode(), **files}


def _mlmodel(python: str) -> bytes:
    """JSON, which is YAML. Nothing that a model holds goes in, as this file names code to run."""
    pyfunc = {"loader_module": "pgsgate.registry.flavour", "python_version": python}
    flavors = {"pgsgate": {"format_version": 1}, "python_function": pyfunc}
    return json.dumps({"flavors": flavors}, indent=2).encode()


def is_our_mlmodel(content: bytes) -> bool:
    python = re.search(rb'"python_version": "([0-9.]+)"', content)
    return python is not None and content == _mlmodel(python[1].decode())


def read_manifest(files: Mapping[str, bytes]) -> Manifest:
    """Raises ValueError, as `from_files` does."""
    try:
        return Manifest.model_validate_json(files.get(MANIFEST, b""))
    except ValueError:
        raise ValueError(f"{MANIFEST} is malformed, or comes from a newer pgsgate") from None


def from_files(files: Mapping[str, bytes]) -> tuple[PgsModel, str]:
    """The model and its digest. Raises ValueError unless its content has the digest it states."""
    import pyarrow as pa

    from pgsgate.model.digest import model_digest
    from pgsgate.weights.table import COLUMNS, WeightTable

    manifest = read_manifest(files)
    if missing := [name for name in manifest.files if name not in files]:
        raise ValueError(f"{missing[0]} is missing")
    if {component.name for component in manifest.spec.components} != set(manifest.weights):
        raise ValueError("its components and its weights do not correspond")
    kinds = {name: kind for name, (kind, _) in COLUMNS.items()}

    def weight_rows(content: bytes) -> pd.DataFrame:
        rows = _from_parquet(content)
        # Older models lack this column, and a blank one is no part of a digest.
        return rows.assign(indel_type=rows.get("indel_type", ""))[list(kinds)].astype(kinds)

    try:
        weights = {
            component: WeightTable(
                rows=weight_rows(files[stored.file]),
                waived=manifest.spec.waived,  # from under the digest
                **stored.model_dump(exclude={"file", "rows"}),
            )
            for component, stored in manifest.weights.items()
        }
        tables = {name: _from_parquet(files[file]) for name, file in manifest.tables.items()}
        model = PgsModel(manifest.spec, weights, tables)
        digest = model_digest(model)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        raise ValueError("one of its Parquet files is damaged") from None
    if digest != manifest.digest:
        raise ValueError(f"its content does not have the digest that {MANIFEST} states")
    return model, digest


def read_folder(folder: Path) -> PgsModel:
    """An exported model. Only the files that its manifest names, in that folder, are read."""
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"The folder has no {MANIFEST}.",
            remedy="Give a weight file, or a folder made by `pgsgate export --format model`.",
            file=folder,
        )
    try:
        files = {MANIFEST: (folder / MANIFEST).read_bytes()}
        named = read_manifest(files).files
        files |= {p.name: p.read_bytes() for p in folder.iterdir() if p.name in named}
        return from_files(files)[0]
    except ValueError as error:
        raise altered(error, folder) from None


def altered(how: ValueError | str, path: StrPath, remedy: str = "Export it again.") -> Refused:
    return Refused(f"The contents have been altered or damaged: {how}.", remedy=remedy, file=path)


def _to_parquet(frame: pd.DataFrame) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    categories = [column.name for column in table.schema if pa.types.is_dictionary(column.type)]
    # These leave zstd less to do, and the file smaller.
    deltas = {pa.int64(): "DELTA_BINARY_PACKED", pa.large_string(): "DELTA_LENGTH_BYTE_ARRAY"}
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=categories,
        column_encoding={c.name: deltas[c.type] for c in table.schema if c.type in deltas},
        write_statistics=False,
    )
    return sink.getvalue().to_pybytes()


def _from_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    if file.metadata.num_rows > MAX_WEIGHT_ROWS or file.metadata.num_columns > _MOST_COLUMNS:
        raise InputError(
            f"A table of the model has over {MAX_WEIGHT_ROWS:,} rows or {_MOST_COLUMNS} columns.",
            remedy="Use a smaller model.",
        )
    if any(isinstance(column.type, pa.BaseExtensionType) for column in file.schema_arrow):
        raise ValueError("extension types are built by code")
    # Each column is given up as it is converted, so that a large model is never held twice.
    return file.read().to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True)
