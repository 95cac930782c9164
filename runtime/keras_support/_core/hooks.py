"""The points at which `tfmigrate verify` watches a program and feeds it the original's batches.

It uses nothing else of this package but public names. Unless it has called `listen`, each hook
does what is written here.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .step import Step, running, running_step
from .unfetched_ops import after_effects

__all__ = ["VERSION", "after_effects", "listen", "running", "running_step"]

VERSION = 1  # Rises when a released hook, or what it is passed, changes.


class Observer:
    def seed(self, drawn: int, asked_by: str = "") -> int:
        """The seed to use. `asked_by` is the module that called `shared_seed`."""
        return drawn

    def shuffles_arrays(self) -> bool:
        return True

    def initialized(self, variable: tf.Variable, draw: Callable[[], Any] | None) -> None:
        """A saved variable is new. `draw` gives another first value, unless it was restored."""

    def detaching(self, tensor: tf.Tensor) -> None:
        """`tensor` is about to be computed outside its step, as a variable's first value."""

    def copying(self, op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        """The inputs for a copy of a traced op."""
        return inputs

    def outputs(self, outputs: Any) -> None:
        """The model's `call` has returned these."""

    def gradients(self, xs: list[Any], of_whole_batch: Callable[[], list[Any]]) -> None:
        """The running step has differentiated by `xs`."""

    def optimizer(self, optimizer: Any, rate: Any = None) -> None:
        """One of this package's applies `rate`, or one of the program's own has been made."""

    def step_traced(self, step: Step) -> None:
        """The model's code has been passed through, and `step` can still take logs."""

    def fitting(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def exporting(self, folder: str) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def sharing(self, kind: str, is_sharded: bool) -> bool:
        """Whether a step of several replicas is to take one batch, whatever `fit` has chosen.

        That is "single", or else N batches that are "multiplied", "ready-made" or "stretched".
        """
        return False

    def training(
        self, model: Any, dataset: Any, make: Callable[[Any], Any], shards: Callable[[], Any]
    ) -> Any:
        """The `Training` that `make` gives for a dataset, or a stand-in for it.

        `shards` gives this worker's rows beside each whole batch, or `dataset` if it takes all.
        """
        return make(dataset)

    def inference(self, model: Any, mode: str, inference: Any) -> Any:
        """The `Inference` of one `evaluate` or `predict`, or a stand-in for it."""
        return inference

    def fed_step(
        self, step: Step, fetches: Any, compiled: Any, compute: Callable[..., dict[str, Any]]
    ) -> dict[str, Any]:
        """The values of a `FedModel`'s step, by the names of their tensors.

        `compute` takes the targets, and may take a function that calls a `Compiled` with values.
        """
        return compute(compiled.targets)


observer = Observer()


def listen(**hooks: Callable[..., Any]) -> None:
    """Have each function called in the place of the method of `Observer` that it is named as."""
    for name, hook in hooks.items():
        getattr(Observer, name)
        setattr(observer, name, hook)
