"""The shortcuts that depend on a weight's size compute what the plain way does."""

import pytest

from tests.harness.processes import assert_close

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize("kind", ["RandomNormal", "TruncatedNormal", "GlorotUniform", "HeNormal"])
def test_a_large_first_value_is_the_one_that_keras_draws(kind, monkeypatch):
    import keras
    import tensorflow as tf

    from keras_support._core import initial_values

    monkeypatch.setattr(initial_values, "_LARGE", 0)
    initializer = getattr(keras.initializers, kind)(seed=5)
    drawn = initial_values.drawn(initializer, [6, 4], "float32")
    assert drawn.numpy().tolist() == initializer((6, 4), "float32").numpy().tolist()
    assert tf.config.optimizer.get_experimental_options()["constant_folding"]


def test_channel_moments_have_the_first_and_second_gradients_of_plain_ones():
    import tensorflow as tf

    from keras_support.layers.normalization_ops import _channel_moments

    x = tf.random.stateless_normal([3, 2, 2, 4], [1, 2], mean=2.0)

    def gradients(moments):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                mean, variance = moments(x)
                loss = tf.reduce_sum(tf.sin(mean) * variance)
            first = inner.gradient(loss, x)
            penalty = tf.reduce_sum(first**2)
        return [each.numpy().tolist() for each in (first, outer.gradient(penalty, x))]

    plain = gradients(lambda x: tf.nn.moments(x, [0, 1, 2]))
    assert_close(gradients(_channel_moments), plain, 2e-5, 2e-6)
