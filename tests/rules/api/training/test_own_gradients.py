"""Overridden gradients need no graph."""

from tests.harness.converting import converted

PROGRAM = """
import tensorflow as tf

G = tf.get_default_graph()

@tf.RegisterGradient("Once")
def once(op, upstream):
    return upstream

def binary(x):
    tf.RegisterGradient("Again")(once)
    with G.gradient_override_map({{"{}": "Again"}}):
        return tf.sign(x)

x = tf.placeholder(tf.float32, [2])
slope = tf.gradients(binary(x) * tf.Variable(2.0), x)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    print(session.run(slope, {{x: [1, -1]}}))
"""


def test_the_graph_goes_and_only_a_repeated_registration_changes():
    result = converted(PROGRAM.format("Sign"))
    assert not result.errors
    assert "G = " not in result.text and 'with gradient_override_map({"Sign"' in result.text
    assert '@tf.RegisterGradient("Once")' in result.text
    assert 'register_gradient("Again")(once)' in result.text


def test_an_op_that_is_no_longer_made_is_left():
    errors = converted(PROGRAM.format("BiasAdd")).errors
    assert any("gradient of BiasAdd" in finding.message for finding in errors)
