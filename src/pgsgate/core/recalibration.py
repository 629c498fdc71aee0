"""The fitted models that turn a score into one person's risk."""

from pgsgate.core.record import Record


class Recalibration(Record):
    pc_axes: str | None = None  # the PCA that its PCs are on
