"""`fit` for `DistributedModel`. Keras's own fails on a cluster."""

import contextlib
import math
import random
from collections.abc import Container, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import cluster, hooks, meetings, random_states
from .._core.seeds import restart_seeds
from .._core.task import current_task
from .._distribute.batches import ShardBatches, own_rows
from .._private import model_internals
from . import inputs, keras_optimizers, lending, scoring
from .callback_list import CallbackList, Callbacks, is_stock, steps_until_due
from .sharing import Sharing
from .training import Training


def fit(
    self: Any,
    x: Any,
    y: Any = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    verbose: int | str = 0,
    callbacks: Callbacks = None,
    validation_split: float = 0.0,
    validation_data: Any = None,
    shuffle: bool | None = None,
    class_weight: Mapping[Any, float] | None = None,
    sample_weight: Any = None,
    initial_epoch: int = 0,
    steps_per_epoch: int | None = None,
    validation_steps: int | None = None,
    validation_batch_size: int | None = None,
    validation_freq: int | Container[int] = 1,
) -> keras.callbacks.History:
    """Train as Keras does. Every worker calls this with the same global batches.

    An epoch lasts until the global step has risen by `steps_per_epoch`, or else until the input
    ends. Given no more than a dataset, steps and hooks, it computes no metrics, as TF1 did not.
    """
    if validation_split and validation_data is None:
        (x, y, sample_weight), validation_data = inputs.split(
            (x, y, sample_weight), validation_split
        )
    if shuffle:
        inputs.warn_of_shuffle(x)
    listed = [*self.attached, *(callbacks or [])]
    measures = not isinstance(x, tf.data.Dataset) or any(map(is_stock, listed))
    measures |= epochs is not None or validation_data is not None or bool(verbose)
    self._state.measures = measures or model_internals.compiled_metrics(self) is not None
    epochs = 1 if epochs is None else epochs
    trains = current_task().type != "evaluator"
    batches = inputs.Batches(x, y, sample_weight, batch_size, _shuffle_seed(self, x, shuffle))
    dataset = batches.dataset
    dataset = inputs.with_class_weights(dataset, class_weight) if class_weight else dataset
    validation = _Validation(self, validation_data, validation_batch_size or batch_size)
    steps = batches.count if steps_per_epoch is None and measures else steps_per_epoch
    self.history, self.stop_training = keras.callbacks.History(), False
    keras_optimizers.check_rate_is_settable(self, listed)
    lending.give_back(self)
    with hooks.observer.fitting():
        options = {"verbose": verbose, "epochs": epochs, "steps": steps}
        callback_list = CallbackList(self, callbacks, "train", **options)
        callback_list.join([self.history])
        logs: dict[str, Any] = {}
        if trains:
            with _common_random_states(self, dataset):
                training = _training(self, dataset, steps_per_epoch != 0)
                callback_list.join(training.callbacks)
                first = callback_list.resumed_epoch() or initial_epoch
                restart_seeds(trained=True)
                for epoch in range(first, epochs):
                    callback_list.tell("epoch_begin", epoch, None)
                    batches.on_epoch_begin()
                    logs = _epoch(self, training, callback_list, steps_per_epoch, epoch > first)
                    batches.on_epoch_end()
                    if validation.is_due(epoch + 1, validation_freq):
                        logs |= validation.run(validation_steps, callback_list)
                    callback_list.tell("epoch_end", epoch, logs)
                    if not cluster.fewest_steps(self.strategy, int(not self.stop_training)):
                        break
            keras_optimizers.finish(self)
        callback_list.tell("train_end", logs)
    return self.history


def train_on_batch(
    self: Any,
    x: Any,
    y: Any = None,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | None = None,
    return_dict: bool = False,
) -> Any:
    """A `fit` of one step, which traces the model anew."""
    history = self.fit(inputs.one_batch(x, y, sample_weight), class_weight=class_weight).history
    logs = {name: values[-1] for name, values in history.items()}
    compiled = [logs[name] for name in scoring.compiled_results(self) if name in logs]
    return logs if return_dict else [logs["loss"], *compiled] if compiled else logs["loss"]


