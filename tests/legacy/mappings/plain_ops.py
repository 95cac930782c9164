import functools

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import array_ops, control_flow_ops, math_ops

SQUARE = np.arange(9, dtype=np.float32).reshape(3, 3) - 3
IMAGE = np.sin(np.arange(24, dtype=np.float32)).reshape(1, 3, 4, 2)


def pick(condition, x, y):
    return tf.where(condition, x, y)


def case_where(training):
    x = tf.constant(SQUARE)
    return {
        "rows": pick(tf.constant([True, False, True]), x, -x),
        "rows_by_sum": tf.where(tf.reduce_sum(x, 1) > 0, x, tf.zeros_like(x)),
        "elements": tf.where(tf.greater(x, 0), x, tf.zeros_like(x)),
        "places": tf.where(x > 3),
    }


def case_division_and_casts(training):
    whole = tf.constant([7, -7])
    return {
        "integers": tf.div(whole, 2),
        "reversed": tf.div(15, whole),
        "floats": tf.div(tf.to_float(whole), 2),
        "floor": tf.floor_div(whole, 2),
        "mod": tf.mod(whole, 3),
        "truncated": tf.to_int32(tf.constant([1.7, -1.7]), name="whole"),
        "mapped": [f(whole) / 2 for f in (tf.to_float, tf.to_double)],
    }


def case_renamed_arguments(training):
    x = tf.constant(SQUARE)
    summed = functools.partial(tf.reduce_sum, keep_dims=True)
    return {
        "sum": tf.reduce_sum(x, reduction_indices=1, keep_dims=True),
        "partial": summed(x, 0),
        "argmax": tf.argmax(x, dimension=0),
        "arg_min": tf.arg_min(x, 1),
        "softmax": tf.nn.softmax(x, dim=0),
        "normalized": tf.nn.l2_normalize(x, dim=1),
        "expanded": tf.squeeze(tf.expand_dims(x, dim=0), squeeze_dims=[0]),
        "top": tf.nn.in_top_k(x, [2, 0, 2], 1),
        "moments": tf.nn.moments(x, [0], None, "moments", True),
        "transposed": tf.transpose(x, [1, 0], "flip"),
        "masked": tf.boolean_mask(x, [True, False, True], "mask", 1),
        "reversed": tf.reverse_sequence(x, [1, 2, 3], seq_dim=1, batch_dim=0),
        "confusion": tf.confusion_matrix([0, 1], [1, 1], 2, tf.int64),
        "gathered": tf.batch_gather(x, tf.constant([[0], [2], [1]])),
        "dense": tf.sparse_to_dense([0, 2], [4], 5.0, -1.0),
        "difference": tuple(tf.setdiff1d([1, 2, 3], [2])),
        "affine": tf.nn.relu_layer(x, x, x[0]) + tf.nn.xw_plus_b(x, x, x[1]),
        "printed": tf.Print(x, [x], first_n=0),
    }


def case_convolutions(training):
    image, ones = tf.constant(IMAGE), [1, 1, 1, 1]
    kernel = tf.constant(np.cos(np.arange(16, dtype=np.float32)).reshape(2, 2, 2, 2))
    return {
        "conv": tf.nn.conv2d(image, kernel, ones, "SAME", True, "NHWC"),
        "named": tf.nn.conv2d(input=image, filter=kernel, strides=ones, padding="VALID"),
        "general": tf.nn.convolution(image, kernel, "SAME", dilation_rate=[2, 2]),
        "line": tf.nn.conv1d(value=image[0], filters=kernel[0], stride=2, padding="SAME"),
        "depthwise": tf.nn.depthwise_conv2d(image, kernel, ones, "SAME", rate=[1, 1]),
        "native": tf.nn.depthwise_conv2d_native(image, kernel, ones, "VALID"),
        "transposed": tf.nn.conv2d_transpose(image, filter=kernel, output_shape=[1, 3, 4, 2], strides=ones),
        "backprop": tf.nn.conv2d_backprop_input([1, 3, 4, 2], kernel, image, ones, "SAME"),
        "max": tf.nn.max_pool(value=image, ksize=[1, 2, 2, 1], strides=ones, padding="SAME"),
        "average": tf.nn.avg_pool(image, [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
        "pool": tf.nn.pool(image, [2, 2], "MAX", "VALID", None, [2, 2]),
        "normalized": tf.nn.fused_batch_norm(image, [1.0, 2.0], [0.0, 1.0]),
    }


def case_resize(training):
    image, methods = tf.constant(IMAGE), tf.image.ResizeMethod
    return {
        "default": tf.image.resize_images(image, [2, 3]),
        "single": tf.image.resize_images(image[0], (4, 2), align_corners=True),
        "nearest": tf.image.resize(image, [2, 5], methods.NEAREST_NEIGHBOR),
        "bicubic": tf.image.resize_images(image, [2, 3], method=2),
        "area": tf.image.resize_images(image, [2, 2], method=tf.image.ResizeMethod.AREA),
        "aspect": tf.image.resize_images(image, [2, 2], preserve_aspect_ratio=True),
        "bilinear": tf.image.resize_bilinear(image, [2, 3], half_pixel_centers=True),
        "neighbor": tf.image.resize_nearest_neighbor(image, [2, 3]),
        "whole": tf.image.resize_images(tf.cast(image * 9, tf.int32), [3, 4]) // 2,
    }


def case_cross_entropy_and_labels(training):
    logits, labels = tf.constant(SQUARE), tf.nn.softmax(tf.constant(SQUARE.T))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(labels)
        old = tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits, dim=0)
        new = tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits)
        old, new = old + labels[0], new + labels[0]
    return {"losses": [old, new], "gradients": [tape.gradient(x, labels) for x in (old, new)]}


