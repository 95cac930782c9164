"""Spellings from before TensorFlow 1.0 and Keras 2, which later releases took or fell back from."""

import pytest

from tests.harness.converting import converted

TF = "import sys\nimport tensorflow as tf\n"
KERAS = "import keras\nfrom keras.layers import Conv2D, Convolution2D, Dense\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tf.concat(1, [x, tf.log(x)])", "tf.concat([x, tf.math.log(x)], 1)"),
        ("tf.split(-1, 2, x)", "tf.split(x, 2, -1)"),
        ("tf.split(x, 2, 0)", "tf.split(x, 2, 0)"),
    ],
)
def test_an_axis_that_came_first_goes_last(old, new):
    assert f"return {new}\n" in converted(f"{TF}def f(x):\n    return {old}\n").text


def test_the_fallback_from_a_function_that_was_gone_by_1_0_is_kept():
    result = converted(f"""{TF}
def double(x):
    try:
        return tf.mul(x, 2.0)
    except:
        return tf.multiply(x, 2.0)
""")
    assert not result.errors and "def double(x):\n    return tf.multiply(x, 2.0)" in result.text


def test_such_a_function_is_dead_code_in_a_program_that_needs_1_0():
    result = converted(f"{TF}x = tf.concat([[1], [2]], 0)\nif sys.argv[1:]:\n    tf.pack([x, x])\n")
    assert result.codes == {"TFM125"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Conv2D(8, 3, 5)", "Conv2D(8, (3, 5))"),
        ("Conv2D(8, (3, 3), (2, 2))", "Conv2D(8, (3, 3), (2, 2))"),
        (
            "Convolution2D(8, n, n, subsample=(2, 2), dim_ordering='tf')",
            "Convolution2D(8, (n, n), strides=(2, 2), data_format='channels_last')",
        ),
        ("Dense(output_dim=4, bias=False)", "Dense(units=4, use_bias=False)"),
        ("keras.layers.LSTM(3, dropout_U=0.1)", "keras.layers.LSTM(3, recurrent_dropout=0.1)"),
        (
            "keras.Model(input=n, output=n).fit(n, nb_epoch=2)",
            "inputs=n, outputs=n).fit(n, epochs=",
        ),
        ("keras.optimizers.rmsprop(lr=0.1)", "keras.optimizers.RMSprop(learning_rate=0.1)"),
        ("keras.objectives.binary_crossentropy(n, n)", "keras.losses.binary_crossentropy(n, n)"),
    ],
)
def test_keras_1(old, new):
    result = converted(f"{KERAS}def f(n):\n    return {old}\n")
    assert not result.errors and new in result.text.replace('"', "'")


@pytest.mark.parametrize(
    ("code", "version"),
    [(f"{KERAS}Conv2D(8, 3, 2)\n", "2.15"), (f"{TF}tf.keras.layers.Conv2D(8, 3, 2)\n", "1.15")],
)
def test_a_third_number_stays_a_stride_where_it_was_one(code, version):
    assert "Conv2D(8, 3, 2)" in converted(code, version).text


def test_an_unused_import_of_what_keras_dropped_goes():
    result = converted("from keras.layers.core import Dense, Highway\n\nDense(3)\n")
    assert not result.errors and "Highway" not in result.text


@pytest.mark.parametrize(("more", "is_converted"), [("", True), (", False", False)])
def test_a_wrapper_that_passes_on_a_variables_first_value(more, is_converted):
    result = converted(f"""{TF}
def weight(name, *args, **kwargs):
    return tf.Variable(*args, name=name, **kwargs)

y = tf.placeholder(tf.float32) * weight("gain", 1.0{more})
tf.Session().run(tf.global_variables_initializer())
""")
    assert ("new_weight(args[0], " in result.text) == is_converted == (not result.errors)


def test_a_default_session_that_no_caller_uses_goes():
    result = converted(f"""{TF}
class Network:
    def __init__(self, size, session=tf.Session()):
        self.gain = tf.get_variable("gain", [size])
        session.run(tf.global_variables_initializer())

with tf.Session() as sess:
    Network(2, session=sess)
""")
    assert not result.errors and "=None):" in result.text
