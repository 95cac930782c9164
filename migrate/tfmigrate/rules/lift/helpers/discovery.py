"""Finds the functions and classes that make weights, and all that refers to each."""

import ast
import re

from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    ancestors,
    function_of,
    is_called,
    module_of,
    parameters,
    parent,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, is_store, method_name
from tfmigrate.engine.context import Context
from tfmigrate.rules.lift.helpers.helper import Helper
from tfmigrate.rules.lift.helpers.leaves import MAKERS
from tfmigrate.rules.lift.helpers.members import layer_members
from tfmigrate.rules.lift.references import References

_TRAINS = ("minimize", "apply_gradients", "compute_gradients", "tracing", "fit", "scope")
_DRIVES = re.compile(r"keras_support\..*(optimize_loss|train_on|strategy|traced_model|Model)$")
_FRAMES = ("builtins.locals", "builtins.vars", "builtins.eval", "builtins.exec", "builtins.super")


class Discovery(References):
    def __init__(self, context: Context, models: set[ast.ClassDef]) -> None:
        super().__init__(context)
        self.models = models
        self.helpers: dict[ast.AST, Helper] = {}
        self.refusals: dict[ast.FunctionDef, str] = {}
        self.called: dict[ast.Call, Helper] = {}
        pending, seen = [*map(function_of, self.project.calls_of(*MAKERS))], set()
        while pending:
            function = pending.pop()
            if function in seen or isinstance(function, ast.Module):
                continue
            seen.add(function)
            if isinstance(function, ast.Lambda):
                pending.append(function_of(function))
            elif isinstance(function, ast.FunctionDef) and (helper := self._read(function)):
                self.helpers[function] = helper
                self.called |= dict.fromkeys(helper.calls, helper)
                pending += map(function_of, helper.calls)

    def _read(self, function: ast.FunctionDef) -> Helper | None:
        is_hook = function.decorator_list or not re.match("_[^_]", function.name)
        if not self.is_open(function) or (parent(function) in self.models and is_hook):
            return None
        helper = Helper(function)
        refusal = self._refusal(helper) or self._find_uses(helper)
        if refusal:
            self.refusals[function] = refusal
        return None if refusal else helper

    def _refusal(self, helper: Helper) -> str:
        function = helper.function
        inside = walk(function)
        calls = [node for node in inside if isinstance(node, ast.Call)]
        names = {self.project.called(call) for call in calls}
        if any(method_name(x) in _TRAINS for x in calls) or any(map(_DRIVES.match, names)):
            return "it also trains or runs a model"
        if {"features", "mode"} <= helper.parameters.keys() and not self._is_called(function):
            return "it is a model function"
        unusual = ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal | ast.ClassDef
        if any(isinstance(node, unusual) for node in inside) or names.intersection(_FRAMES):
            return "it yields, defines a class, or reaches variables in other ways than by name"
        words = {identifier(x) for x in inside if not isinstance(x, ast.keyword)}
        if not helper.is_network and any(re.fullmatch(r"__\w*[^_]", str(x)) for x in words):
            return "it uses a name with two underscores, which a class would change"
        if function.args.vararg or function.args.posonlyargs:
            return "it takes any number of arguments, or some only by position"
        if not self.context.editor(function).starts_line(function.body[0]):
            return "it stands on one line"
        if helper.takes_self:
            return self._refusal_of_method(helper)
        if any(isinstance(x, ast.Name | ast.arg) and identifier(x) == "self" for x in inside):
            return "it uses the `self` of a method around it"
        return ""

    def _is_called(self, function: ast.FunctionDef) -> bool:
        return any(map(is_called, self.project.references(_variable(function))))

    def _refusal_of_method(self, helper: Helper) -> str:
        function, owner = helper.function, parent(helper.function)
        first = parameters(function)[:1]
        if function.decorator_list or [each.arg for each in first] != ["self"]:
            return "it is a decorated method"
        bases = self.project.outside_bases(owner)
        if owner not in self.models and any(x.startswith(("keras", "tf.")) for x in bases):
            return "it is a method of a class that extends one of Keras or TensorFlow"
        if helper.is_network:
            return self._refusal_of_class(owner, function)
        reads = [parent(use) for use in uses_of(first[0], "self")]
        if not all(isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Load) for x in reads):
            return "it changes its object, or passes it on"
        return ""

    def _refusal_of_class(self, owner: ast.ClassDef, constructor: ast.FunctionDef) -> str:
        if [x for x in owner.bases if identifier(x) != "object"] or owner.keywords:
            return "its class has a base"
        if owner.decorator_list or not isinstance(function_of(owner), ast.Module):
            return "its class is decorated or nested"
        code = module_of(owner).code_in[constructor]
        if any(isinstance(node, ast.Return) for node in code):
            return "it returns early"
        used = {self.project.name_of(x) for x in walk(owner) if isinstance(x, ast.Name)}
        if any(each.endswith((".compiled_step", ".model_input")) for each in used):
            return "its class also has the inputs or the steps of a model"
        special = {"__call__", "__getattr__", "__setattr__", "__new__", "__slots__", "__len__"}
        if taken := sorted(members_of(owner) & (layer_members() | special)):
            return f"a Keras layer has a `{taken[0]}` of its own"
        return ""

    def _find_uses(self, helper: Helper) -> str:
        """Fill in its calls. Returns why the other uses keep it from becoming a layer."""
        function = helper.function
        if helper.takes_self and not helper.is_network:
            self._find_method_uses(helper)
            return ""
        definition = parent(function) if helper.is_network else function
        variable = _variable(definition)
        if len(variable.bindings) > 1:
            return "its name is given several meanings"
        if variable.scope.parent is None:
            uses = self.project.references(variable)
        else:
            uses = [*uses_of(definition, variable.name)]
        for use in uses:
            if isinstance(use, ast.alias) and self.is_direct(use, definition):
                helper.imports.append(use)
                # An import that its file does not use offers the function to others.
                helper.is_needed_as_function |= use.name not in module_of(use).uses and (
                    module_of(use).path.stem == "__init__"
                )
            elif not (self.is_direct(use, definition) and self._take_call(helper, use)):
                helper.is_needed_as_function = True
        if variable.scope.parent is None and self.is_found_by_text(variable, uses):
            helper.is_needed_as_function = True
        helper.is_needed_as_function |= not helper.calls
        if helper.is_network and helper.is_needed_as_function:
            return "its class is used in other ways than by calls that are written out"
        return ""

    def _take_call(self, helper: Helper, use: ast.AST) -> bool:
        given = helper.bind(parent(use)) if is_called(use) else None
        if given is None or helper.function.decorator_list or not self.is_open(use):
            return False
        helper.calls[parent(use)] = given
        return True

    def _find_method_uses(self, helper: Helper) -> None:
        name, owner = helper.function.name, parent(helper.function)
        alone = len(self.project.methods_by_name[name]) == 1
        for use in self.project.attributes(name):
            around = next((x for x in ancestors(use) if isinstance(x, ast.ClassDef)), None)
            own = alone and around is owner and ast.unparse(use.value) == "self"
            if not (own and self._take_call(helper, use)):
                helper.is_needed_as_function = True
        may_override = owner not in self.models and self.project.outside_bases(owner)
        is_named = self.is_quoted(name) or self.context.is_named_by_excluded(name)
        if not helper.calls or may_override or is_named:
            helper.is_needed_as_function = True


def members_of(owner: ast.ClassDef) -> set[str]:
    """What a class defines, and sets on `self`."""
    stores = (x for x in walk(owner) if isinstance(x, ast.Attribute) and is_store(x))
    own = {x.attr for x in stores if identifier(x.value) == "self"}
    return own | module_of(owner).scopes[owner].bindings.keys()


def _variable(definition: ast.FunctionDef | ast.ClassDef) -> Variable:
    scope = scope_of(definition)
    return Variable(scope.owner_of(definition.name) or scope, definition.name)
