"""Heads that choose among classes."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import keras
import tensorflow as tf

from ...export.serving import ClassificationOutput, PredictOutput, RegressionOutput
from ...metrics import AUC, Accuracy, Precision, Recall
from ...metrics.measuring import Measured, measure
from ..columns.vocabularies import Vocabulary
from .heads import Predictions, WeightedHead, at_most, mean, shaped


@dataclass(eq=False)
class _ClassHead(WeightedHead):
    """`version` says whose results to give where TensorFlow 1 and 2 differed, as in the AUC."""

    n_classes: int = 2
    _: KW_ONLY
    label_vocabulary: Sequence[str] | None = None
    thresholds: Sequence[float] | None = None
    version: int = 1

    def __post_init__(self) -> None:
        if self.n_classes < 2:
            raise ValueError(f"n_classes must be at least 2, not {self.n_classes}.")

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        if self.label_vocabulary is None:
            raise ValueError("The labels are strings, so the head needs a label_vocabulary.")
        return Vocabulary(tuple(self.label_vocabulary), len(self.label_vocabulary), tf.string)

    def _class_names(self) -> tf.Tensor:
        given = self.label_vocabulary
        return tf.constant(list(map(str, range(self.n_classes)) if given is None else given))

    def _ids(self, labels: tf.Tensor) -> tf.Tensor:
        return self._vocabulary.ids(labels) if labels.dtype == tf.string else labels

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        scores = predictions["probabilities"]
        output = ClassificationOutput(scores, _for_each(scores, self._class_names()))
        everything = PredictOutput(predictions)
        return {"serving_default": output, "classification": output, "predict": everything}

    def _areas(self, *given: Any, suffix: str = "") -> dict[str, Any]:
        """The areas under both curves, from labels, probabilities and weights."""
        labels, probabilities, weights = given
        weights = tf.broadcast_to(weights, tf.shape(probabilities))
        kind = AUC if self.version == 1 else keras.metrics.AUC
        return {
            name + suffix: measure(kind(curve=curve), labels, probabilities, weights)
            for name, curve in (("auc", "ROC"), ("auc_precision_recall", "PR"))
        }

    def _threshold_scores(self, labels: Any, probabilities: Any, weights: Any) -> dict[str, Any]:
        found = {}
        for threshold in self.thresholds or ():
            above = probabilities > threshold
            reached = probabilities >= threshold if self.version == 1 else above
            for name, metric, chosen in (
                ("accuracy", Accuracy(), reached),
                ("precision", Precision(), above),
                ("recall", Recall(), above),
            ):
                key = f"{name}/positive_threshold_{threshold:g}"
                found[key] = measure(metric, labels, chosen, weights)
        return found


def _for_each(batch: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    return tf.tile(row[None], [tf.shape(batch)[0], 1])


class ClassificationHead(_ClassHead):
    """One class for each example. Two classes have one logit, and more have one each."""

    @property
    def _binary(self) -> bool:
        return self.n_classes == 2

    @property
    def logits_dimension(self) -> int:
        return 1 if self._binary else self.n_classes

    def predictions(self, logits: Any) -> Predictions:
        logits, names = self._checked(logits), self._class_names()
        scores = tf.concat([tf.zeros_like(logits), logits], -1) if self._binary else logits
        chosen = tf.argmax(scores, -1)[..., None]
        return {
            "logits": logits,
            **({"logistic": tf.sigmoid(logits)} if self._binary else {}),
            "probabilities": tf.nn.softmax(scores),
            "class_ids": chosen,
            "classes": tf.gather(names, chosen),
            "all_class_ids": _for_each(logits, tf.range(self.n_classes)),
            "all_classes": _for_each(logits, names),
        }

    def signatures(self, predictions: Predictions) -> dict[str, Any]:
        more = {"regression": RegressionOutput(predictions["logistic"])} if self._binary else {}
        return super().signatures(predictions) | more

    def _targets(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        ids = self._ids(shaped(labels, logits, 1))
        if not (self._binary or ids.dtype.is_integer):
            raise ValueError(f"Labels must be integers or strings, not {ids.dtype.name}.")
        return at_most(tf.cast(ids, tf.float32 if self._binary else tf.int64), self.n_classes - 1)

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        if self._binary:
            return tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(targets[..., 0], logits)[..., None]

    def _scores(self, targets: tf.Tensor, predictions: Predictions, weights: Any) -> dict[str, Any]:
        outcomes = targets, predictions["class_ids"], weights
        found = {"accuracy": measure(Accuracy(), *outcomes)}
        if not self._binary:
            return found
        positives, logistic = mean(targets, weights), predictions["logistic"]
        return found | {
            "precision": measure(Precision(), *outcomes),
            "recall": measure(Recall(), *outcomes),
            "label/mean": positives,
            "prediction/mean": mean(logistic, weights),
            "accuracy_baseline": Measured(*(tf.maximum(x, 1 - x) for x in positives)),
            **self._areas(targets, logistic, weights),
            **self._threshold_scores(targets, logistic, weights),
        }


@dataclass(eq=False, kw_only=True)
class MultiLabelHead(_ClassHead):
    """Any number of classes for each example, as zeros and ones or as a sparse tensor of ids."""

    classes_for_class_based_metrics: Sequence[int | str] | None = None

    @property
    def logits_dimension(self) -> int:
        return self.n_classes

    def predictions(self, logits: Any) -> Predictions:
        logits = self._checked(logits)
        more = {} if self.version == 1 else {"classes": _for_each(logits, self._class_names())}
        return {"logits": logits, "probabilities": tf.sigmoid(logits), **more}

    def _targets(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        if isinstance(labels, tf.SparseTensor):
            ids = at_most(self._ids(labels.values), self.n_classes - 1)
            labels = tf.sparse.to_indicator(labels.with_values(ids), self.n_classes)
        return at_most(tf.cast(shaped(labels, logits, self.n_classes), tf.float32), 1)

    def _losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        each = tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
        return tf.reduce_mean(each, -1, keepdims=True)

    def _scores(self, targets: tf.Tensor, predictions: Predictions, weights: Any) -> dict[str, Any]:
        given = targets, predictions["probabilities"], weights
        found = self._areas(*given) | self._threshold_scores(*given)
        names = list(self.label_vocabulary or (f"class{i}" for i in range(self.n_classes)))
        for wanted in self.classes_for_class_based_metrics or ():
            index = names.index(wanted) if isinstance(wanted, str) else wanted
            labels, probabilities = (each[..., index : index + 1] for each in given[:2])
            found[f"probability_mean/{names[index]}"] = mean(probabilities, weights)
            found |= self._areas(labels, probabilities, weights, suffix=f"/{names[index]}")
        return found
