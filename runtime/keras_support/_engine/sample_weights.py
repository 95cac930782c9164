"""Weighs the examples in a loss that was written without a thought for `sample_weight`.

Such a loss is a sum of terms, each a sum or a mean over the examples, with factors that training
does not change. It is traced again with each example's part multiplied by its weight, which is
what Keras's losses compute. Any other loss is refused.
"""

from typing import Any, NoReturn

import tensorflow as tf

from .._core.step import Step
from .._private import trace_internals

_SIZES = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike")
_REDUCTIONS = ("Sum", "Mean")
_SUMS = ("Add", "AddV2", "AddN", "Sub", "Pack")
_SCALINGS = ("Cast", "CheckNumerics", "DivNoNan", "ExpandDims", "Identity", "Neg", "RealDiv")
_LINEAR_IN_FIRST = (*_SCALINGS, *_REDUCTIONS, "Reshape", "Squeeze")
_REMEDY = (
    "Multiply each example's loss by `sample_weight` in `compute_loss`, or pass the weights as a "
    "feature and use them in the model's code."
)
_BATCH, _WEIGHTS, _VARIABLE = 1, 2, 4  # What a tensor's value may come from.


def _refuse(reason: str) -> NoReturn:
    raise ValueError(f"The loss does not use the weights of the examples, and {reason}. {_REMEDY}")


def _symbolic(values: Any) -> list[tf.Tensor]:
    return [x for x in tf.nest.flatten(values, expand_composites=True) if tf.is_symbolic_tensor(x)]


class Weigher:
    """Calling it gives a loss that heeds `sample_weight`: that loss itself, if it does."""

    def __init__(self, this: Step, batch: Any, sample_weight: Any) -> None:
        self._step, self._weights = this, sample_weight
        self._origins = {id(x): _BATCH for x in _symbolic(batch)}
        self._origins |= {id(x): _WEIGHTS for x in _symbolic(sample_weight)}
        self._weighed: dict[int, tf.Tensor] = {}

    def __call__(self, loss: Any) -> Any:
        if self._step.tape is not None:
            found = self._step.tape.gradient(loss, tf.nest.flatten(self._weights))
            if all(each is None for each in found):
                _refuse("with run_eagerly they cannot be added to it")
            return loss
        loss = tf.convert_to_tensor(loss)
        if self._origin(loss) & _WEIGHTS:
            return loss
        if tf.nest.is_nested(self._weights):
            _refuse("there are several sets of them")
        return self._weigh(loss)

    def _origin(self, tensor: tf.Tensor) -> int:
        if not tf.is_symbolic_tensor(tensor):
            return 0
        pending = [tensor]
        while pending:
            x = pending[-1]
            inputs = () if id(x) in self._origins or x.op.type in _SIZES else x.op.inputs
            if unknown := [each for each in inputs if id(each) not in self._origins]:
                pending += unknown
                continue
            origin = _VARIABLE if x.dtype == tf.resource and _is_variable(x) else 0
            for each in inputs:
                origin |= self._origins[id(each)]
            self._origins.setdefault(id(pending.pop()), origin)
        return self._origins[id(tensor)]

    def _is_term(self, x: tf.Tensor) -> bool:
        """Not so a penalty on the weights, nor a count of the examples."""
        return self._origin(x) & (_BATCH | _VARIABLE) == _BATCH | _VARIABLE

    def _weigh(self, x: tf.Tensor) -> tf.Tensor:
        if self._is_term(x) and id(x) not in self._weighed:
            op, inputs = x.op, list(x.op.inputs)
            terms = [self._is_term(each) for each in inputs]
            is_product = op.type == "Mul" and sum(terms) == 1
            if op.type in _REDUCTIONS and _holds_examples(inputs[0]):
                inputs[0] = self._times_weights(inputs[0])
            elif op.type in _SUMS or is_product:
                inputs = list(map(self._weigh, inputs))
            elif op.type in _LINEAR_IN_FIRST and not any(terms[1:]):
                inputs[0] = self._weigh(inputs[0])
            else:
                _refuse(f"is no sum or mean over them, since it goes through {op.name}")
            copy = trace_internals.op_like(op, op.graph, inputs, op.node_def.attr)
            self._weighed[id(x)] = copy.outputs[0]
        return self._weighed.get(id(x), x)

    def _times_weights(self, each: tf.Tensor) -> tf.Tensor:
        weights = tf.cast(self._weights, each.dtype)
        if each.shape.rank is None or weights.shape.rank is None:
            _refuse(f"the rank of {each.op.name} or of those weights is not known")
        while weights.shape.rank > each.shape.rank and weights.shape[-1] == 1:
            weights = weights[..., 0]
        rank = weights.shape.rank
        fault = f"{each.op.name} does not have one loss for each of them"
        if not weights.shape.is_compatible_with(each.shape[:rank]):
            _refuse(fault)
        if rank:
            fits = tf.equal(tf.shape(each)[0], tf.shape(weights)[0])
            text = f"The loss does not use the weights of the examples, and {fault}. {_REMEDY}"
            with tf.control_dependencies([tf.debugging.Assert(fits, [text])]):
                weights = tf.identity(weights)
        for _ in range(each.shape.rank - rank):
            weights = tf.expand_dims(weights, -1)
        return each * weights


def _is_variable(handle: tf.Tensor) -> bool:
    """Unlike a lookup table, through which a count of the examples may pass."""
    return any(
        op.type.startswith(("Read", "Resource", "If", "While", "Stateful"))
        for op in handle.consumers()
    )


def _holds_examples(x: tf.Tensor) -> bool:
    """Not so a list of losses, nor what has been reduced over the batch already."""
    if x.op.type in _REDUCTIONS:
        axes, rank = tf.get_static_value(x.op.inputs[1]), x.op.inputs[0].shape.rank
        if axes is None or rank is None or any(axis % max(rank, 1) == 0 for axis in axes.flat):
            return False
    return bool(x.shape.rank != 0 and x.op.type != "Pack")
