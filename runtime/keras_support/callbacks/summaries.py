"""Progress for the log and for TensorBoard. `tf.summary.scalar` would need that package."""

import os
import sys
import time
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import cluster, step
from .periodic import Periodic


class Summaries(Periodic):
    """On the chief, writes the loss, what `summarize` recorded and the results of evaluations.

    Args:
        directory: Where TensorBoard's files go. By default, beside the model's checkpoints.
        every_n_steps: How often to write them in training, or None for never.
        log_every_n_steps: How often to log the loss and the speed, or None for never.

    Example:
        model.fit(data, callbacks=[Summaries("logs", every_n_steps=10)])
    """

    def __init__(
        self,
        directory: str | None = None,
        every_n_steps: int | None = 100,
        log_every_n_steps: int | None = 100,
    ) -> None:
        super().__init__(every_n_steps)
        self._directory, self._writer = directory, None
        self._progress = _Progress(log_every_n_steps)

    def _writer_in(self, *folders: str) -> Any:
        if cluster.worker_index(self.model.strategy):
            return None
        directory = os.fspath(self._directory or self.model.checkpoint.directory)
        return tf.summary.create_file_writer(os.path.join(directory, *folders))

    def steps_until_due(self) -> int:
        return min(super().steps_until_due(), self._progress.steps_until_due())

    def steps_until_summary(self) -> int:
        return sys.maxsize if self._writer is None else super().steps_until_due()

    def on_train_begin(self, logs: Any = None) -> None:
        super().on_train_begin(logs)
        self._progress.set_model(self.model)
        self._progress.on_train_begin(logs)
        self._writer = self._writer_in() if self.every_n_steps else None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        super().on_train_batch_end(batch, logs)
        self._progress.on_train_batch_end(batch, logs)

    def report(self, logs: dict[str, Any]) -> None:
        if self._writer is not None:
            kinds = {"loss": "scalar", **self.model.summary_kinds}
            for key in kinds.keys() & logs.keys():
                self._write(self._writer, key.removesuffix(":summary"), logs[key], kinds[key])

    def on_train_end(self, logs: Any = None) -> None:
        if self._writer is not None:
            self._writer.close()
        if logs and "loss" in logs:
            tf.get_logger().info("Loss for final step: %s.", logs["loss"])

    def on_test_begin(self, logs: Any = None) -> None:
        self._name = self.params.get("name")

    def on_test_end(self, logs: Any = None) -> None:
        scores = ", ".join(f"{name} = {value}" for name, value in sorted(logs.items()))
        tf.get_logger().info("Evaluation at step %d: %s", logs["global_step"], scores)
        writer = self._writer_in(f"eval_{self._name}" if self._name else "eval")
        if writer is not None:
            for name, value in logs.items():
                numeric = np.ndim(value) == 0 and np.asarray(value).dtype.kind in "fiu"
                if numeric and name != "global_step":
                    self._write(writer, name, value, "scalar")
            writer.close()

    def _write(self, writer: Any, tag: str, value: Any, kind: str) -> None:
        with writer.as_default():
            write_summary(tag, value, self.model.global_step, kind)


def write_summary(name: str, value: Any, step: Any, kind: str = "scalar") -> None:
    """Write `value` at once with the default writer, as one of the kinds that `summarize` takes."""
    value, now = np.asarray(value), int(step)
    if kind == "text":
        tf.summary.write(name, value, now, metadata=TEXT_PLUGIN)
        return
    if kind == "image":
        pixels = value if value.dtype == np.uint8 else np.asarray(value, np.float32)
        summary = _image_summary(tf.constant(name), tf.constant(pixels), len(pixels) or 1)
    elif kind.startswith(_AUDIO):
        summary = serialized_audio(name, value, float(kind.removeprefix(_AUDIO)), len(value) or 1)
    elif kind == "histogram":
        summary = tf.raw_ops.HistogramSummary(tag=name, values=np.float32(value))
    else:
        summary = tf.raw_ops.ScalarSummary(tags=name, values=np.float32(value).reshape(()))
    tf.summary.experimental.write_raw_pb(summary, now)


def summarize_audio(name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3) -> Any:
    """`summarize`, for the first sounds of a batch."""
    if (rate := tf.get_static_value(sample_rate)) is None:
        raise ValueError(f"The sample rate of the summary {name} must be a constant.")
    return step.summarize(name, tensor[:max_outputs], f"{_AUDIO}{float(rate)}")


def serialized_audio(tag: str, sounds: Any, sample_rate: Any, count: int) -> tf.Tensor:
    rate = tf.cast(sample_rate, tf.float32)
    return tf.raw_ops.AudioSummaryV2(tag=tag, tensor=sounds, sample_rate=rate, max_outputs=count)


@tf.function(autograph=False, reduce_retracing=True)  # The op cannot run eagerly.
def _image_summary(tag: tf.Tensor, pixels: tf.Tensor, count: int) -> tf.Tensor:
    return tf.raw_ops.ImageSummary(tag=tag, tensor=pixels, max_images=count)


_AUDIO = "audio at "  # Followed by the sample rate.
TEXT_PLUGIN = b"\n\x06\n\x04text"  # SummaryMetadata(plugin_data={plugin_name: "text"})


class _Progress(Periodic):
    _last: tuple[int, float] | None = None

    def report(self, logs: dict[str, Any]) -> None:
        now, clock, speed = self.model.global_step, time.monotonic(), ""
        if self._last is not None and clock > self._last[1]:
            speed = f" ({(now - self._last[0]) / (clock - self._last[1]):.1f} steps/s)"
        self._last = now, clock
        tf.get_logger().info("loss = %s, step = %d%s", logs["loss"], now, speed)
