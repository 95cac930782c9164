import functools

import numpy as np
import tensorflow as tf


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


def case_plain_layers(training):
    x, line, cube = data(2, 5, 5, 2), data(2, 5, 2), data(1, 3, 3, 3, 1)
    found = [
        tf.layers.dense(line, "3", tf.nn.relu, False),
        tf.layers.dense(data(2, 3, dtype=tf.float64), 2),
        tf.layers.conv1d(line, 2, 3, padding="SAME", activation=tf.tanh),
        tf.layers.conv2d(x, 2, [3, 3], 2, "same", "channels_last", 1, tf.nn.elu),
        tf.layers.conv2d(inputs=x, filters=1, kernel_size=2, dilation_rate=2),
        tf.layers.conv3d(cube, 1, 2),
        tf.layers.conv2d_transpose(x, 1, 3, 2, "same"),
        tf.layers.conv2d_transpose(x, 1, 2, 3),
        tf.layers.conv3d_transpose(cube, 1, 2),
        tf.layers.separable_conv1d(line, 2, 2),
        tf.layers.separable_conv2d(x, 2, 2, depth_multiplier=2),
        tf.layers.max_pooling1d(line, 2, 2, "SAME"),
        tf.layers.max_pooling2d(x, [2, 2], 2, name="a/pool"),
        tf.layers.average_pooling2d(x, 3, 2, padding="same"),
        tf.layers.average_pooling3d(cube, 2, 1),
        tf.layers.flatten(x),
        tf.layers.dropout(x, 0.9),
        tf.layers.dropout(x, tf.constant(0.0), training=tf.constant(training)),
        functools.partial(tf.layers.dense, units=2, name="partial")(line),
        tf.layers.conv2d(x, **{"filters": 1, "kernel_size": 1}),
    ]
    return {"found": [brief(each) for each in found]}


def case_batch_norm(training):
    norm = tf.layers.batch_normalization
    x = data(2, 2, 2, 2)
    found = [
        tf.layers.batch_normalization(data(4, 2), momentum=0.5, training=training),
        tf.layers.batch_normalization(data(2, 3, 2), 1, 0.5, training=training),
        tf.layers.batch_normalization(x, momentum=0.5, training=training),
        norm(x, momentum=0.5, training=training, fused=False, scale=False),
        norm(x, axis=[1, 3], momentum=0.5, training=training, center=False),
        norm(data(2, 2, 1, 2, 2), momentum=0.5, training=training),
        norm(data(2, 2, 2, 2, scale=1e-3), epsilon=1e-8, training=training),
        norm(x, momentum=0.5),
        norm(x, momentum=0.5, training=training, trainable=False),
        norm(x, momentum=0.5, training=tf.reduce_sum(tf.random_uniform([1])) > -1),
        tf.layers.BatchNormalization(momentum=0.5)(x, training=training),
    ]
    updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    found.append(norm(x, momentum=0.5, training=training, name="too_late"))
    return {"found": [brief(each) for each in found], "train_op": updates}


def case_updates_of_one_scope(training):
    for name in ("kept", "left"):
        with tf.variable_scope(name):
            y = tf.layers.batch_normalization(data(4, 2), momentum=0.5, training=training)
    return {"y": y, "train_op": tf.get_collection(tf.GraphKeys.UPDATE_OPS, "kept")}


def case_names_and_reuse(training):
    x = data(1, 2)
    for reuse in (None, True):
        with tf.variable_scope("a", reuse=reuse), tf.name_scope("ignored"):
            y = tf.layers.dense(tf.layers.dense(x, 2), 2)
    with tf.variable_scope("on_layer"):
        for _ in range(2):
            y = tf.layers.dense(y, 2, reuse=tf.AUTO_REUSE)
    with tf.variable_scope("on_scope", reuse=tf.AUTO_REUSE) as scope:
        for _ in range(2):
            y = tf.layers.dense(y, 2)
    early, named, twin = tf.layers.Dense(2), tf.layers.Dense(2, name="n"), tf.layers.Dense(2, name="n")
    with tf.variable_scope("late"):
        y = twin(named.apply(early(y)))
    y = early(y)
    for _ in range(2):
        with tf.variable_scope(None, "block", [y]):
            y += tf.get_variable("w", [2])
    with tf.variable_scope(scope):
        y += tf.get_variable("again", 2)
    with tf.variable_scope("method") as other:
        y += tf.get_variable("w", [2])
        other.reuse_variables()
        y *= tf.get_variable("w")
    shared = tf.make_template("shared", lambda v, size: tf.layers.dense(v, size), size=2)
    with tf.name_scope("ops"):
        y += tf.Variable(tf.zeros([2])) + tf.Variable([1.0, 2.0], False) + tf.Variable(0.0, name="b")
    frozen = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope="on_")
    return {
        "y": shared(shared(y)),
        "rest": names([v for v in tf.trainable_variables() if v not in frozen]),
        "keys": len({v: 1 for v in tf.global_variables("a/")}) * tf.constant(1),
        "own": names(other.trainable_variables() + [early.kernel]),
    }


