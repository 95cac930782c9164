"""A Python 2 module whose grammar has been ported, and the edits that are proposed for it."""

import ast
import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from tfmigrate.findings import Code, Finding
from tfmigrate.project.splicing import Offsets, Splice


class Module:
    def __init__(self, path: PurePosixPath, text: str, tree: ast.Module) -> None:
        self.path = path
        self.tree = tree
        self.offsets = Offsets(text)
        self.nodes = list(ast.walk(tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.bound = Counter(filter(None, map(_bound_name, self.nodes)))
        self.constants = {
            target.id: node.value
            for node in self.nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name) and self.bound[target.id] == 1
        }
        self.edits: list[Splice] = []
        self.findings: list[Finding] = []

    def mentions_after(self, name: ast.Name) -> Iterator[ast.Name]:
        """The same name on the lines that follow, in order."""
        mentions = self._mentions[name.id]
        start = bisect.bisect(mentions, name.lineno, key=lambda mention: mention.lineno)
        return (mentions[index] for index in range(start, len(mentions)))

    @cached_property
    def _mentions(self) -> dict[str, list[ast.Name]]:
        found = defaultdict(list)
        names = (node for node in self.nodes if isinstance(node, ast.Name))
        for name in sorted(names, key=lambda name: (name.lineno, isinstance(name.ctx, ast.Store))):
            found[name.id].append(name)
        return found

    def builtin(self, node: ast.AST | None) -> str | None:
        """The name, if nothing in the module defines it."""
        return node.id if isinstance(node, ast.Name) and node.id not in self.bound else None

    def called_builtin(self, node: ast.AST | None) -> str | None:
        return self.builtin(node.func) if isinstance(node, ast.Call) else None

    def replace(self, node: ast.expr | ast.stmt, text: str) -> None:
        self.edits.append(self.offsets.replace(node, text))

    def report(self, code: Code, node: ast.expr | ast.stmt, message: str) -> None:
        self.findings.append(code.at(self.path, node.lineno, message))

    def quote(self, node: ast.expr | ast.stmt) -> str:
        text = " ".join(self.offsets.source(node).split())
        return f"`{text if len(text) <= 60 else text[:57] + '...'}`"


def method_name(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr
    return None


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    return None
