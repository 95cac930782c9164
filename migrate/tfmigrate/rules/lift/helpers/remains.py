"""What is left of a function once its layers are made elsewhere."""

import ast
from collections.abc import Callable, Iterator

from tfmigrate.analysis.indexing import children
from tfmigrate.analysis.modules import (
    bindings_of,
    block_of,
    module_of,
    parent,
    reaching,
    statement_of,
)
from tfmigrate.analysis.node_forms import assigned_name, is_store
from tfmigrate.rules.lift.helpers.helper import Helper, Parameter
from tfmigrate.rules.lift.helpers.leaves import Kind, Site
from tfmigrate.rules.lift.helpers.needs import is_outside, is_own_attribute
from tfmigrate.rules.lift.helpers.placing import Placed
from tfmigrate.rules.lift.helpers.settings import Settings
from tfmigrate.rules.lift.helpers.shapes import dimension, shape_of


class Remains:
    def __init__(
        self,
        settings: Settings,
        function: ast.FunctionDef,
        placed: list[Placed],
        site_of: Callable[[ast.Call], Site | None],
        in_closures: list[Site],
    ) -> None:
        self.settings, self.function, self.placed, self._site_of = (
            settings,
            function,
            placed,
            site_of,
        )
        self._moved = {x.node: x for x in [*(each.site for each in placed), *in_closures]}
        self.removed: set[ast.AST] = set()  # Statements, and the heads of loops over layers.
        # The statements that only gave a weight a variable, which is now its attribute.
        self.weights: dict[ast.AST, Placed] = {}
        helper = settings.found.helpers.get(function)
        self._opening = helper.scope.block.items[0] if helper and helper.scope else None
        if helper and helper.scope and helper.scope.switch:
            self.removed.add(helper.scope.switch)
        self._remove_weights()
        self.remove_unused()

    def all_reads(self) -> list[ast.expr]:
        """The variables and attributes of `self` that it reads, wherever that code goes."""
        return list(self._reads(self.function, everything=True))

    def reads(self) -> list[ast.expr]:
        """Those that `call` still reads."""
        return [x for statement in self.function.body for x in self._reads(statement, False)]

    def _reads(self, root: ast.AST, everything: bool) -> Iterator[ast.expr]:
        pending = [root]
        while pending:
            node = pending.pop()
            if type(node) is ast.Name:
                if not is_store(node) or isinstance(parent(node), ast.AugAssign):
                    yield node
                continue
            site = self._moved.get(node) if isinstance(node, ast.Call) else None
            inline = self._site_of(node) if isinstance(node, ast.Call) else None
            helper = self.settings.found.helpers.get(node)
            if not everything and (node in self.removed or node is self._opening):
                continue
            if site is not None and not everything:
                pending += [each.value for each in site.passed]
                pending += [site.node.func] if site.kind is Kind.PASSED else []
            elif inline is not None:
                pending += [each.value for each in (*inline.made, *inline.passed)]
            elif helper is not None and helper.class_name and node is not root:
                outside = [x.outside for x in helper.parameters.values() if x.outside]
                pending += outside if helper.is_needed_as_function else []
            elif isinstance(node, ast.Attribute) and is_own_attribute(node):
                yield node
            else:
                pending += children(node)[::-1]

    def parameters_read(self, helper: Helper) -> set[Parameter]:
        found = (parameter_behind(helper, read) for read in self.reads())
        return {each for each in found if each is not None}

    def _remove_weights(self) -> None:
        for each in self.placed:
            statement = parent(each.site.node)
            if each.prefix is None or not isinstance(statement, ast.Assign):
                continue
            target, name = statement.targets[0], assigned_name(statement)
            stores = module_of(target).attributes.get(getattr(target, "attr", ""), [])
            alone = len(bindings_of(name)) == 1 if name else sum(map(is_store, stores)) == 1
            others = [x for x in block_of(statement) if x is not statement]
            helper = self.settings.found.helpers[self.function]
            own = name is not None or (is_own_attribute(target) and helper.is_network)
            stays = not (helper.scope and parent(statement) is helper.scope.block)
            empties = stays and self.removed.issuperset(others)
            if not (own and alone) or len(statement.targets) > 1 or empties:
                continue
            if name is None or not self._is_read_elsewhere(name):
                self.weights[statement] = each
                self.removed.add(statement)

    def _is_read_elsewhere(self, name: ast.Name) -> bool:
        """In a text, or by a function that becomes a class: there it cannot become `self.x`."""
        module = module_of(name)
        reads = [x for x in module.uses.get(name.id, []) if bindings_of(x) == [name]]
        return any(
            module.source(x) != name.id or x.tfm_scope is not name.tfm_scope  # type: ignore[attr-defined]
            for x in reads
        )

    def remove_unused(self) -> None:
        """Settings and sizes that only the moved code read."""
        copied = {x for each in self.placed for x in each.needs.statements}
        code = module_of(self.function).code_in[self.function]
        read_before = {x for read in self.all_reads() for x in _bindings(read)}
        pending = {
            x: stores
            for x in code
            if isinstance(x, ast.Assign | ast.AugAssign | ast.FunctionDef)
            and (x in copied or self._is_size(x))
            and (stores := _stores(x))
            and not read_before.isdisjoint(stores)
        }
        while True:
            live = {
                binding
                for read in self.reads()
                for binding in _bindings(read)
                if not is_store(read) or statement_of(read) not in pending
            }
            # A statement that stays keeps the earlier values of its `+=` alive.
            dead = [x for x, stores in pending.items() if live.isdisjoint(stores)]
            if self.removed.issuperset(dead):
                break
            self.removed.update(dead)
        for branch in reversed([x for x in code if isinstance(x, ast.If) and x in copied]):
            is_elif = module_of(branch).source(branch).startswith("elif")
            if self.removed.issuperset([*branch.body, *branch.orelse]) and not is_elif:
                self.removed.add(branch)

    def _is_size(self, statement: ast.AST) -> bool:
        value, calls = getattr(statement, "value", None), self.settings.calls
        if not isinstance(statement, ast.Assign):
            return False
        return isinstance(value, ast.Constant) or bool(
            dimension(calls, value) or shape_of(calls, value)
        )


def _stores(statement: ast.AST) -> list[ast.AST]:
    """The variables that it sets; none if it sets anything else."""
    if isinstance(statement, ast.FunctionDef):
        return [statement]
    stores = [node for node in ast.walk(statement) if is_store(node)]
    plain = not any(isinstance(node, ast.Attribute | ast.Subscript) for node in stores)
    return [node for node in stores if isinstance(node, ast.Name)] if plain else []


def _bindings(read: ast.expr) -> list[ast.AST]:
    return bindings_of(read) if isinstance(read, ast.Name) else []


def parameter_behind(helper: Helper, read: ast.AST) -> Parameter | None:
    """The parameter whose value `read` may have."""
    if is_outside(helper, read):
        return helper.parameters.get(ast.unparse(read))
    parameter = helper.parameters.get(read.id) if isinstance(read, ast.Name) else None
    if parameter is None or not isinstance(read, ast.Name):
        return None
    return parameter if parameter.node in reaching(read) else None
