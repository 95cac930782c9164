"""Writes out the statements that one call of contrib stood for."""

import ast

from tfmigrate.analysis.modules import ancestors, contains, module_of, parent
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Call, Unsupported

_EVALUATED_ONCE = (ast.Expr, ast.Return, ast.Assign, ast.Call, ast.keyword, ast.Subscript)


class Expansion:
    def __init__(self, call: Call) -> None:
        self.call, self.statement = call, call.statement
        around = [x for x in ancestors(call.node) if contains(self.statement, x)]
        calls = (x for x in ast.walk(self.statement) if isinstance(x, ast.Call))
        is_first = all(contains(x, call.node) or contains(call.node, x) for x in calls)
        if not is_first or not all(isinstance(x, _EVALUATED_ONCE) for x in around):
            raise Unsupported(
                f"{call.name} stands inside an expression",
                "Give its result a name in a statement of its own, and convert again.",
            )
        self.lines: list[str] = []
        self._is_whole = parent(call.node) is self.statement
        self.target = assigned_name(self.statement) if self._is_whole else None
        self._taken = set(module_of(self.statement).identifiers)

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def assigned(self, name: str, value: str) -> str:
        """A new variable that holds `value`."""
        name = self.fresh(name)
        self.lines.append(f"{name} = {value}")
        return name

    def held(self, parameter: str, default: str = "None") -> str:
        """The argument, in a form that may be evaluated again."""
        node = self.call.arguments.get(parameter)
        if node is None or isinstance(node, ast.Name | ast.Attribute | ast.Constant):
            return self.call.get(parameter, default)
        code = texts.parenthesized(self.call.editor.code(node), texts.ARGUMENT)
        return self.assigned(parameter, code)

    def nested(self, header: str, *body: str) -> str:
        return self.call.editor.nested(header, *body)

    def write(self, sets_target: bool) -> None:
        """Put the lines before the statement, or in its place if nothing is left for it to do."""
        editor, code = self.call.editor, "\n".join(self.lines)
        is_bare = self._is_whole and isinstance(self.statement, ast.Expr)
        if is_bare or (sets_target and self.target):
            editor.defer(self.statement, lambda: editor.replace_statement(self.statement, code))
        else:
            editor.insert_before(self.statement, code)
