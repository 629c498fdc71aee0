"""PLINK's sample and variant tables: .fam and .psam, .bim and .pvar."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pgsgate.core.errors import InputError
from pgsgate.core.genome import chromosome_number
from pgsgate.core.limits import MAX_PEOPLE
from pgsgate.genotypes.reader import STRAY, FileSamples, Wanted
from pgsgate.genotypes.samples import biobank_named, told_apart, unquoted
from pgsgate.genotypes.sieve import FoundVariants, Sieve, add_info_quality, sieve_for
from pgsgate.io import work_cache
from pgsgate.io.text.delimited import too_many_rows
from pgsgate.io.text.marks import holds_any
from pgsgate.io.text.stream import text_blocks
from pgsgate.parallel.workers import ahead

_BIOBANK_CALLS = re.compile(r"ukb(?:22418_c|_cal_chr)([\dXYMT]+)(?:_b0)?_v2")
_REMEDY = "Copy the file again, or write the fileset again with PLINK."

# The columns of a file that has no header, by their number.
_FAM = {5: "FID IID PAT MAT SEX", 6: "FID IID PAT MAT SEX PHENO1"}
_BIM = {5: "CHROM ID POS ALT REF", 6: "CHROM ID CM POS ALT REF"}
_HEADING = re.compile(r"(#CHROM|#FID|#?IID|FID IID) ", re.IGNORECASE)
_SEX = r"^(-?\d+([.,]0+)?|.|n/?a|nan|null|none|(fe)?male|unk(nown)?|other)$"


@dataclass(frozen=True, eq=False)
class VariantScan:
    """What one pass over a .bim or .pvar found."""

    variants: pd.DataFrame  # the wanted ones
    records: int  # wanted or not
    multiallelic: np.ndarray  # rows of (record, number of alleles), wanted or not


def sidecar(path: Path, *suffixes: str) -> Path:
    for suffix in suffixes:
        if (found := path.with_suffix(suffix)).is_file():
            return found
    if ".fam" in suffixes and (fam := biobank_named(path, ".fam")):
        return fam
    bim = path.with_name(_BIOBANK_CALLS.sub(r"ukb_snp_chr\1_v2", path.stem) + ".bim")
    if ".bim" in suffixes and bim.is_file():
        return bim
    raise InputError(
        f"There is no {path.with_suffix(suffixes[0]).name} beside this file.",
        remedy="Keep the three files of a PLINK fileset together under one name, or link them.",
        file=path,
    )


def read_samples(path: Path) -> FileSamples:
    blocks, numbers = [], []
    for block, lines in _blocks(path, _FAM, required=["IID"], optional=["FID", "SEX"]):
        blocks.append(block)
        numbers.append(lines)
        if sum(map(len, blocks)) > MAX_PEOPLE:
            raise too_many_rows(path, MAX_PEOPLE)
    if not any(map(len, blocks)):
        raise InputError("The file lists no samples.", remedy=_REMEDY, file=path)
    table, lines = pa.concat_tables(blocks), np.concatenate(numbers)
    male = np.zeros(len(table), bool)
    if "SEX" in table.column_names:
        male = _is_male(table["SEX"], lines, path)
    families = table["FID"].combine_chunks() if "FID" in table.column_names else None
    samples = FileSamples(pd.Index(pd.array(table["IID"], dtype="str")), male, families)
    if len(samples.ids.array.unique()) == len(table):
        return samples
    samples = told_apart(samples)
    if (ids := samples.ids).has_duplicates:
        again = int(ids.duplicated().argmax())
        raise InputError(
            f"Duplicate sample ID: line {lines[(ids == ids[again]).argmax()]} has it too.",
            remedy="Give each person in a family an IID of their own.",
            file=path,
            line=lines[again],
            column="IID",
        )
    return samples


def _is_male(sex: pa.ChunkedArray, lines: np.ndarray, path: Path) -> np.ndarray:
    """A .bed has room for up to three stray rows, and each would shift the people below it."""
    sex = pc.ascii_lower(sex)
    codes = pc.unique(sex)
    strange = codes.filter(pc.invert(pc.match_substring_regex(codes, _SEX)))
    if len(strange) and path.suffix == ".fam":
        raise InputError(
            "The cell is not a sex code, so the row may be a heading or a note, not a person.",
            remedy="Delete the row, or write 1 for male, 2 for female and 0 for unknown.",
            file=path,
            line=lines[pc.index(sex, strange[0]).as_py()],
            column="SEX",
        )
    return pc.is_in(sex, pa.array(["1", "1.0", "m", "male"])).to_numpy()


def read_variants(path: Path, wanted: Wanted | None, *, may_cache: bool) -> VariantScan:
    if (
        not may_cache
        or wanted is None
        or len(wanted.sites) + len(wanted.ids) < work_cache.FEWEST_ROWS
    ):
        return _scan(path, wanted)
    sought = pd.DataFrame({"site": wanted.sites}, copy=False), pd.DataFrame({"id": wanted.ids})
    return work_cache.remembered(
        ["variants", path, *sought],
        lambda: _scan(path, wanted),
        lambda scan: (
            scan.records,
            [scan.variants, pd.DataFrame(scan.multiallelic).rename(columns=str)],
        ),
        lambda records, tables: VariantScan(tables[0], records, tables[1].to_numpy(copy=True)),
    )


def _scan(path: Path, wanted: Wanted | None) -> VariantScan:
    multiallelic, records = [np.empty((0, 2), np.int64)], 0
    found = FoundVariants(sieve := sieve_for(wanted), path)

    def numbered() -> Iterator[tuple[pa.Table, np.ndarray, int]]:
        nonlocal records
        for block, lines in _blocks(path, _BIM, ["CHROM", "POS", "ID", "REF", "ALT"], ["INFO"]):
            yield block, lines, records
            records += len(block)

    for chosen, with_several in ahead(partial(_sift, sieve, path), numbered()):
        found.add(chosen)
        multiallelic.append(with_several)
    if not records:
        raise InputError("The file lists no variants.", remedy=_REMEDY, file=path)
    return VariantScan(found.table(), records, np.concatenate(multiallelic))


def _sift(
    sieve: Sieve, path: Path, rows: tuple[pa.Table, np.ndarray, int]
) -> tuple[pd.DataFrame, np.ndarray]:
    """A block's wanted variants, and its rows of `VariantScan.multiallelic`."""
    block, lines, first = rows
    record, commas = first + np.arange(len(block)), np.zeros(len(block), np.int32)
    fields = tuple(block[name].combine_chunks() for name in ("CHROM", "ID", "REF", "ALT"))
    if holds_any(fields[-1], ","):
        commas = pc.count_substring(fields[-1], ",").to_numpy()
    chosen = sieve.choose(record, _positions(block["POS"], lines, path), fields, ",")
    if "INFO" in block.column_names:
        info = block["INFO"].take(chosen["record"].unique() - first)
        add_info_quality(chosen, info.combine_chunks())
    return chosen, np.column_stack([record[commas > 0], commas[commas > 0] + 2])


