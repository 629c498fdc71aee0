"""The variants that were found for many models, to be searched again for each one's own."""

from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.genotypes.reader import Wanted, in_one_piece, site_keys
from pgsgate.validators.keys import KeyIndex, distinct


class VariantIndex:
    """A search takes time for what it seeks, however many variants there are."""

    def __init__(self, variants: pd.DataFrame) -> None:
        self._variants = in_one_piece(variants)
        self._sites = KeyIndex(site_keys(variants["chrom"], variants["position"]))

    def find(self, wanted: Wanted) -> pd.DataFrame:
        """What the genotypes would give for `wanted`, with the rows' numbers as its index."""
        _, rows = self._sites.pairs(wanted.sites)
        if len(wanted.ids):
            names, by_name = self._ids
            rows = np.append(rows, by_name.pairs(names.get_indexer(wanted.ids.astype(object)))[1])
        return self._variants.take(distinct(rows))

    @cached_property
    def _ids(self) -> tuple[pd.Index, KeyIndex]:
        codes, found = pd.factorize(self._variants["id"])
        names = found.astype(object)
        names.get_indexer(names[:1])  # builds its hash table before threads share it
        return names, KeyIndex(codes)
