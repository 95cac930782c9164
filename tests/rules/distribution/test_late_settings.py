"""TF1 read the cluster and the devices when a session started, which was after its first ops."""

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import MAIN, program, source, squeezed

OP = "scale = tf.constant(1)\n"
GPU = "os.environ['CUDA_VISIBLE_DEVICES'] = {}\n"
CLUSTER = "os.environ['TF_CONFIG'] = {}\n"
HEAD = "import argparse, json, os, sys\n"


def comes_in_order(result, *parts):
    places = [result.text.index(each) for each in parts]
    return not result.errors and places == sorted(places)


@pytest.mark.parametrize(
    "setting",
    [
        "# The first card.\n" + GPU.format("'0'"),
        "if sys.argv[1:]:\n    " + GPU.format("sys.argv[1]"),
        "jobs = {}\njobs['worker'] = sys.argv[1:]\n" + CLUSTER.format("json.dumps(jobs)"),
        "parser = argparse.ArgumentParser()\nparser.add_argument('--gpu')\n"
        "args = parser.parse_args()\n" + GPU.format("args.gpu"),
    ],
)
def test_a_setting_moves_above_the_op_with_what_it_needs(setting):
    result = program(head=HEAD, main=OP + "print('starting')\n" + setting + MAIN)
    assert not result.errors and "TFM513" in result.codes
    assert squeezed(f"{setting} strategy = multi_worker_strategy() {OP}") in squeezed(result.text)


@pytest.mark.parametrize(
    "main",
    [
        OP + GPU.format("str(scale.shape.ndims)"),
        OP + "write_hosts()\n" + CLUSTER.format("open('hosts').read()"),
        "card = '0'\nscale = tf.constant(card)\ncard = '1'\n" + GPU.format("card"),
        OP + "if sys.argv[1:]:\n" + MAIN.replace("\ne", "\n    e") + GPU.format("''"),
    ],
)
def test_a_setting_that_would_mean_something_else_stays(main):
    assert [each.code for each in program(head=HEAD, main=main + MAIN).errors] == ["TFM510"]


def test_a_constant_setting_leaves_its_function():
    result = program(head=HEAD + OP, main=GPU.format("'0'") + MAIN)
    assert comes_in_order(result, "CUDA_VISIBLE", "multi_worker_strategy()", OP)


def test_a_setting_under_a_condition_does_not():
    result = program(head=HEAD + OP, main="if sys.argv[1:]:\n    " + GPU.format("'0'") + MAIN)
    assert [each.code for each in result.errors] == ["TFM510"]


def test_a_setting_moves_above_the_import_that_runs_an_op():
    main = source(head="import shapes\nimport os\n" + GPU.format("'0'") + "import json")
    result = converted({"main.py": main, "shapes.py": "import tensorflow as tf\nONE = tf.ones([])"})
    assert comes_in_order(result, "import os", "CUDA_VISIBLE", "import shapes")


def test_a_branch_that_leaves_makes_its_own_strategy():
    main = f"if sys.argv[1:]:\n    {OP}    return\n" + CLUSTER.format("config()") + MAIN
    text = squeezed(program(head=HEAD, main=main).text)
    assert "TODO" not in text and "multi_worker_strategy() scale" in text
    assert "config() strategy = multi_worker_strategy()" in text


def test_devices_that_are_set_after_training_never_counted():
    result = program(head=HEAD, main=MAIN + GPU.format("''") + "estimator.evaluate(input_fn)")
    assert "TFM511" in result.codes and comes_in_order(result, ".fit(", "CUDA_VISIBLE")


def test_a_session_program_sets_its_devices_after_its_graph():
    result = converted(f"""
        import os
        import sys
        import tensorflow as tf

        x = tf.placeholder(tf.float32)
        y = x * tf.Variable(2.0)
        {GPU.format("sys.argv[1]")}
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print(sess.run(y, {{x: 1.0}}))
    """)
    assert comes_in_order(result, "CUDA_VISIBLE", "multi_worker_strategy()")
