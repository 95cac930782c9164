"""`evaluate` and `predict` for `DistributedModel`.

Each call traces the model's code afresh, as TF1 built a graph for each, so that it sees the
program's current settings.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import cluster, hooks, unfetched_ops
from .._core.seeds import restart_seeds
from .._core.step import Mode, Step
from .._distribute.batches import examples
from .._distribute.distributed_evaluation import SharedEvaluation
from .._distribute.host_ops import gpus_of
from .._distribute.sending_ahead import for_one_device, shows_early_reading
from .._distribute.shared_prediction import SharedPrediction, is_repeatable
from .._private import internals
from . import lending, scoring
from .callback_list import CallbackList, Callbacks, watches_batches
from .inputs import Batches


class Inference:
    """The batches and the traced step of one evaluation or prediction."""

    def __init__(self, model: Any, dataset: tf.data.Dataset) -> None:
        self.model, self.dataset = model, dataset

    def compiled(self, one_step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """`one_step`, traced. The batch goes in flat, since tracing would reorder its dicts."""
        if self.model.run_eagerly:
            return one_step
        spec = self.dataset.element_spec

        def flat_step(*parts: Any) -> Any:
            given = iter(parts)
            filled = [next(given) if _is_spec(each) else None for each in tf.nest.flatten(spec)]
            return one_step(tf.nest.pack_sequence_as(spec, filled))

        specs = [each for each in tf.nest.flatten(spec) if _is_spec(each)]
        function = tf.function(flat_step, autograph=False).get_concrete_function(*specs)
        self._function = function
        return lambda batch: function(*(x for x in tf.nest.flatten(batch) if x is not None))

    def shared_results(self, limit: int | None, alone: Any, with_workers: bool) -> Any:
        """`alone(batch)` for each batch, from several replicas. None if a program could tell."""
        strategy = self.model.strategy
        sharers = strategy.num_replicas_in_sync
        sharers //= 1 if with_workers else cluster.worker_count(strategy)
        if sharers == 1 or self.model.run_eagerly:
            return None
        if shows_early_reading(self.dataset) or not is_repeatable(self._function):
            return None
        shared = SharedPrediction(self.model, self._function, with_workers)
        return shared.results(itertools.islice(self.dataset, limit), alone)

    def batches(self, limit: int | None, shared: SharedEvaluation | None = None) -> Iterator[Any]:
        if shared is None:
            return itertools.islice(for_one_device(self.dataset, self.model.strategy), limit)
        return shared.own_batches(self.dataset, limit)

    def end(self, scores: dict[str, Any]) -> None:
        """An evaluation has these results."""


def _inference(model: Any, mode: str, dataset: tf.data.Dataset) -> Inference:
    inference: Inference = hooks.observer.inference(model, mode, Inference(model, dataset))
    return inference


def _fetch(this: Step, callback_list: CallbackList, results: Any) -> dict[str, Any]:
    """End the trace of an evaluation or a prediction, and return the logs that it computes."""
    watched = any(
        watches_batches(x, callback_list.phase) for x in [*callback_list.members, *this.callbacks]
    )
    unwanted = this.summaries if watched else this.on_demand
    wanted = [value for name, value in this.logs.items() if name not in unwanted]
    scratch = () if this.mode == Mode.EVAL else this.model.store.local.values()
    skipped = set(unfetched_ops.skip_unfetched([results, wanted, this.fetched], scratch))
    return {name: x for name, x in this.logs.items() if not unfetched_ops.is_among(x, skipped)}


def _is_spec(spec: Any) -> bool:
    return isinstance(spec, tf.TensorSpec | tf.SparseTensorSpec | tf.RaggedTensorSpec)


def _numpy(values: Any) -> Any:
    return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, values)


def _start(model: Any, phase: str, callbacks: Callbacks, path: Any, **params: Any) -> CallbackList:
    if path is not None:
        if model.checkpoint is None:
            raise ValueError("Attach a Checkpoint to the model to load one by its path.")
        model.checkpoint.restore_next(path)
    lending.give_back(model)
    callback_list = CallbackList(model, callbacks, phase, epochs=1, **params)
    model.store.restart_local()
    restart_seeds(trained=False)
    return callback_list


def evaluate(
    self: Any,
    x: Any,
    y: Any = None,
    batch_size: int | None = None,
    verbose: int | str = 0,
    sample_weight: Any = None,
    steps: int | None = None,
    callbacks: Callbacks = None,
    return_dict: bool = False,
    *,
    checkpoint_path: str | None = None,
    name: str | None = None,
    distributed: bool = False,
) -> Any:
    """Score whole batches. As in TF1, each counts equally in the loss.

    This worker does so alone, unless all call this with `distributed` and can share the batches
    out. The dict holds NumPy values, and the global step. `name` tells evaluations apart.
    """
    batches = x if isinstance(x, Batches) else Batches(x, y, sample_weight, batch_size)
    inference = _inference(self, Mode.EVAL, batches.dataset)
    options = {"verbose": verbose, "steps": steps, "name": name}
    callback_list = _start(self, "test", callbacks, checkpoint_path, **options)
    self.reset_metrics()
    self.stop_evaluating = False
    readers: dict[str, Callable[[], Any]] = {}
    traced: list[Step] = []

    def one_step(batch: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        this, metrics = self.test_step(batch)
        traced[:] = [this]
        values = {key: _value(key, metric, readers) for key, metric in metrics.items()}
        pairs = [metric for metric in metrics.values() if isinstance(metric, tuple | list)]
        return _fetch(this, callback_list, [values, pairs, this.logs["loss"]]), values

    run = inference.compiled(one_step)
    callback_list.join(traced[0].callbacks if traced else [])
    losses: list[Any] = []
    on_gpu = bool(gpus_of(self.strategy))
    latest, shared = {}, None
    watched = any(watches_batches(each, "test") for each in callback_list.members)
    if distributed and cluster.worker_count(self.strategy) > 1:
        this = traced[0] if traced and not watched else None
        shared = SharedEvaluation(self, this, losses)
    for index, batch in enumerate(inference.batches(steps and math.ceil(steps), shared)):
        callback_list.tell("test_batch_begin", index, None)
        logs, latest = run(batch)
        logs = _numpy(logs) if watched or not on_gpu else logs  # Reading would make it wait.
        losses.append(logs["loss"])
        callback_list.tell("test_batch_end", index, logs)
        if self.stop_evaluating:
            break
    latest |= {metric.name: metric.result() for metric in self.metrics if _is_attribute(metric)}
    latest |= {key: read() for key, read in readers.items()}
    latest["loss"] = np.float32(
        np.mean(_in_one_array(losses) if on_gpu else losses) if losses else 0
    )
    scores = {key: _numpy(latest[key]) for key in sorted(latest)}
    scores["global_step"] = np.int64(self.global_step)
    inference.end(scores)
    callback_list.tell("test_end", scores)
    lending.give_back(self)
    if return_dict:
        return scores
    names = dict.fromkeys([*scoring.compiled_results(self), *scores])
    others = [scores[name] for name in names if name not in ("loss", "global_step")]
    return [scores["loss"], *others] if others else scores["loss"]


def _in_one_array(scalars: list[Any]) -> Any:
    """In few copies from a GPU. An op with many more inputs is slow to set up."""
    return np.concatenate([tf.stack(scalars[i : i + 100]) for i in range(0, len(scalars), 100)])


def _is_attribute(metric: keras.Metric) -> bool:
    return metric.name not in ("loss", "compile_metrics")


def _value(key: str, metric: Any, readers: dict[str, Callable[[], Any]]) -> tf.Tensor:
    """A metric's value after this batch: of a Keras metric, a (value, update) pair or a tensor."""
    if isinstance(metric, keras.Metric):
        return metric.result()
    if not isinstance(metric, tuple | list):
        return metric
    value = tf.convert_to_tensor(metric[0])
    # A hand-made pair may read its value before it updates, so read it again at the end.
    if type(metric) in (tuple, list) and tf.is_symbolic_tensor(value):
        read = internals.detached([value])
        if read is not None:
            readers[key] = lambda: read()[0]
    return value


