"""A BGEN file's header, and its samples: from the file itself or from the .sample beside it."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pgsgate.core.errors import InputError
from pgsgate.genotypes.dosage_files import MAX_SAMPLES, checked_samples, damaged, opened
from pgsgate.genotypes.reader import Samples

NONE, ZLIB, ZSTD = range(3)


@dataclass(frozen=True)
class Header:
    size: int  # of the whole file
    first_variant: int
    variants: int
    samples: int
    compression: int
    layout: int


def read_header(path: Path) -> tuple[Header, list[str] | None]:
    """The header, and the sample IDs if the file holds them."""
    with opened(path) as file:
        size = file.seek(0, 2)
        file.seek(0)
        offset, length, variants, samples, magic = struct.unpack("<4I4s", file.read(20).ljust(20))
        if magic not in (b"bgen", bytes(4)):
            raise InputError("It is not a BGEN file.", remedy="Check the path.", file=path)
        if not 20 <= length <= offset <= size - 4:
            raise damaged(path, "its header does not fit in it")
        file.seek(length)
        flags = int.from_bytes(file.read(4), "little")
        header = Header(size, offset + 4, variants, samples, flags & 3, flags >> 2 & 15)
        if header.layout not in (1, 2) or header.compression > header.layout:
            raise InputError(
                f"Layout {header.layout} with compression {header.compression} "
                "is not BGEN 1.1, 1.2 or 1.3.",
                remedy="Convert it with qctool, or copy it again.",
                file=path,
            )
        if samples > MAX_SAMPLES:
            raise damaged(path, f"its header claims more than {MAX_SAMPLES:,} samples")
        if not flags >> 31:
            return header, None
        return header, _embedded_ids(
            file.read(min(offset - length, 1024 * (samples + 1))), samples, path
        )


def _embedded_ids(block: bytes, samples: int, path: Path) -> list[str]:
    names, at = [], 8
    try:
        length, count = struct.unpack_from("<II", block)
        for _ in range(samples):
            end = at + 2 + block[at] + 256 * block[at + 1]
            names.append(block[at + 2 : end].decode())
            at = end
    except (IndexError, UnicodeDecodeError, struct.error) as error:
        raise damaged(path, "its sample IDs cannot be read") from error
    if count != samples or not at == length <= len(block):
        raise damaged(path, "its sample IDs do not fit its header")
    return names


def read_samples(path: Path, count: int, embedded: list[str] | None) -> Samples:
    """A .sample may rename the samples, but one that reorders them belongs to another file."""
    source = _sample_file(path, shared=embedded is None)
    if source is None:
        if embedded is None:
            raise InputError(
                "It holds no sample IDs, and no one .sample file goes with it.",
                remedy=f"Copy or link its .sample file to {path.with_suffix('.sample')}.",
                file=path,
            )
        return checked_samples(embedded, path)
    first, second, male = _read_sample_file(source, count)
    # PLINK writes the family in ID_1 and the person in ID_2. Others repeat the ID, or fill in 0.
    is_filler = set(second) <= {"0", "NA", "-9"} or len(set(second)) < len(set(first)) == count
    samples = checked_samples(first if is_filler else second, source, male)
    if embedded is not None and embedded not in (first, second):
        joined = [f"{family}_{person}" for family, person in zip(first, second, strict=True)]
        for names in (first, second, joined):
            place = {name: number for number, name in enumerate(names)}
            if any(place.get(name, number) != number for number, name in enumerate(embedded)):
                raise InputError(
                    f"It lists the samples in another order than {path.name} does.",
                    remedy="Use the .sample file that was written with it, or remove this one.",
                    file=source,
                )
    return samples


def _sample_file(path: Path, shared: bool) -> Path | None:
    """NAME.sample, UK Biobank's NAME_s487202.sample or, if `shared`, a.sample for a.1.bgen."""
    own = path.with_suffix(".sample")
    if own.exists():
        return own
    biobank = re.compile(re.escape(path.stem) + r"_s\d+\.sample")
    nearby = list(path.parent.glob("*.sample"))
    found = [other for other in nearby if biobank.fullmatch(other.name)]
    if shared and not found:
        found = [other for other in nearby if path.name.startswith(other.stem + ".")]
    return found[0] if len(found) == 1 else None


def _read_sample_file(path: Path, count: int) -> tuple[list[str], list[str], np.ndarray]:
    """The two IDs, of which the second may be a copy, and who is male."""

    def refuse(problem: str, line: int | None = None) -> InputError:
        remedy = "Use the .sample file that was written with the BGEN file."
        return InputError(problem, remedy=remedy, file=path, line=line)

    with opened(path) as file:
        try:
            lines = file.read().decode("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise refuse("It is not UTF-8 text.") from error
    rows = ((number, cells) for number, line in enumerate(lines, 1) if (cells := line.split()))
    names = [name.lower() for name in next(rows, (0, []))[1]]
    number, types = next(rows, (2, []))
    if len(types) != len(names) or types[:1] != ["0"]:
        raise refuse("The second line must give each column's type, starting with 0.", number)
    id_2 = 1 if names[1:2] in (["id_2"], ["id2"], ["iid"]) else 0
    sex = names.index("sex") if "sex" in names else None
    first, second, male = [], [], []
    for number, cells in rows:
        if len(cells) != len(names):
            raise refuse(f"It has {len(cells)} columns here, and {len(names)} at the top.", number)
        first.append(cells[0])
        second.append(cells[id_2])
        male.append(sex is not None and cells[sex].lower() in ("1", "m", "male"))
    if len(first) != count:
        raise refuse(f"It lists {len(first):,} samples, and its BGEN file has {count:,}.")
    return first, second, np.array(male, bool)
