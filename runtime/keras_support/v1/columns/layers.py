"""The layers that apply columns to a dict of features, and own their weights."""

import collections
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import keras
import tensorflow as tf

from ..._core import step, variables
from ..._core.checkpoint_files import open_checkpoint
from ..._distribute.row_blocks import by_example
from ..._distribute.updates import tf_variable
from ..._private import internals
from ...callbacks.warm_start import init_from_checkpoint
from ..embeddings import safe_embedding_lookup_sparse
from ..scope_state import current_scope
from ..scoped_layer import get_layer
from ..variable_sharing import fresh_initializer
from .base import Column, Features, in_order
from .categorical import CategoricalColumn
from .dense import DenseColumn, EmbeddingColumn, SharedEmbeddingColumn

Columns = Column | Iterable[Column]


def tables_for(column: EmbeddingColumn) -> list[Any]:
    """Holds a shared column's table once a layer has made it."""
    if not isinstance(column, SharedEmbeddingColumn):
        return []
    if step.running_step() is None:
        return column.table.made
    return step.collection(f"shared table {column.table.name}")


def _table_initializer(column: EmbeddingColumn) -> Any:
    if column.initializer is None:
        return keras.initializers.TruncatedNormal(stddev=column.dimension**-0.5)
    given = fresh_initializer(column.initializer)
    if inspect.isfunction(given) and "partition_info" in inspect.signature(given).parameters:
        return functools.partial(given, partition_info=None)
    return given


