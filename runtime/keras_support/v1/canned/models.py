"""Ready-made models over feature columns. A head says what their logits mean."""

from collections.abc import Callable, Iterable
from typing import Any

import keras
import tensorflow as tf

from ..._core import step
from ..._core.weights import trainable_weights
from ..._engine.model import ScopedModel
from ...export.serving import declare_signatures
from ...layers import training_layers
from ..columns import Column, DenseFeatures, LinearFeatures
from ..columns.base import Features, read
from ..scopes import name_scope, variable_scope
from .heads import Head, Predictions
from .optimizing import minimize


class HeadedModel(ScopedModel):
    """`compile` takes an optimizer, or a function that makes one while the model trains."""

    training_scope = ""
    updates_statistics = True

    def __init__(self, head: Head, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.head = head
        self._make_optimizer: Any = None

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        raise NotImplementedError

    def call(self, features: Features, training: bool = False) -> Predictions:
        predictions = self.head.predictions(self.logits(features, training))
        if step.current().mode == step.Mode.PREDICT:
            declare_signatures(self.head.signatures(predictions))
        return predictions

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        return self.head.loss(x, y, y_pred)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return self.head.metrics(x, y, y_pred)

    def compile(self, optimizer: Any = None, *args: Any, **kwargs: Any) -> None:
        super().compile(None if callable(optimizer) else optimizer, *args, **kwargs)
        if optimizer is not None:
            self._make_optimizer = optimizer if callable(optimizer) else None

    def _compiled_beside(self) -> dict[str, Any]:
        return {**super()._compiled_beside(), "optimizer": self._make_optimizer or self.optimizer}

    def _scored(self, outputs: Any, by_name: bool) -> Any:
        keys = (key for key in ("logistic", "probabilities", "predictions") if key in outputs)
        return outputs if by_name else outputs.get(next(keys, None), outputs)

    def _updates(self) -> list[tuple[Any, list[tf.Variable]]]:
        """Each optimizer, with the weights that it trains."""
        scope = self.training_scope and f"{self.training_scope}/"
        # A table of `shared_embeddings` lies outside the scope: TensorFlow 2 never trained it.
        return [(self._make_optimizer or self.optimizer, trainable_weights(scope))]

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        # These two give the optimizers' variables the names that they had in TF1.
        step.collection("partitioned").extend((weight, None) for weight in trainable_weights())
        with variable_scope(self.training_scope), name_scope(self.head.name or "head"):
            minimize(loss, self._updates(), self.head.optimizer_scope)


def _deep_layers(
    feature_columns: Iterable[Column],
    hidden_units: Iterable[int],
    units: int,
    activation: Any,
    dropout: float | None,
    batch_norm: bool,
) -> list[keras.Layer]:
    stack = [DenseFeatures(feature_columns, name="dnn>input_from_feature_columns>input_layer")]
    for index, size in enumerate(hidden_units):
        name = f"dnn>hiddenlayer_{index}"
        stack.append(keras.layers.Dense(int(size), activation, name=name))
        if dropout:
            stack.append(training_layers.Dropout(dropout))
        if batch_norm:
            name = f"{name}>batchnorm_{index}"
            stack.append(training_layers.BatchNormalization(momentum=0.999, name=name))
    return [*stack, keras.layers.Dense(units, name="dnn>logits")]


def _through(stack: Iterable[keras.Layer], x: Any, training: bool) -> tf.Tensor:
    for layer in stack:
        x = layer(x, training=training)
    return x


class DNNModel(HeadedModel):
    """Dense layers, each with optional dropout and then batch normalization."""

    training_scope = "dnn"

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Column],
        *,
        head: Head,
        activation_fn: Callable[[tf.Tensor], tf.Tensor] | str | None = "relu",
        dropout: float | None = None,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(head, **kwargs)
        self.deep = _deep_layers(
            feature_columns, hidden_units, head.logits_dimension, activation_fn, dropout, batch_norm
        )

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        return _through(self.deep, features, training)


class LinearModel(HeadedModel):
    """A weighted sum of the columns, plus a bias."""

    training_scope = "linear"

    def __init__(
        self,
        feature_columns: Iterable[Column],
        *,
        head: Head,
        sparse_combiner: str = "sum",
        **kwargs: Any,
    ) -> None:
        super().__init__(head, **kwargs)
        self.wide = LinearFeatures(
            feature_columns, head.logits_dimension, sparse_combiner, name="linear>linear_model"
        )

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        return self.wide(features)


class WideDeepModel(HeadedModel):
    """The sum of a linear model and a deep one, each with its own optimizer. One may be absent."""

    def __init__(
        self,
        *,
        head: Head,
        linear_feature_columns: Iterable[Column] | None = None,
        linear_sparse_combiner: str = "sum",
        dnn_feature_columns: Iterable[Column] | None = None,
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Callable[[tf.Tensor], tf.Tensor] | str | None = "relu",
        dnn_dropout: float | None = None,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(head, **kwargs)
        wide, deep = list(linear_feature_columns or []), list(dnn_feature_columns or [])
        sizes, units = list(dnn_hidden_units or []), head.logits_dimension
        if not (wide or deep) or (deep and not sizes):
            raise ValueError("Give linear columns, or deep columns and hidden units, or all.")
        self.deep, self.wide = [], None
        self.linear_optimizer = self.dnn_optimizer = None
        if deep:
            self.deep = _deep_layers(deep, sizes, units, dnn_activation_fn, dnn_dropout, batch_norm)
        if wide:
            name = "linear>linear_model"
            self.wide = LinearFeatures(wide, units, linear_sparse_combiner, name=name)

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        parts = [_through(self.deep, features, training)] if self.deep else []
        return tf.add_n(parts if self.wide is None else [*parts, self.wide(features)])

    def compile(
        self,
        optimizer: Any = None,
        *,
        linear_optimizer: Any = None,
        dnn_optimizer: Any = None,
        **kwargs: Any,
    ) -> None:
        """`optimizer` serves the parts that have none of their own."""
        super().compile(optimizer, **kwargs)
        if optimizer is not None:
            self.linear_optimizer = self.dnn_optimizer = None
        self.linear_optimizer = linear_optimizer or self.linear_optimizer
        self.dnn_optimizer = dnn_optimizer or self.dnn_optimizer

    def _compiled_beside(self) -> dict[str, Any]:
        own = {"linear_optimizer": self.linear_optimizer, "dnn_optimizer": self.dnn_optimizer}
        return {**super()._compiled_beside(), **own}

    def _updates(self) -> list[tuple[Any, list[tf.Variable]]]:
        parts = (self.dnn_optimizer, "dnn/"), (self.linear_optimizer, "linear/")
        found = [(each, weights) for each, scope in parts if (weights := trainable_weights(scope))]
        rest = [x for each, weights in found if each is None for x in weights]
        shared = [(self._make_optimizer or self.optimizer, rest)] if rest else []
        return [part for part in found if part[0] is not None] + shared


class BaselineModel(HeadedModel):
    """Ignores the features, and so learns what suits the labels on average."""

    def __init__(self, *, head: Head, **kwargs: Any) -> None:
        super().__init__(head, **kwargs)
        shape = (head.logits_dimension,)
        self.bias = self.add_weight(name="baseline>bias", shape=shape, initializer="zeros")

    def logits(self, features: Features, training: bool) -> tf.Tensor:
        examples = tf.shape(read(features, next(iter(features))))[0]
        return tf.tile(self.bias.value[None], [examples, 1])
