"""What the checks know of a project: its strategies, and what runs in a scope or on a replica."""

import ast
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tfmigrate.analysis.flow import Class, Function, Instance
from tfmigrate.analysis.modules import Module, ancestors, function_of, module_of
from tfmigrate.analysis.project import Project, own_nodes, place
from tfmigrate.checks.origins import argument, last_name, origins, receiver
from tfmigrate.editing.editor import Editor
from tfmigrate.findings import Code, Finding, Severity
from tfmigrate.project import SUPPORT_PACKAGE

_STRATEGY = re.compile(r"tf\.(?:contrib\.)?distribute\.[\w.]*(?<!OneDevice)Strategy")
_OTHER_SCOPES = re.compile(r"(?:name|variable|arg|custom_object|init)_scope")
RUN_METHODS = ("run", "experimental_run_v2")
DISTRIBUTES_DATASET = "experimental_distribute_dataset"
DISTRIBUTES_FUNCTION = (
    "distribute_datasets_from_function",
    "experimental_distribute_datasets_from_function",
)


@dataclass(frozen=True)
class Fix:
    node: ast.expr
    rewrite: Callable[[str], str]  # From the node's text to its new one.

    def apply(self, editor: Editor) -> None:
        editor.defer(
            self.node, lambda: editor.replace(self.node, self.rewrite(editor.text(self.node)))
        )


@dataclass(frozen=True)
class Fault:
    code: Code
    node: ast.AST
    message: str
    severity: Severity | None = None  # Where this case is milder than the code's usual one.
    fix: Fix | None = None

    def finding(self) -> Finding:
        module = module_of(self.node)
        finding = self.code.at(module.path, module.origin(self.node), self.message)
        return dataclasses.replace(finding, severity=self.severity or self.code.severity)


def keras_name(name: str) -> str:
    """`tf.keras.x` and its shortcuts, such as `tf.optimizers`, spelled `keras.x`."""
    return re.sub(r"^tf\.(?:keras\.|(?=(?:losses|metrics|optimizers)\.[A-Z]))", "keras.", name)


