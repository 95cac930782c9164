"""The support package on real workers and on logical replicas."""

import signal

import pytest

from tests.harness.processes import assert_close, launch, results

pytestmark = pytest.mark.tensorflow


@pytest.fixture(scope="module")
def alone(folder):
    (result,) = results(folder, ["mixed.py", "alone"])
    del result["seeds"]
    return result


@pytest.mark.parametrize(
    ("workers", "replicas"),
    [
        (2, 2),
        pytest.param(1, 2, marks=pytest.mark.sweep),
        pytest.param(3, 1, marks=pytest.mark.sweep),
    ],
)
def test_any_number_of_replicas_computes_what_one_does(folder, alone, workers, replicas):
    printed = results(
        folder, ["mixed.py", f"m{workers}x{replicas}"], workers=workers, replicas=replicas
    )
    seeds = [result.pop("seeds") for result in printed]
    assert seeds == seeds[:1] * workers
    for result in printed:
        assert_close(result, alone)


@pytest.mark.sweep
def test_small_sums_are_gathered_and_large_ones_reduced(folder):
    for result in results(folder, ["sums.py"], workers=2, replicas=2):
        assert result == {
            "small": ["CollectiveGatherV2", True],
            "integers": ["CollectiveGatherV2", True],
            "large": ["CollectiveReduceV2", True],
        }


@pytest.mark.sweep
def test_a_gradient_through_the_global_batch_can_be_differentiated(folder, alone):
    (expected,) = results(folder, ["mixed.py", "penalty1", "penalty"])
    assert expected["scores"] != alone["scores"]
    for result in results(folder, ["mixed.py", "penalty2", "penalty"], workers=2):
        assert_close(result["variables"], expected["variables"])


@pytest.mark.parametrize(
    ("workers", "replicas"), [(2, 1), pytest.param(2, 2, marks=pytest.mark.sweep)]
)
def test_workers_share_input_and_evaluation_in_few_collectives(folder, workers, replicas):
    (alone,) = results(folder, ["scaling.py"])
    assert alone.pop("seen")["evaluated"] == [9, 9, 5]
    for result in results(folder, ["scaling.py"], workers=workers, replicas=replicas):
        seen = result.pop("seen")
        assert_close(result, alone)
        assert result["scores"][-1] is True
        assert seen["evaluated"][:2] == [5, 9]
        # Widths, batch norm there and back, dense gradients with the loss, and sparse ones.
        assert seen["collectives"] == 5 * replicas


def test_each_replicas_own_statistics_and_loss_travel_with_the_gradients(folder):
    (result,) = results(folder, ["mirrored.py"], replicas=2)
    assert_close(result, {"moving": [8.5, 13.0], "loss": 127.5, "collectives": 2})


def test_workers_stop_together_and_a_different_order_of_variables_is_named(folder):
    chief, worker = results(folder, ["faults.py", "faults"], roles=["chief", "worker"])
    assert chief == worker
    assert chief["steps of ten rows in fours, twice"] == 6
    assert chief["steps until one worker stopped"] == 3
    assert chief["steps of uneven shards"] == 5
    assert "worker 0 creates b with shape (); worker 1 creates a" in chief["error"]


@pytest.mark.sweep
def test_joining_a_cluster_does_not_change_what_sigterm_does(folder):
    assert results(folder, ["terminated.py"], workers=2) == [[signal.SIGTERM], -signal.SIGTERM]


@pytest.mark.sweep
def test_a_parameter_server_says_that_it_is_not_needed(folder):
    (status, output), (worker_status, _) = launch(
        folder, ["mixed.py", "ps"], roles=["ps", "worker"]
    )
    assert (status, worker_status) == (0, 0)
    assert "no longer needs parameter servers" in output


@pytest.mark.parametrize(
    ("hosts", "variable", "threads"),
    [("aaab", None, [4]), ("abcd", None, []), ("aaab", "6", [])],
)
def test_workers_on_one_host_divide_its_cores(hosts, variable, threads, monkeypatch):
    from keras_support._core import cluster, task

    chosen, threading = [], cluster.tf.config.threading
    monkeypatch.setattr(threading, "set_intra_op_parallelism_threads", chosen.append)
    monkeypatch.setattr(cluster.os, "cpu_count", lambda: 12)
    monkeypatch.setattr(cluster.os, "sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS", raising=False)
    if variable:
        monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", variable)
    addresses = [f"{host}:{2222 + port}" for port, host in enumerate(hosts)]
    cluster._share_cores(task.Task("worker", 1, {"worker": addresses}))
    assert chosen == threads


def test_a_layer_takes_the_dtype_of_its_input_on_replicas_too(folder):
    assert results(folder, ["float64.py"], replicas=2) == [["float64", "float32"]]
