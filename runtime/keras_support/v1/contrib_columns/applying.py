"""Applies columns to a dict of features, with weights that belong to the current scope."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from ...callbacks.warm_start import init_from_checkpoint
from ..columns import dense
from ..columns.base import Features
from ..columns.categorical import CategoricalColumn, WrappingColumn
from ..columns.layers import each_example, tables_for
from ..embeddings import safe_embedding_lookup_sparse
from ..scopes import variable_scope
from ..variable_sharing import get_weight
from .dense import RealValuedColumn, real_values
from .sparse import ContribColumn, at_rank

Keys = Iterable[str] | None


def _in_order(columns: Iterable[Any]) -> list[Any]:
    listed = list(columns)
    for column in listed:
        if not isinstance(column, ContribColumn):
            raise ValueError(f"{column!r} is not a column of keras_support.v1.contrib_columns.")
    return sorted(listed, key=lambda column: column.description)


def _weight(name: str, shape: Any, keys: Keys, trainable: bool, column: Any = None) -> tf.Variable:
    first = getattr(column, "initializer", "zeros")
    listed = [*(keys or []), "variables", "model_variables"]
    weight = get_weight(name, shape, tf.float32, first, trainable=trainable, collections=listed)
    if path := getattr(column, "ckpt_to_load_from", None):
        init_from_checkpoint(path, {column.tensor_name_in_ckpt: weight})
    return weight


@dataclasses.dataclass(frozen=True)
class _AtRank(WrappingColumn):
    rank: int

    @property
    def name(self) -> str:
        return self.categorical_column.name

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec

    def ids(self, features: Features) -> tf.SparseTensor:
        return at_rank(self.categorical_column.ids(features), self.rank)

    def id_weights(self, features: Features) -> tf.SparseTensor | None:
        return self.categorical_column.id_weights(features)  # Only their values are read.


def _values(column: Any, features: Features, rank: int, keys: Keys, trainable: bool) -> tf.Tensor:
    if isinstance(column, RealValuedColumn):
        return real_values(column, features, rank)
    if not isinstance(column, dense.DenseColumn):
        raise ValueError(f"Wrap {column.name} in an embedding_column or a one_hot_column.")
    made = tables_for(column) if isinstance(column, dense.EmbeddingColumn) else [None]
    if isinstance(column, dense.EmbeddingColumn) and not made:
        shape = column.categorical_column.num_buckets, column.width
        made.append(_weight(column.table_name, shape, keys, trainable and column.trainable, column))
    if isinstance(column, dense.EmbeddingColumn | dense.IndicatorColumn):
        ranked = _AtRank(column.categorical_column, rank)
        column = dataclasses.replace(column, categorical_column=ranked)
    values = each_example(column, features, functools.partial(column.values, table=made[0]))
    sizes = tf.shape(values)
    return tf.reshape(values, [*(sizes[axis] for axis in range(rank - 1)), column.width])


def _joined(features: Features, columns: Any, rank: int, *options: Any) -> tuple[tf.Tensor, Any]:
    parts = {}
    for column in _in_order(columns):
        with variable_scope(None, column.name):
            parts[column] = _values(column, features, rank, *options)
    return tf.concat(list(parts.values()), rank - 1), parts


def input_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Any],
    weight_collections: Keys = None,
    trainable: bool = True,
    scope: Any = None,
    cols_to_outs: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """One row for each example: buckets, embeddings, one-hot and real columns, each by name."""
    with variable_scope(scope, "input_from_feature_columns"):
        rows, parts = _joined(columns_to_tensors, feature_columns, 2, weight_collections, trainable)
    if cols_to_outs is not None:
        cols_to_outs.update(parts)
    return rows


def sequence_input_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Any],
    weight_collections: Keys = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    """As `input_from_feature_columns`, with a row for each time step of each example."""
    with variable_scope(scope, "sequence_input_from_feature_columns"):
        return _joined(columns_to_tensors, feature_columns, 3, weight_collections, trainable)[0]


def _term(column: Any, features: Features, units: int, *options: Any) -> tuple[tf.Tensor, Any]:
    if isinstance(column, RealValuedColumn):
        values = real_values(column, features, 2)
        kernel = _weight("weight", [values.shape[1] or column.width, units], *options)
        return tf.matmul(values, kernel), kernel
    if not isinstance(column, CategoricalColumn):
        raise ValueError(f"A linear model takes the column inside {column.name}, and not that one.")
    kernel = _weight("weights", [column.num_buckets, units], options[0], options[1], column)

    def term(own: Features) -> tf.Tensor:
        combiner = getattr(column, "combiner", None) or "mean"
        found = safe_embedding_lookup_sparse(kernel, *column.ids_and_weights(own), combiner)
        return tf.reshape(found, [-1, units])

    return each_example(column, features, term), kernel


def weighted_sum_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Any],
    num_outputs: int,
    weight_collections: Keys = None,
    trainable: bool = True,
    scope: Any = None,
) -> tuple[tf.Tensor, dict[Any, list[tf.Variable]], tf.Variable]:
    """A linear model's outputs, each column's weights, and its bias. All start at zero."""
    terms, kernels, options = [], {}, (weight_collections, trainable)
    with variable_scope(scope, "weighted_sum_from_feature_columns"):
        for column in _in_order(feature_columns):
            with variable_scope(None, column.name):
                term, *kernels[column] = _term(column, columns_to_tensors, num_outputs, *options)
            terms.append(term)
        bias = _weight("bias_weight", [num_outputs], *options)
    return tf.add_n(terms) + bias, kernels, bias


def joint_weighted_sum_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Any],
    num_outputs: int,
    weight_collections: Keys = None,
    trainable: bool = True,
    scope: Any = None,
) -> tuple[tf.Tensor, list[tf.Variable], tf.Variable]:
    """As `weighted_sum_from_feature_columns`, with one weight for the ids of all columns."""
    columns, options = _in_order(feature_columns), (weight_collections, trainable)
    *starts, rows = itertools.accumulate((x.num_buckets for x in columns), initial=0)
    parts = [column.ids(columns_to_tensors) for column in columns]
    ids = tf.sparse.concat(
        1, [x.with_values(x.values + start) for x, start in zip(parts, starts, strict=True)]
    )
    with variable_scope(scope, "joint_weighted_sum_from_feature_columns"):
        with variable_scope(None, "linear_weights"):
            kernel = _weight("weights", [rows, num_outputs], *options)
        bias = _weight("bias_weight", [num_outputs], *options)
    return safe_embedding_lookup_sparse(kernel, ids, None, "sum") + bias, [kernel], bias
