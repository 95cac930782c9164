"""Programs that start their own servers."""

import json
import subprocess
import sys

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, free_addresses

PROGRAM = """\
import sys

import tensorflow as tf

job, index, ps, *workers = sys.argv[1:]
cluster = tf.train.ClusterSpec({"ps": [ps], "worker": workers})
config = tf.ConfigProto(allow_soft_placement=True)
server = tf.train.Server(cluster, job_name=job, task_index=int(index), config=config)
if job == "ps":
    server.join()
else:
    with tf.device(tf.train.replica_device_setter(cluster=cluster)):
        x = tf.placeholder(tf.float32, [None, 1])
        w = tf.Variable(tf.random_normal([1, 1]))
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(tf.nn.l2_loss(tf.matmul(x, w)))
    with tf.train.MonitoredTrainingSession(server.target, index == "0") as sess:
        before = sess.run(w).item()
        sess.run(train_op, {x: [[1.0], [2.0]]})
        print([before, sess.run(w).item()])
"""


def test_the_cluster_is_named_before_the_strategy_is_made():
    result = converted(PROGRAM)
    assert result.text.index("= ClusterMember(") < result.text.index("= multi_worker_strategy(")
    assert "tf.device" not in result.text and "ConfigProto" not in result.text
    assert "TFM512" in result.codes and not result.errors


def test_a_server_that_comes_after_the_model_is_manual_work():
    line = next(x for x in PROGRAM.splitlines(keepends=True) if x.startswith("server ="))
    late = PROGRAM.replace(line, "").replace('"ps":\n', f'"ps":\n    {line}')
    late = late.replace("else:\n", f"else:\n    {line}")
    assert {finding.code for finding in converted(late).errors} == {"TFM510"}
    assert not converted(late.replace("sys.argv[1:]", 'parse("TF_CONFIG")')).errors


def test_a_lone_none_is_an_argument():
    assert "tf.device(None)" in converted("import tensorflow as tf\ntf.device(None)\n").text


@pytest.mark.tensorflow
def test_tasks_that_are_started_as_before_train_one_model(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    (tmp_path / "train.py").write_text(converted(PROGRAM).text)
    add_support(tmp_path)
    addresses = free_addresses(3)
    commands = [
        [sys.executable, "train.py", *task, *addresses]
        for task in (("ps", "0"), ("worker", "0"), ("worker", "1"))
    ]
    processes = [subprocess.Popen(x, cwd=tmp_path, stdout=subprocess.PIPE) for x in commands]
    try:
        _, first, second = [each.communicate(timeout=200)[0] for each in processes]
    finally:
        for each in processes:
            each.kill()
    assert [each.returncode for each in processes] == [0, 0, 0]
    before, after = json.loads(first)
    assert first == second and after == pytest.approx(before / 2)
