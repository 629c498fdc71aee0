"""Hold the people whom one component serves against its profiles: each alone, then together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgsgate.core.genome import Y
from pgsgate.core.populations import EVERYONE, named
from pgsgate.evidence.batch import BatchCheck
from pgsgate.evidence.coverage import LEAST_IMPUTATION_QUALITY
from pgsgate.evidence.profile import Profile, Subgroup
from pgsgate.parallel.workers import each_on_threads
from pgsgate.prediction.no_result import NoResult, too_sparse
from pgsgate.prediction.profile import samples
from pgsgate.prediction.profile.batch_checks import (
    check_blanks,
    check_people,
    check_sexes,
    with_one_cause,
)
from pgsgate.prediction.profile.comparison import BatchComparison, compare, normalized
from pgsgate.prediction.profile.duplicates import (
    DUPLICATED,
    are_duplicates,
    as_bands,
    telling_markers,
)
from pgsgate.prediction.profile.expected import (
    FEWEST_FOR_FREQUENCIES,
    Expected,
    from_profiles,
    without_profile,
)
from pgsgate.prediction.profile.foreign_groups import in_foreign_groups
from pgsgate.prediction.profile.likeness import Likeness, measure_likeness
from pgsgate.prediction.profile.markers import Markers
from pgsgate.prediction.profile.row_checks import RowChecks
from pgsgate.prediction.profile.sample_kernel import add_sums
from pgsgate.scoring.engine import ModelScores
from pgsgate.scoring.kept_calls import NO_CALL, KeptCalls
from pgsgate.validators.coverage.measure import variance_shares
from pgsgate.weights import moments

# As much as imputation may lose. Below it, `uncertain` says whose result is in doubt.
_MOST_LACKED = 1 - LEAST_IMPUTATION_QUALITY
LACKS_VARIANCE = f"their missing calls hold over {_MOST_LACKED:.0%} of the score's variance"

_BLOCK = 960  # people at a time: with 1,024, their sums would all want one part of the cache
_MOST_COMPARED = 1024  # people, for their frequencies
_LEAST_SHARED = 0.8  # of the fullest profile's markers, for another to be pooled with it
_AS_GOOD_A_FIT = 0.02  # in excess homozygosity


@dataclass(frozen=True, eq=False)
class CoveredPeople:
    """Who counts among the people whom some profiles describe."""

    profiles: Sequence[Profile]
    covered: np.ndarray  # by subgroup, in the profiles' order

    @property
    def groups(self) -> tuple[str, ...]:
        """All that are described, covered or not."""
        return tuple(each.group for profile in self.profiles for each in profile.subgroups)

    @property
    def clines(self) -> np.ndarray:
        """By subgroup. A bridge adds a platform, so a stray in it must not add an ancestry."""
        own = [each for p in self.profiles if not p.bridged for each in p.subgroups]

        def cline(subgroup: Subgroup) -> float:
            alike = [each for each in own if named(each.group, (subgroup.group,))] or own
            widest = max((each.cline or 0 for each in alike), default=np.inf)
            return np.nan if subgroup.cline is None else min(subgroup.cline, widest)

        return np.array([cline(each) for p in self.profiles for each in p.subgroups] or [np.nan])

    @classmethod
    def of(
        cls,
        validation: Sequence[Profile],
        calibration: Sequence[Profile],
        released: tuple[str, ...] | None,
        validated: tuple[str, ...],
    ) -> "CoveredPeople":
        """Before a release, the calibration's people count, and those of validated groups."""
        fullest = max((len(each.markers) for each in (*validation, *calibration)), default=0)
        validation, calibration = (
            [each for each in kind if len(each.markers) >= _LEAST_SHARED * fullest]
            for kind in (validation, calibration)
        )
        groups = validated if released is None else released
        covered = [named(s.group, groups) for each in validation for s in each.subgroups]
        # A release for people without labels vouches for those whom its validation saw.
        groups = tuple(g for g in groups if g != EVERYONE or not any(covered))
        covered += [
            released is None or named(s.group, groups) for p in calibration for s in p.subgroups
        ]
        return cls([*validation, *calibration], np.array(covered, bool) | (not any(covered)))


