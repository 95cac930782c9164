"""Python that meant something else while it only built a graph: `==`, and ops that nothing ran."""

import ast
import functools

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import FunctionNode, ancestors, function_of, parent, uses_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.tensors import is_tensor, may_be_tensor
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule

COMPARED_IDENTITY = Code(
    "TFM113",
    Severity.WARNING,
    "`==` on a tensor compared objects, not values",
    "In a TF1 graph a tensor equalled only itself, so the result was one Python bool. Today the "
    "comparison is element-wise. The old result is kept, though it was probably a bug.",
    "If an element-wise comparison was meant, write `tf.equal` or `tf.not_equal`. The model then "
    "computes something new.",
    before="mask = tf.cast(ids != 0, tf.float32)",
    after="mask = tf.cast(not ops.python_equal(ids, 0), tf.float32)",
)
NEVER_RAN = Code(
    "TFM114",
    Severity.WARNING,
    "An op that never ran was removed",
    "TF1 ran an op only if a fetched tensor depended on it. In `tf.function` it would run in "
    "every step.",
    "If it was meant to run, put it back. The program then does something new.",
    before="tf.assign_add(seen, 1)\nreturn loss",
    after="return loss",
)

_STATEFUL = {
    *("Assert", "Print", "assign", "assign_add", "assign_sub", "check_numerics", "print"),
    *("py_func", "py_function", "numpy_function", "verify_tensor_all_finite", "write_file"),
}
# These did their work while the graph was built.
_STATIC_CHECKS = ("rank", "type", "scalar", "integer", "proper", "same_float", "shapes", "global")
_VARIABLE_METHODS = ("assign", "assign_add", "assign_sub", "scatter_add", "scatter_update")
_RUN_BY_KERAS = (
    *("update_state", "reset_state", "merge_state", "load_own_variables"),
    *("train_step", "test_step", "predict_step"),
)
_MASK_TAKERS = ("cast", "to_", "where", "boolean_mask", "reduce_", "logical_", "count_nonzero")


def _builds_graph(site: Site) -> bool:
    """Whether the node is TF1 code that only adds to a graph."""
    module, run = site.editor.module, site.context.run
    if site.was_converted:
        return False
    around = [each for each in ancestors(site.node) if isinstance(each, ast.FunctionDef)]
    decorators = [getattr(x, "func", x) for each in around for x in each.decorator_list]
    if any(site.project.name_of(each) == "tf.function" for each in decorators):
        return False
    if site.in_model or function_of(site.node) in estimators(site.project).input_code:
        return True
    return module.path in run.tf1_files and not site.project.calls_any("enable_eager_execution")


def is_mapped(site: Site) -> bool:
    """tf.data traced its functions even in TF1, and ran all of their stateful ops."""
    return function_of(site.node) in _mapped_functions(site.project)


@functools.lru_cache(maxsize=1)
def _mapped_functions(project: Project) -> set[ast.AST]:
    found = project.method_calls("map", "filter", "flat_map", "interleave")
    return project.reach(argument for call, _ in found for argument in call.args[:1])


@node_rule(ast.Compare)
def identity_comparison(site: Site) -> str | None:
    node = site.node
    if len(node.ops) != 1 or not isinstance(node.ops[0], ast.Eq | ast.NotEq):
        return None
    sides = [node.left, node.comparators[0]]
    if any(map(is_none, sides)):
        return None
    certain = any(is_tensor(site.project, each) for each in sides)
    if not _builds_graph(site):
        return None
    if not (certain or _is_used_as_mask(site, sides) or _may_compare_tensor(site, sides)):
        return None
    doubt = "" if certain else "if this compares a tensor, "
    site.report(COMPARED_IDENTITY, f"{doubt}TF1 compared objects here and not values; that is kept")
    equal = isinstance(node.ops[0], ast.Eq)
    if certain and all(isinstance(each, ast.Name | ast.Attribute) for each in sides):
        return (" is " if equal else " is not ").join(map(site.text, sides))
    operands = ", ".join(map(site.argument, sides))
    return f"{'' if equal else 'not '}{site.support('v1.ops.python_equal')}({operands})"


