"""An index that has advanced through edits knows what a fresh one does."""

import ast
from pathlib import PurePosixPath

import pytest

from tfmigrate.analysis.indexing import children, depth_first, walk
from tfmigrate.analysis.modules import Module, module_of, parent, scope_of
from tfmigrate.analysis.project import Project, place
from tfmigrate.project.text import line_origins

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
    after = known(project.advance({path: Module(path, text, before=project.modules[path])}))
    assert after == known(indexed({**FILES, "common.py": text})) != before


CALLER = """\
from callee import apply
def first(): pass
def second(): pass
chosen = first
def run():
    apply(chosen, second)
"""
CALLEE = "def apply(one, other):\n    one()\n    other()\n"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("callee.py", "(one, other)", "(other, one)"),
        ("caller.py", "(chosen, second)", "(second, chosen)"),
        ("caller.py", "chosen = first", "chosen = second"),
        ("caller.py", "chosen = first", "from callee import apply as chosen"),
        ("caller.py", "chosen = first", "import os as chosen"),
    ],
)
def test_a_call_passes_what_it_now_would(name, old, new):
    files, path = {"callee.py": CALLEE, "caller.py": CALLER}, PurePosixPath(name)
    project, text = indexed(files), files[name].replace(old, new)
    before = known(project)
    after = known(project.advance({path: Module(path, text, before=project.modules[path])}))
    assert after == known(indexed({**files, name: text})) != before


def test_a_second_index_of_the_same_trees_starts_afresh():
    whole, path = indexed(FILES), PurePosixPath("main.py")
    before = known(whole)
    alone = known(Project({path: whole.modules[path]}))
    assert alone == known(indexed({"main.py": FILES["main.py"]}))
    assert alone != before[: len(alone)]


def test_walks_find_what_those_of_python_do():
    def telling(nodes):
        shared = ast.expr_context | ast.operator | ast.boolop | ast.unaryop | ast.cmpop
        return [node for node in nodes if not isinstance(node, shared)]

    more = "\ndef f(*, a):\n    match {**a, 1: -a}:\n        case {1: [*c], **d} | None: pass\n"
    module = Module(PurePosixPath("a.py"), SCRIPT + more)
    assert walk(module.tree) == telling(ast.walk(module.tree))
    assert list(depth_first(module.tree)) == module.nodes
    assert all(children(x) == telling(ast.iter_child_nodes(x)) for x in module.nodes)


def described(module):
    """All that the index holds, with numbers for nodes."""
    number = {node: index for index, node in enumerate(module.nodes)}
    nodes = [(number.get(parent(x)), number[scope_of(x).node]) for x in module.nodes]
    scopes = [
        (
            scope.parent and number[scope.parent.node],
            [(name, [number[x] for x in bound]) for name, bound in scope.bindings.items()],
            {name: number[owner.node] for name, owner in scope.outer_names.items()},
        )
        for scope in module.scopes.values()
    ]
    assert all(module_of(node) is module for node in module.nodes)
    return ast.dump(module.tree, include_attributes=True), nodes, scopes


def edited(module, text):
    """The next `Module`, with the last one freed as the pipeline frees it."""
    origins = [1 + row for row in line_origins(module.lines, text.split("\n"))]
    after = Module(module.path, text, origins, before=module)
    module.discard()
    return after


SCRIPT = """\
import os
count = 0
@decorated(lambda x: x)
def first(a, b=[n for n in os.sep]):
    global count
    count += 1
    total = f"{a!r:>{b}} \u00e9"  # A comment.
    def inner():
        nonlocal total
        total = [(last := n) for n in a]
    return (total,
            inner)
class Second:
    size = 1; other = 2
    def method(self):
        try:
            with open(self) as file:
                data = file.read()
        except OSError as error:
            data = "\u00e9"
        if data:
            head = 1
        elif self:
            head = 2
        match data:
            case [head, *rest]:
                print(rest)
if count: print(count)
print(first)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import os\n", ""),
        ("import os\n", "import sys\n\nimport os\n"),
        ("def first(a,", "def first(\n    c, a,"),
        ("    global count\n", ""),
        ("class Second:", "def second():"),
        ("try:\n", "try:\n            before = 1\n"),
        ("if data:", "if not data:"),
        ("match data:", "match self:"),
        ("print(rest)\n", "print(rest)\n                print(head)\n"),
        ("print(count)\n", "print(count)\nelse:\n    count = 2\n"),
        ("class Second", "@decorated\nclass Second"),
        ("print(first)\n", "text = '''\nprint(first)\n'''\n"),
        ("print(first)\n", "both = [\nprint(first)\n]\n"),
    ],
)
def test_a_file_that_is_parsed_again_is_indexed_like_a_fresh_one(old, new):
    path, text = PurePosixPath("a.py"), SCRIPT.replace(old, new)
    assert text != SCRIPT
    assert described(edited(Module(path, SCRIPT), text)) == described(Module(path, text))


def test_statements_that_did_not_change_are_not_parsed_again():
    module = Module(PurePosixPath("a.py"), SCRIPT)
    definition, result = module.tree.body[3], module.tree.body[2].body[-1]
    after = edited(module, SCRIPT.replace("count += 1", "count += 1\n    count *= 2"))
    assert after.tree.body[3] is definition
    assert after.tree.body[2].body[-1] is result


def test_an_edit_that_breaks_the_syntax_is_noticed():
    with pytest.raises(SyntaxError):
        edited(Module(PurePosixPath("a.py"), SCRIPT), SCRIPT.replace("class Second:\n", "if\n"))
