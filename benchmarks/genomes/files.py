"""Studies, weights, genotypes and cohorts as the files that pgsgate reads."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.genomes.people import People
from benchmarks.genomes.pool import PCS, Pool
from benchmarks.genomes.traits import Trait, phenotypes


def write_gwas(path: Path, gwas: pd.DataFrame) -> Path:
    gwas.dropna().to_csv(path, sep="\t", index=False, float_format="%.6g")
    return path


def write_weights(path: Path, pool: Pool, weights: np.ndarray, weight_type: str = "beta") -> Path:
    """A PGS Catalog file of the rows whose weight is not 0, with their frequencies in EUR."""
    names = {
        "rsid": "rsID",
        "chrom": "chr_name",
        "position": "chr_position",
        "alt": "effect_allele",
        "ref": "other_allele",
        "EUR": "allelefrequency_effect",
    }
    rows = pool.variants[[*names]].rename(columns=names).assign(effect_weight=weights)[weights != 0]
    header = (
        f"###PGS CATALOG SCORING FILE\n#format_version=2.0\n#pgs_name={path.stem}\n"
        f"#weight_type={weight_type}\n#genome_build=GRCh37\n#variants_number={len(rows)}\n"
    )
    path.write_text(header + rows.to_csv(sep="\t", index=False, float_format="%.8g"))
    return path


def write_bed(
    path: Path,
    people: People,
    rows: np.ndarray | None = None,
    *,
    dosages: np.ndarray | None = None,
    missing: float = 0.002,
) -> Path:
    """These rows of `pool.variants`, or all. `dosages` are spoiled ones, with -1 for missing."""
    rows = np.arange(len(people.pool.typed)) if rows is None else rows
    rng, size = np.random.default_rng([people.seed, len(people), 1]), len(people)
    with path.open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for first in range(0, len(rows), 500):
            block = slice(first, first + 500)
            copies = people.dosages(rows[block]) if dosages is None else dosages[block].copy()
            copies.put(rng.integers(copies.size, size=rng.binomial(copies.size, missing)), -1)
            codes = np.zeros((len(copies), size + -size % 4), np.uint8)
            # Four codes of two bits in one number, for 0, 1, 2 and -1 copies.
            codes[:, :size] = np.uint8(0b01_00_10_11) >> 2 * (copies.astype(np.uint8) & 3) & 3
            four = codes.view("<u4")
            bed.write((four | four >> 6 | four >> 12 | four >> 18).astype(np.uint8).data)
    bim = people.pool.variants.iloc[rows].assign(cm=0)
    bim = bim[["chrom", "rsid", "cm", "position", "alt", "ref"]]
    bim.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    ids, sex = people.table["sample_id"], people.table["sex"].map({"M": "1", "F": "2"})
    path.with_suffix(".fam").write_text("".join(ids + " " + ids + " 0 0 " + sex + " -9\n"))
    return path


def write_cohort(
    folder: Path,
    people: People,
    trait: Trait,
    rows: np.ndarray | None = None,
    *,
    settings: str = "",
) -> Path:
    """Genotypes, phenotypes with PCs, and the cohort file, which is returned.

    The cohort takes the folder's name. `settings` is more of the file's top-level keys, as TOML.
    """
    folder.mkdir(parents=True, exist_ok=True)
    write_bed(folder / "genotypes.bed", people, rows)
    table = phenotypes(people, trait)[["sample_id", "outcome", "sex", "age", "ancestry"]]
    table.join(people.pcs).round(5).to_csv(folder / "phenotypes.tsv", sep="\t", index=False)
    path = folder / "cohort.toml"
    path.write_text(_COHORT_FILE.format(name=folder.name, settings=settings, pcs=PCS[:5]))
    return path


_COHORT_FILE = """\
name = "{name}"
{settings}

[genotypes]
files = ["genotypes.bed"]
build = "GRCh37"

[phenotypes]
file = "phenotypes.tsv"
id = "sample_id"
outcome = "outcome"
sex = "sex"
age = "age"
ancestry = "ancestry"
pcs = {pcs}
pc_axes = "simulated-genomes"
"""
