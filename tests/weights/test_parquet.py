"""Weights in Parquet, and the limits on its size."""

import math
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pgsgate
from pgsgate.core.errors import InputError
from pgsgate.registry.sources import load_one
from pgsgate.weights import source as weight_source
from tests.weights.files import COLUMNS, EXPECTED, faults, records, write


def parquet(**changes):
    frame = pd.DataFrame(EXPECTED, columns=COLUMNS.split()).assign(**changes)
    table = pa.Table.from_pandas(frame).replace_schema_metadata({"genome_build": "GRCh38"})
    pq.write_table(table, "w.parquet")
    return Path("w.parquet")


def test_parquet():
    table = load_one(parquet(chr_position=[1000.0, 2000.0, 3000.0], is_dominant=False))
    assert (table.name, table.build, records(table)) == ("w", "GRCh38", EXPECTED)
    assert faults(parquet(effect_weight=[0.1, None, math.inf])) == [
        ("weight", 2, "effect_weight"),
        ("weight", 3, "effect_weight"),
    ]
    with pytest.raises(InputError, match="plain columns"):
        load_one(parquet(effect_allele=[["A"], ["C"], ["G"]]))
    Path("cut").write_bytes(parquet().read_bytes()[:-20])
    with pytest.raises(InputError, match="Parquet"):
        load_one("cut")


def test_a_table_s_own_rows_are_read_from_parquet():
    table = load_one(write(["1 5 A G 0.1 0.3 T"], f"{COLUMNS} eaf is_dominant"))
    table.rows.to_parquet("rows.parquet")
    again = load_one("rows.parquet", build="GRCh37")
    pd.testing.assert_frame_equal(again.rows.drop(columns="line"), table.rows.drop(columns="line"))


def test_a_parquet_bomb_is_refused():
    zeros = pa.array([0] * 100_000, pa.int32())
    allele = pa.DictionaryArray.from_arrays(zeros, ["A" * 100_000])  # 10 GB once decoded
    pq.write_table(pa.table({"rsid": zeros, "ea": allele, "weight": zeros}), "bomb")
    with pytest.raises(InputError, match="bomb"):
        load_one("bomb")


@pytest.mark.parametrize("make", [write, parquet])
def test_the_row_limit(make, monkeypatch):
    assert weight_source.MAX_WEIGHT_ROWS == 50_000_000
    monkeypatch.setattr(weight_source, "MAX_WEIGHT_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        pgsgate.check(make())


def test_a_parquet_file_of_repeated_values_is_a_bomb():
    same = {name: pa.repeat(value, 3_000_000) for name, value in [("ea", "A"), ("weight", 0.1)]}
    pq.write_table(pa.table({**same, "rsid": same["ea"]}), "w")
    with pytest.raises(InputError, match="bomb"):
        load_one("w")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_in_a_delta_encoding(encoding):
    table = pa.table({"rsid": ["rs1", "rs2"], "ea": ["A", "C"], "weight": [0.1, -0.2]})
    pq.write_table(table, "w", use_dictionary=False, column_encoding={"rsid": encoding})
    assert records(load_one("w"), "rsid effect_allele") == [("rs1", "A"), ("rs2", "C")]


def test_a_parquet_bomb_of_shared_prefixes_is_refused():
    long = pa.chunked_array([pa.repeat("r" * 10_000, 100)] * 100)
    table = pa.table({"rsid": long, "ea": ["A"] * 10_000, "weight": [0.1] * 10_000})
    options = {"use_dictionary": False, "column_encoding": {"rsid": "DELTA_BYTE_ARRAY"}}
    pq.write_table(table, "w", compression="zstd", write_statistics=False, **options)
    with pytest.raises(InputError, match="bomb"):
        load_one("w")
