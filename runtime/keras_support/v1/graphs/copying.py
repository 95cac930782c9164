"""Copies the ops that a step needs from a model's trace into the function that is being made."""

import zlib
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from ..._core import hooks, step, variables
from ..._distribute import gradients, replicas
from ..._private import internals, trace_internals
from . import pruning
from .trace import Trace

_SHUFFLES = ("ShuffleDataset", "ShuffleAndRepeatDataset")


class Copier:
    """Every replica computes the whole batch. They agree wherever that could come out unequal."""

    def __init__(self, trace: Trace, given: dict[str, tf.Tensor], seed: int | None, salt: int):
        """Unseeded random ops get `seed`, if any. `salt` sets this step's numbers apart."""
        self.trace, self.seed, self.salt = trace, seed, salt
        self.values = dict(given)  # By the name of the tensor in the trace.
        self.ops: dict[tf.Operation, tf.Operation] = {}
        self.graph: Any = internals.current_graph()
        self.shuffle_seed: tf.Tensor | None = None
        self.captures = trace.captures()
        this = step.running_step()
        self.replicas = this.replicas if this is not None else 1
        # What replicas may not have in common, and the variables into which it went.
        self._unequal = {name for name, value in given.items() if value.shape.rank != 0}
        self._unequal_variables: dict[int, tf.Variable] = {}

    def copy_all(self, ops: Iterable[tf.Operation]) -> None:
        for op in ops:
            if op.outputs and op.outputs[0].name in self.captures:
                self.values[op.outputs[0].name] = self._captured(self.captures[op.outputs[0].name])
                continue
            self._follow_inequality(op)
            if op in self.trace.differentiations:
                self.copy_gradient(op)
            else:
                self.copy(op)
        for variable in self._unequal_variables.values() if self.replicas > 1 else ():
            own = self._own_copy(variable)
            own.assign(from_first_replica(own.read_value()))

    def whole(self, tensor: tf.Tensor) -> tf.Tensor:
        """The copy of `tensor`, for the global batch."""
        return self.values[tensor.name]

    def copy(self, op: tf.Operation) -> None:
        copy = self.clone(op, [self.whole(tensor) for tensor in op.inputs])
        for old, new in zip(op.outputs, copy.outputs, strict=True):
            new.set_shape(old.shape)
            self.values.setdefault(old.name, new)

    def copy_gradient(self, op: tf.Operation) -> None:
        self.values[op.outputs[0].name] = from_first_replica(self.whole(op.inputs[0]))

    def clone(self, op: tf.Operation, inputs: list[tf.Tensor]) -> tf.Operation:
        node, inputs = op.node_def, hooks.observer.copying(op, inputs)
        attributes = {key: value for key, value in node.attr.items() if key != "_class"}
        if "seed2" in attributes:
            self._reseed(op, attributes["seed"], attributes["seed2"])
        if op.type.startswith(_SHUFFLES) and self.shuffle_seed is not None:
            unseeded = tf.equal(inputs[2], 0) & tf.equal(inputs[3], 0)
            inputs[2] = tf.where(unseeded, self.shuffle_seed + _number(op), inputs[2])
        trace_internals.share_functions(self.trace.graph, self.graph, op)
        with tf.control_dependencies([self.ops[x] for x in op.control_inputs if x in self.ops]):
            self.ops[op] = trace_internals.op_like(op, self.graph, inputs, attributes)
        return self.ops[op]

    def _reseed(self, op: tf.Operation, first: Any, second: Any) -> None:
        if not first.i and not second.i and self.seed is not None:
            first.i, second.i = self.seed, _number(op)
        if first.i or second.i:  # Each copy of an op starts its sequence from the beginning.
            first.i += self.salt

    def _captured(self, outer: tf.Tensor) -> tf.Tensor:
        made = self.trace.variables.get(id(outer))
        if made is not None and self.replicas > 1:
            outer = self._own_copy(made.variable).handle
        return self.graph.capture(outer)

    def _own_copy(self, variable: tf.Variable) -> tf.Variable:
        model = step.current().model
        index = tf.distribute.get_replica_context().replica_id_in_sync_group
        place = int(tf.get_static_value(index)) % len(model.strategy.extended.worker_devices)
        copies = model.strategy.experimental_local_results(variable)
        if place < len(copies):
            return copies[place]
        # A worker has one of each metric and seed, which only its first replica may change.
        spares = self.trace.variables[id(variable.handle)].spares
        if place not in spares:
            spares[place] = variables.outside_step(lambda: tf.Variable(variable.read_value()))
        return spares[place]

    def _follow_inequality(self, op: tf.Operation) -> None:
        unequal = self.trace.draws(op) or any(x.name in self._unequal for x in op.inputs)
        if unequal and op not in self.trace.differentiations:
            self._unequal.update(tensor.name for tensor in op.outputs)
            for variable in pruning.written_variables(self.trace, op, self.captures):
                if variable.dtype.is_floating:
                    self._unequal_variables[id(variable)] = variable


def _number(op: tf.Operation) -> int:
    return zlib.crc32(op.name.encode())


def from_first_replica(value: tf.Tensor) -> tf.Tensor:
    """The first replica's `value` on all of them, if it is of a type that they can exchange."""
    this = step.running_step()
    if this is None or this.replicas == 1 or not (value.dtype.is_numeric or value.dtype.is_bool):
        return tf.identity(value)
    summable = value.dtype in (tf.float16, tf.float32, tf.float64, tf.int32, tf.int64)
    wider = tf.int64 if value.dtype.is_integer or value.dtype.is_bool else tf.float64
    if value.dtype.is_complex:
        return tf.complex(*map(from_first_replica, (tf.math.real(value), tf.math.imag(value))))
    first = gradients.from_first_replica(value if summable else tf.cast(value, wider))
    first = tf.cast(first, value.dtype)
    first.set_shape(value.shape)
    replicas.mark_shared(first)
    return first
