"""`verify` follows the forms of Session programs that are hardest to tell apart."""

from pathlib import Path

import pytest

from tests.commands.verify.test_false_alarms import verify_live
from tests.harness.converting import converted
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict

pytestmark = [pytest.mark.tensorflow, pytest.mark.sweep]

GAN = """\
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 4])
maker, judge = tf.get_variable("maker", [4, 8]), tf.get_variable("judge", [8, 1])
score = tf.matmul(tf.nn.dropout(tf.matmul(x, maker), keep_prob=0.5), judge)
first = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(score**2), var_list=[judge])
with tf.control_dependencies([first]):
    second = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.exp(score)), var_list=[maker])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(second, {x: np.arange(16).reshape(4, 4) / 16})
"""


@pytest.mark.parametrize(
    ("added", "verdict"), [("", Verdict.PARITY), (", earlier_weights()", Verdict.DIFFERENT)]
)
def test_a_gradient_after_an_update_and_behind_dropout(tmp_path, added, verdict):
    text = converted(GAN).text.replace("dependencies([first])", f"dependencies([first]){added}")
    imported = "from keras_support.v1 import earlier_weights\n"
    result = verify_live(tmp_path, GAN, imported + text)
    assert result.verdict is verdict and not result.failure, as_text(result)


def test_a_result_is_still_compared_when_an_update_no_longer_follows_it(tmp_path):
    run = "total, _ = sess.run([doubled, second], {x:"
    source = GAN.replace("sess.run(second, {x:", run).replace("keep_prob=0.5", "keep_prob=1.0")
    source = source.replace("with tf.Session", "doubled = 2 * score\nwith tf.Session")
    text = converted(source).text
    assert "total = model." in text and "2 * score" in text
    result = verify_live(tmp_path, source, text.replace("2 * score", "3 * score"))
    assert result.verdict is Verdict.DIFFERENT and "`outputs/0`" in as_text(result), as_text(result)


def test_the_batches_of_a_feeder_are_compared_one_by_one(tmp_path):
    source = (Path(__file__).parents[2] / "legacy/queues/feeders.py").read_text()
    text = converted(source).text
    assert "RandomState(1)" in text
    result = verify_live(tmp_path, source, text.replace("RandomState(1)", "RandomState(2)"))
    assert {each.kind for each in result.differences} == {"input"}, as_text(result)
