"""Whether `train --combine` matches or beats its best part, in new people of each ancestry.

    python -m benchmarks.stacking [--traits 5] [--people 10000]

The parts are a clumped and a shrunk score from a GWAS in each ancestry, and one of pure noise.
Accuracy is the squared correlation with the true genetic value, averaged over the traits.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

import pgsgate
from benchmarks import genomes
from benchmarks.timing import print_table

STUDIES = {"EUR": 30_000, "AFR": 10_000, "EAS": 15_000}


def _parts(pool: genomes.Pool, trait: genomes.Trait) -> dict[str, np.ndarray]:
    parts = {}
    for number, group in enumerate(STUDIES):
        people = genomes.draw_people(pool, STUDIES[group], {group: 1}, seed=10 + number)
        gwas = genomes.run_gwas(people, trait)
        parts[f"{group}-clumped"] = genomes.clumped(pool, gwas, 1e-3, population=group)
        parts[f"{group}-shrunk"] = genomes.ldpred_inf(pool, gwas, population=group)
    noise = np.random.default_rng(trait.seed).normal(scale=0.01, size=len(gwas))
    return parts | {"noise": noise}


def _stacked(people: genomes.People, trait: genomes.Trait, parts: dict) -> np.ndarray:
    """The registered table's weights, for each of the pool's variants."""
    pool = people.pool
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cohort = genomes.write_cohort(Path("cohort"), people, trait)
        files = [genomes.write_weights(Path(f"{name}.txt"), pool, w) for name, w in parts.items()]
        rows = pgsgate.train_combined(cohort, "stack", combine=files).weights
    weights = rows.set_index(["rsid", rows["effect_allele"].astype("str")])["weight"]
    weights = weights.reindex(list(zip(pool.variants["rsid"], pool.variants["alt"], strict=True)))
    assert weights.count() == len(rows)
    return weights.fillna(0).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=5)
    parser.add_argument("--people", type=int, default=10_000, help="in the stacking cohort")
    options, pool, rows = parser.parse_args(), genomes.load_pool(), []
    cohort = genomes.draw_people(pool, options.people, seed=1)
    new = genomes.draw_people(pool, 30_000, dict.fromkeys(STUDIES, 1), seed=2)
    groups = [(new.table["ancestry"] == group).to_numpy() for group in STUDIES]
    for causal in (genomes.SPARSE, genomes.POLYGENIC):
        found = []
        for seed in range(options.traits):
            trait = genomes.draw_trait(pool, causal, seed=seed)
            parts = _parts(pool, trait)
            scores = new.score(np.column_stack([_stacked(cohort, trait, parts), *parts.values()]))
            truth = genomes.phenotypes(new, trait)["true_score"].to_numpy()
            found.append([np.corrcoef(truth[g], scores[g].T)[0, 1:] ** 2 for g in groups])
        for group, r2 in zip(STUDIES, np.swapaxes(found, 0, 1), strict=True):
            stack, best = r2[:, 0], r2[:, 1:].max(axis=1)
            figures = (f"{x:.2f}" for x in (best.mean(), stack.mean(), (stack / best).min()))
            rows.append([causal, group, *figures])
    print_table(["Causal", "New people", "Best part", "Stack", "Lowest ratio"], rows)


if __name__ == "__main__":
    main()
