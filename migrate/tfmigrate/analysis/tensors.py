"""What can be told about a tensor from the code that computes it."""

import ast
import functools

from tfmigrate.analysis import catalog
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import assigned_value, followed, function_of, parent, reaching
from tfmigrate.analysis.node_forms import CLASSIC_DIVISIONS
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.sessions.values import PLAIN_MEMBERS
from tfmigrate.analysis.tracer import Route

_TENSOR_MODULES = (
    "tf",
    *(f"tf.{x}" for x in ("image", "layers", "linalg", "math", "nn", "random", "strings")),
)
# Their results are lists, dicts, Python values, or whatever they were given.
_OTHER_RESULTS = set(
    """
    as_dtype case cond executing_eagerly get_static_value is_tensor is_numeric_tensor map_fn
    meshgrid moments nest py_function scan shape_n split top_k unique unstack while_loop
    clip_by_global_norm combined_non_max_suppression collapse_repeated compute_accidental_hits
    ctc_beam_search_decoder ctc_greedy_decoder ctc_unique_labels dynamic_partition eigh identity_n
    image_gradients lu max_pool_with_argmax non_max_suppression_padded normalize normalize_moments
    non_max_suppression_with_scores qr quantize required_space_to_batch_paddings slogdet svd
    sample_distorted_bounding_box sufficient_statistics unique_with_counts weighted_moments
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
_INPUTS = ("tf.placeholder", "keras_support.v1.model_input", "keras_support.v1.optional_input")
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
    routes = reachable([Route(node)], functools.partial(_handed_on, project))
    return any(not each.steps and is_tensor(project, each.node) for each in routes)


def _handed_on(project: Project, route: Route) -> list[Route]:
    """Attributes count by their names alone, and items only under keys that are texts."""
    node, _, keys = route
    if len(keys) > 2 or getattr(node, "attr", "") in PLAIN_MEMBERS:
        return []
    if isinstance(node, ast.Name | ast.arg | ast.Attribute):
        return [Route(each, (), keys) for each in project.ingredients(node)]
    if isinstance(node, ast.BinOp) and not keys:
        return [Route(node.left), Route(node.right)]
    if not isinstance(node, ast.Subscript):
        return [Route(x, (), steps) for x, _, steps in project.earlier(route) if None not in steps]
    if not isinstance(key := constant(node.slice), str):
        return []
    stores = ((x, getattr(parent(x), "targets", [x])[0]) for x in project.ingredients(node))
    put = [Route(x, (), keys) for x, y in stores if constant(getattr(y, "slice", None)) == key]
    return [Route(node.value, (), (followed(node.slice), *keys)), *put]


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
    wanted = _rank_givers(project, value, broadcasting=False)
    return bool(wanted & _rank_givers(project, condition, broadcasting=True))


def _rank_givers(
    project: Project, node: ast.expr, broadcasting: bool, depth: int = 8
) -> set[object]:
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
            found |= _rank_givers(project, operand, broadcasting, depth - 1)
    return found
