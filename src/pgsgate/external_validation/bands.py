"""Counts along the score: percentile bands, the tails that are read from them, and a histogram."""

from collections.abc import Sequence

import numpy as np

from pgsgate.core.performance import Band, Tail
from pgsgate.external_validation.sample import Sample
from pgsgate.stats.quantiles import class_counts, edges
from pgsgate.stats.rates import odds_ratio, risk_ratio
from pgsgate.stats.sampling import Sampling

PERCENTILES = (1, *range(5, 100, 5), 99, 100)
TOP_PERCENTS = (1, 5, 10, 20)
REFERENCES = {"middle": (40, 60), "bottom": (0, 5)}
_HISTOGRAM_SDS = np.linspace(-3, 3, 25)
_FEW_VALUES = 4


def percentiles(sample: Sample) -> tuple[Band, ...]:
    return _bands(sample, edges(sample.score, PERCENTILES, sample.weights), PERCENTILES)


def histogram(sample: Sample) -> tuple[Band, ...]:
    ends = np.searchsorted(sample.centred, _HISTOGRAM_SDS * sample.sd, side="right")
    return _bands(sample, np.r_[ends, len(sample.score)], [*_HISTOGRAM_SDS, None])


def score_values(sample: Sample) -> tuple[Band, ...]:
    changes = sample.score[1:] != sample.score[:-1]
    if np.count_nonzero(changes) >= _FEW_VALUES:
        return ()
    ends = np.r_[np.flatnonzero(changes) + 1, len(sample.score)]
    return _bands(sample, ends, sample.score[ends - 1].tolist())


def tails(bands: Sequence[Band], sampling: Sampling) -> tuple[Tail, ...]:
    """A tail whose edge is not among the bands' has no figures."""
    below = counts_below(bands)

    def tail(top_percent: int, name: str) -> Tail:
        low, high = REFERENCES[name]
        empty = Tail.model_validate({"top_percent": top_percent, "reference": name})
        if not {100 - top_percent, low, high} <= below.keys():
            return empty
        top, reference = below[100] - below[100 - top_percent], below[high] - below[low]
        return empty.model_copy(
            update={
                "odds_ratio": odds_ratio(top, reference),
                "risk_ratio": risk_ratio(top, reference, sampling),
                "top_n": int(top.sum()),
                "top_cases": int(top[1]),
                "reference_n": int(reference.sum()),
                "reference_cases": int(reference[1]),
            }
        )

    return tuple(tail(top, name) for name in REFERENCES for top in TOP_PERCENTS)


def counts_below(bands: Sequence[Band]) -> dict[float | None, np.ndarray]:
    """(controls, cases) up to each band's upper edge, from the zeroth percentile."""
    running = np.cumsum([(band.n - band.cases, band.cases) for band in bands], axis=0)
    return {0: np.zeros(2, int)} | dict(zip((band.upper for band in bands), running, strict=True))


def band(upper: float | None, counts: Sequence[int], sampling: Sampling) -> Band:
    controls, cases = counts
    risk = sampling.risk(controls, cases) if controls + cases else None
    return Band(upper=upper, n=controls + cases, cases=cases, risk=risk)


def _bands(sample: Sample, ends: np.ndarray, uppers: Sequence[float | None]) -> tuple[Band, ...]:
    counts = class_counts(sample.outcome, np.r_[0, ends]).T.tolist()
    return tuple(band(*pair, sample.sampling) for pair in zip(uppers, counts, strict=True))
