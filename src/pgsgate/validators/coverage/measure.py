"""How much of a model a cohort can score, and whether their allele frequencies agree."""

import numpy as np
import pandas as pd

from pgsgate.core.arrays import blocks
from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.evidence.coverage import Coverage, FrequencyAgreement, LostVariant
from pgsgate.validators.harmonization.result import CHAIN_DIGEST, UNMAPPED, Harmonization
from pgsgate.weights import moments
from pgsgate.weights.cells import names_of
from pgsgate.weights.history import unmapped
from pgsgate.weights.table import ALLELES, WeightTable

HEAVIEST_SHOWN = 10
_NAMING = ["line", "rsid", "chrom", "position", *ALLELES]
FAR, CLOSE = 0.2, 0.1  # differences in allele frequency
_FEW_PEOPLE, _MIRRORED_BY_CHANCE = 10, 0.01  # of the rows: one person's share, at a MAF of 0.1


def variance_shares(table: WeightTable) -> np.ndarray:
    """Each row's share of the score's variance under Hardy-Weinberg, ignoring LD.

    They add up to 1, less the share of the rows that a liftover has left out.
    A row with no frequency is taken to be as heterozygous as the average row that has one.
    """
    frequency = table.column("frequency")
    known = (frequency >= 0) & (frequency <= 1)
    largest = table.largest_weight() or 1  # so that no square overflows
    variance = np.empty(len(table))
    for block in blocks(len(table)):
        weights = table.genotype_weights(block) / largest
        weights[~np.isfinite(weights)] = 0
        variance[block] = moments.variance(weights, np.where(known[block], frequency[block], 0.5))
    if (heterozygous := 2 * frequency[known] * (1 - frequency[known])).any():
        variance[~known] *= 2 * heterozygous.mean()
    total, present = variance.sum(), 1 - unmapped(table.header).variance_share
    return present * (variance / total if total else np.full(len(table), 1 / max(len(table), 1)))


def measure_coverage(
    table: WeightTable, harmonization: Harmonization, original: WeightTable | None = None
) -> Coverage:
    """Lost rows are named as in `original`, where `table` was lifted from one."""
    as_written = (table if original is None else original).rows
    share = variance_shares(table)
    lost = np.flatnonzero(~harmonization.scored)
    scored = len(table) - len(lost)
    heaviest, named = lost, []
    if len(lost):
        heaviest = pd.Series(share[lost], index=lost).nlargest(HEAVIEST_SHOWN).index.to_numpy()
        named = [as_written[name].array.take(heaviest).tolist() for name in _NAMING]
    kept = share[harmonization.scored].sum()
    left_out = unmapped(table.header).rows
    status = harmonization.status
    statuses = dict(zip(names_of(status), np.bincount(status.codes), strict=False))
    statuses[UNMAPPED] = left_out
    return Coverage(
        rows=len(table) + left_out,
        scored=scored,
        row_share=scored / max(len(table) + left_out, 1),
        # Rounded, so that nine equal rows of ten reach a minimum of 0.9.
        variance_share=round(float(kept), 12),
        statuses={str(s): int(n) for s, n in statuses.items() if n},
        heaviest_lost=tuple(
            LostVariant(
                line=int(line),
                variant=_variant_name(*variant),
                status=harmonization.status[at],
                variance_share=float(share[at]),
            )
            for at, line, *variant in zip(heaviest, *named, strict=True)
        ),
        chain_digest=table.header.get(CHAIN_DIGEST),
    )


def variant_names(table: WeightTable, rows: np.ndarray) -> list[str]:
    named = table.rows.iloc[rows][["rsid", "chrom", "position", "effect_allele", "other_allele"]]
    return [_variant_name(*row) for row in named.itertuples(index=False)]


def _variant_name(rsid: str, chrom: int, position: int, *alleles: str) -> str:
    """Such as `rs123 1:1000 A/G`, with the effect allele first."""
    site = f"{CHROMOSOME_NAMES[chrom]}:{position}" if chrom in CHROMOSOME_NAMES and position else ""
    return " ".join(filter(None, [rsid, site, "/".join(filter(None, alleles))]))


def compare_frequencies(
    table: WeightTable, effect_frequency: np.ndarray, people: int | None = None
) -> FrequencyAgreement | None:
    """The model's frequencies against the cohort's, which are by weight row and NaN if unknown.

    None where no row has both. Among few `people`, a difference must also exceed sampling noise.
    """
    model = table.column("frequency")
    both = np.isfinite(model) & np.isfinite(effect_frequency)
    if not both.any():
        return None
    model, cohort = model[both], effect_frequency[both]
    noise = 3 * np.sqrt(np.abs(model * (1 - model)) / (2 * people)) if people else 0
    far = np.abs(cohort - model) > FAR + noise
    mirrored = far & (np.abs(cohort - (1 - model)) < CLOSE + noise)
    varies = len(model) > 2 and np.ptp(model) > 0 and np.ptp(cohort) > 0
    return FrequencyAgreement(
        compared=len(model),
        correlation=float(np.corrcoef(model, cohort)[0, 1]) if varies else None,
        mirrored=int(mirrored.sum()),
        discordant=int((far & ~mirrored).sum()),
    )


def mirrored_beyond_chance(found: FrequencyAgreement, people: int) -> bool:
    """A few people can all be homozygous for an uncommon allele, and so mirror its frequency."""
    return found.mirrored > (_MIRRORED_BY_CHANCE * found.compared if people < _FEW_PEOPLE else 0)
