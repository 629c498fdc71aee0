"""Hold a batch, and each person in it, against the people behind the version."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pgsgate.core.errors import Refused
from pgsgate.core.populations import EVERYONE, UNLABELLED, named, spelled_out
from pgsgate.evidence.batch import BatchCheck, BatchSummary
from pgsgate.model.spec import Component
from pgsgate.prediction.no_result import NoResult, too_sparse
from pgsgate.prediction.off_axes import are_off_axes, off_axes_limit, with_the_pcs
from pgsgate.prediction.pc_fit import CHECK_THE_PCS
from pgsgate.prediction.profile.comparison import BatchComparison
from pgsgate.prediction.profile.controls import check_controls, find_controls
from pgsgate.prediction.profile.pc_order import PC_CHECK, check_pcs
from pgsgate.prediction.profile.samples import OTHER_SEX
from pgsgate.prediction.profile.screening import CoveredPeople, Screening, fails, screen
from pgsgate.prediction.profile.stored import calibration_profiles
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.prediction.standing import Standing

# Labels that name no one group, so that the genotypes must say whether a release covers them.
_ADMIXED_LABELS = ("admixed", "ADM", "mixed", "unassigned")
_NO_PROFILE = (
    "{} has no profile of the people behind it, so another ancestry or {} would not show. A "
    "`pgsgate validate` that does not fail adds one, for each group of 100 people or more."
)


@dataclass(frozen=True, eq=False)
class Batch:
    spoiled: list[NoResult]  # what is wrong with each bad sample
    unlike: np.ndarray  # by person: unlike everybody whom the release covers
    foreign: np.ndarray  # by person: of those, the ones whom only others in the batch showed
    admixed: np.ndarray  # by person: labelled as admixed, and a mixture of covered groups
    # Each one's `score`, `z`, `homozygosity`, `dosage_loss`, `missing_share` and `compared`.
    people: pd.DataFrame
    checks: tuple[BatchCheck, ...]
    comparisons: tuple[BatchComparison, ...]
    held_against: tuple[str, ...]
    notes: tuple[str, ...]

    def require_sound(self) -> None:
        if fails(self.checks):
            raise BadBatch(self)


class BadBatch(Refused):
    """From `predict`, its `summary` has every check and the suspect rows."""

    summary: BatchSummary | None = None

    def __init__(self, batch: Batch) -> None:
        first, *others = (check for check in batch.checks if check.status == "fail")
        problem = f"The batch fails its checks, so nobody gets a result. {first.message}"
        if names := ", ".join(dict.fromkeys(c.check for c in others if c.check != first.check)):
            problem += f" These checks fail too, perhaps for the same reason: {names}."
        if first.check == PC_CHECK:
            super().__init__(problem, remedy=CHECK_THE_PCS, code="pcs")
        else:
            super().__init__(
                problem, remedy="Correct the genotypes and run it again.", code="batch"
            )
        self.batch = batch


def check_batch(
    scored: ScoredCohort, standing: Standing, labels: pd.Series, controls: Mapping[str, float]
) -> Batch:
    """`scored` has everybody's calls at the markers. `controls` are known scores, by sample ID."""
    ids, places = scored.people.index, find_controls(controls, scored.people.index)
    sex = scored.people.get("sex", pd.Series(np.nan, ids)).to_numpy(float)
    is_control, calibration = (
        np.isin(np.arange(len(ids)), places),
        calibration_profiles(scored.model),
    )
    screenings: list[tuple[np.ndarray, Screening]] = []
    checks, notes, cohorts = list[BatchCheck](), list[str](), list[str]()
    unlike, foreign, admixed = np.zeros((3, len(ids)), bool)
    for component, who in scored.served:
        covered = CoveredPeople.of(
            [each for each in standing.profiles or () if each.component == component.name],
            [each for each in calibration if each.component == component.name],
            standing.groups,
            standing.validated,
        )
        markers, own = scored.markers[component.name], scored.by_component[component.name]
        served = np.flatnonzero(who), sex[who], is_control[who]
        held_against = partial(screen, markers, own, *served, threads=scored.cohort.compute.threads)
        found, covered = _screened(held_against, covered)
        screenings.append((who, found))
        part = {"component": component.name} if len(scored.model.weights) > 1 else {}
        limit = off_axes_limit(scored, covered)
        checks += [with_the_pcs(c, scored, limit).model_copy(update=part) for c in found.checks]
        checks += [c.model_copy(update=part) for c in _pc_order(scored, component, who, found)]
        cohorts += [profile.cohort for profile in covered.profiles]
        undescribed = _undescribed(standing, covered)
        alone = found.unlike | are_off_axes(scored, limit)[who]
        # A panel vouches for people who are partly of a covered group that no profile describes.
        strangers = alone | (found.foreign & (not (undescribed and scored.cohort.panel)))
        unlike[who] = strangers & ~_among(labels[who], undescribed)
        foreign[who] = unlike[who] & ~alone
        unjudged = tuple(label for label in _ADMIXED_LABELS if not named(label, covered.groups))
        admixed[who] = found.admixed & ~strangers & _among(labels[who], unjudged)
        if not covered.profiles:
            bare = markers.table.rows["frequency"].isna().all()
            fault = "even a strand fault" if bare else "a subtle fault"
            notes += [_NO_PROFILE.format(standing.subject, fault)] * standing.in_production
        elif taken := tuple(g for g in undescribed if _among(labels[who], (g,)).any()):
            notes.append(
                f"No profile describes {spelled_out(taken)}, so that label is taken on trust."
            )

    def by_person(values: list[np.ndarray]) -> np.ndarray:
        whole = np.zeros(len(ids), values[0].dtype)
        for (who, _), part in zip(screenings, values, strict=True):
            whole[who] = part
        return whole

    each = [found for _, found in screenings]
    spoiled = [
        NoResult(by_person([reason.who for reason in same]), same[0].reason)
        for same in zip(*(found.reasons for found in each), strict=True)
    ]
    if controls:
        score = np.where(too_sparse(scored.scores.missing_share), np.nan, scored.score)
        figures = (
            score,
            by_person([f.newly_missing for f in each]),
            by_person([f.score_sd for f in each]),
            next(reason.who for reason in spoiled if reason.reason == OTHER_SEX),
        )
        known = np.array(list(controls.values()), float)
        checks.append(check_controls(known, *(values[places] for values in figures)))
    columns = {
        "score": scored.score,
        "z": by_person([found.z for found in each]),
        "homozygosity": by_person([found.likeness.homozygosity for found in each]),
        "dosage_loss": by_person([found.likeness.dosage_loss for found in each]),
        "missing_share": scored.scores.missing_share,
        "compared": by_person([found.compared for found in each]),
    }
    notes += [check.message for check in checks if check.status == "warn"]
    return Batch(
        spoiled=spoiled,
        unlike=unlike,
        foreign=foreign,
        admixed=admixed,
        people=pd.DataFrame(columns, ids),
        checks=tuple(checks),
        comparisons=tuple(found.comparison for found in each if found.comparison),
        held_against=tuple(dict.fromkeys(cohorts)),
        notes=tuple(notes),
    )


