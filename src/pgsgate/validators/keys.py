"""Joins and duplicates on arrays of keys."""

import numpy as np
import pandas as pd

from pgsgate.core.arrays import blocks, is_sorted, stable_order


def distinct(keys: np.ndarray) -> np.ndarray:
    """Sorted and unique."""
    keys = keys if is_sorted(keys) else np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def shares_key(keys: np.ndarray) -> np.ndarray:
    """For each of these sorted keys, whether another equals it."""
    same = np.zeros(len(keys) + 1, bool)
    same[1:-1] = keys[1:] == keys[:-1]
    return same[1:] | same[:-1]


class KeyIndex:
    """Keys that are sorted once, to be joined with many others."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = None if is_sorted(keys) else stable_order(keys)
        self._distinct = keys if self._order is None else keys[self._order]
        self._starts = None  # of each key's run, if any key repeats
        if not (is_new := self._distinct[1:] != self._distinct[:-1]).all():
            self._starts = np.flatnonzero(np.concatenate([[True], is_new, [True]]))
            self._distinct = self._distinct[self._starts[:-1]]

    def pairs(self, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every (i, j) with left[i] == keys[j], ordered by i and then j."""
        place = self._places(left)
        j = place[i := np.flatnonzero(place >= 0)]
        if self._starts is not None:
            first, count = self._starts[j], self._starts[j + 1] - self._starts[j]
            i = np.repeat(i, count)
            j = np.arange(len(i)) - np.repeat(count.cumsum() - count - first, count)
        return i, j if self._order is None else self._order[j]

    def _places(self, left: np.ndarray) -> np.ndarray:
        """Among the distinct keys, or -1. Taken in order, each search stays in the cache."""
        order, place = stable_order(left), np.full(len(left), -1)
        for block in blocks(len(left)) if len(left) else ():
            sought = left[order[block]]
            first = self._distinct.searchsorted(sought[0])
            near = self._distinct[first : self._distinct.searchsorted(sought[-1], side="right")]
            if len(near):
                found = near.searchsorted(sought)
                is_there = near.take(found, mode="clip") == sought
                place[order[block]] = np.where(is_there, first + found, -1)
        return place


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
