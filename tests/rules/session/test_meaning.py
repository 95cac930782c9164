"""What the converter adds so that TF1's meaning holds. `test_numbers.py` runs the results."""

import pytest

from tests.harness.converting import converted

GAN = """\
import tensorflow.compat.v1 as tf

{switch}
a = tf.get_variable("a", []{option})
b = tf.get_variable("b", [])
optimizer = tf.train.GradientDescentOptimizer(0.1)
first = optimizer.minimize(a * b, var_list=[a])
with tf.control_dependencies({awaited}):
    second = optimizer.minimize(a * b, var_list=[b])
tf.Session().run(second)
"""
STATISTICS = "tf.get_collection(tf.GraphKeys.UPDATE_OPS)"


@pytest.mark.parametrize(
    ("version", "switch", "awaited", "marked"),
    [
        ("1.15", "", "[first]", False),
        ("1.15", "tf.enable_resource_variables()", "[first]", True),
        ("2.15", "tf.disable_v2_behavior()", "[first]", False),
        ("2.15", "tf.disable_eager_execution()", "[tf.group(first)]", True),
        ("2.15", "tf.disable_eager_execution()", STATISTICS, False),
    ],
)
def test_gradients_of_resource_variables_keep_the_earlier_weights(version, switch, awaited, marked):
    result = converted(GAN.format(switch=switch, awaited=awaited, option=""), version)
    assert not result.errors
    assert (", earlier_weights():" in result.text) == marked


def test_a_gradient_after_an_update_of_both_kinds_of_variable_is_left_as_work():
    result = converted(GAN.format(switch="", awaited="[first]", option=", use_resource=True"))
    assert [(each.line, "use_resource" in each.message) for each in result.errors] == [(8, True)]


@pytest.mark.parametrize(
    ("given", "rewritten"),
    [
        ("rate", True),
        ("1 - rate", True),
        ("inputs['rate']", True),
        ("inputs.get('rate')", True),
        ("stored['rate']", True),
        ("inputs['size']", False),
        ("stored['size']", False),
        ("rate.shape[0]", False),
        ("0.5", False),
    ],
)
def test_a_comparison_that_an_input_may_reach_compares_objects(given, rewritten):
    result = converted(
        f"""\
        import tensorflow as tf

        def block(x, amount=0.0):
            return x * amount if amount != 0.0 else x

        rate = tf.placeholder(tf.float32, [1])
        inputs, stored = dict(rate=rate, size=3), {{}}
        stored["rate"] = rate
        stored["size"] = 3
        tf.Session().run(block(tf.ones(2), {given}))
        """
    )
    assert ("not ops.python_equal(amount, 0.0)" in result.text) == rewritten
    assert ("amount != 0.0" in result.text) != rewritten