def _shuffle_seed(model: Any, x: Any, shuffle: bool | None) -> int | None:
    """The chief's, from the generator that `keras.utils.set_random_seed` seeds."""
    if shuffle is False or isinstance(x, tf.data.Dataset):
        return None
    return int(cluster.exchange(model.strategy, random.getrandbits(31))[0])


def _common_random_states(model: Any, dataset: Any) -> contextlib.AbstractContextManager[None]:
    if isinstance(dataset.element_spec, ShardBatches):  # Each may have a seed of its own.
        return contextlib.nullcontext()
    return random_states.as_on_chief(model.strategy)


def _training(model: Any, dataset: tf.data.Dataset, needed: bool) -> Training:
    model.store.restart_local()
    sharing = Sharing(model, dataset, needed)
    dataset = sharing.dataset
    training: Training = hooks.observer.training(
        model,
        dataset,
        lambda batches: Training(model, batches, needed, sharing),
        lambda: own_rows(dataset, model.strategy, beside_whole=True),
    )
    return training


def _epoch(
    model: Any, training: Training, callback_list: CallbackList, steps: int | None, is_later: bool
) -> dict[str, Any]:
    if not model._state.measures:
        return _steps(model, training, callback_list, steps)
    training.restart_metrics()
    if training.exhausted:
        training.rewind()
    logs = _steps(model, training, callback_list, steps)
    if is_later and training.exhausted and not logs:  # The input ended with the epoch before.
        training.rewind()
        logs = _steps(model, training, callback_list, steps)
    logs = {
        name: np.asarray(x).item() for name, x in logs.items() if name not in model.summary_kinds
    }
    if logs:
        logs["loss"] = training.take_mean_loss()
        if model.replica_math != "global":  # Each worker has counted its own examples.
            everyones = cluster.exchange(model.strategy, [logs[x] for x in training.measured])
            logs |= dict(zip(training.measured, np.mean(everyones, 0).tolist(), strict=True))
    return logs


def _steps(
    model: Any, training: Training, callback_list: CallbackList, steps: int | None
) -> dict[str, Any]:
    last_step = np.iinfo(np.int64).max if steps is None else model.global_step + math.ceil(steps)
    logs: dict[str, Any] = {}
    done = 0
    while not training.exhausted and model.global_step < last_step:
        wanted = min(training.pace, *(steps_until_due(each) for each in callback_list.members))
        count = cluster.fewest_steps(model.strategy, 0 if model.stop_training else wanted)
        if not count:
            break
        callback_list.tell("train_batch_begin", done, None)
        lending.give_back(model)  # A callback may have left a stream of predictions unfinished.
        summaries = (getattr(x, "steps_until_summary", None) for x in callback_list.members)
        with cluster.in_step(model.strategy):
            ran = training.run(count, last_step, any(due() <= count for due in summaries if due))
        if ran:
            done += ran
            logs = training.logs()
            if training.uncounted:
                logs = training.counting(logs)
                for each in (x for x in callback_list.members if hasattr(x, "fetched")):
                    each.fetched(logs)  # What it asked for counts, whether or not it looks.
            callback_list.tell("train_batch_end", done - 1, logs)
    training.check.compare()
    return {name: value for name, value in logs.items() if np.ndim(value) == 0}


class _Validation:
    def __init__(self, model: Any, data: Any, batch_size: int | None) -> None:
        self._model, self._batches = model, None
        if data is not None:
            x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
            self._batches = inputs.Batches(x, y, sample_weight, batch_size or 32)

    def is_due(self, epoch: int, freq: int | Container[int]) -> bool:
        is_named = epoch % freq == 0 if isinstance(freq, int) else epoch in freq
        return self._batches is not None and is_named

    def run(self, steps: int | None, callback_list: CallbackList) -> dict[str, Any]:
        """The chief's scores, so that all workers stop, save and change their rates alike."""
        assert self._batches is not None
        model, options = self._model, {"steps": steps, "return_dict": True, "distributed": True}
        with scoring.only_metrics_restart(model), random_states.put_back(model.strategy):
            scores = model.evaluate(self._batches, callbacks=[callback_list.relay()], **options)
        del scores["global_step"]
        scores = meetings.unpacked(cluster.exchange(model.strategy, meetings.packed(scores))[0])
        return {f"val_{k}": x if np.ndim(x) else np.asarray(x).item() for k, x in scores.items()}
