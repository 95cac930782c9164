"""Ops whose current namesakes compute something else, with the parameters that TF1 gave them."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .._private import internals

#: TF1's class for one size of a shape, which has a `value`.
Dimension = type(tf.TensorShape([1]).dims[0])


def unknown_shape(rank: int | None) -> tf.TensorShape:
    """A shape of this rank with no known size."""
    return tf.TensorShape(None if rank is None else [None] * rank)


def check_all_numerics() -> tf.Operation:
    """An op that fails if any float that the model has computed so far is NaN or infinite."""
    if (graph := internals.current_graph()) is None:
        raise RuntimeError("This needs a model. Call tf.debugging.enable_check_numerics() instead.")
    made = [x for op in graph.get_operations() for x in op.outputs]
    floats = (x for x in made if x.dtype in (tf.float16, tf.float32, tf.float64))
    return tf.group([tf.debugging.check_numerics(x, x.name) for x in floats])


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> tf.Tensor:
    """Like `tf.where`, except that a vector condition picks whole rows."""
    if x is None and y is None:
        return tf.where(condition, name=name)
    return tf.raw_ops.Select(condition=condition, x=x, y=y, name=name)


def div(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Python 2's division: integers are floored."""
    x = tf.convert_to_tensor(x, dtype_hint=y.dtype if tf.is_tensor(y) else None)
    divide = tf.math.floordiv if x.dtype.is_integer else tf.realdiv
    return divide(x, tf.convert_to_tensor(y, x.dtype), name=name)


def python_equal(left: Any, right: Any) -> Any:
    """`==` as it was in a TF1 graph, where a tensor equalled nothing but itself."""
    return left is right if tf.is_tensor(left) or tf.is_tensor(right) else left == right


