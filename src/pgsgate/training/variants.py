"""Quality control of genotypes: each person's call rate, and which variants may be in a model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.genome import X, chromosome_number
from pgsgate.core.limits import MAX_WEIGHT_ROWS
from pgsgate.core.record import Record
from pgsgate.evidence.coverage import LEAST_IMPUTATION_QUALITY
from pgsgate.genotypes.reader import site_keys
from pgsgate.io.frames import FrameTable
from pgsgate.io.people_ids import are_among
from pgsgate.io.tables import find_column, read_table
from pgsgate.io.text.stream import text_blocks
from pgsgate.privacy.resampling import storable_frequencies
from pgsgate.training.matrix import GenotypeMatrix, PersonColumns
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.settings import VariantSettings
from pgsgate.validators.coverage.variants_only import refuse_variants_only

_ALLELE = r"[ACGT]+|[1-4]"
_LIST_COLUMNS = (("id", "rsid", "snp"), ("chrom", "chr", "chromosome"), ("position", "pos", "bp"))


class VariantStep(Record):
    reason: str
    dropped: int
    remaining: int


class VariantFilter:
    """The cohort's variants, narrowed one reason at a time. People are in the files' order."""

    def __init__(
        self, source: GenotypeSource, settings: VariantSettings, palindromic: str = "resolve"
    ) -> None:
        self._source, self._settings = source, settings
        self.variants = variants = source.genotypes.find(None)
        self.steps = [VariantStep(reason="In the files", dropped=0, remaining=len(variants))]
        placed = variants["chrom"].between(1, X) & (variants["position"] > 0)
        self.drop("Not placed on an autosome or X", ~placed)
        ref, alt = self.variants["ref"], self.variants["alt"]
        plain = ref.str.fullmatch(_ALLELE) & alt.str.fullmatch(_ALLELE) & (ref != alt)
        self.drop("Not two plain alleles", ~plain)
        self.drop("Cannot be told from another record", _repeated(self.variants))
        if palindromic == "drop":
            self.drop("Palindromic", is_palindromic(self.variants))
        if settings.exclude:
            listed = on_list(settings.exclude, self.variants, "exclusion list")
            self.drop("On the exclusion list", listed, True)
        genotypes, left = source.genotypes, self.variants
        refuse_variants_only(genotypes, left, np.arange(len(left)), np.arange(len(genotypes.ids)))
        # So that the model does not fail the gate's rule on the very genotypes it was fitted to.
        poor = genotypes.imputation_quality(left).round(6) < LEAST_IMPUTATION_QUALITY
        reason = f"Imputation quality under {LEAST_IMPUTATION_QUALITY:g}"
        self.drop(reason, pd.Series(poor, left.index))
        self.of_any_frequency = self.variants  # those left before `check_calls`

    def call_rates(self, people: pd.Index) -> np.ndarray:
        """Each person's, over the variants whose own call rate passes."""
        included = self._source.subset(people)

        def count(matrix: GenotypeMatrix) -> np.ndarray:
            """The variants that pass, then each person's missing calls among them."""
            matrix = matrix.only(included)
            passes = self._is_called(len(people) - matrix.totals()[0], len(people))
            return np.r_[passes.sum(), matrix[passes].missing_by_person()]

        totals = self._source.scan(self.variants, count, gather=sum)
        return 1 - totals[1:] / max(totals[0], 1)

    def check_calls(self, people: pd.DataFrame, batch: pd.Series | None = None) -> None:
        """Drop variants by their calls in `people`, and give the rest a `frequency`.

        `batch` labels some of them. They should be of one ancestry: batches often differ in it.
        """
        ones = np.ones(len(people))
        cells = [ones, ones, people["sex"].to_numpy(float)]
        if batch is not None:
            level = pd.factorize(batch.reindex(people.index))[0]
            cells += [level >= 0, *(level == each for each in range(level.max() + 1))]
        values = np.array(cells, np.float32).T
        squared = [1] if batch is None else [1, 3]
        columns, included = PersonColumns(values, squared), self._source.subset(people.index)
        sizes = values.sum(axis=0, dtype=float)

        def measure(matrix: GenotypeMatrix) -> np.ndarray:
            sums, missing = matrix.only(included).sums(columns)
            n = sizes - missing
            with np.errstate(divide="ignore", invalid="ignore"):
                copies, called = (np.column_stack([v[:, 2], v[:, 0] - v[:, 2]]) for v in (sums, n))
                sex_r2 = _explained(copies, called, sums[:, 1])
                batch_p = ones[:1] if batch is None else _anova(sums[:, 4:], n[:, 4:], sums[:, 3])
                found = missing[:, 0], sums[:, 0] / n[:, 0] / 2, sex_r2, batch_p
            return np.array(np.broadcast_arrays(*found))

        missing, frequency, sex_r2, batch_p = np.hstack(self._source.scan(self.variants, measure))
        # Models store these. Two exact sets would differ by the genotypes of one who withdrew.
        stored = storable_frequencies(frequency, len(people), noise=True)
        self.variants = self.variants.assign(frequency=stored.round(5))
        limits, minor = self._settings, np.minimum(frequency, 1 - frequency).round(9)
        faults = {
            f"Call rate of {limits.min_call_rate:g} or less": ~self._is_called(missing, len(ones)),
            f"Minor allele frequency under {limits.min_frequency:g}": minor < limits.min_frequency,
            "Differs between the sexes": sex_r2 > limits.max_sex_r2,
        }
        if batch is not None:
            faults["Differs between batches"] = batch_p < limits.min_batch_p
        for reason, faulty in pd.DataFrame(faults, self.variants.index).items():
            self.drop(str(reason), faulty[self.variants.index], True)

    def _is_called(self, missing: np.ndarray, people: int) -> np.ndarray:
        return (1 - missing / people).round(9) > self._settings.min_call_rate

    def drop(self, reason: str, faulty: pd.Series, show_zero: bool = False) -> None:
        dropped, self.variants = int(faulty.sum()), self.variants[~faulty]
        if dropped or show_zero:
            self.steps.append(
                VariantStep(reason=reason, dropped=dropped, remaining=len(self.variants))
            )
        if self.variants.empty:
            raise Refused(
                f"No variant is left. The last {dropped:,} were dropped for this reason: {reason}.",
                remedy="Check the genotype files, and the limits under [variants].",
                code="no-variants",
            )


