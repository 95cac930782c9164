"""Which code belongs to Session programs, and whether it builds a graph or drives one."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from tfmigrate.analysis.flow import Instance, is_method
from tfmigrate.analysis.modules import (
    Definition,
    FunctionNode,
    Module,
    code_of,
    followed,
    function_of,
    module_of,
    parent,
)
from tfmigrate.analysis.names import Names
from tfmigrate.analysis.node_forms import (
    CLASSIC_DIVISIONS,
    all_arguments,
    argument,
    identifier,
    method_name,
    receiver,
)
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.recursion import cached, grouped, reachable
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.openings import Openings
from tfmigrate.analysis.sessions.values import CONTAINER_METHODS, ORDERINGS, PLAIN_MEMBERS, Values

_GRAPH_NAME = re.compile(r"(.*_)?graph\d*")
_LEAVES = {ast.Name, ast.Constant, ast.keyword, ast.arg}  # They neither build nor run anything.
_DRIVING = frozenset({*tf1_names.OPENERS, tf1_names.GRAPH, tf1_names.DEFAULT_SESSION})
_HARMLESS_METHODS = PLAIN_MEMBERS | CONTAINER_METHODS

_ACTING = {
    ast.Call,
    ast.Attribute,
    ast.Subscript,
    ast.BinOp,
    ast.AugAssign,
    ast.UnaryOp,
    ast.Compare,
}


class Program:
    def __init__(self, project: Project) -> None:
        self.project, self.values = project, Values(project)
        self._side = self.values.estimator_side
        # Statements are asked about again and again, for each section that they may be in.
        self.telling_nodes = functools.cache(_telling_nodes)

    @functools.cached_property
    def sessions(self) -> Openings:
        return Openings(self.project, self.values, self._side)

    @property
    def openings(self) -> list[ast.Call]:
        """The calls that open a session or a supervisor, apart from those that stay."""
        return self.sessions.converted

    @functools.cached_property
    def modules(self) -> dict[Module, None]:
        """Those that open a session, those that import them, and all that either import."""
        opening = set(map(module_of, self.openings))
        every = self.project.modules.values() if opening else []
        users = [each for each in every if opening.intersection(self.project.imported_by(each))]
        near = {module for user in users for module in self.project.imported_by(user)}
        return {module: None for module in every if module in near}

    @functools.cached_property
    def _shared_modules(self) -> set[Module]:
        """Those that an Estimator program imports too, or a session that stays."""
        users = set(map(module_of, self.apart))
        return self._side.modules.union(*map(self.project.imported_by, users))

    @functools.cached_property
    def reached(self) -> set[ast.AST]:
        """All that may run in a program that opens one of the sessions."""
        return self.project.reach(self.sessions.circle(map(function_of, self.openings)))

    @functools.cached_property
    def _own_code(self) -> set[ast.AST]:
        """The functions that drive the sessions to be converted, and those that work for them."""
        project, drivers = self.project, self._own_drivers
        loaded = {x.tree for each in drivers for x in project.imported_by(module_of(each))}
        found = drivers | (loaded - self.apart)
        calls = [x for y in found for x in module_of(y).code_in[y] if isinstance(x, ast.Call)]
        helpers = {function for call in calls for function in self.callees(call)}
        roots = [*filter(self._call_builds, calls), *(helpers - self.drivers - self.apart)]
        return found | (project.reach(roots) - self.apart)

    @functools.cached_property
    def _own_drivers(self) -> set[ast.AST]:
        """Those that lead to a session, and those that they call or hand on, as to a thread."""
        starts = self.sessions.circle(map(function_of, self.openings)) & self.drivers
        return set(reachable(starts, lambda x: self.drivers.intersection(self._handed_work(x))))

    def _handed_work(self, function: ast.AST) -> Iterator[ast.AST]:
        for node in code_of([function]):
            given = [] if node in self._side.calls else all_arguments(node)
            yield from (x.node for each in given for x in self.project.functions(each))
            yield from self.callees(node)

    def owns(self, node: ast.AST) -> bool:
        """Whether `node` is for this conversion to change."""
        if module_of(node) not in self.modules or self._side.role_of(node):
            return False
        if self._side.describes(node) or self._side.describes(parent(node)):
            return False
        function = function_of(node)
        if module_of(node) in self._shared_modules and function not in self._own_code:
            return False
        return function not in self._strays

    @functools.cached_property
    def _strays(self) -> set[ast.AST]:
        """Functions that may call a driver, but neither have a session nor lead to one."""
        # Where an Estimator runs, the default session may just as well be its own.
        asking = self.project.calls_of(tf1_names.DEFAULT_SESSION) if self._side.calls else []
        return {
            function
            for function in self.drivers - self._own_drivers
            for code in [module_of(function).code_in[function]]
            if any(function_of(call) is function for call in asking)
            or not any(self._drives_itself(x) or self.values.is_session(x) for x in code)
        }

    @functools.cached_property
    def apart(self) -> set[ast.AST]:
        """The functions that make or run an Estimator, or open a session that stays."""
        return self._spreading(self._homes([*self._side.calls, *self.sessions.left]))

    def _stands_apart(self, node: ast.AST) -> bool:
        return node in self._side.calls or node in self.sessions.left

    def stands_apart(self, root: ast.AST) -> bool:
        """Whether `root` runs what has graphs of its own, and so cannot be part of a model."""
        nodes = self.telling_nodes(root)
        return any(self._stands_apart(x) or self._calls(x, self.apart) for x in nodes)

    def serves_estimator(self, statement: ast.stmt) -> bool:
        """Whether it defines or computes something for an Estimator, and nothing for a graph."""
        if isinstance(statement, Definition):
            return statement in self.apart or bool(self._side.role_of(statement.body[0]))
        given = getattr(statement, "value", None) in self._side.given
        return given and not self.builds(statement)

    def is_run(self, node: ast.AST) -> bool:
        """Whether `node` is a `sess.run`, a `Tensor.eval` or an `Operation.run`."""
        if not isinstance(node, ast.Call) or not isinstance(method := node.func, ast.Attribute):
            return False
        if method.attr == "evaluate":
            return self.values.is_test_case(method)
        if method.attr not in ("run", "eval") or self.project.name_of(method):
            return False
        if self.values.is_session(method.value):
            return method.attr == "run"
        if any(isinstance(x, Instance) for x in self.project.flow.values(method.value)):
            return False
        if any(x.arg in ("feed_dict", "session", tf1_names.MODEL_ARGUMENT) for x in node.keywords):
            return True
        if any(map(self.values.is_session, node.args[:1])):  # A feed would come first.
            return False
        own = identifier(method.value) in self._holders_of(method.attr)
        return not own and self.values.is_graph_piece(method.value)

    @cached
    def _holders_of(self, method: str) -> set[str]:
        """The names that anywhere hold an object of the project which has this method."""
        defined = [x for each in self.modules for x in each.all(ast.FunctionDef)]
        classes = {parent(x) for x in defined if x.name == method and is_method(x)}
        flow = self.project.flow
        return {
            identifier(statement.targets[0])
            for module in (self.modules if classes else ())
            for statement in module.all(ast.Assign)
            for value in flow.values(statement.value)
            if isinstance(value, Instance) and classes.intersection(flow.lineage(value.node))
        } - {""}

    def fetches_of(self, run: ast.Call) -> ast.expr | None:
        assert isinstance(run.func, ast.Attribute)
        if run.func.attr != "evaluate" and not self.values.is_session(run.func.value):
            return run.func.value
        return argument(run, 0, "fetches", "tensors")

    @functools.cached_property
    def _callees(self) -> dict[ast.Call, list[ast.AST]]:
        found = defaultdict(list)
        for function, calls in self.project.flow.callers.items():
            for call in calls:
                found[call].append(function)
        return found

    def callees(self, node: ast.AST) -> list[ast.AST]:
        """The project's functions that a call or the read of a property runs."""
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            return self._properties.get(node.attr, [])
        if not isinstance(node, ast.Call):
            return []
        if self.project.called(node) in ("builtins.map", "builtins.filter") and node.args:
            return [each.node for each in self.project.functions(node.args[0])]
        return self._callees.get(node, [])

    @functools.cached_property
    def _properties(self) -> dict[str, list[ast.AST]]:
        functions = (x for module in self.modules for x in module.all(ast.FunctionDef))
        found: list[Any] = [
            x for x in functions if "property" in " ".join(map(identifier, x.decorator_list))
        ]
        return grouped(found, lambda function: function.name)

    def _spreading(
        self,
        functions: Iterable[ast.AST],
        stop: Iterable[ast.AST] = (),
        calls_only: bool = False,
    ) -> set[ast.AST]:
        """These functions, and those that call one, or call such a caller.

        Unless `calls_only` is set, making a `functools.partial` of one counts as a call.
        """
        stop = set(stop)

        def users(function: ast.AST) -> set[ast.AST]:
            uses = self._uses.get(function, ())
            found = (function_of(x) for x in uses if not (calls_only and self._defers(x)))
            return {each for each in found if each not in stop}

        return set(reachable((x for x in functions if x not in stop), users))

    def _homes(self, nodes: Iterable[ast.AST]) -> list[ast.AST]:
        return [function_of(node) for node in nodes if module_of(node) in self.modules]

    def _having(
        self,
        test: Callable[[ast.AST], bool],
        code: Callable[[Names, Module], dict[ast.AST, list[ast.AST]]],
        stop: Container[ast.AST],
    ) -> Iterator[ast.AST]:
        """The functions with a node in their `code` that passes `test`."""
        for module in self.modules:
            found = self.project.names.kept(code, module).items()
            yield from (x for x, nodes in found if x not in stop and any(map(test, nodes)))

    @functools.cached_property
    def _uses(self) -> dict[ast.AST, set[ast.AST]]:
        found: dict[ast.AST, set[ast.AST]] = defaultdict(set)
        for module in self.modules:
            reads = (x for name in self._properties for x in module.attributes.get(name, ()))
            for node in [*module.all(ast.Call), *reads]:
                for callee in self.callees(node):
                    found[callee].add(node)
        return found

    def _defers(self, node: ast.AST) -> bool:
        """Whether the call only makes a function, which whoever gets it will call."""
        return self.project.called(node) == "functools.partial" or self._side.describes(node)

    @functools.cached_property
    def drivers(self) -> set[ast.AST]:
        """The functions that run a graph, or open a session or a graph of their own."""
        functions = (x for each in self.modules for x in each.scopes if isinstance(x, FunctionNode))
        inside = [x for x in functions if self._side.role_of(x.args)]
        stop = {*inside, *map(function_of, self.sessions.left)}
        return self._spreading(self._having(self._drives_itself, _calls_in, stop), stop)

    @functools.cached_property
    def _builders(self) -> set[ast.AST]:
        stop = self.drivers | self.apart
        building = self._having(self._builds_itself, _operations_in, stop)
        return self._spreading(building, stop, calls_only=True)

    @functools.cached_property
    def _resetters(self) -> set[ast.AST]:
        return self._spreading(self._homes(self.project.calls_of(tf1_names.RESET)), self.drivers)

    def _drives_itself(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        name = self.project.called(node)
        if name in _DRIVING or self.is_run(node):
            return True
        # A callback is called by its model, outside any block that builds.
        if tf1_names.adds_to_graph(name) and self.values.is_callback_method(function_of(node)):
            return getattr(function_of(node), "name", "") != "__init__"
        if self.values.makes_session(node) or self.entered_graph(node) is not None:
            return True
        outside = not self.callees(node) and not tf1_names.adds_to_graph(name)
        return outside and any(map(self.values.is_session, all_arguments(node)))

    def entered_graph(self, node: ast.AST) -> ast.expr | None:
        """`graph`, if `node` is `graph.as_default()`."""
        if not isinstance(node, ast.Call) or identifier(node.func) != "as_default":
            return None
        graph, is_session = receiver(node) or node, self.values.is_session
        made = self.values.is_made_by(graph, tf1_names.GRAPH)
        of_session = identifier(graph) == "graph" and is_session(getattr(graph, "value", graph))
        named = _GRAPH_NAME.fullmatch(identifier(graph)) and not is_session(graph)
        other = self.values.is_made_by(graph, tf1_names.DEFAULT_GRAPH)
        return graph if made or of_session or (named and not other) else None

    def _builds_itself(self, node: ast.AST) -> bool:
        is_piece = self.values.is_graph_piece
        if isinstance(node, ast.Call):
            return self._call_builds(node)
        if isinstance(node, ast.BinOp | ast.AugAssign):
            sides = [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.expr)]
            listed = any(isinstance(followed(x), ast.List | ast.ListComp) for x in sides)
            text = any(isinstance(getattr(x, "value", None), str) for x in sides)
            return not listed and not text and any(map(is_piece, sides))
        if isinstance(node, ast.UnaryOp):
            return not isinstance(node.op, ast.Not) and is_piece(node.operand)
        if isinstance(node, ast.Compare):
            return isinstance(node.ops[0], ORDERINGS) and is_piece(node.left)
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            sliced = isinstance(node.slice, ast.Slice | ast.Tuple)
            of_op = self.project.called(followed(node.value)).startswith("tf.")
            return (sliced or of_op) and is_piece(node.value)
        return self.is_variable_initializer(node)

    def is_variable_initializer(self, node: ast.AST) -> bool:
        named = isinstance(node, ast.Attribute) and node.attr == "initializer"
        return named and self.values.is_made_by(node.value, *tf1_names.VARIABLES)  # type: ignore[attr-defined]

    def _call_builds(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        if self._side.describes(call):
            return False
        if name in ("builtins.sum", *CLASSIC_DIVISIONS):
            return self.values.is_graph_piece(call)
        if name == tf1_names.DEFAULT_GRAPH:
            asked = not isinstance(parent(call), ast.keyword | ast.Call)
            return asked and function_of(call) not in self.drivers
        if name or self.callees(call):
            return tf1_names.adds_to_graph(name)
        if self.project.called(followed(call.func)).endswith((".namedtuple", ".NamedTuple")):
            return False
        method = method_name(call)
        harmless = method in _HARMLESS_METHODS or method.startswith("assert")
        return not harmless and not self._drives_itself(call) and self.values.is_graph_piece(call)

    def builds(self, root: ast.AST) -> bool:
        """Whether `root` adds to the current graph, apart from what it fetches."""
        fetched: set[ast.AST | None] = set()
        for node in own_nodes(root):
            if node in fetched or (node is not root and parent(node) in fetched):
                fetched.add(node)
                continue
            if isinstance(node, ast.Call) and self.is_run(node):
                fetched.add(self.fetches_of(node))
            if self._builds_itself(node) or (
                self._calls(node, self._builders) and not self._defers(node)
            ):
                return True
        return False

    def drives(self, root: ast.AST) -> bool:
        if isinstance(root, FunctionNode):
            return root in self.drivers
        return any(
            self._drives_itself(node) or node in self.drivers or self._calls(node, self.drivers)
            for node in self.telling_nodes(root)
        )

    def resets(self, root: ast.AST) -> bool:
        """Whether `root` starts a new default graph for the code after it."""
        return any(
            self.project.called(node) == tf1_names.RESET or self._calls(node, self._resetters)
            for node in self.telling_nodes(root)
        )

    def _calls(self, node: ast.AST, functions: set[ast.AST]) -> bool:
        return not functions.isdisjoint(self.callees(node))


def _calls_in(names: Names, module: Module) -> dict[ast.AST, list[ast.AST]]:
    found = module.code_in.items()
    return {function: [x for x in code if type(x) is ast.Call] for function, code in found}


def _operations_in(names: Names, module: Module) -> dict[ast.AST, list[ast.AST]]:
    """The calls and the operations of each function: all that can build anything."""
    found = module.code_in.items()
    return {function: [x for x in code if type(x) in _ACTING] for function, code in found}


def _telling_nodes(root: ast.AST) -> list[ast.AST]:
    return [node for node in own_nodes(root) if type(node) not in _LEAVES]


@functools.lru_cache(maxsize=1)
def program_of(project: Project) -> Program:
    return Program(project)
