"""Tables of what happened: to the weights, the variants, the people and the version."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import SYMBOLS, count, moment, number, place_of, result_of, setting

if TYPE_CHECKING:
    from pgsgate.evidence.flow import FlowStep
    from pgsgate.gate.decisions import Decisions
    from pgsgate.gate.verdict import CheckResult, Verdict
    from pgsgate.model.changes import VersionChanges
    from pgsgate.report.dossier import CohortValidation, Dossier

_FATES = {
    "matched": "Matched",
    "swapped": "Matched, with the alleles swapped",
    "complemented": "Matched on the other strand",
    "complemented_swapped": "Matched on the other strand, swapped",
    "palindromic_by_strand": "Palindromic, resolved by strand",
    "palindromic_by_frequency": "Palindromic, resolved by frequency",
    "palindromic_kept": "Palindromic, taken as written",
    "palindromic_dropped": "Palindromic, and dropped",
    "absent": "Absent from the cohort",
    "allele_mismatch": "The cohort has other alleles",
    "ambiguous": "Several records fit",
    "collision": "Another row has the same variant",
    "no_calls": "Nobody has a call",
    "no_hit": "Does not lift over",
    "unmapped_earlier": "Lost in an earlier liftover",
}
_LARGEST_CHANGES, _SETTINGS, _SETTING_LENGTH = 5, 15, 60  # in a report; `diff` shows all
# Every recalibration changes these, and they would bury a change that somebody chose.
_FITTED = re.compile(
    r"\.recalibration\.(terms|baseline|slope|reference|distribution|mean_pcs)\b|^weights_from$"
)


def _fate(status: str) -> str:
    return _FATES.get(status, status.replace("_", " ").capitalize())


def variant_fates(study: CohortValidation) -> ReportTable | None:
    from pgsgate.evidence.coverage import rounded_down  # loads pydantic
    from pgsgate.validators.harmonization.result import SCORED  # loads pandas, unlike `show`

    coverage = study.evidence.coverage
    rows = (
        {
            "Component": name if len(coverage) > 1 else "",
            "Fate": _fate(status),
            "Scored": "✓ yes" if status in SCORED else "✗ no",
            "Rows": f"{rows:,}",
            "Share": f"{rows / found.rows:.1%}",
        }
        for name, found in coverage.items()
        for status, rows in sorted(
            found.statuses.items(), key=lambda s: (s[0] not in SCORED, -s[1])
        )
        if rows
    )
    causes = [cause for found in coverage.values() for cause in found.likely_causes]
    causes += [
        f"By their stated imputation quality, the scored rows hold {rounded_down(quality)} of "
        "their variance."
        for found in coverage.values()
        if (quality := found.imputation_quality) is not None
    ]
    return tabulate("The fate of the variants", rows, 3, " ".join(dict.fromkeys(causes)))


def heaviest_lost(study: CohortValidation) -> ReportTable | None:
    coverage = study.evidence.coverage
    rows = (
        {
            "Component": name if len(coverage) > 1 else "",
            "Variant": lost.variant,
            "Why": _fate(lost.status),
            "Line": str(lost.line or ""),
            "Of the variance": f"{lost.variance_share:.2%}",
        }
        for name, found in coverage.items()
        for lost in found.heaviest_lost
    )
    return tabulate("The heaviest variants lost", rows, 3)


def participant_flow(steps: Sequence[FlowStep]) -> ReportTable | None:
    rows = (
        {
            "Step": step.reason,
            "Left out": "" if step.excluded == 0 else count(step.excluded),
            "Remaining": count(step.remaining),
        }
        for step in steps
    )
    hidden = any(None in (step.excluded, step.remaining) for step in steps)
    note = "A small count is withheld, and so is any count that would give it away." * hidden
    return tabulate("Participant flow", rows, note=note)


def changes(found: VersionChanges | None, *, brief: bool = True) -> list[ReportTable | None]:
    """The changes of weights and of settings. Only the first few of each, if `brief`."""
    if found is None:
        return []
    components = () if found.same_content else found.weights
    several = len(components) > 1
    totals = (
        {
            "Component": weights.component * several,
            "Change": kind.capitalize(),
            "Variants": f"{getattr(weights, kind):,}",
        }
        for weights in components
        for kind in ("added", "removed", "reweighted", "swapped", "unchanged")
    )
    notes = [
        f"{count:,} variants{f' of {weights.component}' * several} have a new {what}."
        for weights in components
        for count, what in (
            (weights.new_frequency, "allele frequency"),
            (weights.new_indel_type, "indel_type, which tells an insertion from a deletion"),
        )
        if count
    ]
    if any(weights.paired_by == "rsid" for weights in components):
        notes.append("Variants are paired by rsID.")
    if found.tables:
        notes.append(f"Other tables that differ: {', '.join(found.tables)}.")
    old, new = ("In production", "This version") if brief else (found.old, found.new)
    largest = (
        {
            "Component": weights.component * several,
            "Variant": variant.variant,
            "Effect allele": variant.effect_allele,
            old: number(variant.old, ".4g") or "absent",
            new: number(variant.new, ".4g") or "absent",
        }
        for weights in components
        for variant in weights.largest[: _LARGEST_CHANGES if brief else None]
    )
    chosen = [change for change in found.settings if not _FITTED.search(change.setting)]
    listed, length = (chosen[:_SETTINGS], _SETTING_LENGTH) if brief else (list(found.settings), 0)
    settings = (
        {
            "Setting": change.setting,
            old: setting(change.old, length),
            new: setting(change.new, length),
        }
        for change in listed
    )
    more = len(found.settings) - len(listed)
    rest = f"{more} more settings or fitted coefficients differ: see pgsgate diff." * bool(more)
    return [
        tabulate("The weights", totals, 2, " ".join([*notes, rest * (not listed)]).strip()),
        tabulate("The largest changes of weight", largest, 3),
        tabulate("Settings", settings, 3, rest),
    ]


def checks(verdict: Verdict, *, symbols: bool = False) -> ReportTable | None:
    def row(check: CheckResult) -> dict[str, str]:
        # A qualifier goes with the finding, or one long result would narrow every row.
        status, _, qualifier = result_of(check).partition(", ")
        symbol = SYMBOLS["waived" if check.waived else status]
        return {
            "Where": place_of(check) or "The policy",
            "Check": check.check,
            "Result": f"{symbol} {status}" if symbols else status,
            "Found": f"{qualifier.capitalize()}. {check.message}" if qualifier else check.message,
            "Threshold": check.threshold,
        }

    return tabulate("", map(row, verdict.checks), 5)


def signatures(decisions: Decisions | None) -> ReportTable | None:
    rows = (
        {
            "Decision": str(act),
            "Reviewer": act.reviewer,
            "Signed": moment(act.time),
            "Reason": act.reason,
            "Counts": f"✗ no: {act.lapsed}" if act.lapsed else "✓ yes",
        }
        for act in (decisions.in_order() if decisions else ())
    )
    return tabulate("Signed decisions", rows, 5)


def digests(dossier: Dossier) -> Iterator[tuple[str, str]]:
    yield f"Model {dossier.reference}", dossier.digest
    if dossier.production_digest and not dossier.in_production:
        yield f"In production: {dossier.production}", dossier.production_digest
    yield "Policy", dossier.verdict.policy_digest
    for digest, found in dossier.recorded.items():
        kind = "Withdrawn evidence" if digest in dossier.withdrawn else "Evidence"
        made = f"{moment(found.created)}, pgsgate {found.tool_version}"
        yield f"{kind} from {found.cohort.name} ({found.cohort.build}), {made}", digest
    chains = (c.chain_digest for found in dossier.evidence for c in found.coverage.values())
    for chain in dict.fromkeys(filter(None, chains)):
        yield "Liftover chain", chain
