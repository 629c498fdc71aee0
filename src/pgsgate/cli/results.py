"""What several commands print: a verdict, an evaluation, and a version."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pgsgate.cli.terminal import say, show
from pgsgate.core.populations import spelled_out
from pgsgate.report import lineage, records, tables
from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import count, horizon, shown

if TYPE_CHECKING:
    from pgsgate.evidence.meta import MetaAnalysis
    from pgsgate.evidence.performance import Evaluation, Performance
    from pgsgate.evidence.prospective import TheoreticalAuroc
    from pgsgate.gate.verdict import Verdict
    from pgsgate.model.hazard import Hazard
    from pgsgate.registry.overview import VersionReport
    from pgsgate.report.standing import VersionStanding

TOO_FEW = "too few"


def render_status(verdict: Verdict, standing: VersionStanding, subject: str) -> None:
    if verdict.passed and standing.tone in ("fail", "past"):
        say(f"{standing.state.upper()}  {subject}, though it passes the gate", status=standing.tone)
    else:
        say(f"{verdict.status.upper()}  {subject}", status=verdict.status)


def render_standing(
    standing: VersionStanding, verdict: Verdict, *, most: int | None = None
) -> None:
    """With `most`, only so many reasons, and one finding for each of the first half of them."""
    say(standing.headline)
    listed = standing.reasons[:most]
    if listed:
        say("")
    for place, reason in enumerate(listed):
        say(f"- {reason.summary}")
        findings = reason.findings[:1] if most and place < most // 2 else ()
        say(*(f"  {finding}" for finding in findings))
    if more := len(standing.reasons) - len(listed):
        say(f"- And {more} more.")
    say(*(f"Likely cause: {cause}" for cause in verdict.likely_causes[: most and 1] if listed))
    if verdict.passed:
        say(f"Validated in: {spelled_out(verdict.validated) or 'no group'}")
        if verdict.not_validated:
            say(f"Not validated: {spelled_out(verdict.not_validated)}")
        if standing.tone == "waiting" and verdict.covers != verdict.validated:
            say(f"A release would cover: {spelled_out(verdict.covers)}")
    # The usual step ends the output, as "Next:".
    say(*(f"Also possible: {step}" for step in standing.steps[1:] if verdict.passes_for))


def render_checks(verdict: Verdict) -> None:
    say("")
    show(records.checks(verdict), sections=True)


def render_evaluation(evaluation: Evaluation, theory: TheoreticalAuroc | None, other: str) -> None:
    """`other` names the compared score."""
    whole = evaluation.overall
    show(tables.subgroups(evaluation, other))
    say(*tables.missing_figures(evaluation))
    show(tables.more_figures("everyone", whole, theory, other), tables.tails("everyone", whole))
    show(*tables.quintiles(whole))


def render_pooled(meta: MetaAnalysis, over: str) -> None:
    show(tables.pooled(meta, over))
    if not meta.figures:
        say(f"\nPooled over {over}: nothing, as no figure could be computed in two groups.")


def held_out_table(test: Mapping[str, Performance], trait_type: str) -> ReportTable | None:
    metric, effect = ("AUROC", "OR per SD") if trait_type == "binary" else ("r", "Effect per SD")
    rows = (
        {
            "Group": group,
            metric: shown(trait.r if trait else found.auroc) or TOO_FEW,
            effect: shown(trait.effect_per_sd if trait else found.or_per_sd_adjusted) or TOO_FEW,
        }
        for group, found in test.items()
        for trait in [found.quantitative]
    )
    return tabulate("Test set", rows)


def render_fitted(reference: str, notes: Sequence[str], used_ids: object) -> None:
    """How `train` and `calibrate` end."""
    say("")
    say(*notes, status="inconclusive")
    say("Calibration is not assessable in the people that the model was fitted to.")
    say(f"Those people's IDs are in {used_ids}: keep the file with the cohort.")
    say(f"Registered {reference}", status="pass")


def _rate_settings(hazard: Hazard) -> str:
    parts = [
        horizon(hazard),
        hazard.population and f"rates of {hazard.population}",
        hazard.effects and f"with {', '.join(sorted(hazard.effects))}",
        hazard.threshold and f"screening from {100 * hazard.threshold:g}%",
    ]
    return "; ".join(str(part) for part in parts if part)


def render_version(report: VersionReport) -> None:
    spec, decisions = report.spec, report.decisions
    say(f"{report.standing.state.upper()}  {report.reference}", status=report.standing.tone)
    render_standing(report.standing, report.verdict)
    render_checks(report.verdict)
    other = f"{report.name}/{report.production}" if report.production else "none"
    facts = {
        "Verdict": report.verdict.status,
        "Production": "this version" if report.in_production else other,
        "Released for": spelled_out(report.released_for or ())
        or "everybody" * report.in_production,
        "Model": ", ".join(filter(None, [report.summary, spec.build, f"for {spec.use}"])),
        "Trait": spec.trait,
        "Populations": spelled_out(spec.populations),
        "Risks": _rate_settings(spec.hazard) if spec.hazard else "",
        "Claims": ", ".join(f"{claim.metric} {claim.value:g}" for claim in spec.claims),
        "Allowed": ", ".join(spec.waived),
        "Digest": report.digest,
        "Same as": ", ".join(f"{report.name}/{number}" for number in report.same_as[-5:]),
        "Author": f"{decisions.author}, {report.registered}",
        # A release stands when its approvals lapse.
        "Approvals": f"{len(decisions.approved_by)} of {decisions.approvals_needed}"
        if report.obstacles or not report.in_production
        else "",
    }
    say("", *(f"{name:13}{value}" for name, value in facts.items() if value))
    say(*report.retirements, status="inconclusive")
    evidence = (
        {
            "Digest": stored.digest[:12],
            "Cohort": stored.evidence.cohort.name,
            "People": count(stored.evidence.evaluation.overall.n),
            "Made": stored.evidence.created,
            "Signed by": stored.signed_by,
            "Counts": "✗ no: withdrawn" if stored.withdrawn else "✓ yes",
        }
        for stored in report.evidence
    )
    show(lineage.combined_from(spec.combined_from))
    show(tabulate("Evidence", evidence), records.signatures(decisions))
