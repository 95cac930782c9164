"""Programs with queues and slim's datasets print what TensorFlow 1.15 printed.

Their `expected.json` is what `run_programs.py FOLDER SCRATCH NAME...` prints under it.
"""

import json
from pathlib import Path

import pytest

from tests.harness.converting import converted
from tests.harness.processes import ROOT, add_support, assert_close, results

LEGACY = ROOT / "tests/legacy/queues"
EXPECTED = json.loads((LEGACY / "expected.json").read_text())
FED = """\
import tensorflow as tf

queue = tf.FIFOQueue(3, tf.float32, name="rows")
loss = queue.dequeue() * tf.Variable(1.0)
with tf.Session() as sess:
    sess.run(loss)
"""


@pytest.mark.tensorflow
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.sweep)])
def test_every_worker_prints_the_numbers_of_tf1(tmp_path, workers):
    for name in EXPECTED:
        conversion = converted((LEGACY / f"{name}.py").read_text())
        assert not conversion.errors
        (tmp_path / f"{name}.py").write_text(conversion.text)
    add_support(tmp_path)
    command = [Path(__file__).with_name("run_programs.py"), tmp_path, tmp_path / "out", *EXPECTED]
    for printed in results(tmp_path, command, workers=workers, timeout=300):
        assert not [printed[name] for name in EXPECTED if isinstance(printed[name], str)]
        assert_close({name: printed[name] for name in EXPECTED}, EXPECTED)


def test_only_a_program_that_tells_workers_apart_may_have_sharded_its_queue():
    assert "FIFOQueue(3, tf.float32)" in converted(FED).text
    assert "may_be_sharded=True" in converted(f"from settings import task_index\n{FED}").text


def test_a_timeout_may_have_ended_a_wait_for_a_queue():
    timed = FED.replace("Session()", "Session(config=tf.ConfigProto(operation_timeout_in_ms=9))")
    assert [each.code for each in converted(timed).errors] == ["TFM805"]


def test_a_provider_that_no_session_reads_is_work():
    source = """\
import tensorflow as tf

def input_fn(dataset):
    return tf.contrib.slim.dataset_data_provider.DatasetDataProvider(dataset).get(["image"])
"""
    assert "no converted session" in converted(source).errors[0].message
