"""A batch as aggregates, in which no one person shows."""

import pandas as pd

from pgsgate.core.limits import is_small
from pgsgate.evidence.batch import BatchFigures, BatchSummary
from pgsgate.evidence.performance import Count
from pgsgate.prediction.batch import Batch
from pgsgate.privacy.resampling import resampled_rows

FEWEST_FOR_FIGURES = 20


def summarize(batch: Batch, results: pd.DataFrame | None) -> BatchSummary:
    """`results` is None for a batch that was stopped."""
    reasons = {} if results is None else results["no_result_reason"].value_counts().to_dict()
    withheld = sum(reasons.values())
    given = 0 if results is None else len(results) - withheld
    return BatchSummary(
        people=len(batch.people),
        results=None if is_small(withheld) else given,
        no_results=_pooled({str(reason): count for reason, count in reasons.items()}),
        held_against=batch.held_against,
        checks=batch.checks,
        figures=_figures(batch),
    )


def _pooled(reasons: dict[str, int]) -> dict[str, Count]:
    """Rare reasons share a count with the next rarest. Were they hidden, the total would tell."""
    if is_small(sum(reasons.values())):
        return dict.fromkeys(sorted(reasons))
    apart = sorted(reasons, key=lambda reason: (-reasons[reason], reason))
    pool: dict[str, int] = {}
    while apart and is_small(reasons[apart[-1]], sum(pool.values())):
        rarest = apart.pop()
        pool[rarest] = reasons[rarest]
    counts = {reason: reasons[reason] for reason in apart}
    if pool:
        counts["; or ".join(sorted(pool))] = sum(pool.values())
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def counted_people(batch: Batch) -> pd.DataFrame | None:
    """Those whom the checks compared, resampled as a batch may be run again without somebody."""
    people = batch.people[batch.people["compared"]]
    if not batch.held_against or len(people) < FEWEST_FOR_FIGURES:
        return None
    return people.iloc[resampled_rows(people.index, people["score"])]


def _figures(batch: Batch) -> BatchFigures | None:
    if (people := counted_people(batch)) is None:
        return None
    return BatchFigures(
        score_mean=round(people["z"].mean(), 3),
        score_sd=round(people["z"].std(), 3),
        homozygosity=round(people["homozygosity"].median(), 3),
        dosage_loss=round(people["dosage_loss"].mean(), 3),
        missing_share=round(people["missing_share"].mean(), 4),
    )