def case_dropout_rate(training):
    ones, p = tf.ones([400]), 0.25
    drop = functools.partial(tf.nn.dropout, keep_prob=0.8)
    dropped = [tf.nn.dropout(ones, 0.9), tf.nn.dropout(ones, 1 - p), drop(ones)]
    dropped += [tf.nn.dropout(ones, keep_prob=p + p), tf.nn.dropout(ones, rate=p)]
    return {"scales": [tf.reduce_max(each) for each in dropped]}


def masked(ids):
    return tf.cast(ids != 0, tf.float32)


def case_comparisons(training):
    ids = tf.constant([1, 0, 2])
    same = tf.identity(ids)
    return {
        "mask": tf.ones([3]) * tf.cast(ids != 0, tf.float32),
        "in_helper": tf.ones([3]) * masked(ids),
        "objects": tf.constant([ids == same, ids == ids, tf.shape(ids)[0] == 3]),
        "members": tf.constant([ids in [same], ids not in (same, ids), ids in [same, ids]]),
    }


def case_dimensions(training):
    x = tf.zeros([2, 3])
    rows, columns = x.get_shape()
    sizes = [x.shape[1].value, rows.value, tf.Dimension(4).value, (columns * 2).value]
    x.shape[0].assert_is_compatible_with(2)
    return {"sizes": tf.constant(sizes + [each.value for each in x.shape])}


def case_unfetched_ops(training):
    x = tf.sin([1.0, -1.0])
    tf.assert_positive(x)
    unused = tf.Assert(False, [x])
    return {"x": x}


def case_control_flow(training):
    one, state = tf.constant(1), [tf.constant(0) for _ in range(1)]
    return {
        "single": tf.cond(one > 0, lambda: [one], lambda: [-one]),
        "strict": tf.cond(one > 0, lambda: [one], lambda: [-one], strict=True),
        "pair": tf.cond(one < 0, fn1=lambda: (one, one), fn2=lambda: (one, -one)),
        "loop": tf.while_loop(lambda i: i < 3, lambda i: i + 1, state),
        "bounded": tf.while_loop(lambda i: i < 3, lambda i: i + 1, [one], maximum_iterations=1),
        "two": tf.while_loop(lambda i, j: i < 3, lambda i, j: (i + 1, j * 2), (one, one)),
        "mapped": tf.map_fn(tf.to_float, tf.range(3), dtype=tf.float32),
        "python": tf.py_func(lambda x: x.tolist() * 2.0, [one], tf.float64, stateful=False),
    }


def case_strings(training):
    lines = tf.constant(["a,b;c  d", ",,e"])
    return {
        "characters": tf.string_split(lines, ",;"),
        "spaces": tf.string_split(lines),
        "empties": tf.string_split(lines, delimiter=",", skip_empty=False),
        "bytes": tf.string_split(lines, ""),
        "whole": tf.strings.split(lines, ",,"),
        "blanks": tf.strings.split(lines, maxsplit=1),
        "numbers": tf.string_to_number(string_tensor=["1.5"]),
        "csv": tf.decode_csv("1;x", [[0], [""]], ";"),
        "joined": tf.reduce_join(lines, 0, False, "|"),
        "hashed": tf.string_to_hash_bucket_fast(lines, 11),
    }


def case_sharded_lookup(training):
    rows = tf.reshape(tf.range(7.0), [7, 1])
    shards, ids = [rows[:3], rows[3:5], rows[5:]], tf.constant([0, 1, 2, 4, 6], tf.int64)
    bags = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], ids[1:4], [3, 2])
    return {
        "dealt": tf.nn.embedding_lookup(shards, ids),
        "ranges": tf.nn.embedding_lookup(shards, ids, "div"),
        "whole": tf.nn.embedding_lookup(rows, ids, name="rows"),
        "sparse": tf.nn.embedding_lookup_sparse(shards, bags, None, combiner="sum"),
        "safe": tf.nn.safe_embedding_lookup_sparse(shards, bags, default_id=1, partition_strategy="mod"),
    }


def case_sparse_and_private_ops(training):
    ids = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [4, 1, 2], [2, 2])
    values = tf.SparseTensor(ids.indices, [0.5, 1.5, 2.5], ids.dense_shape)
    x = array_ops.stack([math_ops.to_float(3), 0.5])
    return {
        "merged": tf.sparse_merge(ids, tf.convert_to_tensor_or_sparse_tensor(values), 5),
        "summed": tf.sparse_reduce_sum_sparse(values, 1),
        "buckets": math_ops._bucketize(x, [1.0, 3.0]),
        "rows": array_ops.where([True, False], tf.eye(2), -tf.eye(2)),
        "after": control_flow_ops.with_dependencies([tf.assert_positive(x)], x),
        "known": tf.contrib.framework.smart_cond(False, lambda: x, lambda: -x),
    }


def case_tables(training):
    words, asked = tf.constant(["a", "b", "c"]), tf.constant(["c", "x", "a", "yy"])
    start = tf.lookup.KeyValueTensorInitializer(words, tf.range(3, dtype=tf.int64))
    lookup = tf.contrib.lookup
    return {
        "default": lookup.index_table_from_tensor(words, default_value=7).lookup(asked),
        "buckets": lookup.index_table_from_tensor(mapping=words, num_oov_buckets=5).lookup(asked),
        "numbers": lookup.index_table_from_tensor([4, 2], 3, dtype=tf.int64).lookup(tf.constant([2, 9], tf.int64)),
        "words": lookup.index_to_string_table_from_tensor(words).lookup(tf.constant([1, 5], tf.int64)),
        "hash": lookup.HashTable(start, -1).lookup(asked),
    }
