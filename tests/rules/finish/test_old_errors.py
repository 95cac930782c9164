"""What failed in TF1 too blocks nothing, unless the program is sure to get there."""

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import BODY, program

HEAD = "import sys\nimport tensorflow as tf\n"


@pytest.mark.parametrize(
    "code",
    [
        "def unused(x):\n    return tf.nn.l2(x)\n",
        "if sys.argv[1:]:\n    print(tf.estimator.EVAL)\n",
        "def norm(x):\n    return tf.nn.l2(x)\nif sys.argv[1:]:\n    norm(1.0)\n",
    ],
)
def test_a_typo_in_dead_code_is_a_warning(code):
    result = converted(HEAD + code)
    assert result.codes == {"TFM125"} and "TODO" not in result.text


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def norm(x):\n    return tf.nn.l2(x)\nnorm(1.0)\n", "1.15 either"),
        ("tf.nn.gate = abs\nif sys.argv[1:]:\n    tf.nn.gate(1)\n", "does not exist"),
        ("if sys.argv[1:]:\n    tf.pack([1, 2])\n", "before TensorFlow 1.0"),
        ("if sys.argv[1:]:\n    tf.contrib.ndlstm.lstm1d(1)\n", "does not exist"),
    ],
)
def test_a_name_that_the_program_may_have_run_is_work(code, words):
    (error,) = converted(HEAD + code).errors
    assert words in error.message + error.remedy


def test_a_spec_that_tf1_refused_blocks_nothing():
    result = program(body=BODY.replace("(mode, predictions=", "(labels=labels, predictions="))
    assert not result.errors and "TFM125" in result.codes and "EstimatorSpec(" not in result.text


@pytest.mark.parametrize(
    "call", ["tf.train.MomentumOptimizer(0.1)", "tf.contrib.rnn.GRUBlockCellV2(2, dtype=None)"]
)
def test_arguments_that_tf1_refused_are_work_only_if_sure_to_be_passed(call):
    assert converted(f"{HEAD}if sys.argv[1:]:\n    {call}\n").codes == {"TFM125"}
    assert converted(f"{HEAD}{call}\n").codes == {"TFM171"}
