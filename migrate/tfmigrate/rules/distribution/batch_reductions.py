"""Sums, and means that are not used linearly, must take in the examples of every replica."""

import ast
import re

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    followed,
    function_of,
    module_of,
    parent,
    uses_of,
)
from tfmigrate.analysis.node_forms import (
    CLASSIC_DIVISIONS,
    all_arguments,
    keyword_value,
    positional,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.strategies import had_horovod, had_synchronous_strategy
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Context, constant
from tfmigrate.engine.registry import project_rule

OVER_REPLICAS = Code(
    "TFM508",
    Severity.NOTE,
    "A reduction over the batch spans the replicas",
    "Each replica sees a part of the batch. `over_replicas` combines their results when the "
    "reduced axis is the batch's, so that N replicas compute what one would. With one it does "
    "nothing.",
    "Nothing is needed.",
    "loss = tf.reduce_sum(errors * mask) / tf.reduce_sum(mask)",
    "loss = over_replicas(tf.reduce_sum(errors * mask)) / over_replicas(tf.reduce_sum(mask))",
)
MIXES_EXAMPLES = Code(
    "TFM509",
    Severity.WARNING,
    "Examples may be compared with each other",
    "Each replica sees only its part of the batch, so on N replicas this differs from one device "
    "with N times the batch. In-batch negatives, for one, come from that part alone.",
    "To use the whole batch, pass the tensors through keras_support.whole_batch.",
)


def _both(*names: str) -> set[str]:
    return {f"tf.{module}{name}" for name in names for module in ("", "math.")}


_ALWAYS = _both("reduce_sum", "count_nonzero", "reduce_max", "reduce_min") | {"tf.nn.l2_loss"}
_MEANS = _both("reduce_mean")
_MIXING = _both("reduce_std", "reduce_variance", "reduce_logsumexp", "reduce_prod") | {"tf.norm"}
_LINEAR = _both("add", "add_n", "subtract", "negative") | {"tf.identity", "tf.cast", "tf.stack"}
_WEIGHTS = ("get_weight", "new_weight", "trainable_weights", "all_weights", "gradients", "losses")
_DIVISIONS = _both("divide", "truediv", "divide_no_nan") | {
    *CLASSIC_DIVISIONS,
}


@project_rule
def batch_reductions(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    kept = [had_synchronous_strategy(project, x) or had_horovod(project, x) for x in found.sites]
    if not found.model_functions or (kept and all(kept)):
        return
    # An earlier run decided for the files that it converted, when it could see their Estimators.
    fresh = {
        x for path, x in project.modules.items() if not context.run.originals[path].is_converted
    }
    code = [x for x in project.code_reached(found.model_functions) if module_of(x) in fresh]
    pairing = any(project.called(x) in ("tf.eye", "tf.linalg.diag_part", "tf.range") for x in code)
    for node in code:
        if (divisor := _divisor(project, node)) and _is_batch_size(context, divisor):
            size = context.support(node, "distribute.global_batch_size")
            context.editor(node).wrap(divisor, f"{size}({{}})")
            context.report(OVER_REPLICAS, node, "this now divides by the global batch size")
    for call in (node for node in code if isinstance(node, ast.Call)):
        name = project.called(call)
        if name in _ALWAYS | _MEANS | _MIXING:
            _reduction(context, call, name)
        elif name == "tf.nn.moments" and _may_reduce_rows(call, "axes"):
            context.editor(call).replace(call.func, context.support(call, "distribute.moments"))
        elif name in ("tf.matmul", "tf.linalg.matmul") and pairing and _pairs_rows(project, call):
            context.report(MIXES_EXAMPLES, call, "this may multiply a batch by itself")


def _reduction(context: Context, call: ast.Call, name: str) -> None:
    project = context.project
    operand = next(iter(all_arguments(call)), None)
    if operand is None or not _may_reduce_rows(call, "axis") or _is_weight(project, operand):
        return
    if isinstance(followed(operand), ast.List | ast.Tuple) or project.called(parent(call)).endswith(
        "_replicas"
    ):
        return
    bases = [base for each in ancestors(call) for base in getattr(each, "bases", ())]
    if any("Optimizer" in ast.unparse(base) for base in bases):
        return
    if name in _MIXING:
        context.report(MIXES_EXAMPLES, call, f"if {name} reduces the batch, it sees only a part")
    elif name in _ALWAYS or not _is_used_linearly(project, call, operand, set()):
        context.editor(call).wrap(
            call, f"{context.support(call, 'distribute.over_replicas')}({{}})"
        )
        context.report(OVER_REPLICAS, call, f"{name} now spans the replicas")


def _may_reduce_rows(call: ast.Call, parameter: str) -> bool:
    axis = keyword_value(call, parameter)
    axis = axis or (
        call.args[1] if len(call.args) > 1 and "l2_loss" not in ast.unparse(call.func) else None
    )
    if is_none(axis):
        return True
    value = constant(axis)
    if value is UNKNOWN:
        return parameter == "axes"
    return value == 0 or (isinstance(value, list | tuple) and 0 in value)


def _is_weight(project: Project, node: ast.expr, depth: int = 0) -> bool:
    """Whether `node` plainly holds no example. The step checks the rest when it is traced."""
    node = followed(node)
    if isinstance(node, ast.ListComp) and depth < 8:
        return _is_weight(project, node.elt, depth + 1)
    if isinstance(node, ast.Name) and depth < 8:
        values = [_source(each) for each in bindings_of(node)]
        return bool(values) and all(x and _is_weight(project, x, depth + 1) for x in values)
    name = project.called(node)
    if name in _both("square", "abs") | {"tf.cast"} and (inner := positional(node)):
        return _is_weight(project, inner, depth + 1)
    return name.startswith("keras_support.") and name.endswith(_WEIGHTS)


def _source(binding: ast.AST) -> ast.expr | None:
    """What a variable is assigned, or takes its values from in a loop."""
    loop = parent(binding)
    if isinstance(loop, ast.For | ast.comprehension) and loop.target is binding:
        return loop.iter
    return assigned_value(binding)


def _is_used_linearly(
    project: Project, node: ast.AST, reduced: ast.expr, seen: set[ast.AST]
) -> bool:
    """Whether averaging the replicas' results afterwards gives what averaging this first would."""
    if node in seen:
        return True
    seen.add(node)
    above = parent(node)

    def linear(following: ast.AST) -> bool:
        return _is_used_linearly(project, following, reduced, seen)

    if isinstance(above, ast.BinOp):
        other = above.right if above.left is node else above.left
        inside = ast.dump(other) in ast.dump(reduced)  # As in `x - mean(x)`.
        product = isinstance(above.op, ast.Mult) and project.called(followed(other)) in _MEANS
        divisor = isinstance(above.op, ast.Div) and above.right is node
        return not (inside or product or divisor or isinstance(above.op, ast.Pow)) and linear(above)
    if isinstance(above, ast.UnaryOp | ast.List | ast.Tuple | ast.keyword | ast.IfExp):
        return linear(above)
    if isinstance(above, ast.Assign | ast.AugAssign):
        target = above.targets[0] if isinstance(above, ast.Assign) else above.target
        return not isinstance(target, ast.Name) or all(map(linear, uses_of(target, target.id)))
    if isinstance(above, ast.Return):
        return all(map(linear, project.callers(function_of(above))))
    name = project.called(above)
    if name in CLASSIC_DIVISIONS:
        return positional(above) is node and linear(above)
    if name in _LINEAR | _MEANS | _ALWAYS | _both("multiply"):
        return linear(above)
    ends = name.startswith(
        ("tf.estimator.", "tf.print", "tf.debugging.", "tf.control_dep")
    ) or not name.startswith("tf.")
    return ends and not isinstance(above, ast.Compare)


def _divisor(project: Project, node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div):
        top, bottom = (
            (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        )
    elif isinstance(node, ast.Call) and project.called(node) in _DIVISIONS and node.args[1:]:
        top, bottom = node.args[:2]
    else:
        return None
    # A size divided by the batch size is a shape, which stays the replica's own.
    return None if re.search(r"shape|size\(", ast.unparse(followed(top))) else bottom


def _is_batch_size(context: Context, node: ast.expr) -> bool:
    project = context.project
    if project.called(node).endswith("global_batch_size"):
        return False
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _is_batch_size(context, node.left) != _is_batch_size(context, node.right)
    converted = project.called(node) in ("tf.cast", "builtins.float", "tf.constant")
    if converted and (inner := positional(node)):
        return _is_batch_size(context, inner)
    if followed(node) is not node and _is_batch_size(context, followed(node)):
        return True
    text = ast.unparse(node)
    if (
        re.fullmatch(r"(.*shape\(.*\)|.*\.shape|.*as_list\(\))\[0\]", text)
        or project.called(node) == "tf.size"
    ):
        return True
    sites = estimators(project).sites
    already_global = any(
        "TPU" in project.called(x) or module_of(x).path in context.run.towered for x in sites
    )
    named = re.search(r"batch_?size['\"\]]*$", text.lower()) and "global" not in text.lower()
    return bool(named) and (not already_global or text.startswith("params["))


def _pairs_rows(project: Project, call: ast.Call) -> bool:
    transposed = any(x.arg == "transpose_b" for x in call.keywords) or (
        len(call.args) > 1 and project.called(followed(call.args[1])) == "tf.transpose"
    )
    table = re.search(
        r"weight|table|kernel|\bw\b|\bk\b|key", ast.unparse(positional(call, 1) or call).lower()
    )
    return transposed and not table and not any(_is_weight(project, x) for x in call.args)
