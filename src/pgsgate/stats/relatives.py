"""Choosing people so that no two are related."""

import heapq
from collections import defaultdict

import numpy as np


def unrelated(
    first: np.ndarray, second: np.ndarray, eligible: np.ndarray, preferred: np.ndarray | None = None
) -> np.ndarray:
    """The eligible people to keep, given the positions of each related pair.

    Preferred people are placed first, then whoever has the fewest relatives left, then the
    earlier position. Everyone who is dropped has a relative who is kept, so two unrelated
    parents can both stay when their child goes.
    """
    both = eligible[first] & eligible[second] & (first != second)
    relatives: dict[int, set[int]] = defaultdict(set)
    for one, other in zip(first[both].tolist(), second[both].tolist(), strict=True):
        relatives[one].add(other)
        relatives[other].add(one)
    later = [False] * len(eligible) if preferred is None else (~preferred).tolist()
    queue = [(later[person], len(kin), person) for person, kin in relatives.items()]
    heapq.heapify(queue)
    dropped = []
    while queue:
        person = heapq.heappop(queue)[2]
        for relative in relatives.pop(person, ()):
            dropped.append(relative)
            for other in relatives.pop(relative) & relatives.keys():
                relatives[other].discard(relative)
                heapq.heappush(queue, (later[other], len(relatives[other]), other))
    keep = eligible.copy()
    keep[dropped] = False
    return keep


def rarer_class(outcome: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Who is in the smaller class of a 0/1 outcome, among the eligible. Cases, on a tie."""
    cases, controls = outcome == 1, outcome == 0
    return cases if cases[eligible].sum() <= controls[eligible].sum() else controls
