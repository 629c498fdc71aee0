"""The steps of a cohort's flow at which a reference panel leaves people out."""

from collections.abc import Iterator, Sequence

from pgsgate.evidence.flow import FlowStep

TOO_FEW_CALLS = "Too few calls to place on the panel"
CONTRADICTED = "Genotypes contradict the stated ancestry"
UNLIKE_THE_PANEL = "Unlike the panel's groups, and any mixture of them"
_REMEDIES = {
    TOO_FEW_CALLS: "Check their call rates.",
    CONTRADICTED: "Check for swapped samples, or leave `ancestry` out of the cohort file.",
    UNLIKE_THE_PANEL: "A panel that has their ancestry would keep them.",
}


def left_out_notes(flow: Sequence[FlowStep]) -> Iterator[str]:
    """`flow` is as it was stored, so these counts give away no more than it does."""
    for step in flow:
        if step.reason in _REMEDIES and step.excluded:
            yield f"{step.reason}: {step.excluded:,} people were left out. {_REMEDIES[step.reason]}"
