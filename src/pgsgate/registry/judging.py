"""From a version and a cohort to its evidence, and that cohort's verdict."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from pgsgate.cohort.cohort import Cohort
from pgsgate.evidence.document import Evidence
from pgsgate.external_validation.evidence import gather_evidence
from pgsgate.external_validation.judged import judged
from pgsgate.gate.decide import decide_alone
from pgsgate.gate.policy import Policy
from pgsgate.gate.verdict import Verdict
from pgsgate.model.changes import VersionChanges
from pgsgate.prediction.apply import apply_models, require_same_trait_type
from pgsgate.prediction.pc_fit import require_fitting_pcs
from pgsgate.privacy.profiling import profiles_of
from pgsgate.registry.dossier import changes_from
from pgsgate.registry.earlier import earlier_evidence
from pgsgate.registry.model_files import Version
from pgsgate.registry.versions import Registry
from pgsgate.validators.artifact.inspection import check_table


@dataclass(frozen=True, eq=False)
class Judgement:
    version: Version
    evidence: Evidence
    verdict: Verdict  # from this cohort alone
    changes: VersionChanges | None  # from the version in production


def artifact_faults(version: Version) -> tuple[str, ...]:
    tables = version.model.weights.values()
    return tuple(sorted({fault.code for table in tables for fault in check_table(table)}))


def judge(
    version: Version,
    incumbent: Version | None,
    faults: tuple[str, ...],
    cohort: Cohort,
    policy: Policy,
    registry: Registry | None = None,
) -> Judgement:
    require_same_trait_type(str(version), version.model, cohort)
    # Beside scoring, which leaves the interpreter idle and imports next to nothing.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(prepare_to_record, registry)
        changes = pool.submit(changes_from, incumbent, version)
        models, least = [v.model for v in (version, incumbent) if v], policy.coverage.least
        scored = apply_models(models, cohort, min_coverage=least, parts=1, calls="sample")
        people = judged(scored, least)
        del scored  # where somebody was left out, it is a second copy of everybody else
    require_fitting_pcs(people.candidate)
    production = version if version.in_production else incumbent
    rival = production.digest if production else None
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:  # a core for each of the two
        profiles = pool.submit(profiles_of, people.candidate, cohort.settings.name)
        evidence = gather_evidence(
            people,
            model_digest=version.digest,
            incumbent_digest=rival,
            artifact_faults=faults,
            earlier=earlier_evidence(registry, version.name) if registry else None,
        )
    evidence = evidence.model_copy(update={"profiles": profiles.result() or None})
    verdict = decide_alone(evidence, version.model.spec, policy, rival)
    return Judgement(version, evidence, verdict, changes.result())


def prepare_to_record(registry: Registry | None) -> None:
    """Load what recording will need. An error here is met again there."""
    if registry:
        registry.store.connect()
    from pgsgate.report.page import template

    template()
