"""Everything that a report on one version is drawn from. Aggregates only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pgsgate.core.populations import EVERYONE
from pgsgate.core.record import digest_of
from pgsgate.evidence.batch import RecordedBatch
from pgsgate.evidence.bridge import Bridge
from pgsgate.evidence.document import Evidence
from pgsgate.evidence.meta import MetaAnalysis
from pgsgate.evidence.performance import Performance
from pgsgate.evidence.prospective import FollowUpPerformance
from pgsgate.external_validation.meta import pool_evidence
from pgsgate.gate.bridge import check_bridge
from pgsgate.gate.decide import decide
from pgsgate.gate.drift import drifts
from pgsgate.gate.groups import gated_groups
from pgsgate.gate.verdict import CheckResult
from pgsgate.model.changes import VersionChanges
from pgsgate.report.standing import VersionStanding, standing_from
from pgsgate.report.version_facts import VersionFacts


@dataclass(frozen=True)
class CohortValidation:
    """One validation, as a report shows it."""

    title: str
    evidence: Evidence
    groups: dict[str, Performance]  # as the gate sees them: those it judges first, by size
    gated: tuple[str, ...]
    validated: tuple[str, ...]  # by this validation; another's pass does not speak for it

    @property
    def binary(self) -> bool:
        return self.evidence.evaluation.trait_type == "binary"

    @property
    def main(self) -> tuple[str, Performance]:
        return next(iter(self.groups.items()), ("all", self.evidence.evaluation.overall))

    def label(self, group: str) -> str:
        if group != EVERYONE or self.evidence.cohort.ancestry == "labels":
            return group
        return "everyone, PC-adjusted" if self.evidence.cohort.ancestry == "pcs" else "everyone"

    @property
    def followed(self) -> dict[str, FollowUpPerformance]:
        """The same groups over follow-up, where there is any. The gate then judges these."""
        groups = self.groups if self.evidence.prospective else ()
        return {group: self.evidence.followed(group) for group in groups}


@dataclass(frozen=True, kw_only=True)
class Dossier(VersionFacts):
    digest: str
    variants: int
    made: str  # ISO 8601, UTC
    archived: bool = False  # for the page that is stored, which must stay true after a release
    production_digest: str | None = None
    production_groups: tuple[str, ...] | None = None  # that its release covers, if it names any
    retirements: tuple[str, ...] = ()
    calibrated_from: str | None = None  # the reference of the version whose weights these are
    changes: VersionChanges | None = None  # against production
    bridges: Sequence[Bridge] = ()  # the latest to each platform
    batches: Sequence[RecordedBatch] = ()  # oldest first

    @cached_property
    def standing(self) -> VersionStanding:
        return standing_from(self)

    @property
    def bridge_checks(self) -> list[tuple[Bridge, CheckResult]]:
        return [(bridge, check_bridge(bridge, self.policy.bridge)) for bridge in self.bridges]

    @property
    def drifts(self) -> list[str]:
        return list(drifts(self.batches))

    @cached_property
    def studies(self) -> list[CohortValidation]:
        """Largest first, then newest. Of validations that found the same, only the last."""
        distinct = list({_findings(found): found for found in self.evidence}.values())
        distinct.sort(key=lambda found: found.created)
        total, seen = Counter(found.cohort.name for found in distinct), Counter[str]()
        studies = []
        for found in distinct:
            title = found.cohort.name
            seen[title] += 1
            if total[title] > 1:
                title += f", validation {seen[title]} of {total[title]}"
            studies.append(self._study(title, found))
        studies.reverse()
        return sorted(studies, key=lambda study: -(study.evidence.evaluation.overall.n or 0))

    def _study(self, title: str, found: Evidence) -> CohortValidation:
        gated = {g.name: g.performance for g in gated_groups(found, self.spec, self.policy)}
        alone = decide(
            [found],
            self.spec,
            self.policy,
            production_digest=self.production_digest,
            waivers=self.waived,
            groups=self.verdict.covers or self.verdict.passes_for or None,
        )
        return CohortValidation(title, found, gated | found.groups, tuple(gated), alone.validated)

    @cached_property
    def pooled(self) -> MetaAnalysis | None:
        cohorts = {found.cohort.name for found in self.evidence}
        traits = {found.evaluation.trait_type for found in self.evidence}
        return pool_evidence(self.evidence) if len(cohorts) > 1 and len(traits) == 1 else None


def _findings(evidence: Evidence) -> str:
    """What the model did in these people, whenever it was and whatever it was compared with."""
    overall = evidence.evaluation.overall.model_dump(mode="json", exclude={"comparison"})
    rest = evidence.model_dump(mode="json", include={"cohort", "coverage", "prospective"})
    return digest_of([overall, rest])
