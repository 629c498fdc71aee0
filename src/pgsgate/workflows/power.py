"""What a pass is worth: which defects this cohort could have caught in this model."""

import difflib
from collections.abc import Sequence

import numpy as np

from pgsgate.cohort.opening import read_cohort, with_panel
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.errors import InputError, Refused, require
from pgsgate.core.record import Record
from pgsgate.gate.calibration import calibration_slope
from pgsgate.gate.discrimination import headline
from pgsgate.gate.groups import gated_groups
from pgsgate.gate.policy import Policy
from pgsgate.model.spec import ModelSpec
from pgsgate.parallel.workers import Compute, Progress
from pgsgate.prediction.apply import require_same_trait_type
from pgsgate.registry.location import open_registry
from pgsgate.registry.model_files import Version
from pgsgate.registry.overview import standing_now
from pgsgate.registry.recalibration import as_it_came
from pgsgate.registry.trials import Trial, Trials
from pgsgate.report.standing import VersionStanding
from pgsgate.simulate.catalogue import all_defects
from pgsgate.simulate.defect import Defect
from pgsgate.training.settings import TrainingSettings


class Attempt(Record):
    """One defect at one strength, or the model as it is."""

    strength: float | None = None  # None where the defect has only one
    stopped_by: tuple[str, ...]  # empty if it would have passed
    discrimination: float | None = None  # AUROC, or r, in the largest group
    slope: float | None = None


class DefectPower(Record):
    name: str
    description: str
    attempts: tuple[Attempt, ...]  # weakest first; empty if the defect cannot happen here


class Power(Record):
    reference: str
    standing: VersionStanding
    cohort: str
    unspoiled: Attempt
    defects: tuple[DefectPower, ...]
    recalibrated: bool = False  # whether each copy was, before it was judged
    groups: tuple[str, ...] | None = None  # where the model passes only in a release for these


def power(
    version: str,
    *,
    cohort: CohortSource,
    defects: Sequence[str] = (),
    recalibrate: bool = False,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    registry: str | None = None,
    progress: Progress | None = None,
) -> Power:
    """Spoil a version in each known way, and put every copy through the gate on this cohort.

    `cohort` is a TOML file or a dictionary of its keys. `defects` names those to try, by default
    all. Each strength is tried once, on the real outcomes. Nothing is recorded.
    With `recalibrate`, each copy is recalibrated in the cohort first, as by `validate`.
    """
    require(seed >= 0, f"The seed {seed} is negative.", "Give 0 or more.")
    chosen = _named(defects)
    opened = open_registry(registry)
    found = opened.load(version)
    people = read_cohort(cohort, Compute(threads, scheduler))
    people = with_panel(people, found.model, refit=recalibrate)
    spec, policy = found.model.spec, opened.policy(found.name)
    require_same_trait_type(str(found), found.model, people)
    if recalibrate:
        trials = Trials(as_it_came(opened, found).model, people, policy, TrainingSettings())
    else:
        trials = Trials(found.model, people, policy)
    if not trials.unspoiled.released:
        raise Refused(
            f"{found} already fails the gate on this cohort "
            f"({', '.join(trials.unspoiled.stopped_by)}), so stopping a spoiled copy would show "
            "nothing.",
            remedy=_remedy(found, trials.unspoiled, recalibrate),
            file=people.path,
        )
    # A group that blocks the model as it is would seem to stop every copy.
    groups = trials.unspoiled.released if trials.unspoiled.stopped_by else None
    unspoiled = trials.run(trials.sound, groups) if groups else trials.unspoiled

    def attempts(defect: Defect) -> tuple[Attempt, ...]:
        made = []
        for strength in defect.strengths:
            spoiled = defect.spoil(trials.sound, strength, np.random.default_rng(seed))
            if spoiled is not None:
                shown = strength if len(defect.strengths) > 1 else None
                made.append(_attempt(shown, trials.run(spoiled, groups), spec, policy))
        return tuple(made)

    results = []
    for defect in chosen:
        results.append(
            DefectPower(name=defect.name, description=defect.description, attempts=attempts(defect))
        )
        if progress:
            progress(len(results), len(chosen))
    return Power(
        reference=str(found),
        standing=standing_now(opened, found.name, found.number),
        cohort=people.settings.name,
        unspoiled=_attempt(None, unspoiled, spec, policy),
        defects=tuple(results),
        recalibrated=recalibrate,
        groups=groups,
    )


def _remedy(version: Version, unspoiled: Trial, recalibrate: bool) -> str:
    fitted_here = version.model.spec.weights_from and "independence" in unspoiled.stopped_by
    if not recalibrate and (fitted_here or unspoiled.ranks_well):
        return "Add --recalibrate, to recalibrate each copy in this cohort before it is judged."
    return f"Run `pgsgate validate {version}` for the details."


def _named(names: Sequence[str]) -> list[Defect]:
    known = {defect.name: defect for defect in all_defects()}
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            remedy = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(known)}."
            raise InputError(f"No defect is named {name}.", remedy=remedy)
    return [known[name] for name in dict.fromkeys(names or known)]


def _attempt(strength: float | None, trial: Trial, spec: ModelSpec, policy: Policy) -> Attempt:
    groups = gated_groups(trial.evidence, spec, policy) if trial.evidence else []
    figure, slope = (headline(groups[0]), calibration_slope(groups[0])) if groups else (None, None)
    return Attempt(
        strength=strength,
        stopped_by=trial.stopped_by,
        discrimination=figure.value if figure else None,
        slope=slope.value if slope else None,
    )
