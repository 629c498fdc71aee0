"""Score any number of models on a cohort, in one pass over its genotypes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from pgsgate.core.errors import InputError, PgsgateError, Refused, with_the_others
from pgsgate.core.genome import Build
from pgsgate.evidence.coverage import Coverage, FrequencyAgreement
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.genotypes.reader import in_one_piece
from pgsgate.io.spill import Spill
from pgsgate.parallel.shared_work import SharedWork
from pgsgate.parallel.workers import Progress, Run, Scheduler, start_workers, thread_count
from pgsgate.scoring.allele_counts import AlleleCounts
from pgsgate.scoring.kept_calls import Keep, KeptCalls
from pgsgate.scoring.lost_chromosomes import (
    USUAL_COVERAGE,
    autosomes_without_a_file,
    refuse_lost_chromosomes,
)
from pgsgate.scoring.matching import match_each
from pgsgate.scoring.missing_calls import MissingCalls
from pgsgate.scoring.model_columns import CLASSES, JobLayout, ModelColumns
from pgsgate.scoring.plan import Job, Sums, run_job
from pgsgate.scoring.term_runs import TermRuns
from pgsgate.scoring.terms import Terms
from pgsgate.validators.coverage.causes import Overlap, explain_each
from pgsgate.validators.coverage.imputation import mean_quality, stated_quality
from pgsgate.validators.coverage.measure import compare_frequencies, measure_coverage
from pgsgate.validators.coverage.variants_only import MOST_PEOPLE, refuse_variants_only
from pgsgate.validators.harmonization.harmonize import find_variants
from pgsgate.validators.harmonization.result import Harmonization, used_variants
from pgsgate.validators.liftover.lift import to_build
from pgsgate.weights.table import WeightTable

_FEW_PEOPLE = 10
_MOST_SUMS = 1 << 23  # models × people, above which threads share one set of sums


@dataclass(frozen=True, eq=False)
class ModelScores:
    table: WeightTable  # in the cohort's build
    score: np.ndarray  # by person
    coverage: Coverage
    frequencies: FrequencyAgreement | None
    harmonization: Harmonization
    effect_frequency: np.ndarray  # by weight row, in this cohort; NaN if not scored
    call_rate: np.ndarray  # by weight row; NaN if not matched. On Y, of those who have one
    parts: dict[str, np.ndarray]  # by person, for each chromosome and class that has a scored row
    part_rows: dict[str, int]  # how many scored rows each has
    missing_share: np.ndarray | None  # by person: the share of the model's rows with no call
    missing_variance: np.ndarray | None  # by person: the variance that those rows would add
    calls: KeptCalls | None = None  # at the rows that were to be kept


@dataclass(frozen=True, eq=False)
class CohortScores:
    ids: pd.Index
    models: list[ModelScores]
    variants: pd.DataFrame  # the cohort's rows, to which each harmonization points
    # With `keep_going`, why each table that is not among `models` was left out, by its place.
    refused: dict[int, PgsgateError] = field(default_factory=dict)


class _Refusals(dict[int, PgsgateError]):
    """By table. The first is raised once there are more than `allowed`."""

    def __init__(self, allowed: int) -> None:
        super().__init__()
        self._allowed = allowed

    @contextmanager
    def of(self, number: int, kind: type[PgsgateError] = Refused) -> Iterator[None]:
        try:
            yield
        except kind as error:
            self[number] = error
            if len(self) > self._allowed:
                first = with_the_others(*(self[n] for n in sorted(self)))
                raise first from first.__cause__


def score_cohort(
    tables: Sequence[WeightTable],
    genotypes: Genotypes,
    build: Build,
    *,
    chain: Path | None = None,
    palindromic: str = "resolve",
    people: pd.Index | None = None,
    male: np.ndarray | None = None,
    female: np.ndarray | None = None,
    parts: int = 0,
    missingness: bool = False,
    variance: bool = False,
    absent: Literal["skip", "missing"] = "skip",
    blank_sparse: bool = False,
    keep_going: bool = False,
    kept_rows: Mapping[int, np.ndarray] = {},
    kept_people: np.ndarray | None = None,
    min_coverage: float = USUAL_COVERAGE,
    on_coverage: Callable[[WeightTable, Coverage], None] = lambda _table, _coverage: None,
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
    matching: Progress | None = None,
    spill: Spill | None = None,
) -> CohortScores:
    """Lift, harmonize and score. Low coverage is measured, and left for the caller to refuse.

    Frequencies, and so the means that stand in for missing calls, are those of `people`. `parts`
    is how many of the first models get them. `male` is by person, and replaces what the files say;
    `female` marks those who have no Y whatever their calls.
    `missingness` asks for `missing_share`, and `variance` for `missing_variance`.
    With `absent="missing"`, a row that cannot be scored counts as a missing call for everybody.
    With `blank_sparse`, the sums of someone who lacks over half of a model's calls are NaN.
    `kept_rows` asks, by table, for the `calls` at those rows: of `kept_people`, or of everybody.
    Causes are sought for coverage under `min_coverage`. `on_coverage` sees each model's before the
    long pass, and again if that lowers it, so that it can refuse by raising.
    `progress` counts the variants read, and `matching` the models matched, if there are several.
    With a `spill`, all that is by weight row is set aside, and memory holds few models at a time.

    Raises `Refused` if the genotypes look variants-only, or if a model's autosome is missing and
    `min_coverage` is not lowered. With `keep_going`, one model's refusal does not stop the others.
    """
    if people is not None:
        genotypes = genotypes.only(people)
    for file in genotypes.files:
        file.threads = threads
    refused = _Refusals(allowed=len(tables) - 1 if keep_going else 0)
    counts = genotypes.files[0] if isinstance(genotypes.files[0], AlleleCounts) else None
    spill = spill or Spill(needed=False)
    each, lifted = spill.each, dict(enumerate(tables))
    if counts:
        variants, by_name = counts.match(tables)
        matches = dict(enumerate(by_name))
    else:
        for n, table in enumerate(each(tables)):
            with refused.of(n, InputError):
                moved = to_build(lifted.pop(n), build, chain)
                lifted[n] = moved if moved.rows is table.rows else spill.put(moved, len(moved))
        variants = in_one_piece(find_variants(each(lifted.values()), genotypes.find))
        pa.default_memory_pool().release_unused()  # the text that was read, before matching's peak

    def assess(found: dict[int, Harmonization]) -> dict[int, Coverage]:
        """Of the models that `on_coverage` does not refuse."""
        if counts:
            return {n: measure_coverage(tables[n], found[n]) for n in found}
        overlap = partial(Overlap, chain=chain, minimum=min_coverage)
        overlaps = ((n, overlap(lifted[n], found[n], original=tables[n])) for n in each(found))
        explained, accepted = explain_each(overlaps, genotypes.find), {}
        for n in each(found):
            imputed = {"imputation_quality": mean_quality(lifted[n], found[n], quality)}
            with refused.of(n):
                on_coverage(tables[n], coverage := explained[n].model_copy(update=imputed))
                accepted[n] = coverage
        return accepted

    # A cluster gets a copy of the readers, which must hold what they learned in finding variants.
    with start_workers(genotypes, threads=threads, scheduler=scheduler) as run:
        if not counts:
            frequencies = partial(_alt_frequencies, variants, genotypes, run)
            matches = match_each(
                lifted, variants, genotypes, palindromic, frequencies, spill, threads, matching
            )
            quality = stated_quality(genotypes, variants, each(matches.values()))
        # Few people's variants leave sites unlisted, which would be blamed on coverage. Among many
        # people the gaps are missing calls, and only those who have some need a second look.
        few = len(genotypes.ids) <= MOST_PEOPLE
        look_at = partial(_look_for_variants_only, genotypes, variants, matches, spill)
        shares = (found.scored.mean() for found in each(matches.values()))
        if not counts and (few or min(shares) < USUAL_COVERAGE):
            look_at(np.arange(len(genotypes.ids)))
        coverages = assess(matches)
        if min_coverage >= USUAL_COVERAGE:
            lacking = autosomes_without_a_file(genotypes, variants)
            for n, coverage in each(coverages.items()):
                with refused.of(n):
                    refuse_lost_chromosomes(lifted[n], matches[n], coverage, lacking)
        male = genotypes.male if male is None else np.asarray(male, bool)
        female = np.zeros_like(male) if female is None else female
        layout = JobLayout(variants, build, male, female, spill)
        models = {
            n: ModelColumns(lifted[n], matches[n], layout) for n in each(lifted) if n not in refused
        }
        missing = MissingCalls(layout, each=missingness)

        def terms() -> Iterator[Terms]:
            for n, model in each(models.items()):
                yield from missing.terms(model)
                yield from model.score_terms(in_parts=n < parts)
                yield from model.variance_terms() if variance else ()

        is_large = len(models) * len(genotypes.ids) > _MOST_SUMS and scheduler is None
        job_of = partial(_job, layout, SharedWork(run, thread_count(threads)) if is_large else None)
        job = job_of(terms())
        if kept := [models[n].units_of(rows) for n, rows in kept_rows.items() if n in models]:
            job = replace(job, keep=Keep(np.unique(np.concatenate(kept)), kept_people))
        total = run_job(job, genotypes, run, progress)
        del job  # its terms are the largest thing held
        if not counts and not few:
            look_at(missing.with_many(total))
        if blank_sparse:
            sparse = missing.too_sparse(
                total, lambda terms, columns: run_job(job_of(terms, columns), genotypes, run)
            )

    scores, men = {}, male if variance else None
    for n, model in each(models.items()):
        own = _model_scores(model, total, coverages[n], absent, missingness, men, spill)
        for sums in (own.score, *own.parts.values()) if blank_sparse else ():
            sums[sparse[model]] = np.nan
        if n in kept_rows:
            ids = genotypes.ids if kept_people is None else genotypes.ids[kept_people]
            own = replace(own, calls=model.kept_calls(kept_rows[n], ids, total.kept))
        scores[n] = own
    lowered = {n: s.harmonization for n, s in scores.items() if s.harmonization is not matches[n]}
    coverages |= assess(lowered)
    found = [replace(own, coverage=coverages[n]) for n, own in scores.items() if n not in refused]
    return CohortScores(genotypes.ids, found, variants, dict(refused))


def _look_for_variants_only(
    genotypes: Genotypes,
    variants: pd.DataFrame,
    matches: dict[int, Harmonization],
    spill: Spill,
    people: np.ndarray,
) -> None:
    if not len(people):
        return
    unlisted = sum((found.status == "absent").sum() for found in spill.each(matches.values()))
    listed = sum(found.scored.sum() for found in spill.each(matches.values()))
    used = np.flatnonzero(used_variants(spill.each(matches.values()), len(variants)))
    refuse_variants_only(genotypes, variants, used, people, unlisted / (listed or 1))


def _alt_frequencies(
    variants: pd.DataFrame, genotypes: Genotypes, run: Run, rows: np.ndarray
) -> np.ndarray:
    only_counted = Job(variants, [], rows, TermRuns([], len(variants), Spill(needed=False)), 0)
    return run_job(only_counted, genotypes, run).copies[rows] / 2


def _job(
    layout: JobLayout, shared: SharedWork | None, parts: Iterable[Terms], columns: int | None = None
) -> Job:
    """`columns` defaults to those of the layout, to which making the `parts` can add."""
    terms = TermRuns(parts, len(layout.variants) + len(layout.sites), layout.spill)
    units = np.flatnonzero(terms.used)
    return Job(
        layout.variants, list(layout.sites), units, terms, columns or layout.columns, shared=shared
    )


def _model_scores(
    model: ModelColumns,
    total: Sums,
    coverage: Coverage,
    absent: str,
    missingness: bool,
    men: np.ndarray | None,
    spill: Spill,
) -> ModelScores:
    """One model's share of the sums. `men` is None unless the variance was summed."""
    columns, people = model.results(total.sums), total.sums.shape[1]
    has_y = model.has_y(total.sums)
    parts = {name: part for name, part in columns.items() if name in model.part_rows}
    if absent == "missing":
        for name, added in model.absent_as_missing(has_y).items():
            columns[name] = columns.get(name, np.zeros(1)) + added
    spread = None if men is None else columns.get("variance", 0) + men * columns.get("male", 0)
    call_rate = np.full(len(model.table), np.nan)
    call_rate[model.rows] = total.called[model.unit] / people
    on_y, with_y = model.on_y, has_y.sum() or np.nan
    call_rate[model.rows[on_y]] = np.minimum(total.called[model.unit[on_y]] / with_y, 1)
    found = _without_uncalled(model, call_rate, people)
    frequency, call_rate = spill.put(
        (model.effect_frequency(total.copies), call_rate), len(call_rate)
    )
    return ModelScores(
        table=model.table,
        score=columns["score"],
        coverage=coverage,
        frequencies=compare_frequencies(model.table, frequency, people),
        harmonization=found if found is model.harmonization else spill.put(found, len(call_rate)),
        effect_frequency=frequency,
        call_rate=call_rate,
        parts=parts,
        part_rows=model.part_rows,
        missing_share=np.rint(columns["missing"]) / len(model.table) if missingness else None,
        missing_variance=spread,
    )


def _without_uncalled(model: ModelColumns, call_rate: np.ndarray, people: int) -> Harmonization:
    """A variant with no calls tells nobody apart, so it does not count towards coverage.

    Among a few people it is an ordinary missing call, if the model has a frequency to stand in.
    """
    found, lost = model.harmonization, call_rate == 0
    if people < _FEW_PEOPLE and lost.sum() <= len(model.rows) / 2:
        lost &= model.table.rows["frequency"].isna().to_numpy()
    if not lost.any():
        return found
    status = found.status.copy()
    status[lost] = "no_calls"
    flags = {name: getattr(found, name) & ~lost for name in ("counts_alt", *CLASSES)}
    return replace(found, status=status, variant=np.where(lost, -1, found.variant), **flags)
