"""Populations with known frequencies, a score, and a release that covers two of them."""

import numpy as np
import pandas as pd
import pytest

from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.batch import check_batch
from pgsgate.prediction.results import give_results
from pgsgate.prediction.standing import Standing
from pgsgate.prediction.subjects import from_frame
from pgsgate.privacy.profiling import profiles_of
from pgsgate.weights.table import WeightTable

ROWS, ON_X, FST = 900, 60, 0.12
ROW = np.arange(ROWS)
PALINDROMIC = ROW % 7 == 0
_rng = np.random.default_rng(0)
_ancestral = _rng.uniform(0.15, 0.85, ROWS)
FREQUENCIES = {g: _rng.beta(*np.array([_ancestral, 1 - _ancestral]) * (1 / FST - 1)) for g in "ABC"}
# Those in whom the variants were discovered, so that A's minor alleles are commoner in them.
FREQUENCIES["D"] = FREQUENCIES["A"] + 0.17 * (1 - 2 * FREQUENCIES["A"])
# Neighbours of A, who are too near to show one by one.
FREQUENCIES["N"] = np.random.default_rng(1).binomial(25, FREQUENCIES["A"]) / 25
# And of those, a population as near to A as Finns are to Tuscans, and one as far as South Asians.
FREQUENCIES["F"] = np.random.default_rng(2).binomial(35, FREQUENCIES["A"]) / 35
FREQUENCIES["S"] = np.random.default_rng(3).binomial(15, FREQUENCIES["A"]) / 15
WEIGHTS = np.where(ROW < 3, 0.6, _rng.normal(0, 0.06, ROWS))
TABLE = WeightTable.from_columns(
    "t",
    "GRCh37",
    rsid=[f"rs{n}" for n in ROW],
    chrom=np.where(ROW < ROWS - ON_X, 1 + ROW % 22, 23),
    position=10**7 + 30_000 * ROW,
    effect_allele="A",
    other_allele=np.where(PALINDROMIC, "T", "G"),
    weight=WEIGHTS,
    frequency=FREQUENCIES["A"].clip(0.01, 0.99),
)
MODEL = PgsModel(ModelSpec(build="GRCh37"), {"all": TABLE})


def draw(groups, seed=1):
    """A row for each letter or pair of letters, which is a child of two groups."""
    rng = np.random.default_rng(seed)
    parents = np.array([[FREQUENCIES[g[0]], FREQUENCIES[g[-1]]] for g in groups])
    return (rng.random(parents.shape) < parents).sum(axis=1).astype(float)


def cohort_of(counts, **columns):
    frame = pd.DataFrame(counts, [f"p{n}" for n in range(len(counts))], TABLE.rows["rsid"])
    return from_frame(frame.copy().assign(**columns), MODEL, Compute(1))


def profiled(counts, **columns):
    return profiles_of(apply_models([MODEL], cohort_of(counts, **columns), calls="sample")[0], "v")


@pytest.fixture(scope="module")
def release():
    groups = list("AB" * 500)
    profiles = profiled(draw(groups, 0), ancestry=groups)
    return Standing(in_production=True, groups=("A", "B"), validated=("A", "B"), profiles=profiles)


def given(standing, counts, ancestry="A", controls={}, **columns):  # noqa: B006
    return give_results(
        MODEL, cohort_of(counts, ancestry=ancestry, **columns), standing, controls=controls
    )


def reasons(*args, **options):
    return given(*args, **options).table["no_result_reason"].fillna("").to_numpy()


def screened(profiles, counts):
    (scored,) = apply_models([MODEL], cohort_of(counts), variance=True, calls="everybody")
    labels = pd.Series("A", scored.people.index)
    return check_batch(scored, Standing(profiles=profiles), labels, {})


def unlike(profiles, counts):
    return screened(profiles, counts).unlike


def child(one, other, rng):
    return (rng.random((2, ROWS)) < np.array([one, other]) / 2).sum(axis=0)


def by_chance(counts, share):
    return np.random.default_rng(5).random(counts.shape) < share
