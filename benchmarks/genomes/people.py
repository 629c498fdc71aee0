"""People as mosaics of the pool's haplotypes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import pandas as pd

from benchmarks.genomes.pool import HAPLOTYPES, PCS, POPULATIONS, Pool

ADMIXED = "ADM"  # each has their own shares of the three, and is mostly EUR and AFR
THREE_ANCESTRIES = {"EUR": 0.6, "AFR": 0.2, "EAS": 0.2}
WITH_ADMIXED = {"EUR": 0.5, "AFR": 0.2, "EAS": 0.2, ADMIXED: 0.1}
_SWITCH = 0.15  # at a segment's end, the chance of copying another haplotype


@dataclass(frozen=True, eq=False)
class People:
    pool: Pool
    table: pd.DataFrame  # sample_id, ancestry, sex, age, and the true share of each of POPULATIONS
    copied: np.ndarray  # (segments, 2, people): which of the pool's haplotypes
    seed: int

    def __len__(self) -> int:
        return len(self.table)

    def take(self, who: np.ndarray | slice) -> "People":
        """Some of them. Their outcomes are drawn anew."""
        table = self.table.iloc[who].reset_index(drop=True)
        return People(self.pool, table, np.ascontiguousarray(self.copied[:, :, who]), self.seed)

    def score(self, weights: np.ndarray, sites: np.ndarray | None = None) -> np.ndarray:
        """Dosages times weights, which have a row for each of `sites`: by default, the typed."""
        sites = self.pool.typed if sites is None else sites
        used = np.flatnonzero(weights.reshape(len(weights), -1).any(axis=1))
        total = np.zeros((len(self), *weights.shape[1:]))
        for segment, places, alleles in self.pool.by_segment(sites[used]):
            of_haplotype = alleles.T @ weights[used[places]]
            for copy in self.copied[segment]:
                total += of_haplotype.take(copy, axis=0)
        return total

    @cached_property
    def pcs(self) -> pd.DataFrame:
        sites, loadings, origin = self.pool.pc_axes
        return pd.DataFrame(self.score(loadings, sites) - origin, columns=PCS)

    def dosages(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Copies of `alt` at these rows of `pool.variants`: int8, shape (rows, people)."""
        sites = self.pool.typed[rows]
        copies = np.empty((len(sites), len(self)), np.int8)
        for segment, places, alleles in self.pool.by_segment(sites):
            _add_haplotypes(alleles, *self.copied[segment], places, copies)
        return copies


@numba.njit(cache=True)
def _add_haplotypes(alleles, first, second, places, copies):
    for row in range(len(places)):
        source, target = alleles[row], copies[places[row]]
        for person in range(len(first)):
            target[person] = source[first[person]] + source[second[person]]


def draw_people(
    pool: Pool, size: int, ancestries: Mapping[str, float] = THREE_ANCESTRIES, *, seed: int = 0
) -> People:
    """Unrelated people. Different seeds share no ID."""
    rng = np.random.default_rng([seed, size])
    mix = np.array(list(ancestries.values()), float)
    group = rng.choice(list(ancestries), size, p=mix / mix.sum())
    expected = (group[:, None] == np.array(POPULATIONS)).astype(float)
    expected[group == ADMIXED] = rng.dirichlet([3, 3, 0.5], (group == ADMIXED).sum())
    chroms = pool.sites.groupby("segment")["chrom"].first().to_numpy()
    copied = np.empty((len(chroms), 2, size), np.uint16)
    shares = np.zeros_like(expected)
    for chrom in range(1, 23):
        # A tract of recent admixture is longer than the stretch that stands for a chromosome.
        origin = (rng.random((2, size, 1)) > expected.cumsum(axis=1)[:, :-1]).sum(axis=2)
        shares += np.eye(len(POPULATIONS))[origin].sum(axis=0) / 44
        haplotype = rng.integers(HAPLOTYPES, size=(2, size))
        for segment in np.flatnonzero(chroms == chrom):
            copied[segment] = origin * HAPLOTYPES + haplotype
            switches = np.flatnonzero(rng.random(2 * size, np.float32) < _SWITCH)
            haplotype.put(switches, rng.integers(HAPLOTYPES, size=len(switches)))
    table = pd.DataFrame(
        {
            "sample_id": [f"G{seed}-{number}" for number in range(size)],
            "ancestry": group,
            "sex": rng.choice(["F", "M"], size),
            "age": rng.integers(40, 71, size),
            **dict(zip(POPULATIONS, shares.T, strict=True)),
        }
    )
    return People(pool, table, copied, seed)
