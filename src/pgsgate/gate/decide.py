"""From all of a version's evidence to one verdict. It fails closed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

from pgsgate.cohort.sketch import largest_overlap
from pgsgate.core.populations import UNLABELLED, group_key, named
from pgsgate.evidence.document import Evidence
from pgsgate.gate.ancestry import check_ancestry
from pgsgate.gate.calibration import check_observed_expected, check_quintiles, check_slope
from pgsgate.gate.causes import likely_causes
from pgsgate.gate.discrimination import check_claim, check_discrimination, check_size
from pgsgate.gate.groups import Group, gated_groups, is_outside, unlabelled_group
from pgsgate.gate.incumbent import check_incumbent
from pgsgate.gate.intervals import outcome
from pgsgate.gate.parts import check_parts, shows_signal
from pgsgate.gate.policy import Policy
from pgsgate.gate.prospective import (
    as_followed,
    check_ceiling,
    followed_checks,
    why_level_is_untested,
)
from pgsgate.gate.recalibration import as_internal, is_beyond_repair, ranks_well_in
from pgsgate.gate.soundness import (
    check_artifact,
    check_chromosomes,
    check_coverage,
    check_frequencies,
    check_independence,
)
from pgsgate.gate.verdict import CheckResult, Verdict
from pgsgate.model.spec import ModelSpec

# Below this many of the rarer class, a normal interval is too rough to fail a model on.
_FEWEST_TO_FAIL = 20


@dataclass(frozen=True)
class _CheckedEvidence:
    evidence: Evidence
    checks: list[CheckResult]
    accepted: list[str]  # the groups that passed, with waivers; empty unless it supports a release

    @property
    def validated(self) -> list[str]:
        """A waiver lets a release through. It does not validate the group that needed it."""
        waived = {check.group for check in self.checks if check.waived}
        return [group for group in self.accepted if group not in waived]


def decide(
    evidence: Sequence[Evidence],
    spec: ModelSpec,
    policy: Policy,
    *,
    production_digest: str | None = None,
    waivers: Collection[str] = (),
    groups: tuple[str, ...] | None = None,
    inherited: Sequence[Evidence] = (),
) -> Verdict:
    """Any failure blocks. A pass supersedes an inconclusive result, unless the policy needs it.

    For a release that covers only `groups`, each of them must pass, and no other group blocks.
    `inherited` evidence is of the same weights under another calibration, and can only fail them.
    """
    for_release = partial(_decide, evidence, inherited, spec, policy, production_digest, waivers)
    verdict = for_release(groups)
    if not any(c.group or c.check in ("incumbent", "evidence") for c in verdict.blocking):
        return verdict
    seen = {group for found in evidence for group in found.groups} - {UNLABELLED}
    return verdict.model_copy(update={"passes_for": _passing(seen, policy, for_release)})


def _passing(
    groups: set[str], policy: Policy, for_release: Callable[[tuple[str, ...]], Verdict]
) -> tuple[str, ...]:
    required = policy.required_ancestries
    alone = tuple(group for group in groups if for_release((group, *required)).passed)
    return for_release(alone).covers if alone else ()


def _decide(
    evidence: Sequence[Evidence],
    inherited: Sequence[Evidence],
    spec: ModelSpec,
    policy: Policy,
    production_digest: str | None,
    waivers: Collection[str],
    release: tuple[str, ...] | None,
) -> Verdict:
    judged = [_judge(one, spec, policy, production_digest, waivers, release) for one in evidence]
    supporting = [found for found in judged if found.accepted]
    accepted = tuple(group for found in supporting for group in found.accepted)
    passed = tuple(found.evidence.cohort.name for found in supporting)
    cohorts_owed = tuple(name for name in policy.required_cohorts if not named(name, passed))
    required = policy.required_ancestries
    groups_owed = tuple(name for name in (*required, *(release or ())) if not named(name, accepted))

    def weighed(check: CheckResult, source: Evidence) -> CheckResult:
        owed = named(check.cohort or "", cohorts_owed) or named(check.group or "", groups_owed)
        if not check.unmet or check.status == "fail" or owed or not supporting:
            return check.model_copy(update={"blocks": check.unmet})
        if any(_supersedes(found, check, source, policy) for found in supporting):
            return check
        message = f"{check.message} The evidence that passes is too weak to settle this."
        return check.model_copy(update={"blocks": True, "message": message})

    checks = [weighed(check, found.evidence) for found in judged for check in found.checks]
    failed = {(c.check, c.cohort, c.group) for c in checks if c.status == "fail"}
    checks += [
        check
        for found in inherited
        for check in inherited_failures(found, spec, policy, waivers, release)
        if (check.check, check.cohort, check.group) not in failed
    ]
    # A group outside the release is not validated if it would block one of its own.
    barred = tuple(c.group or "" for c in checks if c.blocks and is_outside(c.group, release))
    if "incumbent" in waivers:  # After promotion, nothing shows which groups needed the waiver.
        barred += tuple(group for group in accepted if is_outside(group, release))
    checks = [
        c.model_copy(update={"blocks": False}) if is_outside(c.group, release) else c
        for c in checks
    ]
    proven = {group for found in supporting for group in found.validated}
    validated = tuple(sorted(group for group in proven if not named(group, barred)))
    missing = [f"The policy requires a pass in the cohort {name}." for name in cohorts_owed]
    # A group that the release names needs no line of its own where a check already says why.
    told = [check.group for check in checks if check.blocks]
    untold = (g for g in groups_owed if named(g, required) or not (None in told or g in told))
    missing += _groups_missing(tuple(untold), required, release)
    missing += _counted_twice([found.evidence for found in supporting], policy)
    if not evidence:
        missing.append("There is no evidence. Run `pgsgate validate`.")
    elif not supporting and not any(check.blocks for check in checks):
        missing.append("No ancestry group has passed.")
    checks += [
        CheckResult(check="evidence", status="inconclusive", message=message, blocks=True)
        for message in missing
    ]

    blocking = {check.status for check in checks if check.blocks}
    seen = [*(g for found in evidence for g in found.groups), *spec.populations, *groups_owed]
    # A waiver validates no group. It is for letting a release through, so may leave only such.
    wanted = release or (*(validated or accepted), *required)
    covers = {group_key(group): group for group in accepted if named(group, wanted)}
    causes = (c for j in judged for c in likely_causes(j.evidence, j.checks, spec, policy))
    repairable = blocking and not any(
        c.blocks and is_beyond_repair(c) and not c.group for c in checks
    )
    ranked = (g for j in judged for g in ranks_well_in(j.evidence, j.checks) if repairable)
    return Verdict(
        status="fail" if "fail" in blocking else "inconclusive" if blocking else "pass",
        checks=tuple(dict.fromkeys(checks)),  # a cohort validated twice says the same twice
        validated=validated,
        not_validated=tuple(sorted({group for group in seen if not named(group, validated)})),
        covers=() if blocking else tuple(sorted(covers.values())),
        risk_level_validated=not blocking and any(_level_passed(j, release) for j in supporting),
        ranks_well_in=tuple(dict.fromkeys(ranked)),
        likely_causes=tuple(dict.fromkeys(causes)) if blocking else (),
        policy_digest=policy.content_digest(),
    )


def decide_alone(
    evidence: Evidence, spec: ModelSpec, policy: Policy, production_digest: str | None
) -> Verdict:
    """What one cohort says, whichever others the policy asks for."""
    alone = policy.model_copy(update={"required_cohorts": ()})
    return decide([evidence], spec, alone, production_digest=production_digest)


def inherited_failures(
    evidence: Evidence,
    spec: ModelSpec,
    policy: Policy,
    waivers: Collection[str] = (),
    release: tuple[str, ...] | None = None,
) -> list[CheckResult]:
    checks = _judge(evidence, spec, policy, evidence.incumbent_digest, waivers, release).checks
    where = "This was found in another version with the same weights."
    return [
        check.model_copy(update={"blocks": check.unmet, "message": f"{check.message} {where}"})
        for check in filter(is_beyond_repair, checks)
    ]


def _groups_missing(
    owed: tuple[str, ...], required: tuple[str, ...], release: tuple[str, ...] | None
) -> Iterator[str]:
    for name in owed:
        if named(name, required):
            yield f"The policy requires a pass in the group {name}."
        else:
            yield f"A release for {name} needs a pass in that group."
    for name in required:
        if release is not None and not named(name, release):
            yield f"The policy requires the release to cover the group {name}."


def _supersedes(
    passed: _CheckedEvidence, check: CheckResult, source: Evidence, policy: Policy
) -> bool:
    """Whether a pass settles an inconclusive check. Looking at fewer people settles no doubt."""
    found = passed.evidence
    if found is source or check.value is None or check.check == "ancestry":
        return True
    if check.check == "parts":
        return shows_signal(found.parts, source.parts, policy.parts)
    if check.group not in (None, *passed.accepted):
        return True  # Then that group is listed as not validated.
    fewer = (found.evaluation.overall.n or 0) < (source.evaluation.overall.n or 0)
    overlap = largest_overlap(found.cohort.fingerprints, source.cohort.fingerprints)
    return not (fewer and (overlap.large or found.cohort.name == source.cohort.name))


def _counted_twice(passed: Sequence[Evidence], policy: Policy) -> Iterator[str]:
    """A cohort file that was copied and renamed is no second cohort."""
    studies: dict[str, set[tuple[object, ...]]] = {name: set() for name in policy.required_cohorts}
    for name, found in product(studies, passed):
        if named(name, (found.cohort.name,)):
            figures = found.evaluation.overall
            studies[name].add((found.cohort.fingerprints[:1], figures.auroc, figures.quantitative))
    for one, other in combinations(studies, 2):
        if len(studies[one]) == 1 and studies[one] == studies[other]:
            yield f"The required cohorts {one} and {other} are the same people. Check their files."


def _level_passed(judged: _CheckedEvidence, release: tuple[str, ...] | None) -> bool:
    levels = [c for c in judged.checks if c.check == "observed-expected" and c.group]
    levels = [c for c in levels if c.group in judged.validated and not is_outside(c.group, release)]
    is_external = not judged.evidence.recalibrated
    return is_external and bool(levels) and all(check.status == "pass" for check in levels)


def _judge(
    evidence: Evidence,
    spec: ModelSpec,
    policy: Policy,
    production_digest: str | None,
    waivers: Collection[str],
    release: tuple[str, ...] | None,
) -> _CheckedEvidence:
    groups = gated_groups(evidence, spec, policy)
    fitted_on = evidence.recalibrated.fitted_before if evidence.recalibrated else spec.fitted_on
    checks = [
        check_artifact(evidence, spec),
        check_chromosomes(evidence),
        check_coverage(evidence.coverage, policy.coverage),
        check_frequencies(evidence, policy.frequencies),
        check_ancestry(evidence, policy.discrimination),
        check_independence(evidence.cohort.fingerprints, evidence.shared_people, fitted_on),
        *check_ceiling(spec),
    ]
    for group in groups:
        followed = followed_checks(group, evidence, spec, policy)
        found = (followed.get(c.check, c) for c in _group_checks(group, evidence, spec, policy))
        checks += [check.model_copy(update={"group": group.name}) for check in found]
    checks = [as_internal(check, evidence, policy) for check in checks]
    checks += _unlabelled_failure(evidence, spec, policy)
    checks += _ruled_out(groups, evidence, spec)
    main = groups[0] if groups else None
    checks.append(check_parts(evidence.parts, main, policy.parts))
    checks += _against_production(evidence, groups, production_digest, policy, release)
    covered = [group for group in groups if not is_outside(group.name, release)]
    if covered and covered[0] is not main and _short_of_claim(checks, main):
        # Leaving the largest group out must not leave the claim untested.
        main = replace(covered[0], largest=True)
        claims = _claims(main, evidence, spec, policy)
        checks += [check.model_copy(update={"group": main.name}) for check in claims]
    cohort = evidence.cohort.name
    checks = [
        c.model_copy(update={"cohort": cohort, "waived": c.unmet and c.check in waivers})
        for c in checks
    ]
    unmet = [check for check in checks if check.unmet]
    gated = [check for check in unmet if not is_outside(check.group, release)]
    if _short_of_claim(unmet, main) or any(c.group is None or c.status == "fail" for c in gated):
        return _CheckedEvidence(evidence, checks, [])
    doubted = {check.group for check in unmet}
    return _CheckedEvidence(
        evidence, checks, [group.name for group in groups if group.name not in doubted]
    )


def _short_of_claim(checks: list[CheckResult], main: Group | None) -> bool:
    """A small group's pass must not carry a model that falls short of its claim in the main one."""
    return any(c.unmet and c.check == "claim" and c.group == main.name for c in checks if main)


