"""Split people into subgroups whose genotypes show no further structure."""

import numpy as np

_ITERATIONS = 12
_LEAST_AGREEMENT, _SURE = 0.3, 5  # of the genome's two halves; in standard errors
_LEAST_FST = 0.015
_MOST_STRAYS = 0.15
_HEAVIEST = 3  # SDs: so that one family does not make an axis


def find_subgroups(standard: np.ndarray, fewest: int, most: int) -> list[np.ndarray]:
    """Each one's rows of `standard`: people × markers in genome order, with variance 1 at most.

    A few strays who are too far from the rest to belong, and too few to describe, are in none.
    """
    waiting, done = [np.arange(len(standard))], list[np.ndarray]()
    while waiting:
        people = waiting.pop(0)
        sides = _split(standard[people]) if len(waiting) + len(done) + 1 < most else None
        if sides is not None and len(sides[0]) >= fewest:
            waiting += [people[side] for side in sides]
        elif sides and len(sides[0]) < _MOST_STRAYS * len(people) and len(sides[1]) >= fewest:
            waiting.append(people[sides[1]])
        else:
            done.append(people)
    return done


def along_main_axis(people: np.ndarray) -> np.ndarray:
    """Each person's place on the first PC of the other half of the people, of either sign.

    `people` has a row for each. On a PC that they had helped to find, they would lie far out
    even if they had no structure.
    """
    place, halves = np.zeros(len(people)), (slice(0, None, 2), slice(1, None, 2))
    for own, other in (halves, halves[::-1]):
        centred = people[other] - people[other].mean(axis=0)
        most = _HEAVIEST / len(centred) ** 0.5
        axis = _first_pc(centred).clip(-most, most) @ centred
        place[own] = (people[own] - people.mean(axis=0)) @ axis / (np.linalg.norm(axis) or 1)
    return place


def _split(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The smaller side first. Ancestry shows in both halves of the genome, and LD in only one."""
    centred, people = standard - standard.mean(axis=0), len(standard)
    first, second = (_first_pc(half) for half in np.array_split(centred, 2, axis=1))
    agreement = float(first @ second)
    if abs(agreement) < max(_LEAST_AGREEMENT, _SURE / people**0.5):
        return None
    place = first + np.sign(agreement) * second
    order, below = np.argsort(place, kind="stable"), np.arange(1, people)
    cut = 1 + int(np.argmax(place[order].cumsum()[:-1] ** 2 / (below * (people - below))))
    smaller, larger = sorted(np.split(order, [cut]), key=len)
    apart = ((centred[smaller].mean(axis=0) - centred[larger].mean(axis=0)) ** 2).sum()
    fst = (apart / centred.var(axis=0).sum() - 1 / len(smaller) - 1 / len(larger)) / 4
    return (np.sort(smaller), np.sort(larger)) if fst > _LEAST_FST else None


def _first_pc(centred: np.ndarray) -> np.ndarray:
    """Of length 1, by power iteration."""
    place = centred.sum(axis=1)
    for _ in range(_ITERATIONS):
        place = centred @ (place @ centred)
        place /= np.linalg.norm(place) or 1
    return place
