"""Who was left out of a cohort, and why."""

from pgsgate.core.performance import Count
from pgsgate.core.record import Record


class FlowStep(Record):
    reason: str
    excluded: Count = None
    remaining: Count = None
