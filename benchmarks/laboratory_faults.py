"""What goes wrong in a laboratory, as changes to a batch's copies of ALT: (rows, people)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Run:
    copies: np.ndarray  # a fault may change them in place
    rows: pd.DataFrame  # the model's, with ALT as the effect allele
    rng: np.random.Generator

    @property
    def frequency(self) -> np.ndarray:
        return self.rows["frequency"].to_numpy(np.float32)[:, None]

    @property
    def variance(self) -> np.ndarray:
        return (
            self.rows["weight"] ** 2 * self.rows["frequency"] * (1 - self.rows["frequency"])
        ).to_numpy()

    @property
    def palindromic(self) -> np.ndarray:
        pairs = self.rows["effect_allele"].astype(str) + self.rows["other_allele"].astype(str)
        return pairs.isin(["AT", "TA", "CG", "GC"]).to_numpy()

    def some_rows(self, share: float) -> np.ndarray:
        return self.rng.random(len(self.rows)) < share

    def some_calls(self, share: float) -> np.ndarray:
        return self.rng.random(self.copies.shape, np.float32) < share

    def some_people(self, share: float, copies: np.ndarray) -> np.ndarray:
        return np.where(self.rng.random(copies.shape[1]) < share, copies, self.copies)

    def a_chromosome(self) -> np.ndarray:
        return (self.rows["chrom"] == self.rng.integers(1, 23)).to_numpy()

    def at(self, rows: np.ndarray, copies: np.ndarray | float) -> np.ndarray:
        return np.where(rows[:, None], copies, self.copies)


def _contaminated(run: Run, share: float) -> np.ndarray:
    """The other sample's allele shows at this share of the homozygous calls where it has one."""
    differs = (np.roll(run.copies, 1, axis=1) != run.copies) & run.some_calls(share)
    return np.where(differs, 1, run.copies)


def _dropout(run: Run, share: float) -> np.ndarray:
    return np.where((run.copies == 1) & run.some_calls(share), 2 * run.some_calls(0.5), run.copies)


def _imputed(run: Run, noise: float | np.ndarray) -> np.ndarray:
    """The posterior mean given a noisy look at each call. Its r² is about 1 / (1 + noise)."""
    p, variance = run.frequency, noise * 2 * run.frequency * (1 - run.frequency)
    seen = run.copies + run.rng.standard_normal(run.copies.shape, np.float32) * np.sqrt(variance)
    priors = (1 - p) ** 2, 2 * p * (1 - p), p**2
    odds = [prior * np.exp(-((seen - g) ** 2) / (2 * variance)) for g, prior in enumerate(priors)]
    return (odds[1] + 2 * odds[2]) / sum(odds)


def well_imputed(run: Run) -> np.ndarray:
    """No fault: each row has an r² of its own, which is near 0.9 on average."""
    return _imputed(run, np.random.default_rng(0).gamma(2, 0.11, (len(run.rows), 1)).clip(0.02))


def _low_depth(run: Run, depth: float) -> np.ndarray:
    """A heterozygote all of whose reads show one allele. It was read at least once."""
    return _dropout(run, 2 * (np.exp(-depth / 2) - np.exp(-depth)) / (1 - np.exp(-depth)))


def _out_of_step(run: Run) -> np.ndarray:
    rows = run.a_chromosome()
    run.copies[rows] = np.roll(run.copies[rows], 1, axis=0)
    return run.copies


def _heaviest(run: Run, share: float) -> np.ndarray:
    order = np.argsort(-run.variance)
    before = run.variance[order].cumsum() - run.variance[order]
    return np.isin(np.arange(len(order)), order[before <= share * run.variance.sum()])


def _repeated(run: Run) -> np.ndarray:
    """Each second well got the sample before it."""
    run.copies[:, 1::2] = run.copies[:, :-1:2]
    return run.copies


def _random_calls(run: Run, where: np.ndarray) -> np.ndarray:
    return np.where(where, run.rng.integers(3, size=run.copies.shape, dtype=np.int8), run.copies)


