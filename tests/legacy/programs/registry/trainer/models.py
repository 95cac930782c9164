import functools

import tensorflow as tf

if tf.__version__ >= "2.0":
    tf = tf.compat.v1


def head(output, labels, mode, params):
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"price": output})
    loss = tf.losses.huber_loss(labels, output, reduction=tf.losses.Reduction.SUM)
    loss += tf.losses.get_regularization_loss()
    optimizer = tf.train.FtrlOptimizer(params["rate"])
    pairs = [(tf.clip_by_norm(g, 5.0), v) for g, v in optimizer.compute_gradients(loss)]
    train_op = optimizer.apply_gradients(pairs, tf.train.get_global_step())
    hook = tf.train.LoggingTensorHook({"huber": loss}, every_n_iter=4)
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=train_op, training_hooks=[hook],
        eval_metric_ops={"mae": tf.metrics.mean_absolute_error(labels, output)})


def network(features, labels, mode, params, config, depth):
    assert config.keep_checkpoint_max == 2
    x = tf.cast(tf.stack([features[name] for name in sorted(features)], axis=1), tf.float32)
    dense = functools.partial(tf.layers.dense, kernel_regularizer=tf.nn.l2_loss)
    for _ in range(depth):
        x = dense(x, 5, activation=tf.tanh)
    return head(dense(x, 1)[:, 0], labels, mode, params)


MODELS = {
    "linear": functools.partial(network, depth=0),
    "deep": functools.partial(network, depth=2),
}
