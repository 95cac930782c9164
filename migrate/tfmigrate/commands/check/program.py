"""What the checks know of a program: its strategies, and what runs in a scope or on a replica."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from tfmigrate.analysis.call_graph import CallGraph
from tfmigrate.analysis.modules import Module, ancestors, code_of, function_of, module_of, parent
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.recursion import cached, reachable
from tfmigrate.analysis.tracer import Route
from tfmigrate.project import SUPPORT_PACKAGE

_STRATEGY = re.compile(r"tf\.(?:contrib\.|python\.)?distribute\.[\w.]*(?<!OneDevice)Strategy")
_OTHER_SCOPES = re.compile(r"(?:name|variable|arg|custom_object|init|jit|stateless)_?scope")
_CURRENT_STRATEGY = "tf.distribute.get_strategy"
DISTRIBUTES_DATASET = "experimental_distribute_dataset"
DISTRIBUTES_FUNCTION = (
    "distribute_datasets_from_function",
    "experimental_distribute_datasets_from_function",
)


class Region:
    """The code that may run inside some `with` blocks."""

    def __init__(self, program: CallGraph, blocks: Iterable[ast.With], seen_only: bool) -> None:
        """With `seen_only`, a function is inside if it is called there, not merely mentioned."""
        self._program, self._blocks, self._seen_only = program, set(blocks), seen_only

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        inside = (statement for block in self._blocks for statement in block.body)
        return [each for each in inside if not isinstance(each, ast.FunctionDef)]

    @cached_property
    def _callees(self) -> list[ast.expr]:
        code = (node for statement in self._statements for node in own_nodes(statement))
        return [node.func for node in code if isinstance(node, ast.Call)]

    @cached_property
    def _wrapped(self) -> set[ast.AST]:
        """A decorator's wrapper calls a function that the flow analysis does not hand it."""
        unknown = (callee for callee in self._callees if not self._program.flow.values(callee))
        return {function for callee in unknown for function in self._program.callees(callee)}

    @cached_property
    def _functions(self) -> set[ast.AST]:
        program = self._program
        if self._seen_only:
            return set(program.called_from(x for y in self._callees for x in program.callees(y)))
        return program.reach([*self._statements, *self._wrapped])

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def __contains__(self, node: ast.AST) -> bool:
        return self.surrounds(node) or function_of(node) in self._functions

    def holds(self, route: Route) -> bool:
        """Whether it is inside when it is reached by this route, whoever else calls its helper."""
        return any(map(self.surrounds, (*route.calls, route.node))) or route.outermost in self

    def surrounds(self, node: ast.AST) -> bool:
        function = function_of(node)
        around = (x for x in ancestors(node) if x in self._blocks and function_of(x) is function)
        return any(around) or function in self._wrapped


