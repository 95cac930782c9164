"""Resizing that samples from pixel corners. `tf.image.resize` samples from their centres."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _resizer(kernel: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    def resize(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> tf.Tensor:
        centred = {"half_pixel_centers": True} if half_pixel_centers else {}
        return kernel(images=images, size=size, align_corners=align_corners, name=name, **centred)

    return resize


#: Resizes a batch of images, sampling from pixel corners as TF1 did.
resize_bilinear = _resizer(tf.raw_ops.ResizeBilinear)
resize_nearest_neighbor = _resizer(tf.raw_ops.ResizeNearestNeighbor)
resize_bicubic = _resizer(tf.raw_ops.ResizeBicubic)
resize_area = _resizer(tf.raw_ops.ResizeArea)

_METHODS: dict[int | str, Callable[..., tf.Tensor]] = {
    "bilinear": resize_bilinear,
    "nearest": resize_nearest_neighbor,
    "bicubic": resize_bicubic,
    "area": resize_area,
}
_METHODS.update(enumerate(list(_METHODS.values())))  # TF1 numbered them, in this order.


def resize_images(
    images: Any,
    size: Any,
    method: int | str = "bilinear",
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """One image or a batch. What is known to have the size already keeps its dtype too."""
    if method not in _METHODS:
        raise ValueError(f"The resize method {method!r} is not one of {list(_METHODS)}.")
    images, size = tf.convert_to_tensor(images), tf.convert_to_tensor(size, tf.int32)
    if preserve_aspect_ratio:
        known = images.shape[-3:-1].is_fully_defined() and tf.get_static_value(size) is not None
        size = _fitted(images.shape[-3:-1] if known else tf.shape(images)[-3:-1], size, known)
    wanted = tf.get_static_value(size)
    if wanted is not None and images.shape[-3:-1].as_list() == list(wanted):
        return images
    if images.shape.rank == 3:
        return _METHODS[method](images[tf.newaxis], size, align_corners, name)[0]
    return _METHODS[method](images, size, align_corners, name)


def _fitted(current: Any, limit: Any, known: bool) -> tf.Tensor:
    if known:  # Computed at once, so that the result's shape is known as well.
        with tf.init_scope():
            value = _fitted(current.as_list(), tf.get_static_value(limit), False).numpy()
        return tf.constant(value)
    sides = tf.cast(current, tf.float32)
    scale = tf.reduce_min(tf.cast(limit, tf.float32) / sides)
    return tf.cast(tf.round(sides * scale), tf.int32)
