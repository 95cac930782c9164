"""The ready-made models of contrib.learn, whose weights, rates and metrics are their own."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._core.weights import trainable_weights, weight_name
from .._distribute import updates
from ..export.serving import ClassificationOutput, PredictOutput, RegressionOutput
from ..metrics import AUC, Accuracy, Precision, Recall, measure
from .canned.heads import Head, Predictions, mean, shaped
from .canned.models import HeadedModel
from .columns import input_layer, linear_model
from .columns.base import Features
from .columns.vocabularies import Vocabulary
from .contrib_columns import applying
from .contrib_columns.sparse import ContribColumn
from .scopes import name_scope, variable_scope
from .train_ops import clip_global_norm, made_optimizer, optimize_loss
from .variable_sharing import get_weight

__all__ = ["ClassificationHead", "DNNModel", "LinearModel", "RegressionHead", "WideDeepModel"]

_DEEP_RATE, _WIDE_RATE = 0.05, 0.2


@dataclass(eq=False, kw_only=True)
class _MeanHead(Head):
    """Training divides the weighted losses by their number, and evaluation by their weight."""

    weight_column_name: str | None = None
    name: str | None = None

    @property
    def scope(self) -> str:
        raise NotImplementedError

    def _losses(self, labels: Any, predictions: Predictions) -> tf.Tensor:
        raise NotImplementedError

    def _weights(self, features: Features) -> Any:
        if not self.weight_column_name:
            return None
        weights = tf.cast(features[self.weight_column_name], tf.float32)
        return weights[:, None] if weights.shape.rank == 1 else weights

    def loss(self, features: Features, labels: Any, predictions: Predictions) -> tf.Tensor:
        each, weights = self._losses(labels, predictions), self._weights(features)
        if weights is None:
            return tf.reduce_mean(each)
        if step.current().training:
            return tf.reduce_mean(each * weights)
        return tf.reduce_sum(each * weights) / tf.reduce_sum(tf.ones_like(each) * weights)

    def metrics(self, features: Features, labels: Any, predictions: Predictions) -> dict[str, Any]:
        return {}


@dataclass(eq=False)
class RegressionHead(_MeanHead):
    """Squared error. It predicts "scores"."""

    label_dimension: int = 1

    @property
    def scope(self) -> str:
        return "regression_head"

    @property
    def logits_dimension(self) -> int:
        return self.label_dimension

    def predictions(self, logits: Any) -> Predictions:
        return {"scores": tf.squeeze(logits, 1) if self.label_dimension == 1 else logits}

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        scores = RegressionOutput(predictions["scores"])
        return {"serving_default": scores, "predict": PredictOutput(predictions)}

    def _losses(self, labels: Any, predictions: Predictions) -> tf.Tensor:
        scores = tf.reshape(predictions["scores"], [-1, self.label_dimension])
        targets = tf.cast(shaped(labels, scores, self.label_dimension), tf.float32)
        return tf.math.squared_difference(scores, targets)


@dataclass(eq=False)
class ClassificationHead(_MeanHead):
    """It predicts "classes", which are ids or else `label_keys`, and "probabilities"."""

    n_classes: int = 2
    label_keys: Sequence[str] | None = None

    @property
    def scope(self) -> str:
        return "binary_logistic_head" if self.n_classes == 2 else "multi_class_head"

    @property
    def logits_dimension(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(tuple(self.label_keys or ()), self.n_classes, tf.string)

    def predictions(self, logits: Any) -> Predictions:
        found, scores = {"logits": logits}, logits
        if self.n_classes == 2:
            found["logistic"] = tf.sigmoid(logits)
            scores = tf.concat([tf.zeros_like(logits), logits], 1)
        ids = tf.argmax(scores, 1)
        classes = tf.gather(list(self.label_keys), ids) if self.label_keys else ids
        return found | {"probabilities": tf.nn.softmax(scores), "classes": classes}

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        scores = predictions["probabilities"]
        names = tf.constant([list(self.label_keys or map(str, range(self.n_classes)))])
        output = ClassificationOutput(scores, tf.tile(names, [tf.shape(scores)[0], 1]))
        return {"serving_default": output, "predict": PredictOutput(predictions)}

    def _targets(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        labels = shaped(labels, logits, 1)
        ids = self._vocabulary.ids(labels) if self.label_keys else labels
        return tf.cast(ids, tf.float32 if self.n_classes == 2 else tf.int64)

    def _losses(self, labels: Any, predictions: Predictions) -> tf.Tensor:
        logits = predictions["logits"]
        targets = self._targets(labels, logits)
        if self.n_classes == 2:
            return tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(targets[:, 0], logits)[:, None]

    def metrics(self, features: Features, labels: Any, predictions: Predictions) -> dict[str, Any]:
        targets, weights = self._targets(labels, predictions["logits"]), self._weights(features)
        chosen = tf.argmax(predictions["probabilities"], 1)[:, None]
        found = {"accuracy": measure(Accuracy(), targets, chosen, weights)}
        if self.n_classes > 2:
            return found
        chance = predictions["logistic"]
        scored = {
            "auc": (AUC(), chance),
            "auc_precision_recall": (AUC(curve="PR"), chance),
            "accuracy/threshold_0.500000_mean": (Accuracy(), chance >= 0.5),
            "precision/positive_threshold_0.500000_mean": (Precision(), chance > 0.5),
            "recall/positive_threshold_0.500000_mean": (Recall(), chance > 0.5),
        }
        found |= {key: measure(metric, targets, x, weights) for key, (metric, x) in scored.items()}
        return found | {
            "labels/prediction_mean": mean(chance, weights),
            "labels/actual_label_mean": mean(targets, weights),
            "accuracy/baseline_label_mean": mean(targets, weights),
        }


def _named(features: Any) -> Features:
    return features if isinstance(features, Mapping) else {"": features}


def _are_contrib(columns: Iterable[Any]) -> bool:
    return all(isinstance(column, ContribColumn) for column in columns)


def _wide_logits(features: Features, columns: Any, units: int, joint: bool) -> tf.Tensor:
    with variable_scope("linear") as scope:
        if not _are_contrib(columns):
            return linear_model(features, columns, units)
        if joint:
            summed: Any = applying.joint_weighted_sum_from_feature_columns
        else:
            summed = applying.weighted_sum_from_feature_columns
        return summed(features, columns, units, scope=scope)[0]


def _connected(x: tf.Tensor, units: int, name: str) -> tf.Tensor:
    kernel = get_weight(f"{name}/weights", [x.shape[1], units])
    return tf.nn.bias_add(x @ kernel, get_weight(f"{name}/biases", [units], None, "zeros"))


@dataclass(frozen=True)
class _Tower:
    columns: tuple[Any, ...]
    sizes: tuple[int, ...]
    activation: Any
    dropout: float | None
    multipliers: Mapping[Any, float] | None

    def logits(self, features: Features, units: int, training: bool) -> tf.Tensor:
        with variable_scope("dnn"):
            with variable_scope("input_from_feature_columns") as scope:
                if _are_contrib(self.columns):
                    x = applying.input_from_feature_columns(features, self.columns, scope=scope)
                else:
                    x = input_layer(features, self.columns)
            for index, size in enumerate(self.sizes):
                x = _connected(x, size, f"hiddenlayer_{index}")
                x = keras.activations.get(self.activation)(x)
                x = tf.nn.dropout(x, self.dropout) if training and self.dropout else x
            return _connected(x, units, "logits")

    def gradient_multipliers(self) -> dict[str, float]:
        return {
            weight_name(table): factor
            for column, factor in (self.multipliers or {}).items()
            for table in trainable_weights(f"dnn/input_from_feature_columns/{column.name}")
        }


class _Model(HeadedModel):
    """`compile` also takes an optimizer's name, or None for the model's default."""

    head: _MeanHead

    def __init__(self, head: Head, gradient_clip_norm: float | None, **kwargs: Any) -> None:
        super().__init__(head, **kwargs)
        self.gradient_clip_norm = gradient_clip_norm

    def compile(self, optimizer: Any = None, *args: Any, **kwargs: Any) -> None:
        super().compile(
            (lambda: optimizer) if isinstance(optimizer, str) else optimizer, *args, **kwargs
        )

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        # These give the optimizers' variables the names that they had in TF1.
        step.collection("partitioned").extend((weight, None) for weight in trainable_weights())
        scope = f"{self.training_scope}/{self.head.scope}".lstrip("/")
        with variable_scope(scope), name_scope(f"{scope}/train_op/"):
            self._train(loss)

    def _train(self, loss: tf.Tensor) -> None:
        raise NotImplementedError

    def _optimize(self, loss: tf.Tensor, part: str, rate: float, given: Any, **more: Any) -> None:
        optimizer = given() if callable(given) else given
        optimize_loss(
            *(loss, None, rate, optimizer or {"dnn": "Adagrad", "linear": "Ftrl"}[part]),
            clip_gradients=self.gradient_clip_norm,
            variables=trainable_weights(f"{part}/"),
            name=part,
            **more,
        )


class LinearModel(_Model):
    """A weighted sum of the columns, plus a bias. By default, Ftrl trains it."""

    training_scope = "linear"

    def __init__(
        self,
        feature_columns: Iterable[Any],
        *,
        head: Head,
        gradient_clip_norm: float | None = None,
        joint_weights: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(head, gradient_clip_norm, **kwargs)
        self.feature_columns, self.joint_weights = tuple(feature_columns), joint_weights

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        units = self.head.logits_dimension
        return _wide_logits(_named(features), self.feature_columns, units, self.joint_weights)

    def _train(self, loss: tf.Tensor) -> None:
        given = self._make_optimizer() if self._make_optimizer else self.optimizer
        rate = min(_WIDE_RATE, len(self.feature_columns) ** -0.5) if given is None else _WIDE_RATE
        optimizer = made_optimizer(given or "Ftrl", rate)
        pairs = optimizer.compute_gradients(loss, trainable_weights("linear/"))
        if self.gradient_clip_norm:
            pairs = clip_global_norm(pairs, self.gradient_clip_norm)
        optimizer.apply_gradients(pairs, global_step=step.get_global_step())


class DNNModel(_Model):
    """Dense layers, each with optional dropout. By default, Adagrad trains it."""

    training_scope = "dnn"

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        *,
        head: Head,
        activation_fn: Any = "relu",
        dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        embedding_lr_multipliers: Mapping[Any, float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(head, gradient_clip_norm, **kwargs)
        options = activation_fn, dropout, embedding_lr_multipliers
        self.tower = _Tower(tuple(feature_columns), tuple(hidden_units), *options)

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        return self.tower.logits(_named(features), self.head.logits_dimension, training)

    def _train(self, loss: tf.Tensor) -> None:
        given, factors = self._make_optimizer or self.optimizer, self.tower.gradient_multipliers()
        self._optimize(loss, "dnn", _DEEP_RATE, given, gradient_multipliers=factors)


class WideDeepModel(_Model):
    """The sum of a linear model and a deep one, each with its own optimizer. One may be absent.

    Without `fix_global_step_increment_bug`, each of them counts a step.
    """

    def __init__(
        self,
        *,
        head: Head,
        linear_feature_columns: Iterable[Any] | None = None,
        joint_weights: bool = False,
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = "relu",
        dnn_dropout: float | None = None,
        gradient_clip_norm: float | None = None,
        embedding_lr_multipliers: Mapping[Any, float] | None = None,
        fix_global_step_increment_bug: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(head, gradient_clip_norm, **kwargs)
        self.wide_columns, self.joint_weights = tuple(linear_feature_columns or ()), joint_weights
        deep, sizes = tuple(dnn_feature_columns or ()), tuple(dnn_hidden_units or ())
        if not (self.wide_columns or deep) or (deep and not sizes):
            raise ValueError("Give linear columns, or deep columns and hidden units, or all.")
        options = dnn_activation_fn or "relu", dnn_dropout, embedding_lr_multipliers
        self.tower = _Tower(deep, sizes, *options) if deep else None
        self.counts_once = fix_global_step_increment_bug

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        features, units = _named(features), self.head.logits_dimension
        parts = [self.tower.logits(features, units, training)] if self.tower else []
        if self.wide_columns:
            parts.append(_wide_logits(features, self.wide_columns, units, self.joint_weights))
        return tf.add_n(parts)

    def compile(  # type: ignore[override]
        self, *, linear_optimizer: Any = None, dnn_optimizer: Any = None, **kwargs: Any
    ) -> None:
        super().compile(**kwargs)
        self.linear_optimizer, self.dnn_optimizer = linear_optimizer, dnn_optimizer

    def _train(self, loss: tf.Tensor) -> None:
        optimize = functools.partial(self._optimize, loss, increment_global_step=False)
        if self.tower:
            factors = self.tower.gradient_multipliers()
            optimize("dnn", _DEEP_RATE, self.dnn_optimizer, gradient_multipliers=factors)
        if self.wide_columns:
            rate = min(_WIDE_RATE, len(self.wide_columns) ** -0.5)
            optimize("linear", rate, self.linear_optimizer)
        is_twice = self.tower and self.wide_columns and not self.counts_once
        updates.assign_add(step.get_global_step(), 2 if is_twice else 1)
