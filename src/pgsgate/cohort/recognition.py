"""Know the people that a model was fitted on again by their genotypes, whatever their IDs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pgsgate.cohort import genotype_sketch
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.fingerprint import fingerprint
from pgsgate.cohort.genotype_sketch import PER_COPY
from pgsgate.cohort.sketch import BY_GENOTYPES
from pgsgate.core.genome import Build
from pgsgate.core.record import Record
from pgsgate.evidence.document import SharedPeople
from pgsgate.genotypes.reader import site_keys
from pgsgate.model.spec import PgsModel
from pgsgate.validators.harmonization.harmonize import find_variants, harmonize
from pgsgate.validators.liftover.lift import to_build
from pgsgate.weights.table import ALLELES, WeightTable

SKETCHES = "fitted_people"  # the model's table, with a `GenotypeSketch` as JSON for each fit

_NAMING = ["chrom", "position", "rsid", *ALLELES]
_CANDIDATES, _VARIANTS = 384, 128
_COMMON = 0.1  # minor allele frequency
_LEAST_CALLED = 0.9
_LINKED = 0.2  # r²
_SAMPLE = 4000  # people, from whom the variants are chosen
_MISSING = 255


class GenotypeSketch(Record):
    build: Build | None
    variants: tuple[tuple[int, int, str, str, str], ...]  # as in `_NAMING`
    means: tuple[int, ...]  # of the dosages, which stand in for missing calls
    people: int  # rounded, as two exact sizes could be subtracted
    seed: str  # differs with the people, so two sketches cannot be subtracted either
    bandwidth: int
    signs: str  # hexadecimal

    def table(self) -> WeightTable:
        columns = dict(zip(_NAMING, zip(*self.variants, strict=True), strict=True))
        return WeightTable.from_columns("sketch", self.build, weight=1.0, **columns)


def with_sketch(model: PgsModel, cohort: Cohort) -> PgsModel | None:
    """The model, able to recognise these people. None if too few of its variants are common."""
    finish = start_sketch(model, cohort)
    return finish() if finish else None


def start_sketch(model: PgsModel, cohort: Cohort) -> Callable[[], PgsModel] | None:
    """Reads the genotypes for `with_sketch`. What is left is arithmetic, for any thread to do."""
    if (made := _sketch(model.weights[model.spec.components[0].name], cohort)) is None:
        return None
    return lambda: _recording(model, [made()], [BY_GENOTYPES])


def with_people_of(model: PgsModel, source: PgsModel, cohort: Cohort) -> PgsModel:
    """The model, able to recognise whoever `source` can, with no chain in this cohort's build."""

    def lifted(found: GenotypeSketch) -> GenotypeSketch:
        table = to_build(found.table(), cohort.build, cohort.chain)
        variants = tuple(table.rows[_NAMING].itertuples(index=False, name=None))
        return found.model_copy(update={"build": table.build, "variants": variants})

    return _recording(model, map(lifted, _sketches(source)), source.spec.fitted_on)


def _recording(
    model: PgsModel, sketches: Iterable[GenotypeSketch], digests: Iterable[str]
) -> PgsModel:
    every = dict.fromkeys(found.model_dump_json() for found in (*_sketches(model), *sketches))
    fitted_on = tuple(dict.fromkeys([*model.spec.fitted_on, *digests]))
    table = {SKETCHES: pd.DataFrame({"sketch": list(every)})} if every else {}
    spec = model.spec.model_copy(update={"fitted_on": fitted_on})
    return replace(model, spec=spec, tables={**model.tables, **table})


def shared_with_fit(model: PgsModel, cohort: Cohort) -> tuple[SharedPeople, ...] | None:
    """For each cohort that the model has a sketch of. None if it has none."""
    if not (sketches := list(_sketches(model))):
        return None
    people = cohort.people.index.unique()

    def compared(found: GenotypeSketch) -> SharedPeople:
        dosages = _dosages(found.table(), cohort, people)
        missing = (dosages == _MISSING).mean(axis=0)
        shared, fewest = genotype_sketch.shared_people(
            bytes.fromhex(found.signs),
            found.people,
            _filled(dosages, np.array(found.means)),
            missing,
            found.seed,
            found.bandwidth,
            cohort.compute.threads,
        )
        return SharedPeople(
            share=_two_digits(shared / len(people)), detectable=_two_digits(fewest / len(people))
        )

    return tuple(map(compared, sketches))


