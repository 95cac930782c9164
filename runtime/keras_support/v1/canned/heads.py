"""Heads turn logits into predictions, a loss, metrics and serving signatures, under TF1's keys."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import tensorflow as tf

from ..._core import step
from ..._distribute import updates
from ...export.serving import PredictOutput, RegressionOutput, declare_signatures
from ...losses import losses
from ...metrics import Mean, measure
from ..columns.base import Features
from ..columns.dense import NumericColumn, numeric_column
from ..scopes import name_scope
from .optimizing import minimize

Predictions = dict[Any, tf.Tensor]


class HeadOutputs(NamedTuple):
    predictions: Predictions
    loss: tf.Tensor | None = None
    metrics: dict[str, Any] | None = None
    train_op: Any = None


class Head:
    """Turns logits into predictions, a loss, metrics and serving signatures."""

    name: str | None
    loss_reduction: str

    @property
    def logits_dimension(self) -> int:
        raise NotImplementedError

    def predictions(self, logits: Any) -> Predictions:
        raise NotImplementedError

    def loss(self, features: Features, labels: Any, predictions: Predictions) -> tf.Tensor:
        raise NotImplementedError

    def metrics(self, features: Features, labels: Any, predictions: Predictions) -> dict[str, Any]:
        raise NotImplementedError

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        raise NotImplementedError

    def key(self, metric: str) -> str:
        return f"{metric}/{self.name}" if self.name else metric

    def __deepcopy__(self, memo: Any) -> "Head":
        return self

    def __call__(
        self,
        features: Features,
        mode: str,
        logits: Any,
        labels: Any = None,
        *,
        optimizer: Any = None,
        train_op_fn: Callable[[tf.Tensor], Any] | None = None,
        trainable_variables: Sequence[Any] | None = None,
        update_ops: Any = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> HeadOutputs:
        """Do what `mode` asks with the logits of a model that was written by hand."""
        predictions = self.predictions(logits)
        if mode == step.Mode.PREDICT:
            declare_signatures(self.signatures(predictions))
            return HeadOutputs(predictions)
        penalty = tf.add_n(regularization_losses) if regularization_losses else None
        loss = self.loss(features, labels, predictions) + (0 if penalty is None else penalty)
        if mode == step.Mode.EVAL:
            found = self.metrics(features, labels, predictions)
            if penalty is not None:
                found[self.key("regularization_loss")] = mean(penalty)
            return HeadOutputs(predictions, loss, found)
        if (optimizer is None) == (train_op_fn is None):
            raise ValueError("To train, give a head either an optimizer or a train_op_fn.")
        # Only TensorFlow 2's heads took `update_ops`, and they named variables otherwise.
        with name_scope(self.name or "head" if update_ops is None else "training/"):
            if train_op_fn is not None:
                done = train_op_fn(loss)
            else:
                done = minimize(loss, [(optimizer, trainable_variables)], self.optimizer_scope)
        if update_ops is None:  # Those that were given have run already.
            updates.update_statistics()
        return HeadOutputs(predictions, loss, None, done)

    @property
    def optimizer_scope(self) -> str:
        """Where TensorFlow 2 kept an optimizer's variables."""
        return "training"


def mean(values: Any, weights: Any = None) -> Any:
    return measure(Mean(), values, weights)


