"""keras_support.v1.nets has the names and numbers that harness/record_nets.py found in TF1."""

import functools
import json

import pytest

from tests.harness import record_nets
from tests.harness.converting import converted
from tests.harness.processes import assert_close

RECORDED = json.loads(record_nets.CASES.with_suffix(".json").read_text())


@functools.cache
def converted_cases():
    result = converted(record_nets.CASES.read_text())
    assert not result.errors
    namespace = {}
    exec(compile(result.text, "<nets, converted>", "exec"), namespace)
    return namespace


def replay(case):
    import tensorflow as tf

    from keras_support import ScopedModel, trainable_weights, weight_name
    from keras_support.v1 import get_collection

    model, trainable = ScopedModel(), []

    def step():
        with model.stepping("eval"):
            outputs, end_points = case()
            trainable[:] = trainable_weights()
            penalty = tf.add_n(get_collection("regularization_losses"))
        step.names = [*end_points, "outputs"]
        return [*end_points.values(), outputs], penalty

    run = tf.function(step, autograph=False).get_concrete_function()
    drawn = {name: x.numpy() for name, x in model.store.saved.items() if name != "global_step"}
    for each in trainable:
        each.assign(record_nets.first_value(weight_name(each), each.shape.as_list()))
    values, penalty = run()
    end_points = {name: value.numpy() for name, value in zip(step.names, values, strict=True)}
    return record_nets.summary(drawn, [weight_name(x) for x in trainable], end_points, penalty)


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "name", [x if "small" in x else pytest.param(x, marks=pytest.mark.sweep) for x in RECORDED]
)
def test_is_the_network_of_tf1(name):
    found, recorded = replay(converted_cases()[name]), RECORDED[name]
    for names in ("variables", "trainable", "end_points"):
        assert found[names] == recorded[names], names
    assert_close(found["numbers"], recorded["numbers"], 1e-4, 1e-6)
    assert_close(found["spreads"], recorded["spreads"], 0.08, 0)  # Both are random samples.


def test_the_modules_keep_their_names():
    result = converted("""
        import tensorflow as tf
        from tensorflow.contrib.slim.nets import resnet_v2, vgg

        def features(x):
            return resnet_v2.resnet_v2_50(x), vgg.vgg_16(x)
    """)
    assert "from keras_support.v1.nets import resnet_v2, vgg\n" in result.text
    assert "return resnet_v2.resnet_v2_50(x), vgg.vgg_16(x)" in result.text


@pytest.mark.parametrize(
    ("imports", "module"),
    [
        ("import tensorflow.contrib.slim.nets", "tf.contrib.slim.nets.vgg"),
        ("import tensorflow.contrib.slim.nets", "tensorflow.contrib.slim.nets.vgg"),
        (
            "import tensorflow.contrib.slim as slim\nimport tensorflow.contrib.slim.nets",
            "slim.nets.vgg",
        ),
        ("from tensorflow.contrib.slim import nets\nvgg = nets.vgg", "vgg"),
        ("from tf_slim.nets import vgg as networks", "networks"),
    ],
)
def test_each_way_to_reach_a_network(imports, module):
    result = converted(f"import tensorflow as tf\n{imports}\ny = tf.log({module}.vgg_16(x))\n")
    assert not result.errors and "contrib" not in result.text
    assert result.text.endswith("y = tf.math.log(vgg.vgg_16(x))\n")
