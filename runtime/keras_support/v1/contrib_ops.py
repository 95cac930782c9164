"""Functions of contrib that have no weights, and no twin in TensorFlow."""

import functools
import math
from typing import Any

import tensorflow as tf

from .embeddings import embedding_lookup

_SELU_FLOOR = -1.7580993408473766


def batch_accuracy(
    predictions: Any, labels: Any, weights: Any = None, name: str | None = None
) -> tf.Tensor:
    """The share of one batch's predictions, or of their weight, that equal their labels."""
    hits = tf.cast(tf.equal(predictions, labels), tf.float32)
    if weights is None:
        return tf.reduce_mean(hits, name=name)
    total = tf.reduce_sum(tf.ones_like(hits) * weights)
    return tf.divide(tf.reduce_sum(hits * weights), total, name)


def sparsemax(logits: Any, name: str | None = None) -> tf.Tensor:
    """The probabilities that are nearest to each row of `logits`. Many are zero."""
    logits = tf.convert_to_tensor(logits)
    falling = tf.math.top_k(logits, tf.shape(logits)[1]).values
    totals, ranks = tf.cumsum(falling, 1), tf.cumsum(tf.ones_like(logits), 1)
    count = tf.reduce_sum(tf.cast(1 + ranks * falling > totals, tf.int32), 1, keepdims=True)
    kept = tf.gather(totals, tf.maximum(count - 1, 0), batch_dims=1)
    shares = tf.maximum(tf.zeros_like(logits), logits - (kept - 1) / tf.cast(count, logits.dtype))
    is_broken = tf.equal(count, 0) | tf.math.is_nan(totals[:, -1:])
    return tf.where(is_broken, tf.constant(math.nan, logits.dtype), shares, name)


def alpha_dropout(
    x: Any, keep_prob: Any, noise_shape: Any = None, seed: int | None = None, name: Any = None
) -> tf.Tensor:
    """Dropout that keeps the mean and the variance of SELU's outputs."""
    x = tf.convert_to_tensor(x)
    kept = tf.convert_to_tensor(keep_prob, x.dtype)
    shape = tf.shape(x) if noise_shape is None else noise_shape
    x = tf.where(tf.random.uniform(shape, dtype=x.dtype, seed=seed) >= 1 - kept, x, _SELU_FLOOR)
    variance = kept + kept * (1 - kept) * _SELU_FLOOR**2
    return tf.multiply(x - _SELU_FLOOR * (1 - kept), tf.math.rsqrt(variance), name)


def dense_to_sparse(tensor: Any, eos_token: Any = 0) -> tf.SparseTensor:
    """`tensor` without its `eos_token`s."""
    tensor = tf.convert_to_tensor(tensor)
    places = tf.where(tf.not_equal(tensor, eos_token))
    return tf.SparseTensor(places, tf.gather_nd(tensor, places), tf.shape(tensor, tf.int64))


def embedding_lookup_unique(
    params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None
) -> tf.Tensor:
    """A lookup that reads each row once, so that its gradient has each row once too."""
    ids = tf.convert_to_tensor(ids)
    distinct, places = tf.unique(tf.reshape(ids, [-1]))
    rows = embedding_lookup(params, distinct, partition_strategy)
    places = tf.ensure_shape(tf.reshape(places, tf.shape(ids)), ids.shape)
    return tf.gather(rows, places, name=name)


def transform(
    images: Any,
    transforms: Any,
    interpolation: str = "NEAREST",
    output_shape: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """Each row of eight numbers says where an output pixel lies in the input. Outside is 0."""
    images = tf.convert_to_tensor(images)
    added = {2: (None, ..., None), 3: (None, ...), 4: (...,)}[images.shape.rank]
    batch = images[added]
    moved = tf.raw_ops.ImageProjectiveTransformV3(
        images=batch,
        transforms=tf.reshape(tf.convert_to_tensor(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        fill_value=0.0,
        interpolation=interpolation.upper(),
    )
    moved.set_shape(batch.shape if output_shape is None else [None] * 4)
    return tf.identity(moved[tuple(0 if x is None else x for x in added)], name)


def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: str | None = None
) -> tf.Tensor:
    """Rows for `transform` that turn an image counterclockwise about its centre, by radians."""
    angles = tf.reshape(tf.convert_to_tensor(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    right, bottom = image_width - 1, image_height - 1
    x, y = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
    return tf.stack([cos, -sin, x, sin, cos, y, zero, zero], 1, name)


def translations_to_projective_transforms(translations: Any, name: str | None = None) -> tf.Tensor:
    """Rows for `transform` that move an image to the right and down."""
    x, y = tf.unstack(tf.reshape(tf.convert_to_tensor(translations, tf.float32), [-1, 2]), 2, 1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1, name)


def compose_transforms(*transforms: Any) -> tf.Tensor:
    """Rows for `transform` that do all of these, in this order."""
    rows = (tf.pad(tf.reshape(x, [-1, 8]), [[0, 0], [0, 1]], constant_values=1) for x in transforms)
    product = functools.reduce(tf.matmul, (tf.reshape(x, [-1, 3, 3]) for x in rows))
    flat = tf.reshape(product, [-1, 9])
    return flat[:, :8] / flat[:, 8:]


def rotate(images: Any, angles: Any, interpolation: str = "NEAREST", name: Any = None) -> tf.Tensor:
    """`transform`, by `angles_to_projective_transforms`."""
    images = tf.convert_to_tensor(images)
    sizes = tf.cast(tf.shape(images)[int(images.shape.rank == 4) :], tf.float32)
    turns = angles_to_projective_transforms(angles, sizes[0], sizes[1])
    return transform(images, turns, interpolation, name=name)


def translate(
    images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    """`transform`, by `translations_to_projective_transforms`."""
    moves = translations_to_projective_transforms(translations)
    return transform(images, moves, interpolation, name=name)
