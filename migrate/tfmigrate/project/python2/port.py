"""A Python 2 module whose grammar has been ported, and the edits that are proposed for it."""

import ast
import bisect
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, bindings_of
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.analysis.recursion import grouped
from tfmigrate.base.findings import Code, Finding
from tfmigrate.project import SUPPORT_PACKAGE
from tfmigrate.project.splicing import Splice, splice


class Port(Module):
    def __init__(self, path: PurePosixPath, text: str, tree: ast.Module | None = None) -> None:
        super().__init__(path, text, tree=tree)
        self.edits: list[Splice] = []
        self.findings: list[Finding] = []
        self.helpers: set[str] = set()  # Those of keras_support.python2 that the edits use.

    @cached_property
    def own_methods(self) -> set[str]:
        return {function.name for function in self.all(ast.FunctionDef)}

    def mentions_after(self, name: ast.Name) -> Iterator[ast.Name]:
        """The same name on the lines that follow, in order."""
        mentions = self._mentions[name.id]
        start = bisect.bisect(mentions, name.lineno, key=lambda mention: mention.lineno)
        return (mentions[index] for index in range(start, len(mentions)))

    @cached_property
    def _mentions(self) -> dict[str, list[ast.Name]]:
        names = sorted(self.all(ast.Name), key=lambda x: (x.lineno, is_store(x)))
        return grouped(names, lambda name: name.id)

    def replace(self, node: ast.AST, text: str) -> None:
        self.edits.append(Splice(*self.span(node), text))

    def wrap(self, node: ast.expr, function: str) -> None:
        start, end = self.span(node)
        self.edits += [Splice(start, start, f"{function}("), Splice(end, end, ")")]

    def helper(self, name: str) -> str:
        self.helpers.add(name)
        return name

    def edited(self) -> str:
        """The text after the edits, with the import of their helpers."""
        if not self.helpers:
            return splice(self.text, self.edits)
        line = f"from {SUPPORT_PACKAGE}.python2 import {', '.join(sorted(self.helpers))}\n"
        first_edit, header = min(edit.start for edit in self.edits), None
        for statement in self.tree.body:
            ends = self.line_starts[statement.end_lineno or statement.lineno]
            if ends > first_edit or isinstance(statement, ast.FunctionDef | ast.ClassDef):
                break
            is_docstring = header is None and ast.get_docstring(self.tree) is not None
            if is_docstring or isinstance(statement, ast.Import | ast.ImportFrom):
                header = ends
        at = header or self.line_starts[self.row(self.span(self.tree.body[0])[0])]
        return splice(self.text, [Splice(at, at, f"\n{line}" if header else line), *self.edits])

    def report(self, code: Code, node: ast.expr | ast.stmt, message: str) -> None:
        self.findings.append(code.at(self.path, node.lineno, message))


def builtin(node: ast.AST | None) -> str | None:
    """The name, if the module gives it no meaning of its own there."""
    return node.id if isinstance(node, ast.Name) and not bindings_of(node) else None


def called_builtin(node: ast.AST | None) -> str | None:
    return builtin(node.func) if isinstance(node, ast.Call) else None
