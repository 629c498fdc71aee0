"""What the people behind a version looked like, at a bounded sample of its rows: the markers.

A list with a number for each marker is one line of text, in thousandths.
"""

from typing import Self

from pydantic import Field, model_validator

from pgsgate.core.record import Record

_THOUSANDTHS = r"^-?[0-9]{1,6}( -?[0-9]{1,6})*$"


class Subgroup(Record):
    """People of one ancestry group whose genotypes show no further structure."""

    group: str
    frequencies: str = Field(pattern=_THOUSANDTHS, repr=False)  # of the effect allele, with noise
    effective_size: float = Field(gt=0)  # how many people's exact frequencies would be as precise
    score_mean: float
    score_sd: float = Field(ge=0)
    # The typical person's, against these frequencies. See `prediction.profile.likeness`.
    homozygosity: float = 0.0
    dosage_loss: float = 0.0
    spread: float = Field(default=1.0, gt=0)  # how much more homozygosity varies than LD explains
    minor_alleles: float | None = None
    minor_spread: float | None = Field(default=None, gt=0)  # the same for minor alleles
    # How far off the model's own PCs the group's outermost people lie. See `ancestry.inbreeding`.
    off_axes: float | None = None
    # How far out the group's top 1% lie on its own main axis. See `prediction.profile.residuals`.
    cline: float | None = Field(default=None, ge=0)


class Profile(Record):
    """Of one component of a model, in one cohort on one platform."""

    component: str
    cohort: str
    bridged: bool | None = None  # it speaks for a platform, and not for a release's people
    markers: str = Field(repr=False)  # their names, between spaces
    on_x: tuple[int, ...] = Field(default=(), repr=False)  # the places of those on X
    independence: str = Field(pattern=_THOUSANDTHS, repr=False)  # 1 / each one's LD score
    slopes: str = Field(pattern=_THOUSANDTHS, repr=False)  # copies for each SD of the score
    # Each one's imputation r², in the subgroup where it is lowest. None for hard calls.
    quality: str | None = Field(default=None, pattern=_THOUSANDTHS, repr=False)
    subgroups: tuple[Subgroup, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        lists = (self.independence, self.slopes, *(each.frequencies for each in self.subgroups))
        last = self.markers.count(" ")
        if any(text.count(" ") != last for text in (*lists, self.quality) if text):
            raise ValueError("every list must have a number for each marker")
        if not all(0 <= place <= last for place in self.on_x):
            raise ValueError("on_x must hold places of markers")
        return self
