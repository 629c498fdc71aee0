"""Where a version stands: which decisions still count, and what keeps it from production."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pgsgate.core.populations import named
from pgsgate.core.record import digest_of
from pgsgate.evidence.bridge import Bridge
from pgsgate.evidence.document import Evidence
from pgsgate.gate.bridge import with_required_bridges
from pgsgate.gate.decide import decide, inherited_failures
from pgsgate.gate.decisions import Author, Decision, Decisions
from pgsgate.gate.policy import Policy
from pgsgate.gate.reasons import blocking_reasons
from pgsgate.gate.verdict import Verdict
from pgsgate.model.spec import ModelSpec
from pgsgate.registry.trust import signing
from pgsgate.registry.trust.log import DECISIONS, Entry, ModelLog, VersionLog
from pgsgate.registry.trust.reviewers import Reviewers

_HOW_TO_LIFT = " (They can no longer sign, so another reviewer's `approve --reason` lifts it.)"


def author_of(registered: Entry) -> Author:
    key = signing.signer(registered.signature) if registered.signature else None
    return Author(name=registered.actor, email=registered.email, key=key)


@dataclass(frozen=True)
class Review:
    """One version, under today's policy and reviewers. It trusts no stored verdict."""

    model: ModelLog
    number: int
    spec: ModelSpec
    recorded: Mapping[str, Evidence]  # by digest, oldest first, withdrawn or not
    policy: Policy
    reviewers: Reviewers
    copies: Sequence["Review"] = ()  # other versions with this content
    # By digest: evidence that fails the same weights under another calibration.
    inherited: Mapping[str, Evidence] = field(default_factory=dict)
    relatives: tuple[int, ...] = ()  # validated versions of these weights, calibrated otherwise
    bridges: Sequence[Bridge] = ()  # oldest first

    def with_copies(self, copies: Sequence["Review"]) -> "Review":
        """Registering a model again sheds neither its failures nor its rejections."""
        withdrawn = {digest for copy in copies for digest in copy.withdrawn}
        failures = {
            digest: found
            for copy in copies
            for digest, found in copy.recorded.items()
            if digest not in withdrawn and self._fails(found)
        }
        return replace(self, recorded={**failures, **self.recorded}, copies=copies)

    def with_relatives(self, relatives: Sequence["Review"]) -> "Review":
        """A recalibration sheds a failed slope, and no failure of the weights themselves."""
        inherited = {
            digest: found
            for other in relatives
            for digest, found in other.recorded.items()
            if digest not in other.withdrawn and inherited_failures(found, self.spec, self.policy)
        }
        return replace(self, inherited=inherited, relatives=tuple(r.number for r in relatives))

    def _fails(self, evidence: Evidence) -> bool:
        rival = evidence.incumbent_digest
        return decide([evidence], self.spec, self.policy, production_digest=rival).status == "fail"

    @property
    def version(self) -> VersionLog:
        return self.model.versions[self.number]

    @property
    def in_production(self) -> bool:
        return self.model.production == self.number

    @cached_property
    def _signed_by(self) -> dict[int, str]:
        """The reviewer behind each decision that bears on it, if they are still enrolled."""
        inherited = (entry for copy in self.copies for entry in copy.version.of("reject"))
        return {
            entry.number: signer.name
            for entry in (*self.version.of(*DECISIONS), *inherited)
            if (signer := self.reviewers.who_signed(entry, entry.signature or ""))
        }

    def _standing(self, action: str) -> list[Entry]:
        return [entry for entry in self.version.of(action) if not self._lapsed(entry)]

    @cached_property
    def withdrawn(self) -> set[str]:
        return {entry.evidence_digest or "" for entry in self._standing("withdraw")}

    @property
    def evidence(self) -> list[Evidence]:
        return [found for digest, found in self.recorded.items() if digest not in self.withdrawn]

    @cached_property
    def waivers(self) -> list[str]:
        return sorted({entry.check or "" for entry in self._standing("waive")})

    def subject(self, action: str) -> str:
        """The digest of all that a reviewer's word rests on, apart from the model and policy."""
        subject = {"evidence": sorted(self.recorded), "withdrawn": sorted(self.withdrawn)}
        if self.policy.bridge.required:
            subject["bridges"] = [found.content_digest() for found in self.bridges]
        if self.inherited:
            subject["inherited"] = sorted(self.inherited)
        if action == "approve":
            subject["waivers"] = self.waivers
            subject["rejections"] = [entry.nonce for entry in self.version.of("reject")]
        return digest_of(subject)

    def is_author(self, key: str) -> bool:
        author = author_of(self.version.registered)
        marks = [author.key] if author.key else [author.name, author.email or author.name]
        return key in self.reviewers.person(*marks)

    def _person(self, entry: Entry) -> frozenset[str]:
        return self.reviewers.person(signing.signer(entry.signature or ""))

    def _lapsed(self, entry: Entry) -> str | None:
        if entry.action == "reject":
            return self._lifted(entry)
        if entry.number not in self._signed_by:
            return "its key is no longer enrolled"
        if entry.action == "withdraw":
            return None
        if self.is_author(signing.signer(entry.signature or "")):
            return "it is the author's own"
        if entry.action == "approve":
            if any(later.number > entry.number for later in self.version.of("reject")):
                return "the version has since been rejected"
            left = (move.entry.number for move in self.model.departures(self.number))
            if max(left, default=0) > entry.number and not self.in_production:
                return "the model has since left production"
        if entry.policy_digest != self.policy.content_digest():
            return "the policy has changed"
        if entry.evidence_digest != self.subject(entry.action):
            return "the evidence or its waivers have changed"
        return None

    def _of_content(self, action: str) -> list[Entry]:
        return [entry for review in (self, *self.copies) for entry in review.version.of(action)]

    def _lifted(self, rejection: Entry) -> str | None:
        """For good: `lifting_fault` has checked each approval as it entered the log."""
        for approval in self._of_content("approve"):
            if approval.number < rejection.number:
                continue
            if self._person(approval) == self._person(rejection):
                return "its reviewer has since approved"
            if rejection.number in (approval.lifts or ()):
                name = self._signed_by.get(approval.number, approval.actor)
                return f"its reviewer had gone, and {name} lifted it: “{approval.reason}”"
        return None

    @property
    def _rejections(self) -> list[Entry]:
        return [entry for entry in self._of_content("reject") if not self._lifted(entry)]

    @property
    def liftable(self) -> tuple[int, ...]:
        """The entries of standing rejections whose reviewers have gone. Another may lift them."""
        keys = {entry.number: signing.signer(entry.signature or "") for entry in self._rejections}
        return tuple(sorted(number for number, key in keys.items() if self.reviewers.has_gone(key)))

    def lifting_fault(self, approval: Entry) -> str | None:
        """Why a new approval may not lift the rejections that it would."""
        if not approval.lifts and self._person(approval) not in map(self._person, self._rejections):
            return None
        signer = self.reviewers.who_signed(approval, approval.signature or "")
        if signer is None:
            return "lifts a rejection with a key that may not sign today"
        if approval.lifts and self.is_author(signer.key):
            return "lifts a rejection with the author's own key"
        if not set(approval.lifts or ()) <= set(self.liftable):
            return "lifts a rejection that only its own reviewer can lift"
        return None

    @property
    def retired(self) -> bool:
        left = self.model.departures(self.number)
        return bool(left) and left[-1].after is None and not self.in_production

    @property
    def retirements(self) -> tuple[str, ...]:
        """Those of this content, and any that has left nothing in production to compare with."""
        moves = [move for move in self.model.departures(self.number) if move.after is None]
        return tuple(dict.fromkeys(map(str, filter(None, [*moves, self.model.retirement]))))

    @cached_property
    def decisions(self) -> Decisions:
        def listed(action: str, *copies: Review) -> tuple[Decision, ...]:
            return tuple(
                Decision(
                    action=entry.action,  # type: ignore[arg-type]
                    entry=entry.number,
                    time=entry.time,
                    made_on=None if review is self else entry.reference,
                    reviewer=self._signed_by.get(entry.number, entry.actor),
                    key=signing.signer(entry.signature or ""),
                    reason=entry.reason,
                    check=entry.check,
                    groups=entry.groups,
                    evidence_digest=entry.evidence_digest if action == "withdraw" else None,
                    lapsed=self._lapsed(entry),
                )
                for review in (*copies, self)
                for entry in review.version.of(action)
            )

        return Decisions(
            author=author_of(self.version.registered),
            approvals_needed=self.policy.approvals,
            approved_by=tuple(self._signed_by[entry.number] for entry in self._approvals),
            approved_groups=self.approved_groups,
            approvals=listed("approve"),
            rejections=listed("reject", *self.copies),
            waivers=listed("waive"),
            withdrawals=listed("withdraw"),
        )

    @cached_property
    def _approvals(self) -> list[Entry]:
        """Each reviewer's latest, so that they can narrow what they approved before."""
        return list({self._person(entry): entry for entry in self._standing("approve")}.values())

    @cached_property
    def _groups_named(self) -> list[tuple[str, ...]]:
        """By each approval. One from pgsgate 0.1 stands for the groups that were validated."""
        return [
            self.verdict_for(None).covers if entry.groups is None else entry.groups
            for entry in self._approvals
        ]

    def _named_by(self, reviewers: int) -> tuple[str, ...]:
        each = self._groups_named
        groups = sorted({group for names in each for group in names})
        return tuple(g for g in groups if sum(named(g, names) for names in each) >= reviewers)

    @property
    def approved_groups(self) -> tuple[str, ...]:
        """Each group needs as many approvals as the policy asks for."""
        return self._named_by(self.policy.approvals)

    @property
    def awaits_promotion(self) -> bool:
        """For a version in production: whether it has been approved anew since it was released."""
        promotion = self.model.promotion
        if promotion is None or not self.in_production:
            return True
        return any(entry.number > promotion.number for entry in self._approvals)

    @cached_property
    def verdict(self) -> Verdict:
        """For the groups that are approved, or else released, or else partly approved."""
        if self.approved_groups and self.awaits_promotion:
            return self.verdict_for(self.approved_groups)
        return self.verdict_for(
            self.model.groups if self.in_production else self._named_by(1) or None
        )

    def verdict_for(self, groups: tuple[str, ...] | None) -> Verdict:
        verdict = decide(
            self.evidence,
            self.spec,
            self.policy,
            production_digest=self.model.digest(self.model.production),
            waivers=self.waivers,
            inherited=list(self.inherited.values()),
            groups=groups,
        )
        return with_required_bridges(verdict, self.bridges, self.policy.bridge, self.waivers)

    def gate_obstacles(self, verdict: Verdict | None = None) -> list[str]:
        if (verdict := verdict or self.verdict).passed:
            return []
        found = [
            f"{reason.summary} From the check {' '.join(reason.findings)}"
            for reason in blocking_reasons(verdict, self.evidence)
        ]
        return found or [f"The verdict is {verdict.status}."]

    def rejection_obstacles(self) -> list[str]:
        return [
            f"{found.reviewer} has rejected it"
            f"{f' as {found.made_on}' if found.made_on else ''}: {found.reason}"
            + (_HOW_TO_LIFT if found.entry in self.liftable else "")
            for found in self.decisions.standing_rejections
        ]

    def obstacles(self) -> list[str]:
        """Every reason why it may not be promoted now."""
        found, decisions = self.gate_obstacles() + self.rejection_obstacles(), self.decisions
        if self.policy.signed_registration and not decisions.author.key:
            found.append("The policy requires a signed registration: register it with --key.")
        if len(decisions.approved_by) < decisions.approvals_needed:
            lapsed = {a.reviewer: a.lapsed for a in decisions.approvals}
            has, needs = len(decisions.approved_by), decisions.approvals_needed
            found.append(
                f"The version needs {needs} approval{'s' * (needs > 1)}, and has {has or 'none'}."
                + "".join(f" The approval of {r} has lapsed: {w}." for r, w in lapsed.items() if w)
            )
        elif not found and not self.approved_groups:
            said = zip(decisions.approved_by, self._groups_named, strict=True)
            found.append(
                f"No ancestry group has the {decisions.approvals_needed} approvals that it needs."
                + "".join(f" {who} approved {', '.join(groups) or 'none'}." for who, groups in said)
            )
        return found

    def promotion_fault(self, promotion: Entry) -> str | None:
        """Why a promotion that has no obstacle is still not the one that was approved."""
        if not self.awaits_promotion:
            return "changes a release with no new approval"
        from_0_1 = promotion.groups is None and all(e.groups is None for e in self._approvals)
        if not from_0_1 and promotion.groups != self.approved_groups:
            return "covers other groups than were approved"
        return None

    @property
    def obstacles_left(self) -> tuple[str, ...]:
        """As results show them: a version in production has none, until it is approved anew."""
        return tuple(self.obstacles()) if self.awaits_promotion else ()
