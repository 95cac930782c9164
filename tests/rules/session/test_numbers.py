"""Converted Session programs print what TensorFlow 1.15 printed, alone and on two workers.

`expected.json` is what `run_programs.py legacy SCRATCH NAME...` prints under TensorFlow 1.15.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, assert_close, results

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())
CLUSTERS = {"alone": (1, 1), "two workers": (2, 1), "two local replicas": (1, 2)}
# Two workers take long over each program, so only the sweep gives them all.
QUICK = ["graph_network", "language_model", "iterators", "steering", "queue_runners"]
# Each has a step with sparse inputs, a loop, no batch, or fewer rows than replicas.
UNDIVIDED = {
    "assigned",
    "ordered_updates",
    "graph_network",
    "iterators",
    "language_model",
    "own_hooks",
    "shares",
    "taking_turns",
}

pytestmark = pytest.mark.tensorflow


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    sources = {path.name: path.read_text() for path in HERE.glob("legacy/*.py")}
    # Keras's session converts only in a project that has no other.
    alone = {"keras_backend.py": sources.pop("keras_backend.py")}
    for conversion in map(converted, (sources, alone)):
        assert not conversion.errors
        for name, text in conversion.files.items():
            (folder / name).write_text(text)
    shutil.copy(HERE / "shares.py", folder)
    add_support(folder)
    return folder


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("alone", EXPECTED), id="alone"),
        pytest.param(("two workers", QUICK), id="two workers, a few"),
        *(pytest.param((x, EXPECTED), id=x, marks=pytest.mark.sweep) for x in list(CLUSTERS)[1:]),
    ],
)
def run(request, programs, tmp_path_factory):
    """The kind of cluster, the folder of its files, and what each worker's programs printed."""
    (cluster, names), scratch = request.param, tmp_path_factory.mktemp("scratch")
    workers, replicas = CLUSTERS[cluster]
    command = [HERE / "run_programs.py", programs, scratch, *names, "shares"]
    printed = results(programs, command, workers=workers, replicas=replicas, timeout=550)
    return cluster, scratch, printed


def test_every_worker_prints_the_numbers_of_tf1(run):
    for printed in run[2]:
        names = sorted(printed.keys() & EXPECTED.keys())
        assert set(names) >= set(QUICK)
        assert not {name: printed[name] for name in names if isinstance(printed[name], str)}
        assert_close({x: printed[x] for x in names}, {x: EXPECTED[x] for x in names})


def test_each_replica_multiplies_only_its_share(run):
    cluster, _, printed = run
    shares = {
        "alone": [[1, 7, 7]],
        "two workers": [[1, 3, 3], [1, 4, 4]],  # One row cannot be divided.
        "two local replicas": [[1, 1, 3, 3, 4, 4]],
    }
    assert [sorted(each["shares"]["rows"]) for each in printed] == shares[cluster]


def test_the_programs_divide_their_training_steps(run):
    cluster, _, printed = run
    for each in printed:
        assert set(each["undivided"]) <= UNDIVIDED
        assert ("graph_network" in each["undivided"]) == (cluster != "alone")


def test_workers_see_the_same_values_under_dropout(run):
    values = [each["shares"]["values"] for each in run[2]]
    assert all(each == values[0] for each in values)
    masks = [[[unit == 0 for unit in row] for row in hidden] for hidden, _ in values[0]]
    assert len(masks[0]) == 7
    assert masks[0] != masks[1] and masks[0][:3] != masks[0][3:6]


def test_workers_that_feed_different_batches_stop(run):
    cluster, _, printed = run
    for each in printed:
        refused = "read different data" in (each["shares"]["refusal"] or "")
        assert refused == (cluster == "two workers")


def test_exports_load_without_a_strategy(run):
    import tensorflow as tf

    simple = tf.saved_model.load(run[1] / "steering/export")
    served = simple.signatures["serving_default"](x=tf.constant([[1, 2]]))["y"]
    assert_close(served.numpy().tolist(), EXPECTED["steering"][2])
    built = tf.saved_model.load(run[1] / "queue_runners/export")
    served = built.signatures["score"](x=tf.eye(2))["s"]
    assert_close(served.numpy().tolist(), EXPECTED["queue_runners"][1][0][:2])
