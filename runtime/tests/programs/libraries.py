"""Decoders, own gradients and contrib's columns, on all replicas and on one device."""

import json

import numpy as np
import tensorflow as tf
from comparing import REPLICAS, compared, fixed, sliced, weight

from keras_support import variable_scope
from keras_support._core import hooks
from keras_support.v1 import (
    contrib_columns,
    defun,
    gradient_override_map,
    recompute_grad,
    register_gradient,
    rnn,
    seq2seq,
)

SIZE, rng = 4 * REPLICAS, np.random.RandomState(0)
COUNT = 2 * SIZE + 1  # The last batch leaves replicas empty.
BATCHES = sliced((rng.randn(COUNT, 4).astype("float32"), rng.randint(1, 4, COUNT))).batch(SIZE)
multiplied = []


def watch(op, inputs):
    """Notes the rows of each product of a replica that has one for each example."""
    if op.type == "MatMul" and not op.get_attr("transpose_a") and "memory_layer" not in op.name:
        tf.numpy_function(lambda x: multiplied.append(int(x)), [tf.shape(inputs[0])[0]], [])
    return inputs


hooks.listen(copying=watch)


def decoded(x, lengths, helper):
    with variable_scope("net", initializer=fixed):
        memory = x[:, :, None] * weight("spread", 2)
        mechanism = seq2seq.BahdanauAttention(2, memory, lengths)
        cell = seq2seq.AttentionWrapper(rnn.GRUCell(2), mechanism, 2, alignment_history=True)
        start = cell.zero_state(tf.shape(x)[0], tf.float32)
        decoder = seq2seq.BasicDecoder(cell, helper(memory), start)
        found = seq2seq.dynamic_decode(decoder, impute_finished=True, maximum_iterations=3)[0]
    return tf.reduce_mean(tf.square(found.rnn_output - 1))


def taught(x, lengths):
    return decoded(x, lengths, lambda memory: seq2seq.TrainingHelper(memory, lengths))


def greedy(x, lengths):
    starts = tf.cast(lengths, tf.int32)
    return decoded(
        x, lengths, lambda _: seq2seq.GreedyEmbeddingHelper(weight("t", 4, 2), starts, 1)
    )


def recomputed(x, _):
    with variable_scope("block"):
        x = recompute_grad(lambda y: tf.tanh(y @ weight("inner", 4, 4)))(x @ weight("w", 4, 4))
    return tf.reduce_mean(tf.square(x - 1))


def own_gradients(x, _):
    register_gradient("Clipped")(lambda op, upstream: tf.clip_by_value(upstream, -0.02, 0.02))
    with gradient_override_map({"Sign": "Clipped"}):
        x = tf.sign(x @ tf.sign(weight("w", 4, 4))) + x
    x = defun(grad_func=lambda y, upstream: tf.tanh(9 * upstream) * y)(tf.floor)(x)
    return tf.reduce_mean(tf.square(x - 1))


def columns(x, ids):
    bands = contrib_columns.bucketized_column(contrib_columns.real_valued_column("x", 4), [0])
    kinds = contrib_columns.sparse_column_with_integerized_feature("ids", 3)
    cross, features = contrib_columns.crossed_column([bands, kinds], 7), {"x": x, "ids": ids}
    deep = [contrib_columns.embedding_column(cross, 2, initializer=fixed), bands]
    rows = contrib_columns.input_from_feature_columns(features, deep) @ weight("w", 10, 1)
    sums = contrib_columns.weighted_sum_from_feature_columns(features, [cross, kinds], 1)[0]
    return tf.reduce_mean(tf.square(rows + sums - 1))


def result(loss):
    multiplied.clear()
    return compared(loss, BATCHES) | {"rows": max(multiplied, default=0) / SIZE}


CASES = taught, greedy, recomputed, own_gradients, columns
print("RESULT", json.dumps({loss.__name__: result(loss) for loss in CASES}))
