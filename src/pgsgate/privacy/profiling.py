"""Make a profile that describes groups of people, and nobody in them."""

import numpy as np
import pandas as pd

from pgsgate.ancestry.inbreeding import top_inbreeding
from pgsgate.ancestry.projection import OFF_AXES
from pgsgate.core.genome import X
from pgsgate.core.populations import EVERYONE
from pgsgate.evidence.profile import Profile, Subgroup
from pgsgate.genotypes.reader import site_keys
from pgsgate.io.people_ids import are_among
from pgsgate.prediction.profile.comparison import imputation_quality
from pgsgate.prediction.profile.expected import from_profiles
from pgsgate.prediction.profile.likeness import Likeness, measure_likeness
from pgsgate.prediction.profile.markers import Markers, as_text
from pgsgate.prediction.profile.residuals import Residuals
from pgsgate.prediction.profile.samples import homozygosity_over_limit
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.privacy.resampling import membership_noise, resampled_rows
from pgsgate.scoring.kept_calls import NO_CALL, PER_COPY, KeptCalls
from pgsgate.stats.subgroups import along_main_axis, find_subgroups

CALIBRATION = "calibration"  # the name of that cohort, whose own must not reach a model's digest
FEWEST_PEOPLE = 100  # in a subgroup: with fewer, the noise would leave nothing of use
_MOST_SUBGROUPS = 16
_LEAST_CALLED = 0.8
_FARTHEST = 5  # standard errors: a few strays must not widen what is accepted
_TOP_HUNDREDTH = 3  # standard errors: its mean is 2.7 in a normal distribution, give or take 0.2
_FEW_STRAYS = 0.03  # of a cohort: in 1000 Genomes' AFR, 5% to 10% are too admixed for its subgroup
_LD_PEOPLE, _LD_MARKERS = 1000, 128  # on each side


def profiles_of(scored: ScoredCohort, cohort: str) -> tuple[Profile, ...]:
    """One for each component that served enough people. They were scored with `calls`."""
    people = scored.people.assign(score=scored.score)
    if scored.off_axes is not None:
        people[OFF_AXES] = scored.off_axes
    found = (
        make_profile(
            component.name,
            scored.markers[component.name],
            scored.by_component[component.name].calls,
            people[who],
            cohort,
        )
        for component, who in scored.served
    )
    return tuple(filter(None, found))


