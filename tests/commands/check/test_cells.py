"""Faults in a script that a notebook writes."""

import json

import pytest

from tests.workspace import notebook

SCRIPT = "import tensorflow as tf\nfor name in {'a', 'b'}:COMMENT\n    tf.Variable(0, name=name)\n"


def _findings(workspace, cell):
    before = workspace.write({"a.ipynb": notebook("x = 1", cell)}).snapshot()
    result = workspace.run("check", workspace.root, "--faults-only", "--fix", "--format", "json")
    assert workspace.snapshot() == before
    return json.loads(result.stdout)["findings"]


def test_a_fault_is_reported_at_its_cell(workspace):
    (found,) = _findings(workspace, "%%writefile train.py\n" + SCRIPT.replace("COMMENT", ""))
    assert (found["code"], found["cell"]) == ("TFM901", 3)
    assert found["message"].startswith("At line 2 under the magic: This makes variables")


@pytest.mark.parametrize(
    "cell",
    [
        "%%writefile train.py\n" + SCRIPT.replace("COMMENT", "  # tfmigrate: ignore[TFM901]"),
        "%%bash\ncat > train.py <<'END' &\n" + SCRIPT.replace("COMMENT", "") + "END\n",
    ],
    ids=["silenced", "no_python"],
)
def test_cells_with_nothing_to_report(workspace, cell):
    assert not _findings(workspace, cell)
