"""Build a reference panel from labelled genotypes."""

from collections.abc import Iterable
from pathlib import Path

from pgsgate.ancestry.labels import read_labels
from pgsgate.ancestry.panel import FILES, MANIFEST, Panel, write_panel
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.record import InMemory, Record
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.io.destination import OutputKind
from pgsgate.io.files import StrPath
from pgsgate.io.folders import check_folder, whole_folder
from pgsgate.io.frames import Tabular
from pgsgate.io.id_lists import IdList, variant_list
from pgsgate.training.panel.building import PanelPeople, build_panel
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.variants import VariantStep

_PANEL = OutputKind("part of a panel", rb'"format": "pgsgate panel"', MANIFEST)


class PanelResult(Record):
    output: Path | None
    digest: str | None  # of the folder
    build: Build
    people: PanelPeople
    groups: dict[str, int]  # each one's people
    variants: int  # that the PCs are made of
    variant_steps: tuple[VariantStep, ...]
    spread_kept: tuple[float, ...]  # by PC: new people's spread, over that of the panel's own
    grouping_pcs: int  # how many of the PCs decide a person's group
    panel: InMemory[Panel]


def panel(
    genotypes: StrPath | Iterable[StrPath],
    *,
    genotypes_build: str,
    labels: Tabular,
    output: StrPath | None = None,
    group: str = "group",
    sites: IdList | None = None,
    overwrite: bool = False,
    threads: int | None = None,
) -> PanelResult:
    """Compute PCs and groups from a reference cohort, for `ancestry` and `score(panel=...)`.

    `labels` has `sample_id` and the column named by `group`. People without a label still shape
    the PCs. `sites` lists the variants that the PCs may use, by ID or position. `output` is the
    folder to write, which gets a copy of the genotypes. The result itself also serves as a panel.

    Raises `Refused` if too few variants or unrelated people are left.
    """
    build, files = parse_build(genotypes_build), open_genotypes(genotypes, threads=threads)
    if output is not None:
        check_folder(Path(output), FILES, _PANEL, overwrite, [labels, sites, *files.inputs])
    listed = None if sites is None else variant_list(sites)
    groups = read_labels(labels, group, files.ids)
    built, digest = build_panel(GenotypeSource(files, threads), build, groups, listed), None
    if output is not None:
        with whole_folder(Path(output), FILES) as folder:
            digest = write_panel(built.panel, folder)
    return PanelResult(
        output=None if output is None else Path(output),
        digest=digest,
        build=build,
        people=built.people,
        groups={each.name: each.people for each in built.panel.groups},
        variants=built.variant_steps[-1].remaining,
        variant_steps=built.variant_steps,
        spread_kept=built.spread_kept,
        grouping_pcs=len(built.panel.groups[0].mean) - 1,
        panel=built.panel,
    )
