"""What a call does, as far as it matters for moving it or moving other code past it."""

import ast
import re
from typing import TypeGuard

from tfmigrate.analysis.flow import Class
from tfmigrate.analysis.indexing import FunctionNode
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    block_of,
    is_called,
    module_of,
    parameters,
    parent,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import all_arguments, identifier, is_store, method_name, receiver
from tfmigrate.analysis.recursion import cached, recursive
from tfmigrate.rules.lift.helpers.changes import Changes, key_of

_PURE = re.compile(
    r"""builtins\.(abs|all|any|bool|dict|divmod|enumerate|float|int|isinstance|len|list|map|max|min
        |pow|range|reversed|round|sorted|str|sum|tuple|zip|callable|\w+Error|Exception)
    |math\.\w+ | copy\.(deep)?copy | functools\.partial | six\.moves\.(x?range|zip)
    |collections\.OrderedDict
    |numpy\.(array|asarray|ceil|floor|float\d+|int\d+|log2?|ones|power|prod|sqrt|sum|zeros)
    |(tf\.)?keras\.(initializers|regularizers|constraints)\.\w+ | (tf\.)?keras\.activations\.get
    |tf\.\w+_initializer | keras_support\.(initializers|regularizers)\.\w+
    |keras_support\.v1\.columns\.((numeric|bucketized|crossed|indicator|embedding)_column
        |categorical_column_with_(identity|hash_bucket|vocabulary_list))
    |keras_support\.v1\.\w+_partitioner | keras_support\.python2\.classic_divide""",
    re.X,
)
_PURE_METHODS = """
    copy endswith format get items join keys lower replace split startswith strip upper values
    """.split()
# These give an iterator, which one pass would use up.
_ONCE = ("enumerate", "map", "reversed", "zip")
# The parts of the support package that neither make nor read anything that has a scoped name.
_UNSCOPED = re.compile(
    r"""keras_support\.(initializers\.|regularizers\.|python2\.|distribute\.|layers\.Dropout
    |v1\.(ops\.|resize_|\w*embedding_lookup|slim\.\w*arg_scope|slim\.last_dimension))""",
    re.X,
)
_SCOPE_METHODS = re.compile(
    r"reuse_variables|set_(initializer|regularizer|partitioner|dtype|custom_getter)|apply|minimize"
)


def is_iterator(node: ast.AST) -> bool:
    """Whether it is one that is kept, and not used up where it is made."""
    lazy = isinstance(node, ast.Call) and identifier(node.func) in _ONCE
    above = parent(node)
    if not (lazy or isinstance(node, ast.GeneratorExp)) or getattr(above, "iter", None) is node:
        return False
    takers = (*_ONCE, "all", "any", "dict", "join", "list", "max", "min", "sorted", "sum", "tuple")
    return not (isinstance(above, ast.Call) and identifier(above.func) in takers)


