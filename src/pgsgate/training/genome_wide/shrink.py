"""From a study's estimates to weights: check them, compute the LD, and sample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.core.errors import Refused
from pgsgate.core.record import Record
from pgsgate.training.genome_wide.checks import Checks
from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.sampler import ZScores, sample
from pgsgate.training.settings import GenomeWideSettings
from pgsgate.training.variants import VariantStep

# A variant's heritability goes with its heterozygosity to this power (Speed and others, 2017).
_POWER = 0.75
_DISTRUST = 0.01  # of each correlation, even where no mismatch shows


class Architecture(Record):
    """What the sampler learned, and how well the study and the LD fit each other."""

    genetic_variance: float  # in the effects' units, squared: of the log odds for a binary trait
    heritability: float | None  # of the outcome as the study observed it; None with no sample size
    polygenicity: float  # the share of variants with an effect
    chain_agreement: float  # the lowest correlation between two chains' scores
    ld_mismatch: float
    fst: float | None  # between the study and the reference; None with no frequencies


@dataclass(frozen=True, eq=False)
class Shrunk:
    variants: pd.DataFrame  # those that passed, with the `weight` of ALT
    steps: list[VariantStep]
    architecture: Architecture
    outcome_variance: float | None  # that the standard errors and the sample size imply


def shrink(
    estimates: pd.DataFrame,
    people: int,
    get_ld: Callable[[], Ld],
    settings: GenomeWideSettings,
    seed: int,
    threads: int | None = None,
) -> Shrunk:
    """`estimates` are as `Checks` takes them. The LD is asked for once the quick checks pass."""
    beta, se, n = (estimates[name].to_numpy() for name in ("beta", "se", "n"))
    stated_z = beta / se
    # A large effect lowers the residual variance, and with it its own standard error.
    se = np.sqrt(se**2 + np.nan_to_num(beta**2 / n))
    checks = Checks(estimates.assign(se=se), people)
    checks.not_filtered()
    relative_n, local_n = checks.sample_sizes()
    fst = checks.frequencies()
    precision = checks.standard_errors(relative_n, same_ancestry=fst is not None)
    checks.p_values(stated_z)
    ld, unit = get_ld(), se * np.sqrt(relative_n)
    checks.signs(ld, beta / se)
    neighbours = checks.neighbours(ld, beta / se / np.sqrt(local_n))
    guess, used = checks.signal(beta / se, neighbours.ld_score), checks.used
    checks.inflation(ld, beta / se)

    # From the standard errors, so that the weights hold nothing of the reference's frequencies.
    factor = np.where(used, unit ** (-2 * _POWER), 0)
    observed = ZScores(
        z=np.where(used, beta / unit, 0),
        noise=np.where(used, 1 / relative_n, 1),
        factor=factor / factor[used].mean(),
        trusted=1 - _DISTRUST - float(np.clip(2 * neighbours.mismatch, 0, 0.3)),
        ld_error=1 / people,
    )
    posterior = sample(ld, observed, guess, settings, seed, threads)
    size = float(np.median((n / relative_n)[used])) if (n[used] > 0).all() else None
    if size and posterior.explained > size:
        raise Refused(
            f"The effects imply a heritability of {posterior.explained / size:.2f}, which is "
            f"impossible: the standard errors or the sample size ({size:,.0f}) are too small.",
            remedy="Check both: a size written as 12.000 may have been read as 12. Check too that "
            "the study was adjusted for ancestry and relatedness.",
            code="gwas-heritability",
        )
    architecture = Architecture(
        genetic_variance=posterior.explained / precision,
        heritability=size and posterior.explained / size,
        polygenicity=posterior.polygenicity,
        chain_agreement=posterior.agreement,
        ld_mismatch=max(neighbours.mismatch, 0),
        fst=fst,
    )
    variants = estimates.assign(weight=posterior.effects * unit)[used]
    return Shrunk(variants, checks.steps, architecture, size and size / precision)


def rounded(numbers: pd.Series | np.ndarray, digits: int = 5) -> np.ndarray:
    """To significant digits. A weight's sixth is the sampler's noise."""
    values = np.asarray(numbers)
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1e-18))))
    return np.rint(values * scale) / scale