def is_among(item: Any, items: Any) -> bool:
    """`in` as it was in a TF1 graph, where it found only the very tensor."""
    return any(python_equal(item, each) for each in items)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    """Like `tf.nn.dropout`, except that the second argument is the share that is kept."""
    rate = rate if keep_prob is None else 1 - keep_prob
    return tf.nn.dropout(x, rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    *, labels: Any, logits: Any, dim: int = -1, name: str | None = None, axis: int | None = None
) -> tf.Tensor:
    """Sends no gradient into the labels."""
    axis = dim if axis is None else axis
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits, axis, name)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    """The ReLU of `xw_plus_b`."""
    return tf.nn.relu(xw_plus_b(x, weights, biases), name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    """`x @ weights + biases`."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[tf.Tensor, ...]:
    """The output, the mean, and the variance with Bessel's correction."""
    outputs = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=[] if mean is None else mean,
        variance=[] if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return tuple(outputs[:3])


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> tf.Tensor:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    return tf.raw_ops.SparseToDense(
        sparse_indices=sparse_indices,
        output_shape=output_shape,
        sparse_values=sparse_values,
        default_value=default_value,
        validate_indices=validate_indices,
        name=name,
    )


def as_tensor_or_sparse(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`tf.convert_to_tensor`, except that a sparse tensor stays one."""
    if not isinstance(value, tf.SparseTensor):
        return tf.convert_to_tensor(value, dtype, name=name)
    return value.with_values(tf.convert_to_tensor(value.values, dtype))


def sparse_merge(
    sp_ids: Any,
    sp_values: tf.SparseTensor,
    vocab_size: Any,
    name: str | None = None,
    already_sorted: bool = False,
) -> tf.SparseTensor:
    """`sp_values`, with its last axis replaced by the ids that stand in the same places."""
    ids = list(sp_ids) if isinstance(sp_ids, list | tuple) else [sp_ids]
    columns = tf.stack([tf.cast(each.values, tf.int64) for each in ids], axis=1)
    sizes = tf.reshape(tf.cast(vocab_size, tf.int64), [-1])
    merged = tf.SparseTensor(
        tf.concat([ids[0].indices[:, :-1], columns], axis=1),
        sp_values.values,
        tf.concat([ids[0].dense_shape[:-1], sizes], axis=0),
    )
    return merged if already_sorted else tf.sparse.reorder(merged, name)


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Any:
    """`output_tensor`, once `dependencies` have run."""
    with tf.control_dependencies([each for each in dependencies if each is not None]):
        return tf.identity(output_tensor, name)


def smart_cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """Calls only one of the functions if `pred` is known while tracing."""
    known = None if isinstance(pred, tf.Variable) else tf.get_static_value(pred)
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


def setdiff1d(x: Any, y: Any, index_dtype: Any = tf.int32, name: str | None = None) -> Any:
    """The values of `x` that are not in `y`, and their places."""
    return tf.raw_ops.ListDiff(x=x, y=y, out_idx=index_dtype, name=name)


def printed(
    input_: Any,
    data: list[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """`input_`, after `data` is written to the standard error stream."""
    return tf.raw_ops.Print(
        input=input_, data=data, message=message, first_n=first_n, summarize=summarize, name=name
    )


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
) -> Any:
    """Like `tf.cond`, except that a result of one element comes without its list."""
    result = tf.cond(pred, true_fn, false_fn, name)
    return result if strict else _unpacked(result)


def while_loop(*args: Any, return_same_structure: bool = False, **options: Any) -> Any:
    """Like `tf.while_loop`, except that a single loop variable comes without its list."""
    result = tf.while_loop(*args, **options)
    single = len(tf.nest.flatten(result, expand_composites=True)) == 1
    bounded = options.get("maximum_iterations") is not None
    return _unpacked(result) if (single or bounded) and not return_same_structure else result


def _unpacked(result: Any) -> Any:
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """Splits at each character of the separator; an empty one splits into bytes."""
    characters = next(each for each in (sep, delimiter, " ") if each is not None)
    parts = tf.raw_ops.StringSplit(
        input=source, delimiter=characters, skip_empty=skip_empty, name=name
    )
    return _split_result(parts, result_type)


def split_strings(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> Any:
    """Like `tf.strings.split`, except that the result is sparse, and a scalar is a batch of one."""
    strings = source if input is None else input
    if not isinstance(strings, tf.RaggedTensor):
        strings = tf.convert_to_tensor(strings, tf.string)
    strings = strings[tf.newaxis] if strings.shape.rank == 0 else strings
    if result_type == "RaggedTensor":
        return tf.strings.split(strings, sep, maxsplit, name)
    if strings.shape.rank not in (1, None):
        return tf.strings.split(strings, sep, maxsplit, name).to_sparse()
    separator = "" if sep is None else sep
    parts = tf.raw_ops.StringSplitV2(input=strings, sep=separator, maxsplit=maxsplit, name=name)
    return _split_result(parts, result_type)


def _split_result(parts: Any, result_type: str) -> Any:
    if result_type == "RaggedTensor":
        return tf.RaggedTensor.from_value_rowids(parts.values, parts.indices[:, 0], parts.shape[0])
    return tf.SparseTensor(*parts)


def output_types(dataset: Any) -> Any:
    """The dtypes of the elements of a dataset or an iterator."""
    return tf.nest.map_structure(lambda spec: spec.dtype, dataset.element_spec)


def output_shapes(dataset: Any) -> Any:
    """The shapes of the elements of a dataset or an iterator."""
    return tf.nest.map_structure(lambda spec: spec.shape, dataset.element_spec)


def xlogy(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Like `tf.math.xlogy`, except that its gradient is 0 where `x` is."""
    return tf.math.xlogy(x, _unless_zero(x, y, 1), name)


def xlog1py(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Like `tf.math.xlog1py`, except that its gradient is 0 where `x` is."""
    return tf.math.xlog1py(x, _unless_zero(x, y, 0), name)


def _unless_zero(x: Any, y: Any, neutral: int) -> tf.Tensor:
    y = tf.convert_to_tensor(y, dtype_hint=x.dtype if tf.is_tensor(x) else None)
    return tf.where(tf.equal(x, 0), tf.cast(neutral, y.dtype), y)


def cumprod(x: Any, *args: Any, **options: Any) -> tf.Tensor:
    """Like `tf.math.cumprod`, except that a factor of 0 gets no gradient."""
    return tf.math.cumprod(_unless_zero(x, x, 0), *args, **options)


def elu(features: Any, name: str | None = None) -> tf.Tensor:
    """Like `tf.nn.elu`, except that its second derivative at 0 is 0."""
    return tf.where(tf.less(features, 0), tf.nn.elu(features), features, name)


def keras_elu(x: Any, alpha: float = 1.0) -> tf.Tensor:
    """Like `keras.activations.elu`, except that its second derivative at 0 is 0."""
    return elu(x) if alpha == 1 else tf.where(tf.greater(x, 0), x, alpha * elu(x))


def with_old_elu(activation: Any) -> Any:
    """`elu`, if a layer would take `activation` for Keras's. All else is kept."""
    return elu if activation in ("elu", keras.activations.elu) else activation


def dynamic_stitch(indices: Any, data: Any, name: str | None = None) -> tf.Tensor:
    """Like `tf.dynamic_stitch`, except that a row that is overwritten gets a gradient too."""
    merged = tf.dynamic_stitch(indices, data)
    if merged.dtype.is_floating:
        merged, count = tf.stop_gradient(merged), tf.shape(merged)[0]
        for places, rows in zip(indices, data, strict=True):
            rows = tf.convert_to_tensor(rows, merged.dtype)
            zeros = tf.where(
                tf.math.is_finite(rows), rows - tf.stop_gradient(rows), tf.zeros_like(rows)
            )
            merged += tf.math.unsorted_segment_sum(zeros, places, count)
    return tf.identity(merged, name)
