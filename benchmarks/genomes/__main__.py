"""How well the honest scores do in each population."""

import numpy as np

from benchmarks.genomes.people import draw_people
from benchmarks.genomes.pool import POPULATIONS, load_pool
from benchmarks.genomes.scores import honest_scores
from benchmarks.genomes.traits import POLYGENIC, SPARSE, draw_trait, phenotypes, run_gwas
from benchmarks.timing import print_table


def main() -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    pool, rows = load_pool(), []
    training = draw_people(pool, 30_000, {"EUR": 1}, seed=1)
    people = draw_people(pool, 50_000, seed=2)
    groups = [(people.table["ancestry"] == name).to_numpy() for name in POPULATIONS]
    for causal in (SPARSE, POLYGENIC):
        trait = draw_trait(pool, causal)
        outcome = phenotypes(people, trait)["outcome"].to_numpy()
        for name, weights in honest_scores(pool, run_gwas(training, trait)).items():
            score = people.score(weights)
            aurocs = [roc_auc_score(outcome[g], score[g]) for g in groups]
            fits = [LogisticRegression(C=1e9).fit(score[g, None], outcome[g]) for g in groups]
            cells = [f"{a:.3f}" for a in aurocs], [f"{fit.coef_[0, 0]:.2f}" for fit in fits]
            rows.append([causal, name, np.count_nonzero(weights), *map(", ".join, cells)])
    order = ", ".join(POPULATIONS)
    print_table(["Causal", "Score", "Rows", f"AUROC: {order}", f"Slope: {order}"], rows)


if __name__ == "__main__":
    main()