def case_inherited_defaults(training):
    l2 = tf.contrib.layers.l2_regularizer
    x = data(4, 2)
    with tf.variable_scope("s", initializer=tf.constant_initializer(7.0), regularizer=l2(0.5)):
        y = tf.layers.dense(x, 2, trainable=False)
        y = tf.layers.batch_normalization(y, trainable=False)
        y = tf.layers.dense(y, 2, kernel_regularizer=tf.contrib.layers.l1_regularizer(0.1))
        tf.get_variable("free", [2], regularizer=tf.no_regularizer)
    for reuse in (False, True):
        tf.layers.dense(x, 2, name="t", reuse=reuse, kernel_regularizer=l2(0.1), activity_regularizer=l2(0.2))
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, tf.reduce_sum(x))
    tf.get_variable("list", [2, 2], initializer=tf.constant_initializer([1, 2, 3]), trainable=False)
    tf.get_variable("value", initializer=np.arange(2), trainable=False)
    tf.get_variable("count", [], tf.int32, trainable=False)
    both = tf.contrib.layers.l1_l2_regularizer(0.1, 0.2)
    return {
        "terms": tf.sort(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)),
        "scoped": tf.losses.get_regularization_loss("t"),
        "applied": tf.contrib.layers.apply_regularization(both, tf.trainable_variables()),
        "total": tf.losses.get_regularization_loss(),
    }


def case_custom_getter_and_collections(training):
    def doubled(getter, name, *args, **kwargs):
        return 2 * getter(name, *args, **kwargs)

    with tf.variable_scope("g", custom_getter=doubled):
        y = tf.layers.dense(data(1, 2), 2) + tf.get_variable("w", [2])
    tf.get_variable("mine", [1], collections=["mine", tf.GraphKeys.GLOBAL_VARIABLES])
    tf.Variable(1.0, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    tf.add_to_collection("outputs", y)
    return {"y": tf.get_collection("outputs"), "mine": names(tf.get_collection("mine"))}


class Gate(tf.layers.Layer):
    def build(self, input_shape):
        self.gain = self.add_variable("gain", [input_shape[-1]])
        self.built = True

    def call(self, inputs, shift):
        return tf.layers.dense(inputs * self.gain + shift, 2)


def case_layer_subclass(training):
    gate = Gate()
    dense = tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss)
    norm = tf.layers.BatchNormalization(momentum=0.5)
    y = norm(dense(gate(gate(data(3, 2), 1.0), 2.0)), training=training)
    return {"y": y, "losses": dense.losses, "train_op": norm.updates}


class Scale(tf.keras.layers.Layer):
    def __init__(self):
        super(Scale, self).__init__()
        self.inner = tf.keras.layers.Dense(2)

    def build(self, input_shape):
        self.gain = self.add_weight("gain", [input_shape.as_list()[-1]], regularizer=tf.keras.regularizers.l1(l=0.1))
        self.shift = tf.Variable(0.0, name="shift")
        super(Scale, self).build(input_shape)

    def call(self, inputs, power):
        return self.inner(inputs * self.gain + self.shift) ** power


class Net(tf.keras.Model):
    def __init__(self):
        super(Net, self).__init__(name="net")
        self.scale = Scale()
        self.norm = tf.keras.layers.BatchNormalization(momentum=0.5)

    def call(self, inputs, training=False):
        return self.norm(self.scale(inputs, 2), training=training)


def case_keras_layers(training):
    layers = tf.keras.layers
    x = data(4, 2)
    y = tf.layers.dense(x, 2)
    with tf.variable_scope("scope", reuse=tf.AUTO_REUSE):
        y = layers.Dense(2, kernel_regularizer=tf.keras.regularizers.l1_l2())(y)
    y = layers.BatchNormalization(momentum=0.5)(y, training=training)
    y = layers.LeakyReLU(alpha=0.1)(layers.Dropout(0.9)(y))
    y = tf.keras.Sequential([layers.Dense(2, input_shape=(2,)), layers.Activation("hard_sigmoid")])(y)
    y = tf.keras.Sequential([layers.Dense(2)])(y)
    source = tf.keras.Input([2])
    y = tf.keras.Model(source, layers.Dense(2, name="functional")(source))(y)
    net = Net()
    y = net(y + x, training=training)
    table = layers.Embedding(3, 2, weights=[np.arange(6).reshape(3, 2)], trainable=False, input_length=1)
    return {
        "y": y + table(tf.constant([0, 1, 2, 1])),
        "losses": net.get_losses_for(None) + [tf.losses.get_regularization_loss()],
        "names": tf.constant(sorted(v.name for v in net.trainable_variables)),
        "train_op": tf.get_collection(tf.GraphKeys.UPDATE_OPS) + net.updates,
    }


def case_keras_recurrent(training):
    layers = tf.keras.layers
    y = layers.LSTM(2, return_sequences=True)(data(2, 3, 1))
    y = layers.Bidirectional(layers.GRU(1, return_sequences=True))(y)
    return {"y": layers.SimpleRNN(1)(layers.TimeDistributed(layers.Dense(2))(y))}


def case_keras_layer_follows_its_input(training):
    y = tf.keras.layers.Dense(1)(data(2, 2, dtype=tf.float64))
    return {"y": y + tf.constant(1.0, tf.float64)}
