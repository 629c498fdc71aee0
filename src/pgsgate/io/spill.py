"""Move arrays to a temporary file, so that memory need not grow with the number of models."""

import io
import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

import numpy as np

from pgsgate.core.errors import InputError

T = TypeVar("T")

IN_MEMORY = 256 << 20  # bytes that are held before any are moved
_SEGMENT = 1 << 30  # bytes mapped at once, since each map holds a file descriptor
_ALIGNMENT = 64
_SHORT = 2000  # rows


class _Pickler(pickle.Pickler):
    """Four of a weight table's columns are mostly blank, and would be half of its bytes."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and is_blank(value):
            return np.broadcast_to, (np.nan, value.shape)
        return NotImplemented


def is_blank(values: np.ndarray) -> bool:
    if values.dtype != np.float64 or not values.size:
        return False
    return bool(np.isnan(values.flat[0]) and (not any(values.strides) or np.isnan(values).all()))


class Spill:
    """What is moved is used as before, and is read back by the system when it is touched.

    The file has no name, so nobody else can open it, and it goes when the last array does.
    """

    def __init__(self, *, needed: bool = True) -> None:
        self._needed, self._room, self._lock = needed, IN_MEMORY, threading.Lock()
        self._short_room = IN_MEMORY // 256  # rows
        self._maps: list[mmap.mmap] = []
        self._file: IO[bytes]
        self._filled = 0

    def put(self, value: T, rows: int) -> T:
        """A value equal to `value`, whose arrays may be in the file, and must not be written to.

        `rows` is their length. Short ones take longer to move than they did to make.
        """
        if not self._needed or self._keeps_short(rows):
            return value
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(shell := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(value)
        arrays = [buffer.raw() for buffer in buffers]
        with self._lock:
            if (size := sum(array.nbytes for array in arrays)) <= self._room:
                self._room -= size
            else:
                arrays = [self._written(array) for array in arrays]
        return pickle.loads(shell.getvalue(), buffers=arrays)

    def _keeps_short(self, rows: int) -> bool:
        with self._lock:
            if keeps := rows < min(_SHORT, self._short_room):
                self._short_room -= rows
            return keeps

    def each(self, values: Iterable[T]) -> Iterator[T]:
        """With a `release` after each of `values` is used."""
        for value in values:
            yield value
            self.release()

    def release(self) -> None:
        """Give back the memory that reading the file took."""
        for mapped in self._maps:
            mapped.madvise(mmap.MADV_DONTNEED)

    def _written(self, array: memoryview) -> memoryview:
        try:
            if not self._maps or self._filled + array.nbytes > len(self._maps[-1]):
                self._file, self._filled = tempfile.TemporaryFile(), 0  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                size = self._file.truncate(max(_SEGMENT, array.nbytes))
                self._maps.append(mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ))
            # Not through the map, where a full disk would kill the process.
            start = self._file.seek(self._filled)
            self._file.write(array)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"The models' rows cannot be set aside in a temporary file: {error.strerror}.",
                remedy="Set TMPDIR to a folder with 200 bytes free for each weight row.",
                file=tempfile.gettempdir(),
            ) from error
        self._filled += -(-array.nbytes // _ALIGNMENT) * _ALIGNMENT
        return memoryview(self._maps[-1])[start : start + array.nbytes]
