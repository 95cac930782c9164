"""Turns a serialized `tf.train.Example` into named items, such as an image and its boxes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

Features = Mapping[str, Any]


class ItemHandler:
    """Makes one item from the features named in `keys`. A subclass defines `tensors_to_item`."""

    def __init__(self, keys: Any) -> None:
        self._keys = keys if isinstance(keys, list | tuple) else [keys]

    @property
    def keys(self) -> Any:
        return self._keys

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        raise NotImplementedError


class ItemHandlerCallback(ItemHandler):
    """What `func` makes of a dict of those features."""

    def __init__(self, keys: Any, func: Callable[[Features], Any]) -> None:
        super().__init__(keys)
        self._func = func

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        return self._func(keys_to_tensors)


class BoundingBox(ItemHandler):
    """A row for each box, from four features that hold one side each."""

    def __init__(self, keys: Sequence[str] | None = None, prefix: str = "") -> None:
        sides = ("ymin", "xmin", "ymax", "xmax") if keys is None else keys
        if len(sides) != 4:
            raise ValueError(f"A box has four sides, but {len(sides)} keys were given.")
        super().__init__([prefix + side for side in sides])

    def tensors_to_item(self, keys_to_tensors: Features) -> tf.Tensor:
        sides = (keys_to_tensors[key] for key in self.keys)
        return tf.transpose(tf.stack([x.values if _is_sparse(x) else x for x in sides]))


class Tensor(ItemHandler):
    """A feature as a dense tensor, of `shape` or of the shape that other features hold."""

    def __init__(
        self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0
    ) -> None:
        if shape_keys and shape is not None:
            raise ValueError("Give `shape` or `shape_keys`, not both.")
        super().__init__([tensor_key, *tf.nest.flatten(shape_keys or [])])
        self._shape, self._default_value = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Features) -> tf.Tensor:
        item, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = tf.reshape(tf.stack(list(map(_dense, sizes))), [-1]) if sizes else self._shape
        if shape is not None:
            item = (tf.sparse.reshape if _is_sparse(item) else tf.reshape)(item, shape)
        return _dense(item, self._default_value)


class LookupTensor(Tensor):
    """A feature as `table` translates it."""

    def __init__(
        self,
        tensor_key: str,
        table: Any,
        shape_keys: Any = None,
        shape: Any = None,
        default_value: Any = "",
    ) -> None:
        super().__init__(tensor_key, shape_keys, shape, default_value)
        self._table = table

    def tensors_to_item(self, keys_to_tensors: Features) -> tf.Tensor:
        return self._table.lookup(super().tensors_to_item(keys_to_tensors))


class BackupHandler(ItemHandler):
    """The item of `handler`, or that of `backup` if the first is empty."""

    def __init__(self, handler: ItemHandler, backup: ItemHandler) -> None:
        super().__init__([*handler.keys, *backup.keys])
        self._handler, self._backup = handler, backup

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        first = self._handler.tensors_to_item(keys_to_tensors)
        return tf.cond(
            tf.size(first) > 0, lambda: first, lambda: self._backup.tensors_to_item(keys_to_tensors)
        )


class SparseTensor(ItemHandler):
    """From one feature with the positions along the last axis, and one with the values."""

    def __init__(
        self,
        indices_key: str | None = None,
        values_key: str | None = None,
        shape_key: str | None = None,
        shape: Any = None,
        densify: bool = False,
        default_value: Any = 0,
    ) -> None:
        keys = [indices_key or "indices", values_key or "values"]
        super().__init__([*keys, shape_key] if shape_key else keys)
        self._shape, self._densify, self._default_value = shape, densify, default_value

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        places, values, *stored = (keys_to_tensors[key] for key in self.keys)
        shape = _dense(stored[0]) if stored else self._shape or places.dense_shape
        last = tf.cast(places.values, tf.int64)[:, None]
        item = tf.SparseTensor(tf.concat([places.indices[:, :-1], last], 1), values.values, shape)
        return _dense(item, self._default_value) if self._densify else item


class Image(ItemHandler):
    """A JPEG, PNG, GIF or BMP file, or the pixels themselves if the format is "raw"."""

    def __init__(
        self,
        image_key: str | None = None,
        format_key: str | None = None,
        shape: Any = None,
        channels: int = 3,
        dtype: Any = tf.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Features) -> tf.Tensor:
        data, kind = (keys_to_tensors[key] for key in self.keys)
        if not self._repeated:
            return self._decode(data, kind)
        return tf.map_fn(lambda x: self._decode(x, kind), data, fn_output_signature=self._dtype)

    def _decode(self, data: tf.Tensor, kind: tf.Tensor) -> tf.Tensor:
        def from_file() -> tf.Tensor:
            pixels = tf.cond(
                tf.io.is_jpeg(data),
                lambda: tf.io.decode_jpeg(data, self._channels, dct_method=self._dct_method),
                lambda: tf.io.decode_image(data, self._channels),
            )
            return tf.cast(pixels, self._dtype)

        is_raw = tf.equal(kind, "raw") | tf.equal(kind, "RAW")
        image = tf.cond(is_raw, lambda: tf.io.decode_raw(data, self._dtype), from_file)
        if self._shape is not None:
            return tf.reshape(image, self._shape)
        if not tf.executing_eagerly():  # Raw pixels have no shape, and a program may give them one.
            image.set_shape([None, None, self._channels])
        return image


class TFExampleDecoder:
    """Parses the features of an example, and has a handler make each item from them.

    Methods: decode, list_items
    """

    def __init__(self, keys_to_features: Features, items_to_handlers: Mapping[str, Any]) -> None:
        self._keys_to_features, self._items_to_handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._items_to_handlers)

    def decode(self, serialized_example: Any, items: Sequence[str] | None = None) -> list[Any]:
        """The `items` in their order, or else all."""
        parsed = tf.io.parse_single_example(serialized_example, self._keys_to_features)
        handlers = (self._items_to_handlers[item] for item in items or self._items_to_handlers)
        return [x.tensors_to_item({key: parsed[key] for key in x.keys}) for x in handlers]


def _is_sparse(feature: Any) -> bool:
    return isinstance(feature, tf.SparseTensor)


def _dense(feature: Any, default: Any = 0) -> tf.Tensor:
    return tf.sparse.to_dense(feature, default) if _is_sparse(feature) else feature
