"""A pool of haplotypes from three populations, simulated once by msprime and kept on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from filelock import FileLock

from benchmarks.timing import SCRATCH

POPULATIONS = ("EUR", "AFR", "EAS")
PCS = [f"pc{number}" for number in range(1, 11)]

HAPLOTYPES = 2000  # of each population
_FIRST_POSITION = 20_000_000
_SPACING = 5000  # bases between typed SNPs, as on an array
_UNTYPED = 2  # for each typed SNP
_SEGMENT = 250_000  # bases that a person copies from one haplotype


@dataclass(frozen=True, eq=False)
class Pool:
    # chrom, position, rsid, ref, alt, typed, segment, and the frequency in each of POPULATIONS
    sites: pd.DataFrame
    bits: np.ndarray  # (sites, haplotypes / 8); the haplotypes are in the order of POPULATIONS

    @cached_property
    def typed(self) -> np.ndarray:
        return np.flatnonzero(self.sites["typed"])

    @cached_property
    def variants(self) -> pd.DataFrame:
        """The typed sites: the rows of genotypes, of a GWAS and of weights."""
        return self.sites.iloc[self.typed].reset_index(drop=True)

    def haplotypes(self, sites: np.ndarray, population: str | None = None) -> np.ndarray:
        """0 or 1, shape (sites, haplotypes)."""
        alleles = np.unpackbits(self.bits[sites], axis=1)
        if population is None:
            return alleles
        return np.hsplit(alleles, len(POPULATIONS))[POPULATIONS.index(population)]

    def by_segment(self, sites: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each segment's number, its places in `sites`, and its haplotypes."""
        segments = self.sites["segment"].to_numpy()[sites]
        for segment in np.unique(segments):
            places = np.flatnonzero(segments == segment)
            yield segment, places, self.haplotypes(sites[places])

    @cached_property
    def pc_axes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every tenth typed site, its loadings, and the origin. All cohorts share these axes."""
        sites = self.typed[::10]
        alleles = self.haplotypes(sites)[:, ::8].astype(float)
        p = alleles.mean(axis=1, keepdims=True)
        sd = np.sqrt(p * (1 - p)).clip(0.05)
        standard = (alleles - p) / sd
        people = np.linalg.eigh(standard.T @ standard)[1][:, : -len(PCS) - 1 : -1]
        axes = standard @ people
        loadings = axes / np.linalg.norm(axes, axis=0) / sd / np.sqrt(len(sites))
        return sites, loadings, 2 * p[:, 0] @ loadings


def load_pool(typed: int = 20_000, seed: int = 1) -> Pool:
    """One stretch of each autosome, on GRCh37's coordinates. The first call simulates it."""
    path = SCRATCH / "genomes" / f"pool_{typed}_{seed}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            pool = _simulate_pool(typed, seed)
            np.save(path.with_suffix(".npy"), pool.bits)
            pool.sites.to_parquet(path)
    return Pool(pd.read_parquet(path), np.load(path.with_suffix(".npy")))


def _out_of_africa():
    """The sizes, dates and migration of Gutenkunst and others (2009), in generations."""
    import msprime

    history = msprime.Demography()
    history.add_population(name="EUR", initial_size=29_725, growth_rate=0.004)
    history.add_population(name="AFR", initial_size=12_300, initially_active=True)
    history.add_population(name="EAS", initial_size=54_090, growth_rate=0.0055)
    history.add_population(name="Eurasia", initial_size=2100)
    for pair, rate in {"AFR EUR": 3e-5, "AFR EAS": 1.9e-5, "EUR EAS": 9.6e-5}.items():
        history.set_symmetric_migration_rate(pair.split(), rate)
    history.add_population_split(848, derived=["EUR", "EAS"], ancestral="Eurasia")
    history.add_symmetric_migration_rate_change(848, ["AFR", "Eurasia"], 25e-5)
    history.add_population_split(5600, derived=["Eurasia"], ancestral="AFR")
    history.add_population_parameters_change(8800, initial_size=7300, population="AFR")
    return history


def _simulate_pool(typed: int, seed: int) -> Pool:
    rng = np.random.default_rng(seed)
    tables, bits = zip(*(_simulate_stretch(typed // 22, rng) for _ in range(22)), strict=True)
    sites = pd.concat([t.assign(chrom=n) for n, t in enumerate(tables, 1)], ignore_index=True)
    sites["segment"] = sites.groupby(["chrom", sites["position"] // _SEGMENT]).ngroup()
    # One in seven is palindromic, as among real SNPs.
    pairs = np.array(list(map(list, ["AG", "CT", "GA", "TC"] * 5 + ["AC", "CA", "GT", "TG"])))
    pairs = np.vstack([pairs, list(map(list, ["AT", "TA", "CG", "GC"]))])
    sites[["ref", "alt"]] = rng.choice(pairs, len(sites))
    sites["rsid"] = [f"rs{number}" for number in range(1, len(sites) + 1)]
    return Pool(sites, np.vstack(bits))


def _simulate_stretch(typed: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    import msprime

    seeds = rng.integers(1, 2**31, 2)
    trees = msprime.sim_ancestry(
        dict.fromkeys(POPULATIONS, HAPLOTYPES // 2),
        demography=_out_of_africa(),
        sequence_length=typed * _SPACING,
        recombination_rate=1e-8,
        random_seed=seeds[0],
    )
    binary = msprime.BinaryMutationModel()
    trees = msprime.sim_mutations(trees, 1.25e-8, model=binary, random_seed=seeds[1])
    alleles = np.array([variant.genotypes.astype(np.uint8) for variant in trees.variants()])
    frequencies = alleles.reshape(len(alleles), len(POPULATIONS), -1).mean(axis=2)
    minor = np.minimum(frequencies, 1 - frequencies)
    # Arrays favour SNPs that are common in Europeans. Causal variants are chosen by no one.
    on_array = np.flatnonzero((minor[:, 0] > 0.02) | (minor.mean(axis=1) > 0.05))
    chosen = rng.choice(on_array, typed, replace=False)
    others = np.setdiff1d(np.flatnonzero(minor.max(axis=1) > 0.01), chosen)
    kept = np.union1d(chosen, rng.choice(others, _UNTYPED * typed, replace=False))
    sites = pd.DataFrame(frequencies[kept], columns=POPULATIONS).assign(
        position=_FIRST_POSITION + trees.sites_position[kept].astype(int),
        typed=np.isin(kept, chosen),
    )
    return sites, np.packbits(alleles[kept], axis=1)
