import numpy as np
import tensorflow as tf
from tensorflow.contrib.layers.python.layers import utils

slim = tf.contrib.slim


def data(*shape, **options):
    values = np.random.RandomState(len(shape)).uniform(-1, 1, shape) * options.get("scale", 1)
    return tf.constant(values, options.get("dtype", tf.float32))


def brief(x):
    """A few numbers that depend on every element and on its place."""
    flat = tf.cast(tf.reshape(x, [-1]), tf.float32)
    waves = tf.sin(tf.cast(tf.range(tf.size(flat)), tf.float32))
    return [tf.shape(x), tf.reduce_mean(flat * waves), tf.reduce_mean(tf.abs(flat))]


def names(variables):
    return tf.constant([v.op.name for v in variables], tf.string)


def case_defaults(training):
    x = data(2, 5, 5, 2)
    found = [
        slim.fully_connected(data(2, 3), 2),
        tf.contrib.layers.fully_connected(data(2, 3), 2, None, biases_initializer=None),
        tf.contrib.layers.linear(data(2, 3), 1),
        slim.conv2d(x, 2, [3, 3], 2),
        slim.conv2d(x, 1, 2, rate=2, padding="VALID", activation_fn=tf.tanh),
        tf.contrib.layers.conv1d(data(2, 4, 1), 1, 2),
        slim.conv2d_transpose(x, 1, 3, 2),
        slim.separable_conv2d(x, 2, 2, 1),
        slim.separable_conv2d(x, None, 2, depth_multiplier=2, stride=2),
        slim.max_pool2d(x, [2, 2]),
        slim.avg_pool2d(x, 3, padding="SAME"),
        slim.flatten(x),
        slim.dropout(x, 0.1, is_training=False),
        slim.dropout(x, 1.0),
        slim.softmax(x),
        slim.bias_add(x),
        slim.unit_norm(x, 3),
        tf.contrib.layers.maxout(data(2, 6), 2),
        slim.one_hot_encoding(tf.constant([1, 0]), 3),
        tf.contrib.layers.embed_sequence(tf.constant([[1, 0]]), 3, 2),
        tf.contrib.layers.layer_norm(data(2, 3, scale=0.01)),
        tf.contrib.layers.layer_norm(x),
        tf.contrib.layers.layer_norm(x, begin_norm_axis=-1, center=False),
        tf.contrib.layers.instance_norm(x),
        tf.contrib.layers.group_norm(data(1, 2, 2, 4), 2),
    ]
    return {"found": [brief(each) for each in found]}


def case_batch_norm(training):
    found = [slim.batch_norm(data(4, 2), is_training=training)]
    with slim.arg_scope([slim.batch_norm], decay=0.5, scale=True, is_training=training):
        for x in (data(4, 2), data(2, 2, 2), data(2, 2, 2, 2)):
            found.append(slim.batch_norm(x))
            found.append(slim.batch_norm(x, fused=False, activation_fn=tf.nn.relu))
            found.append(slim.batch_norm(x, trainable=False))
            found.append(slim.batch_norm(x, updates_collections="mine"))
        found.append(slim.batch_norm(x, updates_collections="never"))
    updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS) + tf.get_collection("mine")
    return {"found": [brief(each) for each in found], "train_op": updates}


def case_batch_norm_in_place(training):
    options = dict(decay=0.5, updates_collections=None, is_training=training)
    return {"y": tf.contrib.layers.batch_norm(data(4, 2), **options)}


@slim.add_arg_scope
def unit(inputs, depth, shift=0.0, scope=None, outputs_collections=None):
    with tf.variable_scope(scope, "unit", [inputs]) as sc:
        outputs = slim.conv2d(inputs, depth, 1) + shift
        return utils.collect_named_outputs(outputs_collections, sc.name, outputs)


def defaults(training):
    with slim.arg_scope(
        [slim.conv2d],
        weights_regularizer=slim.l2_regularizer(0.1),
        normalizer_fn=slim.batch_norm,
        normalizer_params={"is_training": training, "decay": 0.5},
        variables_collections={"weights": ["kernels"]},
    ):
        with slim.arg_scope([unit], shift=0.5) as scope:
            return scope


def case_scopes(training):
    with slim.arg_scope(defaults(training)), tf.variable_scope("net"):
        with slim.arg_scope([slim.conv2d, slim.max_pool2d, unit], outputs_collections="ends"):
            y = slim.repeat(data(2, 4, 4, 1), 2, slim.conv2d, 1, 2)
            y = slim.max_pool2d(slim.repeat(y, 2, unit, 1, scope="block"), 2, scope="pool")
        y = slim.stack(slim.flatten(y), slim.fully_connected, [2, 1], activation_fn=tf.tanh)
        y += slim.model_variable("extra", [1]) + slim.variable("other", [1])
    return {
        "y": y,
        "ends": tf.constant(list(slim.utils.convert_collection_to_dict("ends"))),
        "penalties": tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES),
        "model": names(slim.get_model_variables()),
        "kernels": names(tf.get_collection("kernels")),
        "restored": names(slim.get_variables_to_restore(["net"], ["net/Repeat", "net/block"])),
        "named": names(tf.contrib.framework.get_variables_by_name("biases")),
        "train_op": tf.get_collection(tf.GraphKeys.UPDATE_OPS),
    }