def _against_production(
    evidence: Evidence,
    groups: list[Group],
    production_digest: str | None,
    policy: Policy,
    release: tuple[str, ...] | None,
) -> list[CheckResult]:
    """One test over all groups. If it is not met, those outside the release are tested apart."""

    def among(some: list[Group], rival: str | None = production_digest) -> CheckResult:
        ranked = [replace(as_followed(g, evidence), largest=g is some[0]) for g in some]
        return check_incumbent(evidence, ranked, rival, policy)

    # Promotion settles nothing for a group that it leaves out: its comparison still stands.
    released = production_digest == evidence.model_digest
    rival = evidence.incumbent_digest if released else production_digest
    outside = [g for g in groups if is_outside(g.name, release)]
    if not (outside and among(groups, rival).unmet):
        return [among(groups)]
    covered = [group for group in groups if group not in outside]
    apart = [among([group], rival).model_copy(update={"group": group.name}) for group in outside]
    return [among(covered), *apart] if covered else apart


def _group_checks(
    group: Group, evidence: Evidence, spec: ModelSpec, policy: Policy
) -> Iterator[CheckResult]:
    size = check_size(group, policy.size)
    yield size
    if size.status != "pass" and _rarer_class(group) < _FEWEST_TO_FAIL:
        # Its own check, so that waiving Size alone cannot validate the group.
        yield outcome("discrimination", "inconclusive", "Too few people to judge.")
        return
    yield check_discrimination(as_followed(group, evidence), policy.discrimination)
    yield from _claims(group, evidence, spec, policy)
    if spec.use == "risk":
        yield check_slope(group, policy.calibration_slope)
        yield check_quintiles(group, policy.quintiles)
        if not why_level_is_untested(evidence, spec):
            yield check_observed_expected(group, policy.observed_expected)


