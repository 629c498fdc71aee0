"""A population's incidence and mortality, by year of age and by sex."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath
from pgsgate.core.recalibration import Sex
from pgsgate.formats.tables import Table, find_column, open_table, plain, read_table
from pgsgate.risk.dosages import SEXES

AGES = 126  # every table is held from birth, with NaN where it says nothing
OPEN_BAND_END = 100  # "85+" stops short of this age

_MAX_ROWS = 10_000
_AGE_NAMES = ("age", "age_group", "age_band", "ages", "age_range")
_RATE = re.compile(
    r"(?i)(rate|incidence|mortality|(?:fe)?males?)(?:[\s_(]+per[\s_]*([\d,. ]+)\)?)?"
)
_BAND = re.compile(r"(\d+)(?:\s*(?:-|–|—|to)\s*(\d+)|\s*(\+|and over))?|(?:<|under)\s*(\d+)")
_YEARS = re.compile(r"\s*(years?|yrs?)\b")
_SEX_NAMES: tuple[Sex, Sex] = ("female", "male")


@dataclass(frozen=True, eq=False)
class Rates:
    """For each person-year. Shape (2, AGES): women, then men."""

    incidence: np.ndarray
    mortality: np.ndarray

    @property
    def covered(self) -> np.ndarray:
        return ~np.isnan(self.incidence + self.mortality)

    @property
    def sexes(self) -> dict[Sex | None, int]:
        """Each sex that has rates, and its row. The key is None if sex makes no difference."""
        both = (self.incidence, self.mortality)
        if all(np.array_equal(women, men, equal_nan=True) for women, men in both):
            return {None: 0}
        return {sex: row for row, sex in enumerate(_SEX_NAMES) if self.covered[row].any()}

    def span(self, row: int) -> tuple[int, int]:
        """The first age with rates, and the birthday at which they end."""
        ages = np.flatnonzero(self.covered[row])
        return (int(ages[0]), int(ages[-1]) + 1) if len(ages) else (0, 0)

    def reaches(self, sex: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Whose interval lies inside the tables. `sex` is each person's row."""
        first, end = np.array([self.span(0), self.span(1)])[sex].T
        return (start >= first) & (stop <= end + 1e-9)

    def describe(self) -> str:
        spans = {sex: "{} to {}".format(*self.span(row)) for sex, row in self.sexes.items()}
        return " and ".join(
            f"age {span}{f' for {sex}s' * bool(sex)}" for sex, span in spans.items()
        )

    def to_frame(self) -> pd.DataFrame:
        male, age = np.nonzero(~np.isnan(self.incidence))
        rates = {"incidence": self.incidence[male, age], "mortality": self.mortality[male, age]}
        return pd.DataFrame({"male": male, "age": age, **rates})

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Rates":
        rates = np.full((2, 2, AGES), np.nan)
        rates[:, frame["male"], frame["age"]] = frame[["incidence", "mortality"]].to_numpy().T
        return cls(*rates)


def read_rates(
    incidence: StrPath,
    mortality: StrPath | None,
    incidence_per: float | None = None,
    mortality_per: float | None = None,
) -> Rates:
    """With no `mortality`, nobody dies of anything else. `per` is 100000 for rates per 100,000."""
    onset = _read(incidence, "incidence", incidence_per)
    death = (
        np.zeros_like(onset) if mortality is None else _read(mortality, "mortality", mortality_per)
    )
    rates = Rates(onset, death)
    if not rates.covered.any():
        problem = "It shares no age and sex with the mortality table."
    elif not onset[rates.covered].any():
        problem = "Every rate is 0."
    elif np.array_equal(onset, death, equal_nan=True):
        problem = "Its rates are those given for mortality."
    else:
        return rates
    raise InputError(problem, remedy="Check that these are the tables meant.", file=incidence)


