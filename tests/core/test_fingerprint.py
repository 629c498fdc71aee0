import hashlib

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pgsgate.core.fingerprint import fingerprint, subset_fingerprints


def naive(ids):
    return hashlib.sha256("\n".join(sorted(set(ids))).encode()).hexdigest()


@given(st.dictionaries(st.text("01aZé-", min_size=1), st.booleans()))
def test_a_fingerprint_is_the_digest_of_the_sorted_ids(chosen):
    ids = list(chosen)
    assert fingerprint(ids + ids[::-1]) == naive(ids)
    mask = np.array(list(chosen.values()), bool)
    part = subset_fingerprints(pd.Index(ids, dtype="str"), [mask])
    assert part == [naive(filter(chosen.get, ids))]
