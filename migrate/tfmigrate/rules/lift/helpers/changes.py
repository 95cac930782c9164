"""What may change between the making of a model and a pass of its code."""

import ast
import enum
import functools
import math

from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.modules import (
    Module,
    assigned_value,
    bindings_of,
    function_of,
    is_called,
    module_of,
    parameters,
    parent,
    position,
    reaching,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable, is_common_library
from tfmigrate.analysis.node_forms import (
    assigned_name,
    identifier,
    is_store,
    method_name,
    positional,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached, grouped, recursive
from tfmigrate.analysis.statements import MUTATORS

_MUTATORS = {
    *MUTATORS,
    *"add_hparam clear discard override_from_dict parse parse_json reverse set_hparam sort".split(),
}
_SETTERS = ("add_hparam", "pop", "set_hparam", "setdefault")  # Their first argument is a key.
_READING_LIBRARIES = ("", "builtins", "keras", "keras_support", "tf")


class Usage(enum.Flag):
    """What is done with the object that a variable holds."""

    NONE = 0
    WHOLE = enum.auto()  # It is read otherwise than by a key that is written out.
    PARTLY_CHANGED = enum.auto()  # Some keys change, and `Changes.is_changed` knows them.
    CHANGED = enum.auto()


def key_of(node: ast.AST) -> str | None:
    """The "k" of `x.k`, `x["k"]` and `x.get("k")`."""
    key: ast.AST | None = None
    if isinstance(node, ast.Attribute):
        if not is_called(node):
            return node.attr
        key = positional(parent(node)) if node.attr == "get" else None
    elif isinstance(node, ast.Subscript):
        key = node.slice
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None


def _is_changed_through(node: ast.AST) -> bool:
    """Whether the object `node`, or a part of it, is changed by the expression that it is in."""
    above = parent(node)
    while isinstance(above, ast.Attribute | ast.Subscript) and above.value is node:
        if not isinstance(above.ctx, ast.Load):
            return True
        if is_called(above) and getattr(above, "attr", "") in _MUTATORS:
            return True
        node, above = above, parent(above)
    return positional(above) is node and identifier(above.func) in ("setattr", "shuffle")


class Changes:
    def __init__(self, project: Project, model_code: set[ast.AST]) -> None:
        self.project, self.model_code = project, model_code

    @functools.cached_property
    def sets_batch_size(self) -> bool:
        """Whether a model's `params` get another "batch_size" in each mode."""
        return self.project.mentions(".batch_sizes")

    @functools.cached_property
    def _subscripts(self) -> dict[str | None, list[ast.Subscript]]:
        return grouped(self.project.all(ast.Subscript), key_of)

    @cached
    def is_changed(self, key: str) -> bool:
        """Whether an attribute or an item of this name, of any object, may change."""
        if key in ("batch_size", "use_tpu") and self.sets_batch_size:
            return True
        nodes = [*self.project.attributes(key), *self._subscripts.get(key, ())]
        changed: list[ast.Attribute | ast.Subscript] = [
            x for x in nodes if not isinstance(x.ctx, ast.Load) or _is_changed_through(x)
        ]
        changed += [
            method
            for call, method in self.project.method_calls(*_SETTERS)
            if getattr(positional(call), "value", None) == key
        ]
        changed += [x for call, x in self.project.method_calls("update") if key in _keys_of(call)]
        return not all(map(self._is_preparation, changed))

    def _is_preparation(self, change: ast.expr) -> bool:
        """Whether it fills an object that no model can have been given yet."""
        function, root = function_of(change), change
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if not isinstance(root, ast.Name):
            return False
        if getattr(function, "name", "") == "__init__" and root.id == "self":
            uses = (x for x in uses_of(root, "self") if position(x) < position(change))
            given_away = any(not _is_part_read(x) and not _is_for_super(x) for x in uses)
            return not given_away and (is_store(change) or function not in self.model_code)
        bindings = bindings_of(root)
        if function in self.model_code or not bindings:
            return False
        if isinstance(function, ast.Module):
            return position(change) < self.first_run(module_of(change))
        own = all(isinstance(x, ast.Name) and function_of(x) is function for x in bindings)
        return own and not any(
            position(use) < position(change) and not _is_part_read(use) and not _is_printed(use)
            for use in uses_of(root, root.id)
        )

    @cached
    def first_run(self, module: Module) -> tuple[float, float]:
        """Where the top level of a file may first make a model."""
        for node in module.code_in[module.tree]:
            if isinstance(node, ast.Call) and self._may_make_model(node):
                return position(node)
        return math.inf, 0

    def _may_make_model(self, call: ast.Call) -> bool:
        values = self.project.flow.values(call.func)
        if any(isinstance(x, Class) and self._is_model(x.node) for x in values):
            return True
        return not self.model_code.isdisjoint(self.project.reach([call]) & self._methods)

    def _is_model(self, node: ast.ClassDef) -> bool:
        return any(x.startswith("keras_support.") for x in self.project.outside_bases(node))

    @functools.cached_property
    def _methods(self) -> set[ast.AST]:
        methods = (x for x in self.model_code if isinstance(parent(x), ast.ClassDef))
        return {x for x in methods if self._is_model(parent(x))}

    @cached
    def is_fixed_global(self, variable: Variable) -> bool:
        """Whether it has its value before any model is made, and keeps it."""
        first = self.first_run(variable.scope.module)

        def is_early(node: ast.AST) -> bool:
            return isinstance(function_of(node), ast.Module) and position(node) < first

        if not all(map(is_early, variable.bindings)):
            return False
        if variable.definition is not None:
            return True
        changes = (x for x in self.project.references(variable) if not isinstance(x, ast.alias))
        return all(
            is_early(use) or (isinstance(use.ctx, ast.Load) and not self.is_changed_at(use))
            for use in changes
        )

    def is_changed_at(self, use: ast.expr) -> bool:
        """Whether it is changed under keys that are not written out: here, or where it goes."""
        alias = assigned_name(parent(use))
        receivers = [alias] if alias is not None and alias is not use else self.takers(use)
        changed = self._is_changed_anyhow(use)
        return changed or any(Usage.CHANGED in self.usage(x) for x in receivers)

    def _is_changed_anyhow(self, use: ast.AST) -> bool:
        """Here, by a library that is not known, or under another name that it gets here."""
        library = self.project.called(taker_of(use)).partition(".")[0]
        if library not in _READING_LIBRARIES and not is_common_library(library):
            return True
        return any(map(_is_changed_freely, [use, *self._other_names(use)]))

    def _other_names(self, use: ast.AST) -> list[ast.expr]:
        match above := parent(use):
            case ast.Assign([ast.Attribute(attr=name)], value) if value is use:
                return [*self.project.attributes(name)]
            case ast.List() | ast.Tuple():
                target = getattr(parent(above), "target", None)
                return [*uses_of(target, target.id)] if isinstance(target, ast.Name) else []
            case ast.Return():
                return [*self.project.callers(function_of(use))]
            case ast.Call(ast.Name("vars")):
                return [above]
        return []

    def is_changed_by_giver(self, parameter: ast.AST) -> bool:
        """Whether a caller goes on to change the object that it has passed."""
        given = (
            self.project.flow.passed.get(parameter, []) if isinstance(parameter, ast.arg) else []
        )
        return any(
            position(use) > position(name) and self.is_changed_at(use)
            for name in given
            if isinstance(name, ast.Name)
            for use in uses_of(name, name.id)
        )

    @recursive(Usage.NONE)
    def usage(self, binding: ast.AST) -> Usage:
        """Of the value that a variable is given here, also by the functions it is passed to."""
        found = Usage.NONE
        for use in uses_of(binding, identifier(binding) or getattr(binding, "name", "")):
            if binding in reaching(use):
                found |= self._usage_at(use)
        return found

    def _usage_at(self, use: ast.Name) -> Usage:
        if self._is_changed_anyhow(use):
            return Usage.CHANGED
        above = parent(use)
        if isinstance(above, ast.AugAssign) and above.target is use:
            grows = isinstance(above.value, ast.List | ast.ListComp) or _may_be_list(use)
            return Usage.CHANGED if grows else Usage.WHOLE
        if _is_part_read(use) and (key := key_of(above)) is not None:
            return Usage.PARTLY_CHANGED if self.is_changed(key) else Usage.NONE
        if (alias := assigned_name(above)) is not None and assigned_value(alias) is use:
            return self.usage(alias)
        found = Usage.NONE
        for parameter in (takers := self.takers(use)):
            found |= self.usage(parameter)
        return found if takers else Usage.WHOLE

    def takers(self, argument: ast.expr) -> list[ast.arg]:
        """The parameters of the project's functions that get it."""
        call, found = taker_of(argument), []
        if not isinstance(call, ast.Call) or call.func is argument or self.project.called(call):
            return []
        for function in self._callees(call):
            taken = [*parameters(function), *function.args.kwonlyargs]
            found += [x for x in taken if argument in self.project.flow.passed.get(x, ())]
        return found

    def _callees(self, call: ast.Call) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
        classes = [x.node for x in self.project.flow.values(call.func) if isinstance(x, Class)]
        methods = (x for each in classes for x in each.body if isinstance(x, ast.FunctionDef))
        functions = [each.node for each in self.project.functions(call.func)]
        return [*functions, *(x for x in methods if x.name == "__init__")]

    @recursive(False)
    def is_partly_changed(self, binding: ast.AST) -> bool:
        """Whether a copy of its value that was made with the model may differ in some keys."""
        if Usage.PARTLY_CHANGED in self.usage(binding):
            return True
        if isinstance(binding, ast.arg):
            sources = self.project.flow.passed.get(binding, [])
        else:
            sources = [value] if (value := assigned_value(binding)) else []
        return any(map(self.holds_changes, sources))

    def holds_changes(self, value: ast.expr) -> bool:
        if isinstance(value, ast.Name):
            inner = (x for x in reaching(value) if function_of(x) in self.model_code)
            return any(map(self.is_partly_changed, inner))
        return key_of(value) == "params" and self.sets_batch_size


def _keys_of(update: ast.Call) -> list[object]:
    written = getattr(positional(update), "keys", [])
    return [*(each.arg for each in update.keywords), *(getattr(x, "value", None) for x in written)]


def _is_part_read(use: ast.AST) -> bool:
    above = parent(use)
    return isinstance(above, ast.Attribute | ast.Subscript) and above.value is use


def _may_be_list(use: ast.Name) -> bool:
    """Then `+=` changes the object, and not only the variable."""
    return any(
        (isinstance(above, ast.Subscript) and above.value is each)
        or getattr(above, "iter", None) is each
        or (positional(above) is each and identifier(above.func) in ("len", "enumerate", "zip"))
        for each in uses_of(use, use.id)
        if (above := parent(each))
    )


def _is_for_super(use: ast.AST) -> bool:
    return identifier(getattr(parent(use), "func", use)) in ("super", "__init__")


def _is_printed(use: ast.AST) -> bool:
    call = taker_of(use)
    return isinstance(call, ast.Call) and (
        identifier(call.func) in ("print", "len", "str") or method_name(call) in ("info", "format")
    )


def _is_changed_freely(use: ast.AST) -> bool:
    """Whether it is changed here, under a key that is not written out."""
    if not _is_changed_through(use):
        return False
    above = parent(use)
    if is_called(above) and getattr(above, "attr", "") in _SETTERS:
        return not isinstance(positional(parent(above)), ast.Constant)
    return key_of(above) in (None, "__dict__")
