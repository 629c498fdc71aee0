"""Genome builds and chromosomes. In tables a chromosome is PLINK's number, and 0 is any other."""

from typing import Literal

import numpy as np

from pgsgate.core.errors import InputError

Build = Literal["GRCh37", "GRCh38"]

X, Y, MT = 23, 24, 26
CHROMOSOME_NAMES = {**{n: str(n) for n in range(1, 23)}, X: "X", Y: "Y", MT: "MT"}

# First and last base of each pseudo-autosomal region of X, 1-based.
PSEUDO_AUTOSOMAL: dict[Build, tuple[tuple[int, int], ...]] = {
    "GRCh37": ((60_001, 2_699_520), (154_931_044, 155_260_560)),
    "GRCh38": ((10_001, 2_781_479), (155_701_383, 156_030_895)),
}

_BUILDS: dict[str, Build] = {
    **dict.fromkeys(["grch37", "hg19", "b37", "37"], "GRCh37"),
    **dict.fromkeys(["grch38", "hg38", "b38", "38"], "GRCh38"),
}
_CHROMOSOMES = {
    **{str(number): number for number in CHROMOSOME_NAMES},
    **{name: number for number, name in CHROMOSOME_NAMES.items()},
    **dict.fromkeys(["XY", "25", "PAR1", "PAR2"], X),
    "M": MT,
}


def parse_build(name: str) -> Build:
    build = _BUILDS.get(name.strip().lower().split(".p")[0])
    if build is None:
        raise InputError(
            f"Unknown genome build {name!r}.", remedy="Use GRCh37 (hg19, b37) or GRCh38 (hg38)."
        )
    return build


def chromosome_number(name: str) -> int:
    """`chr2`, `2` and `02` are 2; an alt contig or anything unknown is 0."""
    bare = name.strip().upper().removeprefix("CHROM_").removeprefix("CHR").lstrip("0")
    return _CHROMOSOMES.get(bare, 0)


def haploid_in_men(chrom: np.ndarray, position: np.ndarray, build: Build) -> np.ndarray:
    """Which sites are on X, outside its pseudo-autosomal regions."""
    haploid = chrom == X
    for first, last in PSEUDO_AUTOSOMAL[build]:
        haploid &= (position < first) | (position > last)
    return haploid
