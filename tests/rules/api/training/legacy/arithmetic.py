"""Every way to reduce a loss and to change a variable. The argument is the batch size."""
import json
import sys

import numpy as np
import tensorflow as tf

RANDOM = np.random.RandomState(0)
ROWS = {
    "x": RANDOM.randn(25, 3).astype(np.float32),
    "ids": RANDOM.randint(6, size=(25, 2)),
    "weight": RANDOM.choice([0, 0.5, 2], 25).astype(np.float32),
}
LABELS = RANDOM.randint(2, size=25)


def input_fn(batch_size, epochs):
    return tf.data.Dataset.from_tensor_slices((ROWS, LABELS)).batch(batch_size).repeat(epochs)


def start(*shape):
    return np.random.RandomState(len(shape)).randn(*shape).astype(np.float32) / 2


def model_fn(features, labels, mode):
    kernel = tf.get_variable("kernel", initializer=start(3, 2), regularizer=tf.nn.l2_loss)
    table = tf.get_variable("table", initializer=start(8, 2))
    slow = tf.get_variable("slow", initializer=start(2))
    logits = tf.matmul(features["x"], kernel) + slow
    logits += tf.reduce_sum(tf.nn.embedding_lookup(table, features["ids"]), 1)
    weight, kinds = features["weight"], tf.losses.Reduction
    tf.losses.sparse_softmax_cross_entropy(labels[:, None], logits, weight)
    tf.losses.hinge_loss(labels, logits[:, 0], weight, reduction=kinds.MEAN)
    tf.losses.huber_loss(labels, logits[:, 1], 0.1, reduction=kinds.SUM)
    tf.losses.add_loss(tf.sqrt(tf.losses.mean_squared_error(labels, logits[:, 0], loss_collection=None)))
    loss = tf.losses.get_total_loss()
    seen = tf.metrics.true_positives(tf.ones_like(labels), tf.ones_like(labels))
    tf.summary.scalar("seen", seen[1])
    if mode == tf.estimator.ModeKeys.EVAL:
        guesses = tf.argmax(logits, 1)
        largest = tf.Variable(0.0, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
        metrics = {
            "seen": seen,
            "iou": tf.metrics.mean_iou(labels, guesses, 3),
            "per_class": tf.metrics.mean_per_class_accuracy(labels, guesses, 3),
            "joined": tf.contrib.metrics.streaming_concat(logits[:, 0], max_size=12),
            "largest": (tf.identity(largest), largest.assign(tf.maximum(largest, tf.reduce_max(logits)))),
        }
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    step = tf.train.get_global_step()
    grads, _ = tf.clip_by_global_norm(tf.gradients(loss, [kernel, table, slow]), 2.0)
    total = tf.get_variable("total", initializer=tf.zeros([2]), trainable=False)
    with tf.control_dependencies([grads[0], grads[1].values, grads[2]]):
        dense = tf.train.RMSPropOptimizer(0.05).apply_gradients([(grads[0], kernel)])
        sparse = tf.train.AdagradOptimizer(0.3).apply_gradients([(grads[1], table)])
        added = total.assign_add(grads[2])

    def apply_total():
        with tf.control_dependencies([tf.train.AdamOptimizer(0.1).apply_gradients([(added, slow)])]):
            return tf.group(total.assign(tf.zeros([2])))

    with tf.control_dependencies([dense, sparse, added]):
        sometimes = tf.cond(tf.equal(step % 2, 1), apply_total, tf.no_op)
    with tf.control_dependencies([sometimes]):
        averaged = tf.train.ExponentialMovingAverage(0.5).apply([kernel])
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.group(averaged, tf.assign_add(step, 1)))


estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(lambda: input_fn(int(sys.argv[1]), 2))  # An epoch's last batch has one example.
scores = estimator.evaluate(lambda: input_fn(10, 1))
values = dict(scores, **{name: estimator.get_variable_value(name) for name in estimator.get_variable_names()})
print("RESULT", json.dumps({name: np.asarray(value).tolist() for name, value in values.items()}))
