"""Chooses the sessions that need no model. Those that may run together go or stay together."""

import ast
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modules import (
    FunctionNode,
    function_of,
    module_of,
    parameters,
    parent,
)
from tfmigrate.analysis.node_forms import is_store, method_name
from tfmigrate.analysis.project import place
from tfmigrate.analysis.recursion import cached, reachable
from tfmigrate.analysis.sessions.program import Program
from tfmigrate.rules.session.weightless.drivers import Driver
from tfmigrate.rules.session.weightless.plain_code import Obstacle, PlainCode

_PREPARING = ("setUp", "setUpClass", "setup_method")


class Choice:
    def __init__(self, program: Program, writable: Iterable[object]) -> None:
        self.program, self.project, self._writable = program, program.project, set(writable)
        self._code = PlainCode(program)
        self.obstacles: dict[ast.AST, Obstacle] = {}  # By the function that opens the session.
        self._units: dict[ast.AST, list[ast.AST]] = {}  # The drivers that each may run.
        calls = self.project.method_calls("run", "eval", "evaluate")
        runs = [x for x, _ in calls if module_of(x) in program.modules and program.is_run(x)]
        self._running = set(map(function_of, [*runs, *program.sessions.all]))
        tests = [each for each in runs if method_name(each) == "evaluate"]
        for root in dict.fromkeys(map(function_of, [*program.openings, *tests])):
            try:
                self._units[root] = self._unit(root)
            except Obstacle as obstacle:
                self.obstacles[root] = obstacle
        while self._units and self._drop_entangled():
            pass

    @property
    def drivers(self) -> list[Driver]:
        found = dict.fromkeys(each for unit in self._units.values() for each in unit)
        return list(map(self._driver, found))

    @property
    def code(self) -> Iterator[ast.AST]:
        """All that they may run."""
        return self.project.code_reached(each for unit in self._units.values() for each in unit)

    @cached
    def _driver(self, function: ast.AST) -> Driver:
        return Driver(self.program, function)

    def _unit(self, root: ast.AST) -> list[ast.AST]:
        self._code.check([root])
        starts = reachable([root], self._givers)
        roots = [*starts, *(x for each in starts for x in self._preparations(each))]
        self._code.check(roots)
        roots += map(function_of, self._driver(root).session_uses)
        self._code.check(roots)
        reached = self.project.reach(roots)
        unit = sorted(reached & (self.program.drivers | self._running), key=place)
        drivers = list(map(self._driver, unit))
        known = [use for each in drivers for use in each.session_uses]
        for function, driver in zip(unit, drivers, strict=True):
            if module_of(function).path not in self._writable:
                raise Obstacle(function, "part of it is in a file that is not converted")
            driver.check_sessions(known)
        self._check_closed(starts, reached)
        for start in (each for each in starts if not self._givers(each)):
            given = parameters(start)[is_method(start) :] if isinstance(start, FunctionNode) else []
            if given and any(each.initializes for each in drivers):
                raise Obstacle(start, "it may initialize the weights of what it is given")
        return unit

    def _givers(self, function: ast.AST) -> list[ast.AST]:
        """The functions that call it, if it takes tensors."""
        takes = any(map(self.program.values.is_graph_piece, _parameters_of(function)))
        return [function_of(each) for each in self.project.callers(function) if takes]

    def _preparations(self, root: ast.AST) -> list[ast.AST]:
        """What a test runner calls before a test."""
        classes = self.project.lineage(parent(root)) if is_method(root) else []
        members = (member for each in classes for member in each.body)
        return [x for x in members if isinstance(x, ast.FunctionDef) and x.name in _PREPARING]

    def _check_closed(self, starts: list[ast.AST], reached: set[ast.AST]) -> None:
        """No tensor may come from code that was not checked."""
        code = self.project.code_reached(reached)
        reads = (x for x in code if isinstance(x, ast.Name | ast.Attribute) and not is_store(x))
        for node in (*(x for each in starts for x in _parameters_of(each)), *reads):
            for source in self.project.ingredients(node):
                owner = parent(parent(source)) if isinstance(source, ast.arg) else None
                inside = (owner or function_of(source)) in reached
                if not inside and self.program.values.is_graph_piece(source):
                    raise Obstacle(node, "it uses a tensor that was built elsewhere")

    def _drop_entangled(self) -> bool:
        """Code that also serves a model may be traced, where nothing is computed at once."""
        project = self.project
        chosen = {each for unit in self._units.values() for each in unit}
        others = self._running - chosen | self.obstacles.keys()
        callers = reachable(others, lambda x: map(function_of, project.callers(x)))
        traced = project.reach(callers)
        traced |= {x.tree for each in others for x in project.imported_by(module_of(each))}
        # A run whose session is not seen is converted only as long as its file has some session.
        opened = set(map(function_of, self.program.sessions.all))
        if orphans := others - opened:
            orphans -= project.reach(
                reachable(opened, lambda x: map(function_of, project.callers(x)))
            )
        near = {module for each in orphans for module in project.imported_by(module_of(each))}
        lost = [
            root
            for root, unit in self._units.items()
            if module_of(root) in near or not traced.isdisjoint(unit)
        ]
        for root in lost:
            del self._units[root]
            self.obstacles[root] = Obstacle(root, "it may run beside a session that has a model")
        return bool(lost)


def _parameters_of(function: ast.AST) -> list[ast.arg]:
    nodes = ast.walk(function.args) if isinstance(function, FunctionNode) else ()
    return [each for each in nodes if isinstance(each, ast.arg)]
