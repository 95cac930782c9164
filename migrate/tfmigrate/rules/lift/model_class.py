"""A generated model class, and which of its expressions are known when it is made."""

import ast
import functools
import itertools
import keyword
import re

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import is_store, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.statements import is_changed_in_place
from tfmigrate.engine.context import Context

# Attributes that Keras or the support package use on a model.
_RESERVED = set(
    """
    activity_regularizer add_loss add_weight attach attached autocast batch_sizes build built call
    checkpoint compile compiled compute_dtype compute_loss compute_metrics dtype dtype_policy
    evaluate export fit function global_step history input input_dtype input_spec inputs layers loss
    losses make_optimizer metrics minimize name optimizer output outputs owned owner params
    path predict quantize replica_math run_eagerly save step_counter stepping store strategy summary
    tables trainable training variable_dtype variables weights
    """.split()
)
_MAKES_NO_TENSOR = (
    *("builtins.", "math.", "numpy.", "functools.", "keras.initializers.", "keras.regularizers."),
    *("keras.constraints.", "keras.activations.", "keras.optimizers.schedules.", "tf.keras.regul"),
    *("tf.keras.initial", "keras_support.initializers.", "keras_support.regularizers."),
)


class ModelClass:
    def __init__(self, context: Context, node: ast.ClassDef) -> None:
        self.context, self.project, self.node = context, context.project, node
        self.editor, self.module = context.editor(node), module_of(node)
        self.methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        self.attributes: list[str] = []  # Lines for the constructor.
        self.settings: set[ast.stmt] = set()  # Assignments that those lines need first.
        made = getattr(self.methods.get("__init__"), "body", [])
        stored = (x for each in made for x in getattr(each, "targets", ()))
        # The attributes that hold what the constructor was given.
        self.given = {x.attr for x in stored if isinstance(x, ast.Attribute)}
        self._taken = _RESERVED | self.methods.keys() | self.given

    @functools.cached_property
    def code(self) -> list[ast.AST]:
        """Everything that the model may run."""
        return list(self.project.code_reached(self.methods.values()))

    def calls(self, *names: str) -> list[ast.Call]:
        return [x for x in self.code if isinstance(x, ast.Call) and self.project.called(x) in names]

    def attribute(self, *candidates: str) -> str:
        """The first of `candidates` that is free, as an attribute's name."""
        cleaned = [re.sub(r"\W+", "_", each, flags=re.A).strip("_") for each in candidates]
        usable = [x for x in cleaned if x.isidentifier() and not keyword.iskeyword(x)] or ["part"]
        numbered = (f"{usable[-1]}_{number}" for number in itertools.count(1))
        name = next(each for each in itertools.chain(usable, numbered) if each not in self._taken)
        self._taken.add(name)
        return name

    def settings_for(
        self, nodes: list[ast.AST], bound: set[str] | None = None
    ) -> list[ast.stmt] | None:
        """The assignments that `nodes` need, if they have one value from construction on."""
        found: list[ast.stmt] = []
        pending = [each for node in nodes for each in ast.walk(node)]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Call) and not makes_no_tensor(self.project, node):
                return None
            if "batch_size" in str(getattr(node, "value", "")) and isinstance(node, ast.Constant):
                return None  # It may be set for each mode.
            if isinstance(node, ast.Attribute) and not self._is_fixed_attribute(node):
                return None
            if not isinstance(node, ast.Name) or node.id in ("self", *(bound or ())):
                continue
            bindings = bindings_of(node)
            if any(contains(root, each) for root in nodes for each in bindings):
                continue  # The variable of a comprehension or a lambda.
            if not bindings or not contains(self.node, bindings[0]):
                if not self._is_fixed_outside(bindings):
                    return None
                continue
            statement = statement_of(bindings[0])
            value = assigned_value(bindings[0]) if len(bindings) == 1 else None
            changed = is_changed_in_place(bindings[0], node.id)
            if value is None or parent(statement) is not function_of(node) or changed:
                return None
            if statement not in found:
                found.append(statement)
                pending += ast.walk(getattr(statement, "value", value))
        return found

    def _is_fixed_outside(self, bindings: list[ast.AST]) -> bool:
        """Whether a global or an enclosing function's variable is set before any model is made."""
        definitions = ast.alias | ast.FunctionDef | ast.ClassDef | ast.arg
        if all(isinstance(each, definitions) for each in bindings):
            return True
        return all(
            position(each) < position(self.node) and contains(function_of(each), self.node)
            for each in bindings
        )

    def _is_fixed_attribute(self, node: ast.Attribute) -> bool:
        if getattr(node.value, "id", "") == "self":
            # An owner may make its model before it has set its own attributes.
            return node.attr in {"params", *self.given} - {"owner"}
        if self.project.name_of(node) and "FLAGS" not in ast.unparse(node):
            return True
        stores = filter(is_store, self.project.attributes(node.attr))
        return all(getattr(function_of(each), "name", "") == "__init__" for each in stores)

    def remove_unused(self, statements: set[ast.stmt], moved: list[ast.AST]) -> None:
        """Remove those of `statements` that only the `moved` nodes read."""
        gone = set(moved)
        for statement in sorted(statements, key=position, reverse=True):
            names = filter(is_store, ast.walk(statement))
            reads = [use for name in names for use in uses_of(name, getattr(name, "id", ""))]
            if all(not gone.isdisjoint([use, *ancestors(use)]) for use in reads):
                gone.add(statement)
                self.editor.remove(statement)


def makes_no_tensor(project: Project, call: ast.Call, depth: int = 0) -> bool:
    if name := project.called(call):
        return name.startswith(_MAKES_NO_TENSOR) and not name.startswith("numpy.random")
    functions = [function.node for function in project.functions(call.func)]
    if not functions:
        return method_name(call) in ("get", "split", "format", "items", "strip", "lower")
    inner = (x for x in project.code_reached(functions) if isinstance(x, ast.Call))
    return depth < 3 and all(makes_no_tensor(project, each, depth + 1) for each in inner)
