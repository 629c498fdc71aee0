"""A reference genome in FASTA, read in place."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pgsgate.core.errors import InputError
from pgsgate.core.genome import LENGTHS, MT, Build, chromosome_number
from pgsgate.io.files import StrPath
from pgsgate.io.text.stream import first_bytes

_UNKNOWN = ord("N")
_NOT_LOWER_CASE = 0xDF
_LONGEST_NAME = 256
_SCAN_BYTES = 1 << 18
# Mapped pages count as memory in use, so they are given back after this many bytes or look-ups.
_WINDOW_BYTES, _LOOKUPS = 1 << 24, 1 << 8


class _IndexEntry(NamedTuple):
    """The columns of a samtools .fai index."""

    length: int
    offset: int
    line_bases: int
    line_bytes: int

    def offsets(self, index: np.ndarray | int) -> np.ndarray | int:
        return self.offset + index // self.line_bases * self.line_bytes + index % self.line_bases


class Reference:
    """An uncompressed FASTA. A .fai index beside it saves one pass over the file."""

    def __init__(self, fasta: StrPath) -> None:
        self.path = Path(fasta)
        if not first_bytes(self.path).startswith(b">"):
            raise self._error("The file is not an uncompressed FASTA.", "Decompress it.")
        with self.path.open("rb") as file:
            try:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except OSError as error:
                remedy = "Allow address space (ulimit -v) of its size; it needs little memory."
                raise self._error(f"Cannot map the FASTA: {error.strerror}.", remedy) from error
        self._bytes = np.frombuffer(self._map, np.uint8)
        self._lookups = 0
        index = Path(f"{self.path}.fai")
        # A `samtools faidx` that failed leaves an empty index, which says nothing of the FASTA.
        indexed = dict(self._read_index(index)) if index.exists() else {}
        self._sequences = indexed or dict(self._scan())
        if not self._sequences:
            raise self._error(
                "The FASTA has no human chromosome.", "Name its sequences as in 1 or chr1."
            )
        self.lengths = {chrom: sequence.length for chrom, sequence in self._sequences.items()}

    @property
    def build(self) -> Build | None:
        """By the lengths of its chromosomes."""
        nuclear = [(chrom, length) for chrom, length in self.lengths.items() if chrom != MT]
        fits = [b for b in LENGTHS if all(LENGTHS[b][c] == length for c, length in nuclear)]
        return fits[0] if len(fits) == 1 else None

    @property
    def is_whole(self) -> bool:
        """Whether it holds a chromosome from end to end, and not only an excerpt."""
        longest = max(
            length / LENGTHS["GRCh38"][chrom] * (chrom != MT)
            for chrom, length in self.lengths.items()
        )
        return longest > 0.9

    def bases(self, chrom: int, positions: np.ndarray) -> np.ndarray:
        """Upper-case ASCII (uint8) at 1-based positions, and N where the FASTA has none."""
        positions = np.asarray(positions, np.int64)
        found = np.full(positions.shape, _UNKNOWN, np.uint8)
        if sequence := self._sequences.get(int(chrom)):
            inside = (positions >= 1) & (positions <= sequence.length)
            window = np.where(inside, positions // _WINDOW_BYTES, -1)
            for number in range(window.max(initial=-1) + 1):
                at = window == number
                found[at] = self._bytes[sequence.offsets(positions[at] - 1)] & _NOT_LOWER_CASE
                self._release()
        return found

    def sequence(self, chrom: int, position: int, length: int) -> str:
        """As `bases`, for one stretch."""
        sequence = self._sequences.get(int(chrom))
        if not (sequence and 0 < position <= position + length - 1 <= sequence.length):
            padded = self.bases(chrom, np.arange(position, position + length))
            return padded.tobytes().decode("latin-1")
        self._lookups += 1
        if self._lookups % _LOOKUPS == 0:
            self._release()
        first, last = sequence.offsets(position - 1), sequence.offsets(position + length - 2)
        return self._map[first : last + 1].translate(None, b" \t\r\n").upper().decode("latin-1")

    def _release(self) -> None:
        self._map.madvise(mmap.MADV_DONTNEED)

    def _read_index(self, index: Path) -> Iterator[tuple[int, _IndexEntry]]:
        stale = self._error(
            "The .fai index does not fit the FASTA.", "Delete the index, or make it again."
        )
        for line in index.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            name, *fields = line.split("\t")
            if not (chrom := chromosome_number(name)):
                continue
            if len(fields) != 4 or not all(f.isdecimal() and int(f) for f in fields):
                raise stale
            sequence = _IndexEntry(*map(int, fields))
            title = self._map[self._map.rfind(b"\n", 0, sequence.offset - 1) + 1 : sequence.offset]
            end = int(sequence.offsets(sequence.length - 1)) + 1
            fits = title.split()[:1] == [f">{name}".encode()] and title.endswith(b"\n")
            first_end = sequence.offset + min(sequence.line_bases, sequence.length)
            if not (fits and self._ends_line(first_end) and self._ends_line(end)):
                raise stale
            yield chrom, sequence

    def _ends_line(self, end: int) -> bool:
        return self._map[end - 1 : end].isalpha() and not self._map[end : end + 1].strip()

    def _scan(self) -> Iterator[tuple[int, _IndexEntry]]:
        data, start = self._map, 0
        while start < len(data):
            offset = data.find(b"\n", start) + 1 or len(data)
            following, newlines = self._next_title(offset)
            name = b"".join(
                data[start + 1 : min(offset, start + _LONGEST_NAME)].split()[:1]
            ).decode(errors="replace")
            end, start = following, following
            while end > offset and data[end - 1 : end].isspace():
                end -= 1
                newlines -= data[end] == ord("\n")
            if end > offset and (chrom := chromosome_number(name)):
                yield chrom, self._measure(name, offset, end, newlines)

    def _next_title(self, offset: int) -> tuple[int, int]:
        """Where it starts, or the file ends, and the line ends before that."""
        newlines = 0
        for first in range(offset, len(self._map), _SCAN_BYTES):
            title = self._map.find(b">", first, first + _SCAN_BYTES)
            text = self._bytes[first : title if title >= 0 else first + _SCAN_BYTES]
            newlines += int(np.count_nonzero(text == ord("\n")))
            if title >= 0:
                return title, newlines
        return len(self._map), newlines

    def _measure(self, name: str, offset: int, end: int, newlines: int) -> _IndexEntry:
        newline = self._map.find(b"\n", offset, end)
        if newline < 0:
            return _IndexEntry(end - offset, offset, end - offset, end - offset)
        line_bytes = newline + 1 - offset
        line_bases = len(self._map[offset:newline].rstrip())
        lines, rest = divmod(end - offset, line_bytes)
        regular = (self._bytes[newline:end:line_bytes] == ord("\n")).all()
        self._release()
        if not (line_bases and regular and newlines == lines):
            raise self._error(f"The lines of {name} differ in length.", "Wrap them at one width.")
        return _IndexEntry(lines * line_bases + rest, offset, line_bases, line_bytes)

    def _error(self, problem: str, remedy: str) -> InputError:
        return InputError(problem, remedy=remedy, file=self.path)
