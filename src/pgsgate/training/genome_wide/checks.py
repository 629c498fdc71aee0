"""What summary statistics must pass before they are shrunk: a few bad rows go, and many refuse."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pgsgate.core.errors import Refused
from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.ld_scores import regress_on_ld_scores
from pgsgate.training.genome_wide.neighbours import NeighbourCheck, check_neighbours, opposed_pairs
from pgsgate.training.genome_wide.sampler import MISMATCH
from pgsgate.training.variants import VariantStep

MAX_FST = 0.02  # about 0.01 across Europe, and 0.03 between Europe and South Asia
MAX_MISMATCH = 0.1
_FOLD = 1.5  # by which a sample size may differ from the typical one
_FAR = 0.15  # between two allele frequencies
_SWAPPED = 0.8  # of a chromosome's frequencies; a column of minor alleles' mirrors far fewer
_BY_CHANCE = 0.15  # more of the weak pairs than of the strong have opposed signs; usually about 0.4
_WEAK, _STRONG = 0.3, 1.5  # |z|
_MEDIAN_SQUARE = 0.4549  # of χ² with one degree of freedom
_FEWEST = 50  # variants
_TELLING = 2.5, 30  # |z| at which rounding hardly matters, and a p-value is not yet written as 0
_VARIED, _LEAST_RANKED = 0.2, 0.5  # the SD of log heterozygosity, and a rank correlation
_SAME_ANCESTRY = "Use a reference of the study's ancestry, as with `keep` in the cohort file."


class Checks:
    """The variants that are still `used`, narrowed one check at a time.

    `estimates` has a row for each variant of the LD. From the study it has `beta`, `se`, `n`,
    `z_of_p` and `study_frequency`, NaN where unknown, and `counts_alt`; from the reference,
    `chrom`, `frequency` and `variance`.
    """

    def __init__(self, estimates: pd.DataFrame, people: int) -> None:
        self._estimates, self._people = estimates, people
        self.used = np.isfinite(estimates["beta"].to_numpy())
        self.steps: list[VariantStep] = []
        if self.used.sum() < _FEWEST:
            raise Refused(
                f"Only {self.used.sum()} variants have an estimate, and {_FEWEST} are needed.",
                remedy="Give the whole study, and an LD reference that has its variants.",
                code="no-variants",
            )

    def _column(self, name: str) -> np.ndarray:
        return self._estimates[name].to_numpy()

    def not_filtered(self) -> None:
        z = (self._column("beta") / self._column("se"))[self.used]
        if np.mean(np.abs(z) < 0.5) < 0.005:
            raise Refused(
                "Hardly any variant has a p-value over 0.6, so the study was filtered by "
                "significance, or its effects are far too large for their standard errors.",
                remedy="Give the whole study: shrinkage learns from the variants with no effect. "
                "If the effects are odds ratios, name them with --columns ratio=COLUMN.",
                code="gwas-filtered",
            )

    def sample_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each variant's, over the study's typical one and over its chromosome's. 1 if not given.

        Only variants in LD need like sizes, and X is often tested in fewer of a study's cohorts.
        """
        n = self._column("n")
        if not (known := self.used & (n > 0)).any():
            return np.ones(len(n)), np.ones(len(n))
        chrom = self._estimates["chrom"]
        typical = self._estimates["n"][known].groupby(chrom[known]).agg(_typical_size)
        local = n / typical.reindex(chrom).to_numpy()
        self._drop(
            "Sample size far from the others'",
            ~((local >= 1 / _FOLD) & (local <= _FOLD)),
            0.5,
            f"have a sample size that is missing, or over {_FOLD} times from the typical one",
            "Keep the variants that nearly all of the study's people were tested at.",
            "gwas-sample-sizes",
        )
        return n / _typical_size(n[known]), local

    def frequencies(self) -> float | None:
        """Hudson's Fst between the study and the reference, if the study gives frequencies."""
        study, own = self._column("study_frequency"), self._column("frequency")
        if (known := self.used & np.isfinite(study)).sum() < _FEWEST:
            return None
        sampling = own * (1 - own) / (2 * self._people)
        # The nearer reading, so that a frequency of the wrong allele is not taken for ancestry.
        gap = np.minimum(np.abs(study - own), np.abs(1 - study - own))
        between = np.minimum(study + own - 2 * study * own, 1 - study - own + 2 * study * own)
        fst = float(np.sum((gap**2 - sampling)[known]) / between[known].sum())
        if fst > MAX_FST:
            raise Refused(
                f"The LD reference is of another ancestry than the study: their allele "
                f"frequencies differ by an Fst of {fst:.3f}, and the limit is {MAX_FST}.",
                remedy=_SAME_ANCESTRY,
                code="ld-ancestry",
            )
        far = np.abs(study - own) > _FAR + 3 * np.sqrt(sampling)
        self._drop(
            "Frequency contradicts the reference's",
            far,
            0.1,
            "have a frequency that fits the other allele, or neither",
            "Check which column is the effect allele, and name it with --columns. If the "
            "frequency is another allele's, such as the minor one's, add --columns frequency=.",
            "gwas-frequencies",
        )
        self._no_swapped_chromosome(known, far)
        return max(fst, 0)

    def _no_swapped_chromosome(self, known: np.ndarray, far: np.ndarray) -> None:
        """Leaving its contradicted rows out would keep those near 0.5, each with the wrong sign."""
        study, own = self._column("study_frequency"), self._column("frequency")
        telling = known & (np.abs(1 - 2 * own) > 2 * _FAR)
        mirrored = pd.Series(far & (np.abs(1 - study - own) < _FAR))[telling]
        found = mirrored.groupby(self._column("chrom")[telling]).agg(["size", "mean"])
        swapped = found.index[(found["size"] >= _FEWEST) & (found["mean"] > _SWAPPED)]
        if len(swapped):
            raise Refused(
                f"On chromosome {', '.join(CHROMOSOME_NAMES[chrom] for chrom in swapped)}, nearly "
                "all frequencies are those of the other allele, so the effects may be too.",
                remedy="Check that the allele columns were in the same order in each "
                "chromosome's file.",
                code="gwas-frequencies",
            )

    def standard_errors(self, relative_n: np.ndarray, same_ancestry: bool) -> float:
        """se² × n × a genotype's variance is the same at every variant. Returns 1 / that.

        Unless frequencies have shown the `same_ancestry`, this is what stops a near one.
        """
        variance, own = self._column("variance"), self._column("frequency")
        implied = 1 / (self._column("se") ** 2 * relative_n)
        precision, both = implied / variance, self._estimates[["variance"]].assign(implied=implied)
        both = both[self.used]
        typical = float(np.median(precision[self.used]))
        # Where the study does not give its sample sizes, this is what shows them.
        apart = np.abs(np.log(precision / _typical_size(precision[self.used])))
        copies = 2 * self._people * np.minimum(own, 1 - own)
        self._drop(
            "Standard error contradicts the reference's frequency",
            ~(apart < np.log(_FOLD) + 2 / np.sqrt(copies)),
            0.25 if same_ancestry else 0.1,
            "have a standard error that contradicts the reference's allele frequency",
            "Use an LD reference of the study's ancestry. If sample sizes differ by variant, name "
            "their column with --columns n=COLUMN. Effects must be for one copy of an allele.",
            "gwas-standard-errors",
        )
        # Among common variants no ratio is far out, even in another ancestry, but the order is.
        ranked = both.rank().corr().iat[0, 1]
        if np.log(both["variance"]).std() > _VARIED and ranked < _LEAST_RANKED:
            if same_ancestry:
                raise Refused(
                    "The standard errors do not follow the allele frequencies: those that they "
                    f"imply correlate by only {ranked:.2f} with the reference's.",
                    remedy="Give effects and standard errors for one copy of an allele, not "
                    "z-scores or effects for each SD of a genotype.",
                    code="gwas-standard-errors",
                )
            raise Refused(
                "The LD reference is of another ancestry than the study: its allele frequencies "
                f"correlate by only {ranked:.2f} with those that the standard errors imply.",
                remedy=_SAME_ANCESTRY,
                code="ld-ancestry",
            )
        return typical

    def p_values(self, stated_z: np.ndarray) -> None:
        """Of the variants left out too, or the strongest could go one by one, unremarked."""
        z, implied = np.abs(stated_z), self._column("z_of_p")
        telling = (implied > _TELLING[0]) & (implied < _TELLING[1])
        unlike = np.sum(telling & ((z > _FOLD * implied) | (implied > _FOLD * z)))
        if unlike > max(0.1 * telling.sum(), 5):
            raise Refused(
                f"Of the {telling.sum():,} variants with the most evidence, {unlike:,} have a "
                "p-value that contradicts their effect and standard error.",
                remedy="Check that the standard errors are of the effects, or beside odds ratios "
                "of their logarithms. Use the p-values alone with --columns se=, or the standard "
                "errors alone with --columns p=,log10_p=.",
                code="gwas-p-values",
            )

    def signs(self, ld: Ld, z: np.ndarray) -> None:
        """Effects of one sign are sound if each row names the allele that raises the trait.

        Lost signs would pass `neighbours`, as most alleles in close LD correlate positively. But
        only true signs contradict the LD far more often where the evidence is weak.
        """
        stated = np.where(self._column("counts_alt"), z, -z)[self.used]
        if min(np.mean(stated > 0), np.mean(stated < 0)) > 0.01:
            return
        opposed, evidence = opposed_pairs(ld, z, self.used)
        weak, strong = opposed[evidence < _WEAK], opposed[evidence > _STRONG]
        if min(len(weak), len(strong)) < _FEWEST or weak.mean() < strong.mean() + _BY_CHANCE:
            raise Refused(
                "The effects seem to have lost their signs: nearly all have the same one, and the "
                "LD does not show that the effect alleles were chosen to make it so.",
                remedy="Give the effects as the study made them, both positive and negative.",
                code="gwas-signs",
            )

    def neighbours(self, ld: Ld, z: np.ndarray) -> NeighbourCheck:
        found = check_neighbours(ld, z, self.used)
        remedy = f"Check that every effect is that of the row's effect allele. {MISMATCH}"
        reason, problem = "Contradicts its LD neighbours", "contradict their LD neighbours"
        self._drop(reason, found.outliers, 0.05, problem, remedy, "ld-mismatch")
        if found.mismatch - 2 * found.mismatch_se > MAX_MISMATCH:
            raise Refused(
                f"The effects contradict their LD neighbours: variants in close LD lack "
                f"{found.mismatch:.0%} of the agreement that the reference leads one to expect.",
                remedy=remedy,
                code="ld-mismatch",
            )
        return found

    def signal(self, z: np.ndarray, ld_score: float) -> float:
        """A first guess at the variance that the effects explain, in the units of z²."""
        squares = z[self.used] ** 2
        excess, chance = np.sum(squares - 1), np.sqrt(2 * ld_score * len(squares))
        if excess < 2 * chance and not _is_significant(squares):
            raise Refused(
                f"The study shows no signal beyond chance: its mean χ² is {squares.mean():.3f}, "
                "and no variant is significant.",
                remedy="Use a larger study, or check its standard errors.",
                code="no-signal",
            )
        return max(excess / ld_score, squares.max())

    def inflation(self, ld: Ld, z: np.ndarray) -> None:
        """Refuse only where nothing but inflation shows: real effects often come with some."""
        squares = z[self.used] ** 2
        if _is_significant(squares / (np.median(squares) / _MEDIAN_SQUARE)):
            return
        fit = regress_on_ld_scores(ld, z, self.used)
        if fit and fit.only_inflated:
            raise Refused(
                "The study's statistics are inflated, and show no signal beyond that: LD-score "
                f"regression has an intercept of {fit.intercept:.2f} and no slope.",
                remedy="Check that the study was adjusted for ancestry and relatedness, that no "
                "person is in it twice, and that its standard errors are right.",
                code="gwas-inflated",
            )

    def _drop(
        self, reason: str, faulty: np.ndarray, most: float, problem: str, remedy: str, code: str
    ) -> None:
        dropped, before = int((faulty & self.used).sum()), int(self.used.sum())
        if dropped > most * before:
            problem = f"{dropped:,} of {before:,} variants {problem}; at most {most:.0%} may."
            raise Refused(problem, remedy=remedy, code=code)
        self.used = self.used & ~faulty
        self.steps.append(VariantStep(reason=reason, dropped=dropped, remaining=before - dropped))


def _is_significant(squares: np.ndarray) -> bool:
    return bool(2 * ndtr(-np.sqrt(squares.max())) * len(squares) < 0.01)


def _typical_size(sizes: np.ndarray | pd.Series) -> float:
    """The median, weighted by size, so that the variants with the most evidence are the ones kept.

    The largest tenth weigh alike, or a few wrong cells could decide it.
    """
    n = np.sort(sizes)
    weights = np.cumsum(np.minimum(n, n[len(n) * 9 // 10]))
    return float(n[np.searchsorted(weights, weights[-1] / 2, side="right")])
