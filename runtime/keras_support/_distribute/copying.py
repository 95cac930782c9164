"""Copies the ops that a step needs from a model's trace into the function that is being made."""

import copy
import zlib
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .._core import hooks, placement, step, variables
from .._private import internals, trace_internals
from .replicas import from_first_replica
from .step_trace import StepTrace

_SHUFFLES = ("ShuffleDataset", "ShuffleAndRepeatDataset")
_NOTES = ("_gradient_op_type", "_output_shapes")


class Copier:
    """Every replica computes the whole batch. They agree wherever that could come out unequal."""

    def __init__(self, trace: StepTrace, given: dict[str, tf.Tensor], seed: int | None, salt: int):
        """Unseeded random ops get `seed`, if any. `salt` sets this step's numbers apart."""
        self.trace, self.seed, self.salt = trace, seed, salt
        self.values = dict(given)  # By the name of the tensor in the trace.
        self.ops: dict[tf.Operation, tf.Operation] = {}
        self.graph: Any = internals.current_graph()
        self.shuffle_seed: tf.Tensor | None = None
        self.captures = trace.captures()
        this = step.running_step()
        self.replicas = this.replicas if this is not None else 1
        self._inputs, self._path = dict(given), ""

    def inside(self, op: tf.Operation, given: dict[str, tf.Tensor]) -> "Copier":
        """One for a graph that `op` runs, which copies into the graph that is being traced."""
        inner = copy.copy(self)
        inner.values, inner.ops, inner.graph = given, {}, internals.current_graph()
        inner._path = f"{self._path}{op.name}/"
        return inner

    def copy_all(self, ops: Iterable[tf.Operation]) -> None:
        listed = list(ops)
        for op in listed:
            if self.is_captured(op):
                self.values[op.outputs[0].name] = self.captured(op)
            elif op in self.trace.differentiations:
                self.values[op.outputs[0].name] = from_first_replica(self.whole(op.inputs[0]))
            else:
                self.copy(op)
        self.equalize(listed)

    def equalize(self, ops: Iterable[tf.Operation]) -> None:
        """Give all replicas the first one's value of each variable that they may have set apart."""
        unequal = {name for name, value in self._inputs.items() if value.shape.rank != 0}
        doubtful: dict[int, tf.Variable] = {}
        for op in ops if self.replicas > 1 else ():
            differs = self.trace.draws(op) or any(x.name in unequal for x in op.inputs)
            if differs and op not in self.trace.differentiations:
                unequal.update(tensor.name for tensor in op.outputs)
                written = self.trace.written_variables(op, self.captures)
                doubtful |= {id(x): x for x in written if x.dtype.is_floating}
        for variable in doubtful.values():
            own = self._own_copy(variable)
            own.assign(from_first_replica(own.read_value()))

    def whole(self, tensor: tf.Tensor) -> tf.Tensor:
        """The copy of `tensor`, for the global batch."""
        return self.values[tensor.name]

    def copy(self, op: tf.Operation) -> None:
        made = self.clone(op, [self.whole(tensor) for tensor in op.inputs])
        for old, new in zip(op.outputs, made.outputs, strict=True):
            new.set_shape(old.shape)
            self.values.setdefault(old.name, new)

    def clone(
        self, op: tf.Operation, inputs: list[tf.Tensor], stream: int = 0, plain: bool = False
    ) -> tf.Operation:
        """Each `stream` has its own random numbers. A `plain` copy keeps no notes on `op`."""
        node, inputs = op.node_def, hooks.observer.copying(op, inputs)
        dropped = ("_class", *(_NOTES if plain else ()))
        attributes = {key: value for key, value in node.attr.items() if key not in dropped}
        if "seed2" in attributes:
            self._reseed(op, attributes["seed"], attributes["seed2"], stream)
        if op.type.startswith(_SHUFFLES) and self.shuffle_seed is not None:
            unseeded = tf.equal(inputs[2], 0) & tf.equal(inputs[3], 0)
            inputs[2] = tf.where(unseeded, self.shuffle_seed + self._number(op), inputs[2])
        trace_internals.share_functions(op.graph, self.graph, op)
        waited = [self.ops[x] for x in op.control_inputs if x in self.ops]
        with tf.control_dependencies(waited), placement.on_host(placement.is_host(op.device)):
            self.ops[op] = trace_internals.op_like(op, self.graph, inputs, attributes)
        return self.ops[op]

    def _number(self, op: tf.Operation) -> int:
        return zlib.crc32(f"{self._path}{op.name}".encode())

    def _reseed(self, op: tf.Operation, first: Any, second: Any, stream: int) -> None:
        if not first.i and not second.i and self.seed is not None:
            first.i, second.i = self.seed, self._number(op)
        if first.i or second.i:  # Each copy of an op starts its sequence from the beginning.
            first.i += self.salt
            second.i += stream << 32
        if op.type.startswith("Cudnn"):  # Its kernel takes only int32.
            first.i, second.i = first.i % 2**31, second.i % 2**31

    def is_captured(self, op: tf.Operation) -> bool:
        named = op.outputs and op.outputs[0].name in self.captures
        return bool(named and op.graph is self.trace.graph)

    def captured(self, op: tf.Operation) -> tf.Tensor:
        outer = self.captures[op.outputs[0].name]
        known = id(outer) in self.trace.variables and self.replicas > 1
        return self.graph.capture(self.own_handle(id(outer)) if known else outer)

    def own_handle(self, handle: int) -> tf.Tensor:
        """This replica's, for the id of any handle of a variable."""
        return self._own_copy(self.trace.variables[handle].variable).handle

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
