"""The cases that a definition finds in a table of a few lines."""

from pathlib import Path

import pgsgate

UNFILTERED = ["ethnic-grouping", "sex-mismatch", "aneuploidy"]


def saved(name, text):
    Path(name).write_text(text)
    return name


def outcomes(table, definition, **options):
    if "\n" in definition:
        definition = saved("own.toml", definition)
    options.setdefault("skip_filters", UNFILTERED)
    found = pgsgate.phenotype(saved("table.csv", table), definition, **options)
    return found.table["outcome"].to_dict()