FAULTS: dict[str, Callable[[Run], np.ndarray]] = {
    "Palindromic SNPs on the other strand": lambda r: r.at(r.palindromic, 2 - r.copies),
    "A third of them": lambda r: r.at(r.palindromic & r.some_rows(1 / 3), 2 - r.copies),
    "Every allele exchanged": lambda r: 2 - r.copies,
    "One chromosome's alleles exchanged": lambda r: r.at(r.a_chromosome(), 2 - r.copies),
    "The heaviest variant's alleles exchanged": lambda r: r.at(_heaviest(r, 0), 2 - r.copies),
    "8% of sites called REF in everyone": lambda r: r.at(r.some_rows(0.08), 0),
    "1% of sites called REF in everyone": lambda r: r.at(r.some_rows(0.01), 0),
    "One chromosome filled in as REF": lambda r: r.at(r.a_chromosome(), 0),
    "5% of calls written as REF": lambda r: np.where(r.some_calls(0.05), 0, r.copies),
    "Contamination, at 40% of differing calls": lambda r: _contaminated(r, 0.4),
    "Contamination, at 10%": lambda r: _contaminated(r, 0.1),
    "20% of heterozygotes called homozygous": lambda r: _dropout(r, 0.2),
    "5% of them": lambda r: _dropout(r, 0.05),
    "Calls from sequencing at 5×": lambda r: _low_depth(r, 5),
    "20% of heterozygotes not called": lambda r: np.where(
        (r.copies == 1) & r.some_calls(0.2), np.nan, r.copies
    ),
    "Poor imputation (r² near 0.7)": lambda r: _imputed(r, 0.5),
    "Dosages shrunk by 15%": lambda r: 0.85 * r.copies + 0.3 * r.frequency,
    "Dosages on a scale of 0 to 1": lambda r: r.copies / 2,
    "ALT homozygotes called heterozygous": lambda r: r.copies.clip(0, 1),
    "One chromosome's rows out of step": _out_of_step,
    "3% of assays giving random calls": lambda r: _random_calls(r, r.some_rows(0.03)[:, None]),
    "5% of all calls random": lambda r: _random_calls(r, r.some_calls(0.05)),
    "The heaviest variant called REF in everyone": lambda r: r.at(_heaviest(r, 0), 0),
    "The heaviest variant given its mean dosage": lambda r: r.at(_heaviest(r, 0), 2 * r.frequency),
    "2% of sites called heterozygous in everyone": lambda r: r.at(r.some_rows(0.02), 1),
    "Alleles under 5% filled in as REF": lambda r: r.at(r.frequency[:, 0] < 0.05, 0),
    "The minor allele counted in place of ALT": lambda r: r.at(
        r.frequency[:, 0] > 0.5, 2 - r.copies
    ),
    "10% of heterozygotes called REF": lambda r: np.where(
        (r.copies == 1) & r.some_calls(0.1), 0, r.copies
    ),
    "5% of calls written as heterozygous": lambda r: np.where(r.some_calls(0.05), 1, r.copies),
    "5% of calls written as the major homozygote": lambda r: np.where(
        r.some_calls(0.05), 2 * (r.frequency > 0.5), r.copies
    ),
    "15% of calls written as the mean": lambda r: np.where(
        r.some_calls(0.15), 2 * r.frequency, r.copies
    ),
    "Half of ALT homozygotes not called": lambda r: np.where(
        (r.copies == 2) & r.some_calls(0.5), np.nan, r.copies
    ),
    "Poor imputation, rounded to calls": lambda r: _imputed(r, 0.5).round(),
    "Poor imputation of a fifth of the sites": lambda r: r.at(r.some_rows(0.2), _imputed(r, 2)),
    "Good dosages, cut to whole numbers": lambda r: np.floor(_imputed(r, 0.15).round(2)),
}
# These are met sample by sample, or not at all.
OTHER_FAULTS: dict[str, Callable[[Run], np.ndarray]] = {
    "The loci with a quarter of the variance missing": lambda r: r.at(_heaviest(r, 0.25), np.nan),
    "A fifth of the samples on the other strand": lambda r: r.some_people(
        0.2, r.at(r.palindromic, 2 - r.copies)
    ),
    "A third of the samples contaminated": lambda r: r.some_people(1 / 3, _contaminated(r, 0.4)),
    "A third with 20% dropout": lambda r: r.some_people(1 / 3, _dropout(r, 0.2)),
    "A third with 15% of calls written as REF": lambda r: r.some_people(
        1 / 3, np.where(r.some_calls(0.15), 0, r.copies)
    ),
    "Every second well a repeat": _repeated,
    "Samples out of order": lambda r: np.roll(r.copies, 1, axis=1),
    "One chromosome's samples out of order": lambda r: r.at(
        r.a_chromosome(), np.roll(r.copies, 1, axis=1)
    ),
    "Only the palindromic SNPs of frequency 0.42 to 0.58 on the other strand": lambda r: r.at(
        r.palindromic & (np.abs(r.frequency[:, 0] - 0.5) < 0.08), 2 - r.copies
    ),
}