def _sketches(model: PgsModel) -> Iterator[GenotypeSketch]:
    if SKETCHES in model.tables:
        yield from map(GenotypeSketch.model_validate_json, model.tables[SKETCHES]["sketch"])


def _sketch(table: WeightTable, cohort: Cohort) -> Callable[[], GenotypeSketch] | None:
    candidates, people = _candidates(table), cohort.people.index
    if not len(candidates):
        return None
    dosages = _dosages(candidates, cohort, people)
    sample = dosages[:, :: -(-len(people) // _SAMPLE)]
    called = sample != _MISSING
    means = np.rint(sample.sum(axis=1, where=called) / np.maximum(called.sum(axis=1), 1))
    sample = _filled(sample, means)
    chosen = _unlinked(sample, called.mean(axis=1) >= _LEAST_CALLED)
    if (bandwidth := genotype_sketch.bandwidth_for(sample[chosen], len(people))) is None:
        return None
    seed = fingerprint(people)[:16]
    filled = _filled(dosages[chosen], means[chosen])
    return lambda: GenotypeSketch(
        build=table.build,
        variants=tuple(candidates.rows[_NAMING].iloc[chosen].itertuples(index=False, name=None)),
        means=tuple(means[chosen].astype(int).tolist()),
        people=int(_two_digits(len(people))),
        seed=seed,
        bandwidth=bandwidth,
        signs=genotype_sketch.signs_of(filled, seed, bandwidth, cohort.compute.threads).hex(),
    )


def _candidates(table: WeightTable) -> WeightTable:
    """Spread along the autosomes, and common ones if there are enough."""
    rows = table.rows
    usable = table.scorable() & (rows["chrom"] <= 22)
    common = usable & rows["frequency"].between(_COMMON, 1 - _COMMON)
    pool = np.flatnonzero(common if common.sum() >= _CANDIDATES else usable)
    spread = np.linspace(0, len(pool), min(len(pool), _CANDIDATES), endpoint=False).astype(int)
    sites = site_keys(rows["chrom"], rows["position"])[pool]
    order = np.argsort(sites)
    # Rows of one site go by weight, which matters only at the sites that are chosen.
    tied = np.flatnonzero(pd.Index(sites[order]).isin(sites[order[spread]]))
    own = order[tied]
    order[tied] = own[np.lexsort([own, rows["weight"].to_numpy()[pool[own]], sites[own]])]
    named = rows.iloc[pool[order[spread]]][_NAMING].astype(dict.fromkeys(ALLELES, "str"))
    return WeightTable.from_columns("sketch", table.build, weight=1.0, **dict(named.items()))


def _unlinked(dosages: np.ndarray, usable: np.ndarray) -> list[int]:
    """Those that vary most, first: they are also the best imputed."""
    covariance = np.atleast_2d(np.cov(dosages))
    variance = np.diag(covariance)
    chosen: list[int] = []
    for row in np.argsort(-variance.round(6), kind="stable").tolist():
        linked = covariance[row, chosen] ** 2 > _LINKED * variance[row] * variance[chosen]
        if usable[row] and variance[row] and not linked.any():
            chosen.append(row)
    return sorted(chosen[:_VARIANTS])


def _dosages(table: WeightTable, cohort: Cohort, people: pd.Index) -> np.ndarray:
    """Of the effect alleles, as uint8, shape (rows, people).

    Palindromic and multi-allelic sites are missing, as two files may not read them alike.
    """
    genotypes, lifted = cohort.genotypes.only(people), to_build(table, cohort.build, cohort.chain)
    variants = find_variants([lifted], genotypes.find)
    match = harmonize(lifted, variants, knows_ref=genotypes.knows_ref, palindromic="drop")
    rows = np.setdiff1d(np.flatnonzero(match.scored), match.rivals.row)
    rows = rows[np.unique(match.variant[rows], return_index=True)[1]]  # in the files' order
    dosages, done = np.full((len(table), len(people)), _MISSING, np.uint8), 0
    for block in genotypes.read(variants.iloc[match.variant[rows]]):
        for number in range(len(block)):
            alt, row = block[number : number + 1].dosages(len(people)).dosage[0], rows[done]
            copies = np.clip(alt if match.counts_alt[row] else 2 - alt, 0, 2)
            dosages[row], done = np.nan_to_num(np.rint(copies * PER_COPY), nan=_MISSING), done + 1
    return dosages


def _filled(dosages: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.where(dosages == _MISSING, means.astype(np.uint8)[:, None], dosages)


def _two_digits(number: float) -> float:
    return float(f"{number:.2g}")
