import numpy as np
import pandas as pd
import pytest

from pgsgate.io import spill


@pytest.mark.parametrize("room", [0, 1 << 16])
def test_only_a_column_that_is_blank_throughout_is_dropped_and_all_come_back(monkeypatch, room):
    monkeypatch.setattr(spill, "IN_MEMORY", room)
    nearly = np.append(np.full(999, np.nan), 0.25)
    columns = {"blank": np.full(1000, np.nan), "nearly": nearly, "line": np.arange(1000)}
    frame = pd.DataFrame(columns, copy=False)
    back = spill.Spill().put(frame, len(frame))
    pd.testing.assert_frame_equal(back, frame)
    assert [column.to_numpy().strides for _, column in back.items()] == [(0,), (8,), (8,)]
