"""Compare a version's scores of the same people on two platforms, and record it."""

from dataclasses import replace

import numpy as np

from pgsgate import __version__
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.clock import now
from pgsgate.core.errors import InputError, Refused, require
from pgsgate.core.populations import named
from pgsgate.core.record import Record
from pgsgate.evidence.bridge import Bridge
from pgsgate.evidence.profile import Profile
from pgsgate.external_validation.bridging import FEWEST_PEOPLE, paired
from pgsgate.gate.bridge import check_bridge
from pgsgate.gate.verdict import CheckResult
from pgsgate.io.people_ids import are_among
from pgsgate.parallel.workers import Compute, Progress
from pgsgate.prediction.apply import apply_models, profile_sample
from pgsgate.prediction.results import give_results
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.prediction.subjects import from_cohort_file
from pgsgate.privacy.profiling import FEWEST_PEOPLE as FEWEST_FOR_PROFILE
from pgsgate.privacy.profiling import profiles_of
from pgsgate.registry.location import open_registry
from pgsgate.registry.monitoring import record_bridge
from pgsgate.registry.overview import standing_now
from pgsgate.registry.standing import standing_of
from pgsgate.report.standing import VersionStanding

_OF_PLATFORM = ("settings", "genotypes", "build", "chain", "palindromic")


class Bridged(Record):
    reference: str  # NAME/V
    check: CheckResult
    bridge: Bridge
    digest: str
    standing: VersionStanding
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.check.status == "pass"


def bridge(
    version: str,
    *,
    reference: CohortSource,
    candidate: CohortSource,
    threads: int | None = None,
    registry: str | None = None,
    progress: Progress | None = None,
) -> Bridged:
    """Score the people whose IDs are in both cohorts with `version`, and compare the two scores.

    `reference` is on a platform that the version accepts, and gives the people's sex, ancestry and
    PCs. Neither needs outcomes. The comparison is recorded whatever it finds: see `.passed`. After
    a pass, `predict` accepts batches that look like the `candidate`.
    """
    store, compute = open_registry(registry), Compute(threads, progress=progress)
    found = store.load(version)
    old, new = (from_cohort_file(source, found.model, compute) for source in (reference, candidate))
    old = _on_both(old, new)
    try:
        # A platform that the batch checks stop cannot vouch for another.
        given = give_results(found.model, old, standing_of(store, str(found)))
    except Refused as error:
        problem = f"The reference cohort would get no results. {error.problem}"
        raise Refused(problem, remedy=error.remedy, file=old.path, code=error.code) from None
    trusted = given.scored
    # With the reference's phenotypes, so that only the genotypes differ.
    new = replace(trusted.cohort, **{name: getattr(new, name) for name in _OF_PLATFORM})
    (tried,) = apply_models([found.model], new, min_coverage=0, calls="everybody")
    noise = any(entry.action == "bridge" for entry in store.read(found.name).entries)
    document = Bridge(
        tool_version=__version__,
        created=now(),
        model_digest=found.digest,
        reference=old.settings.name,
        candidate=new.settings.name,
        noise=noise,
        profiles=_profiles(tried, given.batch.unlike, new.settings.name),
        **paired(trusted, tried, noise),
    )
    check = check_bridge(document, store.policy(found.name).bridge)
    notes = []
    if check.status == "pass" and not document.profiles:
        notes.append(
            f"A profile needs {FEWEST_FOR_PROFILE} people of one ancestry group who are like those "
            f"behind the version, so batches from {document.candidate} are still held against its "
            "other platforms."
        )
    digest = record_bridge(store, found, document, check.status)
    return Bridged(
        reference=str(found),
        check=check,
        bridge=document,
        digest=digest,
        standing=standing_now(store, found.name, found.number),
        notes=tuple(notes),
    )


def _profiles(scored: ScoredCohort, strangers: np.ndarray, platform: str) -> tuple[Profile, ...]:
    """Not of `strangers`, whose like it would let in. Of a sample, as each person takes 35 kB."""
    rows = np.flatnonzero(~strangers)
    if len(rows) < FEWEST_FOR_PROFILE:
        return ()
    rows = rows[profile_sample(scored.people.iloc[rows])]
    sample = scored.take(replace(scored.cohort, people=scored.people.iloc[rows]), rows)
    return profiles_of(sample, platform)


def _on_both(old: Cohort, new: Cohort) -> Cohort:
    files = [{file.path.resolve() for file in cohort.genotypes.files} for cohort in (old, new)]
    remedy = "Give each platform's own genotype files."
    require(not files[0] & files[1], "The two cohorts have a genotype file in common.", remedy)
    problem = f"Both cohorts are named {old.settings.name}."
    remedy = "Name each after its platform, with `name` in the cohort file."
    require(not named(old.settings.name, (new.settings.name,)), problem, remedy)
    old = old.without(~are_among(old.people.index, new.people.index), "Not on both platforms")
    if len(old.people) < FEWEST_PEOPLE:
        raise InputError(
            f"The two cohorts share fewer than the {FEWEST_PEOPLE} people that a bridge needs.",
            remedy="Check that each person has the same ID on both platforms.",
            file=new.path,
        )
    return old
