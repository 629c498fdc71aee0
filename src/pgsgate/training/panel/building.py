"""Build a reference panel: choose variants and unrelated people, then compute PCs and groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pgsgate.ancestry.edges import find_edge, is_admixed
from pgsgate.ancestry.groups import FEWEST_PEOPLE, PanelGroup, fit_group, mislabelled
from pgsgate.ancestry.inbreeding import inbreeding_limit, top_inbreeding
from pgsgate.ancestry.panel import Panel
from pgsgate.ancestry.placement import AXES, PCS, allele_sd
from pgsgate.core.errors import Refused
from pgsgate.core.genome import Build
from pgsgate.core.record import Record
from pgsgate.io.frames import TableSetting
from pgsgate.stats.relatives import unrelated
from pgsgate.training import pca
from pgsgate.training.matrix import GenotypeMatrix, Subset
from pgsgate.training.panel.cross_validation import (
    held_out_inbreeding,
    held_out_positions,
    minor_allele_axis,
    positions,
    unit_axes,
)
from pgsgate.training.panel.kinship import related_pairs
from pgsgate.training.rare_alleles import with_rare_alleles
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.thinning import thin
from pgsgate.training.variants import VariantStep, as_weight_columns, is_palindromic, on_list

_FEWEST_PEOPLE, _FEWEST_VARIANTS = 50, 200
_MOST_VARIANTS = 50_000  # before pruning
_VARIANT_CALL_RATE, _PERSON_CALL_RATE = 0.95, 0.9
# A PC tells groups apart if new people keep this much of its spread. Where there are more
# ancestries than such PCs can separate, the next ones are used too, down to the second share.
_STEADY, _USABLE = 0.8, 0.4
# The SD of what another platform's errors do to the mean of a person's standardized genotypes.
# Unlike chance, it does not shrink as variants are added.
_PLATFORM_SD = 0.004
# Every group allows the inbreeding of first cousins' children. A panel of one group has little
# else by which to know a stranger, and allows little more than its own people have.
_INBREEDING = 1 / 16
_LABELS_EXPLAIN = 0.25  # of some PC's variance, at least. Continental groups explain over 0.9.


class PanelPeople(Record):
    """Each count leaves out those before it."""

    genotyped: int
    over_the_limit: int  # left out at random, from the largest groups
    poorly_called: int
    related: int
    kept: int
    # These are among those kept: they shape the PCs, and no group.
    unlabelled: int
    in_small_groups: int
    mislabelled: int


@dataclass(frozen=True, eq=False)
class BuiltPanel:
    panel: Panel
    people: PanelPeople
    variant_steps: tuple[VariantStep, ...]
    spread_kept: tuple[float, ...]  # by PC: new people's, over that of the panel's own


class _Variants:
    """The variants that are left, and a count of those dropped for each reason."""

    def __init__(self, variants: pd.DataFrame) -> None:
        self.left = self.snps = variants  # `snps` are those left before their calls are read
        self.steps = [VariantStep(reason="In the files", dropped=0, remaining=len(variants))]

    def keep(self, good: pd.Series | np.ndarray, otherwise: str) -> None:
        before, self.left = len(self.left), self.left[good]
        if dropped := before - len(self.left):
            step = VariantStep(reason=otherwise, dropped=dropped, remaining=len(self.left))
            self.steps.append(step)
        if len(self.left) < _FEWEST_VARIANTS:
            counts = "; ".join(f"{step.reason}: {step.dropped:,}" for step in self.steps[1:])
            raise Refused(
                f"Of {self.steps[0].remaining:,} variants, {len(self.left):,} are left for the "
                f"PCs, and a panel takes {_FEWEST_VARIANTS}. Left out: {counts or 'none'}.",
                remedy="Give common SNPs from the whole genome.",
                code="no-variants",
            )


def build_panel(
    source: GenotypeSource, build: Build, labels: pd.Series, sites: TableSetting | None = None
) -> BuiltPanel:
    """`labels` has each genotyped person's group, or "". `sites` limits the PCs' variants."""
    genotyped = len(labels)
    labels = labels[source.in_order(_evenly(labels)[: pca.MAX_PEOPLE])]
    _require_people(len(labels))
    with threadpool_limits(1):
        variants, matrix = _common_unlinked_snps(source, labels.index, sites)
        called = 1 - matrix.missing_by_person() / len(matrix) >= _PERSON_CALL_RATE
        # By ID, so that the order of the files does not choose between relatives.
        by_id, rank = labels.index.argsort(), labels.index.argsort().argsort()
        first, second = (rank[people] for people in related_pairs(matrix))
        kept = unrelated(first, second, called[by_id], (labels != "").to_numpy()[by_id])[rank]
        _require_people(int(kept.sum()))
        matrix, labels = matrix.only(Subset(np.flatnonzero(kept))), labels[kept]
        frequency = (matrix.moments()[0] / 2).round(6)
        common = np.minimum(frequency, 1 - frequency) >= pca.MIN_FREQUENCY / 2
        variants.keep(common, "Common only among the people left out")
        matrix, frequency = matrix[common], frequency[common]
        axes, own, new = _axes(matrix, frequency, labels, source.threads)

    scale, inbreeding = new.std(axis=0), held_out_inbreeding(matrix, frequency, new)
    loadings = pd.DataFrame(as_weight_columns(variants.left.assign(frequency=frequency)))
    loadings["build"], loadings[AXES] = build, axes / allele_sd(frequency) / scale
    spread_kept = ((own * new).sum(axis=0) / (own**2).sum(axis=0))[: len(PCS)]
    unlabelled = (labels == "").to_numpy()
    small = (labels.map(labels.value_counts()) < FEWEST_PEOPLE).to_numpy() & ~unlabelled
    own, new = own / scale, new / scale
    groups, wrong = _groups(
        labels.mask(small, ""), own, new, inbreeding, scale**-2, spread_kept, len(matrix)
    )
    if len(groups) == 1:
        loadings = with_rare_alleles(loadings, source, variants.snps, labels.index)
    _require_labels_that_fit(groups, labels.mask(small, ""), new)
    people = pd.DataFrame(new[:, : len(PCS)], columns=PCS)
    people.insert(0, "group", labels.mask(small | wrong, "").array)
    counts = PanelPeople(
        genotyped=genotyped,
        over_the_limit=genotyped - len(kept),
        poorly_called=(~called).sum(),
        related=(called & ~kept).sum(),
        kept=kept.sum(),
        unlabelled=unlabelled.sum(),
        in_small_groups=small.sum(),
        mislabelled=wrong.sum(),
    )
    panel = Panel(build, loadings, groups, people, source.genotypes.only(labels.index))
    return BuiltPanel(panel, counts, tuple(variants.steps), tuple(spread_kept.round(3)))


def _evenly(labels: pd.Series) -> pd.Index:
    """The IDs in a random order that takes one from each group in turn."""
    shuffled = labels.sort_index().sample(frac=1, random_state=0)
    return shuffled.groupby(shuffled).cumcount().sort_values(kind="stable").index


def _require_people(count: int) -> None:
    if count < _FEWEST_PEOPLE:
        raise Refused(
            f"A panel takes {_FEWEST_PEOPLE} unrelated people with calls at "
            f"{_PERSON_CALL_RATE:.0%} of its variants, and these genotypes have at most {count}.",
            remedy="Give the genotypes of a reference cohort, such as 1000 Genomes.",
            code="too-few-people",
        )


def _require_labels_that_fit(
    groups: tuple[PanelGroup, ...], labels: pd.Series, position: np.ndarray
) -> None:
    """Labels that were shuffled against their IDs would give everyone an arbitrary group."""
    if len(groups) == 1:
        return
    labelled = (labels != "").to_numpy()
    pcs = pd.DataFrame(position[labelled, : len(PCS)])
    between = (pcs.groupby(labels.to_numpy()[labelled]).transform("mean").var() / pcs.var()).max()
    if between < _LABELS_EXPLAIN:
        raise Refused(
            f"The labels do not follow the genotypes: the groups explain at most {between:.0%} "
            "of any PC's variance, so a person's most similar group would be arbitrary.",
            remedy="Check that each label is on its own ID's row, and that --group names the "
            "column of ancestry. If the groups are of one ancestry, give them one label.",
            code="labels-do-not-fit",
        )


def _common_unlinked_snps(
    source: GenotypeSource, people: pd.Index, sites: TableSetting | None
) -> tuple[_Variants, GenotypeMatrix]:
    variants = _Variants(source.genotypes.find(None))
    variants.keep(variants.left["chrom"].between(1, 22), "Not on an autosome")
    alone = ~variants.left.duplicated(["chrom", "position"], keep=False)
    pair = variants.left["ref"] + "/" + variants.left["alt"]
    plain = pair.str.fullmatch("[ACGT]/[ACGT]") & (variants.left["position"] > 0)
    variants.keep(alone & plain, "Not a SNP with two alleles")
    variants.keep(~is_palindromic(variants.left), "Palindromic")
    variants.keep(~pca.in_long_range_ld(variants.left), "In a region of long-range LD")
    if sites is not None:
        variants.keep(on_list(sites, variants.left, "list of sites"), "Not on the list of sites")
    variants.snps, chosen = variants.left, source.subset(people)
    totals = source.scan(variants.left, lambda matrix: np.array(matrix.only(chosen).totals()))
    called, copies, _ = np.hstack(totals)
    well_called = called >= _VARIANT_CALL_RATE * len(people)
    variants.keep(well_called, f"Call rate under {_VARIANT_CALL_RATE:g}")
    frequency = copies[well_called] / called[well_called] / 2
    common = np.minimum(frequency, 1 - frequency).round(9) >= pca.MIN_FREQUENCY
    variants.keep(common, f"Minor allele frequency under {pca.MIN_FREQUENCY:g}")
    variants.left = variants.left.sort_values(["chrom", "position"])
    each = np.arange(len(variants.left))
    spaced = np.isin(each, np.linspace(0, each[-1], _MOST_VARIANTS).round())
    variants.keep(spaced, f"Thinned evenly to {_MOST_VARIANTS:,}")
    matrix = source.read(variants.left, people)
    unlinked = thin(variants.left, pca.PRUNE_KB, len(matrix), matrix, pca.PRUNE_R2)
    reason = f"In LD: r² over {pca.PRUNE_R2:g} within {pca.PRUNE_KB} kb"
    variants.keep(np.isin(np.arange(len(matrix)), unlinked), reason)
    return variants, matrix[unlinked]


def _axes(
    matrix: GenotypeMatrix, frequency: np.ndarray, labels: pd.Series, threads: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unit `AXES`, the people's places on them, and their places if they were new."""
    pcs = unit_axes(matrix, frequency, len(PCS), seed=0, iterations=24, threads=threads)
    minor, further = minor_allele_axis(frequency, pcs, matrix.people)
    axes = np.hstack([pcs, minor])
    own, order = positions(matrix, frequency, axes), np.lexsort([labels.index, labels])
    new = held_out_positions(matrix, frequency, pcs, order, threads)
    return axes, own, np.column_stack([new, own[:, -1] + further])


