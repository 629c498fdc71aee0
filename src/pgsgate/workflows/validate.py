"""Score a cohort, evaluate, record the evidence, and judge."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pgsgate.core.errors import InputError
from pgsgate.core.evidence import Evidence
from pgsgate.core.files import StrPath
from pgsgate.core.meta import MetaAnalysis
from pgsgate.core.outputs import protect_inputs
from pgsgate.core.record import Record
from pgsgate.core.verdict import Verdict
from pgsgate.external_validation.evidence import gather_evidence, require_same_trait_type
from pgsgate.external_validation.meta import pool_evidence
from pgsgate.external_validation.model_scores import Compute, score_models
from pgsgate.external_validation.open_cohort import Cohort, open_cohort
from pgsgate.gate.decide import decide
from pgsgate.gate.policy import Policy
from pgsgate.registry import signing
from pgsgate.registry.bundle import is_model_bundle, read_model_bundle, write_evidence_bundle
from pgsgate.registry.model_files import Version
from pgsgate.scoring.plan import Progress
from pgsgate.validators.artifact import check_table


class Validation(Record):
    reference: str
    verdict: Verdict  # from all of the version's evidence; for a bundle, from this cohort's
    evidence: Evidence
    evidence_digest: str
    pooled: MetaAnalysis | None = None  # where the version has been validated in several cohorts
    bundle: Path | None = None

    @property
    def passed(self) -> bool:
        return self.verdict.passed


def validate(
    version: StrPath,
    *,
    cohort: StrPath,
    key: StrPath | None = None,
    output: StrPath | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    registry: str | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Validate `NAME/V` on a cohort. The evidence is recorded whatever the verdict.

    In an enclave, `version` is a bundle from `export`. No registry is used, and the evidence goes
    to the file `output`, signed with `key`. A refusal by the gate is a result: see `.passed`.
    """
    compute = Compute(threads, scheduler, progress)
    if is_model_bundle(version) or Path(version).is_file():
        return _in_enclave(Path(version), cohort, key, output, compute)
    if key or output:
        raise InputError(
            f"--key and -o are for a model bundle, and there is no file {version}.",
            remedy="Check the path, or leave them out to record the evidence in the registry.",
        )
    # The cohort is read while MLflow is imported.
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(open_cohort, cohort, threads=threads)
        from pgsgate.workflows.project import open_registry

        opened = open_registry(registry)
        found = opened.load(str(version))
        policy = opened.policy(found.name)
        incumbent = None if found.in_production else opened.production(found.name)
    evidence = _evidence(found, incumbent, opening.result(), compute)
    opened.record_evidence(found, evidence, _alone(evidence, found, incumbent, policy))
    standing = opened.standing(found)
    several = len({each.cohort.name for each in standing.evidence}) > 1
    return Validation(
        reference=str(found),
        verdict=standing.verdict,
        evidence=evidence,
        evidence_digest=evidence.content_digest(),
        pooled=pool_evidence(standing.evidence) if several else None,
    )


def _in_enclave(
    path: Path, cohort: StrPath, key: StrPath | None, output: StrPath | None, compute: Compute
) -> Validation:
    bundle = read_model_bundle(path)
    if key is None or output is None:
        raise InputError(
            "The evidence for a bundle must be signed and written to a file.",
            remedy="Give --key KEY and -o FILE.",
            file=path,
        )
    signing.check_key(key)
    opened = open_cohort(cohort, threads=compute.threads)

    protect_inputs([output], [path, key, *opened.file.inputs, *opened.genotypes.inputs])
    evidence = _evidence(bundle.version, bundle.incumbent, opened, compute)
    write_evidence_bundle(output, bundle, evidence, key)
    return Validation(
        reference=str(bundle.version),
        verdict=_alone(evidence, bundle.version, bundle.incumbent, bundle.policy),
        evidence=evidence,
        evidence_digest=evidence.content_digest(),
        bundle=Path(output),
    )


def _evidence(
    version: Version, incumbent: Version | None, cohort: Cohort, compute: Compute
) -> Evidence:
    require_same_trait_type(version.model.spec, cohort)
    faults = {
        fault.code for table in version.model.weights.values() for fault in check_table(table)
    }
    return gather_evidence(
        *score_models(version.model, incumbent.model if incumbent else None, cohort, compute),
        model_digest=version.digest,
        incumbent_digest=_production_digest(version, incumbent),
        artifact_faults=tuple(sorted(faults)),
    )


def _production_digest(version: Version, incumbent: Version | None) -> str | None:
    production = version if version.in_production else incumbent
    return production.digest if production else None


def _alone(
    evidence: Evidence, version: Version, incumbent: Version | None, policy: Policy
) -> Verdict:
    """What this cohort says, whichever others the policy asks for."""
    return decide(
        [evidence],
        version.model.spec,
        policy.model_copy(update={"required_cohorts": ()}),
        production_digest=_production_digest(version, incumbent),
    )
