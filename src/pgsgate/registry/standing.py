"""A version's standing: today's, and that of its release, which its files carry."""

from collections.abc import Iterable

from pgsgate.evidence.document import Evidence
from pgsgate.evidence.profile import Profile
from pgsgate.gate.bridge import check_bridge, latest
from pgsgate.gate.decide import decide
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import Verdict
from pgsgate.prediction.standing import Caveat, Standing
from pgsgate.registry.trust.log import BadEntry, Entry, Log
from pgsgate.registry.trust.review import Review
from pgsgate.registry.versions import Registry

RELEASE_FILE = "release.json"  # beside the model's files, and under none of their digests
_MOST_PROFILED = 8  # validations, the latest


def standing_of(registry: Registry, reference: str) -> Standing:
    """Under today's policy, reviewers and evidence. They can add only a bridged platform."""
    log, registered = registry.find(reference)
    review, released = (
        registry.review(log, registered),
        standing_as_released(registry, log, registered),
    )
    verdict = review.verdict_for(released.groups) if review.in_production else review.verdict
    level_accepted = verdict.risk_level_validated
    if review.in_production:
        level_accepted = released.level_accepted and (level_accepted or released.groups is None)
    own = released.profiles or _profiles_today(review, released.groups)
    today = {
        "caveat": _caveat(review, verdict),
        "validated": () if verdict.status == "fail" else verdict.validated,
        "risk_level_validated": verdict.risk_level_validated,
        "level_accepted": level_accepted,
        "min_coverage": review.policy.coverage.least,
        "profiles": (*(own or ()), *_bridged_profiles(review)) or None,
    }
    return released.model_copy(update=today)


def _bridged_profiles(review: Review) -> list[Profile]:
    policy = review.policy.bridge
    passed = (one for one in latest(review.bridges) if check_bridge(one, policy).status == "pass")
    return [each.model_copy(update={"bridged": True}) for one in passed for each in one.profiles]


def _profiles_today(review: Review, groups: tuple[str, ...] | None) -> tuple[Profile, ...] | None:
    """For a version that was released without any, or not at all. No failed cohort's counts."""

    def fails(found: Evidence) -> bool:
        verdict = decide(
            [found],
            review.spec,
            review.policy,
            production_digest=found.incumbent_digest,
            waivers=review.waivers,
            groups=groups,
        )
        # A cohort in which the score works for some groups has sound genotypes.
        return verdict.status == "fail" and not verdict.passes_for

    return _profiles(found for found in review.evidence if found.profiles and not fails(found))


def _profiles(evidence: Iterable[Evidence]) -> tuple[Profile, ...] | None:
    distinct = list(dict.fromkeys(found.profiles for found in evidence if found.profiles))
    return sum(distinct[-_MOST_PROFILED:], ()) or None


def _caveat(review: Review, verdict: Verdict) -> Caveat | None:
    if review.in_production:
        return None if verdict.passed else "no longer passes the gate"
    if review.decisions.standing_rejections:
        return "rejected"
    if review.retired:
        return "retired"
    if not review.evidence:
        return "not validated"
    return None if verdict.passed else "failed" if verdict.status == "fail" else "inconclusive"


def standing_as_released(registry: Registry, log: Log, registered: Entry) -> Standing:
    """As on the day of its promotion. It follows from the log alone, with no trust files."""
    unreleased = Standing(reference=registered.reference, digest=registered.model_digest)
    promotion = log.model(registered).promotion
    if promotion is None or promotion.version != registered.version:
        return unreleased
    files = registry.files(promotion)
    try:
        verdict = Verdict.model_validate_json(files.get("verdict.json", b""))
        policy = Policy.model_validate_json(files.get("policy.json", b""))
    except ValueError:
        problem = "records a verdict or policy that is malformed, or comes from a newer pgsgate"
        raise BadEntry(promotion.number, problem) from None
    earlier = [entry for entry in log.version(registered).later if entry.number < promotion.number]
    withdrawn = {entry.evidence_digest for entry in earlier if entry.action == "withdraw"}
    behind = (e for e in earlier if e.action == "evidence" and e.evidence_digest not in withdrawn)
    released = {
        "profiles": _profiles(map(registry.read_evidence, behind)),
        "in_production": True,
        "groups": promotion.groups,
        "validated": verdict.validated,
        "risk_level_validated": verdict.risk_level_validated,
        # pgsgate 0.1 recorded no anchors, and its releases go on giving the risks that they gave.
        "level_accepted": verdict.risk_level_validated or promotion.groups is None,
        "min_coverage": policy.coverage.least,
    }
    return unreleased.model_copy(update=released)


def release_file(standing: Standing) -> bytes:
    return standing.model_dump_json(indent=2, exclude_none=True).encode()


def outdated_release_files(registry: Registry, log: Log, name: str) -> dict[str, Standing]:
    """By path in the store, what they should hold. MLflow's downloads include them."""
    model, outdated = log.models[name], {}
    for number, version in model.versions.items():
        if not version.of("promote"):
            continue
        path = f"{registry.run_of(version.registered).folder}/model/{RELEASE_FILE}"
        stored = registry.store.read_file(path)
        if stored is not None or number == model.production:
            right = standing_as_released(registry, log, version.registered)
            if stored is None or read_release_file(stored) != right:
                outdated[path] = right
    return outdated


def read_release_file(content: bytes) -> Standing | None:
    try:
        return Standing.model_validate_json(content)
    except ValueError:
        return None