def _groups(
    labels: pd.Series,
    own: np.ndarray,
    new: np.ndarray,
    inbreeding: np.ndarray,
    chance: np.ndarray,
    spread_kept: np.ndarray,
    variants: int,
) -> tuple[tuple[PanelGroup, ...], np.ndarray]:
    """The groups, and who was left out of theirs for being plainly of another."""
    group, names = pd.factorize(labels.mask(labels == ""), sort=True)
    if names.empty:
        raise Refused(
            f"No group has {FEWEST_PEOPLE} unrelated people in the genotypes.",
            remedy="Label more people, or use broader groups.",
            code="too-few-people",
        )
    steady, usable = (np.cumprod(spread_kept >= share).sum() for share in (_STEADY, _USABLE))
    # An admixed group can have a source that is no group's ancestry, and that takes one more PC.
    each, chance_sd = (new[group == n, : max(usable, 1)] for n in range(len(names))), chance**0.5
    admixed = any(is_admixed(theirs, chance_sd[: max(usable, 1)], variants) for theirs in each)
    axes = [*range(max(steady, min(usable, len(names) - 1 + admixed), 1)), -1]
    platform = np.diag(chance[axes]) * variants * _PLATFORM_SD**2

    allowed = _INBREEDING if len(names) > 1 else 0

    def fitted(left_out: np.ndarray) -> tuple[PanelGroup, ...]:
        groups = []
        for number, name in enumerate(names):
            members = np.ix_((group == number) & ~left_out, axes)
            # The panel's own people and their relatives lie further out, and belong too.
            reach = (own[members] - new[members]).mean(axis=0) / 3
            more = platform + np.outer(reach, reach)
            most = inbreeding_limit(top_inbreeding(inbreeding[members[0].ravel()]), variants)
            groups.append(fit_group(name, new[members], chance[axes], more, max(most, allowed)))
        return tuple(groups)

    wrong = mislabelled(fitted(np.zeros(len(group), bool)), new, group)
    left = np.bincount(group[(group >= 0) & ~wrong], minlength=len(names))
    wrong &= left[group] >= FEWEST_PEOPLE
    groups = fitted(wrong)
    means = np.array([one.mean for one in groups])
    members = (new[(group == number) & ~wrong][:, axes] for number in range(len(names)))
    edges = ({"edge": find_edge(theirs, means, chance_sd[axes], variants)} for theirs in members)
    return tuple(g.model_copy(update=edge) for g, edge in zip(groups, edges, strict=True)), wrong
