"""Restores, saves and calls back around a program's own training loop."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from ..._core import cluster
from ..._engine.callback_list import add_callbacks
from . import events
from .fed_model import FedModel
from .loop_callbacks import LoopCallback, SaveWeights, TimedSummaries, WriteSummaries
from .saving import WeightSaver
from .steps import compiled_step

Callbacks = Sequence[keras.callbacks.Callback] | None
_ALL_SUMMARIES = 0  # The value of `Supervisor.USE_DEFAULT`.


class Setup(NamedTuple):
    """How a model starts: by `init_op` and `init_fn` with no checkpoint, then `local_init_op`."""

    init_op: Any = None
    init_feed_dict: Any = None
    init_fn: Callable[["Setup", FedModel], Any] | None = None
    local_init_op: Any = None
    saver: WeightSaver | None = None


class Origin(NamedTuple):
    """Where a model that is only restored, and never saved, finds its weights."""

    scaffold: Setup | None = None
    checkpoint_dir: Any = None
    checkpoint_path: Any = None


@compiled_step
def _start_with(update: Any) -> Any:
    return update


class Monitor:
    """Make it once the model is complete, and take the model's steps inside `watching()`.

    `callbacks` are told of every step, and of the values that they asked the model to record.
    """

    def __init__(
        self,
        model: FedModel,
        checkpoint_dir: Any = None,
        callbacks: Callbacks = None,
        *,
        save_checkpoint_secs: float | None = 600,
        save_checkpoint_steps: int | None = None,
        save_summaries_steps: int | None = 100,
        summary_dir: Any = None,
        saver: WeightSaver | None = None,
        checkpoint_basename: str = "model.ckpt",
        init_fn: Callable[[FedModel], Any] | None = None,
        init_op: Any = None,
        init_feed_dict: Any = None,
        local_init_op: Any = None,
        scaffold: Setup | None = None,
        chief_callbacks: Callbacks = None,
        saves_at_end: bool = True,
        origin: Origin | None = None,
        checkpoint_path: Any = None,
        global_step: tf.Variable | None = None,
        summary_op: Any = _ALL_SUMMARIES,
        save_summaries_secs: float | None = None,
    ) -> None:
        if summary_op is not _ALL_SUMMARIES:
            self.summary_op = summary_op
        if global_step is not None:
            model.count_steps_in(global_step)
        if origin is not None:
            scaffold, checkpoint_dir, checkpoint_path = origin
        self._checkpoint_path = checkpoint_path and os.fspath(checkpoint_path)
        starting = None if init_fn is None else lambda _, model: init_fn(model)
        self._setup = scaffold or Setup(init_op, init_feed_dict, starting, local_init_op, saver)
        self.model, self._steps, saver = model, 0, self._setup.saver
        self._directory = os.fspath(checkpoint_dir) if checkpoint_dir else None
        self.save_path = self._directory and os.path.join(self._directory, checkpoint_basename)
        self.saver: Any = saver or (WeightSaver(model=model) if model.store.saved else None)
        writes = save_summaries_steps or save_checkpoint_secs or save_checkpoint_steps
        summary_dir = summary_dir or (self._directory if writes or not saves_at_end else None)
        self.summary_writer = events.EventWriter(summary_dir) if summary_dir else None
        # Workers must all compute the same, so the chief's callbacks run on every one of them.
        self._callbacks = [*(chief_callbacks or []), *(callbacks or [])]
        with model.tracing():
            add_callbacks(self._callbacks)
        if self.summary_writer is not None and save_summaries_steps:
            self._callbacks.append(WriteSummaries(save_summaries_steps, None, self.summary_writer))
        self._timed = None
        if self.summary_writer and save_summaries_secs and self.summary_op is not None:
            self._timed = TimedSummaries(save_summaries_secs, self.summary_writer, self.summary_op)
            self._callbacks.append(self._timed)
        if self._directory and self.saver and (save_checkpoint_secs or save_checkpoint_steps):
            pace = None if save_checkpoint_steps else save_checkpoint_secs, save_checkpoint_steps
            saving = self.saver, checkpoint_basename
            self._callbacks.append(
                SaveWeights(self._directory, *pace, *saving, at_end=saves_at_end)
            )

    @property
    def _own_callbacks(self) -> list[LoopCallback]:
        return [each for each in self._callbacks if isinstance(each, LoopCallback)]

    @property
    def global_step(self) -> tf.Variable | None:
        return self.model.existing_counter

    @functools.cached_property
    def summary_op(self) -> Any:
        """The model's summaries, merged; None if it has none."""
        with self.model.tracing():
            return events.all_summaries()

    def should_stop(self) -> bool:
        return bool(self.model.stop_training)

    def request_stop(self) -> None:
        self.model.stop_training = True

    def stop(self, threads: Any = None, close_summary_writer: bool = True) -> None:
        """Threads that feed the model's queues are told to end, and are not waited for."""
        self.request_stop()
        self.model.close_queues()
        if close_summary_writer and self.summary_writer is not None:
            self.summary_writer.flush()

    def summary_computed(self, model: FedModel, summary: Any, global_step: Any = None) -> None:
        if self.summary_writer is not None:
            number = self.global_step if global_step is None else global_step
            self.summary_writer.add_summary(summary, model.value_of(number))

    def start(self) -> FedModel:
        """Start from the latest checkpoint, or else from the variables' first values."""
        latest = tf.train.latest_checkpoint(self._directory) if self._directory else None
        latest = self._checkpoint_path or latest
        cluster.agree(self.model.strategy, f"starts from {latest and os.path.basename(latest)}")
        if latest and self.saver is not None:
            self.saver.restore(self.model, latest)
        else:
            self._initialize()
        self.model.reset_metrics()
        self.model.rewind_inputs()
        _start_with(self._setup.local_init_op)
        self.model.stop_training = False
        for callback in self._callbacks:
            callback.set_model(self.model)
            callback.set_params({"steps": None})
            callback.on_train_begin(None)
        for callback in self._own_callbacks:
            callback.on_ready()
        self.model.observe(self)
        return self.model

    def _initialize(self) -> None:
        self.model.rewind_seeds()
        if self._setup.init_op is None:
            self.model.initialize(feed=self._setup.init_feed_dict)
        _start_with(self._setup.init_op, feed=self._setup.init_feed_dict)
        if self._setup.init_fn is not None:
            self._setup.init_fn(self._setup, self.model)

    @contextlib.contextmanager
    def watching(self) -> Iterator[FedModel]:
        """The end of a dataset ends the block, as if the loop had ended."""
        self.start()
        try:
            with contextlib.suppress(tf.errors.OutOfRangeError):
                yield self.model
        finally:
            self.model.observe(None)
        self.finish()

    def finish(self) -> None:
        self.model.observe(None)
        for callback in self._callbacks:
            callback.on_train_end(None)
        self.model.close_queues()
        if self.summary_writer is not None:
            self.summary_writer.flush()

    def before_step(self, fetches: Any) -> tuple[dict[str, Any], dict[Any, Any]]:
        """What else the step should compute, and what else it is fed."""
        wanted: dict[str, Any] = self._timed.wanted_beside(fetches) if self._timed else {}
        for callback in self._callbacks:
            callback.on_train_batch_begin(self._steps, None)
            wanted |= getattr(callback, "wanted", dict)()
        return wanted, {key: x for each in self._own_callbacks for key, x in each.fed().items()}

    def after_step(self, logs: dict[str, Any]) -> None:
        for callback in self._callbacks:
            callback.on_train_batch_end(self._steps, logs)
        self._steps += 1
