"""A panel's groups as normal distributions on its leading axes, and who is similar to which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgsgate.ancestry.edges import Edge
from pgsgate.ancestry.kernels import distances
from pgsgate.ancestry.placement import Places
from pgsgate.core.populations import UNASSIGNED
from pgsgate.core.record import Record

FEWEST_PEOPLE = 10  # in a group

_CHANCE = 1e-4  # that one of a group's own people is too far from it
_PRIOR_PEOPLE = 5  # who vary by chance alone. They keep a small group's covariance sound.
_OUTBRED = 0.01  # the most inbreeding of someone who is taken to be admixed
_MISLABELLED = 1e-3  # the probability of a person's own group


class PanelGroup(Record):
    """Aggregates only. The axes are the first PCs, and then the count of minor alleles."""

    name: str
    people: int
    mean: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    limit: float  # of a member's squared Mahalanobis distance
    inbreeding: float  # the most that a member may have; see `Places`
    edge: Edge | None = None

    @property
    def axes(self) -> list[int]:
        return [*range(len(self.mean) - 1), -1]


@dataclass(frozen=True, eq=False)
class Assignment:
    group: np.ndarray  # by person: their group's number, or -1 if they are unassigned
    probability: np.ndarray  # of that group; 0 if unassigned, and NaN if they were not placed

    def names(self, groups: Sequence[PanelGroup]) -> np.ndarray:
        return np.array([*(group.name for group in groups), UNASSIGNED], object)[self.group]


def fit_group(
    name: str, position: np.ndarray, chance: np.ndarray, more: np.ndarray, inbreeding: float
) -> PanelGroup:
    """`chance` is each axis's variance by chance alone, and `more` is added to the covariance."""
    from scipy.special import fdtri

    people, axes = position.shape
    centred, freedom = position - position.mean(axis=0), people - 1 + _PRIOR_PEOPLE
    covariance = (centred.T @ centred + _PRIOR_PEOPLE * np.diag(chance)) / freedom + more
    # Hotelling's T² for a new person, which allows for the mean and covariance being estimates.
    left = freedom - axes + 1
    limit = (1 + 1 / people) * axes * freedom / left * fdtri(axes, left, 1 - _CHANCE)
    return PanelGroup(
        name=name,
        people=people,
        mean=position.mean(axis=0).tolist(),
        covariance=covariance.tolist(),
        limit=limit,
        inbreeding=inbreeding,
    )


def _inside_edges(groups: Sequence[PanelGroup], position: np.ndarray) -> np.ndarray:
    passed = [group.edge.is_passed_by(position) for group in groups if group.edge]
    return ~np.any(passed, axis=0)


def _similarity(
    groups: Sequence[PanelGroup], position: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shape (groups, people): each group's probability, from even odds, and who is within it."""
    position, noise = (part.take(groups[0].axes, axis=1) for part in (position, noise))
    density, within = [], []
    for group in groups:
        squared, determinant = distances(position - group.mean, noise, np.array(group.covariance))
        density.append(-(squared + np.log(determinant)) / 2)
        within.append((squared <= group.limit) & _inside_edges([group], position))
    odds = np.exp(density - np.max(density, axis=0))
    return odds / sum(odds), np.array(within)


def assign(groups: Sequence[PanelGroup], places: Places) -> Assignment:
    """The most similar group, unless even that one is too far away, along the axes or off them."""
    parts = []
    for first in range(0, len(places.position), 1 << 14):
        some = places[first : first + (1 << 14)]
        probability, within = _similarity(groups, some.position, some.noise)
        within &= some.inbreeding <= [[group.inbreeding] for group in groups]
        best = probability.argmax(axis=0), np.arange(probability.shape[1])
        parts.append((np.where(within[best], best[0], -1), probability[best] * within[best]))
    return Assignment(*map(np.concatenate, zip(*parts, strict=True)))


def mislabelled(
    groups: Sequence[PanelGroup],
    position: np.ndarray,
    group: np.ndarray,
    noise: np.ndarray | float = 0,
) -> np.ndarray:
    """Who plainly belongs with another of `groups` than their own, whose number is in `group`."""
    probability, within = _similarity(groups, position, np.zeros_like(position) + noise)
    people = np.arange(len(group))
    elsewhere = within[probability.argmax(axis=0), people]
    return (group >= 0) & (probability[group, people] < _MISLABELLED) & elsewhere


def among_groups(groups: Sequence[PanelGroup], places: Places, found: Assignment) -> np.ndarray:
    """Who is in a group, or as near to some mixture of the groups, as an admixed person is.

    A stranger can fall between the groups too, but is more homozygous than that place predicts.
    """
    among, axes = found.group >= 0, groups[0].axes
    outbred = places.placed & (places.inbreeding < _OUTBRED)
    others = np.flatnonzero(~among & outbred & _inside_edges(groups, places.position))
    if not len(others):
        return among
    from scipy.optimize import nnls

    means = np.array([group.mean for group in groups])
    covariances = np.array([group.covariance for group in groups])
    limits = np.array([group.limit for group in groups])
    # The narrowest spread on each axis is the yardstick, and a heavy row makes the shares add to 1.
    scale, heavy = covariances.diagonal(0, 1, 2).min(axis=0) ** -0.5, 1e4
    design = np.vstack([(means * scale).T, np.full(len(groups), heavy)])
    for person in others:
        position, noise = places.position[person, axes], places.noise[person, axes]
        shares = nnls(design, np.append(position * scale, heavy))[0]
        offset, covariance = position - shares @ means, covariances.T @ shares
        among[person] = distances(offset[None], noise[None], covariance)[0, 0] <= shares @ limits
    return among
