"""Score a cohort, evaluate, record the evidence, and judge."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from pgsgate.cohort.opening import open_cohort, read_cohort, with_panel
from pgsgate.cohort.panel_steps import left_out_notes
from pgsgate.cohort.settings import CohortSource
from pgsgate.core.errors import InputError, require
from pgsgate.core.notebook import framed
from pgsgate.core.record import InMemory, Record
from pgsgate.core.traits import Sex
from pgsgate.evidence.document import Evidence
from pgsgate.evidence.meta import MetaAnalysis
from pgsgate.gate.verdict import Verdict
from pgsgate.io.destination import Destination, destination
from pgsgate.io.files import StrPath
from pgsgate.parallel.workers import Compute, Progress
from pgsgate.registry.bundle import (
    EVIDENCE_BUNDLE,
    is_model_bundle,
    read_model_bundle,
    write_evidence_bundle,
)
from pgsgate.registry.dossier import Overtaken, from_bundle, incumbent_of, record_with_page
from pgsgate.registry.judging import artifact_faults, judge
from pgsgate.registry.location import open_registry
from pgsgate.registry.trust import signing
from pgsgate.report.dossier import Dossier
from pgsgate.report.output import report_file, save, write
from pgsgate.report.standing import VersionStanding


class Validation(Record):
    reference: str
    verdict: Verdict  # from all of the version's evidence; for a bundle, from this cohort's
    standing: VersionStanding
    evidence: Evidence
    evidence_digest: str
    pooled: MetaAnalysis | None = None  # where the version has been validated in several cohorts
    bundle: Path | None = None
    report: Path | None = None
    # With `recalibrate`, `reference` is the new version, unless the weights were beyond repair.
    used_ids: Path | None = None
    notes: tuple[str, ...] = ()  # on the recalibration, and on whom a panel left out
    recalibrate_with: str | None = None  # the command, where the score's scale blocks it
    page: InMemory[str]  # the reviewer's page, as HTML

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    def _repr_html_(self) -> str:
        return framed(self.page)


def validate(
    version: StrPath,
    *,
    cohort: CohortSource,
    recalibrate: bool = False,
    target_age: float | None = None,
    increased_above: float | None = None,
    sex: Sex | None = None,
    used_ids: StrPath | None = None,
    report: StrPath | None = None,
    key: StrPath | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    registry: str | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Validate `NAME/V` on a cohort. The evidence is recorded whatever the verdict.

    The reviewer's page is stored with the evidence, and also written to the file `report`.
    In an enclave, `version` is a bundle from `export`. No registry is used, and the evidence goes
    to the file `output`, signed with `key`. A refusal by the gate is a result: see `.passed`.

    With `recalibrate`, the score is recalibrated along this cohort's PCs and registered as the
    next version, which gets the evidence. `key` then signs it as its author's, and `target_age`,
    `increased_above`, `sex` and `used_ids` are as for `calibrate`.
    """
    compute = Compute(threads, scheduler, progress)
    _, report = report_file(report, "page", overwrite)
    is_bundle, fitted = is_model_bundle(version) or Path(version).is_file(), None
    fitting = (target_age, increased_above, sex, used_ids)
    problem = "--target-age, --increased-above, --sex and --used-ids are for a recalibration."
    require(recalibrate or fitting == (None,) * 4, problem, "Add --recalibrate, or leave them out.")
    problem = "--recalibrate registers a version, and a bundle comes with no registry."
    remedy = "Register the weights inside the enclave, and recalibrate that version."
    require(not (recalibrate and is_bundle), problem, remedy)
    if is_bundle:
        output = destination(output, EVIDENCE_BUNDLE, overwrite, [report])
        evidence, dossier, page = _in_enclave(Path(version), cohort, key, output, compute)
    elif output or (key and not recalibrate):
        raise InputError(
            f"--key and -o are for a model bundle, and there is no file {version}.",
            remedy="Check the path, or leave them out to record the evidence in the registry.",
        )
    else:
        with ThreadPoolExecutor(1) as pool:
            opening = pool.submit(read_cohort, cohort, compute)
            opened = open_registry(registry)
            found = opened.load(str(version))
            faults = () if recalibrate else artifact_faults(found)
            if not (recalibrate or opening.done()):
                opened.store.prepare()  # on the core that a biobank's phenotypes leave idle
        people = with_panel(opening.result(), found.model, refit=recalibrate)
        if recalibrate:
            from pgsgate.registry.fitted import USED_IDS
            from pgsgate.registry.recalibration import recalibrate_and_judge
            from pgsgate.training.settings import for_calibration

            settings = for_calibration(target_age, increased_above, sex)
            used_ids = destination(used_ids, USED_IDS, overwrite, [*people.inputs, key, report])
        for last_try in (False, True):
            if recalibrate:
                fitted = recalibrate_and_judge(opened, found, people, settings, key, used_ids)
                done = fitted.judgement
            else:
                incumbent, policy = incumbent_of(opened, found), opened.policy(found.name)
                done = judge(found, incumbent, faults, people, policy, opened)
            evidence = done.evidence
            try:
                dossier, page = record_with_page(
                    opened, done.version, evidence, done.verdict, done.changes
                )
                break
            except Overtaken:  # The next try sees the other validation, and so has noise.
                if last_try:
                    raise
    if report:
        save(page, report)
    named = shlex.quote(os.fspath(cohort)) if isinstance(cohort, str | os.PathLike) else "FILE"
    here = replace(dossier, cohort_file=named)
    command = here.recalibration_command
    return Validation(
        reference=dossier.reference,
        verdict=dossier.verdict,
        standing=here.standing,
        evidence=evidence,
        evidence_digest=evidence.content_digest(),
        pooled=dossier.pooled,
        bundle=Path(output) if output else None,
        report=Path(report) if report else None,
        used_ids=fitted.used_ids if fitted else None,
        notes=(*(fitted.notes if fitted else ()), *left_out_notes(evidence.cohort.flow)),
        recalibrate_with=command if dossier.verdict.ranks_well_in and not is_bundle else None,
        page=page,
    )


def _in_enclave(
    path: Path,
    cohort: CohortSource,
    key: StrPath | None,
    output: Destination | None,
    compute: Compute,
) -> tuple[Evidence, Dossier, str]:
    bundle = read_model_bundle(path)
    if key is None or output is None:
        raise InputError(
            "The evidence for a bundle must be signed and written to a file.",
            remedy="Give --key KEY and -o FILE.",
            file=path,
        )
    signing.check_key(key)
    found = bundle.version
    people = open_cohort(cohort, compute, model=found.model)
    destination(output, output.kind, output.overwrite, [path, key, *people.inputs])
    done = judge(found, bundle.incumbent, artifact_faults(found), people, bundle.policy)
    write_evidence_bundle(output, bundle, done.evidence, key)
    dossier = from_bundle(bundle, done.evidence, done.verdict, done.changes)
    return done.evidence, dossier, write(dossier, "page", None)
