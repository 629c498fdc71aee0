"""The statistics, for scores made anywhere."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.files import StrPath
from pgsgate.core.flow import FlowStep
from pgsgate.core.meta import MetaAnalysis
from pgsgate.core.model import TraitType
from pgsgate.core.performance import Evaluation
from pgsgate.core.record import Record
from pgsgate.external_validation.cohort_file import OutcomeCoding
from pgsgate.external_validation.evaluation import evaluate_scores
from pgsgate.external_validation.meta import pool
from pgsgate.external_validation.sample import is_constant
from pgsgate.external_validation.score_table import Columns, ScoreTable, read_score_table

Names = str | Sequence[str]


class Evaluated(Record):
    """Exact figures, small counts included: this is for whoever holds the table."""

    table: Path
    score: str
    compared_with: str | None = None
    flow: tuple[FlowStep, ...]
    evaluation: Evaluation
    meta_analysis: dict[str, MetaAnalysis] = {}  # by the column whose strata were pooled


def evaluate(
    table: StrPath,
    *,
    score: str,
    outcome: str,
    risk: str | None = None,
    compare: str | None = None,
    covariates: Names = (),
    factors: Names = (),
    pcs: Names = (),
    by: Names = (),
    meta: Names = (),
    slope: float = 1.0,
    prevalence: float | None = None,
    trait_type: TraitType | None = None,
    case: str | None = None,
    control: str | None = None,
    missing: Names | None = None,
    age: str = "age",
    id: str | None = None,
    threads: int | None = None,
) -> Evaluated:
    """Evaluate the column `score` of a table against its column `outcome`.

    `risk` is a column of predicted probabilities, and `compare` another score. `covariates` are
    numbers and `factors` categories to adjust for; `pcs` also give figures for the PC-adjusted
    score. `by` names columns of groups, or "decade" (of `age`); the groups of those in `meta` are
    also pooled, as separate cohorts. `slope` is the log odds per unit of score, and `prevalence`
    the population's, for a case-control sample. `case`, `control` and `missing` state codes.
    """
    pooled = _names(meta)
    columns = Columns(
        score=score,
        outcome=outcome,
        risk=risk,
        compare=compare,
        covariates=_names(covariates),
        factors=_names(factors),
        pcs=_names(pcs),
        by=_names([*_names(by), *pooled]),
        age=age,
        id=id,
    )
    codes = None if missing is None else _names(missing)
    read = read_score_table(table, columns, _coding(case, control), trait_type, codes)
    _require_contrast(read, columns, table)
    evaluation = evaluate_scores(
        read.people,
        read.score,
        trait_type=read.trait_type,
        covariates=read.covariates,
        pcs=columns.pcs,
        by=read.strata,
        slope=slope,
        risk=read.risk,
        other=read.other,
        prevalence=prevalence,
        threads=threads,
    )
    return Evaluated(
        table=Path(table),
        score=score,
        compared_with=compare,
        flow=read.flow,
        evaluation=evaluation,
        meta_analysis={name: pool(evaluation.strata[name]) for name in pooled},
    )


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))


def _coding(case: str | None, control: str | None) -> OutcomeCoding | None:
    if case is None and control is None:
        return None
    try:
        return OutcomeCoding.model_validate({"case": case, "control": control})
    except ValidationError as error:
        raise InputError(
            "A case and a control each need a code of their own.",
            remedy="Give both, as in --case 2 --control 1.",
        ) from error


def _require_contrast(read: ScoreTable, columns: Columns, table: StrPath) -> None:
    outcome = read.people["outcome"].to_numpy()
    if is_constant(outcome):
        column, problem = columns.outcome, "The outcome is the same for everyone."
        if read.trait_type == "binary":
            problem = f"There are no {'controls' if outcome[0] else 'cases'}."
    elif is_constant(read.score):
        column, problem = columns.score, "The score is constant: it is the same for everyone."
    else:
        return
    if left_out := sum(step.excluded or 0 for step in read.flow):
        problem += f" That is after leaving out {left_out:,} with a missing value."
    raise Refused(
        problem, remedy="Check the column, and how it was made.", file=table, column=column
    )
