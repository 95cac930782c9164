"""Gradients that name some rows of a table, once or more often."""

import tensorflow as tf


def names_rows_once(gradient: tf.IndexedSlices) -> bool:
    """Whether the ops that made `gradient` show this."""
    indices = gradient.indices
    while tf.is_symbolic_tensor(indices) and indices.op.type in ("Cast", "Identity", "Reshape"):
        indices = indices.op.inputs[0]
    return tf.is_symbolic_tensor(indices) and (indices.op.type, indices.value_index) == (
        "Unique",
        0,
    )


def sum_duplicates(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    """The same gradient, with each row named once."""
    if names_rows_once(gradient):
        return gradient
    indices, positions = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(indices))
    return tf.IndexedSlices(values, indices, gradient.dense_shape)


def lookups(gradient: tf.IndexedSlices) -> list[tf.IndexedSlices]:
    """The gradient of each use of the table, where `gradient` joins several."""
    both = gradient.values, gradient.indices
    if not all(tf.is_symbolic_tensor(x) and x.op.type == "ConcatV2" for x in both):
        return [gradient]
    (*values, axis), (*indices, _) = (x.op.inputs for x in both)
    if len(values) != len(indices) or tf.get_static_value(axis) != 0:
        return [gradient]
    return [tf.IndexedSlices(*x, gradient.dense_shape) for x in zip(values, indices, strict=True)]


def concatenated(gradients: list[tf.IndexedSlices]) -> tf.IndexedSlices:
    if len(gradients) == 1:
        return gradients[0]
    values = tf.concat([gradient.values for gradient in gradients], 0)
    indices = tf.concat([gradient.indices for gradient in gradients], 0)
    return tf.IndexedSlices(values, indices, gradients[0].dense_shape)
