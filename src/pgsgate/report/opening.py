"""What every report says after the standing: who is covered, for what, and within what limits."""

from collections.abc import Iterable, Iterator

from pgsgate.core.populations import EVERYONE, UNLABELLED, named, spelled_out
from pgsgate.report.dossier import CohortValidation, Dossier
from pgsgate.report.wording import count, horizon, would_change
from pgsgate.risk.anchor import unanchored_risks


def reasons_title(dossier: Dossier) -> str:
    if dossier.archived:
        return "What the gate found"
    if dossier.standing.state == "passed for some groups":
        return "What blocks a wider release"
    return "What the gate finds today" if dossier.in_production else "What blocks the release"


def lists(dossier: Dossier) -> dict[str, list[str]]:
    """Those that follow the standing, by title."""
    found = {
        "Who is covered": [] if dossier.archived else list(coverage(dossier)),
        "Sign-off": [] if dossier.archived else list(sign_off(dossier)),
        "Limits of the evidence": [*cautions(dossier), *extent(dossier)],
        "Drift in batches": dossier.drifts,
    }
    return {title: sentences for title, sentences in found.items() if sentences}


def sign_off(dossier: Dossier) -> Iterator[str]:
    if not (decisions := dossier.decisions):
        return
    for approval in {found.reviewer: found for found in decisions.approvals}.values():
        lapsed = f" It no longer counts, as {approval.lapsed}." if approval.lapsed else ""
        if lapsed and dossier.in_production:
            lapsed = f" The release stands, but a new one needs a new approval: {approval.lapsed}."
        yield f"Approved by {approval.reviewer} on {approval.time[:10]}.{lapsed}"
    if dossier.standing.state == "awaiting approval":
        yield from dossier.obstacles
    yield from dossier.retirements


def extent(dossier: Dossier) -> Iterator[str]:
    people = {s.evidence.cohort.name: s.evidence.evaluation.overall for s in dossier.studies[::-1]}
    sizes = (f"{name} ({count(n.n, n.coarsened)} people)" for name, n in reversed(people.items()))
    if people:
        yield (
            f"Tested in {', '.join(sizes)}. The evidence says nothing of other ancestries, ages "
            "or settings."
        )


def coverage(dossier: Dossier) -> Iterator[str]:
    """Who gets results, or would from a release, and who does not."""
    verdict, live = dossier.verdict, dossier.production_groups
    offered = verdict.covers or verdict.passes_for
    if dossier.in_production and live is None:
        yield "Covered: everybody, as this release names no groups. A new approval names them."
        return
    covered = live if dossier.in_production and live else offered
    if not covered:
        return
    if not dossier.in_production and dossier.standing.tone in ("fail", "past"):
        yield "Nobody: this version is not in production."
        return
    yield f"Covered{'' if dossier.in_production else ' once released'}: {spelled_out(covered)}."
    seen = (*verdict.validated, *verdict.not_validated, EVERYONE)
    others = (g for g in dict.fromkeys(seen) if g != UNLABELLED and not named(g, covered))
    listed = spelled_out(tuple(sorted(others)))
    yield (
        f"Not covered: {f'{listed}, and any other' if listed else 'any other'} group. They get a "
        "score and a reason, and no risk, odds ratio or result."
    )
    if lost := tuple(group for group in live or () if not named(group, covered)):
        yield f"{dossier.production} covers {spelled_out(lost)}, who would no longer get results."
    more = tuple(group for group in verdict.validated if not named(group, (*covered, EVERYONE)))
    if more and not verdict.passes_for:
        yield f"Validated too: {spelled_out(more)}. An approval and a promotion can add them."


def intended_use(dossier: Dossier) -> str:
    spec = dossier.spec
    if spec.use == "ranking":
        return "Ranking people only; never an absolute risk"
    if spec.trait_type == "quantitative" or not all(study.binary for study in dossier.studies):
        return "Predicting the trait"
    if spec.hazard:
        return "Absolute risk over time, and relative risk"
    return "Absolute and relative risk" if gives_absolute_risks(dossier) else "Relative risk"


def gives_absolute_risks(dossier: Dossier) -> bool:
    spec, from_0_1 = dossier.spec, dossier.in_production and dossier.production_groups is None
    anchored = spec.anchored or dossier.verdict.risk_level_validated or from_0_1
    return spec.hazard is not None or (spec.gives_risks and anchored)


def facts(dossier: Dossier) -> dict[str, str]:
    spec = dossier.spec
    claims = (
        f"{'AUROC' if claim.metric == 'auroc' else 'r'} {claim.value:g}"
        + (f" in {claim.population}" if claim.population else "")
        for claim in spec.claims
    )
    fits = [fit for component in spec.components if (fit := component.recalibration)]
    sexes = (f"{fit.only_sex.capitalize()} only" for fit in fits if fit.only_sex)
    return {
        "Trait": spec.trait or "Not stated",
        "Intended use": intended_use(dossier),
        "Author's target groups": spelled_out(spec.populations) or "Not stated",
        "Sex": _listed(sexes) or "Not restricted",
        "Target age": _target_age(dossier) or "None",
        "Threshold": _listed(_thresholds(dossier)) or "None",
        "Model": f"{dossier.variants:,} variants" + (f" on {spec.build}" if spec.build else ""),
        "Author's claim": "; ".join(claims) or "None",
        "Lineage": _lineage(dossier),
        "Platform": _listed(_platforms(dossier)) or "Not tested on any",
    }


def _listed(phrases: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(phrases))


def _target_age(dossier: Dossier) -> str:
    fits = (component.recalibration for component in dossier.spec.components)
    ages = [f"{fit.target_age:g}" for fit in fits if fit and fit.target_age is not None]
    return _listed([*ages, *([f"Risk {horizon(h)}"] if (h := dossier.spec.hazard) else [])])


