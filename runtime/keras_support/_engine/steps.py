"""One pass of a `DistributedModel` over a batch, to train and to evaluate."""

from typing import Any

import keras
import tensorflow as tf

from .._core import step, unfetched_ops
from .._core.step import Mode, Step
from .._distribute import replicas, updates
from .._distribute.batches import ReplicaBatches, replica_part
from .._private import model_internals
from . import keras_optimizers, precision, scoring
from .divided_step import TracedBatch
from .sample_weights import Weigher


def train_step(self: Any, data: Any) -> Step:
    """Trace a step for the global batch, or else train on this replica's own part of it."""
    if isinstance(data, TracedBatch):
        this = Step(self, Mode.TRAIN, recording=data.trace, batch_size=data.sizing.size)
        this.batches_joined, data = data.sizing.batches, data.data
    else:
        this = Step(self, Mode.TRAIN, self.strategy.num_replicas_in_sync)
        this.batch_was_cut = not isinstance(data, ReplicaBatches)
        data, this.share = replica_part(data)
    features, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    if self._state.measures:
        this.collected[scoring.MEASURED] = []
    with self._running(this):
        replicas.mark_local([data, this.share])
        if self.optimizer is not None and not hasattr(self.optimizer, "minimize"):
            keras_optimizers.follow_step(self.optimizer)
        if self.dtype_policy.name == "mixed_float16" and self._state.scales_loss:
            step.collection("loss_scales").append(precision.LossScale())
        outputs, loss = _loss(this, features, labels, sample_weight)
        logged = tf.reshape(loss, [])
        replicas.average_soon([logged, *_float_scalars(this).values()])
        if self._state.measures:
            scoring.log_in_training(self, features, labels, outputs, sample_weight)
        keras_optimizers.read_rates(self.optimizer)
        # `minimize` returns no op to fetch, so all that it ends in runs, except summaries.
        ends = unfetched_ops.loose_ends(lambda: self.minimize(loss, outputs))
        summaries = [this.logs[key] for key in this.summaries if key in this.logs]
        summarized = set(unfetched_ops.ops_of(summaries))
        this.fetched += [op for op in ends if op not in summarized]
        if self.updates_statistics:
            updates.update_statistics()
        this.logs["loss"] = logged
        scalars = _float_scalars(this)  # Other logs stay this replica's.
        this.logs.update(zip(scalars, replicas.averaged([*scalars.values()]), strict=True))
        precision.warn_if_unused(this)
        keras_optimizers.warn_if_unused(self)
    return this


def test_step(self: Any, data: Any) -> tuple[Step, dict[str, Any]]:
    """Evaluate a whole batch; also return the metrics that are no attributes of the model."""
    features, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    with self.stepping(Mode.EVAL) as this:
        outputs, loss = _loss(this, features, labels, sample_weight)
        this.logs["loss"] = tf.reshape(loss, [])
        found = scoring.metrics_of(self, features, labels, outputs, sample_weight)
    return this, found


def _loss(this: Step, features: Any, labels: Any, sample_weight: Any) -> tuple[Any, Any]:
    """The model's outputs, and its loss."""
    if this.tape is not None:
        given = tf.nest.flatten([features, labels, sample_weight])
        this.tape.watch([x for x in given if _is_float_tensor(x)])
    if sample_weight is not None:
        step.collection("weighers").append(Weigher(this, [features, labels], sample_weight))
    outputs = this.model._outputs(features, labels)
    loss = this.model.compute_loss(features, labels, outputs, sample_weight, this.training)
    if model_internals.ignores_compiled_loss(this.model):
        tf.get_logger().warning(
            "The loss given to `compile` is unused: `compute_loss` has its own."
        )
    for weigh in step.collection("weighers"):
        loss = weigh(loss)
    return outputs, loss


def _is_float_tensor(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and bool(value.dtype.is_floating)


def _float_scalars(this: Step) -> dict[str, tf.Tensor]:
    """The logs to average. A running metric is the first replica's, as TF1's hooks had it."""
    found = {name: x for name, x in this.logs.items() if x.shape == () and x.dtype.is_floating}
    measured = this.collected.get(scoring.MEASURED, ())
    found = {name: x for name, x in found.items() if name not in measured}
    if this.replicas == 1 or not (running := set(this.collected.get("metric_updates", ()))):
        return found
    behind = {name: unfetched_ops.behind(unfetched_ops.ops_of(x)) for name, x in found.items()}
    return {name: x for name, x in found.items() if name == "loss" or not running & behind[name]}
