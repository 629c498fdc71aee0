"""Refuse files that do not fit together as one cohort."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from os.path import commonpath

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.genome import X
from pgsgate.genotypes.batches.members import BatchMember
from pgsgate.genotypes.reader import GenotypeFile, site_keys
from pgsgate.io.people_ids import are_among

_FEWEST_VARIANTS = 5  # from which a chromosome is taken to be missing inside a file


def overlap(first: GenotypeFile, second: GenotypeFile) -> InputError:
    count = int(are_among(first.samples.ids, second.samples.ids).sum())
    folder = commonpath([first.path.parent, second.path.parent])
    one, other = first.path.relative_to(folder), second.path.relative_to(folder)
    return InputError(
        f"The files overlap: {one} and {other} have the same variants for "
        f"{count:,} of the same sample IDs.",
        remedy="Keep each person in one batch. If they are different people, give them different "
        "IDs, as with `bcftools reheader --samples`.",
        file=second.path,
    )


def refuse_repeats(files: Sequence[GenotypeFile], found: Sequence[pd.DataFrame]) -> None:
    """Among files that have people in common, two that are mostly of the same variants."""
    if len(files[0].samples.ids) > 1 and all(f.samples.ids is files[0].samples.ids for f in files):
        return  # such as an array's calls beside imputed ones: matching reports what is there twice
    sites = [np.sort(site_keys(table["chrom"], table["position"])) for table in found]
    for a, b in combinations([n for n, keys in enumerate(sites) if len(keys)], 2):
        if sites[a][0] <= sites[b][-1] and sites[b][0] <= sites[a][-1]:
            first, second = _unordered(found[a]), _unordered(found[b])
            if 2 * len(first.merge(second)) > min(len(first), len(second)):
                raise overlap(files[a], files[b])


def _unordered(variants: pd.DataFrame) -> pd.DataFrame:
    ref, alt = variants["ref"], variants["alt"]
    alleles = (ref + "/" + alt).where(ref < alt, alt + "/" + ref)
    return variants[["chrom", "position"]].assign(alleles=alleles).drop_duplicates()


def refuse_overlaps(
    files: Sequence[GenotypeFile], places: Sequence[np.ndarray], members: Sequence[BatchMember]
) -> None:
    """`places` are each file's people."""
    for a, b in _sharing_people(places):
        first, second = members[a].span, members[b].span
        both = np.arange(max(first.start, second.start), min(first.stop, second.stop))
        if len(both) and (members[a].lists(both) & members[b].lists(both)).any():
            raise overlap(files[a], files[b])


def _sharing_people(places: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    alike: dict[bytes, list[int]] = {}
    for number, place in enumerate(places):
        alike.setdefault(place.tobytes(), []).append(number)
    groups = list(alike.values())
    people = [places[group[0]] for group in groups]
    seats = pd.DataFrame({"person": np.concatenate(people)})
    seats["group"] = np.repeat(np.arange(len(groups)), [len(each) for each in people])
    pairs = seats.merge(seats, on="person")[["group_x", "group_y"]].drop_duplicates()
    for x, y in pairs.to_numpy().tolist():
        yield from ((a, b) for a in groups[x] for b in groups[y] if a < b)


def refuse_lost_autosomes(
    files: Sequence[GenotypeFile],
    places: Sequence[np.ndarray],
    held: Sequence[set[int]],
    chrom: np.ndarray,
) -> None:
    """A chromosome's worth of missing calls is too few to be noticed later, and most often means
    a file left out. `held` are each file's chromosomes, and `chrom` those of the variants.
    """
    files_each = np.bincount(np.concatenate(places))
    # A person's only file may be of any size: its gaps are missing calls.
    judged = [n for n, place in enumerate(places) if len(place) > 1 or files_each[place[0]] > 1]
    by_chromosome = {next(iter(held[n])) for n in judged if len(held[n]) == 1}
    is_split = files_each.max() > 1
    for autosome, variants in enumerate(np.bincount(chrom)[1:X], 1):
        if variants < (1 if autosome in by_chromosome and is_split else _FEWEST_VARIANTS):
            continue
        has_it = np.zeros(len(files_each), bool)
        for place, own in zip(places, held, strict=True):
            has_it[place] |= autosome in own
        for number in range(len(files)) if is_split else judged:
            if lacking := int((~has_it[places[number]]).sum()):
                raise InputError(
                    f"No file has chromosome {autosome} for {lacking:,} of this file's samples, "
                    "though other people have it.",
                    remedy="Name every chromosome's file of every batch, with the same sample IDs "
                    "in each, or leave this batch out.",
                    file=files[number].path,
                )
