"""Programs that train with Keras's own `fit`."""

import pytest

from tests.harness.converting import converted

PROGRAM = """
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.{}])
model.compile("adam", "mse")
model.fit(X, Y)
"""


@pytest.mark.parametrize(
    ("layer", "written"),
    [
        ("GRU(4)", "reset_after=False"),
        ("LSTM(4)", "recurrent_activation=hard_sigmoid"),
        ("Dense(4, activation='hard_sigmoid')", "activation=hard_sigmoid"),
    ],
)
def test_gates_keep_the_defaults_of_tf1(layer, written):
    assert written in converted(PROGRAM.format(layer)).text


def test_a_layer_of_tf2_has_todays_defaults_already():
    assert "[tf.keras.layers.GRU(4)]" in converted(PROGRAM.format("GRU(4)"), "2.15").text
