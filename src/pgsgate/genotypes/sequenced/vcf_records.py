"""A VCF's records, in one pass that also reads the calls if the file is of one person.

A gVCF takes far longer to inflate than to score, so it must not be inflated twice.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.genome import chromosome_number
from pgsgate.genotypes.errors import bomb
from pgsgate.genotypes.reader import STRAY
from pgsgate.genotypes.sequenced import vcf_kernels as kernels
from pgsgate.genotypes.sequenced.records import (
    RECORD_COLUMNS,
    Records,
    RecordSource,
    Stretches,
    no_extents,
)
from pgsgate.genotypes.vcf import scan
from pgsgate.genotypes.vcf.header import read_header
from pgsgate.genotypes.vcf.kernels.calls import MAX_PLOIDY
from pgsgate.genotypes.vcf.kernels.scan import MORE, SHORT_LINE
from pgsgate.genotypes.vcf.lines import gather
from pgsgate.genotypes.vcf.text import (
    END,
    Span,
    error_at,
    most_records,
    open_text,
    record_limit,
    require_whole,
    too_long,
    too_many,
)
from pgsgate.parallel.workers import checkpoint, start_workers, thread_count

_AGAIN = "Export the file again."
# As the VCF specification has it. A garbled name would pass for another contig's, and the site
# that it was meant for would be taken for a reference call.
_CONTIG = re.compile(r"[\w!#$%&+./:;?@^|~-][\w!#$%&*+./:;=?@^|~-]*", re.ASCII)
_BAD_CONTIG = kernels.BAD_ALLELE + 1
PROBLEMS = {
    **scan.PROBLEMS,
    kernels.BAD_CALL: ("The record's GT is not made of its alleles.", _AGAIN),
    kernels.BAD_CELLS: ("The record does not have one cell for each sample.", _AGAIN),
    kernels.BAD_END: ("The record's END is not a position.", _AGAIN),
    kernels.BAD_ALLELE: ("An allele is empty, or has spaces or quotes around it.", _AGAIN),
    _BAD_CONTIG: ("CHROM is empty, or has a character that no chromosome's name has.", _AGAIN),
    kernels.NO_GT: (
        "The record has no GT, by which a gVCF or a variants-only file is read.",
        "Call its genotypes. If it is imputed, leave out --variants-only.",
    ),
}


class VcfRecords(RecordSource):
    def __init__(self, path: Path) -> None:
        self._text = open_text(path)
        names, self._first_record = read_header(self._text)
        self._samples = len(names)

    def first_lines(self) -> bytes:
        """Some tens of kilobytes of records. The last may be cut short."""
        return b"".join(piece for _, piece in islice(self._text.pieces(self._first_record), 2))

    def is_imputed(self) -> bool:
        return bool(re.search(rb"\tGT[\w:]*:H?DS[:\t]", self.first_lines()))

    def reaching(self, stretches: Stretches, threads: int | None) -> Records:
        threads = thread_count(threads)
        closed = Stretches(np.append(stretches.firsts, END), np.append(stretches.lasts, END))
        with start_workers(closed, threads=threads) as run:
            parts = list(run(self._scan, self._jobs(threads)))
        spellings: list[tuple[str, str]] = []
        for part in parts:
            part.rows.loc[part.rows["spelling"] >= 0, "spelling"] += len(spellings)
            spellings += part.spellings
        lowest, highest = np.stack([part.extents for part in parts], axis=1)
        return Records(
            pd.concat([part.rows for part in parts], ignore_index=True),
            spellings,
            np.array([lowest.min(axis=0), highest.max(axis=0)]),
            sum(part.in_file for part in parts),
        )

    def copies(self, rows: pd.DataFrame) -> np.ndarray:
        records, alleles = rows["record"].to_numpy(), rows["allele"].to_numpy(np.int64, copy=True)
        out, done = np.empty((len(rows), self._samples), np.float32), 0
        gt = np.empty(MAX_PLOIDY, np.int64)
        for text, starts in self._lines_at(records.tolist()) if len(rows) else ():
            status, bad = kernels.read_lines(text, starts, alleles[done:], gt, out[done:])
            if status != MORE:
                raise self._error(int(records[done + bad]), status)
            done += len(starts)
        return out

    def _jobs(self, threads: int) -> list[list[Span]]:
        whole = [(self._first_record, END)]
        return scan.share_out(self._text, whole, threads, record_limit(self._samples))

    def _lines_at(self, records: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return gather(self._text, records, self._samples)

    def _scan(self, stretches: Stretches, spans: list[Span]) -> Records:
        found = FoundRecords(stretches, self._samples)
        for span in spans:
            most = found.lines + most_records(self._text, span)
            self._scan_span(span, found, most)
        return found.records()

    def _scan_span(self, span: Span, found: "FoundRecords", most: int) -> None:
        for text, first, origin in self._lines(span):
            if (status := found.add(text, first, origin)) != MORE:
                raise self._error(origin + found.stopped_at if found.stopped_at else first, status)
            self._check(found, most)

    def _check(self, found: "FoundRecords", most: int) -> None:
        checkpoint()
        if found.lines > most:
            raise too_many(self._text)
        if found.room < 0:
            raise bomb(self._text.path, "the model's sites have far more records than real ones do")

    def _lines(self, span: Span) -> Iterator[tuple[np.ndarray, int, int]]:
        """Runs of whole lines, with the first one's address and what the others' count from."""
        begun, first = bytearray(), span[0]
        for address, piece in self._text.pieces(span[0]):
            if (size := min(len(piece), span[1] - address)) <= 0:
                break
            first, end = first if begun else address, piece.rfind(b"\n", 0, size) + 1
            if end:
                text = b"".join((begun, memoryview(piece)[:end]))
                yield np.frombuffer(text, np.uint8), first, address - len(begun)
                begun, first = bytearray(), address + end
            begun += piece[end:size]
            if len(begun) > record_limit(self._samples):
                raise too_long(self._text)
        if begun.strip():
            require_whole(self._text, begun, self._samples)
            yield np.frombuffer(bytes(begun) + b"\n", np.uint8), first, 0

    def _error(self, address: int, status: int) -> InputError:
        return error_at(self._text, address, *PROBLEMS[status])


class FoundRecords:
    """The arrays that `scan_lines` fills."""

    def __init__(self, stretches: Stretches, samples: int) -> None:
        self._state, self._added = np.zeros(5, np.int64), 0
        self.room = (1 << 22) + 64 * len(stretches.firsts)  # for more rows
        self._stretches, self._extents = stretches, no_extents()
        self._contig, self._chrom = np.frombuffer(b"\0\t", np.uint8), 0
        self._gt, self._call = np.empty(MAX_PLOIDY, np.int64), np.empty(int(samples == 1), "f4")
        self._rows = np.empty((0, len(RECORD_COLUMNS)), np.int64)
        self._spelled = np.empty(0, np.uint8)
        self._tables: list[pd.DataFrame] = []
        self._spellings: list[tuple[str, str]] = []

    @property
    def lines(self) -> int:
        return int(self._state[kernels.LINES])

    @property
    def stopped_at(self) -> int:
        return int(self._state[kernels.AT])

    def add(self, text: np.ndarray, first_address: int, origin: int) -> int:
        state, stretches = self._state, self._stretches
        state[kernels.AT] = 0
        short_of_rows = state[kernels.ROWS] + len(text) // 2 >= len(self._rows)
        if short_of_rows or state[kernels.FILL] + len(text) > len(self._spelled):
            if state[kernels.ROWS]:
                self._flush()
            self._rows = np.empty((len(text) + (1 << 16), len(RECORD_COLUMNS)), np.int64)
            self._spelled = np.empty(2 * len(text) + (1 << 20), np.uint8)
        self._added = state[kernels.ROWS]
        while True:
            status: int = kernels.scan_lines(
                *(text, self._contig, self._chrom, stretches.firsts, stretches.lasts),
                *(first_address, origin, state, self._extents),
                *(self._gt, self._call, self._rows, self._spelled),
            )
            if status != kernels.NEW_CONTIG:
                return status
            if not (name := re.match(rb"[^\t\n]*\t", text[self.stopped_at :].data)):
                return SHORT_LINE
            self._contig = np.frombuffer(bytes(name[0]), np.uint8)
            self._chrom = chromosome_number(
                bare := name[0][:-1].decode(errors="replace").strip(STRAY)
            )
            if not self._chrom and not _CONTIG.fullmatch(bare.strip("<>")):
                return _BAD_CONTIG

    def readdress(self, starts: np.ndarray, addresses: np.ndarray) -> None:
        """Of the rows just added, at `starts` in a text that is not the file's own."""
        record = self._rows[self._added : self._state[kernels.ROWS], 0]
        record[:] = addresses[starts.searchsorted(record)]

    def records(self) -> Records:
        self._flush()
        return Records(pd.concat(self._tables), self._spellings, self._extents, self.lines)

    def _flush(self) -> None:
        rows = self._rows[: self._state[kernels.ROWS]]
        columns = dict(zip(RECORD_COLUMNS, rows.T, strict=True))
        text = self._spelled[: self._state[kernels.FILL]].tobytes().upper().decode("latin-1")
        at = np.flatnonzero((places := columns["spelling"]) >= 0)
        for first, allele in zip(places[at].tolist(), columns["allele"][at].tolist(), strict=True):
            tab = text.index("\t", first)
            alts = text[tab + 1 : text.index("\t", tab + 1)]
            self._spellings.append((text[first:tab], alts.split(",")[allele - 1]))
        places[at] = np.arange(len(self._spellings) - len(at), len(self._spellings))
        self.room -= len(rows)
        self._tables.append(pd.DataFrame(columns).astype(RECORD_COLUMNS))
        self._state[[kernels.ROWS, kernels.FILL]] = 0
