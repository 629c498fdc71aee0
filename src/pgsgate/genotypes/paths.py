"""From what a user types to genotype files: paths, PLINK prefixes and globs."""

import glob
import re
from collections.abc import Iterable
from importlib import import_module
from os import PathLike
from pathlib import Path

from pgsgate.core.errors import InputError
from pgsgate.genotypes.errors import reading
from pgsgate.genotypes.reader import GenotypeFile
from pgsgate.io.files import StrPath, natural_order

# Suffix: the reader's module and class. A format's libraries load only when it is met.
_READERS = {
    ".bed": ("plink.bed", "BedFile"),
    ".pgen": ("plink.pgen.reader", "PgenFile"),
    ".bgen": ("bgen.reader", "BgenFile"),
    ".bcf": ("vcf.bcf.reader", "BcfFile"),
    **dict.fromkeys(
        [".vcf", ".vcf.gz", ".vcf.bgz", ".gvcf", ".gvcf.gz"], ("vcf.reader", "VcfFile")
    ),
}
_FILESETS = {
    **dict.fromkeys([".bim", ".bim.zst", ".bim.gz", ".fam"], ".bed"),
    **dict.fromkeys([".pvar", ".pvar.zst", ".pvar.gz", ".psam"], ".pgen"),
    **dict.fromkeys([".bgen.bgi", ".sample"], ".bgen"),
}
# Companions that UK Biobank names in its own way, or that serve several files.
_NAMED_OTHERWISE = {
    ".bgen": ("*.sample", "*.mfi", "*.mfi.txt", "ukb_mfi_chr*.txt"),
    **dict.fromkeys([".bed", ".pgen"], ("*_s*.fam", "ukb_snp_chr*.bim")),
}
_FORMATS = (
    "a .bed, .pgen, .bgen, .vcf, .vcf.gz or .bcf file, "
    "or a download from 23andMe, AncestryDNA, MyHeritage or FamilyTreeDNA"
)


def genotype_paths(patterns: StrPath | Iterable[StrPath]) -> list[Path]:
    """Each file once, in natural order, so that no result depends on the order given."""
    listed = [patterns] if isinstance(patterns, str | PathLike) else list(patterns)
    if not listed:
        raise InputError("No genotypes were named.", remedy=f"Name {_FORMATS}.")
    found = {path.resolve(): path for pattern in listed for path in _expand(Path(pattern))}
    paths = sorted(found.values(), key=natural_order)
    seen: dict[str, Path] = {}
    for path in paths:
        stem = str(path.absolute())[: -len(_suffix(path, _READERS)) or None]
        if (twin := seen.setdefault(stem, path)) != path:
            raise InputError(
                f"{path.name} and {twin.name} look like one cohort in two formats.",
                remedy="Name one of them, with its extension.",
                file=path,
            )
    return paths


def open_file(path: Path) -> GenotypeFile:
    module, name = _READERS.get(_suffix(path, _READERS), ("consumer.reader", "ConsumerFile"))
    with reading(path):
        return getattr(import_module(f"pgsgate.genotypes.{module}"), name)(path)


def with_companions(path: Path) -> list[Path]:
    tables = [path.with_suffix(suffix) for suffix in _FILESETS]
    indexes = [Path(f"{path}{suffix}") for suffix in (".tbi", ".csi", ".pgi")]
    for pattern in _NAMED_OTHERWISE.get(path.suffix.lower(), ()):
        tables += path.parent.glob(pattern)
    return [found for found in (path, *tables, *indexes) if found.exists()]


def _expand(pattern: Path) -> list[Path]:
    pattern = pattern.expanduser()
    if pattern.is_file() and _is_genotypes(pattern):
        return [pattern]
    matches = [pattern] if pattern.exists() else map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    named = {_main_file(path) for path in matches if path.is_file()}
    for suffix in _READERS:
        named |= set(map(Path, glob.glob(f"{pattern}{suffix}")))  # noqa: PTH207
        if Path(f"{pattern}{suffix}").exists():
            named.add(Path(f"{pattern}{suffix}"))
    # A link that leads nowhere stays, so that a lost chromosome is an error and not a gap.
    found = [path for path in named if _suffix(path, _READERS)] or [
        path for path in named if _is_genotypes(path)
    ]
    if not found:
        problem = "No such file, and no genotype file matches it."
        if pattern.exists():
            kind = "a folder" if pattern.is_dir() else "in no known genotype format"
            problem = f"{pattern.absolute().name} is {kind}."
        raise InputError(problem, remedy=f"Name {_FORMATS}.", file=pattern)
    return found


def _main_file(path: Path) -> Path:
    """The file that holds the calls, for one of its companions."""
    if not (suffix := _suffix(path, _FILESETS)):
        return path
    main = path.with_name(path.name[: -len(suffix)] + _FILESETS[suffix])
    # One .sample often serves the BGEN files of every chromosome.
    is_apart = suffix == ".sample" or re.fullmatch(r".*_s\d+\.fam|ukb_snp_chr.*\.bim", path.name)
    return path if is_apart and not main.exists() else main


def _is_genotypes(path: Path) -> bool:
    if _suffix(path, _READERS):
        return True
    if _suffix(path, _FILESETS):
        return False
    from pgsgate.genotypes.consumer.reader import is_consumer_file

    return is_consumer_file(path)


def _suffix(path: Path, known: Iterable[str]) -> str:
    return next((suffix for suffix in known if path.name.lower().endswith(suffix)), "")
