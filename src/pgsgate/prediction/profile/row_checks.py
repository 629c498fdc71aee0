"""Checks of a batch's frequencies: by class of variant, by row, and by allele."""

from collections.abc import Iterator

import numpy as np

from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.evidence.batch import BatchCheck, SuspectRow
from pgsgate.prediction.profile.comparison import BatchComparison
from pgsgate.prediction.profile.markers import Markers
from pgsgate.scoring.engine import ModelScores
from pgsgate.scoring.kept_calls import KeptCalls

# Chi-squares. Among 2,048 sound rows, one exceeds the first in under 1 batch of 10,000.
_ROW_SURE, _CLASS_SURE = 30, 24
_MOST_DRIFT = 0.5  # between ancestries
_MATERIAL = 0.04  # SDs of error in the score, which change about 1% of results
_MOST_BLURRED = 0.005  # of the score's variance, which changes about 1.5% of results
_BIAS, _MINOR_BIAS, _BIAS_SURE = 0.012, 0.02, 4.5
# Ancestries differ in their share of ALT alleles: in 1000 Genomes, by up to twice their drift.
_BIAS_BY_DRIFT = 2
_FEWEST_RARE = 0.2  # of the rare alleles expected. One population may have only half.
_FEWEST_FOR_BIAS = 8
_FEWEST_PALINDROMIC, _PALINDROMIC = 4, 0.9  # of the suspect rows; by chance about 15% are
_AMBIGUOUS = (0.4, 0.42, 0.45)
_OTHER_STRAND = "They are probably on the other strand"
_MOST_LISTED, _MOST_NAMED = 50, 5


