import gzip
import os
import struct
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets import mnist


def written(name, content):
    path = os.path.join(tempfile.mkdtemp(), name)
    with open(path, "wb") as file:
        file.write(content)
    return path


def refused(action):
    try:
        action()
    except (ValueError, KeyError):
        return True
    return False


def case_hparams(training):
    hparams = tf.contrib.training.HParams(rate=0.1, units=[4, 2], name="a", wide=False, steps=3)
    hparams.parse("rate=1,units=[8, 4,2],wide=true,name=b c")
    hparams.parse_json('{"steps": 5}').add_hparam("extra", None)
    hparams.set_hparam("extra", "x")
    wrong = ["steps=1.5", "unknown=1", "rate=[1,2]", "units=3", "steps=1,steps=2", "wide=maybe", "="]
    errors = [refused(lambda: hparams.parse(text)) for text in wrong]
    errors += [refused(lambda: hparams.set_hparam("steps", x)) for x in (2.0, True, "2", 2)]
    texts = [hparams.to_json(sort_keys=True), str(hparams), repr(hparams)]
    return {"texts": tf.constant(texts), "errors": tf.constant(errors + ["rate" in hparams])}


def case_vocabulary_files(training):
    path = written("words.txt", b"a\nb\nc\n")
    lookup = tf.contrib.lookup
    asked = tf.constant(["c", "x", "a", "yy"])
    return {
        "ids": lookup.index_table_from_file(path, num_oov_buckets=3).lookup(asked),
        "short": lookup.index_table_from_file(path, vocab_size=2, default_value=9).lookup(asked),
        "words": lookup.index_to_string_table_from_file(path).lookup(tf.constant([2, 7], tf.int64)),
    }


def case_tutorial_data(training):
    path = written("rows.csv", b"2,2,a,b\n1.5,2,1\n3,4.5,0\n")
    table = tf.contrib.learn.datasets.base.load_csv_with_header(path, np.int, np.float32)
    folder = os.path.dirname(path)
    for part in ("train", "t10k"):
        with gzip.open(os.path.join(folder, part + "-images-idx3-ubyte.gz"), "wb") as file:
            file.write(struct.pack(">4I", 2051, 4, 1, 2) + bytes(range(0, 240, 30)))
        with gzip.open(os.path.join(folder, part + "-labels-idx1-ubyte.gz"), "wb") as file:
            file.write(struct.pack(">2I", 2049, 4) + bytes([3, 1, 4, 9]))
    splits = mnist.read_data_sets(folder, validation_size=1)
    batches = [splits.train.next_batch(2, shuffle=False) for _ in range(3)]
    arrays = [*table, *(x for batch in batches for x in batch), splits.validation.images]
    arrays.append(mnist.read_data_sets(folder, one_hot=True, validation_size=3).train.labels)
    return {"arrays": [tf.constant(each) for each in arrays]}


def case_private_helpers(training):
    import functools

    from tensorflow.python.layers import utils
    from tensorflow.python.ops import confusion_matrix, math_ops, weights_broadcast_ops
    from tensorflow.python.util import function_utils

    column, row = tf.constant([[1.0], [2.0]]), tf.constant([3.0, 4.0])
    pairs = [(column, row, 0), (row, column, 0), (column, column, 1)]
    squeezed = [x for each in pairs for x in confusion_matrix.remove_squeezable_dimensions(*each)]
    lengths = [utils.conv_output_length(9, 3, x, 2, 2) for x in ("same", "valid", "full")]
    partial = functools.partial(lambda a, b, c, d: 0, 1, c=2)
    return {
        "ranks": tf.stack([tf.rank(each) for each in squeezed]),
        "weights": weights_broadcast_ops.broadcast_weights(column, tf.ones([2, 3])),
        "scalar": weights_broadcast_ops.broadcast_weights(2.0, row),
        "refused": tf.constant(refused(lambda: weights_broadcast_ops.assert_broadcastable(row, column))),
        "shape": math_ops.reduced_shape([2, 3, 5, 7], [1, -1]),
        "lengths": tf.constant(lengths),
        "arguments": tf.constant(function_utils.fn_args(partial) + function_utils.fn_args(written)),
    }


def case_stepwise_decoder(training):
    cell, steps = tf.nn.rnn_cell.GRUCell(2), tf.unstack(tf.reshape(tf.range(12.0) / 9, [3, 2, 2]))
    state = cell.zero_state(2, tf.float32)
    given, _ = tf.contrib.legacy_seq2seq.rnn_decoder(steps, state, cell)
    looped, last = tf.contrib.legacy_seq2seq.rnn_decoder(steps, state, cell, lambda x, i: x * i, "again")
    return {"given": tf.stack(given), "looped": tf.stack(looped), "last": last}


def case_ragged_pairs(training):
    pairs = np.array(list(zip(np.ones([4, 3]), np.ones([4, 2]))))
    return {"shape": tf.constant(pairs.shape), "label": tf.constant(pairs[[2, 0]][0][1])}
