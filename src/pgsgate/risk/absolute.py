"""Absolute risk from a score, other risk factors and a population's rates."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.risk.factors import SCORE, WEIGHT, atoms, encode
from pgsgate.risk.hazard import baseline_hazard, integrate
from pgsgate.risk.rates import Rates
from pgsgate.risk.spread import Spread

_NODES = 7  # of the quadrature over the part of a score that is missing
_DONORS = 32  # kinds of people in the reference who stand in for someone's missing factors
_STRATA, _FEWEST = 100, 50  # of the reference by what is known, and the rows in each
_SLICE = 50_000  # rows worked on at a time


class RiskModel:
    """The hazard is baseline(age) × exp(score + Σ effect × term), with the score centred.

    `population` holds the factors and `weight`. If it has a `score` column it is the whole
    reference; if not, the score is spread independently of every factor but family history.
    The effect given for `family_history` is its own, without the score.
    """

    def __init__(
        self,
        rates: Rates,
        spread: Spread,
        population: pd.DataFrame | None = None,
        effects: Mapping[str, float] | None = None,
        family_history: str | None = None,
    ) -> None:
        self.rates, self.spread, self.family_history = rates, spread, family_history
        self.population = pd.DataFrame({WEIGHT: [1.0]}) if population is None else population
        self.effects = dict(sorted((effects or {}).items()))
        self._joint = SCORE in self.population
        self._weights = self.population[WEIGHT].to_numpy() / self.population[WEIGHT].sum()
        self._history_share = 0.0
        if family_history:
            # A first-degree relative shares half of the score, so it explains this much.
            self.effects[family_history] -= spread.variance / 2
            self._history_share = self._weights @ encode(self.population, family_history)
        self._atoms = sorted({atom for term in self.effects for atom in atoms(term)} - {SCORE})
        self._betas = np.array(list(self.effects.values()))
        self._with_score = np.array([SCORE in atoms(term) for term in self.effects], bool)

    @cached_property
    def baseline(self) -> np.ndarray:
        """Shape (2, ages), for someone with the mean score and every factor at 0."""
        shift, slope = self._linear(self._products(self.population))
        if self._joint:
            log_rr, weights = shift + slope * self._reference_score, self._weights
        else:
            spread = self.spread.merged(0.4) if len(shift) > 100 else self.spread
            variance, history = spread.variance, self._history(self.population)
            # Family history accounts for some of the score's spread.
            explained = variance / 4 * (self._weights @ history**2)
            within = (spread.values - spread.mean) * np.sqrt(max(1 - explained, 0))
            score = within[:, None] + variance / 2 * history
            log_rr, weights = shift + slope * score, np.outer(spread.weights, self._weights)
        rows = np.unique(list(self.rates.sexes.values()))
        found = [
            baseline_hazard(self.rates.incidence[r], log_rr.ravel(), weights.ravel()) for r in rows
        ]
        return np.array([found[0], found[-1]])

    def risk(
        self,
        score: np.ndarray,
        factors: pd.DataFrame,
        sex: np.ndarray,
        start: np.ndarray,
        stop: np.ndarray,
        *,
        missing_variance: np.ndarray | None = None,
        exact: bool = True,
    ) -> np.ndarray:
        """By person; NaN for someone with no score, or whom the rates do not reach.

        `sex` is the row of the rates. Risk is averaged over what is not known of a person: the
        part of their score with `missing_variance`, and factors that are NaN or absent.
        """
        score = score - self.spread.mean
        unsure = np.zeros(len(score)) if missing_variance is None else missing_variance.clip(0)
        usable = self.rates.reaches(sex, start, stop) & ~np.isnan(score)
        nodes, masses = np.polynomial.hermite_e.hermegauss(_NODES)
        risk = np.full(len(score), np.nan)
        for people, shift, slope, history, chance in self._completions(score, factors):
            kind = np.where(usable[people], 2 * sex[people] + (unsure[people] > 0), -1)
            for code in np.flatnonzero(np.bincount(kind[kind >= 0])):
                at = np.flatnonzero(kind == code)
                who, row = people[at], code // 2
                z, mass = (nodes, masses / masses.sum()) if code % 2 else ([0.0], np.ones(1))
                centre = score[who] + unsure[who] / 2 * history[:, at]
                drawn = centre + np.reshape(z, (-1, 1, 1)) * np.sqrt(unsure[who])
                log_rr = np.minimum(shift[:, at] + slope[:, at] * drawn, 50)
                hazards = self.baseline[row], self.rates.mortality[row]
                each = integrate(*hazards, log_rr, start[who], stop[who], exact=exact)
                # Not BLAS, which rounds differently with the number of people.
                risk[who] = sum(sum(each * mass[:, None, None]) * chance[:, at])
        return risk

    @property
    def _reference_score(self) -> np.ndarray:
        return self.population[SCORE].to_numpy() - self.spread.mean

    def _history(self, people: pd.DataFrame) -> np.ndarray:
        if not self.family_history:
            return np.zeros(len(people))
        return encode(people, self.family_history) - self._history_share

    def _products(self, people: pd.DataFrame, among: list[str] | None = None) -> np.ndarray:
        """Shape (terms, people): the product of each term's atoms, or of those `among` them."""
        values = {atom: encode(people, atom) for atom in (self._atoms if among is None else among)}
        products = np.ones((len(self.effects), len(people)))
        for product, term in zip(products, self.effects, strict=True):
            for atom in atoms(term):
                product *= values.get(atom, 1.0)
        return products

    def _linear(self, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log relative risk is shift + slope × score. Terms are on the first axis."""
        shift, slope = np.zeros(products.shape[1:]), np.ones(products.shape[1:])
        for beta, product, with_score in zip(self._betas, products, self._with_score, strict=True):
            total = slope if with_score else shift
            total += beta * product
        return shift, slope

    def _completions(
        self, score: np.ndarray, factors: pd.DataFrame
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """People, then by donor and person: shift, slope, centred family history and chance."""
        lacks = pd.DataFrame({a: np.isnan(encode(factors, a)) for a in self._atoms})
        patterns = (
            lacks.groupby(self._atoms).indices if self._atoms else {(): np.arange(len(score))}
        )
        for everyone in patterns.values():
            absent = [atom for atom in self._atoms if lacks[atom].iloc[everyone[0]]]
            known = [atom for atom in self._atoms if atom not in absent]
            own = self._products(factors.iloc[everyone], known)
            own_history = self._history(factors.iloc[everyone])
            for rows, fill, history, share in self._donors(own, score[everyone], known, absent):
                step = _SLICE // len(share)
                for at in np.split(rows, range(step, len(rows), step)):
                    shift, slope = self._linear(fill[:, :, None] * own[:, None, at])
                    chance = np.broadcast_to(share[:, None], shift.shape)
                    theirs = np.broadcast_to(own_history[at], shift.shape)
                    if self.family_history in absent:
                        theirs = np.broadcast_to(history[:, None], shift.shape)
                    if self.family_history in absent and not self._joint:
                        # Bayes' rule: a high score makes an affected relative likelier.
                        odds = (
                            score[everyone[at]] * theirs / 2 - self.spread.variance * theirs**2 / 8
                        )
                        chance = chance * np.exp(odds)
                    yield everyone[at], shift, slope, theirs, chance / sum(chance)

    def _donors(
        self, own: np.ndarray, score: np.ndarray, known: list[str], absent: list[str]
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Rows of `own`, then by donor: products of the absent atoms, family history and share.

        Donors are those in the reference who are like them in the part of their risk that is known.
        """
        if not absent:
            yield np.arange(len(score)), np.ones((len(own), 1)), np.zeros(1), np.ones(1)
            return
        whole = np.array([not set(absent) & set(atoms(term)) for term in self.effects])[:, None]
        products = self._products(self.population)
        shift, slope = self._linear(products * whole)
        theirs = shift + slope * self._reference_score if self._joint else shift
        shift, slope = self._linear(own * whole)
        mine = shift + slope * np.nan_to_num(score) if self._joint else shift

        stratum = _strata(theirs, self._weights, _STRATA, max(len(theirs) // _FEWEST, 1))
        centres = np.bincount(stratum, self._weights * theirs) / np.bincount(stratum, self._weights)
        nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, mine)
        fills = np.vstack([self._products(self.population, absent), self._history(self.population)])
        unknown = np.add(*self._linear(products * ~whole))
        for code in np.unique(nearest):
            alike = stratum == code
            weights = self._weights[alike]
            donor = _strata(unknown[alike], weights, _DONORS, _DONORS)
            share = np.bincount(donor, weights)
            means = np.array([np.bincount(donor, weights * fill[alike]) for fill in fills]) / share
            yield np.flatnonzero(nearest == code), means[:-1], means[-1], share


def _strata(values: np.ndarray, weights: np.ndarray, most: int, quantiles: int) -> np.ndarray:
    """A code for each distinct value, in order; for each quantile if there are over `most`."""
    distinct, code = np.unique(values.round(12), return_inverse=True)
    if len(distinct) <= most:
        return code
    mass = np.bincount(code, weights)
    quantile = ((np.cumsum(mass) - mass / 2) / mass.sum() * min(most, quantiles)).astype(int)
    return np.unique(quantile, return_inverse=True)[1][code]
