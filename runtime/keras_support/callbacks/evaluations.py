"""The scores of past evaluations, which outlast a run in the event files of its summaries."""

import contextlib
import os
from typing import Any

import tensorflow as tf

from .._private.protos import event_pb2


def read_events(pattern: str) -> dict[int, dict[str, float]]:
    """The scalars of the event files that match `pattern`, by global step and in its order."""
    found: dict[int, dict[str, float]] = {}
    # The folder may not exist yet, and the last record may be half written.
    with contextlib.suppress(tf.errors.NotFoundError):
        for file in sorted(tf.io.gfile.glob(pattern)):
            with contextlib.suppress(tf.errors.DataLossError):
                for record in tf.data.TFRecordDataset(file).as_numpy_iterator():
                    event = event_pb2.Event.FromString(record)
                    for value in event.summary.value:
                        if value.HasField("simple_value"):
                            found.setdefault(event.step, {})[value.tag] = value.simple_value
    return dict(sorted(found.items()))


def read_eval_metrics(eval_dir: Any) -> dict[int, dict[str, float]]:
    """The scores of the evaluations that wrote to `eval_dir`, by global step."""
    return read_events(os.path.join(os.fspath(eval_dir), "events.out.tfevents.*"))
