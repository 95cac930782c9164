"""Finds where an input function sets the size of the batches that it yields."""

import ast
import functools
import itertools
from collections.abc import Iterator

from tfmigrate.analysis.batch_sizes import ARRAY_INPUTS, BatchSite, batch_site
from tfmigrate.analysis.estimators import Use
from tfmigrate.analysis.modes import mode_constant
from tfmigrate.analysis.modules import (
    FunctionNode,
    ancestors,
    assigned_value,
    bindings_of,
    default_of,
    function_of,
    module_of,
    parent,
    taker_of,
)
from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.statements import in_body
from tfmigrate.engine.context import UNKNOWN, constant

_MODES = {"train": "train", "evaluate": "eval", "predict": "infer"}


class InputRun:
    """The code that one use of an input function runs, as far as constant arguments tell."""

    def __init__(self, project: Project, use: Use) -> None:
        self.project, self.use = project, use
        arrays = [made.node for made in project.made(use.input_fn) if made.name in ARRAY_INPUTS]
        self.roots: list[ast.AST] = [*(x.node for x in project.functions(use.input_fn)), *arrays]
        self._chain = list(self._making(use.input_fn, 0))
        self.code = list(project.code_reached(self.roots))
        self._calls = {node for node in [*self.code, *self._chain] if isinstance(node, ast.Call)}
        self.code = [node for node in self.code if self._may_run(node)]
        self._calls = {node for node in [*self.code, *self._chain] if isinstance(node, ast.Call)}

    def _making(self, node: ast.AST, depth: int) -> Iterator[ast.AST]:
        """The code that builds the input function: factories, partials and constructors."""
        for each in own_nodes(node):
            yield each
            if depth > 6:
                continue
            if isinstance(each, ast.Name) and self.project.flow.values(each):
                for source in self.project.sources(each):
                    yield from self._making(source, depth + 1)
            elif isinstance(each, ast.Call):
                for function in self.project.functions(each.func):
                    yield from module_of(function.node).code_in[function.node]

    @functools.cached_property
    def batch_sites(self) -> list[BatchSite]:
        """Those on the dataset itself, not inside a function that it maps or a window."""
        found = filter(None, (batch_site(self.project, node) for node in dict.fromkeys(self.code)))
        return [site for site in found if not self.is_mapped(function_of(site.call))]

    def is_mapped(self, function: ast.AST) -> bool:
        return any(
            method_name(call) in ("map", "flat_map", "interleave", "group_by_window")
            or self.project.called(call).endswith(("interleave", "group_by_window"))
            for call in self._calls
            for argument in all_arguments(call)
            if any(each.node is function for each in self.project.functions(argument))
        )

    def arguments_for(self, parameter: ast.arg) -> list[ast.expr]:
        """What this use passes for `parameter`; its default if a call leaves it out."""
        passed = self.project.flow.passed.get(parameter, [])
        found = [each for each in passed if taker_of(each) in self._calls]
        default = default_of(parameter)
        return found or ([default] if default is not None else [])

    def _may_run(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call | ast.Attribute | ast.Subscript | ast.Name):
            return True
        for child, above in itertools.pairwise([node, *ancestors(node)]):
            block = getattr(above, "body", []) if isinstance(child, ast.stmt) else []
            if child in block and any(map(self._surely_returns, block[: block.index(child)])):
                return False
            if isinstance(above, FunctionNode):
                break
            is_branch = isinstance(above, ast.If | ast.IfExp) and child is not above.test
            if is_branch and self.value(above.test) is (not in_body(above, child)):  # type: ignore[attr-defined]
                return False
        return True

    def _surely_returns(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.If(test, [*_, ast.Return()]):
                return self.value(test) is True
        return False

    def value(self, node: ast.expr, depth: int = 0) -> object:
        """The constant that `node` has in this use, or `UNKNOWN`."""
        found = constant(node)
        if found is not UNKNOWN or depth > 8:
            return found
        if mode := mode_constant(self.project, node):
            return mode
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self.value(node.operand, depth + 1)
            return inner if inner is UNKNOWN else not inner
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
            left, right = (self.value(x, depth + 1) for x in (node.left, node.comparators[0]))
            if left is not UNKNOWN and right is not UNKNOWN and len(node.ops) == 1:
                return (left == right) == isinstance(node.ops[0], ast.Eq)
        if isinstance(node, ast.Name) and len(bindings := bindings_of(node)) == 1:
            values = [self.value(each, depth + 1) for each in self.sources(node)]
            if isinstance(bindings[0], ast.arg) and self._is_offered_mode(bindings[0]):
                return _MODES[self.use.kind]
            if values and all(each is not UNKNOWN and each == values[0] for each in values):
                return values[0]
        return UNKNOWN

    def _is_offered_mode(self, parameter: ast.arg) -> bool:
        function = parent(parent(parameter))
        passed = self.project.flow.passed.get(parameter, [])
        given = any(taker_of(each) in self._calls for each in passed)
        return parameter.arg == "mode" and function in self.roots and not given

    def sources(self, name: ast.Name) -> list[ast.expr]:
        (binding,) = bindings_of(name)
        if isinstance(binding, ast.arg):
            return self.arguments_for(binding)
        return list(filter(None, [assigned_value(binding)]))
