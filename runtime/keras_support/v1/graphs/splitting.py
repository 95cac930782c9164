"""Copies a training step so that each replica computes only its own rows of the batch.

Rows are cut where a row-wise op reads them, and gathered again before any other op. So the
step computes what one device would, whatever the loss, and also if an input is not a batch.
"""

from collections.abc import Collection
from typing import Any

import tensorflow as tf

from ..._core import updated_weights
from ..._distribute import gradients, replicas
from ..._distribute.rowwise_ops import row_inputs
from .copying import Copier
from .trace import Gradients, Trace, components


class Indivisible(Exception):
    """Why a step must be computed on the whole batch."""


class Splitter(Copier):
    def __init__(
        self,
        trace: Trace,
        given: dict[str, tf.Tensor],
        seed: int | None,
        salt: int,
        batches: Collection[str],
    ) -> None:
        """The inputs named in `batches` are equally long, with a row at least for each replica."""
        super().__init__(trace, given, seed, salt)
        index = tf.distribute.get_replica_context().replica_id_in_sync_group
        self.total = tf.shape(given[min(batches)])[0]
        self.start = self.total * index // self.replicas
        self.end = self.total * (index + 1) // self.replicas
        self.rows = {name: given[name][self.start : self.end] for name in sorted(batches)}
        self.divides_weights = False  # Whether any weight meets this replica's rows alone.
        self._done: set[Gradients] = set()
        self._whole_lookups: set[int] = set()

    def whole(self, tensor: tf.Tensor) -> tf.Tensor:
        if tensor.name not in self.values:
            replicas.mark_local(self.rows[tensor.name])
            self.values[tensor.name] = replicas.whole_batch(self.rows[tensor.name])
            self.values[tensor.name].set_shape(tensor.shape)
        return self.values[tensor.name]

    def copy(self, op: tf.Operation) -> None:
        if op.type.endswith("While") or "_gradient_op_type" in op.node_def.attr:
            raise Indivisible("it has a loop or a custom gradient")
        divided = [index for index, x in enumerate(op.inputs) if x.name in self.rows]
        fed = any(tensor.name in self.values for tensor in op.outputs)
        by_row = row_inputs(op) if divided and not fed else []
        if set(by_row) & set(divided) and all(map(_can_be_gathered, op.outputs)):
            self._copy_rows(op, by_row)
        elif divided == [0] and op.type == "Shape" and op.inputs[0].name not in self.values:
            rest = tf.shape(self.rows[op.inputs[0].name])[1:]
            shape = tf.concat([[self.total], rest], 0)
            self.values[op.outputs[0].name] = tf.cast(shape, op.outputs[0].dtype)
        elif divided == [0] and op.type in ("Sum", "Mean") and _sums_rows(op):
            self._sum_rows(op)
        else:
            if op.type == "ResourceGather":
                self._whole_lookups.add(id(self.captures.get(op.inputs[0].name)))
            super().copy(op)

    def _copy_rows(self, op: tf.Operation, by_row: list[int]) -> None:
        inputs = [self._cut(x) if i in by_row else self.whole(x) for i, x in enumerate(op.inputs)]
        size = self.end - self.start
        if op.type == "Reshape":
            inputs[1] = tf.constant([-1, *op.outputs[0].shape[1:]], inputs[1].dtype)
        elif op.type == "Conv2DBackpropInput":
            inputs[0] = tf.concat([[size], inputs[0][1:]], 0)
        for old, new in zip(op.outputs, self.clone(op, inputs).outputs, strict=True):
            new.set_shape([None, *old.shape[1:]])
            self.rows[old.name] = new
        self.divides_weights |= any(map(_is_weight, op.inputs))

    def _cut(self, tensor: tf.Tensor) -> tf.Tensor:
        if tensor.name in self.rows:
            return self.rows[tensor.name]
        whole = self.values[tensor.name]
        broadcast = tf.equal(tf.shape(whole)[0], 1)
        part = whole[tf.where(broadcast, 0, self.start) : tf.where(broadcast, 1, self.end)]
        part.set_shape([None, *tensor.shape[1:]])
        return part

    def _sum_rows(self, op: tf.Operation) -> None:
        (output,) = op.outputs
        part = self.clone(op, [self.rows[op.inputs[0].name], self.whole(op.inputs[1])]).outputs[0]
        if op.type == "Mean":
            part *= tf.cast((self.end - self.start) / self.total, part.dtype)
        (self.values[output.name],) = replicas.all_sum([part])
        self.values[output.name].set_shape(output.shape)

    def copy_gradient(self, op: tf.Operation) -> None:
        record = self.trace.differentiations[op]
        if record in self._done:
            return
        self._done.add(record)
        ys = [self.whole(y) for y in record.ys]
        seeds = [None if seed is None else self.whole(seed) for seed in record.seeds]
        replicas.mark_shared(ys)
        with updated_weights.reading_anew({id(self._own_copy(x).handle) for x in record.updated}):
            found = gradients.gradients(ys, record.xs, seeds, **record.options)
        for x, old, new in zip(record.xs, record.results, found, strict=True):
            if old is not None:
                pairs = zip(components(old), components(self._like(x, old, new)), strict=True)
                for before, after in pairs:
                    self.values[before.name] = tf.cast(after, before.dtype)
                    self.values[before.name].set_shape(before.shape)

    def _like(self, variable: tf.Variable, old: Any, new: Any) -> Any:
        """The gradient `new` in the form of `old`, for which the optimizer's ops were made."""
        if new is None:
            raise Indivisible(f"a fed tensor hides {variable.name} from the loss")
        if not isinstance(old, tf.IndexedSlices):
            return tf.convert_to_tensor(new)
        copies = [key for key, x in self.trace.variables.items() if x.variable is variable]
        # Each replica would bring the same rows, which changes their norm.
        if not isinstance(new, tf.IndexedSlices) or self._whole_lookups.intersection(copies):
            raise Indivisible(f"it looks up rows of {variable.name} for the batch as a whole")
        return new


def _can_be_gathered(tensor: tf.Tensor) -> bool:
    kind = tensor.dtype
    return bool(tensor.shape.rank and (kind.is_floating or kind.is_integer or kind.is_bool))


def _sums_rows(op: tf.Operation) -> bool:
    axes, data = tf.get_static_value(op.inputs[1]), op.inputs[0]
    over_rows = axes is not None and data.shape.rank and (axes % data.shape.rank == 0).any()
    return bool(over_rows and data.dtype in (tf.float32, tf.float64))


def _is_weight(tensor: tf.Tensor) -> bool:
    return bool(tensor.dtype == tf.resource or tensor.op.type == "ReadVariableOp")


def batch_inputs(inputs: list[tf.Tensor], values: list[tf.Tensor], replica_count: int) -> Any:
    """The names of the inputs that share the commonest length, if it is enough to divide."""
    by_length: dict[int, list[str]] = {}
    for tensor, value in zip(inputs, values, strict=True):
        square = tensor.shape.rank == 2 and tensor.shape[0] == tensor.shape[1]
        if _can_be_gathered(tensor) and not (square and value.shape[0] == value.shape[1]):
            by_length.setdefault(value.shape[0], []).append(tensor.name)
    longest = max(by_length, key=lambda size: (len(by_length[size]), size), default=0)
    return tuple(by_length[longest]) if longest >= replica_count else ()
