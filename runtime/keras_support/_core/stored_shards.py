"""Into how many shards TF1 split a variable of a checkpoint, which TensorFlow's readers hide.

The .index file is a LevelDB table, with a `BundleEntryProto` under each variable's name.
"""

import io
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .._private.protos import tensor_bundle_pb2
from .checkpoint_files import checkpoint_prefix
from .weights import weight_name

_FOOTER_SIZE = 48


def _numbers(stream: io.BytesIO, count: int) -> list[int]:
    """Each has seven bits to a byte, the lowest first."""
    found = []
    for _ in range(count):
        parts = stream.read(1)
        while parts[-1] & 0x80:
            parts += stream.read(1)
        found.append(sum((byte & 0x7F) << 7 * place for place, byte in enumerate(parts)))
    return found


def _entries(table: bytes, start: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Those of one block, unless it is compressed, as it was before TensorFlow had Estimators."""
    end = start + size
    restarts = int.from_bytes(table[end - 4 : end], "little")
    block, key = io.BytesIO(table[start:end]), b""
    while not table[end] and block.tell() < size - 4 * (restarts + 1):
        shared, own, length = _numbers(block, 3)
        key = key[:shared] + block.read(own)
        yield key, block.read(length)


def _shards_of_rows(path: str, name: str) -> int:
    """0 if the variable was stored whole."""
    with tf.io.gfile.GFile(f"{path}.index", "rb") as file:
        table = file.read()
    for _, place in _entries(table, *_numbers(io.BytesIO(table[-_FOOTER_SIZE:]), 4)[2:]):
        for key, value in _entries(table, *_numbers(io.BytesIO(place), 2)):
            if key == name.encode():
                slices = tensor_bundle_pb2.BundleEntryProto.FromString(value).slices
                return len({each.extent[0].start for each in slices})
    return 0


def check_shards(variable: Any, path: str | None, name: str | None = None) -> None:
    """Refuse a table whose rows lie in `path` in another order than its lookups expect."""
    expected, name = getattr(variable, "dealt_to", 0), name or weight_name(variable)
    path = checkpoint_prefix(path) if expected and path else None
    if path and tf.io.gfile.exists(f"{path}.index"):
        stored = _shards_of_rows(path, name)
        if stored and stored != expected:
            raise ValueError(
                f"The checkpoint {path} holds {name} in {stored} shards, but the model has "
                f"{expected}, so ids would get each other's rows. Give it "
                f"fixed_size_partitioner({stored}), however many parameter servers there are."
            )
