"""Joins and duplicates on arrays of keys."""

import numpy as np
import pandas as pd


def distinct(keys: np.ndarray) -> np.ndarray:
    """Sorted and unique."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


class KeyIndex:
    """Keys that are sorted once, to be joined with many others."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = np.argsort(keys, kind="stable")
        ordered = keys[self._order]
        is_first = np.append(True, ordered[1:] != ordered[:-1])[: len(keys)]
        self._distinct = ordered[is_first]
        self._starts = np.append(np.flatnonzero(is_first), len(keys))

    def pairs(self, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every (i, j) with left[i] == keys[j], ordered by i and then j."""
        # In order, each search stays in the cache: sorting first is five times as fast.
        order = np.argsort(left)
        ascending, place = left[order], np.empty(len(left), np.int64)
        found = self._distinct.searchsorted(ascending)
        if len(self._distinct):
            found[self._distinct.take(found, mode="clip") != ascending] = len(self._distinct)
        place[order] = found
        i = np.flatnonzero(place < len(self._distinct))
        first = place[i]
        if len(self._distinct) == len(self._order):  # no key repeats
            return i, self._order[first]
        first, count = self._starts[first], self._starts[first + 1] - self._starts[first]
        within = np.arange(count.sum()) - np.repeat(count.cumsum() - count - first, count)
        return np.repeat(i, count), self._order[within]


def equal_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with left[i] == right[j], ordered by i and then j."""
    if not len(left) or not len(right):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    return KeyIndex(right).pairs(left)


def repeated(*keys: np.ndarray, keep_first: bool = False) -> np.ndarray:
    """Whether the same combination of keys occurs again."""
    if len(keys[0]) < 2:  # the usual case, and pandas is slow to start
        return np.zeros(len(keys[0]), bool)
    frame = pd.DataFrame(dict(enumerate(keys)))
    return frame.duplicated(keep="first" if keep_first else False).to_numpy()
