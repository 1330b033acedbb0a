import pytest

from bootjack.data import stream


@pytest.fixture
def streamed(monkeypatch):
    """Stored data of over 1,000 rows are streamed, in pieces of at most 10,000."""
    monkeypatch.setattr(stream, "LONG_ROWS", 1000)
    monkeypatch.setattr(stream, "PIECE_CELLS", 30_000)
