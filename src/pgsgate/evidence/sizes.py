"""A stored validation, read only for who was in it: a fifth of the work of reading it whole."""

from typing import Literal

from pydantic import ConfigDict

from pgsgate.core.record import Record
from pgsgate.evidence.document import CohortSummary
from pgsgate.evidence.performance import Count


class _SomeFields(Record):
    model_config = ConfigDict(extra="ignore")


class _GroupSize(_SomeFields):
    n: Count = None
    cases: Count = None
    coarsened: bool | None = None


class _EvaluationSizes(_SomeFields):
    overall: _GroupSize
    strata: dict[str, dict[str, _GroupSize]] = {}


class EvidenceSizes(_SomeFields):
    """The fields are named as in `Evidence`."""

    format_version: Literal[1] = 1
    model_digest: str
    cohort: CohortSummary
    evaluation: _EvaluationSizes
