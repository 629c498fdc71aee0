import csv
import gzip
import io
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from pgsgate.core.errors import InputError
from pgsgate.io import numbers
from pgsgate.io.text import delimited as text
from pgsgate.io.text import stream
from tests.support import program

CLEAN = "id,age\na,1\nb,2\n"


def read(content, names=("id", "age"), max_rows=100):
    Path("t").write_bytes(content if isinstance(content, bytes) else content.encode())
    cells = text.open_text("t", lambda name: name in names).read(names, max_rows=max_rows)
    return [cells[name].to_pylist() for name in names], cells.lines.tolist()


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (CLEAN.rstrip(), [2, 3]),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), [2, 3]),
        (CLEAN.replace("\n", "\r"), [2, 3]),
        (CLEAN.replace(",", ";"), [2, 3]),
        (CLEAN.replace(",", " \t\xa0"), [2, 3]),
        ("  id   age\n   a     1\n\n   b\t2 \n", [2, 4]),
        ('"id" "age"\n"a" 1\n"b" 2\n', [2, 3]),
        ("##made by a tool\n#id\tage\na\t1\nb\t2\n", [3, 4]),
        ("The id and age of all\n,\n\nid,age\n\na,1\n,\nb,2\n\n", [6, 8]),
        ("Per 100,000\nCohort of,2020\nid,age\na,1\nb,2\n", [4, 5]),
        ("id,age,,\na,1,,\nb,2\n", [2, 3]),
        ('id,note,age\na,"two\nlines",1\nb,5" tall,2\n', [2, 4]),
        (gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()), [2, 3]),
        (zstandard.compress(CLEAN.encode()), [2, 3]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content, lines):
    assert read(content) == ([["a", "b"], ["1", "2"]], lines)


def test_a_row_is_kept_when_only_other_columns_are_filled():
    assert read("id,age,note\n,,x\n,,\n") == ([[""], [""]], [2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,age\na\n", "line 2: The row has 1 cell "),
        ("id,age\na,1\nb,2,5\n", "line 3: The row has 3 cells"),
        ("id,age\na\nid,age\nb,2\n", "line 2: The row has 1 cell "),
        ('id,age\n"a,1\nb,2\n', "line 2: .*quotation mark"),
        ("id,age,id\na,1,b\n", "column id: More than one"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00\xa1\x8c", "workbook"),
        ("a,1\nid,age\nz,2\n", "line 1: The line looks like a row, .* header on line 2"),
        ('id,age,note\na,1,"\nb,2,x\nc,3,"\n', "line 2: .*holds the rows below it"),
        (gzip.compress(CLEAN.encode())[:-6], "cut off"),
        (gzip.compress(CLEAN.encode()) + bytes(40), "damaged"),
        (gzip.compress(CLEAN.encode()) + bytes(40) + gzip.compress(b"\n"), "damaged"),
        (zstandard.compress(CLEAN.encode())[:-3], "cut off"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_bgzip_file_that_is_cut_between_blocks_is_refused():
    whole = subprocess.check_output([program("bgzip")], input=CLEAN.encode())
    assert read(whole)[1] == [2, 3]
    with pytest.raises(InputError, match="cut off"):
        read(whole[:-28])


def test_the_row_limit_is_exact():
    assert len(read("id,age\n" + "a,1\n" * 100 + "\n\n")[1]) == 100
    with pytest.raises(InputError, match="limit of 100 rows"):
        read("id,age\n" + "a,1\n" * 101)


@pytest.mark.parametrize(("filler", "message"), [(b"a,1\n", "bomb"), (b"aaaa", "longer than")])
def test_a_bomb_is_refused_long_before_its_end(filler, message):
    Path("bomb").write_bytes(zstandard.compress(filler * (1 << 22)) * 1000)  # 16 GiB
    seen = 0
    with pytest.raises(InputError, match=message):
        for block in stream.text_blocks(Path("bomb")):
            seen += len(block)
    assert seen <= stream.EXPANSION_FLOOR


# A line break with two separators would be taken for a row.
CELL = st.text('ab1 ,;"\né', max_size=4).filter(
    lambda c: max(map(c.count, ",;")) != 2 or "\n" not in c
)


@given(
    st.lists(st.lists(CELL, min_size=2, max_size=2), max_size=30),
    st.sampled_from(",;\t"),
    st.integers(1, 60),
)
def test_any_block_size_reads_what_the_csv_module_wrote(rows, delimiter, size):
    written, lines = io.StringIO(), []
    writer = csv.writer(written, delimiter=delimiter, lineterminator="\n")
    writer.writerow(["id", "age", "last"])
    for row in rows:
        lines.append(written.getvalue().count("\n") + 1)
        writer.writerow([*row, "x"])
    Path("t").write_text(written.getvalue(), encoding="utf-8")
    opened = text.open_text("t", lambda name: name in ("id", "age"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "text_blocks", partial(stream.text_blocks, size=size))
        cells = opened.read(["id", "age"], max_rows=1000)
    assert cells.lines.tolist() == lines
    for place, name in enumerate(["id", "age"]):
        assert cells[name].to_pylist() == [row[place].strip() for row in rows]


def parsed(parse, cells):
    values, unreadable = parse(pa.chunked_array([cells], pa.string()))
    return [
        "?" if u else None if np.isnan(v) else v for v, u in zip(values, unreadable, strict=True)
    ]


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1.5", "-2E-3", "+.5", ""], ",", [1.5, -0.002, 0.5, None]),
        (["0,5", "1,234", "NA", "−1,5e-3"], "\t", [0.5, 1.234, None, -0.0015]),
        (["1,234"], ";", [1.234]),
        (["1,234"], "\t", ["?"]),
        (["1.5", "2.5", "0,5"], "\t", [1.5, 2.5, "?"]),
        (["5%", "0x10", "inf", "1 2"], ",", ["?", "?", np.inf, "?"]),
    ],
)
def test_decimals(cells, delimiter, expected):
    assert parsed(partial(numbers.decimals, delimiter=delimiter), cells) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234,567", "12,345", "7"], [1234567, 12345, 7]),
        (["1.234.567", "1 000"], [1234567, 1000]),
        (["1234.0", "1e+05", "1.2345678E+07", ""], [1234, 100000, 12345678, None]),
        (["1.23E+08", "1.23457e+08", "12.345", "1.000", "1.5", "0x1F"], ["?"] * 6),
    ],
)
def test_integers_are_exact_or_unreadable(cells, expected):
    assert parsed(numbers.integers, cells) == expected


def test_a_file_that_is_too_long_is_refused_before_any_of_it_is_parsed(monkeypatch):
    Path("t").write_text("id,age\n" + "a,1\n" * 100_000)
    opened = text.open_text("t")
    monkeypatch.setattr(text, "BLOCK", 24_000)
    with pytest.raises(InputError, match="limit of 40,000 rows"):
        next(opened.blocks(["id"], max_rows=40_000))


def test_a_large_file_of_long_cells_is_refused(monkeypatch):
    monkeypatch.setattr(text, "EXPANSION_FLOOR", 1000)
    Path("t").write_text("id,age\n" + f"{'a' * 200},1\n" * 10)
    assert len(text.open_text("t").read(["id"], max_rows=99, mean_cell=300)) == 10
    with pytest.raises(InputError, match="limit of 100 characters"):
        text.open_text("t").read(["id"], max_rows=99, mean_cell=100)
