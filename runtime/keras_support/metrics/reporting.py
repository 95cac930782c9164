"""Metrics that are made beside the loss."""

from collections.abc import Mapping
from typing import Any

from .._core import step


def report(metrics: Mapping[str, Any] | None) -> None:
    """From `compute_loss`, add to what `evaluate` returns, as if `compute_metrics` had."""
    step.collection("reported_metrics").extend((metrics or {}).items())
