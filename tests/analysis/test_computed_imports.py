"""A module that is chosen as the program runs is part of that program."""

import json

import pytest

NETWORK = """\
import tensorflow as tf

def inputs():
    return tf.placeholder(tf.float32, [None, 2])

def loss(x):
    return tf.reduce_mean(tf.layers.dense(x, 1) * {})
"""
MAIN = """\
import importlib
import sys

import tensorflow as tf

network = {}
x = network.inputs()
update = tf.train.AdamOptimizer().minimize(network.loss(x))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(update, {{x: [[1, 2]]}})
"""
UNKNOWN = "tf.contrib.gan.eval.classifier_score(x, None)"


def convert(workspace, choice, wide):
    files = {"nets/small_net.py": NETWORK.format(1), "nets/wide.py": NETWORK.format(wide)}
    workspace.write({"main.py": MAIN.format(choice), **files})
    done = workspace.convert("--format", "json", status=int(wide == UNKNOWN))
    return {x["path"]: x["clear"] for x in json.loads(done.stdout)["entry_points"]}["main.py"]


@pytest.mark.parametrize(
    ("choice", "reaches_wide"),
    [
        ("importlib.import_module(sys.argv[1])", True),
        ("__import__(sys.argv[1])", True),
        ("importlib.import_module('nets.' + sys.argv[1])", True),
        ("importlib.import_module('nets.%s_net' % sys.argv[1])", False),
        ("importlib.import_module('nets.small_net')", False),
    ],
)
def test_work_in_a_module_that_may_be_chosen_blocks_the_script(workspace, choice, reaches_wide):
    assert convert(workspace, choice, UNKNOWN) != reaches_wide


def test_the_modules_that_may_be_chosen_are_converted_with_the_script(workspace):
    assert convert(workspace, "importlib.import_module(sys.argv[1])", "2")
    for name in ("small_net", "wide"):
        assert "model_input(" in (workspace / f"nets/{name}.py").read_text()
