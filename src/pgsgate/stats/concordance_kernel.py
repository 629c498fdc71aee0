"""One pass through time, with Fenwick trees of the people at risk and of the onsets so far."""

import numpy as np

from pgsgate.parallel.jit import inner, kernel

_ENTER, _FALL_ILL, _COMPARE, _LEAVE = range(4)  # their order at one time


@inner
def _add(tree: np.ndarray, rank: int, weight: float) -> None:
    tree[0] += weight  # the total
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@inner
def _lower_less_higher(tree: np.ndarray, rank: int) -> float:
    total = -tree[0]
    for top in range(rank, rank + 2):
        node = top
        while node:
            total += tree[node]
            node -= node & -node
    return total


@kernel
def sweep(
    first: np.ndarray,
    end: np.ndarray,
    onset: np.ndarray,
    rank: np.ndarray,
    weights: np.ndarray,
    ranks: int,
) -> tuple[np.ndarray, np.ndarray]:
    """By person: the weight of their concordant less their discordant partners, and of them all."""
    people = len(first)
    # A linked list of the people who take each action at each time.
    head, following = np.full(4 * (end.max() + 1), -1), np.empty(3 * people, np.int64)
    for person in range(people):
        if first[person] < end[person]:
            last = 4 * (end[person] - 1)
            leaves = last + (_FALL_ILL if onset[person] else _LEAVE)
            slots = (4 * first[person] + _ENTER, leaves, last + _COMPARE)
            for k in range(3 if onset[person] else 2):
                following[3 * person + k] = head[slots[k]]
                head[slots[k]] = 3 * person + k

    at_risk, ill = np.zeros(ranks + 1), np.zeros(ranks + 1)
    lead, pairs = np.zeros(people), np.zeros(people)
    for slot in range(len(head)):
        link = head[slot]
        while link >= 0:
            person = link // 3
            if slot % 4 == _COMPARE:
                lead[person] += _lower_less_higher(at_risk, rank[person])
                pairs[person] += at_risk[0]
                _add(ill, rank[person], weights[person])
            else:
                # Their partners are the onsets between entering and leaving.
                sign = 1.0 if slot % 4 == _ENTER else -1.0
                lead[person] += sign * _lower_less_higher(ill, rank[person])
                pairs[person] -= sign * ill[0]
                _add(at_risk, rank[person], sign * weights[person])
            link = following[link]
    return lead, pairs
