import numpy as np
import pytest

from pgsgate.core import arrays
from pgsgate.validators.keys import equal_pairs


@pytest.mark.parametrize(("kind", "widest"), [("i1", 127), ("i8", 1 << 37), ("i8", 1 << 62)])
def test_the_order_is_that_of_a_stable_argsort(kind, widest):
    rng = np.random.default_rng(0)
    for count in (0, 1, 2, 255, 256, 1000):
        keys = rng.choice(rng.integers(-widest, widest, 50), count).astype(kind)
        assert arrays.stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("arranged", [np.sort, np.array])
def test_a_join_in_blocks_finds_the_pairs_that_a_loop_does(monkeypatch, repeats, arranged):
    monkeypatch.setattr(arrays, "BLOCK", 7)
    rng = np.random.default_rng(1)
    left, right = rng.integers(-5, 70, 90), arranged(rng.choice(60, 40, replace=repeats))
    expected = [(i, j) for i, a in enumerate(left) for j, b in enumerate(right) if a == b]
    assert list(zip(*equal_pairs(left, right), strict=True)) == expected
