"""Whom a model calibrated on one ancestry refuses without a panel, and whom any rule could.

python -m benchmarks.strangers [calibrated] [score_only] [batches] [ceiling] [--seed 1]

A cell with two shares has those refused one by one, and then those refused in their batch.
"""

import argparse
import contextlib
import functools
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import pgsgate
from benchmarks.ancestry import DATA, FOLDER, GRCH37, PANELS, PCS, RealPeople, write_bed
from benchmarks.timing import print_table
from pgsgate.ancestry.inbreeding import allele_products
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.prediction.profile.foreign_groups import FOREIGN

Predict = Callable[[pd.Index], pd.Series]  # why each of these people gets no result

GROUPS = ["EUR", "AFR", "EAS", "SAS", "AMR"]
_FOLDS = 4
_SIZES, _FOREIGN_SHARES = (24, 96, 500), (1, 0.5, 0.2, 0.05)
_OF_THE_SCORE = DATA / "1kg_PGS000586/PGS000586_GRCh38.vcf.gz"
_SCORE = DATA.parent / "scores/catalog/PGS000586_hmPOS_GRCh38.txt.gz"
_LABELS = pd.read_csv(DATA / "1kg_panel/labels.tsv", sep="\t", index_col=0)


def _calibrations(
    weights: pd.DataFrame | Path, files: Path, build: str, own: str, rng: np.random.Generator
) -> Iterator[tuple[Predict, pd.DataFrame]]:
    """For each fold: how to `predict`, and everybody's labels, `score` and `held_out`."""
    genotypes, builds = {"files": files, "build": build}, {"build": build, "genotypes_build": build}
    score = pgsgate.score(weights, files, **builds).scores.set_index("sample_id").iloc[:, 0]
    score = score[score.index.isin(_LABELS.index)]
    labels = _LABELS.loc[score.index].assign(score=score)
    table = pd.DataFrame({"y": score / score.std() + rng.normal(size=len(score))})
    table["sex"] = labels["sex"]
    fold = rng.integers(_FOLDS, size=len(table))

    def cohort(who: pd.Index) -> dict:
        phenotypes = {"file": table.loc[who], "sex": "sex", "outcome": "y"}
        return {"name": "1kg", "genotypes": genotypes, "phenotypes": phenotypes}

    def predict(version: int, who: pd.Index) -> pd.Series:
        found = pgsgate.predict(f"m/{version}", cohort=cohort(who), unreleased=True)
        return found.results["no_result_reason"]

    # A calibration takes 500 people, which would leave none of the group to test.
    fewer = patch("pgsgate.training.calibration.MIN_PEOPLE", 200)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), fewer:
        pgsgate.init()
        pgsgate.register(weights, name="m", build=build)
        for number in range(_FOLDS):
            fitted = labels.index[(labels["group"] == own) & (fold != number)]
            made = pgsgate.calibrate("m/1", cohort(fitted))
            yield functools.partial(predict, made.version), labels.assign(held_out=fold == number)


def _reasons(calibrations: Iterator[tuple[Predict, pd.DataFrame]]) -> pd.Series:
    """By person, in a batch with a quarter of every group, which the calibration left out."""
    return pd.concat([predict(who.index[who["held_out"]]) for predict, who in calibrations])


@functools.cache
def _far_americans() -> pd.Index:
    """On a panel's first four PCs, twice as far from the Europeans' mean as any European is."""
    bed = DATA / "1kg_panel/1kg_panel.bed"
    panel = pgsgate.panel(bed, labels=_LABELS.reset_index(), **GRCH37)
    pcs = pgsgate.ancestry(bed, panel=panel, **GRCH37).table.set_index("sample_id")[PCS[:4]]
    group = _LABELS["group"][pcs.index]
    distance = np.linalg.norm(pcs - pcs[group == "EUR"].mean(), axis=1)
    far = pcs.index[(group == "AMR") & (distance > 2 * distance[group == "EUR"].max())]
    print(f"Far AMR: {len(far)} of {(group == 'AMR').sum()}")
    return far