def predict(
    self: Any,
    x: Any,
    batch_size: int | None = None,
    verbose: int | str = 0,
    steps: int | None = None,
    callbacks: Callbacks = None,
    *,
    stream: str | None = None,
    keys: Sequence[str] | str | None = None,
    checkpoint_path: str | None = None,
    distributed: bool = False,
) -> Any:
    """Predict whole batches on this worker's replicas, and return all outputs joined.

    With `stream` set to "examples" or "batches", yield those one by one instead, so that the
    input may be endless and its batches of different shapes. `keys` chooses among the outputs.
    If all workers call this with `distributed`, they share the batches, and each gets all results.
    """
    if stream not in (None, "examples", "batches"):
        raise ValueError(f'stream is "examples", "batches" or None, not {stream!r}.')

    def batches() -> Iterator[Any]:
        inference, traced = (
            _inference(self, Mode.PREDICT, Batches(x, None, None, batch_size).dataset),
            [],
        )
        callback_list = _start(
            self, "predict", callbacks, checkpoint_path, verbose=verbose, steps=steps
        )

        def one_step(batch: Any) -> Any:
            with self.stepping(Mode.PREDICT) as this:
                outputs = _chosen(self.predict_step(batch), keys)
            traced.append((this, list(outputs) if isinstance(outputs, dict) else None))
            return outputs, _fetch(this, callback_list, outputs)

        run = inference.compiled(one_step)
        callback_list.join(traced[0][0].callbacks if traced else [])
        limit, results = steps and math.ceil(steps), None

        def alone(batch: Any, index: int = 0) -> Any:
            callback_list.tell("predict_batch_begin", index, None)
            outputs, logs = _numpy(run(batch))
            callback_list.tell("predict_batch_end", index, logs)
            return outputs, logs

        watched = any(watches_batches(each, "predict") for each in callback_list.members)
        if isinstance(inference, Inference) and not watched:  # A stand-in sees every batch.
            results = inference.shared_results(limit, alone, distributed)
        for outputs, _ in results or map(alone, inference.batches(limit), itertools.count()):
            order = traced[0][1]
            yield {key: outputs[key] for key in order} if order else outputs
        callback_list.tell("predict_end", None)
        lending.give_back(self)

    if stream == "examples":
        return (example for batch in batches() for example in examples(batch))
    if stream == "batches":
        return batches()
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *batches())


def _chosen(outputs: Any, keys: Sequence[str] | str | None) -> Any:
    if not keys:
        return outputs
    if not isinstance(outputs, dict):
        raise ValueError("keys can only choose among predictions that are a dict.")
    chosen = {key: value for key, value in outputs.items() if key in keys}
    if not chosen:
        raise ValueError(f"None of {keys} is among the predictions {list(outputs)}.")
    return chosen
