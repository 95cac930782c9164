"""Where a project opens sessions, which of them stay, and which may share a graph."""

import ast
import functools
import re
from collections.abc import Iterable

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modules import (
    FunctionNode,
    Module,
    function_of,
    module_of,
    parent,
    statement_of,
)
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.recursion import cached, reachable
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.estimator_side import EstimatorSide
from tfmigrate.analysis.sessions.values import Values
from tfmigrate.base.findings import TODO_GOES_ON

_LEFT = re.compile(r"\s*# TODO\(tfmigrate (TFM120\): tf\.|TFM\d+\): this session stays)")


def has_todo(opening: ast.Call) -> bool:
    """Whether an earlier run left it, perhaps because of an Estimator that is gone by now."""
    row, lines = statement_of(opening).lineno - 2, module_of(opening).lines
    while row > 0 and lines[row].lstrip().startswith(TODO_GOES_ON):
        row -= 1
    return row >= 0 and bool(_LEFT.match(lines[row]))


class Openings:
    def __init__(self, project: Project, values: Values, side: EstimatorSide) -> None:
        self.project, self._side = project, side
        tests = [call for call, _ in project.method_calls(*tf1_names.TEST_SESSIONS)]
        found = [*project.calls_of(*tf1_names.OPENERS), *filter(values.is_test_session, tests)]
        self.all = sorted(found, key=place)

    @functools.cached_property
    def converted(self) -> list[ast.Call]:
        return [each for each in self.all if each not in self.left]

    @functools.cached_property
    def left(self) -> dict[ast.Call, str]:
        """Those that stay, each with the reason."""
        roles = {each: self._side.role_of(each) for each in self.all}
        found = {each: f"it is opened inside {role}" for each, role in roles.items() if role}
        reasons = {each: self._reason(each) for each in self.all if each not in found}
        found |= {each: reason for each, reason in reasons.items() if reason}
        for first in filter(reasons.get, reasons):
            where = f"line {module_of(first).origin(first)} of {module_of(first).path}"
            for other in self.near(function_of(first)):
                found.setdefault(other, f"it may share a graph with one that stays ({where})")
        return found

    def _reason(self, opening: ast.Call) -> str:
        module = module_of(opening)
        if "set_session" in module.uses or "set_session" in module.attributes:
            return "Keras computes in it, through `set_session`, and Keras 3 has no session"
        return "it has a TODO" if has_todo(opening) else ""

    def near(self, function: ast.AST) -> list[ast.Call]:
        """The sessions that may run what `function` builds, or share a graph with such a one."""
        free = [each for each in self.all if not self._side.role_of(each)]
        circles = {each: self.circle([function_of(each)]) for each in free}
        joined = set(self.circle([function]))
        if all(map(joined.isdisjoint, circles.values())):  # It is not seen to be called.
            users = [x for x in free if module_of(function) in self._imports(x)]
            joined.update(map(function_of, users))
        while more := [x for x in circles.values() if x & joined and not x <= joined]:
            joined.update(*more)
        return [each for each in free if circles[each] & joined]

    def _imports(self, node: ast.AST) -> list[Module]:
        return self.project.imported_by(module_of(node))

    def circle(self, functions: Iterable[ast.AST]) -> set[ast.AST]:
        """These, all that lead to them or belong to their objects, and graphs built on import."""
        return set(reachable(functions, self._neighbours))

    @cached
    def _neighbours(self, function: ast.AST) -> set[ast.AST]:
        found: set[ast.AST] = set(map(function_of, self.project.callers(function)))
        if isinstance(function, FunctionNode):
            siblings = parent(function).body if is_method(function) else []
            found.update(
                x for x in [*siblings, function_of(function)] if isinstance(x, FunctionNode)
            )
        return found | {x.tree for x in self._imports(function) if x in self._built_on_import}

    @functools.cached_property
    def _built_on_import(self) -> set[Module]:
        stateful = filter(tf1_names.needs_model, self.project.called_names())
        owners = map(function_of, self.project.calls_of(*stateful))
        return {module_of(each) for each in owners if isinstance(each, ast.Module)}
