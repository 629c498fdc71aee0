"""What a score's parts show that the whole hides: which way each pulls, and shared ancestry."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pgsgate.evidence.document import Part, Structure
from pgsgate.evidence.performance import Estimate
from pgsgate.stats.intervals import wald
from pgsgate.stats.regression import centred_products

_NOTHING_LEFT = 1e-9  # share of a variance that counts as rounding error
_OUTCOME, _SCORE, _FIRST_PART = range(3)
_BEYOND_NOISE = 0.05  # in eigenvalue, above the largest that independent parts would reach


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Cross-products of the outcome, the score and its parts, net of the adjusters.

    They serve every regression here. For a binary outcome, a linear slope divided by p(1 − p) is
    the first Newton step towards the log odds ratio, and has its sign and z.
    """

    products: np.ndarray
    columns: dict[str, int]  # of the parts that vary
    df: int
    binary: bool

    def parts(self) -> tuple[Part, ...]:
        """The outcome regressed on each part and the rest of the score."""
        found, unit = [], np.eye(len(self.products))
        for name, index in self.columns.items():
            terms = np.array([unit[index], unit[_SCORE] - unit[index]])
            effect, *rest = self._slopes(terms) or self._slopes(terms[:1])  # it is the whole score
            share = self.products[index, index] / self.products[_SCORE, _SCORE]
            found.append(
                Part(name=name, variance_share=share, effect=effect, rest=rest[0] if rest else None)
            )
        return tuple(found)

    def structure(self) -> Structure | None:
        """Chromosomes are inherited independently, so what theirs have in common is ancestry.

        Its axes are principal components of the autosomes' scores. A true effect keeps its slope
        beside them, and one that runs through ancestry loses it.
        """
        at = [index for name, index in self.columns.items() if name[3:].isdecimal()]
        if len(at) < 2:
            return None
        among = self.products[np.ix_(at, at)]
        sd = np.sqrt(np.diag(among))
        edge = (1 + np.sqrt(len(at) / self.df)) ** 2  # Marchenko and Pastur
        shared = np.linalg.eigvalsh(among / np.outer(sd, sd)) > edge + _BEYOND_NOISE
        count = min(int(shared.sum()), len(at) // 4 or 1)
        terms = np.zeros((1 + count, len(self.products)))
        terms[0, _SCORE] = 1
        # Scaled by what each has of its own, the axes point the way that ancestry does.
        own = np.sqrt(np.diag(np.linalg.pinv(among, hermitian=True)))
        axes = np.linalg.eigh(among * np.outer(own, own))[1][:, len(at) - count :].T
        terms[1:, at] = axes * own / own.min()
        return Structure(
            axes=count,
            covariance_share=(among.sum() - among.trace()) / self.products[_SCORE, _SCORE],
            slope=self._slopes(terms[:1])[0],
            slope_beside=next(iter(self._slopes(terms)), None),
        )

    def _slopes(self, terms: np.ndarray) -> list[Estimate]:
        """Of the outcome on these combinations of columns; none if they are collinear."""
        gram, total = terms @ self.products @ terms.T, self.products[_OUTCOME, _OUTCOME]
        sd = np.sqrt(np.maximum(np.diag(gram), 0))
        constant = sd.min() ** 2 <= _NOTHING_LEFT * self.products[_SCORE, _SCORE]
        if constant or np.linalg.det(gram / np.outer(sd, sd)) <= _NOTHING_LEFT:
            return []
        inverse, towards = np.linalg.inv(gram), terms @ self.products[:, _OUTCOME]
        slopes = inverse @ towards
        errors = np.sqrt(np.diag(inverse) * max(total - slopes @ towards, 0) / self.df)
        unit = total / self.df if self.binary else 1.0
        return [wald(b / unit, se / unit) for b, se in zip(slopes, errors, strict=True)]


def decompose(
    outcome: np.ndarray,
    score: np.ndarray,
    parts: Mapping[str, np.ndarray],
    adjusters: list[np.ndarray],
    *,
    binary: bool,
) -> Decomposition | None:
    """None if the adjusters leave nothing of the outcome or the score."""
    products, _ = centred_products([*adjusters, outcome, score, *parts.values()])
    known, raw = len(adjusters), np.diag(products)[len(adjusters) :]
    left = products[known:, known:]
    if known:
        scale = np.sqrt(np.diag(products)[:known])
        scale[scale == 0] = 1
        across = products[:known, known:] / scale[:, None]
        among = products[:known, :known] / np.outer(scale, scale)
        left = left - across.T @ np.linalg.pinv(among, rtol=1e-10, hermitian=True) @ across
    df = len(outcome) - known - 3
    if df < 1 or (np.diag(left) <= _NOTHING_LEFT * raw)[:_FIRST_PART].any():
        return None
    varies = np.diag(left) > _NOTHING_LEFT * left[_SCORE, _SCORE]
    columns = {name: n for n, name in enumerate(parts, start=_FIRST_PART) if varies[n]}
    return Decomposition(left, columns, df, binary)
