"""Each replica takes its share of the work, and is sent no more than that."""

import sys

import pytest

from tests.harness.gpus import gpu_results, mock_python
from tests.harness.processes import ROOT, results

pytestmark = pytest.mark.tensorflow
sweep, gpu = pytest.mark.sweep, pytest.mark.gpu

# Those with steps that are not divided, and what they log.
WHOLE = {"custom_gradient_of_a_weight_in_a_loop": "does not work by row", "uneven_towers": None}
QUICK = ["custom_gradient_in_a_loop", "sampled", "tables_of_many_widths", "towers", "sparse_feeds"]


def run(folder, args, workers, replicas, on_gpus):
    if on_gpus:
        return gpu_results(folder, args, replicas, workers=workers)
    return results(folder, args, workers=workers, replicas=replicas)


@pytest.mark.parametrize(
    ("workers", "replicas", "on_gpus", "chosen"),
    [
        (1, 2, False, QUICK),
        pytest.param(2, 1, False, [], marks=sweep),
        pytest.param(1, 4, True, [], marks=[sweep, gpu]),
        pytest.param(2, 2, True, QUICK, marks=[sweep, gpu]),
    ],
)
def test_each_replica_multiplies_only_its_rows(folder, workers, replicas, on_gpus, chosen):
    for found in run(folder, ["shared_work.py", *chosen], workers, replicas, on_gpus):
        assert found.keys() >= set(QUICK)
        assert found["sampled"]["collectives"] == 2 or workers > 1  # There the labels travel.
        for name, result in found.items():
            assert result["wrong"] == [], name
            assert [WHOLE[name] in x for x in result["warnings"]] == [True] * bool(WHOLE.get(name))
            assert name in WHOLE or 0 < result["rows"] <= 1.25 / (workers * replicas), name


@pytest.mark.parametrize(
    ("workers", "replicas", "on_gpus"),
    [
        (1, 2, False),
        pytest.param(2, 1, False, marks=sweep),
        pytest.param(2, 2, True, marks=[sweep, gpu]),
    ],
)
def test_predictions_are_shared_and_keep_their_order(folder, workers, replicas, on_gpus):
    chief, *others = run(folder, ["predicting.py"], workers, replicas, on_gpus)
    for found in (chief, *others):
        assert [name for name, result in found.items() if not result["same"]] == []
        assert found["all"]["batches"] == [24 // (workers * replicas)] * replicas
        assert found["generator"]["batches"] == []
    assert chief["chief offers"]["batches"] == [24 // replicas] * replicas


@gpu
@sweep
def test_gpus_are_sent_their_own_rows_and_send_nothing_back(folder):
    (found,) = gpu_results(folder, ["copies.py"], 4, mock_only=True)
    for name, (copies_back, batches_sent) in found["copies"].items():
        assert copies_back < 0.5, name  # A call of 50 steps makes a few.
        assert 0.9 < batches_sent < 1.1, name
    assert found["lookup and loops"][0] < 0.5
    assert found["last steps"] == [21, 20]
    assert found["nan"] == "The loss is NaN at step 7."


@gpu
@sweep
def test_one_of_four_replicas_has_at_most_035_of_the_work(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    from replica_shares import counts

    names = ["sparse", "sampled", "session_rnn"]
    alone, shared = (counts(mock_python(), names, replicas) for replicas in (1, 4))
    for name in names:
        for kind in ("products", "all", "sent"):
            assert 0 < shared[name][kind] <= 0.35 * alone[name][kind], (name, kind)
