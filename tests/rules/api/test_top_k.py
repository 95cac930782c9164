"""Which calls of top_k need TF1's order. Its numbers are in legacy/mappings/top_k.py."""

import pytest

from tests.harness.converting import converted


@pytest.mark.parametrize(
    ("arguments", "version", "function"),
    [
        ("x, 4, False", "1.15", "top_k"),
        ("x, sorted=more", "1.15", "top_k"),
        ("x, 4, sorted=True", "1.15", "tf.nn.top_k"),
        ("*x, **more", "1.15", "tf.nn.top_k"),
        ("x, 4, False", "2.15", "tf.nn.top_k"),
    ],
)
def test_only_unsorted_calls_of_tf1_change(arguments, version, function):
    header = "import tensorflow.compat.v1 as tf\n\ndef best(x, more):\n"
    result = converted(f"{header}    return tf.nn.top_k({arguments})\n", version)
    assert f"return {function}({arguments})" in result.text and not result.errors
    assert ("TFM119" in result.codes) == (function == "top_k")
