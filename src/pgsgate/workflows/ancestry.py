"""Place people on a reference panel."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from pgsgate.ancestry.groups import assign
from pgsgate.ancestry.panel import PanelSource, open_panel, panel_files
from pgsgate.ancestry.placement import PCS, fewest_calls, place
from pgsgate.core.errors import require
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.populations import UNASSIGNED
from pgsgate.core.record import InMemory, Record
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.io.destination import OutputKind, destination
from pgsgate.io.files import StrPath, whole_file
from pgsgate.io.id_lists import IdList, id_files
from pgsgate.io.table_writer import write_table
from pgsgate.parallel.workers import Compute, Progress

_PLACES = OutputKind("a table of ancestry", rb'\A"?sample_id"?\t"?group"?\t"?probability"?\t"?pc1')
_PLOT = OutputKind("a plot of ancestry", rb"pgsgate ancestry")


class AncestryResult(Record):
    people: int
    left_out: int  # people whom only some of the genotype files hold
    groups: dict[str, int]  # how many are most similar to each, and how many are unassigned
    too_few_calls: int  # of the unassigned: they have no PCs
    fewest_calls: int  # that placing a person takes
    panel_digest: str | None
    panel_variants: int
    matched_variants: int
    genotypes_build: Build
    output: Path | None
    plot: Path | None
    table: InMemory[pd.DataFrame]


def ancestry(
    genotypes: StrPath | Iterable[StrPath],
    *,
    panel: PanelSource,
    genotypes_build: str,
    output: StrPath | None = None,
    plot: StrPath | None = None,
    chain: StrPath | None = None,
    variants_only: bool = False,
    fasta: StrPath | None = None,
    keep: IdList | None = None,
    remove: IdList | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> AncestryResult:
    """Give each person PCs and the panel's most similar group, whoever else is in the files.

    `panel` is a folder, or the result of `pgsgate.panel`. The result's `table` has `sample_id`,
    `group`, `probability` and `pc1` to `pc10`. Someone who is far from every group is
    `unassigned`. `plot` is an .svg or .png file, which shows the people over the panel.

    Raises `Refused` if the genotypes have too few of the panel's variants.
    """
    build, reference = parse_build(genotypes_build), open_panel(panel)
    form = None if plot is None else Path(plot).suffix.lower()[1:]
    require(form in (None, "svg", "png"), "A plot is SVG or PNG.", "End its name in .svg or .png.")
    files = open_genotypes(
        genotypes,
        keep=keep,
        remove=remove,
        variants_only=variants_only,
        fasta=fasta,
        threads=threads,
    )
    inputs = [*panel_files(panel), chain, fasta, *id_files(keep, remove), *files.inputs]
    table_file = destination(output, _PLACES, overwrite, inputs)
    plot_file = destination(plot, _PLOT, overwrite, [*inputs, table_file])
    lifter, compute = None if chain is None else Path(chain), Compute(threads, progress=progress)
    places, coverage = place(reference.loadings, files, build, lifter, compute)
    found = assign(reference.groups, places)
    table = pd.DataFrame(
        {
            "sample_id": files.ids,
            "group": pd.array(found.names(reference.groups), "str"),
            "probability": found.probability.round(4),
            **{name: pc.round(6) + 0.0 for name, pc in zip(PCS, places.pcs.T, strict=True)},
        },
        copy=False,
    )
    with ExitStack() as unfinished:
        if plot_file and form:
            from pgsgate.report.ancestry_map import ancestry_map

            picture = ancestry_map(reference.people, table, form)
            unfinished.enter_context(whole_file(plot_file)).write_bytes(picture)
        if table_file:
            write_table(table, table_file, compiled=True)
    counts, names = table["group"].value_counts(), [group.name for group in reference.groups]
    return AncestryResult(
        people=len(table),
        left_out=files.left_out,
        groups={name: counts.get(name, 0) for name in (*names, UNASSIGNED)},
        too_few_calls=(~places.placed).sum(),
        fewest_calls=fewest_calls(reference.loadings),
        panel_digest=reference.digest,
        panel_variants=coverage.rows,
        matched_variants=coverage.scored,
        genotypes_build=build,
        output=table_file.path if table_file else None,
        plot=plot_file.path if plot_file else None,
        table=table,
    )
