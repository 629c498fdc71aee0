"""How a score performs in a group of people. Aggregates only."""

from typing import Literal

from pgsgate.core.model import TraitType
from pgsgate.core.record import Record

# None where it has been suppressed.
Count = int | None


class Estimate(Record):
    """A value and its 95% interval. For a ratio, `se` is that of the logarithm."""

    value: float
    low: float
    high: float
    se: float


class Tail(Record):
    top_percent: int
    reference: Literal["middle", "bottom"]  # the 40th to 60th percentiles; the bottom 5%
    odds_ratio: Estimate | None = None
    risk_ratio: Estimate | None = None


class Quintile(Record):
    group: int
    n: Count = None
    cases: Count = None
    predicted: float | None = None
    observed: Estimate | None = None
    observed_over_expected: Estimate | None = None


class Calibration(Record):
    slope: Estimate | None = None
    intercept: Estimate | None = None
    observed_over_expected: Estimate | None = None  # None after a reset: it is 1 by construction
    brier: float | None = None
    quintiles: tuple[Quintile, ...] = ()


class InterceptReset(Record):
    """Risk = expit(intercept + slope × (score − mean)), with mean risk equal to the prevalence."""

    prevalence: float
    model_slope: float
    intercept: float
    literal_intercept: float  # logit(prevalence), which over-predicts
    literal_observed_over_expected: float
    calibration: Calibration


class Comparison(Record):
    """This score against another in the same people: AUROC, or r for a quantitative trait."""

    other: Estimate | None = None
    difference: Estimate | None = None  # this minus the other, paired


class Quantitative(Record):
    r: Estimate | None = None
    r_adjusted: Estimate | None = None  # given the covariates; equal to r where there are none
    r2: float | None = None
    effect_per_sd: Estimate | None = None
    slope: Estimate | None = None  # of the trait on the prediction


class Performance(Record):
    """A figure that could not be computed is None, and `problems` says why."""

    n: Count = None
    cases: Count = None
    auroc: Estimate | None = None
    or_per_sd: Estimate | None = None
    or_per_sd_adjusted: Estimate | None = None  # equal to or_per_sd where there are no covariates
    tails: tuple[Tail, ...] = ()
    reset: InterceptReset | None = None
    calibration: Calibration | None = None  # of the model's own risks, where it gives any
    quantitative: Quantitative | None = None
    comparison: Comparison | None = None
    problems: tuple[str, ...] = ()


class Evaluation(Record):
    trait_type: TraitType
    covariates: tuple[str, ...] = ()
    overall: Performance
    pc_adjusted: Performance | None = None  # of the score's residuals on the PCs
    strata: dict[str, dict[str, Performance]] = {}  # such as strata["ancestry"]["EUR"]