class Calls:
    def __init__(self, changes: Changes) -> None:
        self.changes, self.project = changes, changes.project

    def is_pure(self, call: ast.Call) -> bool:
        """Whether it makes no tensor, and gives an equal value for equal arguments at any time."""
        if name := self.project.called(call):
            mapped = name == "builtins.map" and call.args
            given = self.project.name_of(call.args[0]) if mapped else name
            return bool(_PURE.fullmatch(name) and _PURE.fullmatch(given))
        if self._may_be_anything(call.func):
            return False
        if functions := self.project.functions(call.func):
            return all(self._is_pure_function(each.node) for each in functions)
        method = method_name(call)
        return method in _PURE_METHODS and method not in self.project.methods_by_name

    def _may_be_anything(self, function: ast.expr) -> bool:
        """Callers that are not seen may pass any function."""
        if not isinstance(function, ast.Name):
            return not isinstance(function, ast.Attribute)
        return any(isinstance(each, ast.arg) for each in bindings_of(function))

    @recursive(False)
    def _is_pure_function(self, function: FunctionNode) -> bool:
        if getattr(function, "decorator_list", None):
            return False
        for node in module_of(function).code_in[function]:
            if isinstance(node, ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal):
                return False
            if isinstance(node, ast.Call) and not (self.is_pure(node) or _fills_local(node)):
                return False
            if isinstance(node, ast.Attribute | ast.Subscript) and not self.project.name_of(node):
                key = key_of(node)
                if is_store(node) or (key and self.changes.is_changed(key)):
                    return False
            variable = self.project.names.resolve(node)
            if _is_global(variable) and not self.changes.is_fixed_global(variable):
                return False
        return True

    @recursive(False)
    def makes_tensors(self, function: FunctionNode) -> bool:
        for node in module_of(function).code_in[function]:
            if isinstance(node, ast.Call) and self.makes_tensor(node):
                return True
        return False

    def makes_tensor(self, call: ast.Call) -> bool:
        if name := self.project.called(call):
            return name.startswith(("tf.", "keras")) and not _PURE.fullmatch(name)
        if isinstance(call.func, ast.Call):
            return True
        return any(self.makes_tensors(each.node) for each in self.project.functions(call.func))

    def is_scoped(self, call: ast.Call) -> bool:
        """Whether the variable scope, or the weights made so far, may matter to it."""
        if name := self.project.called(call):
            if name.startswith("keras_support."):
                return not (_UNSCOPED.match(name) or _is_for_message(call, name))
            given = (x for each in all_arguments(call) for x in self.project.functions(each))
            named = name.startswith(("tf.Variable", "tf.summary.", "tf.compat.", "tf.contrib."))
            return named or any(self._is_scoped_function(each.node) for each in given)
        if isinstance(call.func, ast.Call):
            return not re.search(
                r"\.(Dropout|Flatten|\w+Pooling\dD)$", self.project.called(call.func)
            )
        functions = self.project.functions(call.func)
        if self._may_be_anything(call.func):
            return True
        if functions:
            return any(self._is_scoped_function(each.node) for each in functions)
        method = method_name(call)
        return (
            not method
            or identifier(receiver(call) or call) == "self"
            or method in self.project.methods_by_name
            or any(isinstance(x, Class) for x in self.project.flow.values(call.func))
            or _SCOPE_METHODS.fullmatch(method) is not None
        )

    @recursive(True)
    def _is_scoped_function(self, function: FunctionNode) -> bool:
        code = module_of(function).code_in[function]
        calls = (node for node in code if isinstance(node, ast.Call))
        return bool(getattr(function, "decorator_list", None)) or any(map(self.is_scoped, calls))

    @cached
    def gives_shape(self, function: FunctionNode) -> bool:
        """Whether it returns its argument's sizes in order, with tensors for the unknown ones."""
        if isinstance(function, ast.Lambda) or not parameters(function):
            return False
        tensor, code = parameters(function)[0], module_of(function).code_in[function]
        calls = [node for node in code if isinstance(node, ast.Call)]
        outside = set(filter(None, map(self.project.called, calls)))
        allowed = {"tf.shape", "tf.convert_to_tensor", "tf.unstack", "numpy.array"}
        allowed |= {f"builtins.{x}" for x in "ValueError enumerate isinstance len list".split()}
        allowed |= {"builtins.range", "builtins.zip"}
        computed = (x for x in code if isinstance(x, ast.BinOp | ast.Slice | ast.AugAssign))
        numbers = (x for x in code if isinstance(x, ast.Constant) and type(x.value) is int)
        return (
            "tf.shape" in outside
            and outside <= allowed
            and any(method_name(call) == "as_list" for call in calls)
            and not any(method_name(call) in ("reverse", "pop", "insert") for call in calls)
            and all(isinstance(statement_of(x), ast.Raise) for x in [*computed, *numbers])
            and any(
                key_of(parent(x)) == "shape" or identifier(parent(x)) == "get_shape"
                for x in uses_of(tensor, tensor.arg)
            )
        )


def _is_global(symbol: object) -> TypeGuard[Variable]:
    return isinstance(symbol, Variable) and symbol.scope.parent is None


def _fills_local(call: ast.Call) -> bool:
    owner = receiver(call)
    bindings = bindings_of(owner) if isinstance(owner, ast.Name) else []
    own = [x for x in bindings if isinstance(getattr(parent(x), "value", None), ast.List)]
    inside = all(any(isinstance(x, ast.FunctionDef) for x in ancestors(each)) for each in own)
    return method_name(call) in ("append", "extend") and 0 < len(own) == len(bindings) and inside


def _is_for_message(call: ast.Call, name: str) -> bool:
    reads_name = name.endswith(".current_scope") and not is_called(parent(call))
    return reads_name and isinstance(block_of(statement_of(call))[-1], ast.Raise)
