"""Only a program that may differentiate twice gets TF1's second derivative."""

import pytest

from tests.rules.api.training.test_rules import in_model

TRAIN = "train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)"


def differentiating(code, by):
    return in_model(f"{code}\nloss += tf.gradients(y, {by})[0]\n{TRAIN}")


@pytest.mark.parametrize(
    ("by", "expected"),
    [("[features]", "y = moments(features"), ("tf.trainable_variables()", "y = tf.nn.moments(")],
)
def test_moments(by, expected):
    assert expected in differentiating("_, y = tf.nn.moments(features, [1])", by).text


@pytest.mark.parametrize(
    ("options", "by", "kept"),
    [
        ("epsilon=1e-6", "[features]", True),
        ("epsilon=params['epsilon']", "[features]", True),
        ("", "[features]", True),
        ("epsilon=1e-6", "tf.trainable_variables()", False),
    ],
)
def test_keras_layer_normalization(options, by, kept):
    result = differentiating(f"y = tf.keras.layers.LayerNormalization({options})(features)", by)
    assert ("keras.layers.LayerNormalization(" not in result.text) == kept


@pytest.mark.parametrize(
    ("op", "by", "is_work"),
    [
        ("tf.matrix_determinant(features)", "[features]", True),
        ("tf.matrix_determinant(features)", "tf.trainable_variables()", False),
        ("tf.matrix_inverse(features, adjoint=True)", "tf.trainable_variables()", True),
        ("tf.matrix_inverse(features)", "[features]", False),
    ],
)
def test_derivatives_of_matrices(op, by, is_work):
    assert ("TFM305" in differentiating(f"y = {op}", by).codes) == is_work
