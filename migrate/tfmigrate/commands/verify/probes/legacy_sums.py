"""The rounding in a step's long sums, which no nudge of the weights shows.

Adding one value many times, as over an image's padding, rounds the same way each time. A batch's
mean can then be wrong in its fourth digit, and by another amount on each TensorFlow.
"""

from __future__ import annotations

from typing import Any, Iterable

from . import graphs
from .legacy_state import State
from .patching import tf
from .recording import Entry

_NOTABLE = 2.0**-18  # Below this, the nudges of the weights stand for it.


def watched(ops: Iterable[Any], graph: Any) -> list[Entry]:
    """New tensors for each long mean among `ops`.

    Its "drift" is its distance from the exact one. "moves" has the tensors that can be fed to that
    effect, each with its value and how far to move it.
    """
    found = []
    for op in sorted(ops, key=lambda op: op.name):
        is_norm = op.type.startswith("FusedBatchNorm") and "Grad" not in op.type
        if not (is_norm or op.type == "Mean") or op.inputs[0].dtype.name != "float32":
            continue
        fed = [*op.inputs[1:3], op.outputs[3]] if is_norm else op.outputs
        if not graphs.is_plain(op, graph) or not all(graphs.can_stand_in(x, graph) for x in fed):
            continue
        if is_norm and op.get_attr("is_training") and op.get_attr("data_format") == b"NHWC":
            found.append(_of_batch_norm(op))
        elif not is_norm and _keeps_last_axis(op):
            found.append(_of_mean(op))
    return found


def _keeps_last_axis(mean: Any) -> bool:
    """Only then are its terms added one after another."""
    rank, axes = mean.inputs[0].shape.ndims, tf.get_static_value(mean.inputs[1])
    return bool(rank and axes is not None and (axes % rank != rank - 1).all())


def _of_mean(op: Any) -> Entry:
    (x, axes), mean = op.inputs, op.outputs[0]
    exact = tf.reduce_mean(tf.cast(x, tf.float64), axes, op.get_attr("keep_dims"))
    size = tf.reduce_mean(tf.abs(x), axes, op.get_attr("keep_dims"))
    drift = _typical(tf.math.divide_no_nan(mean - tf.cast(exact, x.dtype), size))
    return {"drift": drift, "moves": {mean.name: (mean, drift * size)}}


def _of_batch_norm(op: Any) -> Entry:
    """The kernel's statistics cannot be fed, but for the mean that its gradient takes."""
    (x, scale, offset), kept = op.inputs[:3], op.outputs[3]
    mean, variance = tf.nn.moments(x, [0, 1, 2])
    exact = [tf.cast(y, x.dtype) for y in tf.nn.moments(tf.cast(x, tf.float64), [0, 1, 2])]
    width, exact_width = (tf.sqrt(y + op.get_attr("epsilon")) for y in (variance, exact[1]))
    shift, stretch = _typical((mean - exact[0]) / exact_width), _typical(width / exact_width - 1)
    moves = {
        scale.name: (scale, stretch * scale),
        offset.name: (offset, shift * scale),
        kept.name: (kept, shift * width),
    }
    return {"drift": tf.maximum(shift, stretch), "moves": moves}


def _typical(errors: Any) -> Any:
    return tf.sqrt(tf.reduce_mean(tf.square(errors)))


class Drift:
    """In one step, from the values of what is `watched`."""

    def __init__(self, fetched: list[Entry], graph: Any) -> None:
        notable = [each for each in fetched if _NOTABLE < each["drift"] < 1]
        self.largest = max([0.0, *(float(each["drift"]) for each in notable)])
        self._moves = {
            graph.get_tensor_by_name(name): move
            for each in notable
            for name, move in each["moves"].items()
        }

    def feeds(self, generator: Any, state: State) -> Entry:
        """For a step whose sums are as far off, each in a direction that `generator` draws."""
        # A variable that was fetched may already show the step's update.
        reads = {x.op: op for x in self._moves for op in [graphs.variable_op(x)] if op is not None}
        before = state.feeds(reads, {})
        return {
            x.name: before.get(x, value) + distance * generator.choice([-1, 1], value.shape)
            for x, (value, distance) in self._moves.items()
        }
