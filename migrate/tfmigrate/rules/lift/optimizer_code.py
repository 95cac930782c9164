"""Whether an optimizer that is made before the first step is the one that each step made."""

import ast
import functools
from collections.abc import Iterable

from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import (
    code_of,
    contains,
    function_of,
    module_of,
    parameters,
    parent,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, is_store, method_name, receiver
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.analysis.statements import MUTATORS
from tfmigrate.rules.lift.helpers.changes import Changes, key_of
from tfmigrate.rules.lift.model_class import makes_no_tensor

STOCK = "keras_support.optimizers."
_OWN = "keras_support.v1.CustomOptimizer"
_LOGS = ("tf.get_logger", "logging.", "absl.logging.")


class OptimizerCode:
    def __init__(self, project: Project, methods: list[ast.FunctionDef]) -> None:
        self.project, self._methods = project, methods

    @functools.cached_property
    def changes(self) -> Changes:
        return Changes(self.project, self.project.reach(self._methods))

    @functools.cached_property
    def _has_own(self) -> bool:
        return self.project.mentions("CustomOptimizer")

    def own_class(self, call: ast.Call) -> ast.ClassDef | None:
        """The program's own class of optimizer that `call` makes an object of."""
        match self.project.flow.values(call.func) if self._has_own else []:
            case [Class(node)] if self.project.outside_bases(node) == [_OWN]:
                return node
        return None

    def makes_optimizer(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        name = self.project.called(node)
        return name.startswith(STOCK) if name else self.own_class(node) is not None

    def is_log(self, call: ast.Call) -> bool:
        return any(self.project.called(x).startswith(_LOGS) for x in (call, receiver(call)))

    def is_steady(self, roots: Iterable[ast.AST]) -> bool:
        """Whether this code makes no op, and gives the same at any time for the same arguments."""
        for node in reachable((x for root in roots for x in own_nodes(root)), self._run_by):
            if isinstance(node, ast.Call) and not self._is_steady_call(node):
                return False
            if isinstance(node, ast.Global | ast.Nonlocal) or self._may_change(node):
                return False
        return True

    def are_fixed(self, model: ast.ClassDef, roots: list[ast.AST]) -> bool:
        """As `is_steady` for a model's code, which must not change what these read."""
        nodes = (x for root in roots for x in ast.walk(root) if isinstance(x, ast.Attribute))
        names = {x.attr for x in nodes if identifier(x.value) == "self"}
        uses = (x for name in names for x in module_of(model).attributes[name])
        reads = (x for x in uses if contains(model, x) and not is_store(x))
        return not any(map(self.changes.is_changed_at, reads)) and self.is_steady(roots)

    def _run_by(self, node: ast.AST) -> list[ast.AST]:
        """Of an optimizer's own methods, only the constructor runs when it is made."""
        if not isinstance(node, ast.Call):
            return []
        kind = self.own_class(node)
        functions = self._constructors(kind) if kind else []
        return list(code_of([*functions, *(x.node for x in self.project.functions(node.func))]))

    def _constructors(self, kind: ast.ClassDef) -> list[ast.FunctionDef]:
        methods = (x for each in self.project.lineage(kind) for x in each.body)
        return [x for x in methods if isinstance(x, ast.FunctionDef) and x.name == "__init__"]

    def can_be_made_once(self, call: ast.Call) -> bool:
        return self._is_steady_call(call) and self.is_steady(self._run_by(call))

    def _is_steady_call(self, call: ast.Call) -> bool:
        if kind := self.own_class(call):
            return all(map(_keeps_nothing, self.project.lineage(kind)))
        if self.project.functions(call.func) or method_name(call) == "__init__":
            return True  # The project's code is looked at, and the base only takes a name.
        return (
            self.makes_optimizer(call) or self.is_log(call) or makes_no_tensor(self.project, call)
        )

    def _may_change(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute | ast.Subscript):
            function, is_own = function_of(node), identifier(node.value) == "self"
            is_being_made = is_own and getattr(function, "name", "") == "__init__"
            if is_store(node) or is_being_made:
                return not is_being_made
            if is_own and function in self._methods:
                return False  # Only its constructor sets the attributes of such a model.
        symbol = self.project.names.resolve(node)
        if isinstance(symbol, Variable) and symbol.scope.parent is None:
            return not self.changes.is_fixed_global(symbol)
        return self.reads_changed_key(node)

    def reads_changed_key(self, node: ast.AST) -> bool:
        is_library = self.project.name_of(node) and "FLAGS" not in self.project.name_of(node)
        key = None if is_library else key_of(node)
        return key is not None and self.changes.is_changed(key)

    def rate_attribute(self, call: ast.Call, argument: ast.expr) -> str | None:
        """Where the optimizer keeps `argument`, if it does no more with it, as with a rate."""
        if (kind := self.own_class(call)) is None:
            given = try_bind(call, "learning_rate=None, *rest, **options") or {}
            return "learning_rate" if given.get("learning_rate") is argument else None
        constructor = next(iter(self._constructors(kind)), None)
        if constructor is None:
            return None
        for taker in [*parameters(constructor), *constructor.args.kwonlyargs]:
            if argument in self.project.flow.passed.get(taker, ()):
                match [*map(parent, uses_of(taker, taker.arg))]:
                    case [ast.Assign([ast.Attribute(ast.Name("self"), name)])]:
                        reads = (x for x in ast.walk(constructor) if getattr(x, "attr", "") == name)
                        return name if all(map(is_store, reads)) else None
        return None


def _keeps_nothing(kind: ast.ClassDef) -> bool:
    """Whether only its constructor changes an object, so that one can serve all steps."""
    methods = (x for x in kind.body if isinstance(x, ast.FunctionDef) and x.name != "__init__")
    for node in (x for method in methods for x in ast.walk(method)):
        is_change = is_store(node) or getattr(node, "attr", "") in MUTATORS
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if identifier(node) == "setattr" or (is_change and identifier(node) == "self"):
            return False
    return True
