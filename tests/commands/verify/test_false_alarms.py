"""Correct conversions that differ in ways that TF1 left open, and wrong ones that hide there."""

import sys

import pytest

from tests.commands.verify import programs
from tests.commands.verify.faults import FAULTS
from tests.harness import converting
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict
from tfmigrate.commands.verify.verification import Verification

pytestmark = pytest.mark.tensorflow


def sound(work, name, workers=1):
    result = programs.follow(work, name, workers=workers)
    assert result.verdict is Verdict.PARITY, as_text(result)
    return result


@pytest.mark.sweep
def test_half_precision_gets_the_room_that_it_was_measured_to_need(tmp_path, warm):
    result = sound(tmp_path, "halves")
    assert 1e-4 < result.room["gradient"] < 2e-2


def test_races_give_room_to_statistics_but_not_to_gradients(tmp_path, warm):
    result = sound(tmp_path, "races")
    assert result.room["change"] and not result.room["gradient"]
    assert result.compared["evaluation batches"] == 3


def test_sums_over_padding_get_the_room_that_their_rounding_was_measured_to_need(tmp_path, warm):
    assert 1e-5 < sound(tmp_path, "padded").room["forward"] < 5e-3


def test_a_call_that_restarts_its_iterator_reads_first_on_both_sides(tmp_path, warm):
    assert sound(tmp_path, "switching").compared["evaluation batches"] == 16


def test_each_fold_draws_weights_of_its_own_on_both_sides(tmp_path, warm):
    assert sound(tmp_path, "folds").compared["training steps"] == 4


def test_an_evaluation_starts_from_the_weights_that_its_hook_loads(tmp_path, warm):
    assert sound(tmp_path, "averaged").compared["evaluation batches"] == 6


@pytest.mark.sweep
def test_a_hook_that_loads_no_weights_is_found(tmp_path, warm):
    result = programs.follow(tmp_path, "averaged", [("self.load()", "pass")])
    assert result.verdict is not Verdict.PARITY
    assert "read it from a checkpoint" in as_text(result)


@pytest.mark.sweep
def test_a_program_with_a_strategy_keeps_its_statistics_within_each_replica(tmp_path):
    result = sound(tmp_path, "mirrored", workers=2)
    assert result.compared["training steps"] == 3
    assert any("each replica's rows apart" in note for note in result.notes)


@pytest.mark.sweep
def test_statistics_of_the_global_batch_are_found_where_each_replica_had_its_own(tmp_path):
    edits = [('replica_math="mirrored"', 'replica_math="global"')]
    assert programs.follow(tmp_path, "mirrored", edits, workers=2).verdict is Verdict.DIFFERENT


@pytest.mark.sweep
def test_several_iterators_and_ready_batches_on_two_workers(tmp_path):
    assert sound(tmp_path, "sources", workers=2).compared["training steps"] == 4


@pytest.mark.sweep
def test_samplers_chosen_outputs_and_roles_on_two_workers(tmp_path):
    result = sound(tmp_path, "samplers", workers=2)
    assert result.compared["prediction batches"] == 1
    assert result.left_to_a_role and not result.untried_steps


def test_a_queue_and_a_global_seed_on_two_workers(tmp_path):
    result = sound(tmp_path, "queued", workers=2)
    assert result.compared["fed numbers"] == 220


@pytest.mark.parametrize(
    "title",
    [
        "halves: the rate is 2% off",
        "padded: the rate is 2% off",
        "races: a gradient is taken after the other update",
    ],
)
def test_a_fault_does_not_hide_in_that_room(tmp_path, warm, title):
    fault = FAULTS[title]
    result = programs.follow(tmp_path, fault.program, fault.edits)
    assert result.verdict is Verdict.DIFFERENT and not result.failure
    assert fault.named in as_text(result)


def verify_live(work, original, converted):
    """Today's TensorFlow still has sessions, so it can stand in for an old one."""
    (work / "old").mkdir()
    sessions = "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()"
    (work / "old" / "main.py").write_text(original.replace("import tensorflow as tf", sessions))
    new = programs.converted_copy(work / "new", "loop")
    (new.folder / "main.py").write_text(converted)
    old = Program(work / "old", work / "old")
    verification = Verification(old, new, ["main.py"], programs.strongest(), sys.executable)
    return verification.run(work, programs.ON_CPU)


@pytest.mark.sweep
def test_a_window_that_only_the_converted_program_has_is_found_by_a_second_run(tmp_path):
    original, converted = (
        (programs.HERE / side / "restarts.py").read_text() for side in ("legacy", "converted")
    )
    window = "Momentum(tf.where((done > 700) & (done < 720), 9.0, rate)"
    result = verify_live(tmp_path, original, converted.replace("Momentum(rate", window))
    assert "moved to 701" in result.differences[0].where


_UNFED = """import tensorflow as tf
table = tf.get_variable("table", initializer=[[0.1, 0.9], [0.8, 0.2]])
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(tf.nn.softmax(table)))
"""
_UNFED_CONVERTED = """import tensorflow as tf
from keras_support import multi_worker_strategy
from keras_support.v1 import FedModel
from keras_support.v1 import compiled_step
from keras_support import get_weight
with multi_worker_strategy().scope():
    model = FedModel()
with model.tracing():
    shares = tf.nn.softmax(get_weight("table", initializer=[[0.1, 0.9], [0.8, 0.2]]), {axis})
print(compiled_step(lambda: shares)())
"""


@pytest.mark.sweep
@pytest.mark.parametrize(("axis", "verdict"), [(1, Verdict.PARITY), (0, Verdict.DIFFERENT)])
def test_inference_with_no_feed_is_compared(tmp_path, axis, verdict):
    result = verify_live(tmp_path, _UNFED, _UNFED_CONVERTED.format(axis=axis))
    assert (result.verdict, result.failure) == (verdict, None), as_text(result)


_PICTURES = """import numpy as np
import tensorflow as tf
rows = np.random.RandomState(0).randn(16, 4, 4, 2).astype("float32")
batches = tf.data.Dataset.from_tensor_slices(rows).batch(4)
pictures = tf.data.make_one_shot_iterator(batches).get_next()
loss = tf.reduce_mean(tf.nn.conv2d(pictures, tf.get_variable("w", [2, 2, 2, 3]), 1, "SAME") ** 2)
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run([update, loss])
"""


@pytest.mark.sweep
def test_a_step_that_is_taken_again_reads_no_further_batch(tmp_path):
    result = verify_live(tmp_path, _PICTURES, converting.converted(_PICTURES).text)
    assert (result.verdict, result.failure) == (Verdict.PARITY, None), as_text(result)
    assert result.compared["training steps"] == 4


_AGENTS = """import tensorflow as tf
class Agent:
    def __init__(self, target):
        self.w = tf.Variable(0.0)
        self.train_op = tf.train.GradientDescentOptimizer(0.1).minimize((self.w - target) ** 2)
        self.saver = tf.train.Saver()
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())
    def learn(self):
        self.sess.run(self.train_op)
first, second = Agent(1.0), Agent(2.0)
for agent in (first, second, first, second):
    agent.learn()
"""


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("target", "verdict"), [("2.0", Verdict.PARITY), ("3.0", Verdict.DIFFERENT)]
)
def test_sessions_that_share_a_graph_and_take_turns(tmp_path, target, verdict):
    result = verify_live(
        tmp_path, _AGENTS, converting.converted(_AGENTS).text.replace("2.0", target)
    )
    assert (result.verdict, result.failure) == (verdict, None), as_text(result)
