"""The pandera schema of a WeightTable: its columns, and what each row must satisfy."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pandera.pandas as pa

from pgsgate.core.genome import CHROMOSOME_NAMES, LENGTHS, MT, Build
from pgsgate.core.schemas import schema_errors
from pgsgate.weights.cells import by_label, same_label
from pgsgate.weights.faults import Findings, quoted
from pgsgate.weights.table import ALLELES, COLUMNS, GENOTYPE_WEIGHTS, WeightTable

# Squares and sums of anything larger overflow.
_LARGEST_WEIGHT = 1e100
_BASES = re.compile("[ACGT]+")
_CODES = {"", "1", "2", "3", "4"}
_IS_CHROMOSOME = np.isin(np.arange(256), [0, *CHROMOSOME_NAMES])
_HG19_MITOCHONDRION = 16_571  # two bases longer than GRCh37's

Layout = tuple[tuple[object, ...], ...]
# pandera takes 7 ms over the columns of each table, and a catalogue's thousand tables are alike.
# So a layout that it has accepted need only pass the schema's rules for rows.
_accepted: set[Layout] = set()


class RowRule(NamedTuple):
    code: str
    column: str
    broken: Callable[[WeightTable], np.ndarray]  # by row
    problem: Callable[[pd.Series], str]  # of one row

    def holds(self, table: WeightTable) -> bool:
        """One answer for the table, since pandera's own list of failing cells is slow."""
        return not self.broken(table).any()

    def as_check(self) -> pa.Check:
        return pa.Check(
            lambda rows: self.holds(WeightTable("", rows, None)), name=self.code, ignore_na=False
        )

    def report(self, table: WeightTable, findings: Findings) -> None:
        wrong, rows = self.broken(table), table.rows
        findings.add_rows(self.code, self.column, wrong, lambda at: self.problem(rows.iloc[at]))


@cache
def weight_schema(build: Build | None) -> pa.DataFrameSchema:
    columns = {
        name: pa.Column(dtype, nullable=dtype == "float64") for name, (dtype, _) in COLUMNS.items()
    }
    rules = [
        *map(_weight_rule, ["weight", *GENOTYPE_WEIGHTS]),
        *map(_allele_rule, ALLELES),
        RowRule(
            "identical-alleles",
            "other_allele",
            _identical,
            lambda row: f"The effect allele and the other are both {quoted(row.other_allele)}.",
        ),
        RowRule(
            "chromosome",
            "chrom",
            lambda table: ~_IS_CHROMOSOME[table.column("chrom")],
            lambda row: f"{row.chrom} is not a chromosome.",
        ),
        RowRule(
            "position",
            "position",
            lambda table: table.column("position") < 0,
            lambda row: f"{row.position} is not a position.",
        ),
        _range_rule(build),
        RowRule(
            "frequency",
            "frequency",
            lambda table: ((share := table.column("frequency")) < 0) | (share > 1),
            lambda row: f"The frequency {row.frequency:g} is outside 0 to 1.",
        ),
    ]
    checks = [rule.as_check() for rule in rules]
    return pa.DataFrameSchema(columns, checks, strict=True, metadata={"rules": rules})


def check_schema(table: WeightTable, findings: Findings) -> bool:
    """Add each fault to `findings`. False if the columns are wrong, and no row can be judged."""
    schema = weight_schema(table.build)
    layout = _layout(table)
    if layout in _accepted and all(rule.holds(table) for rule in schema.metadata["rules"]):
        return True
    errors = schema_errors(schema, table.rows)
    if not errors:
        _accepted.add(layout)
    misshapen = [error for error in errors if not isinstance(error.check, pa.Check)]
    for error in misshapen:
        findings.add("schema", f"{str(error).splitlines()[0].rstrip(':.')}.")
    for error in () if misshapen else errors:
        schema.metadata["rules"][error.check_index].report(table, findings)
    return not misshapen


def _layout(table: WeightTable) -> Layout:
    """All that the schema's columns ask of a table: their names, types, and which have gaps."""
    columns = ((name, table.column(name)) for name in table.rows.columns.tolist())
    return tuple(
        (name, column.dtype)
        if isinstance(column, np.ndarray) and column.dtype.kind in "if"  # it may have any gaps
        else (name, type(column.dtype), str(column.dtype), pd.isna(column).any())
        for name, column in columns
    )


def is_number_coded(table: WeightTable) -> bool:
    """PLINK files may call alleles 1 to 4 throughout. Those match only a cohort coded alike."""
    return len(table) > 0 and all(
        by_label(table.column(c), _CODES.__contains__).all() for c in ALLELES
    )


def _range_rule(build: Build | None) -> RowRule:
    """With no `build`, the rows must still all fit one: they are held to the one that most fit."""
    ends = {on: np.full(256, np.iinfo(np.int64).max) for on in ([build] if build else LENGTHS)}
    for on, end in ends.items():
        end[list(LENGTHS[on])] = list(LENGTHS[on].values())
        end[MT] = _HG19_MITOCHONDRION

    def broken(table: WeightTable) -> np.ndarray:
        chrom, position = table.column("chrom"), table.column("position")
        past = [position > end[chrom] for end in ends.values()]
        return min((one & table.scorable() if one.any() else one for one in past), key=np.sum)

    def problem(row: pd.Series) -> str:
        bases = " and ".join(f"{end[row.chrom]} bases in {on}" for on, end in ends.items())
        return (
            f"Position {row.position} is past the end of chromosome {CHROMOSOME_NAMES[row.chrom]}"
            f"{'' if build else ' in the build that most rows fit'}, which has {bases}."
        )

    return RowRule("position-range", "position", broken, problem)


def _weight_rule(column: str) -> RowRule:
    def broken(table: WeightTable) -> np.ndarray:
        by_genotype = np.isnan(table.column("weight"))
        if by_genotype.any():
            by_genotype &= table.rows[GENOTYPE_WEIGHTS].notna().to_numpy().any(axis=1)
        used = ~by_genotype if column == "weight" else by_genotype
        return used & ~(np.abs(table.column(column)) < _LARGEST_WEIGHT) if used.any() else used

    def problem(row: pd.Series) -> str:
        if np.isnan(row[column]):
            return "The weight is missing or NaN."
        return f"The weight is {row[column]:g}, which no sum can hold."

    return RowRule("weight", column, broken, problem)


def _allele_rule(column: str) -> RowRule:
    def is_wrong(allele: str) -> bool:
        return not _BASES.fullmatch(allele) if allele else column == "effect_allele"

    def broken(table: WeightTable) -> np.ndarray:
        wrong = by_label(table.column(column), is_wrong)
        if not wrong.any():
            return wrong
        if is_number_coded(table):
            wrong &= table.column(column) == ""
        return wrong & table.scorable()

    return RowRule("allele", column, broken, lambda row: f"{quoted(row[column])} is not an allele.")


def _identical(table: WeightTable) -> np.ndarray:
    effect, other = (table.column(name) for name in ALLELES)
    same = same_label(effect, other)
    return same & by_label(other, bool) & table.scorable() if same.any() else same
