"""Which way each chromosome and class of variant pulls, beside the rest of the score."""

from collections.abc import Mapping

import numpy as np

from pgsgate.core.evidence import Part
from pgsgate.stats.intervals import wald

_BLOCK = 16_384  # people at a time
_NOTHING_LEFT = 1e-9  # share of a variance that counts as rounding error


def part_effects(
    outcome: np.ndarray,
    score: np.ndarray,
    parts: Mapping[str, np.ndarray],
    adjusters: list[np.ndarray],
    *,
    binary: bool,
) -> tuple[Part, ...]:
    """Regress the outcome on each part, the rest of the score and the adjusters.

    One matrix of cross-products serves every part. For a binary outcome, a linear slope divided
    by p(1 − p) is the first Newton step towards the log odds ratio, and has its sign and z.
    """
    products = _centred_products([*adjusters, outcome, score, *parts.values()])
    known, raw = len(adjusters), np.diag(products)[len(adjusters) :]
    left = products[known:, known:]
    if known:
        scale = np.sqrt(np.diag(products)[:known])
        scale[scale == 0] = 1
        across = products[:known, known:] / scale[:, None]
        among = products[:known, :known] / np.outer(scale, scale)
        left = left - across.T @ np.linalg.pinv(among, rtol=1e-10, hermitian=True) @ across
    df = len(outcome) - known - 3
    if df < 1 or (np.diag(left)[:2] <= _NOTHING_LEFT * raw[:2]).any():
        return ()
    unit = left[0, 0] / df if binary else 1.0

    found = []
    for index, name in enumerate(parts, start=2):
        share = float(left[index, index] / left[1, 1])
        if share <= _NOTHING_LEFT:
            continue
        # The rows pick the part, and the score minus the part.
        pick = np.zeros((2, len(left)))
        pick[:, index], pick[1, 1] = (1, -1), 1
        gram = pick @ left @ pick.T
        if np.linalg.det(gram) <= _NOTHING_LEFT * gram[0, 0] * left[1, 1]:
            pick, gram = pick[:1], gram[:1, :1]  # the part is the whole score
        inverse, towards = np.linalg.inv(gram), pick @ left[:, 0]
        slopes = inverse @ towards
        errors = np.sqrt(np.diag(inverse) * max(left[0, 0] - slopes @ towards, 0) / df)
        effect, *rest = (wald(b / unit, se / unit) for b, se in zip(slopes, errors, strict=True))
        found.append(
            Part(name=name, variance_share=share, effect=effect, rest=rest[0] if rest else None)
        )
    return tuple(found)


def _centred_products(columns: list[np.ndarray]) -> np.ndarray:
    means = np.array([column.mean() for column in columns])
    products = np.zeros((len(columns), len(columns)))
    for first in range(0, len(columns[0]), _BLOCK):
        block = np.array([column[first : first + _BLOCK] for column in columns], dtype=float)
        block -= means[:, None]
        products += block @ block.T
    return products
