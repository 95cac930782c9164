"""How an expression of a helper is written in the constructor, in `build` and in `call`."""

import ast

from tfmigrate.analysis.modules import bindings_of, module_of, parent, reaching, statement_of
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.engine.context import Context
from tfmigrate.rules.lift.helpers.helper import Parameter
from tfmigrate.rules.lift.helpers.leaves import Site
from tfmigrate.rules.lift.helpers.members import layer_members
from tfmigrate.rules.lift.helpers.needs import is_outside, sole_constant
from tfmigrate.rules.lift.helpers.planning import Plan
from tfmigrate.rules.lift.helpers.remains import parameter_behind
from tfmigrate.rules.lift.helpers.settings import Settings
from tfmigrate.rules.lift.helpers.shapes import dimension


def class_of(context: Context, site: Site) -> str:
    """How the file of a site writes its class."""
    if site.helper is None:
        return context.spell(site.node, site.maker)
    function = site.node.func
    through_module = isinstance(function, ast.Attribute) and not (
        site.helper.takes_self and not site.helper.is_network
    )
    prefix = f"{ast.unparse(function).rpartition('.')[0]}." if through_module else ""
    return prefix + site.helper.class_name


class Spelling:
    def __init__(self, context: Context, settings: Settings, plan: Plan) -> None:
        self.calls, self.plan, self.helper = settings.calls, plan, plan.helper
        self.editor, self.module = context.editor(plan.function), module_of(plan.function)
        self.shapes: dict[Parameter, str] = {}  # The parameters of `build`.
        self.copied: list[Parameter] = []  # Settings that the methods keep in a variable.
        self.kept: dict[ast.stmt, Parameter] = {}  # The user's own `self.x = x`.
        if self.helper is None:
            return
        sized = {x for each in plan.placed for x in each.needs.shapes}
        inputs = [x for x in self.helper.parameters.values() if x.in_call]
        alone = sized == set(inputs[:1]) and "input" not in self.helper.parameters
        self.shapes = {
            x: "input_shape" if alone else f"{x.name}_shape" for x in inputs if x in sized
        }
        for read in plan.remains.all_reads():
            parameter = parameter_behind(self.helper, read)
            if parameter and parameter.node and isinstance(read, ast.Name):
                exact = self.module.source(read) == read.id and not is_store(read)
                if parameter not in self.copied and not (exact and len(reaching(read)) == 1):
                    self.copied.append(parameter)

    def name_settings(self, members: set[str]) -> None:
        """Choose the attributes for the settings that `build` or `call` reads."""
        assert self.helper is not None
        wanted = {x for each in self.plan.placed if each.in_build for x in each.needs.parameters}
        wanted |= {x for x in self.plan.remains.parameters_read(self.helper) if not x.in_call}
        for each in self.helper.parameters.values():
            if each.in_constructor and each in wanted:
                own = self._own_store(each)
                taken = each.name in layer_members() or (each.name in members and own is None)
                each.attribute = f"{each.name}_" if taken else each.name
                if own is not None and not each.in_call:
                    self.kept[own] = each

    def _own_store(self, parameter: Parameter) -> ast.stmt | None:
        owner = parent(self.plan.function)
        attributes = self.module.attributes.get(parameter.name, [])
        span = self.module.span(owner) if isinstance(owner, ast.ClassDef) else (0, 0)
        stores = [
            x for x in attributes if is_store(x) and span[0] < self.module.span(x)[0] < span[1]
        ]
        statement = statement_of(stores[0]) if len(stores) == 1 else None
        if statement is None or parent(statement) is not self.plan.function:
            return None
        value = getattr(statement, "value", None)
        same = isinstance(value, ast.Name) and bindings_of(value) == [parameter.node]
        return statement if same and ast.unparse(statement).count("=") == 1 else None

    def in_call(self, read: ast.expr) -> str | None:
        """A variable or an attribute of `self`, if it is written otherwise than it was."""
        if self.helper is None:
            return None
        if isinstance(read, ast.Name) and len(bindings := bindings_of(read)) == 1:
            weight = self.plan.remains.weights.get(parent(bindings[0]))
            if weight is not None:
                return f"self.{weight.attribute}"
        parameter = parameter_behind(self.helper, read)
        if parameter is None:
            return None
        as_variable = parameter.in_call or parameter in self.copied or not parameter.attribute
        return parameter.name if as_variable else f"self.{parameter.attribute}"

    def moved(self, node: ast.AST, in_build: bool) -> str:
        """The text of an expression or a statement, for one of the two methods that make layers."""
        start, end = self.module.span(node)
        pieces, pending, changes = [], [node], []
        while pending:
            each = pending.pop()
            if (text := self._replacement(each, in_build)) is not None:
                changes.append((self.module.span(each), text))
            else:
                pending += (x for x in ast.iter_child_nodes(each) if hasattr(x, "tfm_scope"))
        for (first, last), text in sorted(changes):
            pieces += [self.editor.source[start:first], text]
            start = last
        return "".join([*pieces, self.editor.source[start:end]])

    def _replacement(self, node: ast.AST, in_build: bool) -> str | None:
        helper = self.helper
        if is_store(node) or not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return None
        if helper and not is_outside(helper, node) and (size := dimension(self.calls, node)):
            parameter = parameter_behind(helper, size.tensor)
            if parameter in self.shapes:
                return self.shapes[parameter] + size.suffix
        if helper and (parameter := parameter_behind(helper, node)):
            if helper.scope and parameter is helper.scope.naming:
                return "name"
            on_self = in_build and parameter not in self.copied
            return f"self.{parameter.attribute}" if on_self else parameter.name
        value = sole_constant(node) if isinstance(node, ast.Name) else None
        return None if value is None else self.editor.source[slice(*self.module.span(value))]
