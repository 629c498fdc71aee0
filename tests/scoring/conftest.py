import pytest

from pgsgate.core import arrays


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a model of a few dozen rows is cut up as a genome-wide one is."""
    monkeypatch.setattr(arrays, "BLOCK", 7)
