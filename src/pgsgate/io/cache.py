"""Where `fetch` keeps what it downloads, and where later commands look for it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from pgsgate.core.errors import InputError

if TYPE_CHECKING:  # It brings in numpy, and every writer of a file imports this module.
    from pgsgate.core.genome import Build

CHAIN_NAME = "GRCh37_to_GRCh38.chain.gz"
_CATALOG_ID = re.compile(r"PGS[0-9]{6}")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("PGSGATE_CACHE") or user_cache_path("pgsgate")).expanduser()


def chain_path() -> Path:
    return cache_folder() / "chains" / CHAIN_NAME


def cached_chain() -> Path | None:
    return chain_path() if chain_path().is_file() else None


def catalog_id(text: str) -> str | None:
    name = text.strip().upper()
    return name if _CATALOG_ID.fullmatch(name) else None


def score_path(score: str, build: Build | None) -> Path:
    """Under the Catalog's own name: harmonized to `build`, or as its author gave it."""
    return cache_folder() / "scores" / f"{score}{f'_hmPOS_{build}' if build else ''}.txt.gz"


def cached_score(text: str, build: Build | None) -> Path | None:
    """None unless `text` is a Catalog ID. What else was fetched never decides which is used."""
    score = catalog_id(text)
    if score is None:
        return None
    if score_path(score, build).is_file():
        return score_path(score, build)
    held = [b for b in ("GRCh37", "GRCh38") if score_path(score, b).is_file()]
    fetch = f"`pgsgate fetch {score}{f' --build {build}' if build else ''}`"
    raise InputError(
        f"{score} is neither a file nor in the cache{f' for {build}' if build else ''}.",
        remedy=f"Run {fetch}{f', or pass --build {held[0]}, which is there' if held else ''}.",
    )
