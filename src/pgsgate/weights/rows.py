"""From one score's cells to the rows of a WeightTable."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from pgsgate.core.genome import chromosome_number
from pgsgate.io.text.marks import holds_any
from pgsgate.parallel.workers import together
from pgsgate.weights.cells import (
    RoleCells,
    by_label,
    choose,
    relabelled,
    same_label,
    without_unused,
)
from pgsgate.weights.table import DELETION, GENOTYPE_WEIGHTS, INSERTION
from pgsgate.weights.values import read_values

# Alt, patch and unplaced contigs, as UCSC, GenBank and Ensembl name them.
_CONTIG = re.compile(
    r"(chr)?(\w\w?_)?((gl|ki|kn|kq|kv|kz|jh|kb|ke|ml|mu)\d{6}([v.]\d+)?(_(alt|fix|random))?"
    r"|\w+_hap\d)|(chr_)?(hschr\w+|hg\w+_patch)"
)
_SEVERAL_ALLELES = re.compile(r"[ACGT]+([/,][ACGT]+)+")
_NAMED_ALLELE = re.compile(r"(HLA|KIR|APOE|CYP).*|.+\*\d.*")
# rsIDs, and the other kinds of name that Catalog files hold: HLA alleles, array probes, positions.
_CATALOG_ID = r"^(rs\d+|HLA.*|Affx-\d+|(chr)?(\d\d?|X|Y|XY|MT?)[:_-]\d+.*|)$"


def is_catalog_id(column: pd.Series | ExtensionArray) -> np.ndarray:
    """Whether each may stand in a Catalog file's rsID column."""
    ids = pa.chunked_array(pa.array(column))
    # Several times faster than the regular expression.
    is_rs = pc.and_(pc.starts_with(ids, "rs"), pc.ascii_is_decimal(pc.ascii_ltrim(ids, "rs")))
    fits = np.array(is_rs, bool)
    if not fits.all():
        fits[~fits] = pc.match_substring_regex(ids.filter(~fits), _CATALOG_ID).to_numpy()
    return fits


def read_rows(cells: RoleCells, *, harmonized: bool) -> dict[str, Any]:
    """A WeightTable's columns. Every row is kept, with the reason if no genotype can score it."""
    (effect, other), (position, unreadable), names, (ids, commented) = together(
        partial(_alleles, cells),
        partial(cells.positions, "position"),
        partial(cells.labels, "chrom", _chromosome_name),
        partial(_ids, cells),
        rows=len(cells),
    )
    cells.reject("comment", "id", commented, "looks like a row that was commented out")
    reasons = _not_one_variant(cells, effect, other)
    # Such a row may list several places, as in 1;6.
    excused = np.logical_or.reduce(list(reasons.values()))
    chrom = by_label(names, chromosome_number).astype(np.int8)
    contig = by_label(names, lambda name: bool(_CONTIG.fullmatch(name)))
    unknown = (chrom == 0) & ~contig & (names != "")
    cells.reject("chromosome", "chrom", unknown & ~excused, "is not a chromosome")
    cells.reject("position", "position", unreadable & ~excused, "is not a position")
    position[chrom == 0] = 0
    nowhere = (position == 0) & ~unknown & ~unreadable
    reasons |= {
        "inclusion criteria": cells.labels("criteria") != "",
        "alt contig": contig,
        "not harmonized": nowhere & harmonized,
        "no position or rsID": nowhere & (pc.binary_length(ids).to_numpy() == 0),
    }
    unscorable = cells.labels("unscorable", str)
    if reasons := {name: rows for name, rows in reasons.items() if rows.any()}:
        reason = np.select(list(reasons.values()), np.arange(len(reasons), dtype=np.int8) + 1)
        found = without_unused(relabelled(reason, ["", *reasons]))
        unscorable = choose(np.asarray(unscorable != ""), unscorable, found)

    weight, by_genotype = read_values(cells)
    return {
        "line": cells.findings.lines,
        "rsid": pd.array(ids, dtype="str"),
        "chrom": chrom,
        "position": position,
        "effect_allele": effect,
        "other_allele": other,
        "weight": weight,
        **dict(zip(GENOTYPE_WEIGHTS, by_genotype, strict=True)),
        "frequency": cells.decimals("frequency", "frequency"),
        "unscorable": unscorable,
        "indel_type": _indel_type(cells, effect, other),
    }


def _ids(cells: RoleCells) -> tuple[pa.Array, np.ndarray]:
    """Each row's ID, and whether its own begins with #."""
    ids = cells.text("id")
    commented = pc.starts_with(ids, "#").to_numpy()
    for fallback in filter(cells.__contains__, ("other_id", "hm_id")):
        ids = pc.if_else(pc.equal(ids, ""), cells.text(fallback), ids)
    ids = ids.cast(pa.large_string()).combine_chunks()
    if holds_any(ids, "R"):
        ids = pc.replace_substring_regex(ids, r"^R[Ss](\d+)$", r"rs\1")
    return ids, commented


def _not_one_variant(
    cells: RoleCells, effect: pd.Categorical, other: pd.Categorical
) -> dict[str, np.ndarray]:
    named = by_label(effect, lambda allele: bool(_NAMED_ALLELE.fullmatch(allele)))
    # UK Biobank's imputed HLA alleles are Present or Not.
    presence = ((effect == "P") & (other == "N")) | ((effect == "N") & (other == "P"))
    return {
        "interaction": cells.flag("interaction"),
        "diplotype": cells.flag("diplotype"),
        "haplotype": cells.flag("haplotype") | named | presence,
    }


def _indel_type(cells: RoleCells, effect: pd.Categorical, other: pd.Categorical) -> pd.Categorical:
    """A lone REF column does not count: older Catalog files call the other allele that."""
    if "ref" not in cells or not ("alt" in cells or "other_allele" in cells):
        return cells.labels("indel_type", _indel_word)
    ref, extra = cells.labels("ref", str.upper), by_label(effect, len) - by_label(other, len)
    growth = np.select([same_label(ref, other), same_label(ref, effect)], [extra, -extra])
    # plink2 marks a REF that it only assumed.
    growth[(other == "") | (cells.labels("provisional_ref") == "y")] = 0
    return without_unused(relabelled(np.sign(growth) + 1, [DELETION, "", INSERTION]))


def _indel_word(text: str) -> str:
    return text.lower() if text.lower() in (INSERTION, DELETION) else ""


def _chromosome_name(text: str) -> str:
    """A column with gaps comes out of pandas as 1.0, and PLINK writes 0 for "unknown"."""
    name = text.lower()
    if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d\d?)?", name):
        name = f"{float(name.replace(',', '.')):g}"
    return "" if name == "0" else name


def _other_allele(text: str) -> str:
    """A list of candidates, or PLINK's 0, does not say which the other allele is."""
    return "" if text == "0" or _SEVERAL_ALLELES.fullmatch(text.upper()) else text.upper()


def _alleles(cells: RoleCells) -> tuple[pd.Categorical, pd.Categorical]:
    effect = cells.labels("effect_allele", str.upper)
    if "other_allele" in cells or not ("ref" in cells or "alt" in cells):
        other = cells.labels("other_allele", _other_allele)
    else:
        other = cells.labels("ref", _other_allele)
        if "alt" in cells:
            other = choose(same_label(effect, other), cells.labels("alt", _other_allele), other)
    if "hm_other_allele" in cells:
        inferred = cells.labels("hm_other_allele", _other_allele)
        other = choose((other == "") & ~same_label(effect, inferred), inferred, other)
    return effect, other
