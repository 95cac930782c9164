import collections
import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.layers.python.layers import utils as slim_utils
from tensorflow.python.estimator.canned import metric_keys, prediction_keys
from tensorflow.python.framework import smart_cond, tensor_shape
from tensorflow.python.layers import utils
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import control_flow_ops, nn_ops
from tensorflow.python.tpu import tpu_function
from tensorflow.python.util import nest

X = np.linspace(-1, 2, 6, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "left right")


def texts(*values):
    return {"texts": tf.constant([repr(each) for each in values])}


def case_structures(training):
    shallow, deep = {"b": 0, "a": Pair(0, [0])}, {"a": Pair([1, 2], [(3,)]), "b": [4]}
    return texts(
        nest.flatten_up_to(shallow, deep),
        nest.flatten(nest.map_structure_up_to(shallow, lambda x, y: len(x) + len(y), deep, deep)),
        list(nest.yield_flat_paths(deep)),
        nest.flatten_with_tuple_paths(deep),
        nest.flatten_with_joined_string_paths(deep, "."),
        nest.flatten(nest.map_structure_with_paths(lambda path, x: path * x, deep)),
        nest.flatten(nest.map_structure_with_tuple_paths(lambda path, x: len(path) + x, deep)),
        sorted(nest.flatten_dict_items({(1, (2, 3)): ("a", ("b", "c")), 4: "d"}).items()),
    )


def case_layer_options(training):
    kinds = ("valid", "same", "full")
    return texts(
        [utils.convert_data_format(x, n) for x in ("channels_last", "channels_first") for n in (3, 4, 5)],
        [utils.deconv_output_length(5, size, x, 2) for x in kinds for size in (1, 3)],
        (utils.normalize_tuple(2, 3, "a"), utils.normalize_tuple([1, 2], 2, "a")),
        (utils.normalize_padding("SAME"), utils.normalize_data_format("Channels_Last")),
        (slim_utils.two_element_tuple([1, 2]), slim_utils.n_positive_integers(2, 3.0)),
        (utils.constant_value(True), bool(smart_cond.smart_constant_value(tf.constant(False)))),
        slim_utils.constant_value(tf.random_uniform([]) > 0.5),
        slim_utils.smart_cond(False, lambda: 1, fn2=lambda: 2),
        [int(x) for x in nn_ops._get_noise_shape(tf.constant(X), [None, 1])],
        [tensor_shape.vector(2).as_list(), tensor_shape.matrix(2, None).as_list()],
        tensor_shape.as_shape([3]).as_list(),
        tf.layers.Dense(4).compute_output_shape(tf.TensorShape([None, 3])).concatenate(2).as_list(),
        tpu_function.get_tpu_context().number_of_shards,
    )


def case_keys(training):
    return texts(
        metric_keys.MetricKeys.LOSS,
        metric_keys.MetricKeys.LOSS_MEAN,
        metric_keys.MetricKeys.AUC_PR,
        metric_keys.MetricKeys.RECALL_AT_THRESHOLD,
        prediction_keys.PredictionKeys.CLASS_IDS,
    )


def case_files(training):
    path = os.path.join(tempfile.mkdtemp(), "note")
    file_io.write_string_to_file(path, "a")
    file_io.write_string_to_file(path, file_io.read_file_to_string(path) + "b")
    return texts(file_io.read_file_to_string(path, binary_mode=True))


def case_op_scopes(training):
    with tf.variable_op_scope([], None, "block"), tf.op_scope([], "inner"):
        weight = tf.get_variable("w", [2])
        name = tf.get_default_graph().get_name_scope()
    return dict(texts(name), weight=weight + 0)


def case_selector(training):
    def chosen(x, function, index):
        return control_flow_ops.merge(
            [function(control_flow_ops.switch(x, tf.equal(index, case))[1], case) for case in range(3)]
        )[0]

    indices = [tf.constant(each, tf.int64) for each in range(3)]
    return {"each": [chosen(tf.constant(X), lambda x, n: x * n + 1, index) for index in indices]}


def case_contrib_lookups(training):
    table = tf.get_variable("table", [5, 2])
    ids = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], tf.constant([1, 3, -1], tf.int64), [3, 2])
    rows = tf.contrib.layers.embedding_lookup_unique(table, [[1, 1], [4, 1]])
    return {
        "safe": tf.contrib.layers.safe_embedding_lookup_sparse([table], ids, None, None),
        "rows": rows,
        "norm": tf.global_norm(tf.gradients(tf.reduce_sum(rows), [table])),
    }