@dataclass(frozen=True, eq=False)
class Screening:
    """Arrays are by person served."""

    reasons: list[NoResult]  # that their sample gives
    unlike: np.ndarray
    foreign: np.ndarray  # of a group in the batch whose ancestry is not covered
    admixed: np.ndarray  # of covered groups
    compared: np.ndarray  # not short of calls, nor a stranger unless a fault made them seem one
    expected: Expected
    likeness: Likeness
    z: np.ndarray
    score_sd: np.ndarray
    newly_missing: np.ndarray  # of a control: the share of the variance that it would usually have
    checks: list[BatchCheck]
    comparison: BatchComparison | None


def screen(
    markers: Markers,
    scored: ModelScores,
    people: np.ndarray,
    sex: np.ndarray,
    is_control: np.ndarray,
    coverage: CoveredPeople,
    threads: int | None = None,
) -> Screening:
    """`people` are the places of those served, and `sex` and `is_control` are theirs."""
    calls, profiles = scored.calls, coverage.profiles
    assert calls is not None
    if profiles:
        expected, covered = from_profiles(profiles, markers.names), coverage.covered
    else:
        expected = without_profile(markers, calls, scored.effect_frequency[markers.rows])
        covered = np.ones(1, bool)
    telling = telling_markers(expected, calls.unit >= 0)
    # Where a row has no frequency, the variance that scoring summed depends on the batch.
    by_markers = (markers.stands_for == 1).all() or scored.table.rows["frequency"].isna().any()
    variance = _marker_variances(markers, expected)
    if_missing = (variance * by_markers).astype(np.float32)
    strand = samples.strand_weights(expected, markers.palindromic)

    def measure(first: int) -> tuple[Likeness, tuple[np.ndarray, ...]]:
        block = calls.of(people[first : first + _BLOCK])
        likeness, common = measure_likeness(block, expected, covered), block[telling]
        sums = np.zeros((2, block.shape[1]), np.float32)
        add_sums(block, if_missing, strand, sums)
        by_x = samples.sex_by_x(block, expected, likeness.shares)
        return likeness, (by_x, samples.are_blank(common, likeness), as_bands(common), *sums)

    with each_on_threads(measure, range(0, len(people), _BLOCK), threads) as blocks:
        parts, others = zip(*blocks, strict=True)
    found = Likeness(*map(np.concatenate, zip(*parts, strict=True)))
    sexes, blank, bands, missing, other_strand = map(np.hstack, zip(*others, strict=True))

    sd = np.sqrt(_variance(scored))
    if not by_markers:
        missing = np.asarray(scored.missing_variance)[people] / (sd**2 or 1)
    usable = ~too_sparse(np.asarray(scored.missing_share)[people]) & np.isfinite(found.homozygosity)
    repeated = np.zeros(len(people), bool)
    repeated[~is_control] = are_duplicates(bands.compress(~is_control, axis=1), len(telling))
    # A row that the platform never has was missing from a control's known score too.
    usual, newly_missing = variance * (expected.independence > 0), np.zeros(len(people))
    if not profiles:
        usual = variance * (calls.unit >= 0)
    newly_missing[is_control] = usual @ (calls.of(people[is_control]) == NO_CALL)
    newly_missing += (markers.stands_for > 1).any() / len(variance)  # rows that are not markers
    reasons = [
        NoResult(missing - _MOST_LACKED > 1e-6, LACKS_VARIANCE),
        NoResult(blank, samples.BLANK),
        NoResult(other_strand > samples.STRAND_SURE, samples.OTHER_STRAND),
        *samples.spoiled_samples(found),
        NoResult(np.abs(sex - sexes) == 1, samples.OTHER_SEX),
        NoResult(repeated, DUPLICATED),
    ]
    strangers = samples.are_strangers(found) & bool(profiles)
    batch = _Batch(markers, scored, calls, people, found, expected, profiles)
    compared = usable & ~strangers
    checks, comparison = batch.check(compared)
    # A fault can make everybody look like a stranger, and should then be named.
    if strangers[usable].sum() > usable.sum() / 4 and not fails(checks):
        of_all = batch.check(usable)
        checks, comparison = of_all if fails(of_all[0]) or not checks else (checks, comparison)
        compared = usable if fails(checks) else compared
    if not expected.autosomal.any():
        message = f"It needs a profile, the model's frequencies or {FEWEST_FOR_FREQUENCIES} people."
        checks = checks or [BatchCheck(check="genotypes", status="not assessable", message=message)]
    checks = [*check_blanks(checks, blank[usable]), check_sexes(sex[usable], sexes[usable])]
    sound = usable & ~np.any([reason.who for reason in reasons], axis=0) & (not fails(checks))
    return Screening(
        reasons=reasons,
        unlike=strangers | samples.are_uncovered(found, expected),
        foreign=in_foreign_groups(
            calls, people, sound, found, expected, coverage.clines, markers.weights, threads
        ),
        admixed=samples.are_admixed(found, expected),
        compared=compared,
        expected=expected,
        likeness=found,
        z=normalized(scored.score[people], found.shares, expected),
        score_sd=found.shares @ expected.by_subgroup("score_sd") + (0 if profiles else sd),
        newly_missing=newly_missing,
        checks=with_one_cause(checks),
        comparison=comparison,
    )


@dataclass(frozen=True, eq=False)
class _Batch:
    markers: Markers
    scored: ModelScores
    calls: KeptCalls
    people: np.ndarray
    likeness: Likeness
    pooled: Expected
    profiles: Sequence[Profile]

    def check(self, who: np.ndarray) -> tuple[list[BatchCheck], BatchComparison | None]:
        """Profiles may be of different platforms, so it is enough to agree with one of them."""
        if not who.any():
            return [], None
        chosen = np.flatnonzero(who)
        if len(chosen) > _MOST_COMPARED:  # Even steps could miss a fault in every second well.
            chosen = np.sort(np.random.default_rng(0).choice(chosen, _MOST_COMPARED, replace=False))
        calls, score = self.calls.of(self.people[chosen]), self.scored.score[self.people[chosen]]
        rows, likeness = (
            RowChecks(self.markers, self.scored, self.calls),
            self.likeness.take(chosen),
        )

        def against(
            expected: Expected, found: Likeness
        ) -> tuple[list[BatchCheck], BatchComparison]:
            batch = compare(calls, score, found, expected)
            return [*rows.run(batch), *check_people(batch)], batch

        together = against(self.pooled, likeness)
        for profile in self.profiles if len(self.profiles) > 1 and fails(together[0]) else ():
            alone = from_profiles([profile], self.markers.names)
            found = measure_likeness(calls, alone, np.ones(len(alone.subgroups), bool))
            fits = np.mean(found.homozygosity - likeness.homozygosity) < _AS_GOOD_A_FIT
            if fits and not fails((own := against(alone, found))[0]):
                return own
        return together


def fails(checks: Sequence[BatchCheck]) -> bool:
    return any(check.status == "fail" for check in checks)


def _variance(scored: ModelScores) -> float:
    frequency = np.nan_to_num(scored.table.rows["frequency"].to_numpy(), nan=0.5)
    return float(np.nansum(moments.variance(scored.table.genotype_weights(), frequency)))


def _marker_variances(markers: Markers, expected: Expected) -> np.ndarray:
    """As shares of the model's. A profile stands in for its frequencies. Nobody needs a Y."""
    rows, profiled = markers.table.rows, (expected.independence > 0) & bool(expected.cohorts)
    stand_in = np.where(profiled, expected.frequencies.mean(axis=0), np.nan)
    rows = rows.assign(frequency=np.where(rows["frequency"].isna(), stand_in, rows["frequency"]))
    shares = variance_shares(replace(markers.table, rows=rows)) * markers.stands_for
    return shares * (markers.table.rows["chrom"].to_numpy() != Y) / (shares.sum() or 1)
