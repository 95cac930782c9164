"""A quick read is a guess about each file, which must never show in what is read or found."""

from pathlib import PurePosixPath

import pytest

from tests.workspace import notebook
from tfmigrate.base.processes import ALONE, Workers
from tfmigrate.commands.check import quick_read
from tfmigrate.commands.check.survey import survey
from tfmigrate.project import syntax
from tfmigrate.project.loading import load_project
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings

NAMES = "NAMES = {'a', 'b'}\n"
LOOP = "import tensorflow as tf\nfor name in names.NAMES:\n    tf.Variable(0, name=name)\n"
LONG = "# Enough text to be worth several processes.\n" * 3000
PROJECTS = {
    "plain": {"train.py": f"import names\n{LOOP}"},
    "import_after_a_statement": {"train.py": f"x = 1; import names\n{LOOP}"},
    "import_in_a_text": {"train.py": f"'''\nimport broken\n'''\nimport names\n{LOOP}"},
    "python2_grammar": {"train.py": f"import names\n{LOOP}x = 0777\n"},
    "python2_names": {"train.py": f"import names\n{LOOP}x = unichr(1)\n"},
    "python2_sibling": {
        "train.py": f"import names, asking\n{LOOP}print 'a'\n",
        "asking.py": "n = input('x')\n",
    },
    "imports_an_unreadable_file": {"train.py": f"import names, broken\n{LOOP}"},
    "notebook": {"train.ipynb": notebook("import names", LOOP)},
}


def _contents(project):
    sources = [(x.path, x.text, x.imports, x.ported) for x in project.sources.values()]
    return sources, project.unreadable, project.findings


@pytest.mark.parametrize("workers", [ALONE, Workers(2)], ids=["alone", "shared"])
@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_the_project_is_that_of_a_full_reading(workspace, files, workers):
    others = {"names.py": NAMES + LONG, "broken.py": "set(x\n", "apart/bad.py": "x = = 1\n"}
    target = Target(workspace.write(others | files).root)
    project, faults = survey(target, Settings(), workers)
    assert _contents(project) == _contents(load_project(target, Settings()))
    assert {str(path) for path in project.unreadable} == {"broken.py", "apart/bad.py"}
    assert [(x.finding.path.stem, x.finding.code) for x in faults] == [("train", "TFM901")]


def test_each_file_is_parsed_once(workspace, monkeypatch):
    files = PROJECTS["plain"] | {"names.py": NAMES, "other.py": "x = 1\n"}
    parsed, parse = [], syntax.parse
    monkeypatch.setattr(syntax, "parse", lambda text: parsed.append(text) or parse(text))
    survey(Target(workspace.write(files).root), Settings(), ALONE)
    assert sorted(parsed) == sorted(files.values())


def test_usual_imports_are_guessed_rightly(workspace):
    text = (
        '"""Use:\n\nimport example\n"""\nimport a.b as c, d  # import e\nfrom .. import f\n'
        "from .g import (\n    h as i,  # (j, k)\n    l,\n)\nif x:\n    from m import n, \\\n  o\n"
        "from p \\\n  import *\n"
    )
    path = PurePosixPath("top/sub/file.py")
    source = quick_read.quick_read(workspace.write({path: text}).root, path)
    assert source.imports == {
        "a.b",
        "d",
        "top.f",
        "top.sub.g.h",
        "top.sub.g.l",
        "m.n",
        "m.o",
        "p.*",
    }
    assert quick_read.confirm(path, text, source.imports)
