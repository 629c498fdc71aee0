"""Columns of text as numbers. Each function also says which cells it could not read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Compared in lower case.
MISSING = ("", ".", "na", "n/a", "#n/a", "#na", "nan", "null", "none")
LONGEST_MISSING = max(map(len, MISSING))

_EMPTY = pa.scalar("")
_DECIMAL = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+$"
_GROUP = r"[,.'’ \x{a0}\x{202f}]"


def is_missing(text: pa.ChunkedArray) -> np.ndarray:
    return _mask(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)))


def decimals(text: pa.ChunkedArray, delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """Values, NaN where missing or unreadable, and the mask of the unreadable. May hold inf.

    A comma is a decimal mark unless the column also has points, or every comma could as well
    be a thousands separator (`1,234`) in a file that semicolons do not mark as continental.
    """
    try:
        return _cast(text, pa.float64()), np.zeros(len(text), bool)
    except pa.ArrowInvalid:
        missing = is_missing(text)
    text = pc.replace_substring(text, "−", "-")
    commas = _mask(pc.match_substring(text, ","))
    if commas.any():
        points = _mask(pc.match_substring(text, ".")) & ~missing
        settled = delimiter == ";" or (commas & ~_matches(text, _THOUSANDS)).any()
        if settled and points.sum() < commas.sum():
            text = pc.if_else(points, "?", pc.replace_substring(text, ",", "."))
    readable = _matches(text, _DECIMAL)
    return _cast(pc.if_else(readable, text, ""), pa.float64()), ~readable & ~missing


def integers(text: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers as float64, NaN where missing or unreadable, and the mask of the unreadable.

    `1,234,567`, `1234.0` and R's `1e+05` are exact. A spreadsheet's `1.23E+08` has lost digits.
    """
    # Arrow would also take 0x1F.
    if pc.all(pc.or_(pc.ascii_is_decimal(text), pc.equal(text, _EMPTY)), min_count=0).as_py():
        return _cast(text, pa.float64()), np.zeros(len(text), bool)
    if _matches(text, rf"^\d{{1,3}}({_GROUP}\d{{3}}){{2,}}$").any():
        grouped = _matches(text, rf"^\d{{1,3}}({_GROUP}\d{{3}})+$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, _GROUP, ""), text)
    plain = _matches(text, r"^[+-]?\d+([.,](0{0,2}|0{4,}))?$")
    scientific = _matches(text, r"^\d([.,]\d+)?[eE]\+?\d\d?$")
    usable = pc.if_else(plain | scientific, pc.replace_substring(text, ",", "."), "")
    values = _cast(usable, pa.float64())
    if scientific.any():
        digits = np.floor(np.log10(np.maximum(values, 1))) + 1
        shown = pc.binary_length(pc.replace_substring_regex(text, r"[.,]|[eE].*", "")).to_numpy()
        # R writes an exponent only where that is both exact and shorter.
        by_r = _mask(pc.match_substring(text, "e")) & (pc.binary_length(text).to_numpy() < digits)
        exact = ((shown >= digits) | by_r) & (values == np.floor(values))
        values = np.where(scientific & ~exact, np.nan, values)
    return values, np.isnan(values) & ~is_missing(text)


def _cast(text: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray:
    empty = pc.equal(text, _EMPTY)
    if pc.any(empty).as_py():
        text = pc.if_else(empty, None, text)
    return np.require(text.cast(kind).to_numpy(), requirements="W")


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return _mask(pc.match_substring_regex(text, pattern))


def _mask(flags: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(flags.to_numpy(), bool)