def make_profile(
    component: str, markers: Markers, kept: KeptCalls | None, people: pd.DataFrame, cohort: str
) -> Profile | None:
    """Of those `people` whose calls were kept. They have a `score`, and may have an `ancestry`."""
    if kept is None:
        return None
    people = people[are_among(people.index, kept.ids)].sort_index()
    labels = people.get("ancestry", pd.Series(EVERYONE, people.index)).fillna("")
    described = (labels != "") & (labels.map(labels.value_counts()) >= FEWEST_PEOPLE)
    people, labels = people[described], labels[described].to_numpy(object)
    if not len(people):
        return None
    calls = kept.of(kept.ids.get_indexer(people.index))
    usable = ((calls != NO_CALL).mean(axis=1) >= _LEAST_CALLED) & (kept.chrom <= X)
    rows = np.flatnonzero(usable)
    rows = rows[np.argsort(site_keys(kept.chrom, kept.position)[rows], kind="stable")]
    calls, on_x, score = calls[rows], kept.on_x[rows], people["score"].to_numpy()
    if on_x.all():
        return None
    dosages = _filled(calls)
    groups = [np.flatnonzero(labels == label) for label in sorted(set(labels))]
    # LD within the largest group stands for everybody's, and that within subgroups replaces it.
    independence = _independence(dosages[max(groups, key=len)], kept.chrom[rows])
    most = max(_MOST_SUBGROUPS // len(groups), 2)
    members = [
        group[found]
        for group in groups
        for found in find_subgroups(
            _standard(dosages[group]) * np.float32(np.sqrt(independence) * ~on_x),
            FEWEST_PEOPLE,
            most,
        )
    ]
    members = [own[resampled_rows(people.index[own], score[own])] for own in members]
    independence = _independence(dosages[max(members, key=len)], kept.chrom[rows])
    names, independent = markers.names[rows], independence.sum()
    off_axes = _off_axes(people, labels, np.concatenate(members))
    profile = Profile(
        component=component,
        cohort=cohort,
        markers=" ".join(names),
        on_x=tuple(np.flatnonzero(on_x).tolist()),
        independence=as_text(independence),
        slopes=as_text(_slopes(dosages, score, members)),
        quality=_quality(calls, members),
        subgroups=tuple(
            _subgroup(label, calls.take(own, 1), score[own], independent, off_axes.get(label))
            for label, own in ((labels[own[0]], own) for own in members)
        ),
    )
    del dosages  # the largest array, and the next step makes one as large
    profile = _with_usual_departures(profile, names, calls, members)
    counted = resampled_rows(people.index, score)
    found = _likeness(profile, names, calls)
    own = _are_own(found, labels, members)
    profile = _with_clines(profile, names, calls, found.shares, labels, counted[own[counted]])
    return _with_minor_spread(profile, found.take(counted), labels[counted])


def _filled(calls: np.ndarray) -> np.ndarray:
    """People × markers, with the mean for a missing call."""
    mean = _mean_copies(calls).astype(np.float32)
    dosages = calls.T * np.float32(1 / PER_COPY)
    np.copyto(dosages, mean, where=calls.T == NO_CALL)
    return dosages


def _mean_copies(calls: np.ndarray) -> np.ndarray:
    called = calls != NO_CALL
    people = called.sum(axis=1, dtype=np.uint32)
    return (calls * called).sum(axis=1, dtype=np.uint32) / (PER_COPY * people.clip(1))


def _standard(dosages: np.ndarray) -> np.ndarray:
    sd = dosages.std(axis=0).clip(0.2)
    centred = dosages - dosages.mean(axis=0)
    return np.divide(centred, sd, out=centred)


def _independence(dosages: np.ndarray, chrom: np.ndarray) -> np.ndarray:
    """Rounded to a few levels, which one person seldom moves."""
    standard = _standard(dosages[:_LD_PEOPLE])
    people, linked = len(standard), np.empty(len(chrom))
    for first in range(0, len(chrom), _LD_MARKERS):
        own = slice(first, first + _LD_MARKERS)
        near = slice(max(first - _LD_MARKERS, 0), first + 2 * _LD_MARKERS)
        r2 = (standard[:, own].T @ standard[:, near] / people) ** 2
        beyond_chance = (r2 > 12 / people) & (chrom[own, None] == chrom[near])
        linked[own] = r2.sum(axis=1, where=beyond_chance)
    return 2 ** -(np.round(2 * np.log2(linked.clip(1))) / 2)


def _off_axes(people: pd.DataFrame, labels: np.ndarray, counted: np.ndarray) -> dict[str, float]:
    """By group, from the rows that are `counted`, and rounded to what one person seldom moves."""
    if OFF_AXES not in people:
        return {}
    # These people may have shaped the frequencies and five PCs, and lie that much nearer to them.
    distance = pd.Series(people[OFF_AXES].to_numpy()[counted] + 4 / len(people), labels[counted])
    return {
        str(label): round(200 * top_inbreeding(own.to_numpy())) / 200
        for label, own in distance.dropna().groupby(level=0)
        if len(own) >= FEWEST_PEOPLE / 2
    }


def _subgroup(
    label: str, calls: np.ndarray, score: np.ndarray, markers: float, off_axes: float | None
) -> Subgroup:
    p, people = _mean_copies(calls) / 2, len(score)
    noise, effective_size = membership_noise(p, people, markers)
    error = np.sqrt((p * (1 - p)).clip(5 / people) / 2)  # nor does a lone carrier show
    sd = float(f"{score.std():.3g}")
    return Subgroup(
        group=label,
        frequencies=as_text((p + noise * error).clip(0, 1)),
        effective_size=float(f"{effective_size:.2g}"),
        score_mean=float(f"{round(score.mean() / sd, 2) * sd if sd else score.mean():.6g}"),
        score_sd=sd,
        minor_alleles=0,
        minor_spread=1,
        off_axes=off_axes,
    )


def _quality(calls: np.ndarray, members: list[np.ndarray]) -> str | None:
    """Rounded down to quarters, which one person seldom moves."""
    if ((calls == calls // PER_COPY * PER_COPY) | (calls == NO_CALL)).all():
        return None
    lowest = np.min([imputation_quality(calls[:, own]) for own in members], axis=0)
    return as_text(np.floor(4 * lowest) / 4)


def _slopes(dosages: np.ndarray, score: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Within subgroups. Most are lost in their noise, and are stored as 0."""
    people, slopes = sum(map(len, members)), np.zeros(dosages.shape[1])
    for own in members:
        z = (score[own] - score[own].mean()) / (score[own].std() or 1)
        slopes += z.astype(np.float32) @ dosages[own] / people
    sd = dosages.std(axis=0).clip(0.2)
    noise, effective_size = membership_noise(slopes.round(3), people, len(slopes))
    slopes += noise * sd
    return np.where(np.abs(slopes) > 2 * sd / effective_size**0.5, slopes, 0)


def _with_usual_departures(
    profile: Profile, names: pd.Index, calls: np.ndarray, members: list[np.ndarray]
) -> Profile:
    everybody, subgroups = _likeness(profile, names, calls), []
    for subgroup, own in zip(profile.subgroups, members, strict=True):
        found = everybody.take(own[np.isfinite(everybody.homozygosity[own])])
        z = (found.homozygosity - found.homozygosity.mean()) / found.homozygosity_se
        # An allele that chance made rarer in these people also gets more weight as a minor one.
        nearer = 1 + np.mean(found.minor_alleles_se / found.homozygosity_se) ** 2
        usual = {
            # These people are a little nearer to their own frequencies than new people will be.
            "minor_alleles": round(float(found.minor_alleles.mean() + nearer / len(own)), 3),
            "homozygosity": round(float(found.homozygosity.mean()) + 1 / len(own), 3),
            "dosage_loss": round(float(found.dosage_loss.mean()), 3),
            "spread": round(max(float(z.clip(-_FARTHEST, _FARTHEST).std()), 1), 2),
        }
        subgroups.append(subgroup.model_copy(update=usual))
    return profile.model_copy(update={"subgroups": tuple(subgroups)})


def _with_minor_spread(profile: Profile, found: Likeness, labels: np.ndarray) -> Profile:
    """Wide enough for each group's admixed people, who may be too few for a subgroup."""
    z, subgroups = found.minor_alleles / found.minor_alleles_se.clip(1e-9), []
    for subgroup in profile.subgroups:
        own = z[(labels == subgroup.group) & (homozygosity_over_limit(found) <= 1)]
        spread = round(max(top_inbreeding(own) / _TOP_HUNDREDTH, 1), 1) if len(own) else 1
        subgroups.append(subgroup.model_copy(update={"minor_spread": spread}))
    return profile.model_copy(update={"subgroups": tuple(subgroups)})


def _are_own(found: Likeness, labels: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """A group's admixed people are. Without labels, a few strays vouch for nobody."""
    own = homozygosity_over_limit(found) <= 1
    strays = own & (labels == EVERYONE)
    strays[np.concatenate(members)] = False
    return own & ~strays if strays.mean() < _FEW_STRAYS else own


def _with_clines(
    profile: Profile,
    names: pd.Index,
    calls: np.ndarray,
    shares: np.ndarray,
    labels: np.ndarray,
    counted: np.ndarray,
) -> Profile:
    """By group, from the rows that are `counted`, and rounded to what one person seldom moves."""
    expected, clines = from_profiles([profile], names), dict[str, float]()
    for group in {subgroup.group for subgroup in profile.subgroups}:
        own, rows = np.unique(counted[labels[counted] == group], return_inverse=True)
        if len(own) >= FEWEST_PEOPLE / 2:
            residuals = Residuals.against(
                expected, shares[own].mean(axis=0), expected.autosomal > 0
            )
            place = along_main_axis(residuals.of(calls.take(own, 1), shares[own]).T)
            clines[group] = round(50 * top_inbreeding(np.abs(place[rows]))) / 50
    subgroups = (s.model_copy(update={"cline": clines.get(s.group)}) for s in profile.subgroups)
    return profile.model_copy(update={"subgroups": tuple(subgroups)})


def _likeness(profile: Profile, names: pd.Index, calls: np.ndarray) -> Likeness:
    everybody = np.ones(len(profile.subgroups), bool)
    return measure_likeness(calls, from_profiles([profile], names), everybody)