def _share(reasons: pd.Series) -> str:
    """Refused one by one, and then in all."""
    refused = reasons.notna()
    alone = refused & (reasons != FOREIGN)
    return f"{alone.mean():.1%}, {refused.mean():.1%}" if len(reasons) else ""


def _shares(reasons: pd.Series, europeans: bool) -> list[str]:
    group = _LABELS["group"][reasons.index]
    far = _share(reasons[reasons.index.isin(_far_americans())]) if europeans else ""
    return [*(_share(reasons[group == name]) for name in GROUPS), far]


def _genome_wide(people: RealPeople, rng: np.random.Generator) -> Iterator:
    (weights,) = people.weights(1, 300, rng)
    return _calibrations(weights, DATA / people.name / f"{people.name}.bed", "GRCh37", "EUR", rng)


def calibrated(seed: int) -> None:
    """A score of 300 SNPs, in genome-wide files."""
    rows = []
    for people in map(RealPeople, PANELS):
        reasons = _reasons(_genome_wide(people, np.random.default_rng(seed)))
        rows.append([people.name, *_shares(reasons, True)])
    print_table(["Refused", *GROUPS, "Far AMR"], rows)


def score_only(seed: int) -> None:
    """PGS000586, in a file that has its variants and no others."""
    rng, rows = np.random.default_rng(seed), []
    for own in GROUPS[:4]:
        reasons = _reasons(_calibrations(_SCORE, _OF_THE_SCORE, "GRCh38", own, rng))
        rows.append([own, *_shares(reasons, own == "EUR")])
    print_table(["Calibrated on", *GROUPS, "Far AMR"], rows)


def _batches(people: pd.DataFrame) -> Iterator[tuple[str, pd.Index]]:
    """`people` are shuffled. Europeans of the calibration fill a batch only when others run out."""
    european = people["group"] == "EUR"
    europeans = people[european].sort_values("held_out", ascending=False, kind="stable")
    yield "All who are not European", people.index[~european]
    for size, share, group in itertools.product(_SIZES, _FOREIGN_SHARES, GROUPS[1:]):
        foreign = people.index[people["group"] == group][: round(size * share)]
        own = europeans.index[: round(size * (1 - share))]
        yield f"{size}, {share:.0%} of one other group", foreign.append(own)
    new = europeans[europeans["held_out"]]
    kinds = {name: new.index[new["population"] == name] for name in ("FIN", "TSI")}
    kinds["The top fifth of EUR by score"] = new["score"].nlargest(len(new) // 5).index
    for kind, own in kinds.items():
        yield kind, own
        for group in GROUPS[1:]:
            foreign = people.index[people["group"] == group][:96]
            yield f"{kind}, with 96 of one other group", foreign.append(own)


def batches(seed: int) -> None:
    """Calibrated on Europeans, by who else is in the batch. A batch that is stopped ends it."""
    rng = np.random.default_rng(seed)
    settings = {
        "Score only": _calibrations(_SCORE, _OF_THE_SCORE, "GRCh38", "EUR", rng),
        "Genome-wide": _genome_wide(RealPeople(next(iter(PANELS))), rng),
    }
    for name, calibrations in settings.items():
        found = defaultdict(list)
        for predict, people in calibrations:
            new = people["held_out"] | (people["group"] != "EUR")
            for kind, who in _batches(people.sample(frac=1, random_state=rng)):
                found[kind].append(predict(who)[new])
        rows = [[kind, *_shares(pd.concat(each), False)[:-1]] for kind, each in found.items()]
        print_table([name, *GROUPS], rows)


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
    labels = _LABELS["group"]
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
    parts = {part.__name__: part for part in (calibrated, score_only, batches, ceiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=1, help="Chooses who is held out.")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.seed)


if __name__ == "__main__":
    main()
