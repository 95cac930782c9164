"""The default step of slim's training loop, and its summaries with a prefix."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from ..graphs import events
from ..graphs.fed_model import FedModel
from ..graphs.steps import computed


def train_step(
    sess: FedModel, train_op: Any, global_step: Any, train_step_kwargs: Mapping[str, Any]
) -> tuple[Any, Any]:
    """Take a step, and log it if "should_log" holds. Gives the loss, and "should_stop"."""
    loss = computed(sess, train_op, [], None)
    if sess.value_of(train_step_kwargs.get("should_log", False)):
        tf.get_logger().info("global step %d: loss = %.4f", sess.value_of(global_step), loss)
    return loss, sess.value_of(train_step_kwargs.get("should_stop", False))


def _tag(tensor: Any, name: str | None, prefix: str | None) -> str:
    own = name or tensor.name.partition(":")[0]
    return f"{prefix}/{own}" if prefix else own


def add_scalar_summary(
    tensor: Any, name: str | None = None, prefix: str | None = None, print_summary: bool = False
) -> tf.Tensor:
    """With `print_summary`, the value is also printed whenever the summary is computed."""
    tag = _tag(tensor, name, prefix)
    printing = [tf.print(f"{tag}[", tensor, "]", sep="")] if print_summary else []
    with tf.control_dependencies(printing):
        return events.scalar_summary(tag, tensor)


def add_histogram_summary(
    tensor: Any, name: str | None = None, prefix: str | None = None
) -> tf.Tensor:
    """A histogram that is named `prefix/name`."""
    return events.histogram_summary(_tag(tensor, name, prefix), tensor)
