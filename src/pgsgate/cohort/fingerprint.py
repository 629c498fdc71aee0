"""Digests of whole sets of IDs. They tell that two cohorts are the same, and name nobody."""

import hashlib
import weakref
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.cohort.sketch import Sketch

_SLICES = 8
_MOST_VOTES = 256  # from each slice
_FEWEST_VOTES = 8
# These two keep what a sketch says of any one person to a small fraction of a bit.
_PEOPLE_A_VOTE = 8
_FEWEST_PEOPLE = 200
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.int64)
_hashed: dict[int, np.ndarray] = {}  # by an index's identity, for as long as it lives


def id_hashes(ids: pd.Index) -> np.ndarray:
    """A random number for each ID, the same in every run. A biobank's take 0.1 s, so are kept."""
    if id(ids) not in _hashed:
        hashes = pd.util.hash_array(ids.to_numpy(object), categorize=False)
        hashes.flags.writeable = False
        _hashed[id(ids)] = hashes
        weakref.finalize(ids, _hashed.pop, id(ids), None)
    return _hashed[id(ids)]


def fingerprint(ids: Iterable[str]) -> str:
    """The same for the same people, in any order."""
    distinct = pd.Index(ids, dtype="str").unique()
    return subset_fingerprints(distinct, [np.ones(len(distinct), bool)])[0]


def subset_fingerprints(ids: pd.Index, subsets: Iterable[np.ndarray]) -> list[str]:
    """The `fingerprint` of each masked part of some unique IDs, for the price of one sort."""
    text = pa.chunked_array(pa.array(ids, pa.large_string())).combine_chunks()
    order = pc.sort_indices(text).to_numpy()
    in_order = text.take(order)
    return [_digest(in_order.filter(subset[order])) for subset in subsets]


def sketch(ids: pd.Index) -> tuple[str, ...]:
    """The `Sketch` of some unique IDs, as a digest to keep beside the others. Too few get none."""
    if len(ids) < _FEWEST_PEOPLE:
        return ()
    each = int(np.clip(len(ids) // (_PEOPLE_A_VOTE * _SLICES), _FEWEST_VOTES, _MOST_VOTES))
    hashed = id_hashes(ids)
    slices = (hashed % _SLICES).astype(np.intp)
    sizes, bins = np.bincount(slices, minlength=_SLICES)[:, None], slices * 256
    votes = []
    for _ in range(-(-each // 64)):
        hashed = pd.util.hash_array(hashed)
        # A tie goes to a bit of the whole set's, or unrelated sets would agree on their ties.
        casting = hashed.sum(keepdims=True)
        for byte, cast in zip(_bytes(hashed), _bytes(casting), strict=True):
            counts = np.bincount(bins + byte, minlength=_SLICES * 256).reshape(_SLICES, 256)
            votes.append(2 * (counts @ _BITS) + _BITS[cast] > sizes)
    packed = np.packbits(np.hstack(votes)[:, :each].T)
    return (str(Sketch(int(float(f"{len(ids):.2g}")), packed.tobytes())),)


def _bytes(words: np.ndarray) -> np.ndarray:
    return words.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8).T


def _digest(ids: pa.Array) -> str:
    as_one_list = pa.LargeListArray.from_arrays([0, len(ids)], ids)
    lines = pc.binary_join(as_one_list, pa.scalar("\n", pa.large_string()))[0]
    return hashlib.sha256(lines.as_buffer()).hexdigest()
