"""Each name that keras_support has had in a release is still there."""

import ast
from pathlib import Path

from tests.harness.processes import ROOT

RELEASED = Path(__file__).with_name("support_names.txt")


def names_in(source):
    """What a module defines or imports, and the methods of its classes."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{x.name}" for x in node.body if hasattr(x, "name"))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (x.id for x in ast.walk(target) if isinstance(x, ast.Name))
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in node.names)


def test_no_released_name_is_gone():
    gone = []
    for path, *released in map(str.split, RELEASED.read_text().splitlines()):
        present = set(names_in((ROOT / "templates/support" / path).read_text()))
        gone += [f"{path}: {name}" for name in released if name not in present]
    assert not gone