class _ColumnLayer(keras.Layer):
    def __init__(self, feature_columns: Columns, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        if self.compute_dtype != self.variable_dtype:  # Mixed precision starts in the next layer.
            self.dtype_policy = self.variable_dtype
        self.feature_columns: list[Any] = in_order(feature_columns)
        self.tables: dict[str, Any] = {}

    def build(self, input_shape: Any = None) -> None:
        for column in self.feature_columns:
            self._add_table(column, column.scope_name)

    def get_config(self) -> dict[str, Any]:
        """Enough to copy the layer. It holds the columns themselves, so it is no JSON."""
        return {"feature_columns": list(self.feature_columns), **super().get_config()}

    def __call__(self, features: Features, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(features, Mapping):
            raise ValueError(f"{self.name} needs a dict of features, not {features!r}.")
        if not self.built:  # Keras would ask each feature for its shape, which may be unknown.
            internals.mark_called(self)  # Its weights are named after it only during a call.
            self.build(None)
        # Keras takes only tensors, and a feature that no column reads may be anything.
        keys = {key for column in self.feature_columns for key in column.parse_example_spec}
        used = {key: _as_tensor(value) for key, value in features.items() if key in keys}
        return super().__call__(used, *args, **kwargs)

    def _add(self, name: str, shape: Any, initializer: Any, trainable: bool = True) -> Any:
        options = {"initializer": initializer, "trainable": self.trainable and trainable}
        return self.add_weight(name=name.replace("/", ">"), shape=shape, dtype="float32", **options)

    def _add_table(self, column: Column, scope: str) -> None:
        if isinstance(column, EmbeddingColumn):
            made = tables_for(column)
            made[:] = made or [self._new_table(column, scope)]
            self.tables[column.name] = made[0]

    def _new_table(self, column: EmbeddingColumn, scope: str) -> Any:
        shape = (column.categorical_column.num_buckets, column.width)
        initializer, in_step = _table_initializer(column), step.running_step() is not None
        if isinstance(column, SharedEmbeddingColumn) and in_step and not column.table.under_layer:
            table = self._table_beside(column, shape, initializer)
        else:
            table = self._add(f"{scope}/{column.table_name}", shape, initializer, column.trainable)
        path, key = column.ckpt_to_load_from, column.tensor_name_in_ckpt
        if path and key and in_step:
            init_from_checkpoint(path, {key: tf_variable(table)})
        elif path:
            variables.outside_step(lambda: table.assign(open_checkpoint(path).get_tensor(key)))
        return table

    def _table_beside(self, column: SharedEmbeddingColumn, shape: Any, initializer: Any) -> Any:
        """A table that is named after the scope around the layer."""
        prefix = current_scope().prefix.removesuffix(f"{self.name.rpartition('>')[2]}/")
        with variables.named(prefix + column.table.name):
            return keras.Layer.add_weight(self, shape, initializer, trainable=column.trainable)

    def _values(self, column: DenseColumn, features: Features, batch_axes: int = 1) -> tf.Tensor:
        table = self.tables.get(column.name)
        if isinstance(column, EmbeddingColumn):
            tables_for(column)[:] = [table]  # This layer may have been built in another step.
        values = each_example(column, features, lambda own: column.values(own, tf_variable(table)))
        sizes = tf.shape(values)
        return tf.reshape(values, [*(sizes[axis] for axis in range(batch_axes)), column.width])

    def variables_of(self, column: Column) -> list[tf.Variable]:
        return [tf_variable(self.tables[column.name])] if column.name in self.tables else []

    @property
    def _width(self) -> int:
        return sum(column.width for column in self.feature_columns)


def each_example(column: Column, features: Features, compute: Callable[[Features], Any]) -> Any:
    if _has_normalizer(column):  # The program's own function may mix examples.
        return compute(features)
    keys = [key for key in sorted(column.parse_example_spec) if key in features]
    given = [features[key] for key in keys]
    return by_example(
        lambda *own: compute({**features, **dict(zip(keys, own, strict=True))}), *given
    )


def _has_normalizer(column: Any) -> bool:
    parts = (
        x
        for value in vars(column).values()
        for x in (value if isinstance(value, list | tuple) else [value])
    )
    inner = any(_has_normalizer(part) for part in parts if isinstance(part, Column))
    return inner or getattr(column, "normalizer_fn", None) is not None


def _as_tensor(value: Any) -> Any:
    if isinstance(value, tf.RaggedTensor):
        return value.to_sparse()
    ready = tf.is_tensor(value) or isinstance(value, keras.KerasTensor)
    return value if ready else tf.convert_to_tensor(value)


class DenseFeatures(_ColumnLayer):
    """Joins the columns' values into one row for each example, in the order of their names."""

    def __init__(
        self,
        feature_columns: Columns,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(feature_columns, trainable=trainable, name=name, **kwargs)
        for column in self.feature_columns:
            self._check(column)

    def _check(self, column: Column) -> None:
        if not isinstance(column, DenseColumn):
            raise ValueError(f"Wrap {column.name} in an embedding_column or an indicator_column.")
        if column.is_sequence:
            raise ValueError(f"{column.name} is a sequence column, so it needs SequenceFeatures.")

    def __call__(self, features: Features, cols_to_output_tensors: Any = None, **kw: Any) -> Any:
        # Keras would hand `call` a copy of the dict.
        return self._shared_out(super().__call__(features, **kw), cols_to_output_tensors)

    def call(self, features: Features, cols_to_output_tensors: Any = None) -> Any:
        joined = tf.concat([self._values(column, features) for column in self.feature_columns], 1)
        return self._shared_out(joined, cols_to_output_tensors)

    def _shared_out(self, joined: Any, by_column: Any) -> Any:
        if by_column is not None:
            parts = tf.split(joined, [column.width for column in self.feature_columns], -1)
            by_column.update(zip(self.feature_columns, parts, strict=True))
        return joined

    def compute_output_spec(self, features: Features) -> Any:
        return keras.KerasTensor((None, self._width))


class SequenceFeatures(DenseFeatures):
    """Gives a row for each time step of each example, and the lengths of the examples."""

    def _check(self, column: Column) -> None:
        if not (isinstance(column, DenseColumn) and column.is_sequence):
            raise ValueError(
                f"{column.name} is not a sequence_numeric_column, nor an embedding or indicator "
                "of a sequence_categorical_column."
            )

    def call(self, features: Features) -> Any:  # type: ignore[override]
        first, *others = [each_example(x, features, x.lengths) for x in self.feature_columns]
        for lengths in others:
            tf.debugging.assert_equal(first, lengths, "An example's sequences differ in length.")
        return tf.concat([self._values(x, features, 2) for x in self.feature_columns], 2), first

    def compute_output_spec(self, features: Features) -> Any:
        return keras.KerasTensor((None, None, self._width)), keras.KerasTensor((None,), "int64")


class LinearFeatures(_ColumnLayer):
    """A weighted sum of the columns plus a bias. Each id has a weight, and all start at zero."""

    def __init__(
        self,
        feature_columns: Columns,
        units: int = 1,
        sparse_combiner: str = "sum",
        **kwargs: Any,
    ) -> None:
        super().__init__(feature_columns, **kwargs)
        self.units, self.sparse_combiner = units, sparse_combiner
        self.kernels: dict[str, Any] = {}

    def build(self, input_shape: Any = None) -> None:
        for column, scope in zip(self.feature_columns, self._scopes(), strict=True):
            rows = column.num_buckets if isinstance(column, CategoricalColumn) else column.width
            self.kernels[column.name] = self._add(f"{scope}/weights", (rows, self.units), "zeros")
            self._add_table(column, scope)
        self.bias = self._add("bias_weights", (self.units,), "zeros")

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "sparse_combiner": self.sparse_combiner}
        return {**super().get_config(), **own}

    def _scopes(self) -> list[str]:
        """TF1 numbered a column that an earlier linear model of the same scope had."""
        stem, _, number = self.name.partition("linear_model_")
        stem, place = (f"{stem}linear_model", int(number)) if number.isdigit() else (self.name, 0)
        models = step.collection(f"{stem} columns") if step.running_step() else []
        used = collections.Counter(name for names in models[:place] for name in names)
        models[place:] = [[column.scope_name for column in self.feature_columns]]
        scopes = []
        for name in models[-1]:
            scopes.append(f"{name}_{used[name]}" if used[name] else name)
            used[name] += 1
        return scopes

    def call(self, features: Features) -> tf.Tensor:
        terms = [self._term(column, features) for column in self.feature_columns]
        return tf.add_n(terms) + tf_variable(self.bias)

    def _term(self, column: Any, features: Features) -> tf.Tensor:
        kernel = tf_variable(self.kernels[column.name])
        if not isinstance(column, CategoricalColumn):
            return tf.matmul(self._values(column, features), kernel)

        def term(own: Features) -> tf.Tensor:
            ids, weights = _one_row_each(column.ids(own)), column.id_weights(own)
            weights = None if weights is None else _one_row_each(weights)
            found = safe_embedding_lookup_sparse(kernel, ids, weights, self.sparse_combiner)
            return tf.reshape(found, [-1, self.units])

        return each_example(column, features, term)

    def variables_of(self, column: Column) -> list[tf.Variable]:
        return [tf_variable(self.kernels[column.name]), *super().variables_of(column)]

    def compute_output_spec(self, features: Features) -> Any:
        return keras.KerasTensor((None, self.units))


def _one_row_each(values: tf.SparseTensor) -> tf.SparseTensor:
    shape = values.dense_shape
    if values.shape.rank == 2:
        return values
    return tf.sparse.reshape(values, [shape[0], tf.reduce_prod(shape[1:])])


def _layer(kind: Any, default_name: str, *args: Any, **kwargs: Any) -> Any:
    if step.running_step() is None:
        return kind(*args, **kwargs)
    return get_layer(kind, *args, default_name=default_name, **kwargs)


def _hand_out(layer: Any, keys: Iterable[str] | None, by_column: Any = None) -> None:
    for key in keys or []:
        step.collection(key).extend(map(tf_variable, layer.weights))
    if by_column is not None:
        by_column.update({column: layer.variables_of(column) for column in layer.feature_columns})


def input_layer(
    features: Features,
    feature_columns: Columns,
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
    cols_to_output_tensors: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """Apply this scope's next `DenseFeatures`, and fill in the dicts that are given."""
    layer = _layer(DenseFeatures, "input_layer", feature_columns, trainable)
    outputs = layer(features, cols_to_output_tensors)
    _hand_out(layer, weight_collections, cols_to_vars)
    return outputs


def sequence_input_layer(
    features: Features,
    feature_columns: Columns,
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
) -> Any:
    """Apply this scope's next `SequenceFeatures`."""
    layer = _layer(SequenceFeatures, "sequence_input_layer", feature_columns, trainable)
    outputs = layer(features)
    _hand_out(layer, weight_collections)
    return outputs


def linear_model(
    features: Features,
    feature_columns: Columns,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Iterable[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
) -> tf.Tensor:
    """Apply this scope's next `LinearFeatures`."""
    options = feature_columns, units, sparse_combiner
    layer = _layer(LinearFeatures, "linear_model", *options, trainable=trainable)
    outputs = layer(features)
    _hand_out(layer, weight_collections, cols_to_vars)
    if cols_to_vars is not None:
        cols_to_vars["bias"] = [tf_variable(layer.bias)]
    return outputs
