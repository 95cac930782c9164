"""Queues in one process. tests/rules/session has programs whose numbers are TF1's."""

import shutil
import threading
from pathlib import Path

import pytest

from tests.harness.processes import add_support, launch

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def model():
    from keras_support.v1 import FedModel

    return FedModel()


def test_a_full_queue_holds_its_feeder_until_that_is_cancelled(model):
    import tensorflow as tf

    from keras_support.v1 import FIFOQueue

    with model.tracing():
        queue = FIFOQueue(2, tf.int32, [])
        put, take = queue.enqueue_many([[1, 2, 3, 4]]), queue.dequeue()
        cancel = queue.close(cancel_pending_enqueues=True)
    endings = []

    def feed():
        with pytest.raises(tf.errors.CancelledError) as caught:
            model.take_step(put, None)
        endings.append(caught)

    thread = threading.Thread(target=feed, daemon=True)
    thread.start()
    assert model.take_step(take, None) == 1
    model.take_step(cancel, None)
    thread.join(20)
    assert endings and [model.take_step(take, None) for _ in range(2)] == [2, 3]
    with pytest.raises(tf.errors.OutOfRangeError):
        model.take_step(take, None)


def test_a_step_may_take_what_it_puts_and_be_fed_a_part_of_it(model):
    import tensorflow as tf

    from keras_support.v1 import FIFOQueue, model_input

    with model.tracing():
        given, queue = model_input(tf.int32), FIFOQueue(1, [tf.int32] * 2, [[], []])
        put, (first, second) = queue.enqueue([given, 2 * given]), queue.dequeue()
    assert model.take_step([put, first, second], {given: 3}) == [None, 3, 6]
    assert model.take_step([put, first, second], {given: 4, first: 9}) == [None, 9, 8]
    with pytest.raises(tf.errors.InvalidArgumentError, match="has shape"):
        model.take_step(put, {given: [1, 2]})


def test_batches_end_when_their_feeder_asks_to_stop(model):
    import tensorflow as tf

    from keras_support.v1 import Coordinator, FIFOQueue, batched

    with model.tracing():
        queue = FIFOQueue(5, tf.int32, [])
        put, batch = queue.enqueue_many([[1, 2, 3]]), batched([queue.dequeue()], 2)

    def feed():
        model.take_step(put, None)
        Coordinator().request_stop()

    threading.Thread(target=feed, daemon=True).start()
    assert model.take_step(batch, None).tolist() == [1, 2]
    with pytest.raises(tf.errors.OutOfRangeError):
        model.take_step(batch, None)


def test_a_queue_in_a_branch_is_refused(model):
    import tensorflow as tf

    from keras_support.v1 import FIFOQueue, model_input

    with model.tracing(), pytest.raises(ValueError, match="inside a branch"):
        tf.cond(model_input(tf.bool, []), FIFOQueue(1, tf.int32).dequeue, lambda: 0)


def test_files_from_a_queue_give_sparse_and_padded_batches(model, tmp_path):
    import tensorflow as tf

    from keras_support.v1 import FIFOQueue, batched, line_reader

    (tmp_path / "a").write_text("x y\nz\n")
    (tmp_path / "b").write_text("u v w\n")
    with model.tracing():
        files = FIFOQueue(2, tf.string)
        updates = [files.enqueue_many([[str(tmp_path / name) for name in "ab"]]), files.close()]
        words = tf.strings.split(line_reader().read(files)[1])
        example = {"dense": words, "sparse": tf.sparse.from_dense(words)}
        batch = batched(example, 2, dynamic_pad=True, allow_smaller_final_batch=True)
    model.take_step(updates, None)
    first, last = (model.take_step(batch, None) for _ in range(2))
    assert first["dense"].tolist() == [[b"x", b"y"], [b"z", b""]]
    assert first["sparse"].indices.tolist() == [[0, 0], [0, 1], [1, 0]]
    assert last["sparse"].values.tolist() == [b"u", b"v", b"w"]


@pytest.mark.sweep
def test_workers_end_together_or_name_the_cause_and_no_feeder_outlives_them(tmp_path):
    add_support(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "programs/feeding.py", tmp_path)
    for status, output in launch(tmp_path, ["feeding.py"], workers=2, timeout=150):
        assert status == 0, output
        assert "one thread: The workers read different data by training step 1" in output
        assert "shards: The workers read different data by training step 1" in output
        assert "shorter: A queue has ended on worker 0" in output
        assert "asked to stop: 3" in output
        assert "the last feeder was cancelled" in output
