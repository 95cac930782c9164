import ast
import textwrap
from pathlib import PurePosixPath

import pytest

from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable, recursive


def _asked(code):
    """The project, and the argument of its call of `ask`."""
    path = PurePosixPath("a.py")
    project = Project({path: Module(path, textwrap.dedent(code))})
    (call,) = (x for x in project.all(ast.Call) if getattr(x.func, "id", "") == "ask")
    return project, call.args[0]


def _written(nodes):
    return sorted(map(ast.unparse, nodes))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a = 1\na = 2\nask(a)", "2"),
        ("a = 1 if c else (2 or 3)\nask(a)", "1 2 3"),
        ("a, (b, c) = pair = 1, (2, 3)\nask(c)", "3"),
        ("def f(x): return x\nf(1)\nask(f(2))", "2"),
        ("def f(x=1): ask(x)\nf(2)", "2"),
        ("def f(x=1): ask(x)\nf(2)\nf()", "1 2"),
        ("import functools\ndef f(x=1): ask(x)\nfunctools.partial(f, x=2)()", "2"),
        ("d = {'a': 1, 'b': 2}\nd['c'] = 3\nask(d['b'])", "2"),
        ("d = dict(a=1, b=2)\nask(d.get('a'))", "1"),
        ("for k in {'a': 1}: ask(k)", "k"),
        ("xs = []\nxs.append(1)\nfor i, x in enumerate(xs): ask(x)", "1"),
        ("def g(): yield 1\nask(next(g()))", "1"),
        ("a, *b = 1, 2, 3\nask(b)", "b"),
        ("ask(unknown[0])", "unknown[0]"),
        ("def f(x): return f(x) if x else 1\nask(f(0))", "1"),
        (
            """
            class A:
                def __init__(self): self.size = 1
                @property
                def rows(self): return self.size
            class B:
                def __init__(self): self.size = 2
            ask(A().rows)
            """,
            "1",
        ),
    ],
)
def test_where_a_value_is_made(code, expected):
    project, node = _asked(code)
    assert _written(project.values_of(node)) == expected.split()


def test_a_part_of_a_loop_item_leads_to_what_is_iterated():
    project, node = _asked("for x, y in batches():\n    z = x['ids']\n    ask(z)")
    assert _written(project.iterables_behind(node)) == ["batches()"]


def test_origins_end_at_the_whole_with_what_is_taken_out_of_it():
    project, node = _asked("a = load()\nb = sess.run(a.copy())[:5]\nask(b[0])")
    ((whole, _, steps),) = origins(project, node)
    assert _written([whole, *steps]) == ["0", "load()"]


def test_ingredients_take_attributes_of_one_name_for_the_same():
    project, node = _asked("one.items = first\ntwo.items.append(second)\nask(three.items)")
    assert _written(project.ingredients(node)) == ["first", "second"]
    assert project.sources(node) == []


def test_walks_and_questions_end_in_a_circle():
    class Ring:
        @recursive(0)
        def length(self, place):
            return 1 + self.length((place + 1) % 3)

    assert Ring().length(0) == 3
    assert reachable([1], lambda place: [(place + 1) % 3]) == [1, 2, 0]