def _read(path: StrPath, kind: str, per: float | None) -> np.ndarray:
    source = open_table(path, _AGE_NAMES, _RATE.fullmatch)
    age = find_column(source, *_AGE_NAMES)
    headed = {m[1].lower().removesuffix("s"): m for n in source.names if (m := _RATE.fullmatch(n))}
    single = headed.get(kind) or headed.get("rate")
    chosen = [single] if single else [headed[sex] for sex in _SEX_NAMES if sex in headed]
    if age is None or not chosen:
        raise InputError(
            f"It has no column of {'ages' if age is None else f'{kind} rates'}.",
            remedy="Head the columns age and rate, with sex if need be; or age, female and male.",
            file=path,
            line=source.header_line,
        )
    names = [age, *(header[0] for header in chosen)]
    table = read_table(source, names, optional=["sex"], max_rows=_MAX_ROWS)
    bands, sex = _bands(table, age), _sexes(table)
    found = np.full((2, AGES), np.nan)
    for header in chosen:
        rates = _as_fractions(table, header, kind, per, bands)
        for row, name in enumerate(_SEX_NAMES):
            rows = np.flatnonzero(((sex == row) | (sex < 0)) & ~np.isnan(rates))
            if len(rows) and (single or header is headed.get(name)):
                found[row] = _by_year(table, age, bands, rates, rows)
    return found


def _sexes(table: Table) -> np.ndarray:
    if "sex" not in table:
        return np.full(len(table), -1)
    sex = table.text("sex").str.lower().str.removesuffix("s").map(SEXES).to_numpy(float)
    remedy = "Write female or male, and leave out rows for both together."
    table.refuse(np.isnan(sex), "This is not female or male.", remedy, "sex")
    return sex


def _bands(table: Table, column: str) -> np.ndarray:
    """Each row's first and last age, as written."""
    bands = []
    for row, text in enumerate(table.text(column)):
        found = _BAND.fullmatch(_YEARS.sub("", plain(text)))
        first, last = 0, -1
        if found:
            first = int(found[1] or 0)
            last = int(found[4]) - 1 if found[4] else int(found[2] or first)
            last = max(first, OPEN_BAND_END - 1) if found[3] else last
        if not first <= last < AGES:
            remedy = "Write 50, 50-54 or 85+. A spreadsheet may have made a date of 5-9 or 10-14."
            raise table.error("This is not a whole age or a band of ages.", remedy, column, row)
        bands.append((first, last))
    return np.array(bands)


def _by_year(
    table: Table, column: str, bands: np.ndarray, rates: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    rows = rows[np.argsort(bands[rows, 0], kind="stable")]
    first, last = bands[rows].T
    if len(off := np.flatnonzero(first[1:] != last[:-1] + 1)):
        before, at = off[0], off[0] + 1
        if first[at] <= last[before]:
            problem = f"Age {first[at]} overlaps line {table.lines[rows[before]]}."
            remedy = "Give each age once for each sex. A band includes both ends: 40-44, 45-49."
        else:
            problem = f"There is a gap: no rate from age {last[before] + 1} to {first[at] - 1}."
            remedy = "Give a rate for every age, or write bands, such as 40-44."
        raise table.error(problem, remedy, column, rows[at])
    yearly = np.full(AGES, np.nan)
    yearly[first[0] : last[-1] + 1] = np.repeat(rates[rows], last - first + 1)
    return yearly


def _as_fractions(
    table: Table, header: re.Match[str], kind: str, per: float | None, bands: np.ndarray
) -> np.ndarray:
    column, option = header[0], f"--{kind}-per"
    in_header = float(re.sub(r"\D", "", header[2]) or 0) if header[2] else None
    unit = next(unit for unit in (per, in_header, 1.0) if unit is not None)
    if not 1 <= unit < np.inf or in_header not in (None, unit):
        problem = f"The rates cannot be per {unit:,g}: see the header and {option}."
        raise table.error(problem, "State the unit once, such as 100000.", column)
    written = table.numbers(column)
    if np.isnan(written).all():
        raise table.error("It holds no rate.", "Fill it in, or remove it.", column)
    table.refuse(written < 0, "A rate cannot be negative.", "Correct it.", column)
    if unit > 1 and 0 < np.nanmax(written) < min(1, unit / 1000):
        raise table.error(
            f"Every rate is under 1 per {unit:,g}: they look like fractions already.",
            f"Leave {option} out. If they really are that rare, write them as fractions.",
            column,
        )
    rates = written / unit
    # No disease strikes a tenth of the middle-aged each year, and nor does death.
    highest = np.where(bands[:, 1] < 65, 0.1, 1)
    table.refuse(
        rates > highest,
        f"This is too high for a rate per {unit:,g} person-year{'s' * (unit > 1)}.",
        f"If the rates are per 100,000, give {option} 100000.",
        column,
    )
    return rates
