"""Whether a validation may be exact: not if it could be subtracted from another exact one."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.sketch import largest_overlap
from pgsgate.evidence.document import CohortSummary
from pgsgate.evidence.sizes import EvidenceSizes
from pgsgate.external_validation.performance.evaluation import strata_rows, usual_strata
from pgsgate.privacy.suppression import suppress_flow

Sizes = dict[tuple[str, str], int]  # by stratum, such as ("sex", "male")

_EVERYONE = ("", "")
_FEW_PEOPLE, _FEW_SHARE = 25, 0.01
_REPLACED = 5  # people who may have left while as many joined


class Headcount(NamedTuple):
    """All that a validation's evidence says of who was in it."""

    cohort: CohortSummary
    cases: int | None
    sizes: Sizes
    exact_sizes: Sizes  # without those that were coarsened


def headcount(found: EvidenceSizes) -> Headcount:
    strata, overall = found.evaluation.strata, found.evaluation.overall
    groups = {(by, label): each for by in strata for label, each in strata[by].items()}
    groups[_EVERYONE] = overall
    sizes = {key: group.n for key, group in groups.items() if group.n}
    exact = {key: size for key, size in sizes.items() if not groups[key].coarsened}
    return Headcount(found.cohort, overall.cases, sizes, exact)


def may_be_exact(cohort: Cohort, earlier: Iterable[Headcount]) -> bool:
    """If it is the first of these people, or repeats the first. `earlier` is of every model."""
    people = cohort.people
    strata = strata_rows(people, usual_strata(people), np.arange(len(people)))
    sizes = {(by, label): len(rows) for by in strata for label, rows in strata[by].items()}
    sizes[_EVERYONE] = len(people)
    related = [found for found in earlier if _related(cohort, sizes, found)]
    exact = [found for found in related if not found.cohort.noise]
    return not related or (bool(exact) and all(_repeats(cohort, sizes, found) for found in exact))


def can_be_subtracted(ours: CohortSummary, theirs: CohortSummary) -> bool:
    """Whether both are exact, and of one cohort before and after a change.

    `may_be_exact` allows that only to validations that ran at the same time.
    """
    same = ours.fingerprints[:1] == theirs.fingerprints[:1] and ours.flow == theirs.flow
    if ours.noise or theirs.noise or same:
        return False
    return ours.name == theirs.name or largest_overlap(ours.fingerprints, theirs.fingerprints).large


def _related(cohort: Cohort, sizes: Sizes, found: Headcount) -> bool:
    """By name, by IDs or, as both can be changed, by the sizes of their groups."""
    ours, theirs = cohort.fingerprints, found.cohort.fingerprints
    if cohort.settings.name == found.cohort.name or set(ours) & set(theirs):
        return True
    if largest_overlap(ours, theirs).large:
        return True
    shown = found.sizes
    if _EVERYONE not in shown:
        return False
    return (
        _all_but_a_few(cohort, sizes, found)
        or _is_a_stratum(sizes, shown)
        or _is_a_stratum(shown, sizes)
    )


def _all_but_a_few(cohort: Cohort, sizes: Sizes, found: Headcount) -> bool:
    """Whether a few people leaving or joining would explain the change in every table."""
    shown, cases = found.exact_sizes, found.cases
    net = sizes[_EVERYONE] - shown[_EVERYONE]
    changes: Counter[str] = Counter()
    for group in sizes.keys() & shown.keys():
        if not _close(shown[group], shown[_EVERYONE]):
            changes[group[0]] += abs(sizes[group] - shown[group])
    if not changes and cohort.binary and cases is not None:  # Else it may be another trait.
        more = int(cohort.people["outcome"].sum()) - cases
        changes["outcome"] = abs(more) + abs(net - more)
    explained = all(change <= abs(net) + 2 * _REPLACED for change in changes.values())
    return explained and _close(sizes[_EVERYONE], shown[_EVERYONE])


def _is_a_stratum(part: Sizes, whole: Sizes) -> bool:
    """Whether one cohort could be a stratum of the other, such as its women."""
    return any(
        _close(part[_EVERYONE], size) and _close(part.get(group, size), size)
        for group, size in whole.items()
        if group != _EVERYONE and not _close(size, whole[_EVERYONE])
    )


def _repeats(cohort: Cohort, sizes: Sizes, found: Headcount) -> bool:
    """The very same people, with the same outcomes or with those of another trait."""
    cases, before = int(cohort.people["outcome"].sum()), found.cases
    corrected = cohort.binary and before is not None and cases != before and _close(cases, before)
    shown = found.exact_sizes
    return (
        found.cohort.fingerprints[:1] == cohort.fingerprints[:1]
        and found.cohort.flow == suppress_flow(cohort.flow)
        and all(sizes[group] == shown[group] for group in sizes.keys() & shown.keys())
        and not corrected
    )


def _close(one: int, other: int) -> bool:
    return abs(one - other) <= max(_FEW_PEOPLE, _FEW_SHARE * one)
