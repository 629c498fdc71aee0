"""Score a cohort with one or more sets of weights."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.ancestry.normalization import NormalizedScore, normalize, normalized_table
from pgsgate.ancestry.panel import PanelSource, open_panel, panel_files
from pgsgate.ancestry.placement import place
from pgsgate.cohort.cohort import Cohort
from pgsgate.core.errors import InputError, PgsgateError, Refused, with_the_others
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.record import InMemory, Record
from pgsgate.evidence.coverage import Coverage, FrequencyAgreement, rounded_down
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular, line_or_row
from pgsgate.io.id_lists import IdList, id_files
from pgsgate.io.spill import Spill
from pgsgate.parallel.progress import in_stages
from pgsgate.parallel.workers import Compute, Progress, Scheduler
from pgsgate.prediction.apply import score_weights
from pgsgate.registry.many_sources import load_all
from pgsgate.registry.sources import each_source
from pgsgate.scoring import output
from pgsgate.scoring.engine import ModelScores
from pgsgate.scoring.fates import Fates
from pgsgate.scoring.lost_chromosomes import USUAL_COVERAGE
from pgsgate.scoring.needed_files import needed_files
from pgsgate.scoring.packed import load_kernels
from pgsgate.validators.coverage.imputation import refuse_poorly_imputed
from pgsgate.validators.coverage.mirrored import refuse_mirrored
from pgsgate.weights.columns import ColumnNames
from pgsgate.weights.table import WeightTable


class ScoredModel(Record):
    name: str  # its column in the scores
    source: str | None = None  # the file or version, as it was given
    coverage: Coverage
    frequencies: FrequencyAgreement | None = None
    missing_calls: float  # the share of the scored rows' calls that were imputed
    no_score: int = 0  # people who lack over half of its calls, or one of its genotype files
    # With a panel: the rows behind z, which the panel has too, and the people who get no z.
    panel_coverage: Coverage | None = None
    no_z: int | None = None


class RefusedModel(Record):
    name: str
    source: str | None = None
    message: str
    code: str | None = None
    coverage: Coverage | None = None  # unless it could not be read or lifted


class ScoreResult(Record):
    people: int
    left_out: int  # people whom only some of the genotype files hold
    filtered: int | None = None  # people whom `keep` or `remove` took out, if either was given
    genotypes: tuple[Path, ...]
    genotypes_build: Build
    models: tuple[ScoredModel, ...]
    refused: tuple[RefusedModel, ...] = ()  # these have no column, and the command exits with 1
    all_zero: tuple[str, ...] = ()  # columns of a grid of scores that hold no weight
    scores_file: Path | None = None
    variants_file: Path | None = None
    coverage_file: Path | None = None  # where several models were given
    normalized_file: Path | None = None
    panel_digest: str | None = None
    scores: InMemory[pd.DataFrame]
    coverage: InMemory[pd.DataFrame]
    fates: InMemory[Fates]
    normalized: InMemory[pd.DataFrame | None] = None

    @cached_property
    def variants(self) -> pd.DataFrame:
        """Each weight row's fate. It is made when first asked for, as a catalogue's is large."""
        return self.fates.frame()


def score(
    weights: Tabular | Iterable[Tabular],
    genotypes: StrPath | Iterable[StrPath],
    *,
    genotypes_build: str,
    out: StrPath | None = None,
    overwrite: bool = False,
    build: str | None = None,
    chain: StrPath | None = None,
    palindromic: str = "resolve",
    variants_only: bool = False,
    fasta: StrPath | None = None,
    panel: PanelSource | None = None,
    min_coverage: float = USUAL_COVERAGE,
    keep: IdList | None = None,
    remove: IdList | None = None,
    missingness: bool = False,
    parts: bool = False,
    allow: Collection[str] = (),
    columns: ColumnNames = None,
    registry: str | None = None,
    threads: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress | None = None,
) -> ScoreResult:
    """Sum weight × copies of the effect allele for each person and model, in one pass.

    `weights` are files, globs, DataFrames, `NAME/V` or `NAME@production`; `genotypes` are files,
    PLINK prefixes or globs. The result's `scores` has `sample_id` and a column for each model,
    `variants` has each weight row's fate, and `coverage` a row for each model. With `out`, they
    are also written to that folder: `coverage` only if there are several models.
    `missingness` adds each person's share of rows with no call, and `parts` the sums by chromosome
    and variant class. A DataFrame's score is named "score", or by its `attrs["pgs_name"]`.
    `fasta` is the reference genome, for gVCFs and for files that are `variants_only`.

    With a `panel`, a folder or the result of `pgsgate.panel`, `normalized` has each person's z and
    percentile among people of their ancestry.

    Someone who lacks over half of a model's calls gets NaN. So does someone who is not in a
    genotype file that this model needs, and another does not.

    A model is refused if its share of rows or of variance scored is under `min_coverage`, if it is
    poorly imputed, if its frequencies show that its alleles are the wrong way round, or, unless
    `min_coverage` is lowered, if the genotypes lack one of its autosomes. One that is refused or
    cannot be read gets no column, and is in the result's `refused`. If no model is left, the first
    one's error is raised, and names the others.
    """
    if not 0 <= min_coverage <= 1:
        raise InputError(
            f"A minimum coverage of {min_coverage} is not a share.", remedy="Use 0.9 for 90%."
        )
    cohort_build = parse_build(genotypes_build)
    sources = each_source(weights)
    spill = Spill()
    load_kernels()
    # Of many models, each of these can take longer than the pass over the genotypes.
    stages = in_stages(progress, 4) if len(sources) > 1 else [None, None, progress, None]
    reading, matching, scoring, writing = stages
    reopen = partial(
        open_genotypes,
        keep=keep,
        remove=remove,
        variants_only=variants_only,
        fasta=fasta,
        threads=threads,
    )
    # Arrow reads a biobank's sample IDs while Python imports pandera and checks the weights.
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(reopen, genotypes)
        loaded = load_all(
            sources,
            spill,
            threads,
            reading,
            build=build,
            allow=allow,
            columns=columns,
            registry=registry,
        )
    files, tables, names = opening.result(), list(loaded.sound.values()), list(loaded.sound)
    chain = None if chain is None else Path(chain)
    reference = None if panel is None else open_panel(panel, genotypes=True)
    if out is not None:
        inputs = [
            *sources,
            chain,
            fasta,
            *id_files(keep, remove),
            *files.inputs,
            *panel_files(panel),
        ]
        asked = {output.COVERAGE: len(loaded.sources) > 1, output.NORMALIZED: panel is not None}
        written = [output.SCORES, output.FATES, *filter(asked.get, asked)]
        targets = output.files_in(Path(out), overwrite, inputs, written)
    needed = needed_files(files, tables, cohort_build, chain, spill) if files.left_out else None
    if needed:
        files = reopen(needed.paths, optional=needed.optional)
    cohort = Cohort(
        pd.DataFrame(index=files.ids),
        genotypes=files,
        build=cohort_build,
        chain=chain,
        palindromic=palindromic,
        compute=Compute(threads, scheduler, matching or scoring),
    )
    if reference:  # before the long pass, as this can refuse
        places, _ = place(reference.loadings, files, cohort_build, chain, cohort.compute)
    name_of, coverages = dict(zip(tables, names, strict=True)), {}

    def require_coverage(table: WeightTable, coverage: Coverage) -> None:
        coverages[name_of[table]] = coverage
        _require_coverage(min_coverage, table, coverage)

    try:
        scored = score_weights(
            tables,
            cohort,
            absent="skip",
            missingness=missingness,
            parts=len(tables) if parts else 0,
            blank_sparse=True,
            keep_going=True,
            min_coverage=min_coverage,
            on_coverage=require_coverage,
            progress=scoring,
            matching=matching,
            spill=spill if len(tables) > 1 else None,
        )
    except PgsgateError as error:
        raise with_the_others(error, *loaded.unread.values()) from error.__cause__
    errors = dict(scored.refused)
    kept = dict(zip((n for n in range(len(tables)) if n not in errors), scored.models, strict=True))
    for n, model in list(kept.items()):
        try:
            refuse_mirrored(model.table, model.frequencies)
        except Refused as error:
            errors[n] = error
            del kept[n]
    z: dict[str, NormalizedScore] = {}
    if reference and kept:
        pairs = [(tables[n], model) for n, model in kept.items()]
        options = {"chain": chain, "palindromic": palindromic, "threads": threads}
        each = normalize(pairs, files, cohort_build, reference, places, min_coverage, **options)
        for n, found in zip(list(kept), each, strict=True):
            if isinstance(found, Refused):
                errors[n] = found
                del kept[n]
            else:
                z[names[n]] = found
    if not kept:
        raise with_the_others(*(errors[n] for n in sorted(errors)), *loaded.unread.values())
    refused = loaded.unread | {names[n]: errors[n] for n in sorted(errors)}
    tables, names = [tables[n] for n in kept], [names[n] for n in kept]
    scored = replace(scored, models=list(kept.values()))
    if needed and needed.optional:
        for name, model, absent in zip(
            names, scored.models, needed.absent(files, scored), strict=True
        ):
            for sums in (model.score, *model.parts.values(), *([z[name].z] if z else [])):
                sums[absent] = np.nan
    scores = output.score_table(scored, names, spill)
    fates = Fates(names, tables, scored.models, scored.variants)
    models = tuple(
        map(
            _summary,
            names,
            map(loaded.sources.get, names),
            spill.each(scored.models),
            map(z.get, names),
        )
    )
    no_score = {model.name: model.no_score for model in models}
    coverage = output.coverage_table(loaded.sources, coverages, no_score, refused)
    normalized = normalized_table(scored.ids, z) if reference else None
    results = {output.SCORES: scores, output.COVERAGE: coverage, output.NORMALIZED: normalized}
    paths = {} if out is None else output.write(targets, results, fates, spill, writing)
    return ScoreResult(
        people=len(scored.ids),
        left_out=files.left_out,
        filtered=None if keep is None and remove is None else files.filtered,
        genotypes=tuple(files.paths),
        genotypes_build=cohort_build,
        models=models,
        refused=tuple(
            RefusedModel(
                name=n,
                source=loaded.sources[n],
                message=str(e),
                code=e.code,
                coverage=coverages.get(n),
            )
            for n, e in refused.items()
        ),
        all_zero=tuple(loaded.all_zero),
        scores_file=paths.get(output.SCORES),
        variants_file=paths.get(output.FATES),
        coverage_file=paths.get(output.COVERAGE),
        normalized_file=paths.get(output.NORMALIZED),
        panel_digest=reference.digest if reference else None,
        scores=scores,
        coverage=coverage,
        fates=fates,
        normalized=normalized,
    )


def _require_coverage(minimum: float, table: WeightTable, coverage: Coverage) -> None:
    if coverage.scored and min(coverage.row_share, coverage.variance_share) >= minimum:
        refuse_poorly_imputed(table, coverage, minimum)
        return
    rows, variance = map(rounded_down, (coverage.row_share, coverage.variance_share))
    problem = (
        f"Too little overlap: {table.name} has coverage of {rows} by rows "
        f"({coverage.scored:,} of {coverage.rows:,}) and {variance} by variance, and the "
        f"minimum is {minimum * 100:g}%."
    )
    lines = [f"Likely cause: {cause}" for cause in coverage.likely_causes] + [
        f"Lost: {line_or_row(table.source)} {lost.line}, {lost.variant}, {lost.status}, "
        f"{lost.variance_share:.1%} of the variance."
        for lost in coverage.heaviest_lost[:3]
    ]
    otherwise = " To accept the loss, lower --min-coverage." if coverage.scored else ""
    raise Refused(
        "\n  ".join([problem, *lines]) + "\n ",
        remedy="Impute the missing variants, or check --genotypes-build. If the files list only "
        f"each person's variants, pass --variants-only.{otherwise}",
        file=table.source or None,
        code="coverage",
    )


def _summary(
    name: str, source: str | None, model: ModelScores, z: NormalizedScore | None
) -> ScoredModel:
    rates = model.call_rate[model.harmonization.scored]
    return ScoredModel(
        name=name,
        source=source,
        coverage=model.coverage,
        frequencies=model.frequencies,
        missing_calls=1 - np.nan_to_num(rates, nan=1).mean(),  # NaN is on Y, where nobody has one
        panel_coverage=z.coverage if z else None,
        no_z=None if z is None else np.isnan(z.z).sum(),
        no_score=int(np.isnan(model.score).sum()),
    )