@node_rule(ast.Compare)
def membership(site: Site) -> str | None:
    """`in` compares with `==`, so it too looked for the very object."""
    node = site.node
    if len(node.ops) != 1 or not isinstance(node.ops[0], ast.In | ast.NotIn):
        return None
    listed = getattr(node.comparators[0], "elts", [])
    doubtful = listed and _may_compare_tensor(site, [node.left, *listed])
    if not (doubtful or is_tensor(site.project, node.left)) or not _builds_graph(site):
        return None
    operands = ", ".join(map(site.argument, [node.left, *node.comparators]))
    negation = "not " if isinstance(node.ops[0], ast.NotIn) else ""
    return f"{negation}{site.support('v1.ops.is_among')}({operands})"


def _may_compare_tensor(site: Site, sides: list[ast.expr]) -> bool:
    """Such as a rate that is a number for one caller and an input for another."""
    return any(may_be_tensor(site.project, each) for each in sides)


def _is_used_as_mask(site: Site, sides: list[ast.expr]) -> bool:
    above = parent(site.node)
    name = site.project.called(above)
    if not name.startswith("tf.") or not name.rpartition(".")[2].startswith(_MASK_TAKERS):
        return False
    return not any("mode" in ast.unparse(each).lower() for each in sides)


@node_rule(ast.Expr, ast.Assign)
def unfetched_op(site: Site) -> None:
    statement, op = site.node, site.node.value
    if not _is_stateful(site, op) or not _is_dropped(statement):
        return
    if is_mapped(site) or not _builds_graph(site) or _is_run_by_keras(site):
        return
    inner = [each for each in ast.walk(op) if isinstance(each, ast.Call) and each is not op]
    if any(site.project.functions(x.func) or "ariable" in site.text(x.func) for x in inner):
        raise Unsupported(
            "nothing fetched this op, so TF1 never ran it, but it would run now",
            "Remove it, and keep any call among its arguments that makes a variable.",
        )
    site.report(NEVER_RAN, f"nothing fetched this {site.text(op.func)}, so it is removed")
    site.editor.remove(statement)


def _is_run_by_keras(site: Site) -> bool:
    """Keras ran all ops of these methods: in a `tf.function`, or only ever eagerly."""
    method = function_of(site.node)
    if getattr(method, "name", "") not in _RUN_BY_KERAS:
        return False
    owner = parent(method)
    return isinstance(owner, ast.ClassDef) and bool(site.project.outside_bases(owner))


def _is_dropped(statement: ast.Expr | ast.Assign) -> bool:
    if isinstance(statement, ast.Expr):
        return True
    target, function = statement.targets[0], function_of(statement)
    if len(statement.targets) > 1 or not isinstance(target, ast.Name):
        return False
    local = isinstance(function, FunctionNode) and not any(
        isinstance(each, ast.Global | ast.Nonlocal) or getattr(each, "id", "") == "locals"
        for each in ast.walk(function)
    )
    return local and not uses_of(target, target.id)


def _is_stateful(site: Site, op: ast.expr) -> bool:
    if not isinstance(op, ast.Call):
        return False
    # An op with a name may be fetched by it.
    if any(keyword.arg == "name" for keyword in op.keywords):
        return False
    module, _, name = site.project.called(op).rpartition(".")
    if module not in ("tf", "tf.debugging", "tf.io"):
        # A data frame has `assign` too, but takes only keywords.
        return not module and getattr(op.func, "attr", "") in _VARIABLE_METHODS and bool(op.args)
    if name.startswith("assert_"):
        return not name.removeprefix("assert_").startswith(_STATIC_CHECKS)
    return name in _STATEFUL or (name.startswith("scatter_") and name != "scatter_nd")
