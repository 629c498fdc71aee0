"""Another study's summary statistics, lined up with a cohort's variants."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.special import ndtri_exp

from pgsgate.core.errors import InputError, Refused
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.limits import MAX_WEIGHT_ROWS
from pgsgate.core.traits import TraitType
from pgsgate.io.frames import FrameTable
from pgsgate.io.tables import Table, find_column, open_table, read_table, require_column
from pgsgate.io.text.delimited import TextFile
from pgsgate.training.gwas import Effects
from pgsgate.training.settings import OutsideStudy
from pgsgate.validators.harmonization.harmonize import harmonize
from pgsgate.validators.liftover.lift import to_build
from pgsgate.weights.layouts import is_known
from pgsgate.weights.read import UncheckedScore, read_weights
from pgsgate.weights.table import WeightTable

# In order of preference.
_P_VALUES = {
    "log10_p": "log10p log10_p neg_log_10_p_value neg_log10_p",
    "p": "p p_value p-value pvalue pval p.value p_bolt_lmm_inf",
}
# Beside an odds ratio, a standard error is that of its logarithm.
_PRECISION = {"se": "se standard_error stderr log(or)_se sebeta beta_se", **_P_VALUES}
_SIZES = {
    "n": "n_eff neff n obs_ct nmiss n_total sample_size samplesize totalsamplesize",
    "n_cases": "n_cases n_case ncase ncases n_cas nca",
    "n_controls": "n_controls n_control ncontrol ncontrols n_con n_ctrl nco",
}
_GROUPED = r"^[1-9]\d{0,2}[.,]\d{3}$"
_MIN_OVERLAP = 0.05  # of the study's or the cohort's variants, whichever are fewer


@dataclass(frozen=True, eq=False)
class Study:
    """The rows that have an estimate. `table` has the effects as its weights."""

    file: Path | FrameTable
    table: WeightTable
    se: np.ndarray
    n: np.ndarray  # NaN where it is not given, or was not asked for
    z_of_p: np.ndarray  # the |z| that the p-value implies; NaN as for `n`
    rows: int  # in the file
    has_ratios: bool  # odds or hazard ratios
    trait_type: TraitType | None  # binary if it has those, or counts cases


def outside_effects(
    study: OutsideStudy, variants: pd.DataFrame, knows_ref: bool, build: Build, chain: Path | None
) -> Effects:
    """For each of `variants`, which have a `frequency`; NaN where the study has no estimate."""
    found = line_up(read_study(study), variants, knows_ref, build, chain)
    return Effects(found["beta"].to_numpy(copy=True), found["se"].to_numpy(copy=True))


def read_study(study: OutsideStudy, *, for_checks: bool = False) -> Study:
    """Sample sizes, and p-values beside standard errors, are read only `for_checks`."""
    read = _read_effects(study)
    rows, roles = read.table.rows, read.findings.columns
    beta = np.where(read.findings.rows_with("weight"), np.nan, rows["weight"])
    source = open_table(study.file, filter(None, study.columns.values()), is_known)
    precision = _precision_columns(study, source)
    counts = _named(study, source, _SIZES) if for_checks else {}
    p_values = _named(study, source, _P_VALUES) if for_checks else {}
    # An effect that is garbled, not absent, is refused: it may be every negative one.
    effect = [roles["weight"]] if "weight" in roles and np.isnan(beta).any() else []
    ratio = [roles["ratio"]] if "ratio" in roles else []
    names = [*effect, *ratio, *precision.values(), *counts.values(), *p_values.values()]
    cells = read_table(source, list(dict.fromkeys(names)), max_rows=MAX_WEIGHT_ROWS)
    at = np.searchsorted(cells.lines, rows["line"].to_numpy())
    for name in effect:
        _numbers(cells, name)
    for kind, column in precision.items():  # a column may be there and empty
        if np.isfinite(se := _standard_errors(cells, kind, column, at, beta)).any():
            break
    if not (usable := np.isfinite(beta) & np.isfinite(se) & (se > 0)).any():
        raise InputError(
            "No row has both an effect and a standard error or p-value.",
            remedy="Name the columns that hold them, as in --columns weight=COLUMN,se=COLUMN.",
            file=study.file,
        )
    usable &= ~_repeats(rows)
    z_of_p = np.full(len(at), np.nan)
    for kind, column in p_values.items():
        with suppress(InputError):  # such as "<1e-300", which the standard errors make harmless
            z_of_p = np.fmax(z_of_p, _z_scores(cells, kind, column)[at])
    n = _sample_sizes({kind: _people(cells, name)[at] for kind, name in counts.items()}, len(at))
    ratios = any(cells.distinct(name)[1] for name in ratio)
    return Study(
        file=study.file,
        table=replace(read.table, rows=rows[usable].reset_index(drop=True)),
        se=se[usable],
        n=np.where(n > 0, n, np.nan)[usable],
        z_of_p=z_of_p[usable],
        rows=len(rows),
        has_ratios=ratios,
        trait_type="binary" if ratios or "n_cases" in counts else None,
    )


def _read_effects(study: OutsideStudy) -> UncheckedScore:
    roles = {role: name for role, name in study.columns.items() if role not in _PRECISION | _SIZES}
    given = study.file if isinstance(study.file, Path) else study.file.frame
    read = read_weights(given, build=parse_build(study.build), columns=roles or None)[0]
    # The GWAS Catalog's files have a column for beta and one for the odds ratio, and fill one.
    found = read.findings.columns
    if {"weight", "ratio"} <= found.keys() and read.table.rows["weight"].isna().all():
        roles |= {"weight": "", "ratio": found["ratio"]}
        read = read_weights(given, build=parse_build(study.build), columns=roles)[0]
    # A row with no estimate is usual in a GWAS. Any other fault may mean a misread file.
    for fault in read.findings.faults():
        if fault.code != "weight":
            place = {"file": fault.file, "line": fault.line, "column": fault.column}
            raise Refused(fault.problem, remedy=fault.remedy, code=fault.code, **place)  # type: ignore[arg-type]
    return read


def _repeats(rows: pd.DataFrame) -> np.ndarray:
    """Rows that are the same as an earlier one, as where files that overlap have been joined."""
    found = rows.duplicated(["position", "weight"], keep=False).to_numpy(copy=True)
    found[found] = rows[found].drop(columns="line").duplicated()
    return found


def line_up(
    study: Study, variants: pd.DataFrame, knows_ref: bool, build: Build, chain: Path | None
) -> pd.DataFrame:
    """A row for each of `variants`: ALT's `beta`, `se`, `n`, `z_of_p` and `study_frequency`.

    They are NaN where unknown. `counts_alt` says that ALT is the study's own effect allele.
    """
    table, frequency = study.table, variants["frequency"].to_numpy()
    matched = harmonize(
        to_build(table, build, chain),
        variants.reset_index(drop=True),
        knows_ref=knows_ref,
        cohort_frequency=lambda at: frequency[at],
    )
    scored = matched.scored
    scored[matched.rivals.row] = False  # an effect of REF at such a site is no one ALT's
    scored[scored] = ~pd.Index(matched.variant[scored]).duplicated(keep=False)
    if scored.sum() < max(1, _MIN_OVERLAP * min(len(table), len(variants))):
        raise Refused(
            f"Only {scored.sum():,} of the study's {len(table):,} estimates match the cohort.",
            remedy="Check the study's build and allele columns.",
            file=study.file,
            code="outside-overlap",
        )
    as_alt, beta, stated = matched.counts_alt, table.rows["weight"], table.rows["frequency"]
    found = pd.DataFrame(
        {
            "beta": beta.where(as_alt, -beta),
            "se": study.se,
            "n": study.n,
            "z_of_p": study.z_of_p,
            "study_frequency": stated.where(as_alt, 1 - stated),
            "counts_alt": as_alt,
        }
    )
    found = found[scored].set_axis(matched.variant[scored]).reindex(range(len(variants)))
    return found.assign(counts_alt=found["counts_alt"].eq(True))


def _named(study: OutsideStudy, source: TextFile, usual: dict[str, str]) -> dict[str, str]:
    """Of these kinds of column, those that the user named, or else those with a usual name."""
    if stated := {kind: name for kind, name in study.columns.items() if kind in usual and name}:
        return {kind: require_column(source, name) for kind, name in stated.items()}
    wanted = (kind for kind in usual if kind not in study.columns)  # an empty name means none
    found = {kind: find_column(source, *usual[kind].split()) for kind in wanted}
    return {kind: name for kind, name in found.items() if name}


def _precision_columns(study: OutsideStudy, source: TextFile) -> dict[str, str]:
    if not (found := _named(study, source, _PRECISION)):
        raise InputError(
            "No column is known to hold standard errors or p-values.",
            remedy='Name one, as in --columns se=COLUMN, or columns = { se = "COLUMN" } in the '
            "settings.",
            file=study.file,
        )
    return found


def _numbers(cells: Table, column: str) -> np.ndarray:
    # A heading comes again where files have been joined end to end.
    return cells.numbers(column, missing=[column, "inf", "-inf"])


def _people(cells: Table, column: str) -> np.ndarray:
    """12.000 is refused, unless a cell such as 812.5 or 1812.345 shows the mark to be decimal."""
    values = _numbers(cells, column)
    if not (values >= 1000).any():
        grouped = np.asarray(pc.match_substring_regex(cells.columns[column], _GROUPED))
        if not (values[~grouped] % 1 > 0).any():
            cells.refuse(
                grouped,
                "This number of people has a mark that may separate thousands or decimals.",
                "Write it as a whole number with no separator, as in 12000.",
                column,
            )
    return values


def _sample_sizes(counts: dict[str, np.ndarray], rows: int) -> np.ndarray:
    absent = np.full(rows, np.nan)
    both = counts.get("n_cases", absent) + counts.get("n_controls", absent)
    options = counts.get("n", absent), both
    return next((n for n in options if np.isfinite(n).any()), absent)


def _standard_errors(
    cells: Table, kind: str, column: str, at: np.ndarray, beta: np.ndarray
) -> np.ndarray:
    if kind == "se":
        return _in_range(cells, kind, column)[at]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(beta / _z_scores(cells, kind, column)[at])


def _z_scores(cells: Table, kind: str, column: str) -> np.ndarray:
    """Without their signs, from p-values."""
    values = _in_range(cells, kind, column)
    # A p-value written as 0 is the study's strongest signal, not a missing one.
    log_p = -values * np.log(10) if kind == "log10_p" else np.log(np.maximum(values, 1e-300))
    return -ndtri_exp(log_p - np.log(2))


def _in_range(cells: Table, kind: str, column: str) -> np.ndarray:
    values = _numbers(cells, column)
    cells.refuse(
        (values < 0) | ((values > 1) & (kind == "p")),
        "A standard error or p-value is out of range.",
        "Name the right column under `columns`.",
        column,
    )
    return values
