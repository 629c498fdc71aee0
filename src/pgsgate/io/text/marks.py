"""Whether a column of text holds certain characters at all, so that work on them can be skipped."""

import pyarrow as pa


def holds_any(text: pa.Array, marks: str) -> bool:
    """Searching the bytes is many times faster than looking at each cell.

    A mark of several bytes counts if any of them is there.
    """
    if not len(text):
        return False
    _, offsets, data = text.buffers()
    ends = memoryview(offsets).cast("B").cast("q" if text.type == pa.large_string() else "i")
    raw = bytes(memoryview(data or b"")[ends[text.offset] : ends[text.offset + len(text)]])
    return any(mark in raw for mark in marks.encode())
