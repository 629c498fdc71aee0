"""The compiled writer against Arrow's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgsgate.io.table_writer import write_table

ROWS = 3000


@pytest.mark.parametrize("note", ["", "=1+1", "é" * 70, 'needs "quotes"'])
def test_the_bytes_are_those_that_arrow_writes(note):
    rng = np.random.default_rng(0)

    def decimals(digits, least, most):
        numbers = rng.integers(-(10**digits), 10**digits, ROWS) // 10 ** rng.integers(
            digits, size=ROWS
        )
        powers = rng.integers(least, most, ROWS)
        return [float(f"{n}e{power}") for n, power in zip(numbers, powers, strict=True)]

    columns = {f"{digits} digits": decimals(digits, -22, 9 - digits) for digits in (1, 7, 15)}
    edges = [0, 1e-6, 1e-7, 0.1, 100.5, 1e-22, 999_999_999, 0.999999999999999, np.nan]
    edges += [1.23456789012345e-6, *(10.0**n - less for n in range(9) for less in (0, 1))]
    for name, odd in enumerate([1, -0.0, np.inf, 1e10, 1e-23, 0.1 + 0.2]):
        columns[f"edge {name}"] = np.resize([*edges, odd], ROWS)
    whole = rng.integers(-(10**9), 10**9, ROWS) // 10 ** rng.integers(9, size=ROWS)
    text = np.resize(np.array(["rs1", "", None, "A" * 32, "-", note], object), ROWS)
    frame = pd.DataFrame(columns).assign(
        whole=whole,
        large=whole << 32,
        gaps=pd.arrays.IntegerArray(whole, whole % 3 == 0),
        single=np.float32(whole / 7),
        flag=whole > 0,
        blank="",
        label=pd.Categorical(text),
        plain_label=pd.Categorical(np.where(text == "-", None, text)),
        no_label=pd.Categorical([None] * ROWS, ["unused"]),
        text=text,
    )
    write_table(frame[5:], "arrow.tsv")
    write_table(frame[5:], "compiled.tsv", compiled=True)
    assert Path("compiled.tsv").read_bytes().split(b"\n") == Path("arrow.tsv").read_bytes().split(
        b"\n"
    )
