"""Makes a request for an export's signature out of a batch that the original really saw."""

from __future__ import annotations

import re
from typing import Any, Iterator

import numpy as np

from .recording import Array, Entry, Recording

_MADE_UP_ROWS, _MADE_UP_SIZE = 4, 3


def recorded_batch(recording: Recording) -> Entry:
    """The features of the latest run. A sparse one is a list with each row's values."""
    steps = (step for run in recording.runs[::-1] for step in recording.steps(run))
    table = recording.load(next((x["inputs"] for x in steps if x.get("inputs")), {}))
    batch = {}
    for path, value in table.items():
        name, _, part = path.partition(":")
        if part == "values" and f"{name}:indices" in table:
            rows, count = table[f"{name}:indices"][:, 0], table[f"{name}:dense_shape"][0]
            value = [value[rows == row] for row in range(count)]
        elif part or name.startswith("labels"):
            continue
        batch[re.sub("^features/", "", name)] = value
    return batch


def requests_for(tf: Any, meta: Any, signature: Any, batch: Entry) -> Iterator[tuple[Entry, bool]]:
    """Requests to try, the likeliest first, and whether all their values were recorded."""
    infos = dict(sorted(signature.inputs.items()))
    if not all(info.name for info in infos.values()):
        return  # A sparse input.
    for source in (batch, {}):
        for encoding in (_Values.examples, None, _Values.csv_lines, _Values.images):
            values = _Values(tf, meta.graph_def, source)
            texts = {key for key, info in infos.items() if info.dtype == tf.string}
            encoded = encoding(values) if encoding and texts else None
            if encoding is None or encoded:
                request = {
                    key: values.shaped(np.array(encoded, object), info)
                    if encoded and key in texts and key not in source
                    else values.tensor(key, info)
                    for key, info in infos.items()
                }
                yield request, not values.made_up


class _Values:
    def __init__(self, tf: Any, graph: Any, batch: Entry) -> None:
        self._tf, self._graph, self._batch = tf, graph, batch
        self._unused, self._random = dict(batch), np.random.RandomState(0)
        sizes = [len(x) for x in batch.values() if isinstance(x, list) or x.ndim]
        self._rows = sizes[0] if sizes else _MADE_UP_ROWS
        self.made_up = False

    def tensor(self, key: str, info: Any) -> Array:
        """The feature of that name, or else the first that has such a type and shape."""
        dtype = self._tf.as_dtype(info.dtype).as_numpy_dtype
        declared = self._tf.TensorShape(info.tensor_shape)
        dense = {name: x for name, x in self._unused.items() if not isinstance(x, list)}
        fitting = (
            k for k, x in dense.items() if x.dtype == dtype and declared.is_compatible_with(x.shape)
        )
        name = key if key in dense else next(fitting, None)
        if name is None or (dense[name].dtype == object) != (dtype is np.object_):
            sizes = [_MADE_UP_SIZE if x is None else x for x in declared] if declared else []
            return self.shaped(self._made_up(dtype, [self._rows, *sizes[1:]]), info)
        return self.shaped(self._unused.pop(name).astype(dtype), info)

    def shaped(self, value: Array, info: Any) -> Array:
        if info.tensor_shape.unknown_rank:
            return value
        own = [*value.shape, *[1] * len(info.tensor_shape.dim)]
        return np.resize(
            value, [y if x.size < 0 else x.size for x, y in zip(info.tensor_shape.dim, own)]
        )

    def _made_up(self, dtype: Any, shape: list[int]) -> Array:
        self.made_up = True
        if np.dtype(dtype).kind == "f":
            return self._random.uniform(0.1, 1, shape).astype(dtype)
        digits = self._random.randint(2, size=shape) * (dtype is not np.bool_)
        return digits.astype("S").astype(object) if dtype is np.object_ else digits.astype(dtype)

    def _nodes(self, prefix: str) -> list[Any]:
        inner = (node for function in self._graph.library.function for node in function.node_def)
        return [node for node in (*self._graph.node, *inner) if node.op.startswith(prefix)]

    def examples(self) -> list[bytes]:
        """Serialized `tf.Example`s, with the features that the graph parses."""
        tf = self._tf
        parsers = [*self._nodes("ParseExample"), *self._nodes("ParseSingleExample")]
        examples = [tf.train.Example() for _ in range(self._rows if parsers else 0)]
        for key, dtype, size in (x for node in parsers for x in self._parsed_by(node)):
            rows = self._batch.get(key)
            if rows is None or len(rows) != self._rows or not _fits(rows, dtype, size):
                rows = self._made_up(dtype.as_numpy_dtype, [self._rows, size or _MADE_UP_SIZE])
            kind = {tf.string: "bytes", tf.int64: "int64"}.get(dtype, "float")
            for example, row in zip(examples, rows):
                stored = getattr(example.features.feature[key], f"{kind}_list")
                stored.value[:] = np.ravel(np.asarray(row, dtype.as_numpy_dtype)).tolist()
        return [example.SerializeToString() for example in examples]

    def _parsed_by(self, node: Any) -> Iterator[tuple[str, Any, int | None]]:
        """Each feature's key, type and number of values, if that is fixed."""
        tf, attr = self._tf, node.attr
        types = [*attr["sparse_types"].list.type, *attr["Tdense"].list.type]
        dense = [tf.TensorShape(x).num_elements() for x in attr["dense_shapes"].list.shape]
        if node.op == "ParseSingleExample":
            keys = [*attr["sparse_keys"].list.s, *attr["dense_keys"].list.s]
        else:
            constants = {x.name: x.attr["value"].tensor for x in self._nodes("Const")}
            given = (constants.get(name.partition(":")[0]) for name in node.input[2:])
            keys = [key for x in given if x is not None for key in x.string_val]
        for key, dtype, size in zip(keys, types, [None] * (len(types) - len(dense)) + dense):
            yield key.decode(), tf.as_dtype(dtype), size

    def csv_lines(self) -> list[bytes]:
        for node in self._nodes("DecodeCSV"):
            cells = self._made_up(np.object_, [self._rows, len(node.attr["OUT_TYPE"].list.type)])
            return [(node.attr["field_delim"].s or b",").join(row) for row in cells]
        return []

    def images(self) -> list[bytes]:
        if not any(map(self._nodes, ("DecodeJpeg", "DecodePng", "DecodeImage"))):
            return []
        pixels = (255 * self._made_up(np.float32, [self._rows, 64, 64, 3])).astype(np.uint8)
        with self._tf.compat.v1.Session(graph=self._tf.Graph()) as session:
            return list(session.run([self._tf.io.encode_jpeg(image) for image in pixels]))


def _fits(rows: Any, dtype: Any, size: int | None) -> bool:
    textual = dtype.as_numpy_dtype is np.object_
    each = [np.asarray(row, object if isinstance(row, bytes) else None) for row in rows]
    return all((x.dtype == object) == textual and size in (None, x.size) for x in each)