def first_chromosome(path: Path) -> int:
    block, _ = next(_blocks(path, _BIM, required=["CHROM"]))
    return chromosome_number(block["CHROM"][0].as_py())


def _positions(text: pa.ChunkedArray, lines: np.ndarray, path: Path) -> np.ndarray:
    """A negative position is PLINK's mark for a variant to leave out, and becomes 0."""
    try:
        position = text.cast(pa.int32()).to_numpy().astype(np.int64)
    except pa.ArrowInvalid:
        # R writes 100000 as 1e+05.
        number = pd.to_numeric(text.to_pandas(), errors="coerce").to_numpy(float)
        wrong = ~((np.abs(number) < 2**31) & (number == np.floor(number)))
        if wrong.any():
            raise InputError(
                "The position is not a whole number of bases.",
                remedy=_REMEDY,
                file=path,
                line=lines[wrong.argmax()],
                column="POS",
            ) from None
        position = number.astype(np.int64)
    return np.maximum(position, 0)


def _blocks(
    path: Path, headless: dict[int, str], required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """The named columns as text, and each row's line, a block at a time."""
    names, skip = _header(path, headless)
    for name in required:
        if name not in names:
            raise InputError(f"There is no {name} column.", remedy=_REMEDY, file=path, line=skip)
    places = {name: names.index(name) for name in (*required, *optional) if name in names}

    def numbered() -> Iterator[tuple[str, int]]:
        line = skip + 1
        for text in text_blocks(path, skip=skip):
            yield text, line
            line += text.count("\n")

    def parsed(lines: tuple[str, int]) -> tuple[pa.Table, np.ndarray]:
        text, first = lines
        if (block := _parse_even(text, places, len(names))) is not None:
            return block, first + np.arange(len(block))
        block, offsets = _parse_any(text, places, names, path, first)
        return block, first + offsets

    return ahead(parsed, numbered())


def _header(path: Path, headless: dict[int, str]) -> tuple[list[str], int]:
    """The column names, and the number of lines before the first row."""
    above = 0
    for text in text_blocks(path, size=1 << 16):
        for line in text.split("\n")[:-1]:
            cells = line.replace('"', "").split()
            if _HEADING.match(" ".join([*cells[:2], ""])):
                return [cell.lstrip("#").upper() for cell in cells], above + 1
            if cells and not cells[0].startswith("#"):
                if len(cells) < min(headless):
                    raise _uneven(len(cells), max(headless), path, above + 1)
                names = headless[min(len(cells), max(headless))].split()
                return names + [""] * (len(cells) - len(names)), above
            above += 1
    raise InputError("The file is empty.", remedy=_REMEDY, file=path)


def _parse_even(text: str, places: dict[str, int], width: int) -> pa.Table | None:
    """The fast path: None unless every line has all its cells, one separator apart."""
    keys, delimiter = [str(place) for place in places.values()], "\t" if "\t" in text else " "
    data = pa.py_buffer(text.encode())
    try:
        block = csv.read_csv(
            data,
            csv.ReadOptions(
                column_names=[str(place) for place in range(width)],
                block_size=len(data) + 1,
                use_threads=False,
            ),
            csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=keys,
                column_types=dict.fromkeys(keys, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = block.columns
    if any(stray in text for stray in STRAY if stray != delimiter):
        columns = [unquoted(column) for column in columns]
    block = pa.table(columns, names=list(places))
    needed = places.keys() - {"FID", "INFO"}
    if any(pc.min(pc.binary_length(block[name])).as_py() == 0 for name in needed):
        return None
    return block


def _parse_any(
    text: str, places: dict[str, int], names: list[str], path: Path, first_line: int
) -> tuple[pa.Table, np.ndarray]:
    columns: dict[str, list[str]] = {name: [] for name in places}
    offsets = []
    for offset, line in enumerate(text.rstrip().split("\n")):
        if not (cells := line.split()):
            continue
        # A space inside INFO makes more cells, all after the other ones that are read.
        if len(cells) < len(names) or (len(cells) > len(names) and "INFO" not in names):
            raise _uneven(len(cells), len(names), path, first_line + offset)
        offsets.append(offset)
        for name, place in places.items():
            cell = (
                "".join(cells[place:][: len(cells) - len(names) + 1])
                if name == "INFO"
                else cells[place]
            )
            columns[name].append(cell)
    block = pa.table(
        {name: unquoted(pa.array(cells, pa.string())) for name, cells in columns.items()}
    )
    return block, np.array(offsets, np.int64)


def _uneven(found: int, expected: int, path: Path, line: int) -> InputError:
    problem = f"The row has {found} columns, not {expected}."
    return InputError(problem, remedy=_REMEDY, file=path, line=line)
