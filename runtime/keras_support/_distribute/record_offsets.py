"""Stands for each large TFRecord by its place in its file, so that a worker reads only its own."""

import os
import struct

import numpy as np
import tensorflow as tf

from .._private.dataset_internals import Stage, listed_strings, reading_of_files

_LARGE_RECORD = 16 * 1024  # Bytes. Reading through smaller ones is faster than seeking.
_RECORDS_PER_SCAN = 256
# A record is its length, a checksum of that, its content, and a checksum of that.
_HEAD, _TAIL = struct.Struct("<QI"), struct.Struct("<I")
_PLAIN_READING = frozenset(
    "Const FlatMapDataset Identity NoOp Placeholder Reshape TensorSliceDataset".split()
)


def by_place(dataset: tf.data.Dataset) -> tuple[tf.data.Dataset, Stage] | None:
    """The places of `dataset`'s records in its order, and the stage that reads them.

    None unless it does nothing but read uncompressed files of large records from the file system.
    """
    reading = reading_of_files(dataset)
    if reading is None or not _only_reads_records(reading.graph):
        return None
    paths = listed_strings(reading.files)
    if not (paths and all(map(os.path.isfile, paths)) and _starts_large(paths[0])):
        return None
    read = tf.autograph.experimental.do_not_convert(_read)
    stage = Stage("map", lambda places: places.map(read, tf.data.AUTOTUNE, deterministic=True))
    return reading.again_with(tf.autograph.experimental.do_not_convert(_places)), stage


def _only_reads_records(graph: tf.Graph) -> bool:
    whole = graph.as_graph_def()
    nodes = [*whole.node, *(node for each in whole.library.function for node in each.node_def)]
    # Any text would be a kind of compression, or another file's name.
    texts = [
        x for node in nodes if node.op == "Const" for x in node.attr["value"].tensor.string_val
    ]
    others = [node.op for node in nodes if node.op not in _PLAIN_READING]
    return others == ["TFRecordDataset"] and not any(texts) and len(graph.inputs) == 1


def _starts_large(path: bytes) -> bool:
    with open(path, "rb") as file:
        head = file.read(_HEAD.size)
    return len(head) == _HEAD.size and _HEAD.unpack(head)[0] >= _LARGE_RECORD


def _scan(path: bytes, start: np.int64) -> tuple[np.int64, np.ndarray]:
    """Where to go on, and the next records' offsets and checksums. None are left at the end.

    The checksums let workers see that they have the same data.
    """
    found: list[tuple[int, int]] = []
    with open(path, "rb", buffering=0) as file:
        offset, size = file.seek(int(start)), os.fstat(file.fileno()).st_size
        while len(found) < _RECORDS_PER_SCAN and len(head := file.read(_HEAD.size)) == _HEAD.size:
            end = offset + _HEAD.size + _HEAD.unpack(head)[0] + _TAIL.size
            if end > size:
                break
            file.seek(end - _TAIL.size)
            found.append((offset, _TAIL.unpack(file.read(_TAIL.size))[0]))
            offset = end
    if not found and offset != size:
        raise OSError(f"{os.fsdecode(path)} has a broken record at byte {offset}. Write it again.")
    return np.int64(offset), np.array(found, np.int64).reshape([-1, 2])


def _places(path: tf.Tensor) -> tf.data.Dataset:
    # `from_generator` would change how the whole process allocates memory.
    @tf.autograph.experimental.do_not_convert
    def scan(start: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        end, found = tf.numpy_function(_scan, [path, start], [tf.int64, tf.int64])
        return tf.reshape(end, []), tf.reshape(found, [-1, 2])

    paths = tf.data.Dataset.from_tensors(path).repeat()
    has_records = tf.autograph.experimental.do_not_convert(lambda found: tf.size(found) > 0)
    places = paths.scan(np.int64(0), scan).take_while(has_records).unbatch()
    return tf.data.Dataset.zip(paths, places)


def _read(path: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
    rest = tf.raw_ops.TFRecordDatasetV2(
        filenames=[path], compression_type="", buffer_size=0, byte_offsets=place[:1]
    )
    records = tf.data.experimental.from_variant(rest, tf.TensorSpec([], tf.string))
    return records.take(1).get_single_element()
