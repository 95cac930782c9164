"""What can be told about a tensor from the code that computes it."""

import ast

from tfmigrate.analysis import catalog
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    assigned_value,
    followed,
    function_of,
    parent,
    reaching,
    returns_of,
)
from tfmigrate.analysis.node_forms import CLASSIC_DIVISIONS, method_name, positional
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.analysis.sessions.values import PLAIN_MEMBERS

_TENSOR_MODULES = ("tf", "tf.math", "tf.nn", "tf.linalg", "tf.strings", "tf.random", "tf.layers")
# Their results are lists, dicts, Python values, or whatever they were given.
_OTHER_RESULTS = set(
    """
    as_dtype case cond executing_eagerly get_static_value is_tensor is_numeric_tensor map_fn
    meshgrid moments nest py_function scan shape_n split top_k unique unstack while_loop
    """.split()
)
_RANK_KEEPING = {
    f"tf.{name}"
    for name in """
    abs cast exp identity math.is_finite math.is_inf math.is_nan logical_not math.log negative
    ones_like sigmoid sign sqrt square stop_gradient tanh zeros_like
    """.split()
}
_BROADCASTING = {
    f"tf.{name}"
    for name in """
    equal greater greater_equal less less_equal logical_and logical_or not_equal
    """.split()
}
_INPUTS = ("keras_support.v1.model_input", "keras_support.v1.optional_input")
_FLOATS = ("tf.float16", "tf.float32", "tf.float64", "tf.bfloat16")


def _op(project: Project, node: ast.AST) -> str:
    """The current name of the op that `node` calls."""
    name = project.called(node)
    short = name.replace("tf.math.", "tf.", 1)
    return catalog.equivalent(short) or catalog.equivalent(name) or name


def is_tensor(project: Project, node: ast.AST | None, depth: int = 6) -> bool:
    """Whether `node` is certainly a tensor."""
    if node is None or depth == 0:
        return False
    if isinstance(node, ast.Call):
        if project.called(node) in CLASSIC_DIVISIONS:
            return any(is_tensor(project, each, depth - 1) for each in node.args)
        name = _op(project, node)
        if name in _INPUTS:
            return True
        module, _, function = name.rpartition(".")
        known = catalog.equivalent(project.called(node)) or function.startswith("to_")
        plain = function.islower() and function not in _OTHER_RESULTS
        return module in _TENSOR_MODULES and plain and bool(known or module == "tf.layers")
    if isinstance(node, ast.BinOp):
        return any(is_tensor(project, each, depth - 1) for each in (node.left, node.right))
    if isinstance(node, ast.Subscript):
        return is_tensor(project, node.value, depth - 1) or _is_input(project, node.value)
    if isinstance(node, ast.Name) and (bindings := reaching(node)):
        values = map(assigned_value, bindings)
        return _is_input(project, node) or all(is_tensor(project, x, depth - 1) for x in values)
    return False


def may_be_tensor(project: Project, node: ast.AST) -> bool:
    """Whether a tensor may reach `node` through variables, parameters, attributes and dicts."""
    sources, seen = program_of(project).values.sources, set()
    pending: list[tuple[ast.AST, tuple[object, ...]]] = [(node, ())]  # With the keys still to take.
    while pending:
        each, keys = item = pending.pop()
        if item in seen or len(keys) > 2:
            continue
        seen.add(item)
        if not keys and is_tensor(project, each):
            return True
        if isinstance(each, ast.Name | ast.arg | ast.Attribute):
            plain = getattr(each, "attr", "") in PLAIN_MEMBERS
            pending += [] if plain else [(source, keys) for source in sources(each)]
        else:
            pending += _handed_on(project, each, keys)
    return False


def _handed_on(
    project: Project, node: ast.AST, keys: tuple[object, ...]
) -> list[tuple[ast.AST, tuple[object, ...]]]:
    """The expressions whose value, or whose item, is that of `node` under `keys`."""
    if isinstance(node, ast.Subscript):
        key, stored = constant(node.slice), program_of(project).values.sources(node)
        targets = ((x, getattr(parent(x), "targets", [x])[0]) for x in stored)
        put = [(x, keys) for x, y in targets if constant(getattr(y, "slice", None)) == key]
        return [(node.value, (key, *keys)), *put] if isinstance(key, str) else []
    if method_name(node) in ("get", "pop") and isinstance(positional(node), ast.Constant):
        return [(node.func.value, (node.args[0].value, *keys))]  # type: ignore[attr-defined]
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [
            (value, keys[1:]) for key, value in pairs if (getattr(key, "value", key),) == keys[:1]
        ]
    if isinstance(node, ast.Call):
        named = node.keywords if project.called(node) == "builtins.dict" else []
        results = [(x, keys) for f in project.functions(node.func) for x in returns_of(f.node)]
        return [*results, *((x.value, keys[1:]) for x in named if (x.arg,) == keys[:1])]
    if isinstance(node, ast.IfExp):
        return [(node.body, keys), (node.orelse, keys)]
    if isinstance(node, ast.BinOp) and not keys:
        return [(node.left, keys), (node.right, keys)]
    return [(each, keys) for each in node.values] if isinstance(node, ast.BoolOp) else []


def _is_input(project: Project, node: ast.AST) -> bool:
    """Whether `node` is the features or labels of a model function."""
    if not isinstance(node, ast.Name) or node.id not in ("features", "labels"):
        return False
    bindings = reaching(node)
    if len(bindings) != 1 or not isinstance(bindings[0], ast.arg):
        return False
    return parent(parent(bindings[0])) in estimators(project).model_functions


def is_float(project: Project, node: ast.expr) -> bool:
    node = followed(node)
    if isinstance(node, ast.BinOp):
        return is_float(project, node.left) or is_float(project, node.right)
    if isinstance(node, ast.Call):
        written = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        if _op(project, node) in ("tf.cast", "tf.constant"):
            return any(project.name_of(each) in _FLOATS for each in written)
        return _op(project, node) in ("tf.to_float", "tf.sqrt", "tf.exp", "tf.math.log")
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def covers(project: Project, condition: ast.expr, value: ast.expr) -> bool:
    """Whether `condition` certainly has as many axes as `value`."""
    wanted = _origins(project, value, broadcasting=False)
    return bool(wanted & _origins(project, condition, broadcasting=True))


def _origins(project: Project, node: ast.expr, broadcasting: bool, depth: int = 8) -> set[object]:
    """The variables whose rank `node` has; with `broadcasting`, has at least."""
    operands: list[ast.expr] = []
    found: set[object] = set()
    if isinstance(node, ast.Name):
        bindings = reaching(node)
        if len(bindings) == 1 and function_of(bindings[0]) is function_of(node):
            found.add(bindings[0])
            operands = list(filter(None, [assigned_value(bindings[0])]))
    elif isinstance(node, ast.UnaryOp):
        operands = [node.operand]
    elif isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        sides = [node.left, node.right]
        operands = [each for each in sides if not isinstance(each, ast.Constant)]
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        ordering = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        operands = [node.left, *node.comparators] if ordering else []
    elif isinstance(node, ast.Call) and _op(project, node) in _RANK_KEEPING:
        operands = node.args[:1]
    elif isinstance(node, ast.Call) and _op(project, node) in _BROADCASTING:
        operands = node.args[:2]
    if depth and (broadcasting or len(operands) == 1):
        for operand in operands:
            found |= _origins(project, operand, broadcasting, depth - 1)
    return found
