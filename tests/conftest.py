import sys

import pytest

from tests.workspace import SUPPORT_SOURCES, SmallEngine, Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def small_support(tmp_path, monkeypatch):
    """Stands in for the sources of keras_support, so that importing it needs no TensorFlow."""
    templates = Workspace(tmp_path / "templates").write(SUPPORT_SOURCES)
    monkeypatch.setattr("tfmigrate.analysis.catalog.support.sources", lambda: templates.root)
    return templates


@pytest.fixture
def small_engine(monkeypatch, small_support):
    engine = SmallEngine()
    monkeypatch.setitem(sys.modules, "tfmigrate.commands.convert.converter", engine)
    return engine
