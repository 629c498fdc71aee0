"""Tables of a score's performance, for the terminal, the page, the summary and the model card."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pgsgate.core.populations import legend
from pgsgate.report.layout import ReportTable, tabulate
from pgsgate.report.wording import count, number, shown

if TYPE_CHECKING:
    from pgsgate.evidence.document import Evidence
    from pgsgate.evidence.meta import MetaAnalysis
    from pgsgate.evidence.performance import Estimate, Evaluation, Performance, Quintile
    from pgsgate.evidence.prospective import Prospective, TheoreticalAuroc
    from pgsgate.report.dossier import CohortValidation, Dossier

_MOST_KEY_GROUPS = 6


def accuracy(figures: Performance) -> Estimate | None:
    """The AUROC, or the adjusted r."""
    return figures.quantitative.r_adjusted if figures.quantitative else figures.auroc


def slope(figures: Performance) -> Estimate | None:
    if figures.quantitative:
        return figures.quantitative.slope
    return figures.reset.calibration.slope if figures.reset else None


def labelled(found: Evaluation | Prospective) -> dict[str, Any]:
    """The figures of everyone, and then of each stratum."""
    groups = {"everyone": found.overall}
    if found.pc_adjusted:
        groups["everyone, PC-adjusted"] = found.pc_adjusted
    for name, strata in found.strata.items():
        groups |= {f"{name} {label}": figures for label, figures in strata.items()}
    return groups


def _size(figures: Performance, binary: bool) -> dict[str, str]:
    cases = count(figures.cases, figures.coarsened) if binary else ""
    return {"People": count(figures.n, figures.coarsened), "Cases": cases}


def measures(figures: Performance, name_of_r: str = "Adjusted r") -> dict[str, str]:
    trait, own = figures.quantitative, figures.calibration
    return {
        "AUROC": shown(figures.auroc),
        name_of_r: shown(trait.r_adjusted if trait else None),
        "OR per SD": shown(figures.or_per_sd_adjusted, ".2f"),
        "Effect per SD": shown(trait.effect_per_sd if trait else None, "#.3g"),
        "Calibration slope": shown(slope(figures), ".2f"),
        "O/E of the risks": shown(own.observed_over_expected if own else None, ".2f"),
    }


def at_a_glance(dossier: Dossier) -> ReportTable | None:
    def row(study: CohortValidation, group: str, figures: Performance) -> dict[str, str]:
        who = {
            "Cohort": study.title if len(dossier.studies) > 1 and group == study.main[0] else "",
            "Ancestry": study.label(group),
            "Validated": "✓ yes" if group in study.validated else "✗ no",
            **_size(figures, study.binary),
        }
        if followed := study.followed.get(group):
            return who | {
                "Harrell's C": shown(followed.harrell_c),
                "HR per SD": shown(followed.hazard_ratio_adjusted, ".2f"),
                "Calibration slope": shown(followed.calibration_factor, ".2f"),
            }
        return who | measures(figures) | {"O/E of the risks": ""}  # which the gate may not judge

    rows = (row(study, *group) for study in dossier.studies for group in study.groups.items())
    note = "Intervals are 95%. Effects per SD of the score are adjusted for any covariates."
    codes = dict.fromkeys(group for study in dossier.studies for group in study.groups)
    return tabulate("At a glance", rows, 3, f"{legend(codes)} {note}".strip())


def key_figures(evidence: Evidence) -> ReportTable | None:
    """Of the largest groups in one cohort, within 80 columns."""

    def row(group: str, figures: Performance) -> dict[str, str]:
        who = {"Group": group, **_size(figures, evidence.evaluation.trait_type == "binary")}
        if evidence.prospective:
            followed = evidence.followed(group)
            return who | {
                "Harrell's C": shown(followed.harrell_c),
                "Calibration slope": shown(followed.calibration_factor, ".2f"),
            }
        found = measures(figures)
        return who | {name: found[name] for name in ("AUROC", "Adjusted r", "Calibration slope")}

    groups = sorted(evidence.groups.items(), key=lambda group: -(group[1].n or 0))
    more = len(groups[_MOST_KEY_GROUPS:])
    largest = dict(groups[:_MOST_KEY_GROUPS])
    note = legend(largest) + f" And {more} smaller groups." * bool(more)
    return tabulate("Key figures", (row(*group) for group in largest.items()), note=note.strip())


def subgroups(evaluation: Evaluation, other: str = "production") -> ReportTable | None:
    """`other` names the score that this one was compared with."""

    def row(label: str, figures: Performance) -> dict[str, str]:
        trait, compared = figures.quantitative, figures.comparison
        return {
            "Group": label,
            **_size(figures, evaluation.trait_type == "binary"),
            "r": shown(trait.r if trait else None),
            **measures(figures, "Adjusted r" if evaluation.covariates else "r"),
            f"Gain over {other}": shown(compared.difference if compared else None),
        }

    rows = (row(*group) for group in labelled(evaluation).items())
    return tabulate("Subgroups", rows, note=f"Intervals are 95%. {method(evaluation)}".strip())


def method(evaluation: Evaluation) -> str:
    notes = []
    if evaluation.covariates:
        notes.append(f"Effects per SD are adjusted for {', '.join(evaluation.covariates)}.")
    if prevalence := evaluation.population_prevalence:
        notes.append(f"Risks are weighted to a prevalence of {prevalence:.2%}.")
    return " ".join(notes)


def details(study: CohortValidation) -> list[ReportTable | None]:
    """The tails and the other figures of the largest group."""
    (group, figures), evidence = study.main, study.evidence
    label, note = study.label(group), method(evidence.evaluation)
    return [tails(label, figures), more_figures(label, figures, evidence.potential, note=note)]


def tails(group: str, figures: Performance) -> ReportTable | None:
    rows = (
        {
            "Top": f"{tail.top_percent}%",
            "Against": "middle fifth" if tail.reference == "middle" else "bottom 5%",
            "Odds ratio": shown(tail.odds_ratio, ".2f"),
            "Relative risk": shown(tail.risk_ratio, ".2f"),
        }
        for tail in figures.tails
        if tail.odds_ratio
    )
    return tabulate(f"Tails of the score: {group}", rows, 2)


def more_figures(
    group: str,
    figures: Performance,
    theory: TheoreticalAuroc | None,
    other: str = "production",
    note: str = "",
) -> ReportTable | None:
    found = {}
    if figures.or_per_sd != figures.or_per_sd_adjusted:
        found["OR per SD, unadjusted"] = shown(figures.or_per_sd, ".2f")
    if compared := figures.comparison:
        found[f"{'r' if figures.quantitative else 'AUROC'} of {other}"] = shown(compared.other)
    if r2 := figures.r2:
        found["Nagelkerke R²"] = number(r2.nagelkerke)
        found["Nagelkerke R² over the covariates"] = number(r2.nagelkerke_incremental)
        found["Liability R²"] = number(r2.liability)
    if trait := figures.quantitative:
        found["R²"] = number(trait.r2)
        found["R² over the covariates"] = number(trait.r2_incremental)
        found["Spearman's r"] = number(trait.spearman)
    if reset := figures.reset:
        found["Intercept, reset so that O/E is 1"] = f"{reset.intercept:.3f}"
        found["logit(prevalence)"] = f"{reset.literal_intercept:.3f}"
        found["O/E with that intercept"] = f"{reset.literal_observed_over_expected:.2f}"
        found["Brier score after the reset"] = number(reset.calibration.brier)
    if own := figures.calibration:
        found["Predictions: O/E"] = shown(own.observed_over_expected, ".2f")
        found["Predictions: calibration slope"] = shown(own.slope, ".2f")
        found["Predictions: calibration intercept"] = shown(own.intercept, ".2f")
        found["Predictions: Brier score"] = number(own.brier)
        found["Predictions: scaled Brier score"] = number(own.scaled_brier)
    if theory:
        found["SD of the score, in log risk"] = number(theory.log_risk_sd, ".3g")
        found["AUROC that SD implies, if calibrated"] = number(theory.implied_auroc, ".3f")
        found["Highest AUROC at the heritability"] = number(theory.ceiling, ".3f")
    rows = ({"Figure": name, "Value": value} for name, value in found.items() if value)
    return tabulate(f"Other figures: {group}", rows, note=note)


def quintiles(figures: Performance) -> Iterator[ReportTable | None]:
    if reset := figures.reset:
        title = f"Quintiles of the score, as log odds × {reset.model_slope:.3g}, intercept reset"
        yield _quintiles(title, reset.calibration.quintiles, ".2%")
    if figures.calibration:
        yield _quintiles("Quintiles of the predicted risk", figures.calibration.quintiles, ".2%")
    if trait := figures.quantitative:
        yield _quintiles("Quintiles of the score, trait means", trait.quintiles, "#.4g")


def _quintiles(title: str, fifths: Sequence[Quintile], form: str) -> ReportTable | None:
    rows = (
        {
            "Fifth": f"{fifth.group} to {fifth.through}" if fifth.through else str(fifth.group),
            "People": count(fifth.n),
            "Cases": "" if fifth.cases is None else count(fifth.cases),
            "Predicted": number(fifth.predicted, form),
            "Observed": shown(fifth.observed, form),
            "O/E": shown(fifth.observed_over_expected, ".2f"),
        }
        for fifth in fifths
    )
    return tabulate(title, rows)


def missing_figures(found: Evaluation | Prospective) -> list[str]:
    """Why any figure is absent or rounded."""
    affected: dict[str, list[str]] = {}
    for label, figures in labelled(found).items():
        problems = list(figures.problems)
        if getattr(figures, "coarsened", False):
            problems.append("Rounded, so that subtraction gives no small count.")
        for problem in problems:
            affected.setdefault(problem, []).append(label)
    return [f"Note ({'; '.join(labels)}): {problem}" for problem, labels in affected.items()]


def pooled(meta: MetaAnalysis | None, over: str = "cohorts") -> ReportTable | None:
    if meta is None:
        return None
    rows = (
        {
            "Figure": found.figure,
            "Groups": f"{len(found.cohorts)} of {len(meta.cohorts)}",
            "Fixed effect": shown(found.pooled.fixed),
            "Random effects": shown(found.pooled.random),
            "I²": f"{found.pooled.i2:.0%}",
            "Heterogeneity p": f"{found.pooled.heterogeneity.p:.2g}",
        }
        for found in meta.figures
    )
    note = "I² is the share of the variation between groups that is more than chance."
    if meta.repeated:
        note += (
            f" Left out, as a later cohort has many of the same IDs: {', '.join(meta.repeated)}. "
            "If they are other people, give their IDs a prefix and validate again."
        )
    return tabulate(f"Pooled over {over}", rows, note=note)