def _claims(
    group: Group, evidence: Evidence, spec: ModelSpec, policy: Policy
) -> Iterator[CheckResult]:
    present = tuple(evidence.groups)
    for claim in spec.claims:
        has_group = claim.population is not None and named(claim.population, present)
        if named(group.name, (claim.population or "",)) or (
            group.largest and not has_group and _stands_in(claim.population, spec, present)
        ):
            yield check_claim(as_followed(group, evidence), claim, policy.claim)


def _unlabelled_failure(evidence: Evidence, spec: ModelSpec, policy: Policy) -> list[CheckResult]:
    """Being of any ancestry, they cannot pass a model. But a lost label must not hide a failure."""
    group = unlabelled_group(evidence, spec, policy)
    if group is None or _rarer_class(group) < _FEWEST_TO_FAIL:
        return []
    check = check_discrimination(as_followed(group, evidence), policy.discrimination)
    return [check.model_copy(update={"group": group.name})] if check.status == "fail" else []


def _stands_in(population: str | None, spec: ModelSpec, present: tuple[str, ...]) -> bool:
    """Whether the largest group answers for a claim whose own group is not in the cohort."""
    if population is None:
        return True
    # One such claim stands in, the first, and only if none can be tested where it was made.
    testable = any(c.population is None or named(c.population, present) for c in spec.claims)
    return not testable and population == spec.claims[0].population


def _rarer_class(group: Group) -> int:
    n, cases = group.performance.n or 0, group.performance.cases or 0
    return min(cases, n - cases) if group.binary else n


def _ruled_out(groups: list[Group], evidence: Evidence, spec: ModelSpec) -> Iterator[CheckResult]:
    if not groups:
        message = (
            f"The cohort has none of the model's populations ({', '.join(spec.populations)}). "
            f"The cohort's groups are {', '.join(evidence.groups)}."
        )
        yield outcome("size", "inconclusive", message)
    if not spec.claims:
        yield outcome("claim", "not assessable", "The model makes no claim.")
    if spec.use == "ranking":
        for check in ("calibration-slope", "quintiles", "observed-expected"):
            yield outcome(check, "not assessable", "The model is for ranking only.")
    elif why := why_level_is_untested(evidence, spec):
        yield outcome("observed-expected", "not assessable", why)
