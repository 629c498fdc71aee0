"""The sorting shortcuts against their naive twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgsgate.stats.auroc import auroc
from pgsgate.stats.quantiles import class_counts, edges

scores = st.lists(st.integers(-4, 4), min_size=2, max_size=40).map(np.array)


@given(scores, scores, st.booleans())
def test_auroc_is_the_share_of_pairs_in_the_right_order(cases, controls, in_order):
    wins = (np.sign(np.subtract.outer(cases, controls)) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / len(cases) + wins.mean(0).var(ddof=1) / len(controls)
    score, y = np.r_[cases, controls], np.repeat([1, 0], [len(cases), len(controls)])
    rows = np.argsort(score) if in_order else slice(None)
    found = auroc(y[rows], score[rows])
    assert (found.value, found.se**2) == pytest.approx((wins.mean(), variance))
    assert 0 <= found.low <= found.high <= 1


@given(scores)
def test_groups_are_those_of_type_7_quantiles_closed_on_the_right(score):
    score = np.sort(score)
    y, percents = score % 2, (0, 25, 50, 75, 100)
    group = (score[:, None] > np.percentile(score, percents[1:])).sum(axis=1)
    wanted = [np.bincount(group[y == outcome], minlength=4).tolist() for outcome in (0, 1)]
    assert class_counts(y, edges(score, percents)).tolist() == wanted
    assert class_counts(y, edges(score, percents, np.ones(len(y)))).tolist() == wanted
