"""What is expected at a model's markers: from profiles, or failing those from its frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.core.genome import X
from pgsgate.core.populations import EVERYONE
from pgsgate.evidence.profile import Profile, Subgroup
from pgsgate.genotypes.reader import site_keys
from pgsgate.prediction.profile.markers import Markers, from_text
from pgsgate.scoring.kept_calls import KeptCalls

FEWEST_FOR_FREQUENCIES = 50  # people
_RAREST = 0.005  # a noisy frequency near 0 does not make an allele impossible
_LINKED_WITHIN = 250_000  # bases, where LD was not measured
_FROZEN = Subgroup(
    group=EVERYONE, frequencies="0", effective_size=50, score_mean=0, score_sd=0, spread=1.5
)


@dataclass(frozen=True, eq=False)
class Expected:
    """Arrays are by marker."""

    subgroups: tuple[Subgroup, ...]
    frequencies: np.ndarray  # (subgroups, markers)
    independence: np.ndarray  # 0 where nothing is known of the marker
    on_x: np.ndarray
    slopes: np.ndarray
    quality: np.ndarray  # the least imputation r² that is usual; 0 if it is not known
    cohorts: tuple[str, ...]  # none where the frequencies are a model's own, of unknown people
    of_batch: bool = False  # the frequencies are the batch's own, so they show no fault in a row

    def by_subgroup(self, name: str) -> np.ndarray:
        return np.array([getattr(subgroup, name) for subgroup in self.subgroups])

    @cached_property
    def autosomal(self) -> np.ndarray:
        """Each marker's weight in what is summed over a person's genome."""
        return self.independence * ~self.on_x


def from_profiles(profiles: Sequence[Profile], names: pd.Index) -> Expected:
    """Their subgroups together, at the markers that all of them have."""
    frequencies, independence, slopes, on_x = [], [], [], np.zeros(len(names), bool)
    quality = np.ones(len(names))
    for profile in profiles:
        place = pd.Index(profile.markers.split(" ")).get_indexer(names)
        frequencies += [from_text(each.frequencies)[place] for each in profile.subgroups]
        independence.append(from_text(profile.independence)[place] * (place >= 0))
        slopes.append(from_text(profile.slopes)[place])
        on_x |= np.isin(place, profile.on_x)
        hard_calls = not any(each.dosage_loss for each in profile.subgroups)
        own = from_text(profile.quality)[place] if profile.quality else float(hard_calls)
        quality = np.minimum(quality, own)
    return Expected(
        subgroups=tuple(each for profile in profiles for each in profile.subgroups),
        frequencies=np.clip(frequencies, _RAREST, 1 - _RAREST),
        independence=np.min(independence, axis=0),
        on_x=on_x,
        slopes=np.mean(slopes, axis=0),
        quality=quality,
        cohorts=tuple(profile.cohort for profile in profiles),
    )


def without_profile(markers: Markers, calls: KeptCalls, in_batch: np.ndarray) -> Expected:
    """A model's frequencies may be a GWAS's, or a mean over ancestries: they show gross faults.

    Where it has none, those `in_batch` still show spoiled samples and duplicates.
    """
    frozen = markers.table.rows["frequency"].to_numpy()
    of_batch = bool(np.isnan(frozen).all()) and len(calls.ids) >= FEWEST_FOR_FREQUENCIES
    frozen = in_batch if of_batch else frozen
    known = (frozen > 0) & (frozen < 1) & (calls.chrom > 0) & (calls.chrom <= X)
    site = site_keys(calls.chrom, calls.position)
    first, last = np.sort(site).searchsorted([site - _LINKED_WITHIN, site + _LINKED_WITHIN])
    return Expected(
        subgroups=(_FROZEN,),
        frequencies=np.where(known, frozen, 0.5).clip(_RAREST, 1 - _RAREST)[None],
        independence=known / (last - first),
        on_x=calls.on_x,
        slopes=np.zeros(len(frozen)),
        quality=np.zeros(len(frozen)),
        cohorts=(),
        of_batch=of_batch,
    )
