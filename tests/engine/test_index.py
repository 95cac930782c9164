"""An index that has advanced through edits knows what a fresh one does."""

import ast
from pathlib import PurePosixPath

import pytest

from tfmigrate.analysis.modules import Module, bindings_of
from tfmigrate.analysis.project import Project, place

FILES = {
    "common.py": "import tensorflow as tf\nlayers = tf.layers\ndef build(): pass\nmake = build\n",
    "middle.py": "from common import layers, make\n",
    "starred.py": "from common import *\nlayers.dense(make())\nlate()\n",
    "main.py": "import middle\nmiddle.layers.dense(middle.make())\n",
}


def indexed(files):
    paths = sorted(map(PurePosixPath, files))
    return Project({path: Module(path, files[str(path)]) for path in paths})


def known(project):
    calls = [call for module in project.modules.values() for call in module.all(ast.Call)]
    return [(project.called(x), [place(f.node) for f in project.functions(x.func)]) for x in calls]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def build", "\n\ndef build"),
        ("tf.layers", "tf.keras.layers"),
        ("layers = tf.layers\n", ""),
        ("make = build", "make = lambda: 1"),
        ("make = build", "make = build\ndef late(): pass"),
    ],
)
def test_other_files_see_an_edit(old, new):
    project, path = indexed(FILES), PurePosixPath("common.py")
    before, text = known(project), FILES["common.py"].replace(old, new)
    edited = Module(path, text, scope=project.modules[path].yield_scope())
    after = known(project.advance({path: edited}))
    assert after == known(indexed({**FILES, "common.py": text})) != before


def test_a_module_still_answers_after_yielding_its_scope():
    module = Module(PurePosixPath("a.py"), "x = 1\ndef f():\n    global x\n    return x\nx\n")
    Module(module.path, "y = 2\n", scope=module.yield_scope())
    assert [bindings_of(use) for use in module.uses["x"]] == [module.tree.body[0].targets] * 2
