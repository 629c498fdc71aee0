"""Realistic genomes: populations with LD and drift, traits with known truth, and honest scores.

    pool = load_pool()
    trait = draw_trait(pool, causal=SPARSE, seed=1)
    gwas = run_gwas(draw_people(pool, 30_000, {"EUR": 1}, seed=2), trait)
    people = draw_people(pool, 50_000, seed=3)
    cohort_file = write_cohort(folder, people, trait)
    write_weights(folder / "score.txt", pool, honest_scores(pool, gwas)["ldpred-inf"])

msprime simulates a pool of haplotypes once, and it is kept on disk. A person is a mosaic of the
pool's haplotypes, so scores, PCs and a GWAS are computed without making any genotypes.
Every dosage and weight counts `alt`. Run as a script, this prints how well the honest scores do.
"""

from benchmarks.genomes.files import write_bed, write_cohort, write_gwas, write_weights
from benchmarks.genomes.people import ADMIXED, THREE_ANCESTRIES, WITH_ADMIXED, People, draw_people
from benchmarks.genomes.pool import HAPLOTYPES, PCS, POPULATIONS, Pool, load_pool
from benchmarks.genomes.scores import clumped, honest_scores, ldpred_inf
from benchmarks.genomes.traits import POLYGENIC, SPARSE, Trait, draw_trait, phenotypes, run_gwas

__all__ = [
    "ADMIXED",
    "HAPLOTYPES",
    "PCS",
    "POLYGENIC",
    "POPULATIONS",
    "SPARSE",
    "THREE_ANCESTRIES",
    "WITH_ADMIXED",
    "People",
    "Pool",
    "Trait",
    "clumped",
    "draw_people",
    "draw_trait",
    "honest_scores",
    "ldpred_inf",
    "load_pool",
    "phenotypes",
    "run_gwas",
    "write_bed",
    "write_cohort",
    "write_gwas",
    "write_weights",
]
