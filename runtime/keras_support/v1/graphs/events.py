"""TensorBoard summaries that a `FedModel` returns from a step, and a writer for them."""

import functools
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from ..._core import cluster, meetings, step
from ..._core.task import current_task
from ..._private.protos import summary_pb2
from ...callbacks.summaries import TEXT_PLUGIN, serialized_audio
from .fed_model import for_real

#: The protocol buffer in which a program writes a summary by hand.
Summary = summary_pb2.Summary
_DEFAULT = "summaries"


def _scalar(tag: str, tensor: Any) -> tf.Tensor:
    return tf.raw_ops.ScalarSummary(tags=tag, values=tf.reshape(tf.cast(tensor, tf.float32), []))


_SERIALIZERS: dict[str, Callable[[str, Any], tf.Tensor]] = {
    "scalar": _scalar,
    "histogram": lambda tag, values: tf.raw_ops.HistogramSummary(tag=tag, values=values),
    "image": lambda tag, tensor: tf.raw_ops.ImageSummary(tag=tag, tensor=tensor),
}


def _tag(name: str, family: str | None) -> str:
    this, name = step.current(), re.sub(r"[^-/\w.]", "_", name).lstrip("/")
    prefix = f"{family}/" if family else ""
    return prefix + this.op_prefix + this.unique("op", this.op_prefix, prefix + name)


def _collected(summary: tf.Tensor, tag: str, collections: Iterable[str] | None) -> tf.Tensor:
    step.collection("summary_tags").append((summary, tag))
    for key in [_DEFAULT] if collections is None else collections:
        step.collection(key).append(summary)
    return summary


def scalar_summary(
    name: str, tensor: Any, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    """One number for TensorBoard, serialized for an `EventWriter`."""
    tag = _tag(name, family)
    return _collected(_scalar(tag, tensor), tag, collections)


def histogram_summary(
    name: str, values: Any, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    """The spread of `values`, serialized for an `EventWriter`."""
    tag = _tag(name, family)
    return _collected(tf.raw_ops.HistogramSummary(tag=tag, values=values), tag, collections)


def image_summary(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> tf.Tensor:
    """The first images of a batch, serialized for an `EventWriter`."""
    tag = _tag(name, family)
    summary = tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)
    return _collected(summary, tag, collections)


def audio_summary(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Any = None,
    family: str | None = None,
) -> tf.Tensor:
    """The first sounds of a batch, serialized for an `EventWriter`."""
    tag = _tag(name, family)
    return _collected(serialized_audio(tag, tensor, sample_rate, max_outputs), tag, collections)


def text_summary(name: str, tensor: Any, collections: Any = None) -> tf.Tensor:
    """Strings for TensorBoard, serialized for an `EventWriter`."""
    tag = _tag(name, None)
    kind = TEXT_PLUGIN
    summary = tf.raw_ops.TensorSummaryV2(tag=tag, tensor=tensor, serialized_summary_metadata=kind)
    return _collected(summary, tag, collections)


def merge_summaries(inputs: Any, collections: Any = None, name: str | None = None) -> tf.Tensor:
    """One summary that holds all of `inputs`."""
    merged = tf.raw_ops.MergeSummary(inputs=list(inputs))
    return _collected(merged, name or "Merge", collections or [])


def _adopt_recorded() -> None:
    """Model code that is shared with `fit` records its summaries as logs."""
    this, known = step.current(), {tag for _, tag in step.collection("summary_tags")}
    for key, kind in this.summaries.items():
        tag = key.removesuffix(":summary")
        if tag not in known and key in this.logs and kind in _SERIALIZERS:
            _collected(_SERIALIZERS[kind](tag, this.logs[key]), tag, None)


def all_summaries(key: str = _DEFAULT, scope: str | None = None, name: str | None = None) -> Any:
    """The summaries so far whose tags start with the pattern `scope`, merged; None without any."""
    _adopt_recorded()
    tags = {id(summary): tag for summary, tag in step.collection("summary_tags")}
    found = [x for x in step.collection(key) if re.match(scope or "", tags.get(id(x), ""))]
    return merge_summaries(found) if found else None


class EventWriter:
    """Writes summaries for TensorBoard, on the chief alone."""

    def __init__(
        self, logdir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: Any = None
    ) -> None:
        self._logdir, self._writer = os.fspath(logdir), None
        self._options = max_queue, int(1000 * flush_secs), filename_suffix
        # An Estimator's model is traced again at times that workers do not share.
        this = step.running_step()
        self._opens_late = this is not None and this.trace is None
        if self._opens_late:
            tf.io.gfile.makedirs(self._logdir)
        else:
            cluster.multi_worker_strategy()  # It must exist before the writer's ops run.
            self.reopen()

    @classmethod
    @functools.cache
    def shared(cls, logdir: Any) -> "EventWriter":
        """The one writer of all who ask for this folder's."""
        return cls(logdir)

    def get_logdir(self) -> Any:
        return self._logdir

    def reopen(self) -> None:
        meetings.wait_for_workers()  # The others may yet test for the folder that this makes.
        self._open()
        meetings.wait_for_workers()

    def _open(self) -> None:
        self._opens_late = False
        if self._writer is None and current_task().is_chief:
            make = tf.summary.create_file_writer
            self._writer = for_real(lambda: make(self._logdir, *self._options))

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """`summary` is a `Summary`, or what a step returned for one."""
        data = summary if isinstance(summary, bytes) else summary.SerializeToString()

        def write(writer: Any) -> None:
            with writer.as_default():
                tf.summary.experimental.write_raw_pb(data, int(global_step or 0))

        if self._opens_late:
            self._open()
        if self._writer is not None:
            for_real(lambda: write(self._writer))

    def flush(self) -> None:
        if self._writer is not None:
            for_real(self._writer.flush)

    def close(self) -> None:
        if self._writer is not None:
            for_real(self._writer.close)
            self._writer = None

    def __enter__(self) -> "EventWriter":
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()