class Program:
    def __init__(self, project: Project, pinned_version: str | None) -> None:
        self.project = project
        self.pinned_version = pinned_version
        self._calls: dict[ast.AST, list[ast.AST]] = {}

    @cached_property
    def strategies(self) -> list[ast.Call]:
        return self.project.calls_of(*filter(_STRATEGY.fullmatch, self.project.called_names()))

    def is_strategy(self, node: ast.expr) -> bool:
        if made := self.project.made(node):
            return any(_STRATEGY.fullmatch(each.name) for each in made)
        if self.project.flow.values(node):
            return False
        found = origins(self.project, node)
        if all(self.project.called(x) == "tf.distribute.get_strategy" for x in found):
            # Outside a scope this is the default strategy, which has one replica.
            return any(map(self.in_scope, found))
        return any("strategy" in last_name(each).lower() for each in (node, *found))

    def is_multi_worker(self, strategy: ast.expr) -> bool:
        return any("MultiWorker" in each.name for each in self.project.made(strategy))

    def strategy_calls(self, *methods: str) -> list[ast.Call]:
        found = self.project.method_calls(*methods)
        return [call for call, method in found if self.is_strategy(method.value)]

    @cached_property
    def runs(self) -> list[ast.Call]:
        return self.strategy_calls(*RUN_METHODS)

    def functions_run_by(self, run: ast.Call) -> list[ast.AST]:
        function = argument(run, 0, "fn")
        return self.callees(function) if function else []

    def callees(self, callee: ast.AST) -> list[ast.AST]:
        """The project's functions that a call of `callee` enters."""
        found: list[ast.AST] = []
        for value in self.project.flow.values(callee):
            if isinstance(value, Function):
                found.append(value.node)
            elif isinstance(value, Class):
                found += self.methods(value.node, "__init__")
            elif isinstance(value, Instance):
                found += self.methods(value.node, "__call__", "call", "build")
        for origin in [] if found else origins(self.project, callee):
            if isinstance(origin, ast.Call) and self.project.called(origin) == "tf.function":
                found += (each.node for x in origin.args[:1] for each in self.project.functions(x))
        return found

    def methods(self, definition: ast.ClassDef, *names: str) -> list[ast.AST]:
        lineage = self.project.flow.lineage(definition)
        members = (member for each in lineage for member in each.body)
        return [x for x in members if isinstance(x, ast.FunctionDef) and x.name in names]

    def called_from(self, functions: Iterable[ast.AST]) -> list[ast.AST]:
        """These functions, and those that they are seen to call. `Project.reach` is wider."""
        found = dict.fromkeys(functions)
        pending = list(found)
        while pending:
            new = [each for each in self._called_by(pending.pop()) if each not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)

    def _called_by(self, function: ast.AST) -> list[ast.AST]:
        if function not in self._calls:
            calls = (node for node in code_of([function]) if isinstance(node, ast.Call))
            self._calls[function] = [x for call in calls for x in self.callees(call.func)]
        return self._calls[function]

    @cached_property
    def replica_functions(self) -> list[ast.AST]:
        return self.called_from(x for run in self.runs for x in self.functions_run_by(run))

    @cached_property
    def possible_replica_functions(self) -> set[ast.AST]:
        given = filter(None, (argument(run, 0, "fn") for run in self.runs))
        return self.project.reach([*given, *self.replica_functions])

    @cached_property
    def scopes(self) -> dict[ast.With, ast.expr]:
        """The blocks that may enter a strategy's scope, and the expression that does it."""
        return {
            block: item.context_expr
            for module in self.project.modules.values()
            for block in module.all(ast.With)
            for item in block.items
            if any(
                map(_may_be_scope, (item.context_expr, *origins(self.project, item.context_expr)))
            )
        }

    def inside(self, blocks: Iterable[ast.With]) -> Callable[[ast.AST], bool]:
        """A test of whether a node may run inside one of these blocks."""
        chosen = set(blocks)
        statements = (statement for block in chosen for statement in block.body)
        functions = self.project.reach(x for x in statements if not isinstance(x, ast.FunctionDef))

        def test(node: ast.AST) -> bool:
            function = function_of(node)
            around = (x for x in ancestors(node) if x in chosen and function_of(x) is function)
            return function in functions or any(around)

        return test

    @cached_property
    def in_scope(self) -> Callable[[ast.AST], bool]:
        return self.inside(self.scopes)

    def is_outside_scope(self, node: ast.AST) -> bool:
        """Whether `node` is sure to run outside every scope."""
        return not (
            self._has_hidden_scope
            or self.in_scope(node)
            or function_of(node) in self.possible_replica_functions
        )

    @cached_property
    def _has_hidden_scope(self) -> bool:
        entered = self.project.method_calls("enter_context", "__enter__")
        return bool(self.project.calls_of("tf.distribute.experimental_set_strategy")) or any(
            _may_be_scope(node) for call, _ in entered for node in own_nodes(call)
        )

    def kinds(self, call: ast.AST) -> list[str]:
        """The library classes that `call` makes an object of, itself or by way of a subclass."""
        if not isinstance(call, ast.Call):
            return []
        classes = [x.node for x in self.project.flow.values(call.func) if isinstance(x, Class)]
        bases = (base for each in classes for base in self.project.outside_bases(each))
        return [keras_name(name) for name in (self.project.called(call), *bases) if name]

    def makers(self, node: ast.AST) -> list[ast.AST]:
        """The calls that may have made the object `node`."""
        classes = {x.node for x in self.project.flow.values(node) if isinstance(x, Instance)}
        instances = [call for each in classes for call in self._instantiations.get(each, [])]
        found: list[ast.AST] = [*(each.node for each in self.project.made(node)), *instances]
        return sorted(found, key=place) or origins(self.project, node)

    @cached_property
    def _instantiations(self) -> dict[ast.AST, list[ast.Call]]:
        found: dict[ast.AST, list[ast.Call]] = {}
        for call in self.project.calls_of(""):
            for value in self.project.flow.values(call.func):
                if isinstance(value, Class):
                    found.setdefault(value.node, []).append(call)
        return found

    def is_converted(self, module: Module) -> bool:
        """Its steps run under the strategy inside the support package, which is not indexed."""
        return any(SUPPORT_PACKAGE in each.text for each in self.project.imported_by(module))


def code_of(functions: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for function in functions:
        yield from module_of(function).code_in[function]


def _may_be_scope(node: ast.AST) -> bool:
    name = last_name(node).lower()
    is_call = isinstance(node, ast.Call)
    return is_call and "scope" in name and not _OTHER_SCOPES.search(name)


def enters_scope(program: Program, node: ast.expr) -> bool:
    """Whether `node` is certainly a strategy's scope, which `Program.scopes` need not be."""
    owners = (receiver(x) for x in origins(program.project, node) if last_name(x) == "scope")
    return any(owner and program.is_strategy(owner) for owner in owners)
