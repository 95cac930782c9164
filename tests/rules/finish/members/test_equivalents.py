"""Members that have an equivalent give what they gave on TensorFlow 1.15.

`expected.json` is what `tests/rules/session/run_programs.py legacy SCRATCH NAME...` prints there.
"""

import json
from pathlib import Path

import pytest

from tests.harness.converting import converted
from tests.harness.processes import ROOT, add_support, assert_close, results

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())

pytestmark = pytest.mark.tensorflow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for file in HERE.glob("legacy/*.py"):
        conversion = converted(file.read_text())
        assert not conversion.errors
        (folder / file.name).write_text(conversion.text)
    add_support(folder)
    command = [ROOT / "tests/rules/session/run_programs.py", folder, folder / "files", *EXPECTED]
    return results(folder, command)[0]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_program_prints_what_it_did(run, name):
    assert not isinstance(run[name], str), run[name]
    assert_close(run[name], EXPECTED[name])
