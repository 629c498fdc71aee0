"""What is known of a version, and the state that this puts it in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pgsgate.evidence.document import Evidence
from pgsgate.gate.decisions import Decisions
from pgsgate.gate.policy import Policy
from pgsgate.gate.recalibration import fails_only_on_scale
from pgsgate.gate.verdict import Verdict
from pgsgate.model.spec import ModelSpec

Departure = Literal["replaced", "rolled back"]
State = Literal[
    "not validated",
    "inconclusive",
    "failed",
    "needs recalibrating",
    "recalibrated",
    "passed for some groups",
    "passed in this cohort",
    "awaiting approval",
    "approved",
    "released",
    "released but not passing",
    "rejected",
    "retired",
    Departure,
]


@dataclass(frozen=True, kw_only=True)
class VersionFacts:
    """All that a standing follows from. None of it needs the weights to be read."""

    reference: str
    spec: ModelSpec
    policy: Policy
    verdict: Verdict
    recorded: Mapping[str, Evidence] = field(default_factory=dict)  # by digest, oldest first
    withdrawn: frozenset[str] = frozenset()
    production: str | None = None  # the reference of the version in production
    retired: bool = False  # this content was taken out, the last time that it was in production
    departure: Departure | None = None  # how it left production, unless it has been taken up again
    decisions: Decisions | None = None  # None in an enclave
    obstacles: tuple[str, ...] = ()  # to promotion, other than the gate's
    approved_anew: bool = False  # in production, and approved since for other groups
    fallback: str | None = None  # if this version left production empty: what a rollback releases
    recalibrated_as: str | None = None  # the latest version made from it since its own evidence
    has_reviewers: bool = True  # enough for the policy, other than the author
    cohort_file: str = "FILE"  # for the command that recalibrates

    @property
    def in_production(self) -> bool:
        return self.production == self.reference

    @property
    def evidence(self) -> list[Evidence]:
        return [found for digest, found in self.recorded.items() if digest not in self.withdrawn]

    @property
    def waived(self) -> list[str]:
        return list(dict.fromkeys(check.check for check in self.verdict.checks if check.waived))

    @property
    def recalibration_command(self) -> str:
        return f"pgsgate validate {self.reference} --cohort {self.cohort_file} --recalibrate"

    @property
    def recalibration_took_over(self) -> bool:
        return bool(self.recalibrated_as) and fails_only_on_scale(self.verdict.blocking)

    @property
    def state(self) -> State:
        verdict, decisions = self.verdict, self.decisions
        if self.in_production:
            return "released" if verdict.passed else "released but not passing"
        if decisions and decisions.standing_rejections:
            return "rejected"
        if self.retired and (self.obstacles or not verdict.passed):
            return "retired"
        if self.departure:
            return self.departure
        if verdict.passed:
            if decisions is None:
                return "passed in this cohort"
            return "awaiting approval" if self.obstacles else "approved"
        if self.recalibration_took_over:
            return "recalibrated"
        if verdict.ranks_well_in:
            return "needs recalibrating"
        if verdict.passes_for:
            return "passed for some groups"
        if verdict.status == "fail":
            return "failed"
        return "inconclusive" if self.evidence else "not validated"
