"""Callbacks that log, stop and evaluate. Each says when it is next due, so steps can run ahead."""

import inspect
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, effects, meetings, random_states, step
from .._core.checkpoint_files import open_checkpoint
from .._core.task import current_task
from .periodic import Periodic


class LogValues(Periodic):
    """Logs values by label. Each is a name given to `record`, or a tensor of the running step."""

    def __init__(
        self,
        values: Mapping[str, Any] | Sequence[Any],
        every_n_steps: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[str, Any]], str] | None = None,
    ) -> None:
        super().__init__(every_n_steps, every_n_secs)
        self.at_end, self.formatter = at_end, formatter
        if not isinstance(values, Mapping):
            values = {getattr(value, "name", value): value for value in values}
        self.names = {label: _log_name(label, value) for label, value in values.items()}
        self._latest: dict[str, Any] = {}

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._latest = logs
        super().on_train_batch_end(batch, logs)

    on_test_batch_end = on_predict_batch_end = on_train_batch_end

    def on_train_end(self, logs: Any = None) -> None:
        if self.at_end and self._latest:
            self.report(self._latest)

    on_test_end = on_predict_end = on_train_end

    def report(self, logs: dict[str, Any]) -> None:
        values = _ByLabel({x: logged(self.model, logs, name) for x, name in self.names.items()})
        plain = ", ".join(f"{label} = {value}" for label, value in values.items())
        tf.get_logger().info("%s", self.formatter(values) if self.formatter else plain)


class _ByLabel(dict[str, Any]):
    """A tensor that was listed without a label is its own key, though it cannot be hashed."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(getattr(key, "name", key))


def _log_name(label: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    name = step.current().unique("log", "", f"logged/{label}".replace(":", "_"))
    step.record(name, value)
    return name


def logged(model: Any, logs: Mapping[str, Any], name: str) -> Any:
    """The recorded value or the variable that TF1 knew as `name`."""
    name = name.removesuffix(":0")
    parts = name.split("/")
    for key in ("/".join(parts[start:]) for start in range(len(parts))):
        if key in logs:
            return logs[key]
    if name in model.store.saved:
        return model.store.saved[name].numpy()
    raise KeyError(f"The model recorded no {name!r}. Pass that tensor to record({name!r}, ...).")


class StopAtStep(keras.callbacks.Callback):
    """Ends training after `num_steps` more steps, or at the global step `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        super().__init__()
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give either num_steps or last_step.")
        self.num_steps, self.last_step = num_steps, last_step

    def on_train_begin(self, logs: Any = None) -> None:
        if self.last_step is None:
            self.last_step = self.model.global_step + self.num_steps

    def steps_until_due(self) -> int:
        return math.ceil(float(self.last_step - self.model.global_step))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        # As in TF1, the test follows the step: a model restored at its last step runs one more.
        if self.steps_until_due() <= 0:
            self.model.stop_training = True


class StopAfterBatches(keras.callbacks.Callback):
    """Ends an evaluation or the loop under a `Monitor` after `count` batches, if not None."""

    def __init__(self, count: int | None) -> None:
        super().__init__()
        self.count, self._seen = count, 0

    def on_train_begin(self, logs: Any = None) -> None:
        self._seen = 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._seen += 1
        if self.count is not None and self._seen >= self.count:
            self.model.stop_training = self.model.stop_evaluating = True

    on_test_begin, on_test_batch_end = on_train_begin, on_train_batch_end


class Evaluation(keras.callbacks.Callback):
    """Evaluates after a checkpoint, at most every `throttle_secs`, and after the last one.

    The chief does so, unless the cluster has an evaluator task: that one waits for checkpoints.
    The latest results are in the attribute `scores`.

    Args:
        data: A dataset, or a function that makes one and is passed `model` if it names it.
        steps: The most batches to score, or None for all.
        name: Tells the summaries of several evaluations apart.
        callbacks: Those that take part in each evaluation.
        exporters: Each has `export(model, scores, final)` called after an evaluation.
        start_delay_secs: How long an evaluator task waits before its first evaluation.
        throttle_secs: The least time from one evaluation to the next.

    Example:
        evaluation = Evaluation(data, throttle_secs=60)
        model.fit(data.repeat(), steps_per_epoch=100, callbacks=[evaluation])
        print(evaluation.scores["loss"])
    """

    def __init__(
        self,
        data: tf.data.Dataset | Callable[..., tf.data.Dataset],
        steps: int | None = 100,
        name: str | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        exporters: Any = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> None:
        super().__init__()
        self.data, self.steps, self.name = data, steps, name
        self.callbacks, self.exporters = callbacks, tf.nest.flatten(exporters or [])
        self.start_delay_secs, self.throttle_secs = start_delay_secs, throttle_secs
        self.scores: dict[str, Any] | None = None
        self.exports: list[Any] = []

    def on_train_begin(self, logs: Any = None) -> None:
        self._evaluated_at: float | None = None
        self._first_step = self.model.global_step
        self._task = current_task()
        if "evaluator" not in self._task.cluster:
            self.model.checkpoint.listeners.append(self)

    def _is_last(self, now: int) -> bool:
        return self.params["steps"] is not None and now >= self._first_step + self.params["steps"]

    def on_checkpoint(self, now: int) -> None:
        waited = self._evaluated_at is None or (
            time.monotonic() - self._evaluated_at >= self.throttle_secs
        )
        if waited and not self._is_last(now):
            with random_states.put_back(self.model.strategy):
                self._evaluate(final=False)

    def on_train_end(self, logs: Any = None) -> None:
        if self._task.type == "evaluator":
            self._watch()
        elif self in self.model.checkpoint.listeners:
            self.model.checkpoint.listeners.remove(self)
            if self.model.checkpoint.latest() or self.model.global_step:
                self._evaluate(final=True)

    def _watch(self) -> None:
        time.sleep(self.start_delay_secs)
        for path in tf.train.checkpoints_iterator(self.model.checkpoint.directory):
            final = self._is_last(int(open_checkpoint(path).get_tensor("global_step")))
            self._evaluate(final, path)
            if final:
                return
            time.sleep(self.throttle_secs)

    def score(
        self,
        model: Any,
        path: str | None = None,
        name: str | None = None,
        distributed: bool = False,
    ) -> Any:
        """Evaluate `model` once, from the checkpoint `path` or its latest."""
        data = self.data
        if callable(data):
            data = data(model=model) if "model" in inspect.signature(data).parameters else data()
        return model.evaluate(
            data,
            steps=self.steps,
            callbacks=self.callbacks,
            return_dict=True,
            checkpoint_path=path,
            name=self.name or name,
            distributed=distributed,
        )

    def _evaluate(self, final: bool, path: str | None = None) -> None:
        effects.evaluated.set()
        self._evaluated_at = time.monotonic()
        due = self.scores is None or self.scores["global_step"] != self.model.global_step
        # All workers come to the last one, but the chief may have made it already.
        together = final and not path and cluster.fewest_steps(self.model.strategy, int(due)) > 0
        if together:
            self.scores = self.score(self.model, distributed=True)
        elif due or path:
            with meetings.keeping(meetings.Company.UNATTENDED):
                self.scores = self.score(self.model, path)
        if self._task.is_chief or self._task.type == "evaluator":
            exports = (meetings.alone(each.export) for each in self.exporters)
            self.exports = [export(self.model, self.scores, final) for export in exports]
        if final:
            meetings.wait_for_workers()
