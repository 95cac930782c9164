"""A running mean of two replicas. PYTHON_WITH_TF1 mirrored_metrics.py > mirrored_metrics.txt"""

import tensorflow as tf


def shown(values):
    print("logged %.3f" % values["logged"])
    return ""


def model_fn(features, labels, mode):
    loss = tf.reduce_mean(tf.square(features - tf.get_variable("w", [])))
    logged = tf.metrics.mean(features)
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    hook = tf.train.LoggingTensorHook({"logged": logged[1]}, every_n_iter=3, formatter=shown)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[hook])


def input_fn():
    return tf.data.Dataset.range(28).map(lambda x: tf.cast(x * x, tf.float32)).batch(2)


config = tf.estimator.RunConfig(
    train_distribute=tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"]),
    session_config=tf.ConfigProto(device_count={"CPU": 2}))
tf.estimator.Estimator(model_fn, config=config).train(input_fn)
