"""Losses that are not scaled so that the replicas' summed gradients are the global batch's."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.batch_sizes import Size, Sizes
from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.loss_terms import Form, LossReader
from tfmigrate.analysis.modules import code_of, function_of, module_of, statement_of
from tfmigrate.analysis.node_forms import argument, last_name, method_name
from tfmigrate.analysis.project import own_nodes
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.datasets import batch_sizes
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program

_AVERAGE = "loss = tf.nn.compute_average_loss(losses, global_batch_size=global_batch)"
LOCAL_DIVISOR = Code(
    "TFM910",
    Severity.WARNING,
    "A loss is divided by the per-replica batch size",
    "The replicas' gradients are summed, so N replicas take a step N times too large.",
    "Divide by the global batch size.",
    before="loss = tf.reduce_sum(losses) / per_replica_batch",
    after=_AVERAGE,
)
UNSCALED = Code(
    "TFM911",
    Severity.WARNING,
    "A loss is not scaled by the number of replicas",
    "The replicas' gradients are summed, so a mean or a regularizer counts once per replica.",
    "Use `tf.nn.compute_average_loss`, or `tf.nn.scale_regularization_loss` for a regularizer.",
    before="loss = tf.reduce_mean(losses)",
    after=_AVERAGE,
)
SCALED_TWICE = Code(
    "TFM912",
    Severity.WARNING,
    "A loss is scaled twice",
    "`compute_average_loss`, a division by the global batch size and a Keras 3 loss object that "
    "averages each account for the replicas already, so a second scaling shrinks the step.",
    "Remove the second scaling.",
    before=f"{_AVERAGE} / strategy.num_replicas_in_sync",
    after=_AVERAGE,
)
RATIO_OF_SUMS = Code(
    "TFM913",
    Severity.WARNING,
    "A loss is a ratio of batch sums",
    "Each replica divides by its own sum, so the result depends on how the batch is split.",
    "Sum the denominator over the replicas before dividing.",
    before="loss = tf.reduce_sum(losses * mask) / tf.reduce_sum(mask)",
    after='total = tf.distribute.get_replica_context().all_reduce("sum", tf.reduce_sum(mask))\n'
    "loss = tf.reduce_sum(losses * mask) / total",
)

_DIFFERENTIATES = ("gradient", "minimize")
_CODES = {
    Form.MEAN: UNSCALED,
    Form.PENALTY: UNSCALED,
    Form.LOCAL: LOCAL_DIVISOR,
    Form.TWICE: SCALED_TWICE,
    Form.RATIO: RATIO_OF_SUMS,
}


def badly_scaled(program: Program) -> Iterator[Fault]:
    steps = [*program.replica_functions, *program.distributed_methods("train_step")]
    gradients = [x for x in calls_in(dict.fromkeys(steps)) if method_name(x) in _DIFFERENTIATES]
    inputs = batch_sizes(program) if gradients else ()
    sizes = Sizes(program, {size: kind for given, kind in inputs for size in given})
    reader = LossReader(program, sizes)
    for gradient in gradients:
        loss = argument(gradient, 0, "target", "loss")
        if not loss or not _is_for_weights(program, gradient):
            continue
        terms, afterwards = reader.terms(loss), list(_done_to(program, gradient))
        divisions = [node for node in afterwards if _divides_by_replicas(sizes, node)]
        if divisions and all(term.form is Form.SCALED for term in terms):
            message = (
                f"{quoted(divisions[0])} scales the gradients of a loss that is already scaled."
            )
            yield fault(SCALED_TWICE, divisions[0], message)
        for term in (term for term in terms if term.form in _CODES):
            may_be_mended = term.form not in (Form.RATIO, Form.TWICE)
            if not (may_be_mended and any(_averages(sizes, node) for node in afterwards)):
                message = f"{quoted(term.node)} {term.form.value}."
                yield fault(_CODES[term.form], term.node, message)


def _is_for_weights(program: Program, gradient: ast.Call) -> bool:
    """A gradient penalty or an adversarial step watches an input, and is not summed."""
    given = argument(gradient, 1, "sources")
    watches = (x for x in program.named_calls("watch") if function_of(x) is function_of(gradient))
    watched = {ast.unparse(each) for call in watches for each in call.args}
    names = {ast.unparse(each) for each in getattr(given, "elts", [given]) if each}
    return not any("variables" not in x and "weights" not in x for x in names & watched)


def _done_to(program: Program, gradient: ast.Call) -> Iterator[ast.AST]:
    """The code that works on a step's gradients."""
    function = function_of(gradient)
    yield from _working_on(program, statement_of(gradient))
    for caller in program.callers(function):  # A helper returns them.
        if function_of(caller) in program.replica_functions:
            yield from _working_on(program, statement_of(caller))


def _working_on(program: Program, start: ast.stmt) -> Iterator[ast.AST]:
    carriers = _assigned(start)
    yield from (x for x in own_nodes(start) if isinstance(start, ast.Assign | ast.Expr))
    for node in code_of([function_of(start)]):
        if node is start or not isinstance(node, ast.Assign | ast.Expr | ast.For | ast.Return):
            continue
        value = node.iter if isinstance(node, ast.For) else node.value
        parts = list(own_nodes(value)) if value else []
        if any(isinstance(part, ast.Name) and part.id in carriers for part in parts):
            carriers |= _assigned(node.target if isinstance(node, ast.For) else node)
            yield from parts
            calls = (part for part in parts if isinstance(part, ast.Call))
            yield from code_of(x for call in calls for x in program.callees(call.func))
            yield from code_of(part for part in parts if isinstance(part, ast.Lambda))


def _divides_by_replicas(sizes: Sizes, node: ast.AST) -> bool:
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Div):
        return False
    is_gradient = last_name(node.left).lower().startswith("g")
    return is_gradient and sizes.of(node.right) is Size.REPLICAS


def _averages(sizes: Sizes, node: ast.AST) -> bool:
    """Gradients that are averaged over the replicas make a plain mean right."""
    if isinstance(node, ast.Call) and last_name(node) == "all_reduce":
        return "mean" in ast.unparse(argument(node, 0, "reduce_op") or node).lower()
    if last_name(node) in ("assign", "assign_add", "assign_sub"):
        return "VariableAggregation.MEAN" in module_of(node).text
    return sizes.of(node) is Size.REPLICAS


def _assigned(node: ast.AST) -> set[str]:
    names = (each for each in own_nodes(node) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