class Program(CallGraph):
    def __init__(
        self, modules: dict[PurePosixPath, Module], root_name: str, pinned_version: str | None
    ) -> None:
        super().__init__(modules, root_name)
        self.pinned_version = pinned_version

    @cached_property
    def strategies(self) -> list[ast.Call]:
        return self.calls_of(*filter(_STRATEGY.fullmatch, self.called_names()))

    @cached
    def is_strategy(self, node: ast.expr) -> bool:
        if made := self.made(node):
            return any(_STRATEGY.fullmatch(each.name) for each in made)
        if self.flow.values(node):
            return False
        found = self.values_of(node)
        if found and all(self.called(each) == _CURRENT_STRATEGY for each in found):
            # Outside a scope this is the default strategy, which has one replica.
            return any(each in self.scoped for each in found)
        hints = (getattr(x, "annotation", None) for each in found for x in self.bindings(each))
        names = (*map(last_name, (node, *found)), *map(ast.unparse, filter(None, hints)))
        return any("strategy" in name.lower() for name in names)

    def is_multi_worker(self, strategy: ast.expr) -> bool:
        return any("MultiWorker" in each.name for each in self.made(strategy))

    def strategy_calls(self, *methods: str) -> list[ast.Call]:
        calls = self.named_calls(*methods)
        return [call for call in calls if (owner := receiver(call)) and self.is_strategy(owner)]

    @cached_property
    def runs(self) -> list[ast.Call]:
        return self.strategy_calls("run", "experimental_run_v2")

    def functions_run_by(self, run: ast.Call) -> list[ast.AST]:
        return self.callees(argument(run, 0, "fn"))

    @cached_property
    def replica_functions(self) -> list[ast.AST]:
        """Those that are seen to run under `strategy.run`."""
        return self.called_from(x for run in self.runs for x in self.functions_run_by(run))

    @cached_property
    def _possible_replica_functions(self) -> set[ast.AST]:
        given = filter(None, (argument(run, 0, "fn") for run in self.runs))
        # A step that is called, and not passed, runs before `strategy.run` does.
        passed = (x for x in given if not isinstance(x, ast.Call) or self.callees(x))
        return self.reach([*passed, *self.replica_functions])

    def may_run_on_replicas(self, function: ast.AST) -> bool:
        return function in self.replica_functions or function in self._possible_replica_functions

    def distributed_methods(self, *names: str) -> list[ast.AST]:
        """What runs under these methods of the Keras objects that are made in a scope."""
        return self.called_from(
            method
            for definition, method in (self.keras_methods(*names) if self.scopes else ())
            if any(
                call in self.surely_scoped and not self.is_converted(module_of(call))
                for call in self.instantiations(definition)
            )
        )

    @cached_property
    def scopes(self) -> dict[ast.With, ast.expr]:
        """The blocks that may enter a strategy's scope, and the expression that does it."""
        if not any(map(_names_a_scope, self.calls_by_last_name)):
            return {}  # This spares the flow analysis.
        return {
            block: item.context_expr
            for block in self.all(ast.With)
            for item in block.items
            if any(map(_may_be_scope, self._entered(item.context_expr)))
        }

    def _entered(self, context: ast.expr) -> Iterator[ast.AST]:
        """What a `with` enters, be it by way of a variable or of a context manager's own `with`."""
        yield context
        for origin in [] if self.called(context) else self.values_of(context):
            yield origin
            for function in self.functions(getattr(origin, "func", None)):
                for block in code_of([function.node]):
                    if isinstance(block, ast.With) and yields_inside(block):
                        yield from (item.context_expr for item in block.items)

    def strategies_entered(self, block: ast.With) -> list[ast.expr]:
        entered = (x for x in self._entered(self.scopes[block]) if last_name(x) == "scope")
        return list(filter(None, map(receiver, entered)))

    def region(self, test: Callable[[ast.expr], bool]) -> Region:
        """The code that is seen to run in the scopes of the strategies that pass this test."""
        blocks = (x for x in self.scopes if any(map(test, self.strategies_entered(x))))
        return Region(self, blocks, seen_only=True)

    @cached_property
    def scoped(self) -> Region:
        return Region(self, self.scopes, seen_only=False)

    @cached_property
    def surely_scoped(self) -> Region:
        return self.region(self.is_strategy)

    def is_outside_scope(self, route: Route) -> bool:
        """Whether it is sure to run outside every scope."""
        function = function_of(route.outermost)
        return (
            not self.scoped.holds(route)
            and function in self._driven
            and not self._has_hidden_scope
            and not self.may_run_on_replicas(function)
        )

    @cached_property
    def _driven(self) -> set[ast.AST]:
        """The code of the programs that distribute. A library's other users need no scope."""
        starts = map(function_of, (*self.strategies, *self.scopes, *self.runs))
        drivers = reachable(starts, lambda each: map(function_of, self.callers(each)))
        classes = (parent(each) for each in drivers if isinstance(parent(each), ast.ClassDef))
        constructors = [method for each in classes for method in self.methods(each, "__init__")]
        modules = {x.tree for each in set(map(module_of, drivers)) for x in self.imported_by(each)}
        return set(self.called_from([*drivers, *constructors, *modules]))

    @cached_property
    def _has_hidden_scope(self) -> bool:
        entered = self.named_calls("enter_context", "__enter__")
        return bool(self.named_calls("experimental_set_strategy")) or any(
            _may_be_scope(origin)
            for call in entered
            for part in filter(None, (receiver(call), *call.args))
            for origin in (part, *self.values_of(part))
        )

    def is_converted(self, module: Module) -> bool:
        """Its steps run under the strategy inside the support package, which is not indexed."""
        return any(SUPPORT_PACKAGE in each.text for each in self.imported_by(module))


def yields_inside(block: ast.With) -> bool:
    """Then it belongs to a context manager, and holds for the code that enters that."""
    return any(isinstance(node, ast.Yield) for node in own_nodes(block))


def _may_be_scope(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _names_a_scope(last_name(node))


def _names_a_scope(name: str) -> bool:
    return "scope" in name.lower() and not _OTHER_SCOPES.search(name.lower())
