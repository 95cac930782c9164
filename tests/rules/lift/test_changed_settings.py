"""A setting that changes after the model is made is never fixed in a constructor."""

import pytest

from tests.harness.converting import converted

PROGRAM = """
import tensorflow as tf
import their_library

CONFIG = {{"activation": None}}

def config():
    return CONFIG

def block(x, settings):
    with tf.variable_scope("block"):
        x = tf.layers.dense(x, 4, activation=settings["activation"])
        return tf.layers.dense(x, 1)

def model_fn(features, labels, mode, params):
    {change}
    loss = tf.losses.mean_squared_error(labels, block(features, {settings}))
    update = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=update)

tf.estimator.Estimator(model_fn, params=dict(CONFIG)).train(lambda: load().batch(2))
"""


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ("params", "pass"),
        ("params", "params[KEY] = mode"),
        ("params", "their_library.adjust(params, mode)"),
        ("params", "for each in [params]: each[KEY] = mode"),
        ("params", "HOLDER.held = params; HOLDER.held[KEY] = mode"),
        ("CONFIG", "config()[KEY] = mode"),
        ("CONFIG", "vars(CONFIG).update(chosen(mode))"),
    ],
)
def test_its_layer_is_made_where_it_is_called(settings, change):
    text = converted(PROGRAM.format(settings=settings, change=change)).text
    assert ("self.block = Block(" in text) == (change == "pass")
    assert (f"Block({settings})(features)" in text) == (change != "pass")
