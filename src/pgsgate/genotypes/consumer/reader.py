"""One person's raw data from 23andMe, AncestryDNA, MyHeritage or FamilyTreeDNA, as downloaded.

These files give a person's two letters, on the plus strand, and no allele that the person lacks.
So a homozygous call is `ref` with no `alt`, and a no-call has neither. The I and D of an indel
name no bases, and have no row.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.core.errors import InputError
from pgsgate.genotypes.errors import damaged, decoded, opened
from pgsgate.genotypes.reader import VARIANT_COLUMNS, Dosages, GenotypeFile, Wanted, site_keys
from pgsgate.genotypes.samples import checked_samples
from pgsgate.genotypes.sieve import sieve_for
from pgsgate.genotypes.vcf.text import open_text
from pgsgate.io.people_ids import are_among

# The largest chips give about 25 MB, in a million lines.
MAX_BYTES, MAX_LINES = 1 << 27, 5_000_000
SNIFFED_BYTES = 1 << 16
HEADING = re.compile(
    rb'(?im)^(?:\xef\xbb\xbf)?[#" ]*(?:rsid|name)[\t,;" ]+chromosome[\t,;" ]+position[\t,;" ]+'
    rb'(genotype|result|allele1[\t,;" ]+allele2)[\t,;" \r]*$'
)
GAP = r'[\t,;" ]+'
ROW = rf'^[" ]*(?P<id>[^\t,;" ]+){GAP}(?P<chrom>[\w-]+){GAP}(?P<position>\d{{1,9}}|--){GAP}'
LETTER = "[ACGTIDacgtid0-]"
CALLS = {
    "genotype": rf"(?P<first>{LETTER})(?P<second>{LETTER}?)-?",
    "alleles": rf"(?P<first>{LETTER}){GAP}(?P<second>{LETTER})",
}


def is_consumer_file(path: Path) -> bool:
    return HEADING.search(_read(Path(path), SNIFFED_BYTES)) is not None


class ConsumerFile(GenotypeFile):
    """The sample ID is the file's name without its suffixes."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        calls = self._calls()
        name = re.sub(r"(?i)(\.(txt|csv|tsv|gz|zip))+$", "", self.path.name)
        on_y = pc.is_in(calls["chrom"], pa.array(["Y", "24"]))
        # Women get no-calls on nearly all of Y.
        male = (pc.mean(pc.not_equal(calls["first"], "").filter(on_y)).as_py() or 0) > 0.5
        self.samples = checked_samples([name], self.path, np.array([male]))

    def _calls(self) -> pa.Table:
        """Not kept, as a cohort may have a thousand such files."""
        return _parse(self.path, _read(self.path, MAX_BYTES))

    def find(self, wanted: Wanted | None) -> pd.DataFrame:
        calls = self._calls()
        first, second = (calls[name].combine_chunks() for name in ("first", "second"))
        ref = pc.min_element_wise(first, pc.if_else(pc.equal(second, ""), first, second))
        other = pc.max_element_wise(first, second)
        alt = pc.if_else(pc.equal(other, ref), ".", other)
        fields = calls["chrom"].combine_chunks(), calls["id"].combine_chunks(), ref, alt
        positions = calls["position"].to_numpy()
        found = sieve_for(wanted).choose(np.arange(len(calls)), positions, fields, ",")
        return _one_for_each_site(found.astype(VARIANT_COLUMNS), wanted)

    def read(self, variants: pd.DataFrame, *, heterozygous: bool = False) -> Iterator[Dosages]:
        if len(variants):
            dosage = (variants["alt"] != "").to_numpy(np.float32, copy=True)[:, None]
            dosage[(variants["ref"] == "").to_numpy()] = np.nan
            yield Dosages(dosage, dosage.copy() if heterozygous else None)


