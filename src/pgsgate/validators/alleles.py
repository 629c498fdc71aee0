"""Alleles as integer codes, so that millions compare at once."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.parallel.workers import together
from pgsgate.weights.cells import names_of
from pgsgate.weights.table import ALLELES, WeightTable

BLANK = 0
_FIRST_CODES = ["", *"ACGT"]
AFTER_BASES = len(_FIRST_CODES)  # the first code of an allele that is neither blank nor one base
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def reverse_complement(allele: str) -> str:
    """The allele on the other strand. A code such as 1, I or <DEL> is the same on both."""
    return allele if allele.strip("ACGT") else allele.translate(COMPLEMENT)[::-1]


def trim(one: str, two: str) -> tuple[str, str]:
    """Two alleles without the last bases that they share. Each keeps at least one."""
    shared = 0
    while shared + 1 < min(len(one), len(two)) and one[-1 - shared] == two[-1 - shared]:
        shared += 1
    return one[: len(one) - shared], two[: len(two) - shared]


def with_coded_alleles(variants: pd.DataFrame) -> pd.DataFrame:
    """With `ref` and `alt` as categories, whose small codes are quick to take, hash and compare."""

    def coded(name: str) -> pd.Categorical:
        labels, codes = _labels(variants[name].array)
        return pd.Categorical.from_codes(codes, pd.array(labels, dtype="str"), validate=False)

    ref, alt = together(partial(coded, "ref"), partial(coded, "alt"), rows=len(variants))
    return variants.assign(ref=ref, alt=alt)


def _labels(alleles: Any) -> tuple[pa.Array, np.ndarray]:
    """Distinct alleles, no more of them than there are rows, and each row's place among them."""
    if isinstance(alleles, pd.Categorical):
        if len(alleles.categories) <= len(alleles):
            return _text(alleles.categories.array).combine_chunks(), alleles.codes
        alleles = alleles.categories.array.take(alleles.codes)
    coded = _text(alleles).dictionary_encode().combine_chunks()
    return coded.dictionary, coded.indices.to_numpy()


def _text(alleles: Any) -> pa.ChunkedArray:
    return pa.chunked_array(pa.array(alleles, pa.large_string()))


class Alleles:
    """One vocabulary for a table's and a cohort's alleles. Code 0 is a blank."""

    def __init__(self, table: WeightTable, variants: pd.DataFrame) -> None:
        columns = [table.column(name) for name in ALLELES]
        written = [allele for column in columns for allele in names_of(column)]
        turned = [reverse_complement(allele) for allele in written]
        parts = [_FIRST_CODES, written, turned, [allele[::-1] for allele in turned]]
        (refs, ref), (alts, alt) = (_labels(variants[name].array) for name in ("ref", "alt"))
        text = [*(pa.array(part, pa.large_string()) for part in parts), refs, alts]
        coded = pa.concat_arrays(text).dictionary_encode()
        _, *spellings, of_refs, of_alts = np.split(
            coded.indices.to_numpy(), np.cumsum([len(part) for part in text[:-1]])
        )
        self._text = coded.dictionary
        self.ref: np.ndarray = of_refs[ref]
        self.alt: np.ndarray = of_alts[alt]
        self.length: np.ndarray = pc.binary_length(self._text).to_numpy()
        not_bases = pc.binary_length(pc.ascii_ltrim(self._text, "ACGT")).to_numpy()
        self.is_dna = (self.length > 0) & (not_bases == 0)
        self.is_base = self.is_dna & (self.length == 1)
        self.first = self._base_at(0)

        first, second = (column.codes.astype(np.intp) for column in columns)
        second += len(columns[0].categories)
        # Each is (effect, other) by weight row.
        self.written, self.reverse_complemented, self.complemented = (
            (codes.take(first), codes.take(second)) for codes in spellings
        )

    def of(self, variant: np.ndarray, is_alt: np.ndarray) -> np.ndarray:
        """One allele of each of these rows of the cohort's variants."""
        return np.where(is_alt, self.alt[variant], self.ref[variant])

    def _base_at(self, place: int) -> np.ndarray:
        """For each allele, the code of one of its bases; a blank for a symbol, or past its end."""
        letter = pc.utf8_slice_codeunits(self._text, place, place + 1)
        codes = pc.index_in(letter, pa.array(_FIRST_CODES, pa.large_string()))
        return np.asarray(codes.fill_null(BLANK))

    @cached_property
    def second(self) -> np.ndarray:
        return self._base_at(1)

    def is_snp(self, one: np.ndarray, two: np.ndarray) -> np.ndarray:
        """Whether two alleles differ in their first base and in nothing else."""
        one, two = self.trimmed(one, two)
        return (np.minimum(one, two) != BLANK) & (np.maximum(one, two) < AFTER_BASES)

    @cached_property
    def is_unspecified(self) -> np.ndarray:
        """`*`, for a base that a deletion upstream has removed, and a gVCF's "any other"."""
        names = pa.array(["*", "<*>", "<NON_REF>"], pa.large_string())
        return np.asarray(pc.is_in(self._text, names))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {allele: code for code, allele in enumerate(self._text.to_pylist())}

    def trimmed(self, one: np.ndarray, two: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs without the shared last bases that a longer allele at their site pads them with.

        A trimmed allele that is nowhere else in the vocabulary gets a code of its own.
        """
        long = self.is_dna & (self.length > 1)
        padded = np.flatnonzero(long[one] & long[two])
        one, two = one.copy(), two.copy()
        if not len(padded):
            return one, two
        spelled = (self._text.take(side[padded]).to_pylist() for side in (one, two))
        for at, a, b in zip(padded, *spelled, strict=True):
            if a[-1] == b[-1]:
                one[at], two[at] = (self._codes.setdefault(x, len(self._codes)) for x in trim(a, b))
        return one, two
