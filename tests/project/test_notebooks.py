import json
from pathlib import PurePosixPath

import pytest

from tests.workspace import notebook
from tfmigrate.project.sources import parse_source

pytestmark = pytest.mark.usefixtures("small_engine")

CELLS = [
    "%matplotlib inline\nimport tensorflow\n!pip list \\\n  --local",
    "from __future__ import division\nx = {0}  # é\n",
    "%%time\nfor a in b:\n    !echo $a\nfiles = !ls\ny = ({0}\n% 2)",
    "%%bash\necho ${{x}}",
    "",
    "%time fit({0})\nfit?\nls -l\nls = '''\n!not a magic {0}\n'''",
]


def _cells(content):
    return ["".join(cell["source"]) for cell in json.loads(content)["cells"][1:]]


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "ensure_ascii": True}, {"indent": None}])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_changed_code_changes(workspace, layout, newline):
    def saved(word):
        return notebook(*(cell.format(word) for cell in CELLS), **layout).replace("\n", newline)

    workspace.write({"a.ipynb": saved("OLD")}).convert()
    assert (workspace / "a.ipynb").read_bytes() == saved("NEW").encode()


def test_a_source_saved_as_one_text_stays_one(workspace):
    saved = '{"cells": [{"source": "a = 1\\nOLD", "cell_type": "code"}], "nbformat": 4}'
    workspace.write({"a.ipynb": saved}).convert()
    assert (workspace / "a.ipynb").read_text() == saved.replace("OLD", "NEW")


def test_a_block_that_grew_over_cells_goes_into_the_first():
    source = parse_source(PurePosixPath("a.ipynb"), notebook("a = 1", "b = 2", "c = 3").encode())
    _, first, marker, second, *rest = source.text.splitlines(keepends=True)
    edited = f"import k\nwith k:\n    {first}    {marker}    {second}{''.join(rest)}"
    assert _cells(source.encode(edited)) == ["import k\nwith k:\n    a = 1\n    b = 2", "", "c = 3"]


def test_a_line_magic_over_a_statement_that_grew_becomes_a_comment():
    source = parse_source(PurePosixPath("a.ipynb"), notebook("%time fit(1)").encode())
    edited = source.text.replace("fit(1)", "fit(\n    1,\n)")
    assert _cells(source.encode(edited)) == ["# %time\nfit(\n    1,\n)"]


def test_python2_cells_are_ported_across_the_notebook(workspace):
    cells = ["import tensorflow\nn = 7", "print n / 2", "%ls\nfor i in xrange(n): pass"]
    workspace.write({"a.ipynb": notebook(*cells)}).convert()
    expected = [cells[0], "print(n // 2)", "%ls\nfor i in range(n): pass"]
    assert _cells((workspace / "a.ipynb").read_bytes()) == expected


def test_findings_name_the_cell_and_the_line_of_the_file(workspace):
    cells = ["%tensorflow_version 1.x\nimport tensorflow", "a = = OLD", "b = 1\nOLD, MANUAL"]
    written = "%%writefile a.py\nimport tensorflow as tf\n"
    saved = notebook(*cells, written + "OLD", written)
    report = workspace.write({"a.ipynb": saved}).convert(status=1).stdout
    line = saved[: saved.index("MANUAL")].count("\n") + 1
    assert f"a.ipynb:{line} (cell 4): TFM001" in report
    for expected in ["(cell 2): TFM021", "(cell 3): TFM001", "(cell 5): TFM020"]:
        assert expected in report
    assert "(cell 6)" not in report
    assert _cells((workspace / "a.ipynb").read_bytes())[1:3] == ["a = = OLD", "b = 1\nNEW, MANUAL"]


def test_another_language_is_left_alone(workspace):
    saved = notebook("OLD", kernelspec={"language": "R"})
    workspace.write({"a.ipynb": saved}).convert("--check")


@pytest.mark.parametrize(
    "saved",
    ["", "{\n,", "[]", '{"worksheets": []}', '{"cells": [{"cell_type": "code"}]}', "[" * 100_000],
    ids=range(6),
)
def test_a_broken_notebook_is_named(workspace, saved):
    assert "a.ipynb:" in workspace.write({"a.ipynb": saved}).convert(status=1).stdout


def test_a_python2_kernel_alone_gives_findings_but_no_rewrite(workspace):
    cells = ["import tensorflow", "x = a / b", "y = map(f, x)"]
    workspace.write({"a.ipynb": notebook(*cells, language_info={"version": "2.7.13"})})
    report = workspace.convert("--check").stdout
    assert all(part in report for part in ["TFM021", "(cell 3): TFM011", "(cell 4): TFM012"])


@pytest.mark.parametrize("magic", ["%timeit", "%timeit -n 3 -q", "%prun -s time", "a, b = %time"])
def test_code_under_a_line_magic_converts(workspace, small_engine, magic):
    workspace.write({"a.ipynb": notebook(f"{magic} f(OLD)")}).convert()
    assert (workspace / "a.ipynb").read_text() == notebook(f"{magic} f(NEW)")
