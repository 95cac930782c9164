import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The test programs, beside a copy of keras_support."""
    made = tmp_path_factory.mktemp("programs")
    shutil.copytree(Path(__file__).parents[1] / "programs", made, dirs_exist_ok=True)
    add_support(made)
    return made