def _one_for_each_site(found: pd.DataFrame, wanted: Wanted | None) -> pd.DataFrame:
    """Chips probe some sites twice. A call beats a no-call, and calls that differ make one."""
    sites = pd.Series(site_keys(found["chrom"], found["position"]))
    calls = found[["ref", "alt"]].assign(site=sites)[found["ref"] != ""].drop_duplicates()
    agreed = calls.drop_duplicates("site", keep=False).set_index("site")
    found[["ref", "alt"]] = agreed.reindex(sites).fillna("").reset_index(drop=True)
    # A probe that is wanted by name stands for its site.
    by_name = are_among(pd.Index(found["id"]), wanted.ids if wanted else pd.Index([], dtype="str"))
    repeated = sites.duplicated() | sites.isin(sites[by_name])
    return found[by_name | ~repeated].reset_index(drop=True)


@lru_cache(maxsize=1)
def _parse(path: Path, raw: bytes) -> pa.Table:
    if len(raw) > MAX_BYTES or raw.count(b"\n") > MAX_LINES:
        raise InputError(
            f"The file holds over {MAX_BYTES >> 20} MiB or {MAX_LINES:,} lines, as no chip gives.",
            remedy="Give sequencing data as VCF.",
            file=path,
        )
    heading = HEADING.search(raw, 0, SNIFFED_BYTES)
    if heading is None:
        raise InputError(
            "The file lacks the heading of a raw data download: rsid, chromosome, position.",
            remedy="Use the raw data as they were downloaded.",
            file=path,
        )
    layout = "alleles" if heading[1].lower().startswith(b"allele") else "genotype"
    if layout == "genotype" and raw[-1:].isalpha() and not raw[-2:].isalpha():
        raise damaged(path, "its last line has no line end, and may have lost a letter")
    lines = pc.split_pattern(pa.array([decoded(raw[heading.end() :], path)]), "\n").flatten()
    rows = pc.extract_regex(lines, ROW + CALLS[layout] + r'[\t,;" \r]*$')
    unread = np.flatnonzero(rows.is_null().to_numpy(zero_copy_only=False))
    # FamilyTreeDNA's concatenated download has the heading again, above X.
    blank = pc.match_substring_regex(lines.take(unread), r'(?i)^[\t,; \r]*$|^"?rsid"?,"?chromosome')
    if len(bad := unread[~blank.to_numpy(zero_copy_only=False)]):
        raise InputError(
            "The line is not an ID, a chromosome, a position and a genotype.",
            remedy="Use the raw data as they were downloaded.",
            file=path,
            line=raw.count(b"\n", 0, heading.end()) + 1 + bad[0],
        )
    rows = rows.drop_null()
    rows = rows.filter(pc.not_equal(rows.field("position"), "--"))
    first, second = (pc.ascii_upper(rows.field(name)) for name in ("first", "second"))
    letters = pc.binary_join_element_wise(first, second, "")
    no_call = pc.match_substring_regex(letters, "[0-]")
    table = pa.table(
        {
            "id": rows.field("id"),
            "chrom": rows.field("chrom"),
            "position": rows.field("position").cast(pa.int64()),
            "first": pc.if_else(no_call, "", first),
            "second": pc.if_else(no_call, "", second),
        }
    )
    return table.filter(pc.invert(pc.match_substring_regex(letters, "[ID]")))


def _read(path: Path, limit: int) -> bytes:
    """The text, or a little more than `limit` bytes of it."""
    with opened(path) as file:
        if file.read(4) == b"PK\3\4":
            return _unzipped(file, path, limit)
    text = io.BytesIO()
    for _, piece in open_text(path).pieces(0):
        text.write(piece)
        if text.tell() > limit:
            break
    return text.getvalue()


def _unzipped(file: BinaryIO, path: Path, limit: int) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            # Archives made on a Mac hold hidden twins of each file.
            names = [
                name
                for name in archive.namelist()
                if re.search(r"(^|/)[^./][^/]*\.(txt|csv)$", name)
            ]
            if len(names) != 1:
                raise InputError(
                    "The zip does not hold exactly one .txt or .csv file.",
                    remedy="Unzip it.",
                    file=path,
                )
            with archive.open(names[0]) as member:
                return member.read(limit + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise damaged(path, "it cannot be unzipped") from error
