import pytest

from tests.commands.verify import warm_starts


@pytest.fixture
def warm(monkeypatch):
    warm_starts.use(monkeypatch)
