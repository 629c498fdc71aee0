"""One score's cells, by role, as typed arrays. A cell that cannot be read becomes a fault."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.io import numbers
from pgsgate.weights.faults import Findings, quoted

_FLAGS = {"true": 1, "t": 1, "yes": 1, "1": 1, "false": 0, "f": 0, "no": 0, "0": 0, "": 0}


@dataclass(frozen=True)
class RoleCells:
    """A role that the file lacks reads as a column of empty cells."""

    cells: dict[str, pa.ChunkedArray]
    delimiter: str
    findings: Findings

    def __len__(self) -> int:
        return len(self.findings.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    def reject(self, code: str, role: str, wrong: np.ndarray, problem: str) -> None:
        self.findings.add_rows(
            code, role, wrong, lambda row: f"{quoted(self._text(role)[row].as_py())} {problem}."
        )

    def text(self, role: str) -> pa.ChunkedArray:
        """With "" for each way to write that a value is missing."""
        text = self._text(role)
        length = pc.binary_length(text).to_numpy()
        missing = (length > 0) & (length <= numbers.LONGEST_MISSING)
        if missing.any():
            missing[missing] = numbers.is_missing(text.filter(missing))
        return pc.if_else(missing, "", text) if missing.any() else text

    def labels(self, role: str, clean: Callable[[str], str] = str.lower) -> pd.Categorical:
        """For a column of few distinct values, each of which is cleaned once."""
        if role not in self:
            return _all_blank(len(self))
        coded = self._text(role).dictionary_encode().combine_chunks()
        values = ["" if v.lower() in numbers.MISSING else v for v in coded.dictionary.to_pylist()]
        return relabelled(coded.indices.to_numpy(), [clean(value) for value in values])

    def flag(self, role: str) -> np.ndarray:
        if role not in self:
            return np.zeros(len(self), bool)
        value = by_label(self.labels(role), lambda label: _FLAGS.get(label, -1))
        self.reject("flag", role, value < 0, "is neither true nor false")
        return value > 0

    def decimals(self, role: str, code: str) -> np.ndarray:
        if role not in self:
            return np.broadcast_to(np.nan, len(self))  # which takes no memory
        if pa.types.is_floating(self.cells[role].type):
            return self.cells[role].to_numpy().astype(np.float64)
        values, unreadable = numbers.decimals(self.cells[role], self.delimiter)
        if unreadable.any():
            commas = pc.match_substring(self.cells[role], ",").to_numpy()
            doubt = "has a comma that may not be a decimal mark: write it with a point"
            self.reject(code, role, unreadable & commas, doubt)
            self.reject(code, role, unreadable, "is not a number")
        return values

    def positions(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """0 where there is none, and the mask of the cells that are not positions."""
        if role not in self:
            return np.zeros(len(self), np.int64), np.zeros(len(self), bool)
        if pa.types.is_floating(self.cells[role].type):
            values = self.cells[role].to_numpy()
            # A 32-bit float rounds every whole number past 16,777,216.
            rounded = values > 2 ** (np.finfo(values.dtype).nmant + 1)
            values = values.astype(np.float64)
            wrong = rounded | ((np.floor(values) != values) & ~np.isnan(values))
        else:
            values, wrong = numbers.integers(self.cells[role])
        wrong = wrong | (values < 0) | (values > 2**53)
        return np.where(wrong | np.isnan(values), 0, values).astype(np.int64), wrong

    def _text(self, role: str) -> pa.ChunkedArray:
        if role not in self:
            return pa.chunked_array([pa.repeat("", len(self))])
        text = self.cells[role].cast(pa.string())
        return text.fill_null("") if text.null_count else text


def relabelled(codes: np.ndarray, labels: list[str]) -> pd.Categorical:
    """A categorical from codes into `labels`, which may repeat."""
    place = {label: number for number, label in enumerate(sorted(set(labels)))}
    recoded = np.array([place[label] for label in labels], np.min_scalar_type(-len(place) - 1))
    return pd.Categorical.from_codes(recoded.take(codes), dtype=categories(*place), validate=False)


def _all_blank(rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), dtype=categories(""), validate=False)


@lru_cache(maxsize=256)
def categories(*labels: str) -> pd.CategoricalDtype:
    """Slow to make, and much the same from one file to the next."""
    return pd.CategoricalDtype(pd.Index(labels, dtype="str"))


def by_label(labels: pd.Categorical, function: Callable[[str], object]) -> np.ndarray:
    """`function` of each row's label, called once for each distinct label."""
    values = np.array([function(label) for label in [*names_of(labels), ""]])
    codes = labels.codes
    if len(codes) and (values[:-1] == values[0]).all() and codes.min() >= 0:
        return np.full(len(codes), values[0])
    return values.take(codes)


def names_of(labels: pd.Categorical) -> list[str]:
    return pa.array(labels.categories.array).to_pylist()


def same_label(one: pd.Categorical, another: pd.Categorical) -> np.ndarray:
    code = {name: number for number, name in enumerate(names_of(another))}
    recoded = np.array([code.get(name, -1) for name in names_of(one)], another.codes.dtype)
    return recoded[one.codes] == another.codes


def choose(mask: np.ndarray, chosen: pd.Categorical, otherwise: pd.Categorical) -> pd.Categorical:
    if not mask.any():
        return otherwise
    codes = np.where(
        mask, chosen.codes.astype(np.int32) + len(otherwise.categories), otherwise.codes
    )
    labels = [*otherwise.categories.tolist(), *chosen.categories.tolist()]
    return without_unused(relabelled(codes, labels))


def without_unused(labels: pd.Categorical) -> pd.Categorical:
    """As `remove_unused_categories`, which sorts every row."""
    used = np.bincount(labels.codes, minlength=len(labels.categories)) > 0
    names = list(compress(names_of(labels), used))
    codes = (used.cumsum() - 1).astype(labels.codes.dtype).take(labels.codes)
    return pd.Categorical.from_codes(codes, dtype=categories(*names), validate=False)
