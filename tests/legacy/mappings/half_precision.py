import numpy as np
import tensorflow as tf

X = np.float32([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0], [0.125, 0.25]])


def scaled(manager, optimizer):
    """The gradients overflow in float16 at a scale of 2**17, and not at 2**14."""
    kernel, table = tf.get_variable("kernel", [2]), tf.get_variable("table", [3, 2])
    weights = tf.cast(kernel + tf.gather(table, [0, 0, 2, 2]), tf.float16)
    loss = tf.reduce_sum(tf.cast(weights * np.float16(X), tf.float32))
    optimizer = tf.contrib.mixed_precision.LossScaleOptimizer(optimizer, manager)
    train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return {"train_op": train_op}


def case_fixed_scale(training):
    manager = tf.contrib.mixed_precision.FixedLossScaleManager(128)
    return scaled(manager, tf.train.MomentumOptimizer(0.1, 0.9))


def case_scale_that_grows(training):
    manager = tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager(8, 2)
    return scaled(manager, tf.train.AdamOptimizer(0.1))


def case_scale_that_overflows(training):
    manager = tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager(2**17, 5, decr_ratio=0.125)
    return scaled(manager, tf.train.GradientDescentOptimizer(0.1))


def case_bfloat16_scope(training):
    with tf.tpu.bfloat16_scope():
        with tf.variable_scope("net"):
            rounded = tf.get_variable("rounded", [2], tf.bfloat16)
            whole = tf.get_variable("whole", [2])
    return {"bits": tf.constant([rounded.dtype.size, whole.dtype.size])}


def case_float16_layers(training):
    images = tf.cast(np.tile(X, 2).reshape(2, 2, 2, 2), tf.float16)
    hidden = tf.layers.batch_normalization(tf.layers.conv2d(images, 2, 1), training=training)
    logits = tf.layers.dense(tf.layers.flatten(hidden), 2)
    sizes = [each.dtype.size for each in [logits] + tf.trainable_variables()]
    return {"sizes": tf.constant(sizes), "coarse": tf.round(tf.cast(logits, tf.float32) * 4)}


def scaled_by(optimizer):
    kernel, table = tf.get_variable("kernel", [2]), tf.get_variable("table", [3, 2])
    weights = tf.cast(kernel + tf.gather(table, [0, 0, 2, 2]), tf.float16)
    loss = tf.reduce_sum(tf.cast(weights * np.float16(X), tf.float32))
    return {"train_op": optimizer.minimize(loss, tf.train.get_global_step())}


def case_number_for_a_scale(training):
    optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
    return scaled_by(tf.train.experimental.MixedPrecisionLossScaleOptimizer(optimizer, 128))


def case_dynamic_scale_that_grows(training):
    scale = tf.train.experimental.DynamicLossScale(8, increment_period=2, multiplier=4)
    optimizer = tf.train.experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), scale)
    return scaled_by(optimizer)


def case_dynamic_scale_that_overflows(training):
    with tf.name_scope("training"):
        scale = tf.train.experimental.DynamicLossScale(2**17, 1, 8)
        optimizer = tf.train.AdamOptimizer(0.1)
        return scaled_by(tf.train.experimental.MixedPrecisionLossScaleOptimizer(optimizer, scale))


def case_graph_rewrite(training):
    optimizer = tf.train.experimental.enable_mixed_precision_graph_rewrite(tf.train.AdagradOptimizer(0.1))
    tf.train.experimental.disable_mixed_precision_graph_rewrite()
    return scaled_by(optimizer)


def branched(name):
    weight = tf.get_variable(name, [2])
    return tf.reduce_sum(tf.cond(tf.reduce_sum(weight) > 0, lambda: weight * X, lambda: weight - X))


def case_scales_after_the_programs_own_branches(training):
    with tf.variable_scope("apart"):
        first = branched("first")
    one = tf.train.experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), "dynamic")
    updates = [one.minimize(first + branched("second"))]
    growing = tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager(8, 2)
    fixed = tf.contrib.mixed_precision.FixedLossScaleManager(4)
    for name, beta, manager in ("third", 0.8, growing), ("fourth", 0.7, fixed):
        loss = branched(name)
        other = tf.contrib.mixed_precision.LossScaleOptimizer(tf.train.AdamOptimizer(0.1, beta), manager)
        updates.append(other.minimize(loss, var_list=tf.trainable_variables(name)))
    return {"train_op": tf.group(updates)}


def case_scale_inside_a_branch(training):
    loss = branched("kernel")
    optimizer = tf.train.experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), "dynamic")
    pairs = optimizer.compute_gradients(loss)
    return {"train_op": tf.cond(loss < 100, lambda: optimizer.apply_gradients(pairs), tf.no_op)}
