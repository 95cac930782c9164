import pytest

from tests.parity import warm_starts


@pytest.fixture
def warm(monkeypatch):
    warm_starts.use(monkeypatch)
