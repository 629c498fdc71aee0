"""Noise that hides one person when two sets of figures on nearly the same people are subtracted.

This is the cell-key method, applied to people instead of cells: a few are left out and about as
many are counted twice. Every figure is then computed as usual, so all agree with each other, and
whoever withdrew is one of many who are missing. See docs/privacy.md.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgsgate.cohort.fingerprint import id_hashes
from pgsgate.core.limits import SMALLEST
from pgsgate.evidence.flow import FlowStep

# Changing a share p of the people moves any estimate by about √p standard errors.
_LEAST_SHARE, _MOST_SHARE = 0.005, 0.1
_MOST_SHARE_OF_CELL = 0.5
# How many people are changed, on average. It is also the variance of their count.
_IN_ALL, _IN_CLASS, _IN_CELL = 100, 16, 4
_FLOW_SD = 5
_FREQUENCY_NOISE = 0.5  # standard errors
_MOST_SIGNAL = 1.5  # standard errors by which a member of a group may stand out


def resampled_rows(
    ids: pd.Index,
    secret: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    strata: Iterable[ArrayLike] = (),
    counts: Sequence[int] = (),
) -> np.ndarray:
    """The rows from which to compute aggregates that will be stored: `values[rows].mean()`.

    `secret` is a number for each person that is never stored, such as their outcome or score. With
    `ids` it makes the key, so the same people in any order give the same answer. `classes` (such
    as case or control) and each of `strata` label the people by whom figures are split, so that
    small groups get enough noise. `counts` are any others that will be stored beside the figures.
    """
    share = _shares(len(ids), classes, strata)
    each = _person_keys(ids, secret)
    draw = _uniform(each ^ _key(each, counts))
    times = np.where(draw < share / 2, 0, np.where(draw < share, 2, 1))
    return np.repeat(np.arange(len(ids)), times if times.any() else 1)


def noisy_flow(
    steps: Sequence[FlowStep], ids: pd.Index, secret: ArrayLike, counted: int
) -> tuple[FlowStep, ...]:
    """The flow that ends in `ids`, for figures that are of `counted` resampled people.

    What remains is added up from the end, so no true count shows. A step that excluded nobody
    looks like one that excluded a few.
    """
    key = _key(_person_keys(ids, secret), exclusions(steps))
    draws = _uniform(key + np.arange(12 * len(steps), dtype=np.uint64)).reshape(-1, 12)
    noise = np.rint(_FLOW_SD * (draws.sum(axis=1) - 6)).astype(int)  # all but normal
    shown, remaining = [], counted
    for step, added in zip(steps[:0:-1], noise.tolist(), strict=False):
        excluded = step.excluded + added if step.excluded else 0
        shown.append(
            FlowStep(reason=step.reason, excluded=_large(excluded), remaining=_large(remaining))
        )
        remaining += _large(excluded) or 0
    start = [step.model_copy(update={"remaining": _large(remaining)}) for step in steps[:1]]
    return (*start, *reversed(shown))


def noisy_frequencies(frequencies: np.ndarray, people: int) -> np.ndarray:
    """Two exact sets would differ by one person's genotypes. These are their own key."""
    noise = _keyed_normal(frequencies)
    standard_error = np.sqrt(np.maximum(frequencies * (1 - frequencies), 0) / (2 * people))
    return frequencies + noise * (_FREQUENCY_NOISE * standard_error + 1 / people)


def membership_noise(means: np.ndarray, people: int, markers: float) -> tuple[np.ndarray, float]:
    """Noise for means at many markers, in SDs of one person, and the sample that is as precise.

    Somebody's genotypes agree with the means of a group that they are in by √(markers / people)
    standard errors (Homer and others, 2008), where `markers` counts independent ones.
    """
    added = max(_FREQUENCY_NOISE**2, markers / (people * _MOST_SIGNAL**2))
    return _keyed_normal(means) * np.sqrt(added / people), people / (1 + added)


def _keyed_normal(values: np.ndarray) -> np.ndarray:
    key = hashlib.sha256(np.round(values, 7).astype("<f8").tobytes()).digest()
    return np.random.default_rng(list(key)).normal(size=len(values))


def storable_frequencies(frequencies: np.ndarray, people: int, noise: bool) -> np.ndarray:
    """As a model may keep them: none counts fewer than five people."""
    rarest = SMALLEST / (2 * people)
    if noise:
        frequencies = noisy_frequencies(frequencies, people)
    return np.clip(frequencies, rarest, 1 - rarest).round(6)


def exclusions(steps: Sequence[FlowStep]) -> list[int]:
    return [step.excluded for step in steps if step.excluded]


def _large(count: int) -> int | None:
    return count if count >= SMALLEST else None


def _shares(people: int, classes: ArrayLike | None, strata: Iterable[ArrayLike]) -> np.ndarray:
    """Each person's chance of being changed. The rarer class sets it for both."""
    kind = np.zeros(people, int) if classes is None else _codes(classes)
    sizes = np.bincount(kind)
    usual = np.clip(max(_IN_ALL / people, _IN_CLASS / sizes.min()), _LEAST_SHARE, _MOST_SHARE)
    share = np.full(people, usual)
    for cell in (kind, *(_codes(labels) * len(sizes) + kind for labels in strata)):
        share = np.maximum(share, _IN_CELL / np.bincount(cell)[cell])
    return np.minimum(share, _MOST_SHARE_OF_CELL)


def _codes(labels: ArrayLike) -> np.ndarray:
    return pd.factorize(pd.Series(labels), use_na_sentinel=False)[0]


def _person_keys(ids: pd.Index, secret: ArrayLike) -> np.ndarray:
    # In single precision, so that the order in which a score was summed does not matter.
    values = np.asarray(secret, np.float32) + np.float32(0)
    return pd.util.hash_array(id_hashes(ids) ^ pd.util.hash_array(values))


def _key(each: np.ndarray, counts: Sequence[int]) -> np.uint64:
    digest = hashlib.sha256(np.sort(each).astype("<u8").tobytes() + repr(list(counts)).encode())
    return np.uint64(int.from_bytes(digest.digest()[:8], "little"))


def _uniform(words: np.ndarray) -> np.ndarray:
    return (pd.util.hash_array(words) >> np.uint64(11)) / 2.0**53
