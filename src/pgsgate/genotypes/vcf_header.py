"""A VCF's header, of which only the samples matter."""

from pathlib import Path

from pgsgate.core.errors import InputError
from pgsgate.genotypes.dosage_files import damaged
from pgsgate.genotypes.vcf_text import END, Text, unfinished

COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
MAX_HEADER_BYTES = 1 << 27


def read_header(text: Text) -> tuple[list[str], int]:
    """The sample IDs, and the address of the first record."""
    header = bytearray()
    start = -1
    pieces = text.pieces(0)
    for address, piece in pieces:
        seen = len(header)
        header += piece
        if len(header) > MAX_HEADER_BYTES:
            raise damaged(text.path, "its header does not end")
        if len(header) > 3 and not header[:4].removeprefix(b"\xef\xbb\xbf").startswith(b"#"):
            break
        if start < 0:
            start = header.find(b"#CHROM\t", max(0, seen - 8))
        if start >= 0 and (end := header.find(b"\n", max(start, seen)) + 1):
            first_record = address + end - seen
            if end == len(header):
                first_record = next(pieces, (END,))[0]
            return sample_names(text.path, header[start:end]), first_record
    if start >= 0:
        raise unfinished(text)
    raise InputError(
        "It has no #CHROM line with tabs between the columns, so it is not a whole VCF.",
        remedy="Check the file, or export it again.",
        file=text.path,
    )


def sample_names(path: Path, line: bytes | bytearray) -> list[str]:
    try:
        columns = line.decode().rstrip("\t\r\n").split("\t")
    except UnicodeDecodeError as error:
        raise damaged(path, "its #CHROM line is not UTF-8 text") from error
    if len(columns) > len(COLUMNS) and columns[: len(COLUMNS)] != COLUMNS:
        raise damaged(path, f"its columns do not start with {' '.join(COLUMNS)}")
    return columns[len(COLUMNS) :]
