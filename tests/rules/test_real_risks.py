"""A construct is work where it may change a result, and is clear where it cannot."""

import pytest

from tests.harness.converting import converted
from tests.rules.api.training.test_rules import IMPORT, in_model

TRAIN = "train_op = tf.train.AdamOptimizer().minimize(loss)"


def errors(result):
    return [finding.code for finding in result.errors]


@pytest.mark.parametrize(
    ("partitioner", "clip", "expected"),
    [
        ("fixed_size_partitioner(4)", "clip_by_norm(loss, 1.0)", ["TFM207"]),
        ("min_max_variable_partitioner(params['n'])", "clip_by_norm(loss, 1.0)", ["TFM207"]),
        ("fixed_size_partitioner(4)", "clip_by_global_norm([loss], 1.0)", []),
        ("fixed_size_partitioner(1)", "clip_by_norm(loss, 1.0)", []),
        ("min_max_variable_partitioner(params.num_ps_replicas)", "clip_by_norm(loss, 1.0)", []),
    ],
)
def test_the_norm_of_a_shard(partitioner, clip, expected):
    code = f"tf.get_variable('t', [8], partitioner=tf.{partitioner})\nx = tf.{clip}\n{TRAIN}"
    assert errors(in_model(code)) == expected


@pytest.mark.parametrize(
    ("counts", "is_work"),
    [("4, 1", True), ("n * 2, n", True), ("n, 1", True), ("3, 4", False), ("n, n", False)],
)
def test_gradients_that_one_replica_accumulated(counts, is_work):
    code = f"n = params['n']\nx = tf.train.SyncReplicasOptimizer(inner, {counts})\n{TRAIN}"
    assert bool(in_model(code).errors) == is_work


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("{}", ["TFM123"]),
        ("try:\n    {}\nexcept ImportError:\n    pass", ["TFM123"]),
        ("try:\n    {}\nexcept Exception:\n    raise ValueError()", ["TFM123"]),
        ("try:\n    {}\nexcept tf.errors.NotFoundError:\n    ops = None", []),
    ],
)
def test_a_library_of_ops(code, expected):
    result = converted(IMPORT + code.format("ops = tf.load_op_library('a.so')") + "\n")
    assert errors(result) == expected and "TFM123" in result.codes


ESTIMATORS = f"""{IMPORT}import os

def model_fn(features, labels, mode, params):
    loss = tf.square(tf.get_variable("w", []) - params["goal"])
    {TRAIN}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

def data():
    return tf.data.Dataset.range(4).batch(2)

first = tf.estimator.Estimator(model_fn, params=dict(goal=1))
"""


@pytest.mark.parametrize(("goal", "is_work"), [(1, False), (2, True)])
def test_a_hook_that_evaluates_another_estimator(goal, is_work):
    result = converted(
        f"{ESTIMATORS}second = tf.estimator.Estimator(model_fn, params=dict(goal={goal}))\n"
        "hook = tf.estimator.experimental.InMemoryEvaluatorHook(second, data)\n"
        "first.train(data, hooks=[hook])\n"
    )
    assert bool(result.errors) == is_work


def test_a_cluster_that_only_the_second_estimator_saw():
    result = converted(
        f"{ESTIMATORS}os.environ['TF_CONFIG'] = config()\n"
        "second = tf.estimator.Estimator(model_fn, params=dict(goal=2))\nsecond.train(data)\n"
    )
    assert errors(result) == ["TFM510"]
