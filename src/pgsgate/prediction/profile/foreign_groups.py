"""Strangers who show only together: groups in a batch of an ancestry that is not covered.

One person's residuals are mostly chance. Those of one foreign ancestry share a direction, so the
others in the batch show where to look in each of them. Nobody is judged along a direction that
includes their own residuals, or a close relative's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgsgate.parallel.workers import each_on_threads
from pgsgate.prediction.profile.expected import Expected
from pgsgate.prediction.profile.likeness import Likeness
from pgsgate.prediction.profile.residuals import Residuals
from pgsgate.prediction.profile.samples import are_heterozygous, departure_over_limit
from pgsgate.scoring.kept_calls import KeptCalls

FOREIGN = "they share ancestry with others in this batch that the model's release does not cover"
DO_NOT_RUN_ALONE = (
    "Someone whose ancestry showed only beside others in this batch may get a result when run "
    "alone. That result would not be valid."
)

_MOST_FITTED, _BLOCK = 512, 960  # people
_FEWEST, _MOST_GROUPS, _ROUNDS = 4, 8, 20
_CORE, _MEMBER = 0.7, 0.5  # of the core's mean coancestry
_OTHER_CONTINENT = 0.04  # coancestry: Finns have up to 0.03 beyond Tuscans, South Asians 0.06
_GROUP_BEYOND, _PERSON_BEYOND = 1.5, 1.25  # times as far as the profiled people's own top 1%
# A person is refused beyond a distance that allows for neighbours, such as Finns towards East
# Asians, and some standard errors. They must also be a good part of the way to the group.
_NEIGHBOURS, _SURE, _PART_OF_THE_WAY = 0.045, 3, 0.45
_LEAST_F, _F_SURE = 0.5, 3  # of the group's coancestry; standard errors
# Kinship: from that of first cousins, if the markers can show it, and always in the first degree.
_RELATED, _RELATED_SURE = (0.06, 0.18), 3.5
_FARTHEST_MARKER = 55  # times the median square, which is 5 SDs
_MOST_ON_A_CHROMOSOME = 1 / 3  # of a group's departure


class _ForeignGroup(NamedTuple):
    axis: np.ndarray  # by marker, of length 1
    offset: np.ndarray  # by subgroup: where the errors in its frequencies put its own people
    distance: float  # of the group's centre, along the axis
    places: np.ndarray  # of the people fitted, each on the axis as it is without their family


def in_foreign_groups(
    calls: KeptCalls,
    people: np.ndarray,
    sound: np.ndarray,
    found: Likeness,
    expected: Expected,
    clines: np.ndarray,
    weights: np.ndarray,
    threads: int | None = None,
) -> np.ndarray:
    """By person. Only `sound` samples are fitted and judged.

    `clines` are by subgroup, and NaN where unknown. `weights` are the score's.
    """
    foreign, shares = np.zeros(len(people), bool), found.covered_shares
    judged = np.flatnonzero(sound & (shares @ np.isnan(clines) == 0))
    if len(judged) < _FEWEST:
        return foreign
    fitted, cline = _to_fit(judged, found), shares @ np.nan_to_num(clines)
    residuals = Residuals.against(expected, shares[fitted].mean(axis=0), calls.unit >= 0)
    if not residuals.common.any():
        return foreign
    sample = _Sample.of(calls.of(people[fitted]), shares[fitted], residuals, expected, weights)
    # Some covered people are admixed. Chance is also part of how far out they seemed to lie.
    cline = np.sqrt((cline**2 - (_SURE * residuals.error) ** 2).clip(0))
    each = (sample.group(who, cline[fitted[who]].mean(), calls.chrom) for who in sample.clusters())
    groups = [*filter(None, each)]
    if not groups:
        return foreign
    axes, offsets, distances, inside = map(np.array, zip(*groups, strict=True))

    def place(who: np.ndarray) -> np.ndarray:
        return residuals.along(axes, calls.of(people[who]), shares[who]) - offsets @ shares[who].T

    places = np.zeros((len(groups), len(people)))
    places[:, fitted], rest = inside, np.setdiff1d(judged, fitted, assume_unique=True)
    blocks = [rest[first : first + _BLOCK] for first in range(0, len(rest), _BLOCK)]
    with each_on_threads(place, blocks, threads) as placed:
        for who, along in zip(blocks, placed, strict=True):
            places[:, who] = along
    least = np.maximum(_NEIGHBOURS + _SURE * residuals.error, _PERSON_BEYOND * cline)
    for along, distance in zip(places, distances, strict=True):
        beyond = along > np.maximum(least, _PART_OF_THE_WAY * distance)
        if beyond.any() and _are_a_population(found.take(beyond), distance**2, expected):
            foreign |= beyond
    return foreign


def _to_fit(judged: np.ndarray, found: Likeness) -> np.ndarray:
    """Not in the file's order. The steps are shortest near the limit, where strangers slip by."""
    from_limit = np.abs(departure_over_limit(found) - 1)
    ranked = judged[np.lexsort((found.homozygosity[judged], from_limit[judged]))]
    step = np.arange(min(len(ranked), _MOST_FITTED))
    return ranked[step + ((len(ranked) - len(step)) * (step / len(step)) ** 3).astype(int)]


