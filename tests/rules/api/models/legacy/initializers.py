"""First values of variables. Run on TensorFlow 1.15, it records their spread in a JSON file."""
import json

import tensorflow as tf

SHAPE = [100, 200]


def make_variables():
    contrib = tf.contrib.layers
    shared = tf.random_normal_initializer()
    for name, initializer in [
        ("default", None),
        ("xavier", contrib.xavier_initializer()),
        ("xavier_normal", contrib.xavier_initializer(uniform=False)),
        ("contrib_scaling", contrib.variance_scaling_initializer()),
        ("contrib_uniform", contrib.variance_scaling_initializer(1.0, "FAN_OUT", True)),
        ("scaling", tf.variance_scaling_initializer()),
        ("untruncated", tf.variance_scaling_initializer(2.0, "fan_avg", "untruncated_normal")),
        ("old_normal", tf.variance_scaling_initializer(distribution="normal")),
        ("truncated", tf.truncated_normal_initializer()),
        ("as_class", tf.truncated_normal_initializer),
        ("computed", tf.truncated_normal_initializer(stddev=tf.sqrt(2.0))),
        ("uniform", tf.random_uniform_initializer()),
        ("half_open", tf.random_uniform_initializer(-1, None)),
        ("unit_scaling", tf.uniform_unit_scaling_initializer(1.4)),
        ("glorot_normal", tf.glorot_normal_initializer()),
        ("he_normal", tf.initializers.he_normal()),
        ("orthogonal", tf.orthogonal_initializer(2.0)),
        ("function", lambda shape, dtype, partition_info: tf.random_normal(shape, 3, dtype=dtype)),
        ("shared_1", shared),
        ("shared_2", shared),
    ]:
        tf.get_variable(name, SHAPE, initializer=initializer)
    tf.get_variable("vector", [20000])
    tf.get_variable("drawn", initializer=tf.truncated_normal([100, 200]))
    tf.Variable(shared(SHAPE), name="shared_3")
    tf.Variable(shared(SHAPE), name="shared_4")
    for name in ("tensor_1", "tensor_2"):
        tf.Variable(tf.random_normal(SHAPE, stddev=0.3), name=name)
    x = tf.ones([1, 100])
    contrib.fully_connected(x, 200)
    contrib.separable_conv2d(tf.ones([1, 5, 5, 400]), 50, 5, 1)
    for cell in (tf.nn.rnn_cell.LSTMCell(100), tf.nn.rnn_cell.GRUCell(100)):
        cell(x, cell.zero_state(1, tf.float32))
    for name in ("keras_1", "keras_2"):
        tf.keras.layers.Dense(200, kernel_initializer=shared, name=name)(x)


def model_fn(features, labels, mode):
    make_variables()
    return tf.estimator.EstimatorSpec(mode, predictions=features)


if __name__ == "__main__":
    make_variables()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        values = session.run({v.op.name: v for v in tf.global_variables()})
    spread = {
        name: [round(float(x), 5) for x in (v.mean(), v.std(), abs(v - v.mean()).mean())]
        for name, v in values.items()
    }
    with open(__file__[: -len("py")] + "json", "w") as file:
        json.dump(spread, file, sort_keys=True)
