"""The layers of feature columns, named as the functions of `tf.feature_column` named them."""

from ..columns import layers
from .stock import StockLayer


class DenseFeatures(StockLayer):
    """`columns.DenseFeatures`, in the scope of its call. It also takes `default_name`."""

    kind = layers.DenseFeatures


class LinearFeatures(StockLayer):
    """`columns.LinearFeatures`, in the scope of its call. It also takes `default_name`."""

    kind = layers.LinearFeatures


class SequenceFeatures(StockLayer):
    """`columns.SequenceFeatures`, in the scope of its call. It also takes `default_name`."""

    kind = layers.SequenceFeatures
