"""The mock refuses what a GPU refuses, and says why when it cannot be built."""

import pytest

from tests.harness import gpus
from tests.mock_gpu import environment

PROGRAM = """
import ctypes, json
import mock_gpu
import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
ranks = tf.function(lambda: strategy.run(lambda: tf.distribute.get_replica_context().all_gather(
    tf.cast([tf.distribute.get_replica_context().replica_id_in_sync_group], tf.float32), 0)))()
with tf.device("CPU"):
    sent = tf.ones([1000])
copied = ctypes.CDLL(mock_gpu.LIBRARY).mock_bytes
before = copied(1)
with tf.device("GPU:1"):
    placed = tf.identity(sent).device[-5:]
    tf.config.set_soft_device_placement(False)
    size = copied(1) - before
    try:
        refused = not tf.function(lambda x: tf.raw_ops.Cholesky(input=x))(tf.ones([1, 1], tf.half))
    except tf.errors.InvalidArgumentError:
        refused = True
print("RESULT", json.dumps([ranks.values[0].numpy().tolist(), placed, size, refused]))
"""


@pytest.mark.gpu
@pytest.mark.sweep
@pytest.mark.tensorflow
def test_it_ranks_copies_and_refuses_as_gpus_do(tmp_path):
    (tmp_path / "probe.py").write_text(PROGRAM)
    (found,) = gpus.gpu_results(tmp_path, ["probe.py"], 2, ring_order="1,0", mock_only=True)
    assert found == [[1, 0], "GPU:1", 4000, True]


@pytest.mark.parametrize(
    ("system", "compiler", "reason"), [("Darwin", "g++", "only for Linux"), ("Linux", None, "g++")]
)
def test_a_machine_that_cannot_build_it_skips(monkeypatch, system, compiler, reason):
    monkeypatch.delenv(environment.READY, raising=False)
    monkeypatch.setattr(environment.platform, "system", lambda: system)
    monkeypatch.setattr(environment.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(environment.shutil, "which", lambda _: compiler)
    with pytest.raises(pytest.skip.Exception) as skipped:
        gpus.mock_python.__wrapped__()
    assert reason in str(skipped.value)