def _are_a_population(found: Likeness, coancestry: float, expected: Expected) -> bool:
    """Cousins share alleles too. But in a population F equals the coancestry, and theirs is 0."""
    error = np.sqrt(np.mean(found.homozygosity_se**2) / len(found.homozygosity))
    # F is beyond all profiled groups. What those that are not covered explained counts too.
    inbreeding = found.homozygosity + found.misfit / (2 * expected.autosomal.sum())
    return bool(inbreeding.mean() > max(_LEAST_F * coancestry, _F_SURE * error))


@dataclass(frozen=True, eq=False)
class _Sample:
    """The people to whom the groups are fitted."""

    residuals: Residuals
    own: np.ndarray  # (markers, people)
    score: np.ndarray  # the direction in which it rises
    shares: np.ndarray  # (people, subgroups)
    errors: np.ndarray  # by subgroup: the coancestry that errors in its frequencies seem to add
    products: np.ndarray  # (people, people)
    family: np.ndarray  # by person: its first member

    @classmethod
    def of(
        cls,
        calls: np.ndarray,
        shares: np.ndarray,
        residuals: Residuals,
        expected: Expected,
        weights: np.ndarray,
    ) -> "_Sample":
        own = residuals.of(calls, shares)
        # People who were chosen for their score share a direction too, so that one is left out.
        score = _unit((residuals.scale > 0) * weights * np.sqrt(residuals.variance))
        own -= np.outer(score, score @ own)
        products = own.T @ own
        family = _families(calls, products, residuals)
        errors = 0.5 / expected.by_subgroup("effective_size")
        return cls(residuals, own, score, shares, errors, products, family)

    def clusters(self) -> Iterator[np.ndarray]:
        """Of unrelated people who share a direction, the strongest first."""
        coancestry = (self.products - (self.shares * self.errors) @ self.shares.T).astype("f4")
        np.fill_diagonal(coancestry, 0)
        left = np.unique(self.family)
        for _ in range(_MOST_GROUPS):
            towards = _towards_a_core(coancestry[np.ix_(left, left)], self.residuals.markers)
            if towards is None:
                return
            if (members := towards > _MEMBER).sum() >= _FEWEST:
                yield left[members]
            left = left[towards <= _CORE]  # Its fringe may be the core of another.

    def group(self, members: np.ndarray, cline: float, chrom: np.ndarray) -> _ForeignGroup | None:
        """If the `members` are of another continent, and well beyond the profiled `cline`."""
        total, count = self.own[:, members].sum(axis=1), len(members)
        # Ancestry moves every marker a little. A failed assay, or selection, moves a few far.
        square = total**2 / (self.residuals.scale**2 * self.residuals.variance).clip(1e-12)
        usual = square <= _FARTHEST_MARKER * np.median(square[self.residuals.common])
        products = self.own.T @ (self.own[:, members] * usual[:, None])
        by_errors = self.errors * self.shares[members]
        coancestry, others = products - self.shares @ by_errors.T, self.family[:, None] != members
        size = coancestry[members][others[members]].mean()
        if size < max(_OTHER_CONTINENT, (_GROUP_BEYOND * cline) ** 2):
            return None
        axis = total * usual
        length = np.linalg.norm(axis)
        # Those who share a long haplotype, as in the MHC, are alike on one chromosome only.
        if np.bincount(chrom.clip(0), axis**2).max() > _MOST_ON_A_CHROMOSOME * length**2:
            return None
        lengths = np.sqrt((others @ products[members] * others).sum(axis=1).clip(1e-12))
        axis -= self.score * (self.score @ axis)
        places = (coancestry * others).sum(axis=1) / lengths
        return _ForeignGroup(
            axis / length, by_errors.sum(axis=0) / length, size * count / length, places
        )


def _families(calls: np.ndarray, products: np.ndarray, residuals: Residuals) -> np.ndarray:
    """Those whom a chain of relatives joins, by KING's kinship, which ancestry does not raise."""
    apart = products.diagonal() + products.diagonal()[:, None] - 2 * products
    heterozygous = residuals.scale**2 @ are_heterozygous(calls)
    kinship = 0.5 - apart / (4 * np.minimum(heterozygous, heterozygous[:, None]).clip(1e-9))
    # Dosages vary less than calls, which makes every pair seem related.
    usual = max(np.median(kinship[np.triu_indices(len(kinship), 1)]), 0)
    one, other = np.nonzero(kinship - usual > np.clip(_RELATED_SURE * residuals.error, *_RELATED))
    family = np.arange(len(kinship))
    while (family[one] != family[other]).any():
        np.minimum.at(family, np.append(one, other), family[np.append(other, one)])
    return family


def _towards_a_core(coancestry: np.ndarray, markers: float) -> np.ndarray | None:
    """Each one's coancestry with the others of the densest cluster, over its members' mean."""
    if len(coancestry) < _FEWEST:
        return None
    axis, ratio = coancestry.clip(0).sum(axis=1), len(coancestry) / markers
    for _ in range(_ROUNDS):
        axis = _unit((coancestry @ axis).clip(0))
    # The largest eigenvalue that chance gives, by Marchenko and Pastur's law.
    if axis @ coancestry @ axis < ratio**0.5 + ratio / 2:
        return None
    core = axis > _MEMBER * axis.max()
    for _ in range(_ROUNDS):
        towards = coancestry @ core / (core.sum() - core).clip(1)
        if (mean := towards[core].mean()) <= 0:
            return None
        core = towards > _CORE * mean
    return towards / mean


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
