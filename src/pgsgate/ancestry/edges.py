"""Where an admixed group ends, if the panel lacks the ancestry that it has most of.

An admixed group is a long cloud that stops just short of its main source. The normal distribution
fitted to it runs on, and would take in the people of that source: Europeans, for 1000 Genomes' AMR.
"""

import numpy as np

from pgsgate.core.limits import SMALLEST
from pgsgate.core.record import Record

# A group's variance along its longest axis, for each SNP. In 1000 Genomes it is 0.015 or more for
# AMR, and under 0.005 for the others.
_ADMIXED = 0.01
# These two are in SDs of the chance differences between people of one population.
_WIDE = 2  # an axis along which members differ in ancestry
_THINNING = 3  # from the outer quartile to the edge. Unmixed members would pile up in less.
_OUTERMOST = 0.1  # of the members: their mean is the edge
# Of the members. They are left out of the limit: one or two of nearly unmixed ancestry would draw
# it out among the people of the source. About 6% of the members then lie beyond it.
_FURTHEST = 0.03
# Beside 1 for the PCs. A source that the panel lacks often has more of its minor alleles.
_MINOR_ALLELES = 0.5


class Edge(Record):
    direction: tuple[float, ...]  # by PC
    limit: float
    minor_alleles: float | None = None  # the direction on that axis, which is the last

    def is_passed_by(self, position: np.ndarray) -> np.ndarray:
        """By person. Not a matrix product, whose last digit depends on the batch."""
        along = sum(w * pc for w, pc in zip(self.direction, position.T, strict=False))
        return np.greater(along + (self.minor_alleles or 0) * position[:, -1], self.limit)


def is_admixed(members: np.ndarray, chance_sd: np.ndarray, variants: int) -> bool:
    """`members` are a group's PCs."""
    centred = (members - members.mean(axis=0)) / chance_sd
    longest = np.linalg.norm(centred, 2) ** 2 / len(members)
    return bool(longest >= max(_ADMIXED * variants, 2 * _WIDE**2))


def find_edge(
    members: np.ndarray, means: np.ndarray, chance_sd: np.ndarray, variants: int
) -> Edge | None:
    """`means` have a row for each of the panel's groups. The axes are those of a `PanelGroup`."""
    minor, by_minor = members[:, -1], _MINOR_ALLELES / chance_sd[-1]
    members, means, chance_sd = members[:, :-1], means[:, :-1], chance_sd[:-1]
    if not is_admixed(members, chance_sd, variants):
        return None
    centred = (members - members.mean(axis=0)) / chance_sd
    variances, axes = np.linalg.eigh(centred.T @ centred / len(members))
    # Each lesser source draws a tail out along an axis, and the main source lies away from all.
    axes = axes[:, variances >= _WIDE**2]
    away = -axes @ np.copysign(1, ((centred @ axes) ** 3).sum(axis=0))
    direction = away / np.linalg.norm(away) / chance_sd
    along = np.sort(members @ direction)
    outermost = max(int(_OUTERMOST * len(along)), SMALLEST)
    edge = along[-outermost:].mean()
    if edge - np.quantile(along, 0.75) < _THINNING or (means @ direction > edge).any():
        return None  # The source is in the group itself, or is another group.
    inwards = np.sort(members @ direction + minor * by_minor)[::-1]
    furthest = round(_FURTHEST * len(along))
    limit = inwards[furthest : max(outermost, furthest + SMALLEST)].mean()
    return Edge(direction=direction.tolist(), limit=limit, minor_alleles=by_minor)
