"""A hook sees the whole batch of a step, however many replicas share it."""

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, assert_close, results

PROGRAM = """
    import json

    import numpy as np
    import tensorflow as tf

    SEEN = []

    class Watch(tf.train.SessionRunHook):
        def __init__(self, tensors):
            self.tensors = tensors

        def before_run(self, run_context):
            return tf.train.SessionRunArgs(self.tensors)

        def after_run(self, run_context, run_values):
            SEEN.append([np.asarray(each).tolist() for each in run_values.results])

    def model_fn(features, labels, mode):
        guess = features * tf.get_variable("w", initializer=2.0)
        loss = tf.reduce_mean(guess)
        large = tf.reduce_sum(tf.cast(guess > 3, tf.int32))
        hook = Watch([guess, large, tf.shape(guess)[0], tf.metrics.mean(guess)[1]])
        train_op = tf.train.GradientDescentOptimizer(0.0).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[hook])

    def rows():
        return tf.data.Dataset.from_tensor_slices(np.arange(7, dtype=np.float32)).batch(2)

    tf.estimator.Estimator(model_fn).train(rows)
    print("RESULT", json.dumps(SEEN))
"""


@pytest.mark.tensorflow
def test_rows_counts_and_metrics_are_those_of_the_global_batch(tmp_path):
    (tmp_path / "main.py").write_text(converted(PROGRAM).text)
    add_support(tmp_path)
    (seen,) = results(tmp_path, ["main.py"], replicas=2)
    assert_close(seen, [[[0.0, 2.0, 4.0, 6.0], 2, 4, 3.0], [[8.0, 10.0, 12.0], 3, 3, 6.0]])
