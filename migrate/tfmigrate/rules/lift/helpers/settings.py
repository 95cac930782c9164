"""Which expressions of a function a constructor could compute, and what they need for that."""

import ast

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    block_of,
    contains,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    reaching,
    statement_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, is_store
from tfmigrate.analysis.recursion import cached, recursive
from tfmigrate.analysis.signatures import is_none
from tfmigrate.rules.lift.helpers.calls import Calls, is_iterator
from tfmigrate.rules.lift.helpers.changes import Usage, key_of
from tfmigrate.rules.lift.helpers.discovery import Discovery
from tfmigrate.rules.lift.helpers.helper import MODE_WORDS, Helper, Level, Parameter
from tfmigrate.rules.lift.helpers.leaves import leaf
from tfmigrate.rules.lift.helpers.models import is_constructing, last_before_layers
from tfmigrate.rules.lift.helpers.needs import (
    Loop,
    Needs,
    first_owner,
    has_jumps,
    is_outside,
    is_own_attribute,
    is_plain_target,
    loops_around,
    sole_constant,
)
from tfmigrate.rules.lift.helpers.shapes import dimension, shape_of


class Settings:
    def __init__(self, calls: Calls, found: Discovery) -> None:
        self.calls, self.changes, self.found = calls, calls.changes, found
        self.project = calls.project

    def needs(self, nodes: list[ast.expr], function: ast.AST, with_ops: bool = False) -> Needs:
        """For expressions that `function` evaluates. `build` may also run TensorFlow's ops."""
        walk = _Walk(self, function, with_ops)
        walk.run(nodes)
        return walk.needs

    @recursive(False)
    def is_copied(self, control: ast.If | Loop) -> bool:
        """Whether a constructor can have the same branch or loop."""
        head = control.test if isinstance(control, ast.If) else control.iter
        function = function_of(head)
        while isinstance(function, ast.Lambda):
            function = function_of(function)
        needs = self.needs([head], function)
        return needs.movable and not (needs.shapes and isinstance(control, ast.If))

    def level(self, helper: Helper, parameter: Parameter) -> Level:
        return self._level((helper, parameter))

    @recursive(Level.VARYING)
    def _level(self, asked: tuple[Helper, Parameter]) -> Level:
        helper, parameter = asked
        if MODE_WORDS.search(parameter.name):
            return Level.VARYING
        if parameter.outside is not None:
            return self._level_outside(parameter.outside)
        assert parameter.node is not None
        uses = uses_of(parameter.node, parameter.name)
        members = {identifier(parent(x)) for x in uses if isinstance(parent(x), ast.Attribute)}
        changed = Usage.CHANGED in self.changes.usage(parameter.node)
        if changed or members & {"shape", "get_shape", "dtype"}:
            return Level.VARYING
        given = [x[parameter.name].value for x in helper.calls.values() if parameter.name in x]
        levels = [self.needs([x], _running(x)).level for x in given if not is_none(x)]
        level = max(levels, default=Level.UNKNOWN if is_none(parameter.default) else Level.FIXED)
        # A caller that computes a size or a name as it runs makes its own layer then.
        return min(level, Level.UNKNOWN) if self._identifies(parameter.node) else level

    @recursive(False)
    def _identifies(self, parameter: ast.arg) -> bool:
        """Whether it gives a size or a name, which no tensor can."""
        for use in uses_of(parameter, parameter.arg):
            value: ast.AST = use
            while isinstance(parent(value), ast.BinOp | ast.List | ast.Tuple | ast.Subscript):
                value = parent(value)
            call = taker_of(value)
            site = leaf(self.project, call) if isinstance(call, ast.Call) else None
            if site and any(x.value is value and site.is_identified_by(x) for x in site.made):
                return True
            if isinstance(value, ast.expr) and any(
                map(self._identifies, self.changes.takers(value))
            ):
                return True
        return False

    def _level_outside(self, read: ast.expr) -> Level:
        if isinstance(read, ast.Name):
            return self.needs([read], function_of(bindings_of(read)[0])).level
        stores = [x for x in self.project.attributes(identifier(read)) if is_store(x)]
        values = filter(None, map(assigned_value, stores))
        if any(self.holds_tensor(value) for value in values):
            return Level.VARYING
        return Level.UNKNOWN if self.changes.is_changed(identifier(read)) else Level.FIXED

    def holds_tensor(self, value: ast.AST) -> bool:
        calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
        return any(map(self.calls.makes_tensor, calls))

    @cached
    def level_of_global(self, variable: Variable) -> Level:
        if any(map(self.holds_tensor, filter(None, map(_value_unless_lambda, variable.bindings)))):
            return Level.VARYING
        return Level.FIXED if self.changes.is_fixed_global(variable) else Level.UNKNOWN

    def is_fresh(self, parameter: Parameter) -> bool:
        """Whether `call` must be given it each time, since parts of it change."""
        read = parameter.outside
        binding = bindings_of(read)[0] if isinstance(read, ast.Name) else parameter.node
        if binding is None or not self.changes.is_partly_changed(binding):
            return False
        return bool(self.changes.usage(binding))


