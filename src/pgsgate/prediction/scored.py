"""A cohort with a model applied: each person's score, PCs and risk, and who gets no result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.model.spec import Component, ModelSpec, PgsModel
from pgsgate.prediction.no_result import NoResult, for_component, for_rates
from pgsgate.prediction.profile.markers import Markers
from pgsgate.risk import recalibration
from pgsgate.risk.model_rates import ModelRates
from pgsgate.risk.person_scores import PersonScores, Served
from pgsgate.scoring.engine import ModelScores

# A slope of 0 or less cannot be calibrated against. This one fails the check, as it should.
_FLATTEST = 1e-6


def served(spec: ModelSpec, people: pd.DataFrame) -> Served:
    """With no ancestry label, the first component serves."""
    components = spec.components
    if len(components) == 1 or "ancestry" not in people:
        return [(components[0], np.ones(len(people), bool))]
    codes, labels = pd.factorize(people["ancestry"].fillna(""))
    chosen = np.array([components.index(spec.component_for(label)) for label in labels])
    return [(components[index], chosen[codes] == index) for index in np.unique(chosen)]


def ancestry_codes(people: pd.DataFrame) -> np.ndarray:
    if "ancestry" not in people:
        return np.zeros(len(people), int)
    return pd.factorize(people["ancestry"])[0]


def by_person(used: Served, values: Sequence[np.ndarray | float]) -> np.ndarray:
    """Each person's value from the component that serves them."""
    if len(used) == 1:
        return np.broadcast_to(values[0], len(used[0][1]))
    return np.select([who for _, who in used], values)


class CrossFitted(NamedTuple):
    """By person, from a recalibration that was fitted without them."""

    slope: np.ndarray
    risk: np.ndarray | None

    def take(self, rows: np.ndarray) -> "CrossFitted":
        return CrossFitted(self.slope[rows], None if self.risk is None else self.risk[rows])


@dataclass(frozen=True, eq=False)
class ScoredCohort:
    model: PgsModel
    cohort: Cohort
    served: Served
    by_component: dict[str, ModelScores]  # what became of each one's rows
    scores: PersonScores  # their variance is NaN unless it was asked for
    parts: dict[str, np.ndarray]
    pcs: np.ndarray | None  # on the model's own axes; None if nobody can be placed on them
    cross_fitted: CrossFitted | None = None  # where the model was recalibrated in these people
    markers: dict[str, Markers] = field(default_factory=dict)  # by component, if calls were kept
    off_axes: np.ndarray | None = None  # see `Projected`; None unless the model has loadings

    @property
    def people(self) -> pd.DataFrame:
        return self.cohort.people

    @property
    def score(self) -> np.ndarray:
        return self.scores.score

    @property
    def own_missing_share(self) -> np.ndarray:
        """Of the rows that the cohort has."""
        found = (self.by_component[component.name] for component, _ in self.served)
        lacked = by_person(self.served, [1 - one.harmonization.scored.mean() for one in found])
        return (self.scores.missing_share - lacked) / np.where(lacked < 1, 1 - lacked, 1)

    def no_results(self) -> Iterator[NoResult]:
        """Each reason, in the order in which a person is given the first that applies."""
        for component, who in self.served:
            for reason in for_component(component, self.scores, self.people, self.pcs):
                yield reason._replace(who=reason.who & who)
        if rates := ModelRates.by(self.model):
            yield from for_rates(rates, self.people)

    def narrowed_to(self, cohort: Cohort, kept: np.ndarray) -> "ScoredCohort":
        """`cohort` is this one, less those who are not `kept`."""
        return replace(self, cohort=cohort) if kept.all() else self.take(cohort, kept)

    def take(self, cohort: Cohort, kept: np.ndarray) -> "ScoredCohort":
        """`cohort` holds these rows of this one: a mask, or row numbers that may repeat."""
        used = [(component, who[kept]) for component, who in self.served if who[kept].any()]
        return ScoredCohort(
            self.model,
            cohort,
            used,
            {component.name: self.by_component[component.name] for component, _ in used},
            self.scores.take(kept),
            {name: part[kept] for name, part in self.parts.items()},
            None if self.pcs is None else self.pcs[kept],
            self.cross_fitted and self.cross_fitted.take(kept),
            self.markers,
            None if self.off_axes is None else self.off_axes[kept],
        )

    @property
    def slope(self) -> np.ndarray:
        if self.cross_fitted:
            return self.cross_fitted.slope
        return by_person(self.served, [self._slope(component) for component, _ in self.served])

    def _slope(self, component: Component) -> np.ndarray | float:
        """At each group's mean PCs where they are on the model's axes, else at its reference's."""
        fitted = component.recalibration
        if fitted is None or self.pcs is None or not fitted.pc_count:
            return max(recalibration.mean_slope(component), _FLATTEST)
        own = fitted.slope.intercept + self.pcs[:, : fitted.pc_count] @ fitted.slope.pcs
        means = pd.Series(own).groupby(ancestry_codes(self.people)).transform("mean")
        return np.maximum(means.to_numpy(), _FLATTEST)

    @property
    def risk(self) -> np.ndarray | None:
        """Under the model's own intercept, if it has one and the cohort has what it needs."""
        if self.cohort.settings.follow_up or self.model.spec.hazard:  # One is about new cases.
            return None
        if self.cross_fitted:
            return self.cross_fitted.risk
        return self._recalibrated(recalibration.own_risk)

    @property
    def increased(self) -> np.ndarray | None:
        return self._recalibrated(recalibration.increased)

    def _recalibrated(self, figure: Callable[..., np.ndarray | None]) -> np.ndarray | None:
        if not self.model.spec.gives_risks:
            return None
        found = [figure(c, self.score, self.people, self.pcs) for c, _ in self.served]
        given = [values for values in found if values is not None]
        return by_person(self.served, given) if len(given) == len(found) else None

    def risk_ahead(
        self, rates: ModelRates, factors: pd.DataFrame, start: np.ndarray, years: float
    ) -> np.ndarray:
        """Of onset within `years` of each person's age `start`."""
        return rates.risks(self.served, self.scores, self.people, self.pcs, factors, start, years)
