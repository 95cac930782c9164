"""Makes the nodes of a stored graph again, with `tf.cond` and `tf.while_loop` for TF1's own."""

import collections
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..._private import internals, trace_internals
from . import stored_ops
from .stored_flow import HANDLE_MAKERS, Branches, Loop, Node, Port, Stretch, behind
from .stored_ops import PASSING_ON, Array, Held, Made, Value, stored_shape, tensor_of

# These cost nothing and cannot fail, so they may run though their branch does not.
_HARMLESS = (*PASSING_ON, *HANDLE_MAKERS, "Const", "NoOp")


class LeftOut(Exception):
    """Says which node could not be made, and why."""


class Builder:
    """For one graph, branch or loop body. It sees the values of those around it."""

    def __init__(
        self,
        special: Callable[[Node, str], Made | None],
        replaced: Mapping[Port, tf.Tensor],
        names: Mapping[str, str],
    ) -> None:
        """`special` makes the nodes that are more than an op, and `names` has their new names."""
        self.values = collections.ChainMap[Port, Value]()
        self.ops = collections.ChainMap[str, tf.Operation]()
        self.left_out: dict[str, LeftOut] = {}
        self._special, self._replaced, self._names = special, replaced, names
        self._gradient_arrays: set[Port] = set()
        self._graph: Any = internals.current_graph()

    def _inner(self) -> "Builder":
        inner = Builder(self._special, self._replaced, {})
        inner.values, inner.ops = self.values.new_child(), self.ops.new_child()
        inner.left_out, inner._gradient_arrays = self.left_out, self._gradient_arrays
        return inner

    def build_all(self, nodes: Sequence[Node]) -> None:
        """Make all that can be made. Most programs never ask for the rest."""
        branches = Branches(behind((node.name for node in nodes), nodes))
        for stretch in branches.stretches():
            try:
                self._stretch(stretch, branches)
            except LeftOut as reason:
                self.left_out.update((node.name, reason) for node in stretch.nodes)

    def _value(self, port: Port) -> Value:
        if port in self._replaced:
            return self._replaced[port]
        if port not in self.values:
            raise self._reason(port[0])
        return self.values[port]

    def _reason(self, name: str) -> LeftOut:
        return self.left_out.get(name, LeftOut(f"{name} is not among the model's own ops"))

    def _stretch(self, stretch: Stretch, branches: Branches) -> None:
        if stretch.guard and not all(node.op in _HARMLESS for node in stretch.nodes):
            self._guarded(stretch, branches)
        else:
            for node in stretch.nodes:
                self._node(node, branches)

    def _node(self, node: Node, branches: Branches) -> None:
        name = self._names.get(node.name) or node.name.rstrip("/")
        try:
            made = self._special(node, name) or self._made(node, name, branches)
        except (ValueError, TypeError, tf.errors.OpError) as error:
            cause = str(error).partition("\n")[0]
            raise LeftOut(f"the {node.op} op {node.name} cannot be made: {cause}") from error
        self.ops[node.name] = made.op
        ports = [(node.name, index) for index in range(len(made.outputs))]
        self.values.update(zip(ports, made.outputs, strict=True))
        handed_on = node.op in PASSING_ON and node.inputs[0] in self._gradient_arrays
        if handed_on or node.op.startswith("TensorArrayGrad"):
            self._gradient_arrays.update(ports)

    def _made(self, node: Node, name: str, branches: Branches) -> Made:
        if missing := [each for each in node.waits if each not in self.ops]:
            raise self._reason(missing[0])
        inputs = list(map(self._value, node.inputs))
        with tf.control_dependencies([self.ops[each] for each in node.waits]):
            if node.loop is not None:
                return self._loop(node.loop)
            if node.op == "Merge":
                return self._merge(node, name, *branches.choice_of(node))
            of_gradient = any(port in self._gradient_arrays for port in node.inputs[:1])
            return stored_ops.make(self._graph, node, inputs, name, of_gradient)

    def _predicate(self, port: Port) -> tf.Tensor:
        return tensor_of(self._value(port))

    def _merge(self, node: Node, name: str, predicate: Port, *sides: Port) -> Made:
        choices = (functools.partial(_carried, self._value(port)) for port in sides)
        made = stored_ops.passed_on(node, tf.cond(self._predicate(predicate), *choices), name)
        stored_ops.take_shape(tensor_of(made.outputs[0]), stored_shape(node))
        return made

    def _guarded(self, stretch: Stretch, branches: Branches) -> None:
        """Where the guard fails its results are blanks, which no Merge then chooses."""
        found: dict[Port, Value] = {}
        carried: list[Any] = []

        def run() -> list[Any]:
            inner = self._inner()
            for node in stretch.nodes:
                inner._node(node, branches)
            found.update((port, inner._value(port)) for port in stretch.results)
            carried.extend(x for x in found.values() if not isinstance(x, Held))
            with tf.control_dependencies(list(inner.ops.maps[0].values())):
                return [tf.constant(True), *carried]

        def skip() -> list[Any]:
            return [tf.constant(False), *tf.nest.map_structure(_blank, carried)]

        tests = [(self._predicate(port), side) for port, side in sorted(stretch.guard)]
        holds = [test if side else tf.logical_not(test) for test, side in tests]
        done, *results = tf.cond(functools.reduce(tf.logical_and, holds), run, skip, name="branch")
        self.ops.update((node.name, done.op) for node in stretch.nodes)
        for port, value in found.items():
            if isinstance(value, Held):
                self.values[port] = Held(value.variable, value.is_resource, (done.op,))
            else:
                self.values[port] = results.pop(0)

    def _loop(self, loop: Loop) -> Made:
        starts = [_carried(self._value(node.inputs[0])) for node in loop.variables]
        shapes = [
            Array(*[tf.TensorShape([])] * 2) if isinstance(start, Array) else stored_shape(node)
            for node, start in zip(loop.variables, starts, strict=True)
        ]

        def computed(wanted: Sequence[Port], given: Sequence[Any]) -> list[Any]:
            inner = self._inner()
            for node, value in zip(loop.variables, given, strict=True):
                inner.values[node.name, 0] = value
                inner.ops[node.name] = tf.identity(tensor_of(value)).op
            nodes = behind((name for name, _ in wanted), loop.nodes)
            # The gradient of a loop inside a branch asks again for that branch's condition.
            branches = Branches(nodes, frozenset().union(*map(Branches(nodes).guard_of, wanted)))
            for stretch in branches.stretches():
                inner._stretch(stretch, branches)
            return [_carried(inner._value(port)) for port in wanted]

        def turn(*given: Any) -> list[Any]:
            results = computed([node.inputs[1] for node in loop.variables], given)
            for result, shape in zip(*map(tf.nest.flatten, (results, shapes)), strict=True):
                result.set_shape(shape)
            return results

        ends = tf.while_loop(lambda *x: computed([loop.test], x)[0], turn, starts, shapes)
        return Made(ends, tf.nest.flatten(ends)[0].op)


def _carried(value: Value) -> Any:
    """What a loop or a branch can return for `value`."""
    return value if isinstance(value, Array) else tf.identity(tensor_of(value))


def _blank(like: tf.Tensor) -> tf.Tensor:
    if like.dtype == tf.resource:
        return stored_ops.opaque(internals.scratch_handle(tf.float32))
    if like.dtype == tf.variant:
        dtype = trace_internals.element_type(like)
        return tf.raw_ops.TensorListReserve(element_shape=-1, num_elements=0, element_dtype=dtype)
    return tf.zeros([size or 0 for size in like.shape] if like.shape.rank else [], like.dtype)
