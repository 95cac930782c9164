"""Gives the original's batch norms the statistics of each replica, as its own strategy did.

It runs as one process on the batch of all replicas, so each such op is made once for every share.
"""

from __future__ import annotations

import re
from typing import Any

from . import graphs, tensors
from .job import Job
from .patching import Function, after_import, tf, wrap
from .recording import TRAIN, Writer

_SYNCHRONOUS = re.compile("Mirrored|CollectiveAllReduce|CentralStorage")
_PASSING_ON = ("Identity", "Reshape", "Cast")


class _Shares:
    """The rows of `x` that each replica gets. One that gets none has a row that does not count."""

    def __init__(self, x: Any, replicas: int) -> None:
        total = tf.shape(x)[0]
        most = (total + replicas - 1) // replicas
        self._shape = x.shape
        self._sizes = [tf.clip_by_value(total - i * most, 0, most) for i in range(replicas)]
        self._weights = [size / total for size in self._sizes]
        starts = [tf.minimum(i * most, total - 1) for i in range(replicas)]
        self.parts = [x[at : at + tf.maximum(size, 1)] for at, size in zip(starts, self._sizes)]

    def joined(self, parts: Any) -> Any:
        whole = tf.concat([x[:size] for x, size in zip(parts, self._sizes)], 0)
        whole.set_shape(self._shape)
        return whole

    def averaged(self, values: Any) -> Any:
        return tf.add_n([x * tf.cast(share, x.dtype) for x, share in zip(values, self._weights)])


class _Statistics:
    def __init__(self, replicas: int, writer: Writer) -> None:
        self._replicas, self._writer = replicas, writer
        self._inputs: set[Any] = set()  # Their ops, while a distributed model is built to train.
        self._apart: dict[Any, Any] = {}  # By the op of an average: each replica's value.

    def patch_estimator(self, module: Any) -> None:
        @wrap(module.Estimator, "_call_model_fn")
        def _(original: Function, owner: Any, features: Any, labels: Any, *rest: Any) -> Any:
            strategy = type(getattr(owner, "_train_distribution", None)).__name__
            if rest[0] == TRAIN and _SYNCHRONOUS.search(strategy):
                inputs = tensors.flatten([features, labels], "").values()
                self._inputs = {x.op for x in inputs if isinstance(x, tf.Tensor)}
            try:
                return original(owner, features, labels, *rest)
            finally:
                self._inputs, self._apart = set(), {}

    def patch_ops(self, module: Any) -> None:
        wrap(module, "fused_batch_norm")(self._fused)
        wrap(module, "moments")(self._moments)
        wrap(module, "batch_normalization")(self._normalized)

    def _shares(self, x: Any) -> _Shares | None:
        """None for what does not come from the batch, such as a kernel that is standardized."""
        if not isinstance(x, tf.Tensor) or self._inputs.isdisjoint(graphs.ancestors([x])):
            return None
        self._writer.log("statistics apart")
        return _Shares(x, self._replicas)

    def _fused(self, original: Function, x: Any, *args: Any, **kwargs: Any) -> Any:
        trains = args[6] if len(args) > 6 else kwargs.get("is_training", True)
        shares = self._shares(x) if self._inputs and trains else None
        if shares is None:
            return original(x, *args, **kwargs)
        outputs, *statistics = zip(*(original(part, *args, **kwargs) for part in shares.parts))
        return (shares.joined(outputs), *map(shares.averaged, statistics))

    def _moments(self, original: Function, x: Any, axes: Any, *args: Any, **kwargs: Any) -> Any:
        over_batch = self._inputs and any(a == 0 for a in tf.nest.flatten(axes) if type(a) is int)
        shares = self._shares(x) if over_batch else None
        if shares is None:
            return original(x, axes, *args, **kwargs)
        found = list(zip(*(original(part, axes, *args, **kwargs) for part in shares.parts)))
        averages = tuple(map(shares.averaged, found))
        self._apart.update({average.op: each for average, each in zip(averages, found)})
        return averages

    def _normalized(
        self, original: Function, x: Any, mean: Any, variance: Any, *args: Any, **kwargs: Any
    ) -> Any:
        means, variances = self._of_each_replica(mean), self._of_each_replica(variance)
        if not means or not variances:
            return original(x, mean, variance, *args, **kwargs)
        shares = _Shares(x, self._replicas)
        given = zip(shares.parts, means, variances)
        return shares.joined([original(*each, *args, **kwargs) for each in given])

    def _of_each_replica(self, value: Any) -> list[Any]:
        if not self._apart or not isinstance(value, tf.Tensor):
            return []
        op = value.op
        while op not in self._apart and op.type in _PASSING_ON:
            op = op.inputs[0].op
        # An update of the moving statistics may run only because `value` waits for it.
        with tf.control_dependencies([value]):
            each = self._apart.get(op, ())
            return [tf.cast(tf.reshape(x, tf.shape(value)), value.dtype) for x in each]


def install(job: Job, writer: Writer) -> None:
    if job.all_replicas > 1:
        statistics = _Statistics(job.all_replicas, writer)
        after_import("tensorflow_estimator.python.estimator.estimator", statistics.patch_estimator)
        after_import("tensorflow.python.ops.nn_impl", statistics.patch_ops)
