"""A model function that was divided computes what it does in one piece."""

import textwrap

import numpy as np
import pytest

from tests.harness.converting import converted

pytestmark = pytest.mark.tensorflow

PROGRAM = """
import collections
import numpy as np
import tensorflow as tf

X, Y = np.sin(np.arange(48.0, dtype="f")).reshape(12, 4), np.arange(12) % 3


def build_model_fn(gains):
    def model_fn(features, labels, mode):
        {first}
        start = tf.constant_initializer(X[:3].T)
        logits = tf.layers.dense(features, 3, kernel_initializer=start) * gains["any"]
        labels = (labels + 1) % 3
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
{metrics}
        rate = tf.train.exponential_decay(0.1, tf.train.get_global_step(), 1, 0.5)
        update = tf.train.AdamOptimizer(rate).minimize(loss, tf.train.get_global_step())
        tf.summary.scalar("rate", rate)
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=update, eval_metric_ops=scores)

    return model_fn


def input_fn():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(5)


def main(folder):
    model = tf.estimator.Estimator(build_model_fn(collections.defaultdict(lambda: 2.0)), folder)
    model.train(input_fn)
    saved = {{name: model.get_variable_value(name) for name in model.get_variable_names()}}
    return saved | model.evaluate(input_fn)
"""
METRICS = {
    "compute_metrics": """
        hit = tf.metrics.accuracy(labels, tf.argmax(logits, 1))
        tf.summary.scalar("hit", hit[1])
        scores = {"hit": hit}
    """,
    "self.part.update_state": """
        part = loss
        loss = part + tf.reduce_mean(logits**2)
        scores = {"part": tf.metrics.mean(part)}
    """,
    "metrics.report": 'scores = {x: tf.metrics.mean(loss * len(x)) for x in ("a", "bb")}',
}


@pytest.mark.parametrize("form", METRICS)
def test_the_methods_give_the_numbers_of_the_whole(form, tmp_path):
    metrics, found = textwrap.indent(textwrap.dedent(METRICS[form]), " " * 8), []
    for first, sign in (("global X", "(OutputsModel)"), ("", form)):
        text = converted(PROGRAM.format(first=first, metrics=metrics)).text
        assert sign in text
        namespace = {"__name__": "divided"}
        exec(compile(text, "<converted>", "exec"), namespace)
        found.append(namespace["main"](str(tmp_path / str(len(found)))))
    whole, divided = found
    assert whole.keys() == divided.keys() and whole["global_step"] == 3
    for name, value in whole.items():
        np.testing.assert_allclose(divided[name], value, rtol=1e-5, atol=1e-7, err_msg=name)
