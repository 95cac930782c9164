"""Minimizes a model's loss with SciPy, which calls back for each value and gradient."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..._core.weights import trainable_weights
from ..._distribute import gradients, updates
from .fed_model import FedModel
from .running import Feed
from .steps import computed


class ScipyMinimizer:
    """Make it beside the loss. `options` are those of `scipy.optimize.minimize`."""

    def __init__(self, loss: Any, var_list: Iterable[Any] | None = None, **options: Any) -> None:
        chosen = trainable_weights() if var_list is None else var_list
        self._loss, self._weights = loss, [updates.tf_variable(each) for each in chosen]
        self.optimizer_kwargs = options
        pairs = zip(gradients.gradients(loss, self._weights), self._weights, strict=True)
        dense = (tf.zeros_like(weight) if found is None else found for found, weight in pairs)
        self._gradient = tf.concat([tf.reshape(each, [-1]) for each in dense], 0)

    def minimize(
        self,
        session: FedModel,
        feed_dict: Feed = None,
        fetches: Iterable[Any] | None = None,
        step_callback: Callable[[Any], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
    ) -> None:
        """Leave the best weights in the model. `loss_callback` gets each try's `fetches`."""
        import scipy.optimize  # type: ignore[import-untyped]

        wanted = [self._loss, self._gradient, *(fetches or ())]

        def loss_and_gradient(point: Any) -> tuple[Any, Any]:
            feed = {**(feed_dict or {}), **self._tried(session, point)}
            loss, gradient, *fetched = computed(session, wanted, [], feed)
            if loss_callback is not None:
                loss_callback(*fetched)
            return loss, gradient.astype(np.float64)

        start = np.concatenate([np.ravel(each.numpy()) for each in self._weights], dtype=np.float64)
        options = {"method": "L-BFGS-B", "callback": step_callback, **self.optimizer_kwargs}
        best = scipy.optimize.minimize(loss_and_gradient, start, jac=True, **options).x
        for weight, value in self._split(best):
            weight.assign(value)

    def _tried(self, model: FedModel, point: Any) -> dict[Any, Any]:
        """A feed that stands in for the weights. One that a lookup or a loop reads is set."""
        feed = {}
        for weight, value in self._split(point):
            try:
                feed.update(dict.fromkeys(model.trace.reads_of(weight), value))
            except TypeError:
                weight.assign(value)
        return feed

    def _split(self, point: Any) -> Iterator[tuple[tf.Variable, Any]]:
        ends = np.cumsum([each.shape.num_elements() for each in self._weights])
        for weight, part in zip(self._weights, np.split(point, ends[:-1]), strict=True):
            yield weight, part.reshape(weight.shape).astype(weight.dtype.as_numpy_dtype)
