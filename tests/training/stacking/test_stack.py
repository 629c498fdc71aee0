import numpy as np
import pandas as pd
import pytest

from pgsgate.cohort.cohort import Cohort
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.prediction.apply import score_weights
from pgsgate.training.settings import TrainingSettings
from pgsgate.training.stacking.parts import LeastCoverage, ScoreToStack
from pgsgate.training.stacking.stack import group_weights, stack
from pgsgate.weights.table import WeightTable
from tests.training.helpers import ids, sites, write_bed


@pytest.mark.parametrize(
    ("sizes", "shares"),
    [([40_500, 8000, 500], [3, 2, 1]), ([8000, 50], [20, 1]), ([900, 600, 600, 600], [3, 2, 2, 2])],
)
def test_groups_count_nearly_equally_unless_small(sizes, shares):
    group = np.repeat(np.arange(len(sizes)), sizes)
    people = pd.DataFrame({"ancestry": group, "outcome": np.arange(len(group)) % 5 == 0})
    totals = np.bincount(group, group_weights(Cohort(people)))
    assert totals == pytest.approx(len(group) * np.divide(shares, sum(shares)))


def part(name, variants, **columns):
    alleles = {"effect_allele": variants["alt"], "other_allele": variants["ref"]}
    place = {"chrom": 1, "position": variants["position"]}
    table = WeightTable.from_columns(name, "GRCh37", **place | alleles | columns)
    return ScoreToStack(name, "", table, ())


def stacked(folder, counts, variants, parts, **columns):
    people = pd.DataFrame({"sex": 0, **columns}, ids(counts.shape[1]))
    genotypes = open_genotypes([write_bed(folder / "g", counts, variants)])
    cohort = Cohort(people, trait_type="quantitative", genotypes=genotypes, build="GRCh37")
    return stack(parts, cohort, (), TrainingSettings(), LeastCoverage(0, 0), noise=False)


def test_a_part_that_only_tracks_ancestry_gets_no_weight(tmp_path):
    rng, variants, group = np.random.default_rng(0), sites(2), np.arange(2000) % 2
    counts = rng.binomial(2, [np.full(2000, 0.3), 0.1 + 0.8 * group])
    parts = [part(name, variants[n : n + 1], weight=0.1) for n, name in enumerate("ab")]
    outcome = 0.5 * counts[0] + 3 * group + rng.normal(size=2000)
    found = stacked(tmp_path, counts, variants, parts, outcome=outcome, ancestry=group)
    assert [one.coefficient for one in found.parts] == [pytest.approx(5, abs=1.5), 0]


def test_the_test_set_plays_no_part_in_the_fit(tmp_path, monkeypatch):
    # The outcomes are the key to a few people's sets, and here the sets must stay the same.
    monkeypatch.setattr(
        "pgsgate.training.splits.resampled_rows", lambda ids, _: np.arange(len(ids))
    )
    rng, variants = np.random.default_rng(0), sites(2)
    counts = rng.binomial(2, 0.3, (2, 1500))
    parts = [part(name, variants[n : n + 1], weight=0.1) for n, name in enumerate("ab")]
    outcome = counts.sum(axis=0) + rng.normal(size=1500)
    first = stacked(tmp_path, counts, variants, parts, outcome=outcome)
    spoiled = np.where(first.is_test, -outcome, outcome)
    assert stacked(tmp_path, counts, variants, parts, outcome=spoiled).parts == first.parts


def test_rows_that_clash_are_left_out_of_the_fit_too(tmp_path):
    rng = np.random.default_rng(0)
    variants = sites(4, position=[100, 100, 200, 300], alt=[*"GCGG"])
    site = rng.multinomial(2, [0.5, 0.3, 0.2], 1500).T
    counts = np.vstack([site[1:], rng.binomial(2, 0.3, (2, 1500))])
    dominant = {"weight_0": [0, np.nan], "weight_1": [0.1, np.nan], "weight_2": [0.1, np.nan]}
    on_ref = variants.iloc[[0, 2]].assign(ref="G", alt="A")
    parts = [
        part("a", on_ref, weight=[np.nan, -0.2], **dominant),
        part("b", variants.iloc[[0, 3]], weight=0.2),
    ]
    outcome = counts[2] + counts[3] + rng.normal(size=1500)
    found = stacked(tmp_path, counts, variants, parts, outcome=outcome)
    assert [one.rows_scored for one in found.parts] == [1, 1] and "2." in found.cohort.notes[0]
    summed = np.dot([0.2 * one.coefficient for one in found.parts], counts[2:])
    assert np.ptp(score_weights([found.table], found.cohort).models[0].score - summed) < 1e-6
