"""Whom a model that was calibrated on Europeans refuses without a panel, and whom any rule could.

python -m benchmarks.strangers [calibrated] [ceiling] [--seed 1]
"""

import argparse
import contextlib
import tempfile
from unittest.mock import patch

import numpy as np
import pandas as pd

import pgsgate
from benchmarks.ancestry import DATA, FOLDER, PANELS, RealPeople, write_bed
from benchmarks.timing import print_table
from pgsgate.ancestry.inbreeding import allele_products
from pgsgate.genotypes.fileset import open_genotypes

GROUPS = ["EUR", "AFR", "EAS", "SAS", "AMR"]
_FOLDS = 4
_OF_THE_SCORE = DATA / "1kg_PGS000586/PGS000586_GRCh38.vcf.gz"


def calibrated(seed: int) -> None:
    """A score of 300 SNPs. Each European is tested on a calibration that left them out."""
    rows = []
    for people in map(RealPeople, PANELS):
        rng, labelled = np.random.default_rng(seed), people.group.dropna()
        (weights,) = people.weights(1, 300, rng)
        genotypes = {"files": DATA / people.name / f"{people.name}.bed", "build": "GRCh37"}
        score = pgsgate.score(weights, genotypes["files"], build="GRCh37", genotypes_build="GRCh37")
        score = score.scores.set_index("sample_id").iloc[:, 0][labelled.index]
        table = pd.DataFrame({"y": score / score.std() + rng.normal(size=len(score))})
        table["sex"] = rng.choice(["female", "male"], len(table))
        fold, refused = rng.integers(_FOLDS, size=len(table)), []

        def cohort(who: pd.Series, table=table, genotypes=genotypes) -> dict:
            phenotypes = {"file": table[who], "sex": "sex", "outcome": "y"}
            return {"name": "1kg", "genotypes": genotypes, "phenotypes": phenotypes}

        # A calibration takes 500 people, which would leave no Europeans to test.
        fewer = patch("pgsgate.training.calibration.MIN_PEOPLE", 200)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), fewer:
            pgsgate.init()
            pgsgate.register(weights, name="m", build="GRCh37")
            for number in range(_FOLDS):
                made = pgsgate.calibrate("m/1", cohort((labelled == "EUR") & (fold != number)))
                new = cohort(fold == number)
                found = pgsgate.predict(f"m/{made.version}", cohort=new, unreleased=True)
                refused.append(found.results["no_result_reason"].notna())
        shares = pd.concat(refused).groupby(labelled).mean()
        rows.append([people.name, *(f"{shares[g]:.1%}" if g in shares else "" for g in GROUPS)])
    print_table(["Refused", *GROUPS], rows)


def _told_apart(europeans: np.ndarray, others: np.ndarray) -> float:
    """The share of `others` beyond 99% of Europeans, on a discriminant fitted without each person.

    That is the likelihood ratio of two normal distributions, whose covariance allows for LD.
    """
    calls = np.vstack([europeans, others])
    calls = np.nan_to_num((calls - np.nanmean(calls, axis=0)) / np.nanstd(calls, axis=0).clip(0.1))
    other = np.arange(len(calls)) >= len(europeans)
    inverse = np.linalg.inv(calls @ calls.T / calls.shape[1] + 1 + np.eye(len(calls)))
    left_out = other - inverse @ other / inverse.diagonal()
    return float((left_out[other] > np.quantile(left_out[~other], 0.99)).mean())


def _more_homozygous(europeans: np.ndarray, others: np.ndarray) -> float:
    """The same by F, which knows only the Europeans' frequencies, but knows them exactly."""
    p = np.nanmean(europeans, axis=0) / 2
    common = np.minimum(p, 1 - p) >= 0.05
    own, theirs = (
        np.nanmean(allele_products(calls.T[common], p[common]), axis=0)
        for calls in (europeans, others)
    )
    return float((theirs > np.quantile(own, 0.99) + 1 / len(own)).mean())


def ceiling(seed: int) -> None:
    labels = pd.read_csv(DATA / "1kg_panel/labels.tsv", sep="\t", index_col=0)["group"]
    rows, rules = [], {"Knows EUR alone": _more_homozygous, "Knows both groups": _told_apart}
    for path in (_OF_THE_SCORE, DATA / "1kg_panel/1kg_panel.bed"):
        genotypes = open_genotypes(path).only(labels.index)
        blocks = genotypes.read(genotypes.find(None).query("chrom <= 22"))
        calls = np.vstack([block.dosages(len(labels)).dosage.copy() for block in blocks]).T
        for name, rule in rules.items():
            shares = (rule(calls[labels == "EUR"], calls[labels == g]) for g in GROUPS[1:])
            rows.append([name, f"{calls.shape[1]:,}", "1%", *(f"{s:.1%}" for s in shares)])

    # A panel of all five groups, at the score's variants only.
    genotypes, held_out = (
        open_genotypes(_OF_THE_SCORE),
        np.random.default_rng(seed).random(2504) < 0.3,
    )
    some = genotypes.only(labels.index[~held_out])
    variants = some.find(None)
    calls = np.vstack([block.dosages(len(some.ids)).dosage.copy() for block in some.read(variants)])
    FOLDER.mkdir(parents=True, exist_ok=True)
    bed = write_bed("score", np.nan_to_num(calls, nan=-1).astype(np.int8), variants, some.ids)
    panel = pgsgate.panel(bed, labels=labels.reset_index(), genotypes_build="GRCh38")
    found = pgsgate.ancestry(_OF_THE_SCORE, panel=panel, genotypes_build="GRCh38").table
    found = found.set_index("sample_id")["group"][labels.index[held_out]]
    shares = (found != "EUR").groupby(labels).mean()
    rows.append(["Not EUR, by a panel", "", *(f"{shares[g]:.1%}" for g in GROUPS)])
    print_table(["Refused", "Variants", *GROUPS], rows)


def main() -> None:
    parts = {part.__name__: part for part in (calibrated, ceiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=1, help="Chooses who is held out.")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.seed)


if __name__ == "__main__":
    main()
