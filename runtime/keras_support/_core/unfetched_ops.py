"""Leaves out the Python functions, checks and prints that no result of a step waits for.

TF1 ran only what was fetched, and a `tf.function` runs every op that has an effect. One that
stands as a statement of its own, such as a plain `tf.print(x)`, still runs.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import tensorflow as tf

from .._private import internals, trace_internals

_EFFECTS = {"PyFunc", "EagerPyFunc", "Assert", "Print", "PrintV2", "CheckNumerics", "WriteFile"}
_CALLS = {"If", "While", "Case", "StatefulPartitionedCall"}
_READS = ("ReadVariableOp", "ResourceGather", "VariableShape", "LookupTable", "Identity")
_DRAWS = ("Random", "TruncatedNormal", "Multinomial")


def skip_unfetched(fetched: Any, scratch: Iterable[tf.Variable] = ()) -> list[tf.Operation]:
    """End a trace with this. Returns the ops that will not run, in order.

    Whatever changes a variable counts as fetched, but for those in `scratch` that nothing reads.
    """
    graph = internals.current_graph()
    if graph is None:
        return []
    ops = graph.get_operations()
    doubtful = after_effects(graph)
    if not doubtful:
        return []
    awaited = {source for op in ops for source in _sources(op)}
    unsaved = {id(variable.handle) for variable in scratch}
    writes = {op: _variables(op) for op in doubtful if _changes_state(op)}
    roots = [op for op in doubtful if op not in awaited and op not in writes and _is_statement(op)]
    roots += [op for op, handles in writes.items() if not (handles and handles <= unsaved)]
    needed = behind([*roots, *ops_of(fetched)])
    while True:
        read = {handle for op in needed if op.type in _READS for handle in _variables(op)}
        more = [op for op, handles in writes.items() if op not in needed and handles & read]
        if not more:
            break
        needed |= behind(more)
    skipped = [op for op in doubtful if op not in needed]
    internals.leave_out(graph, skipped)
    return skipped


def after_effects(graph: tf.Graph) -> dict[tf.Operation, None]:
    """The Python functions, checks and prints, and the ops that wait for one, in order."""
    found: dict[tf.Operation, None] = {}
    for op in graph.get_operations():
        if _has_effect(op) or any(source in found for source in _sources(op)):
            found[op] = None
    return found


def loose_ends(make: Callable[[], Any]) -> list[tf.Operation]:
    """Call `make`, and return the ops that it traced and that none of the others waits for."""
    graph = internals.current_graph()
    before = len(graph.get_operations()) if graph else 0
    make()
    made = graph.get_operations()[before:] if graph else []
    awaited = {source for op in made for source in _sources(op)}
    return [op for op in made if op not in awaited]


def is_among(tensor: tf.Tensor, skipped: Collection[tf.Operation]) -> bool:
    return bool(tf.is_symbolic_tensor(tensor)) and tensor.op in skipped


def traced_again(tensor: tf.Tensor, skipped: list[tf.Operation]) -> tf.Tensor:
    """A skipped tensor, with the skipped ops behind it copied into the branch being traced."""
    return copied(tensor, filter(behind([tensor.op]).__contains__, skipped), {})


def copied(value: Any, ops: Iterable[tf.Operation], given: dict[tf.Operation, Any]) -> Any:
    """`value`, from copies of `ops` in the current trace. `given` has the outputs of other ops."""
    graph, outputs = internals.current_graph(), dict(given)
    copies: dict[tf.Operation, tf.Operation] = {}

    def copy_of(x: Any) -> Any:
        known = tf.is_symbolic_tensor(x) and x.op in outputs
        return outputs[x.op][x.value_index] if known else x

    for op in ops:
        trace_internals.share_functions(op.graph, graph, op)
        with tf.control_dependencies([copies[x] for x in op.control_inputs if x in copies]):
            inputs = list(map(copy_of, op.inputs))
            copies[op] = trace_internals.op_like(op, graph, inputs, op.node_def.attr)
        outputs[op] = copies[op].outputs
        for old, new in zip(op.outputs, outputs[op], strict=True):
            new.set_shape(old.shape)
    return tf.nest.map_structure(copy_of, value, expand_composites=True)


def ops_of(fetched: Any) -> list[tf.Operation]:
    flat = tf.nest.flatten(fetched, expand_composites=True)
    ops = [each.op if tf.is_symbolic_tensor(each) else each for each in flat]
    return [op for op in ops if isinstance(op, tf.Operation)]


def _sources(op: tf.Operation) -> list[tf.Operation]:
    return [*(tensor.op for tensor in op.inputs), *op.control_inputs]


def behind(targets: list[tf.Operation]) -> set[tf.Operation]:
    found, pending = set(), list(targets)
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            pending += _sources(op)
    return found


def _kinds(op: tf.Operation) -> set[str]:
    """The op's type, or those of the ops inside a branch, a loop or a call."""
    if op.type not in _CALLS:
        return {op.type}
    functions = trace_internals.called_functions(op.graph, op.node_def)
    return {node.op for each in functions for node in each.cached_definition.node_def} - _CALLS


def _has_effect(op: tf.Operation) -> bool:
    return not _EFFECTS.isdisjoint(_kinds(op))


def _changes_state(op: tf.Operation) -> bool:
    others = (x for x in _kinds(op) - _EFFECTS if not x.startswith((*_READS, *_DRAWS)))
    return any(op.graph.op_def_for_type(kind).is_stateful for kind in others)


def _is_statement(op: tf.Operation) -> bool:
    """Whether it gives no value. A branch that gives none, as around an assertion, has a dummy."""
    if op.type == "Identity" and op.inputs[0].op.type == "If":
        return bool(op.outputs[0].dtype == tf.bool and op.outputs[0].shape.rank == 0)
    return not op.outputs


def _variables(op: tf.Operation) -> set[int]:
    """The ids of the handles of the variables that `op` is given."""
    found = set()
    for handle in (tensor for tensor in op.inputs if tensor.dtype == tf.resource):
        while tf.is_symbolic_tensor(handle):
            captures = (outer for outer, inner in handle.graph.captures if inner is handle)
            handle = next(captures, None)
        found.add(id(handle))
    return found