class RowChecks:
    def __init__(self, markers: Markers, scored: ModelScores, calls: KeptCalls) -> None:
        self._markers, self._calls = markers, calls
        rows, matched = markers.table.rows, scored.harmonization
        self.palindromic = markers.palindromic
        length = sum(rows[k].astype(str).str.len() for k in ("effect_allele", "other_allele"))
        exchanged = "Their alleles are probably exchanged"
        # The widest first, as a fault in it shows in all the narrower ones.
        self._classes = {
            "all variants": (np.ones(len(rows), bool), exchanged),
            "palindromic SNPs": (self.palindromic, _OTHER_STRAND),
            "indels": (np.asarray(length) != 2, exchanged),
            "SNPs on the other strand": (matched.complemented[markers.rows], exchanged),
            "variants whose effect allele is REF": (~calls.counts_effect, exchanged),
        }
        for chrom in np.unique(calls.chrom[calls.chrom > 0]).tolist():
            place, here = f"chromosome {CHROMOSOME_NAMES.get(chrom)}", calls.chrom == chrom
            self._classes[f"variants on {place}"] = here, exchanged

    def run(self, batch: BatchComparison) -> Iterator[BatchCheck]:
        for name, check in (("strand", self._strand), ("rows", self._rows)):
            message = "It needs a profile, or the model's frequencies."
            blind = BatchCheck(check=name, status="not assessable", message=message)
            yield blind if batch.expected.of_batch else check(batch)
        yield self._allele_bias(batch)

    def _strand(self, batch: BatchComparison) -> BatchCheck:
        """All the rows of a class together, which even one person can show."""
        gain = _deviance(batch.found, batch.usual) - _deviance(batch.found, 1 - batch.usual)
        gain *= batch.alleles(_MOST_DRIFT) * batch.expected.independence * batch.compared
        # A tool that finds the strand by frequency errs at these alone.
        near_half = {
            f"palindromic SNPs with a minor allele frequency over {least}": (
                self.palindromic & (np.abs(batch.usual - 0.5) < 0.5 - least),
                _OTHER_STRAND,
            )
            for least in _AMBIGUOUS
        }
        for name, (member, cause) in (self._classes | near_half).items():
            if gain[member].sum() > _CLASS_SURE:
                message = (
                    f"At {name}, the effect allele's frequency is near 1 minus the expected one. "
                    f"{cause}."
                )
                return self._failure("strand", message, batch, member & (gain > 0))
        message = "No class of variants has its alleles the wrong way round."
        return BatchCheck(check="strand", status="pass", message=message)

    def _rows(self, batch: BatchComparison) -> BatchCheck:
        found, usual, alleles = batch.found, batch.usual, batch.alleles()
        surprise = batch.compared * alleles * _deviance(found, usual)
        far, uniform = surprise > _ROW_SURE, np.abs(found - 0.5) > 0.495
        # Once one row surely has this fault, less evidence will do for the next.
        stuck = uniform & (surprise > _ROW_SURE / 3) & (far & uniform).any()
        far = stuck | (far & bool(batch.expected.cohorts))
        mirrored = far & ~stuck & (alleles * _deviance(found, 1 - usual) < _ROW_SURE / 3)
        # Exchanged alleles leave the heterozygotes as they were.
        fewest = np.maximum(batch.heterozygous, 0.9 * batch.usual_heterozygous)
        as_usual = batch.called * _deviance(batch.heterozygous, fewest) < _ROW_SURE / 6
        mirrored &= as_usual | batch.expected.on_x
        miscalled = self._miscalled(batch) & ~far
        filtered, blurred = _filtered(batch), self._blurred(batch) & ~far & ~miscalled
        suspect = far | miscalled | filtered | blurred
        if not suspect.any():
            message = "Each row's frequency and heterozygosity are as expected."
            return BatchCheck(check="rows", status="pass", message=message)
        strand = self.palindromic[mirrored].all()
        causes = {
            "everybody has the same homozygote, as when missing calls are written as REF": stuck,
            f"the alleles are {'on the other strand' if strand else 'exchanged'}": mirrored,
            "a rare allele is missing, as when rare variants are filtered out and then written as "
            "homozygous": filtered,
            "the dosages have lost half their variance or more, as by poor imputation": blurred,
            "heterozygotes are miscalled, as by a failed assay": miscalled,
            "the frequency is far from the expected one, as from a failed assay or rows that are "
            "out of step with their calls": far & ~stuck & ~mirrored,
        }
        cause = max(causes, key=lambda text: causes[text].sum())
        count, palindromic = causes[cause].sum(), (suspect & self.palindromic & ~stuck).sum()
        in_some = palindromic > max(_FEWEST_PALINDROMIC, _PALINDROMIC * suspect.sum())
        if in_some and causes[cause] is not mirrored and not self.palindromic.all():
            cause = (
                "the SNP is palindromic, so some of the samples are probably on the other strand"
            )
            count = palindromic
        message = (
            f"{suspect.sum():,} of {batch.compared.sum():,} rows compared are not as expected. "
            f"At {count:,}, {cause}."
        )
        shift, variance = self._errors(batch)
        if shift[suspect].sum() ** 2 + variance[suspect].sum() > _MATERIAL**2:
            return self._failure("rows", message, batch, suspect)
        small = self._failure("rows", f"{message} They barely move the score.", batch, suspect)
        return small.model_copy(update={"status": "warn"})

    def _miscalled(self, batch: BatchComparison) -> np.ndarray:
        """Far more heterozygotes than any population has, or far fewer than this one should."""
        own = 2 * batch.found * (1 - batch.found)
        fewest = np.minimum(own, batch.usual_heterozygous) * 0.7
        # Where ancestries that no profile describes are mixed, a row may truly have few.
        known = bool(batch.expected.cohorts) and np.mean(batch.likeness.homozygosity) < 0.03
        limit = np.clip(batch.heterozygous, fewest * known, 0.6)
        beyond = batch.called * _deviance(batch.heterozygous, limit) > _ROW_SURE
        return beyond & batch.compared & ~batch.expected.on_x

    def _blurred(self, batch: BatchComparison) -> np.ndarray:
        """Rows that have lost half their usual variance, if together they matter."""
        usual = batch.expected.quality
        # Hard calls vary by chance too: their r² is up to twice the share of homozygotes.
        sure = batch.called * _deviance(batch.quality / 2, usual / 2) > _ROW_SURE
        blurred = sure & (batch.quality < usual / 2) & batch.compared & ~batch.expected.on_x
        lost = (self._errors(batch)[1] * (usual - batch.quality))[blurred].sum()
        return blurred & (lost > _MOST_BLURRED)

    def _allele_bias(self, batch: BatchComparison) -> BatchCheck:
        """A little at every row, as when low depth or a default call favours one allele."""
        weights = batch.common_weights
        if not batch.expected.cohorts or len(batch.z) < _FEWEST_FOR_BIAS or not weights.any():
            message = f"It needs a profile, and at least {_FEWEST_FOR_BIAS} people."
            return BatchCheck(check="allele bias", status="not assessable", message=message)
        alt, alt_chance = self._lean(batch, np.where(self._calls.counts_effect, 1, -1), _BIAS)
        # Near a frequency of a half, the laboratory's major allele may be the other one.
        minor, minor_chance = self._lean(batch, (4 - 8 * batch.usual).clip(-1, 1), _MINOR_BIAS)
        if abs(alt) > alt_chance:
            found = f"ALT alleles are {abs(alt):.0%} too {'many' if alt > 0 else 'few'}"
        elif -minor > minor_chance:  # Another ancestry, or noise in the profile, gives more.
            found = f"minor alleles are {-minor:.0%} too few"
        else:
            message = "Calls do not lean towards REF, ALT or the major allele."
            return BatchCheck(check="allele bias", status="pass", message=message)
        cause = "Missing or uncertain calls were probably written as homozygous."
        if minor > 0 and batch.counted_excess > abs(alt) / 2:
            cause = "The samples are probably contaminated, or calls were written as heterozygous."
        return BatchCheck(
            check="allele bias", status="fail", message=f"Across the rows, {found}. {cause}"
        )

    def _lean(self, batch: BatchComparison, side: np.ndarray, least: float) -> tuple[float, float]:
        """The excess of the alleles on this `side` of the effect allele, and the most allowed."""
        weights, sd = batch.common_weights * side, np.sqrt(batch.usual * (1 - batch.usual))
        total = np.abs(weights) @ np.where(side > 0, batch.usual, 1 - batch.usual) or 1
        error = np.sqrt(weights @ (side * sd**2 * (batch.sampling + batch.drift))) / total
        # Ancestries differ in how often they carry them, and they may be mostly risk alleles.
        towards_risk = weights @ (np.sign(self._markers.weights) * sd) / total
        by_risk = abs(batch.z.mean() * towards_risk) / np.sqrt(2 * batch.common_weights.sum())
        allowed = _BIAS_BY_DRIFT * batch.drift + by_risk + max(least, _BIAS_SURE * error)
        return weights @ (batch.found - batch.usual) / total, allowed

    def _errors(self, batch: BatchComparison) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance that each marker adds to the error in z, if its calls are wrong."""
        weights, stands_for = self._markers.weights, self._markers.stands_for
        variance = stands_for * weights**2 * 2 * batch.usual * (1 - batch.usual)
        sd = batch.likeness.shares.mean(axis=0) @ batch.expected.by_subgroup("score_sd")
        sd = sd or np.sqrt(variance.sum()) or 1
        return stands_for * weights * 2 * (batch.found - batch.usual) / sd, variance / sd**2

    def _failure(
        self, check: str, message: str, batch: BatchComparison, at: np.ndarray
    ) -> BatchCheck:
        shift, variance = self._errors(batch)
        harm = ((shift / self._markers.stands_for) ** 2 + variance / self._markers.stands_for)[at]
        worst = np.flatnonzero(at)[np.argsort(-harm, kind="stable")[:_MOST_LISTED]]
        table, names = self._markers.table.rows, self._markers.names
        rows = tuple(
            SuspectRow(line=int(table["line"][n]), variant=table["rsid"][n] or names[n])
            for n in worst.tolist()
        )
        named = ", ".join(f"{row.variant} (line {row.line})" for row in rows[:_MOST_NAMED])
        return BatchCheck(check=check, status="fail", message=f"{message} See {named}.", rows=rows)


def _filtered(batch: BatchComparison) -> np.ndarray:
    """The rare rows, if nearly all their minor alleles are gone. No one of them could show it."""
    weights = batch.rare * batch.expected.independence * batch.alleles()
    found, usual = (np.where(batch.minor > 0, p, 1 - p) for p in (batch.found, batch.usual))
    if not batch.expected.cohorts or len(batch.z) < _FEWEST_FOR_BIAS or not weights.any():
        return np.zeros(len(weights), bool)
    found, usual = (np.average(p, weights=weights) for p in (found, usual))
    sure = weights.sum() * _deviance(found, usual) > _ROW_SURE
    return batch.rare & (sure and found < _FEWEST_RARE * usual)


def _deviance(found: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Of a binomial share, for each trial: a chi-square that holds for rare alleles too."""
    found, usual = found.clip(1e-9, 1 - 1e-9), usual.clip(1e-9, 1 - 1e-9)
    return 2 * (found * np.log(found / usual) + (1 - found) * np.log((1 - found) / (1 - usual)))
