"""From the identifying fields of a file's records to the wanted variants."""

from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.core.genome import chromosome_number
from pgsgate.genotypes.errors import bomb, damaged
from pgsgate.genotypes.quality_kernels import PADDING, read_infos
from pgsgate.genotypes.reader import STRAY, VARIANT_COLUMNS, Wanted, in_one_piece, site_keys
from pgsgate.genotypes.sieve_kernels import mark_ids, mark_positions, sift_ids
from pgsgate.io.text.marks import holds_any

MAX_ALLELES = np.iinfo(np.int16).max
BATCH_RECORDS, _BATCH_TEXT = 1 << 17, 1 << 22


class Sieve:
    """Bit tables for `positions` and hashed `ids`, and then the exact choice."""

    def __init__(self, wanted: Wanted | None) -> None:
        self._sites = None if wanted is None else wanted.sites
        self.positions = np.full(1, 255, np.uint8)
        self.ids = np.zeros(0, bool)
        self._ids = pd.Index([], dtype=object)
        self.room = np.inf  # the bytes that the result may take; a row has about 60
        if wanted is None:
            return
        self.room = (1 << 25) + 512 * (len(wanted.sites) + len(wanted.ids))
        self.positions = np.zeros(_table_size(len(wanted.sites)) // 8, np.uint8)
        mark_positions(np.array(wanted.sites, np.int64), self.positions)
        if len(wanted.ids):
            self._ids = wanted.ids.astype(object).unique()
            self._ids.get_indexer(self._ids[:1])  # builds its hash table before threads share it
            self.ids = np.zeros(_table_size(len(self._ids)), bool)
            mark_ids(*_text_and_offsets(pa.array(self._ids.to_numpy())), self.ids)

    def choose(
        self,
        records: np.ndarray,
        positions: np.ndarray,
        fields: tuple[pa.Array, ...],
        separator: str,
    ) -> pd.DataFrame:
        """One row for each ALT of the wanted records. `fields` are CHROM, ID, REF and ALT."""
        contig, ids, ref, alts = fields
        contigs = contig.cast(pa.large_string()).dictionary_encode()
        numbers = [chromosome_number(name.strip(STRAY)) for name in contigs.dictionary.to_pylist()]
        chrom = np.array(numbers, np.int8)[contigs.indices.to_numpy()]
        keep = named = np.ones(len(records), bool)
        if self._sites is not None:
            keep = named = _among(site_keys(chrom, positions), self._sites)
            if len(self._ids):
                named = keep.copy()
                sift_ids(*_text_and_offsets(ids), self.ids, named)
        kept = np.flatnonzero(named)
        ids = _cells(ids, kept)
        if len(self._ids):
            ids = self._wanted_synonyms(ids)
            exact = keep[kept] | self._is_wanted(ids)
            kept, ids = kept[exact], ids.filter(exact)
        alt, parent, allele = _each_alt(pc.ascii_upper(_cells(alts, kept)), separator)
        rows = kept[parent]
        columns = {
            "record": records[rows],
            "allele": allele,
            "chrom": chrom[rows],
            "position": positions[rows],
            "id": ids if len(parent) == len(ids) else ids.take(parent),
            "ref": _named(pc.ascii_upper(_cells(ref, rows))),
            "alt": _named(alt),
        }
        return pa.table(columns).to_pandas(split_blocks=True, use_threads=False)

    def _is_wanted(self, ids: pa.Array) -> np.ndarray:
        return self._ids.get_indexer(pd.Index(ids.to_pylist(), dtype=object)) >= 0

    def _wanted_synonyms(self, ids: pa.Array) -> pa.Array:
        """A record with several IDs goes by the one that is wanted."""
        several = pc.match_substring(ids, ";")
        chosen = [
            next((name for name in (text, *text.split(";")) if name in self._ids), text)
            for text in ids.filter(several).to_pylist()
        ]
        return pc.replace_with_mask(ids, several, pa.array(chosen, ids.type))


_sieves: WeakKeyDictionary[Wanted, Sieve] = WeakKeyDictionary()


def sieve_for(wanted: Wanted | None) -> Sieve:
    """Made once for all of a cohort's files, as a million IDs take a second."""
    if wanted is None:
        return Sieve(None)
    if wanted not in _sieves:
        _sieves[wanted] = Sieve(wanted)
    return _sieves[wanted]


class FoundVariants:
    """The wanted variants of one file, which may not outgrow the weights without bound."""

    def __init__(self, sieve: Sieve, path: Path) -> None:
        self._path, self._room = path, sieve.room
        self._tables: list[pd.DataFrame] = []

    def add(self, table: pd.DataFrame) -> None:
        self._room -= table.memory_usage().sum()
        if self._room < 0:
            raise bomb(self._path, "the model's sites have far more records than real ones do")
        self._tables.append(table)

    def table(self) -> pd.DataFrame:
        tables = self._tables or [pd.DataFrame(columns=[*VARIANT_COLUMNS])]
        return in_one_piece(pd.concat(tables, ignore_index=True).astype(VARIANT_COLUMNS))


class RecordBuffer:
    """The records that passed the sieve. `ends` cuts `text` into CHROM, ID, REF and ALT of each."""

    def __init__(self, sieve: Sieve, separator: str, path: Path) -> None:
        self.sieve, self.separator, self._path = sieve, separator, path
        self.count = 0
        self.text = np.empty(0, np.uint8)
        # For a kernel that reads it: a record's values, by ALT, start where its ALT text does.
        self._quality = np.empty(0, np.float32)
        self.ends = np.zeros(1, np.int64)
        self.records = np.empty(0, np.int64)
        self.positions = np.empty(0, np.int64)
        self._found = FoundVariants(sieve, path)

    @property
    def is_full(self) -> bool:
        return self.count > BATCH_RECORDS or self.ends[4 * self.count] > _BATCH_TEXT

    def arrays(self, text: int, records: int) -> tuple[np.ndarray, ...]:
        """A scan kernel's last arguments, with room for this much more, as it does not check."""
        text, records = text + int(self.ends[4 * self.count]) + PADDING, records + self.count + 2
        if text > len(self.text):
            self.text = _grown(self.text, 2 * text)
        if records > len(self.records):
            self.records = _grown(self.records, 2 * records)
            self.positions = _grown(self.positions, 2 * records)
            self.ends = _grown(self.ends, 8 * records + 1)
        sieve = self.sieve
        return sieve.positions, sieve.ids, self.text, self.ends, self.records, self.positions

    def quality(self) -> np.ndarray:
        """Room for imputation quality, to be asked for after `arrays`."""
        if len(self._quality) < len(self.text):
            self._quality = _grown(self._quality, len(self.text))
        return self._quality

    def flush(self) -> None:
        count, self.count = self.count, 0
        buffers = [None, pa.py_buffer(self.ends), pa.py_buffer(self.text)]
        strings = pa.Array.from_buffers(pa.large_string(), 4 * count, buffers)
        try:
            strings.validate(full=True)
        except pa.ArrowInvalid as error:
            raise damaged(self._path, "a record is not UTF-8 text") from error
        # Views, so that only the wanted records' text is copied.
        fields = tuple(
            pa.DictionaryArray.from_arrays(np.arange(field, 4 * count, 4), strings, safe=False)
            for field in range(4)
        )
        found = self.sieve.choose(np.arange(count), self.positions[:count], fields, self.separator)
        rows = found["record"].to_numpy()
        if len(self._quality):
            _add_quality(found, self._quality[self.ends[4 * rows + 3] + found["allele"] - 1])
        self._found.add(found.assign(record=self.records[rows]))

    def table(self) -> pd.DataFrame:
        self.flush()
        return self._found.table()


def add_info_quality(found: pd.DataFrame, info: pa.Array) -> None:
    """`info` has the INFO of each record of `found`."""
    rows = np.append(np.flatnonzero(found["allele"] == 1), len(found))
    if len(found):
        text, ends = _text_and_offsets(pc.binary_join_element_wise(info, "\n", ""))
        quality = np.empty(len(found), np.float32)
        read_infos(np.pad(text, (0, PADDING)), ends, rows, quality)
        _add_quality(found, quality)


def _add_quality(found: pd.DataFrame, quality: np.ndarray) -> None:
    if not np.isnan(quality).all():
        found["quality"] = quality


def _cells(field: pa.Array, rows: np.ndarray) -> pa.Array:
    """`rows` ascend."""
    is_all = len(rows) == len(field) and (np.diff(rows) == 1).all()
    return _trimmed((field if is_all else field.take(rows)).cast(pa.large_string()))


def _trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, STRAY) if holds_any(cells, STRAY) else cells