@dataclass(eq=False, kw_only=True)
class WeightedHead(Head):
    """A head whose loss is a weighted reduction of a loss for each example.

    `loss_fn(labels, logits)` replaces the latter, and is also passed `features` if it names them.
    """

    weight_column: NumericColumn | str | None = None
    loss_reduction: str = "sum_over_batch_size"
    loss_fn: Callable[..., tf.Tensor] | None = None
    name: str | None = None

    def _targets(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _scores(self, targets: tf.Tensor, predictions: Predictions, weights: Any) -> dict[str, Any]:
        raise NotImplementedError

    def _checked(self, logits: Any) -> tf.Tensor:
        logits = tf.cast(logits, tf.float32)
        rank = logits.shape.rank
        if rank is not None and (rank < 2 or logits.shape[-1] not in (None, self.logits_dimension)):
            raise ValueError(
                f"The head needs logits of shape (batch, ..., {self.logits_dimension}), "
                f"not {logits.shape}."
            )
        return logits

    def _weights(self, features: Features, logits: tf.Tensor) -> Any:
        column = self.weight_column
        if column is None:
            return 1.0
        weights = (numeric_column(column) if isinstance(column, str) else column).values(features)
        return tf.reshape(weights, tf.concat([tf.shape(logits)[:-1], [-1]], 0))

    def _terms(self, features: Features, labels: Any, predictions: Predictions) -> tuple[Any, ...]:
        """The labels as numbers, the loss of each, and its weight."""
        if labels is None:
            raise ValueError("The input gives no labels, so the model cannot train or evaluate.")
        logits = predictions["logits" if "logits" in predictions else "predictions"]
        targets = self._targets(labels, logits)
        if self.loss_fn is None:
            each = self._losses(targets, logits)
        else:
            named = inspect.signature(self.loss_fn).parameters
            more = {"features": features} if "features" in named else {}
            each = self.loss_fn(labels=targets, logits=logits, **more)
        return targets, each, self._weights(features, logits)

    def loss(self, features: Features, labels: Any, predictions: Predictions) -> tf.Tensor:
        _, each, weights = self._terms(features, labels, predictions)
        return losses.weighted_loss(each, weights, None, None, self.loss_reduction)

    def metrics(self, features: Features, labels: Any, predictions: Predictions) -> dict[str, Any]:
        targets, each, weights = self._terms(features, labels, predictions)
        found = {"average_loss": mean(each, weights), **self._scores(targets, predictions, weights)}
        return {self.key(name): value for name, value in found.items()}


def shaped(labels: Any, logits: tf.Tensor, width: int) -> tf.Tensor:
    """`labels` with the leading axes of `logits`, and a last one of size `width`."""
    labels, shape = tf.convert_to_tensor(labels), tf.concat([tf.shape(logits)[:-1], [width]], 0)
    tf.debugging.assert_equal(
        tf.size(labels), tf.reduce_prod(shape), f"Each example needs {width} label(s)."
    )
    labels = tf.reshape(labels, shape)
    return tf.ensure_shape(labels, [*logits.shape[:-1], width]) if logits.shape.rank else labels


def at_most(labels: tf.Tensor, highest: int) -> tf.Tensor:
    inside = (labels >= 0) & (labels <= highest)
    complaint = f"Labels must be in [0, {highest}], or in the label_vocabulary, but are:"
    tf.debugging.Assert(tf.reduce_all(inside), [complaint, labels])
    return labels


@dataclass(eq=False)
class RegressionHead(WeightedHead):
    """Squared error. `inverse_link_fn` turns the logits into the predicted values."""

    label_dimension: int = 1
    _: KW_ONLY
    inverse_link_fn: Callable[[tf.Tensor], tf.Tensor] | None = None

    @property
    def logits_dimension(self) -> int:
        return self.label_dimension

    def predictions(self, logits: Any) -> Predictions:
        logits = self._checked(logits)
        if self.inverse_link_fn is None:
            return {"predictions": logits}
        return {"predictions": self.inverse_link_fn(logits), "logits": logits}

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        value = RegressionOutput(predictions["predictions"])
        return {
            "serving_default": value,
            "regression": value,
            "predict": PredictOutput(predictions),
        }

    def _targets(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        return tf.cast(shaped(labels, logits, self.label_dimension), tf.float32)

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, targets)

    def _scores(self, targets: tf.Tensor, predictions: Predictions, weights: Any) -> dict[str, Any]:
        return {
            "label/mean": mean(targets, weights),
            "prediction/mean": mean(predictions["predictions"], weights),
        }


@dataclass(eq=False, kw_only=True)
class PoissonRegressionHead(RegressionHead):
    """For counts. The logits are their logarithms."""

    inverse_link_fn: Callable[[tf.Tensor], tf.Tensor] | None = tf.exp
    compute_full_loss: bool = True

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_poisson_loss(targets, logits, self.compute_full_loss)


@dataclass(eq=False, kw_only=True)
class LogisticRegressionHead(RegressionHead):
    """For labels anywhere between 0 and 1."""

    inverse_link_fn: Callable[[tf.Tensor], tf.Tensor] | None = tf.sigmoid

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(at_most(targets, 1), logits)


class MultiHead(Head):
    """Several named heads. Labels are a dict by name, and predictions are keyed (name, key)."""

    def __init__(self, heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> None:
        self.heads, self.head_weights = list(heads), list(head_weights or [1.0] * len(heads))
        if not all(head.name for head in heads) or len(self.head_weights) != len(heads):
            raise ValueError("Give each head a name, and a weight if any has one.")
        self.name = "_".join(str(head.name) for head in heads)

    @property
    def logits_dimension(self) -> int:
        return sum(head.logits_dimension for head in self.heads)

    @property
    def optimizer_scope(self) -> str:
        return f"training_{len(self.heads)}"  # TensorFlow 2 had opened one for each head.

    def key(self, metric: str) -> str:
        return metric

    def predictions(self, logits: Any) -> Predictions:
        """`logits` are a dict by name, or those of all heads side by side."""
        if not isinstance(logits, dict):
            parts = tf.split(logits, [head.logits_dimension for head in self.heads], -1)
            logits = {head.name: part for head, part in zip(self.heads, parts, strict=True)}
        return {
            (head.name, key): value
            for head in self.heads
            for key, value in head.predictions(logits[head.name]).items()
        }

    def loss(self, features: Features, labels: Any, predictions: Predictions) -> tf.Tensor:
        each = [x.loss(features, labels[x.name], _own(x, predictions)) for x in self.heads]
        return tf.add_n([x * weight for x, weight in zip(each, self.head_weights, strict=True)])

    def metrics(self, features: Features, labels: Any, predictions: Predictions) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for head in self.heads:
            given = features, labels[head.name], _own(head, predictions)
            found |= {head.key("loss"): mean(head.loss(*given)), **head.metrics(*given)}
        return found

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for head in self.heads:
            own = head.signatures(_own(head, predictions))
            found[str(head.name)] = own.pop("serving_default")
            found |= {f"{head.name}/{key}": output for key, output in own.items()}
        joined = PredictOutput({"/".join(key): value for key, value in predictions.items()})
        return found | {"serving_default": found[str(self.heads[0].name)], "predict": joined}


def _own(head: Head, predictions: Predictions) -> Predictions:
    return {key: value for (name, key), value in predictions.items() if name == head.name}