def _thresholds(dossier: Dossier) -> Iterator[str]:
    spec = dossier.spec
    for fit in (component.recalibration for component in spec.components):
        if fit and fit.link == "logit" and spec.use == "risk":
            yield f"“Increased” above an odds ratio of {fit.increased_above:g}"
    if spec.hazard and spec.hazard.threshold:
        yield f"Screening from a risk of {100 * spec.hazard.threshold:g}%"


def _lineage(dossier: Dossier) -> str:
    spec = dossier.spec
    made = "Fitted to a cohort" if spec.fitted_on else "Registered"
    if spec.weights_from:
        made = f"Calibrated from {dossier.calibrated_from or f'model {spec.weights_from[:12]}'}"
    elif spec.combined_from:
        made = f"Combined from {len(spec.combined_from)} scores"
    elif spec.from_gwas:
        made = "Trained from summary statistics"
    return f"{made} by {dossier.decisions.author.name}" if dossier.decisions else made


def _platforms(dossier: Dossier) -> Iterator[str]:
    for found in dossier.evidence:
        imputed = any(each.imputation_quality is not None for each in found.coverage.values())
        kind = "Imputed genotypes" if imputed else "Genotypes"
        yield f"{kind} of {found.cohort.name}, on {found.cohort.build}"
    for bridge, check in dossier.bridge_checks:
        yield f"{bridge.candidate} is {'not ' * check.unmet}bridged"


def cautions(dossier: Dossier) -> Iterator[str]:
    """What a pass does not cover, and anything that a reviewer could otherwise overlook."""
    verdict, spec = dossier.verdict, dossier.spec
    if dossier.decisions is None:
        yield "Made in an enclave from this cohort alone. The registry may hold other evidence."
    for _, check in dossier.bridge_checks:
        if check.unmet:
            yield f"A platform is not bridged. {check.message}"
    if dossier.waived:
        yield f"Not met, and waived by a reviewer: {', '.join(dossier.waived)}."
    if decisions := dossier.decisions:
        for signed in decisions.waivers:
            if not signed.lapsed:
                yield f"{signed.reviewer} waived {signed.check}: “{signed.reason}”"
    if spec.waived:
        yield f"Faults in the weight file that its author waived: {', '.join(spec.waived)}."
    if dossier.withdrawn:
        yield f"Validations withdrawn, and not counted here: {len(dossier.withdrawn)}."
    if verdict.passed and verdict.not_validated:
        yield f"Not validated in: {spelled_out(verdict.not_validated)}."
    for study in dossier.studies:
        yield from (f"{study.title}: {note}" for note in study.evidence.cohort.notes)
        if how := study.evidence.recalibrated:
            yield (
                f"{study.title}: this version was recalibrated here, from {how.source}. "
                f"Discrimination is external evidence. Calibration is internal: cross-fitted in "
                f"{how.folds} folds."
            )
    binary = any(study.binary for study in dossier.studies)
    if binary and spec.gives_risks and not gives_absolute_risks(dossier):
        yield (
            "The model gives no absolute risk: it was not fitted to a stated prevalence or target "
            "population, and observed over expected has not passed in one."
        )
    elif binary and gives_absolute_risks(dossier) and not verdict.risk_level_validated:
        yield (
            "The level of the model's absolute risks is unvalidated: observed over expected has "
            "not passed in a cohort that stands for the people who will get the results."
        )
        yield from filter(None, [unanchored_risks("It", spec)])


def against_production(dossier: Dossier) -> str:
    if dossier.archived:
        return f"On that day, {dossier.production or 'no version'} was in production."
    if dossier.in_production:
        return "This version is in production."
    if dossier.production is None:
        return "Nothing is in production to compare this version with."
    if dossier.production_digest == dossier.digest:
        return f"This version has the same content as {dossier.production}, which is in production."
    return f"This version would replace {dossier.production}."


def compared(dossier: Dossier) -> list[CohortValidation]:
    """The validations that were made against what is in production now."""
    current = dossier.production_digest
    if current in (None, dossier.digest):
        return []
    return [study for study in dossier.studies if study.evidence.incumbent_digest == current]


def people_affected(dossier: Dossier) -> Iterator[str]:
    studies = compared(dossier)
    if not studies and dossier.production_digest not in (None, dossier.digest):
        yield "No validation has compared the two yet."
    for study in studies:
        if changes := study.evidence.changes:
            yield f"In {study.title}, {would_change(changes)}"


def not_validated(dossier: Dossier) -> dict[str, str]:
    """The groups that the verdict leaves out, and why. Those with one reason go together."""
    groups: dict[str, list[str]] = {}
    for group in dossier.verdict.not_validated:
        if not named(group, dossier.verdict.passes_for):
            groups.setdefault(_why_not(dossier, group), []).append(group)
    return {spelled_out(tuple(names)): why for why, names in groups.items()}


def _why_not(dossier: Dossier, group: str) -> str:
    if group == UNLABELLED:
        return "People with no ancestry label may be of any ancestry."
    own = [check for check in dossier.verdict.checks if named(check.group or "", (group,))]
    several = len({found.cohort.name for found in dossier.evidence}) > 1
    unmet = (
        f"{check.check}{f' in {check.cohort}' if several else ''}: {check.message}"
        for check in own
        if check.status in ("fail", "inconclusive")
    )
    if why := " ".join(dict.fromkeys(unmet)):
        return why
    if own:
        return "The group's own checks pass, but another check in its cohort does not."
    if any(named(group, tuple(study.groups)) for study in dossier.studies):
        return "The model is not meant for this group, which is reported and not judged."
    return "No cohort has this group."
