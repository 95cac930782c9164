"""Collects a rule's edits, so that it can still give up and leave the code whole."""

import ast
import re
from collections.abc import Callable

from tfmigrate.analysis.modules import FunctionNode, Scope, module_of
from tfmigrate.engine.context import Context


class Plan:
    """Edits that are made together or not at all, the innermost first."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._edits: dict[ast.AST, Callable[[], None]] = {}
        self._last: list[Callable[[], None]] = []
        self._names: set[tuple[Scope, str]] = set()

    def replace(self, node: ast.AST, text: str | Callable[[], str]) -> None:
        editor = self.context.editor(node)
        self._edits[node] = lambda: editor.replace(node, text() if callable(text) else text)

    def replace_statement(self, statement: ast.stmt, code: Callable[[], str]) -> None:
        """With no code, it is removed."""
        editor = self.context.editor(statement)
        self._edits[statement] = lambda: (
            editor.replace_statement(statement, code()) if code() else editor.remove(statement)
        )

    def move_before(self, statement: ast.stmt, part: ast.AST, code: Callable[[], str]) -> None:
        """Insert `code`, which is made of a `part` of the statement that another edit drops."""
        editor = self.context.editor(statement)
        self._edits[part] = lambda: editor.insert_before(statement, code(), False)

    def decorate(self, function: ast.FunctionDef, decorator: str) -> None:
        editor = self.context.editor(function)
        self._last.append(lambda: editor.insert_before(function, f"@{decorator}", False))

    def claims(self, scope: Scope, name: str) -> bool:
        """Whether another of these edits has taken this name for a variable. It is taken now."""
        taken = (scope, name) in self._names
        self._names.add((scope, name))
        return taken

    def remove(self, statement: ast.stmt) -> None:
        self._edits[statement] = lambda: self.context.editor(statement).remove(statement)

    def header(self, function: FunctionNode, name: str, parameters: str) -> None:
        """Give a function another name and other parameters. Their annotations go."""
        editor, module = self.context.editor(function), module_of(function)
        start = module.offset(function.lineno, function.col_offset)
        if isinstance(function, ast.Lambda):
            text, last = f"lambda {parameters}".rstrip(), None
        else:
            text, last = f"def {name}({parameters})", function.returns
        given = [x for x in ast.walk(function.args) if isinstance(x, ast.arg | ast.expr)]
        after = max((module.span(x)[1] for x in [*given, last] if x), default=start)
        colon = re.compile(r"(?:#[^\n]*|[^:#])*").match(module.text, after)
        assert colon is not None
        self._edits[function] = lambda: editor.replace_between(start, colon.end(), text)

    def include(self, other: "Plan") -> None:
        self._edits |= other._edits
        self._last += other._last

    def covers(self, node: ast.AST) -> bool:
        return node in self._edits

    def carry_out(self) -> None:
        for node in sorted(self._edits, key=lambda node: len(module_of(node).source(node))):
            self._edits[node]()
        for edit in self._last:
            edit()
