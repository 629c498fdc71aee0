"""The terms that a regression adjusts for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.model.recalibration import AgeSexTerms
from pgsgate.stats.regression import Fit, independent_columns, linear, logistic


def informative(columns: pd.DataFrame) -> pd.DataFrame:
    """Without those that these people make redundant, such as sex in a study of women."""
    return columns.iloc[:, independent_columns(columns)] if columns.shape[1] else columns


def regress(
    outcome: np.ndarray | pd.Series,
    design: pd.DataFrame,
    binary: bool,
    weights: np.ndarray | None = None,
    *,
    may_separate: bool = False,
) -> Fit:
    """Logistic or linear. With `may_separate`, a column such as a site with no cases is allowed."""
    if not binary:
        return linear(outcome, design, weights=weights, names=list(design))
    nuisance = range(design.shape[1] if may_separate else 0)
    return logistic(outcome, design, weights=weights, names=list(design), nuisance=nuisance)


@dataclass(frozen=True)
class AgeSex:
    """Powers of age, sex, and their interactions."""

    degree: int  # 0 where age is not known
    centre: float = 0.0
    ages: tuple[float, float] | None = None

    @classmethod
    def of(cls, people: pd.DataFrame, degree: int) -> "AgeSex":
        if "age" not in people or people["age"].nunique() < 2:
            return cls(0)
        age = people["age"]
        # Whole years, so that the stored range is nobody's exact age.
        return cls(degree, round(age.mean()), (np.floor(age.min()), np.ceil(age.max())))

    def design(self, people: pd.DataFrame, others: Sequence[str]) -> pd.DataFrame:
        decades = (people["age"] - self.centre) / 10 if self.degree else 0.0
        columns = {f"age^{k}": decades**k for k in range(1, self.degree + 1)}
        columns |= {f"male × age^{k}": people["sex"] * decades**k for k in range(self.degree + 1)}
        return informative(pd.DataFrame(columns | {name: people[name] for name in others}))

    def terms(self, coefficients: pd.Series) -> AgeSexTerms:
        """From the coefficients of `design`'s columns."""
        powers = range(self.degree + 1)
        return AgeSexTerms(
            centre=self.centre,
            age=tuple(coefficients.get(f"age^{k}", 0.0) for k in powers[1:]),
            male=tuple(coefficients.get(f"male × age^{k}", 0.0) for k in powers),
            ages=self.ages,
        )


def other_covariates(cohort: Cohort) -> list[str]:
    """Beside sex, age and the PCs."""
    return [name for name in cohort.covariates if name not in ("sex", "age", *cohort.pcs)]


def correlates_of(cohort: Cohort) -> list[str]:
    """All but the PCs."""
    return [*(name for name in ("sex", "age") if name in cohort.people), *other_covariates(cohort)]