def _explained(sums: np.ndarray, n: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The share of each variant's variance that lies between the groups in the columns."""
    overall = sums.sum(axis=1) ** 2 / n.sum(axis=1)
    return ((sums**2 / np.maximum(n, 1)).sum(axis=1) - overall) / (squares - overall)


def _anova(sums: np.ndarray, n: np.ndarray, squares: np.ndarray) -> np.ndarray:
    from scipy.special import fdtrc  # 0.1 s, and `calibrate` seldom needs it

    r2, groups = np.clip(_explained(sums, n, squares), 0, 1), (n > 0).sum(axis=1)
    between, within = groups - 1, n.sum(axis=1) - groups
    return fdtrc(between, within, r2 / between / ((1 - r2) / within))


def is_palindromic(variants: pd.DataFrame) -> pd.Series:
    return (variants["ref"] + variants["alt"]).isin(["AT", "TA", "CG", "GC"])


def _repeated(variants: pd.DataFrame) -> pd.Series:
    """Records with one site and the same two alleles, which no weight could choose between."""
    shared = variants[variants.duplicated(["chrom", "position"], keep=False)]
    ref, alt = shared["ref"], shared["alt"]
    keys = shared.assign(ref=ref.where(ref < alt, alt), alt=alt.where(ref < alt, ref))
    repeated = keys.duplicated(["chrom", "position", "ref", "alt"], keep=False)
    return repeated.reindex(variants.index, fill_value=False)


def on_list(source: Path | FrameTable, variants: pd.DataFrame, name: str) -> pd.Series:
    """Which variants a list of IDs or positions names. `name` is the list's, for a message."""
    blocks = text_blocks(source) if isinstance(source, Path) else _as_text(source)
    words = (block.replace(",", " ").replace(";", " ").split() for block in blocks)
    names = pd.Series([word.strip("\"'").lower() for some in words for word in some], dtype="str")
    places = names.str.extract(r"^(\w+):(\d{1,9})(?:[:_]|$)").dropna()
    sites = site_keys(places[0].map(chromosome_number), places[1].astype(int))
    listed = are_among(pd.Index(variants["id"].str.lower()), pd.Index(names[names != "."]))
    listed = listed | np.isin(site_keys(variants["chrom"], variants["position"]), sites)
    if len(names) and not listed.any():
        raise InputError(
            f"No variant on the {name} is in the genotype files.",
            remedy="Write one ID, or chromosome:position in the cohort's build, on each line.",
            file=source,
        )
    return pd.Series(listed, variants.index)


def _as_text(frame: FrameTable) -> list[str]:
    """The list that a DataFrame stands for: its IDs and its positions, or else every cell."""
    table = read_table(frame, max_rows=MAX_WEIGHT_ROWS, empty_ok=True)
    ids, chrom, position = (find_column(frame, *names) for names in _LIST_COLUMNS)
    columns = [table.text(ids)] if ids else []
    if chrom and position:
        columns.append(table.text(chrom) + ":" + table.text(position))
    return ["\n".join(column) for column in columns or map(table.text, table.columns)]


def as_weight_columns(variants: pd.DataFrame) -> dict[str, Any]:
    """With ALT as the effect allele."""
    return {
        "rsid": variants["id"].where(variants["id"].str.fullmatch(r"rs\d+"), "").array,
        "chrom": variants["chrom"].to_numpy(),
        "position": variants["position"].to_numpy(),
        "effect_allele": variants["alt"].array,
        "other_allele": variants["ref"].array,
        "frequency": variants["frequency"].to_numpy(),
    }