def _each_alt(alts: pa.Array, separator: str) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The alleles of these lists, with each one's list and its number in that, from 1."""
    parent, allele = np.arange(len(alts)), np.ones(len(alts), np.int16)
    if holds_any(alts, separator):
        lists = pc.split_pattern(alts, separator, max_splits=MAX_ALLELES - 1)
        alts, parent = _trimmed(lists.flatten()), pc.list_parent_indices(lists).to_numpy()
        allele = (np.arange(len(parent)) - lists.offsets.to_numpy()[parent] + 1).astype(np.int16)
    if holds_any(alts, "<"):
        # As a record's only ALT, these say that it is a reference call.
        is_any = pc.is_in(alts, pa.array(["<NON_REF>", "<*>"]))
        alts = pc.if_else(pc.and_(np.bincount(parent)[parent] == 1, is_any), "", alts)
    return alts, parent, allele


def _text_and_offsets(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    strings = strings.cast(pa.large_string())
    _, offsets, text = strings.buffers()
    ends = np.frombuffer(offsets, np.int64)[strings.offset :][: len(strings) + 1]
    return np.frombuffer(text, np.uint8).copy(), ends.copy()  # as one type, for one kernel


def _named(alleles: pa.Array) -> pa.Array:
    if not holds_any(alleles, ".0"):
        return alleles
    return pc.if_else(pc.is_in(alleles, pa.array([".", "0"])), "", alleles)


def _table_size(entries: int) -> int:
    return 1 << int(np.clip(entries.bit_length() + 4, 18, 26))


def _among(keys: np.ndarray, sites: np.ndarray) -> np.ndarray:
    if not len(sites):
        return np.zeros(len(keys), bool)
    return sites.take(np.searchsorted(sites, keys), mode="clip") == keys


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    grown = np.empty(size, array.dtype)
    grown[: len(array)] = array
    return grown
