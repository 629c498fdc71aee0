"""Small weight files for tests. Cells are written with spaces between them, and `_` for none."""

from pathlib import Path

import pgsgate

COLUMNS = "chr_name chr_position effect_allele other_allele effect_weight"
SOUND = ["1 1000 A G 0.1", "2 2000 C T -0.2", "3 3000 G T 0.3"]
EXPECTED = [(1, 1000, "A", "G", 0.1), (2, 2000, "C", "T", -0.2), (3, 3000, "G", "T", 0.3)]


def write(rows=SOUND, columns=COLUMNS, *, name="w.txt", **header):
    """The header is one line, plus one for each further key: the rows then start on line 3."""
    lines = [f"#{key}={value}" for key, value in ({"genome_build": "GRCh37"} | header).items()]
    for row in filter(None, [columns, *rows]):
        lines.append("\t".join("" if cell == "_" else cell for cell in row.split(" ")))
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Path(name)


def faults(path, **options):
    return [(f.code, f.line, f.column) for f in pgsgate.check(path, **options).faults]


def codes(path, **options):
    return {code for code, _, _ in faults(path, **options)}


def records(table, columns="chrom position effect_allele other_allele weight"):
    return list(table.rows[columns.split()].itertuples(index=False, name=None))
