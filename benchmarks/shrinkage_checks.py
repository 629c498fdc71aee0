"""What `train --gwas` does with sound and with spoiled summary statistics.

Each cell is the score's r² with the true genetic value, or the code of the refusal.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import genomes
from benchmarks.shrinkage import FOLDER
from benchmarks.timing import print_table
from pgsgate.cohort.opening import open_cohort
from pgsgate.core.errors import Refused
from pgsgate.training.genome_wide.from_study import weights_from_study
from pgsgate.training.settings import OutsideStudy, TrainingSettings

FREQUENCY = "effect_allele_frequency"
REFERENCES = {"EUR": 5000, "small": 500, "AFR": 2000, "EAS": 2000}


def cases(
    study_of: Callable[[int], pd.DataFrame], null: pd.DataFrame
) -> dict[str, tuple[pd.DataFrame, str]]:
    study = study_of(30_000)
    chance, bare = np.random.default_rng(0).random(len(study)), study.drop(columns=FREQUENCY)
    mixed = study.where(pd.Series(chance > 0.2), study_of(8000), axis=0)

    def changed(column: str, share: float, factor: float) -> pd.DataFrame:
        return study.assign(**{column: study[column] * np.where(chance < share, factor, 1)})

    turned = {"effect_allele": "other_allele", "other_allele": "effect_allele"}
    swapped = study.rename(columns=turned)
    return {
        "Sound": (study, "EUR"),
        "Sound, no frequencies or sample sizes": (bare.drop(columns="n"), "EUR"),
        "Sound, 500 in the reference": (study, "small"),
        "Sound, study of 4,000": (study_of(4000), "EUR"),
        "Sound, study of 300,000": (large := study_of(300_000), "EUR"),
        "Sound, study of 300,000 and 500 in the reference": (large, "small"),
        "A fifth of variants from 8,000 people": (mixed, "EUR"),
        "The same, not stated": (mixed.drop(columns="n"), "EUR"),
        "5% of standard errors a third": (changed("standard_error", 0.05, 1 / 3), "EUR"),
        "40% of standard errors a third": (changed("standard_error", 0.4, 1 / 3), "EUR"),
        "All standard errors a third": (changed("standard_error", 1, 1 / 3), "EUR"),
        "All standard errors doubled": (changed("standard_error", 1, 2), "EUR"),
        "No effects, and χ² inflated by half": (null.assign(beta=null["beta"] * 1.5**0.5), "EUR"),
        "1% of signs wrong": (changed("beta", 0.01, -1), "EUR"),
        "5% of signs wrong": (changed("beta", 0.05, -1), "EUR"),
        "20% of signs wrong": (changed("beta", 0.2, -1), "EUR"),
        "Allele columns swapped": (swapped, "EUR"),
        "The same, on chromosome 6": (
            swapped.where(study["chromosome"] == 6, study, axis=0),
            "EUR",
        ),
        "Only p < 0.05": (study[study["p_value"] < 0.05], "EUR"),
        "African reference": (study, "AFR"),
        "East Asian reference": (study, "EAS"),
        "East Asian reference, no frequencies": (bare, "EAS"),
    }


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    pool, references, cells = genomes.load_pool(), {}, {}
    for name, size in REFERENCES.items():
        people = genomes.draw_people(pool, size, {name.replace("small", "EUR"): 1}, seed=7)
        files = {"files": genomes.write_bed(FOLDER / f"{name}.bed", people), "build": "GRCh37"}
        references[name] = open_cohort({"name": name, "genotypes": files}, need_outcome=False)
    test = genomes.draw_people(pool, 5000, {"EUR": 1}, seed=9)
    for causal, prevalence in ((genomes.SPARSE, 0.2), (genomes.POLYGENIC, None)):
        trait = genomes.draw_trait(pool, causal, prevalence=prevalence)
        truth = test.score(trait.effects, trait.causal)

        def study_of(size: int, trait: genomes.Trait = trait) -> pd.DataFrame:
            return genomes.run_gwas(genomes.draw_people(pool, size, {"EUR": 1}, seed=2), trait)

        null = study_of(30_000, replace(trait, effects=0 * trait.effects))
        for case, (study, reference) in cases(study_of, null).items():
            given = OutsideStudy(file=study.dropna(), build="GRCh37")
            try:
                found = weights_from_study(
                    given, references[reference], TrainingSettings(), ld_cache=FOLDER / "ld"
                )
                weights = found.table.rows.set_index("rsid")["weight"]
                score = test.score(weights.reindex(pool.variants["rsid"]).fillna(0).to_numpy())
                cell = f"{np.corrcoef(score, truth)[0, 1] ** 2:.3f}"
            except Refused as refusal:
                cell = f"`{refusal.code}`"
            cells.setdefault(case, []).append(cell)
    headings = ["Summary statistics", "Sparse, binary", "Polygenic, quantitative"]
    print_table(headings, [[case, *found] for case, found in cells.items()])


if __name__ == "__main__":
    main()
