"""Steps that are tried with the counters moved on, and initializations after the first."""

import pytest

from tests.commands.verify import programs
from tests.commands.verify.faults import FAULTS
from tfmigrate.commands.verify.probes.boundaries import boundaries, late_points
from tfmigrate.commands.verify.probes.converted_inputs import Feed
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict
from tfmigrate.commands.verify.verification import Attempt


def test_boundaries_come_before_the_spread_and_nothing_before_now():
    points = late_points(5, 1000, [3, 200], varies=True)
    assert points[:3] == [999, 200, 199]
    assert min(points) > 5 and max(points) == 999 and len(points) >= 7


def test_one_far_point_will_do_for_a_step_that_ignores_its_count():
    assert late_points(1, 4, [], varies=False) == [100_001]


@pytest.mark.tensorflow
def test_the_boundaries_of_a_graph_are_found():
    import tensorflow as tf

    def found(schedule):
        graph = tf.function(schedule, autograph=False).get_concrete_function(
            tf.TensorSpec([], tf.int64)
        )
        return boundaries(graph.inputs[0])

    def floating(step):
        return tf.cast(step, tf.float32)

    assert found(lambda step: step > 150) == {151}
    assert found(lambda step: tf.equal(step + 1, 70)) == {69, 70}
    assert found(lambda step: step // 100 >= 30) == {100, 3000}
    assert found(lambda step: tf.minimum(floating(step) / 400, 1.0)) == {400}
    assert found(lambda step: 1 - floating(step) / 64 < tf.constant([0.5, 0])) == {33, 65}
    assert found(lambda step: tf.floor(floating(step) / (tf.constant(5.0) * 10))) == {50}
    assert found(lambda x: tf.cond(x < 9, lambda: x < 4, lambda: x > 20)) == {4, 9, 21}
    assert found(lambda step: 0.5 ** floating(step)) == set()


@pytest.mark.tensorflow
def test_late_steps_leave_the_program_as_it_was(tmp_path, warm):
    result = programs.follow(tmp_path, "restarts")
    assert result.verdict is Verdict.PARITY, as_text(result)
    assert result.compared["late steps"] > 8
    assert result.compared["printed numbers"] > 12
    assert '"done": 2,' in programs.recording(tmp_path, "restarts").output.read_text()


@pytest.mark.tensorflow
def test_a_boundary_of_the_converted_program_alone_calls_for_another_attempt(tmp_path, warm):
    window = "Momentum(rate", "Momentum(tf.where((done > 700) & (done < 720), 9.0, rate)"
    result = programs.follow(tmp_path, "restarts", [window])
    original = programs.recording(tmp_path, "restarts")
    second = Attempt().after(result, original)
    assert second.late_points == (701,)
    assert second.after(result, original) is None


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "title",
    [
        "arithmetic: the rate leaps after step 150",
        "restarts: a boundary is one step early",
        "restarts: a second initialization repeats the first",
    ],
)
def test_what_the_ordinary_steps_hide_is_caught(tmp_path, warm, title):
    fault = FAULTS[title]
    first = programs.follow(tmp_path, fault.program, fault.edits).differences[0]
    assert fault.named in f"{first.where} {first.detail} {first.cause}"


@pytest.mark.tensorflow
def test_a_step_that_computes_in_place_leaves_its_batch_for_the_next():
    import tensorflow as tf

    feed = Feed(tf.TensorSpec([None], tf.int64))
    feed.batch, batches = tf.range(64, dtype=tf.int64), iter(feed.dataset)
    halved = tf.function(lambda: next(batches)[:32] // 2)
    assert [int(halved()[-1]) for _ in range(3)] == [15, 15, 15]