def _screened(
    held_against: Callable[[CoveredPeople], Screening], covered: CoveredPeople
) -> tuple[Screening, CoveredPeople]:
    """A bridge only adds a platform. A version with no other profile keeps the batches it had."""
    if covered.profiles and all(profile.bridged for profile in covered.profiles):
        nobody = CoveredPeople((), np.zeros(0, bool))
        if not fails((found := held_against(nobody)).checks):
            return found, nobody
    return held_against(covered), covered


def _pc_order(
    scored: ScoredCohort, component: Component, who: np.ndarray, found: Screening
) -> Iterator[BatchCheck]:
    fitted, usable = component.recalibration, found.compared & ~found.unlike
    if scored.pcs is None or fails(found.checks):
        return
    if fitted and fitted.distribution and fitted.pc_source == "cohort":
        pcs, shares = scored.pcs[who][usable, : fitted.pc_count], found.likeness.shares[usable]
        yield from check_pcs(pcs, fitted.distribution.mean.pcs, shares, found.expected)


def _undescribed(standing: Standing, covered: CoveredPeople) -> tuple[str, ...]:
    """Groups that passed the gate before there were profiles, or with too few people for one."""
    groups = standing.validated if standing.groups is None else standing.groups
    return tuple(g for g in groups if not named(g, (*covered.groups, EVERYONE, UNLABELLED)))


def _among(labels: pd.Series, groups: tuple[str, ...]) -> np.ndarray:
    return labels.isin([label for label in labels.unique() if named(label, groups)]).to_numpy()
