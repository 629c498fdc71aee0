"""Weights from another study's summary statistics, with an LD reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.core.errors import Refused
from pgsgate.core.genome import Build, X
from pgsgate.core.traits import TraitType
from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.reference import LdReference, along_genome
from pgsgate.training.genome_wide.shrink import Architecture, Shrunk, rounded, shrink
from pgsgate.training.outside import Study, line_up, read_study
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.settings import OutsideStudy, TrainingSettings
from pgsgate.training.variants import VariantStep, as_weight_columns
from pgsgate.weights.table import WeightTable

# Standard errors imply an outcome's variance. For a share of cases p it is p(1 − p), at most 0.25,
# in a linear model, and 1 / p(1 − p), at least 4, in a logistic one.
_LINEAR_BELOW, _LOGISTIC_ABOVE = 0.3, 2.5
_MOST_STRAY = 0.005  # of the variants; the smallest autosome has over 0.01


@dataclass(frozen=True, eq=False)
class StudyWeights:
    table: WeightTable
    trait_type: TraitType | None
    steps: tuple[VariantStep, ...]
    architecture: Architecture
    ld_people: int
    ld_reused: bool
    notes: tuple[str, ...]


def weights_from_study(
    study: OutsideStudy,
    cohort: Cohort,
    settings: TrainingSettings,
    *,
    trait_type: TraitType | None = None,
    sample_size: int | None = None,
    ld_cache: Path | None = None,
) -> StudyWeights:
    source, options = GenotypeSource.of(cohort), settings.genome_wide
    reference = LdReference.of(source, cohort.people, options.ld_people)
    read = read_study(study, for_checks=True)
    estimates, steps = _estimates(read, cohort, reference, settings)
    has_x = (read.table.rows["chrom"] == X).any()
    ratios, trait_type = read.has_ratios, trait_type or read.trait_type
    del read  # to make room for the LD
    notes = []
    if sample_size and estimates["n"].isna().all():
        estimates["n"] = float(sample_size)
    elif sample_size:
        notes.append("The study's own sample sizes were used. To use yours, add --columns n=.")
    reused = []

    def get_ld() -> Ld:
        ld = reference.ld(estimates, ld_cache)
        reused.append(ld.reused)
        return ld

    try:
        shrunk = shrink(estimates, len(reference), get_ld, options, settings.seed, source.threads)
        scale = _to_log_odds(shrunk, ratios) if trait_type == "binary" else 1.0
    except Refused as error:
        raise Refused(
            error.problem, remedy=error.remedy, file=study.file, code=error.code
        ) from None
    if has_x and not (shrunk.variants["chrom"] == X).any():
        notes.append("X has no weights: the reference lacks it, or its variants failed the checks.")
    if scale != 1:
        notes.append(f"The effects were a linear model's, and are {scale:.3g} times as log odds.")
    variance = shrunk.architecture.genetic_variance * scale**2
    return StudyWeights(
        table=_as_table(shrunk.variants, scale, cohort.build),
        trait_type=trait_type,
        steps=(*steps, *shrunk.steps),
        architecture=shrunk.architecture.model_copy(update={"genetic_variance": variance}),
        ld_people=len(reference),
        ld_reused=all(reused),
        notes=tuple(notes),
    )


def _estimates(
    read: Study, cohort: Cohort, reference: LdReference, settings: TrainingSettings
) -> tuple[pd.DataFrame, list[VariantStep]]:
    """A row for each variant of the LD, and what became of the study's rows."""
    variants = reference.quality_control(settings, cohort.palindromic).variants
    matched = line_up(read, variants, cohort.genotypes.knows_ref, cohort.build, cohort.chain)
    estimates = variants.join(matched.set_axis(variants.index))
    found = estimates["beta"].notna()
    _check_chromosomes(read, estimates["chrom"], found)
    # The LD of all of the reference's variants serves the next study too, unless most are unused.
    most = settings.genome_wide.max_variants
    whole = found.mean() >= 0.5 and len(estimates) <= most
    estimates = along_genome(estimates if whole else estimates[found], most)
    left = {
        "In the study": read.rows,
        "No estimate, or the same row again": len(read.table),
        "No single match to a common, well-called reference variant": int(found.sum()),
        f"Thinned to {most:,}": int(estimates["beta"].count()),
    }
    before = [read.rows, *left.values()]
    steps = [
        VariantStep(reason=reason, dropped=before[at] - count, remaining=count)
        for at, (reason, count) in enumerate(left.items())
        if at == 0 or count < before[at]
    ]
    return estimates, steps


def _check_chromosomes(study: Study, reference: pd.Series, found: pd.Series) -> None:
    """Studies and references often come as a file for each chromosome, and one can go missing."""
    sides = (
        (study.table.rows["chrom"], "The LD reference has none of the study's variants"),
        (reference, "The study has no estimate for the LD reference's variants"),
    )
    matched = reference[found].unique()
    for chrom, problem in sides:
        lost = chrom[chrom.between(1, 22) & ~chrom.isin(matched)]
        if len(lost) > _MOST_STRAY * len(chrom):
            raise Refused(
                f"{problem} on chromosome {', '.join(map(str, np.unique(lost)))}.",
                remedy="Check that no file is missing or cut short. For a score of part of the "
                "genome, give a study and a reference of the same chromosomes.",
                file=study.file,
                code="gwas-chromosomes",
            )


def _to_log_odds(shrunk: Shrunk, ratios: bool) -> float:
    """Ratios are taken at their word, as hazard ratios can imply a variance under 4."""
    variance = shrunk.outcome_variance
    if ratios or variance is None or variance > _LOGISTIC_ABOVE:
        return 1.0
    if variance < _LINEAR_BELOW:
        return 1 / variance
    raise Refused(
        "The trait is binary, but the standard errors are too small for log odds ratios at this "
        "sample size, and too large for a linear model of 0 and 1.",
        remedy="Give log odds ratios, and as the sample size that of cases and controls together.",
        code="gwas-scale",
    )


def _as_table(variants: pd.DataFrame, scale: float, build: Build) -> WeightTable:
    """With the study's effect alleles and frequencies.

    Whoever has a person's genotypes can tell from a group's frequencies whether they are in it
    (Homer and others, 2008). Even which allele is ALT may say which is the rarer in the reference.
    """
    as_alt, frequency = variants["counts_alt"], variants["study_frequency"]
    turned = variants.assign(
        alt=variants["alt"].where(as_alt, variants["ref"]),
        ref=variants["ref"].where(as_alt, variants["alt"]),
        frequency=frequency.where(as_alt, 1 - frequency).round(6),
    )
    weight = rounded(np.where(as_alt, scale, -scale) * variants["weight"])
    return WeightTable.from_columns("trained", build, weight=weight, **as_weight_columns(turned))