def _value_unless_lambda(binding: ast.AST) -> ast.expr | None:
    value = assigned_value(binding)
    return None if isinstance(value, ast.Lambda) else value


def _running(node: ast.AST) -> ast.AST:
    function = function_of(node)
    return _running(function) if isinstance(function, ast.Lambda) else function


class _Walk:
    """Follows expressions back to parameters, constants and globals."""

    def __init__(self, settings: Settings, function: ast.AST, with_ops: bool) -> None:
        self.settings, self.function, self.with_ops = settings, function, with_ops
        self.project, self.changes, self.calls = settings.project, settings.changes, settings.calls
        self.helper = settings.found.helpers.get(function)
        self.needs = Needs()
        self._pending: list[tuple[ast.AST, bool]] = []  # With whether it is in a function's body.

    def run(self, nodes: list[ast.expr]) -> None:
        self._pending += [(node, False) for node in nodes]
        seen = set()
        while self._pending and self.needs.level < Level.VARYING:
            if (item := self._pending.pop()) not in seen:
                seen.add(item)
                self._visit(*item)

    def _visit(self, node: ast.AST, later: bool) -> None:
        needs, symbol = self.needs, self.project.names.resolve(node)
        if self.helper and is_outside(self.helper, node):
            assert isinstance(node, ast.expr)
            return self._parameter(self.helper.outside(node), node)
        if isinstance(symbol, Variable) and symbol.scope.parent is None:
            level = self.settings.level_of_global(symbol)
            needs.names.add(symbol.name)
            return None if level is Level.FIXED else needs.stays(level)
        is_local = isinstance(node, ast.Name) and not isinstance(first_owner(node), ast.Module)
        if symbol is not None and not isinstance(symbol, Variable) and not is_local:
            changes = isinstance(node, ast.Attribute) and "FLAGS" in str(symbol)
            return needs.stays(Level.UNKNOWN) if changes and self._is_changed(node) else None
        if (size := dimension(self.calls, node)) is not None:
            return self._size(size.tensor, size.has_batch)
        if isinstance(node, ast.Name):
            is_read = not is_store(node) or isinstance(parent(node), ast.AugAssign)
            return self._local(node, later) if is_read else None
        if shape_of(self.calls, node) is not None:
            return needs.stays(Level.UNKNOWN)
        if isinstance(node, ast.Attribute) and is_own_attribute(node):
            return self._own_attribute(node)
        if isinstance(node, ast.Attribute | ast.Subscript):
            needs.may_fail |= "FLAGS" not in ast.unparse(node)
            if self._is_changed(node):
                needs.stays(Level.UNKNOWN)
        elif isinstance(node, ast.Call):
            self._call(node, later)
        elif isinstance(node, ast.NamedExpr | ast.Await | ast.Yield):
            needs.stays(Level.UNKNOWN)
        elif isinstance(node, ast.List | ast.Dict) and ast.unparse(node) in ("[]", "{}"):
            needs.stays(Level.UNKNOWN)  # It is there to be filled.
        if is_iterator(node):
            needs.stays(Level.UNKNOWN)
        later |= isinstance(node, ast.Lambda | ast.FunctionDef)
        inner = (x for x in ast.iter_child_nodes(node) if hasattr(x, "tfm_scope"))
        self._pending += [(each, later) for each in inner]
        return None

    def _is_changed(self, node: ast.AST) -> bool:
        key = key_of(node)
        return key is not None and self.changes.is_changed(key)

    def _call(self, call: ast.Call, later: bool) -> None:
        name = self.project.called(call)
        if call in self.settings.found.called:
            self.needs.stays(Level.VARYING)
        elif later:  # It runs when the layer does, wherever the function was made.
            if self.calls.is_scoped(call):
                self.needs.stays(Level.UNKNOWN)
        elif self.with_ops and name.startswith("tf.") and not self.calls.is_scoped(call):
            self.needs.may_fail = True
        elif not self.calls.is_pure(call):
            self.needs.stays(Level.VARYING if self.calls.makes_tensor(call) else Level.UNKNOWN)

    def _size(self, tensor: ast.expr, has_batch: bool) -> None:
        if has_batch:
            return self.needs.stays(Level.VARYING)
        bindings = reaching(tensor) if isinstance(tensor, ast.Name) else []
        given = self.helper.parameters.values() if self.helper else []
        inputs = [each for each in given if [each.node] == bindings]
        if self.helper and is_outside(self.helper, tensor):
            inputs = [self.helper.outside(tensor)]
        self.needs.level, self.needs.may_fail = max(self.needs.level, Level.SIZE), True
        self.needs.shapes.update(inputs)
        self.needs.movable &= bool(inputs)
        return None

    def _parameter(self, parameter: Parameter, use: ast.AST) -> None:
        assert self.helper is not None
        level = self.settings.level(self.helper, parameter)
        self.needs.level = max(self.needs.level, level)
        self.needs.movable &= level is not Level.VARYING
        self.needs.parameters.add(parameter)
        self.needs.names.add(parameter.name)
        if isinstance(use, ast.Name):
            self._check_unchanged(parameter.node or bindings_of(use)[0], use)

    def _check_unchanged(self, binding: ast.AST, use: ast.Name) -> None:
        if Usage.CHANGED in self.changes.usage(binding):
            self.needs.stays(Level.UNKNOWN)
        elif self.changes.is_partly_changed(binding) and key_of(parent(use)) is None:
            takers = self.changes.takers(use)
            to_helper = any(function_of(x) in self.settings.found.helpers for x in takers)
            whole = any(Usage.WHOLE in self.changes.usage(x) for x in takers)
            brought_in = function_of(use) in self.settings.found.helpers.keys() - {self.function}
            if not (brought_in or to_helper or (takers and not whole)):
                self.needs.stays(Level.UNKNOWN)

    def _local(self, name: ast.Name, later: bool) -> None:
        if sole_constant(name) is not None:
            return
        bindings = reaching(name)
        self.needs.names.add(name.id)
        if not bindings or name.id == "self":
            return self.needs.stays(Level.UNKNOWN)
        for binding in bindings:
            home = function_of(binding)
            if home is not self.function and contains(self.function, home):
                continue  # It belongs to a function that is itself part of the value.
            if later and (len(bindings) > 1 or loops_around(binding)):
                self.needs.stays(Level.UNKNOWN)  # A function reads it as it is when it runs.
            if isinstance(binding, ast.arg):
                self._argument(binding, name, home)
            elif home is not self.function:
                self._enclosing(bindings, name)
            else:
                self._assignment(binding, name, len(bindings) == 1)
        return None

    def _argument(self, binding: ast.arg, use: ast.Name, home: ast.AST) -> None:
        if home is not self.function:
            self._enclosing(bindings_of(use), use)
        elif self.helper and binding.arg in self.helper.parameters:
            self._parameter(self.helper.parameters[binding.arg], use)
        elif parent(home) in self.settings.found.models and is_constructing(home):
            self._check_unchanged(binding, use)
            if len(bindings_of(use)) > 1 or MODE_WORDS.search(binding.arg):
                self.needs.stays(Level.UNKNOWN)
        else:
            varies = parent(home) in self.settings.found.models or MODE_WORDS.search(binding.arg)
            self.needs.stays(Level.VARYING if varies else Level.UNKNOWN)

    def _enclosing(self, bindings: list[ast.AST], use: ast.Name) -> None:
        """A variable of the function in which a model's class is defined."""
        owner = parent(self.function)
        early = owner in self.settings.found.models and all(
            position(each) < position(owner) for each in bindings
        )
        if not early or MODE_WORDS.search(use.id):
            return self.needs.stays(Level.UNKNOWN)
        for binding in bindings:
            self._check_unchanged(binding, use)
        return None

    def _own_attribute(self, node: ast.Attribute) -> None:
        owner = parent(self.function)
        attributes = module_of(node).attributes.get(node.attr, [])
        stores = [x for x in attributes if is_store(x) and contains(owner or self.function, x)]
        values = [x for x in map(assigned_value, stores) if x is not None]
        if MODE_WORDS.search(node.attr) or any(map(self.settings.holds_tensor, values)):
            return self.needs.stays(Level.VARYING)
        is_sure = len(values) == len(stores) <= 1 and not (
            is_called(node) or self._is_changed(node)
        )
        statement = statement_of(stores[0]) if stores else None
        if is_sure and isinstance(owner, ast.ClassDef):
            reads = [x for x in attributes if not is_store(x) and contains(owner, x)]
            given = [
                x for value in values if isinstance(value, ast.Name) for x in bindings_of(value)
            ]
            is_sure = not any(map(self.changes.is_changed_at, reads))
            is_sure &= not any(map(self.changes.is_changed_by_giver, given))
        if is_sure and owner in self.settings.found.models:
            if not self._is_set_in_time(node, statement):
                self.needs.stays(Level.UNKNOWN)
        elif is_sure and self.helper and statement and parent(statement) is self.function:
            if getattr(statement, "targets", None) != stores:
                return self.needs.stays(Level.UNKNOWN)  # A copy of it would set others too.
            self.needs.statements.add(statement)
            self._pending.append((values[0], False))
        else:
            self.needs.stays(Level.UNKNOWN)
        return None

    def _is_set_in_time(self, node: ast.Attribute, statement: ast.stmt | None) -> bool:
        """Whether an attribute of a model has its last value where the model makes its layers."""
        if statement is None:
            above = parent(node)
            is_traced = key_of(above) or isinstance(above, ast.Assign) or self.changes.takers(node)
            return node.attr == "params" and bool(is_traced or not self.changes.sets_batch_size)
        assert isinstance(self.function, ast.FunctionDef)
        last = last_before_layers(self.function)
        in_time = last is not None and parent(statement) is parent(last)
        # The object of a model's method may set its attributes after it has made the model.
        return in_time and position(statement) <= position(last) and node.attr != "owner"

    def _assignment(self, binding: ast.AST, use: ast.Name, is_only: bool) -> None:
        holder = next(x for x in (binding, *ancestors(binding)) if isinstance(x, ast.stmt | Loop))
        if isinstance(holder, ast.comprehension):
            self._pending.append((holder.iter, False))
            return
        self._check_unchanged(binding, use)
        self.needs.statements.add(holder)
        match holder:
            case ast.Assign(targets, value) if all(map(is_plain_target, targets)):
                self._pending.append((value, False))
            case ast.AugAssign(ast.Name() as target, _, value):
                self._pending += [(value, False), (target, False)]
            case ast.For() if contains(holder.target, binding) and contains(holder, use):
                self._pending.append((holder.iter, False))
            case ast.FunctionDef(decorator_list=[]) if holder not in self.settings.found.helpers:
                self._pending.append((holder, False))
            case _:
                self.needs.stays(Level.UNKNOWN)
        if self.with_ops and len(uses_of(binding, use.id)) > 1:
            calls = (x for x in ast.walk(holder) if isinstance(x, ast.Call))
            if isinstance(holder, ast.Assign) and any(map(self.calls.makes_tensor, calls)):
                self.needs.stays(Level.VARYING)  # A copy would draw other values.
        self._controls(holder, use, is_only)

    def _controls(self, statement: ast.stmt, use: ast.Name, is_only: bool) -> None:
        """A value is the same only if it is set under the same conditions."""
        inner: ast.AST = statement
        for above in ancestors(statement):
            if above is self.function:
                return
            if isinstance(above, ast.If | ast.For) and self.settings.is_copied(above):
                self.needs.statements.add(above)
                self._pending.append(
                    (above.test if isinstance(above, ast.If) else above.iter, False)
                )
                if isinstance(above, ast.For) and has_jumps(above) and not is_only:
                    self.needs.stays(Level.UNKNOWN)
            elif isinstance(above, ast.If | ast.Try):
                together = isinstance(inner, ast.stmt) and any(
                    contains(each, use) for each in block_of(inner)
                )
                if not (together and is_only):
                    self._pending += [(above.test, False)] if isinstance(above, ast.If) else []
                    self.needs.stays(Level.UNKNOWN)
            elif not isinstance(above, ast.With):
                self.needs.stays(Level.UNKNOWN)
            inner = above
