"""Specs for `tf.io.parse_example` that give the features which columns read."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .base import Column
from .dense import numeric_column


def _merged(specs: Iterable[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for spec in specs:
        for key, feature in spec.items():
            if merged.setdefault(key, feature) != feature:
                raise ValueError(f"{key} is to be parsed both as {merged[key]} and as {feature}.")
    return merged


def make_parse_example_spec(feature_columns: Iterable[Column]) -> dict[str, Any]:
    """The spec by which `tf.io.parse_example` gives what these columns read."""
    return _merged(column.parse_example_spec for column in feature_columns)


def regressor_parse_example_spec(
    feature_columns: Iterable[Column],
    label_key: str,
    label_dtype: Any = tf.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Column | str | None = None,
) -> dict[str, Any]:
    """The columns' spec, with the label and the example's weight."""
    label = tf.io.FixedLenFeature((label_dimension,), label_dtype, label_default)
    specs = [make_parse_example_spec(feature_columns), {label_key: label}]
    if isinstance(weight_column, str):
        weight_column = numeric_column(weight_column)
    return _merged(specs if weight_column is None else [*specs, weight_column.parse_example_spec])


def classifier_parse_example_spec(
    feature_columns: Iterable[Column],
    label_key: str,
    label_dtype: Any = tf.int64,
    label_default: Any = None,
    weight_column: Column | str | None = None,
) -> dict[str, Any]:
    """The columns' spec, with one label and the example's weight."""
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )
