import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pgsgate.stats.relatives import rarer_class, unrelated

person = st.integers(0, 11)
flags = st.lists(st.booleans(), min_size=12, max_size=12).map(np.array)


def naive(pairs, eligible, preferred):
    left, kept = set(np.flatnonzero(eligible)), set()

    def kin(one):
        return {a if b == one else b for a, b in pairs if one in (a, b)} & left - {one}

    while left:
        best = min(left, key=lambda one: (not preferred[one], len(kin(one)), one))
        kept.add(best)
        left -= kin(best) | {best}
    return kept


@given(st.lists(st.tuples(person, person), min_size=8, max_size=30), flags, flags)
def test_no_two_who_are_kept_are_related_and_the_choice_is_the_naive_one(pairs, out, preferred):
    first, second = np.array(pairs).T
    keep = unrelated(first, second, ~out, preferred)
    assert not (keep[first] & keep[second] & (first != second)).any()
    assert set(np.flatnonzero(keep)) == naive(pairs, ~out, preferred)


def test_both_parents_stay_unless_their_child_is_preferred():
    child, parents, everyone = np.array([0, 0]), np.array([1, 2]), np.ones(3, bool)
    assert unrelated(child, parents, everyone).tolist() == [False, True, True]
    preferred = rarer_class(np.array([0, 1, 1]), everyone)
    assert unrelated(child, parents, everyone, preferred).tolist() == [True, False, False]
