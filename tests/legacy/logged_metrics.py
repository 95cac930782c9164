"""Running means that training logs. PYTHON_WITH_TF1 logged_metrics.py > logged_metrics.txt"""

import tensorflow as tf


def shown(values):
    print(" ".join("%s %.3f" % item for item in sorted(values.items())))
    return ""


class Watcher(tf.train.SessionRunHook):
    def __init__(self, tensor):
        self.tensor, self.steps = tensor, 0

    def before_run(self, run_context):
        self.steps += 1
        return tf.train.SessionRunArgs(self.tensor)

    def after_run(self, run_context, run_values):
        if self.steps == 7:
            print("watched %.3f" % run_values.results)


def model_fn(features, labels, mode):
    loss = tf.reduce_mean(tf.square(features - tf.get_variable("w", [])))
    logged, trained = tf.metrics.mean(features), tf.metrics.mean(features)
    watched, both = tf.metrics.mean(features), tf.metrics.mean(features)
    tf.summary.scalar("both", both[1])
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    values = {"logged": logged[1], "trained": trained[1], "both": both[1]}
    values["idle"] = tf.metrics.mean(features)[0]
    hooks = [tf.train.LoggingTensorHook(values, every_n_iter=3, formatter=shown), Watcher(watched[1])]
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=tf.group(train_op, trained[1]), training_hooks=hooks)


def input_fn():
    return tf.data.Dataset.range(28).map(lambda x: tf.cast(x * x, tf.float32)).batch(4)


config = tf.estimator.RunConfig(save_summary_steps=2)
tf.estimator.Estimator(model_fn, config=config).train(input_fn)
