"""People drawn from a world, and the files that a biobank would hold on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from pgsgate.simulate.assembly import write_chain
from pgsgate.simulate.world import BLOCK, World

PCS = [f"pc{number}" for number in range(1, 6)]
BED_MAGIC = b"\x6c\x1b\x01"

_BED_CODES = np.array([0b11, 0b10, 0b00], np.uint8)  # for 0, 1 and 2 copies of `alt`
_BED_MISSING = 0b01
_RESOLUTION = 1 << 16  # of a haplotype's share


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    world: World
    # sample_id, outcome, quantitative, sex (F or M), age, ancestry, PCS, true_score, true_risk
    people: pd.DataFrame
    packed: np.ndarray  # the body of a .bed: (variants, ceil(people / 4)), `alt` as allele 1

    def counts(self) -> np.ndarray:
        """Copies of `alt`, shape (variants, people); NaN is missing. For small cohorts."""
        codes = self.packed[:, :, None] >> np.arange(0, 8, 2, dtype=np.uint8) & 3
        return np.array([2, np.nan, 1, 0])[codes.reshape(len(codes), -1)[:, : len(self.people)]]

    def write(self, folder: Path, name: str = "simulated", *, outcome: str = "outcome") -> Path:
        """Write genotypes on GRCh37, phenotypes, a chain and a cohort file; return the last."""
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "genotypes.bed").open("wb") as bed:
            bed.write(BED_MAGIC)
            self.packed.tofile(bed)
        bim = self.world.variants.assign(cm=0)[["chrom", "rsid", "cm", "position", "alt", "ref"]]
        bim.to_csv(folder / "genotypes.bim", sep="\t", header=False, index=False)
        ids, sex = self.people["sample_id"], self.people["sex"].map({"M": "1", "F": "2"})
        (folder / "genotypes.fam").write_text("".join(ids + " " + ids + " 0 0 " + sex + " -9\n"))
        # Not in the genotypes' order, as in a biobank.
        phenotypes = self.people.drop(columns=["true_score", "true_risk"]).iloc[::-1]
        phenotypes.to_csv(folder / "phenotypes.tsv", sep="\t", index=False)
        write_chain(folder / "simulated.chain")
        path = folder / "cohort.toml"
        path.write_text(_COHORT_FILE.format(name=name, outcome=outcome))
        return path


_COHORT_FILE = """\
name = "{name}"

[genotypes]
files = ["genotypes.bed"]
build = "GRCh37"
chain = "simulated.chain"

[phenotypes]
file = "phenotypes.tsv"
id = "sample_id"
outcome = "{outcome}"
sex = "sex"
age = "age"
ancestry = "ancestry"
pcs = ["pc1", "pc2", "pc3", "pc4", "pc5"]
pc_axes = "simulated"
"""


def draw_cohort(
    world: World, size: int, *, prevalence: float = 0.1, missing: float = 0.005, seed: int = 0
) -> SimulatedCohort:
    """Cohorts with different seeds share no ID. Their PCs are on the same axes."""
    rng = np.random.default_rng([seed, size])
    names = list(world.ancestries)
    group = rng.choice(len(names), size, p=list(world.ancestries.values()))
    packed, score = _draw_genotypes(world, group, missing, rng)

    # A score's mean differs between ancestries by drift, which says nothing about their risk.
    centred = score - 2 * (world.frequencies() @ world.effects)[group]
    male, age = rng.random(size) < 0.5, rng.integers(40, 71, size)
    log_odds = centred + 0.03 * (age - 55) + 0.2 * male + 0.15 * np.sin(2.0 * group)
    intercept = 0.0
    for _ in range(30):
        intercept += np.log(prevalence / expit(intercept + log_odds).mean())
    risk = expit(intercept + log_odds)

    centres = np.eye(len(names), len(PCS), k=-1)
    pcs = centres[group] + rng.normal(scale=0.05, size=(size, len(PCS)))
    people = pd.DataFrame(
        {
            "sample_id": f"S{seed}-" + pd.Series(np.arange(size)).astype("str"),
            "outcome": (rng.random(size) < risk).astype(int),
            "quantitative": (log_odds + rng.normal(scale=1.5, size=size)).round(4),
            "sex": np.where(male, "M", "F"),
            "age": age,
            "ancestry": np.array(names)[group],
            **dict(zip(PCS, pcs.round(4).T, strict=True)),
            "true_score": score,
            "true_risk": risk,
        }
    )
    return SimulatedCohort(world, people, packed)


def _draw_genotypes(
    world: World, group: np.ndarray, missing: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Two haplotypes for each person and block: the packed calls, and the true scores."""
    size, width = len(group), -(-len(group) // 4)
    packed, score = np.empty((len(world.variants), width), np.uint8), np.zeros(size)
    codes = np.zeros((BLOCK, 4 * width), np.uint8)
    kinds = np.arange(world.haplotypes.shape[1], dtype=np.uint8)
    offset = (group * _RESOLUTION).astype(np.int32)
    for block in range(len(world.variants) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        # A look-up table is many times faster than a weighted draw.
        edges = np.rint(world.haplotype_shares[:, block].cumsum(axis=1) * _RESOLUTION).astype(int)
        lookup = np.tile(kinds, len(edges)).repeat(np.diff(edges, prepend=0).ravel())
        drawn = lookup.take(offset + rng.integers(_RESOLUTION, size=(2, size), dtype=np.uint16))
        pair = drawn[0].astype(np.intp) * len(kinds) + drawn[1]
        haplotypes = world.haplotypes[rows]
        copies = (haplotypes[:, :, None] + haplotypes[:, None, :]).reshape(BLOCK, -1)
        score += (world.effects[rows] @ copies).take(pair)
        codes[:, :size] = _BED_CODES[copies].take(pair, axis=1)
        lost = rng.binomial(BLOCK * size, missing)
        codes[rng.integers(BLOCK, size=lost), rng.integers(size, size=lost)] = _BED_MISSING
        four = codes.view("<u4")
        packed[rows] = four | four >> 6 | four >> 12 | four >> 18
    return packed, score
