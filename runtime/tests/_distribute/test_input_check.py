"""Two real workers stop if they read different data, and only then. Shards are read to the end."""

import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, assert_close, results

pytestmark = pytest.mark.tensorflow
EACH_ROW_ONCE = [8, [0.25] * 32]  # The steps, and each row's share of its batch.


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(Path(__file__).parents[1] / "programs/inputs.py", folder)
    add_support(folder)
    chief, worker = results(folder, ["inputs.py"], workers=2, timeout=150)
    assert chief == worker
    return chief


@pytest.mark.parametrize(
    ("scene", "named"),
    [
        ("another order", "step 1 of this run: they differ in batch[0], batch[1]."),
        ("another order, augmented", "differ in batch[1]"),
        ("another order, through Python", "differ in the arrays or the seeds"),
        ("another order, in whole batches", "differ in batch[0], batch[1]."),
        ("other ids from a map", "differ in batch[1]."),
        ("another length", "differ in the number of batches."),
        ("parting later", "differ in batch[0], batch[1]."),
        ("fed apart later", "step 16 of this run: they differ in the input 'rows'."),
        ("read in another order", "step 1 of this run"),
    ],
)
def test_different_data_stops_all_workers(seen, scene, named):
    assert named in seen[scene] and "Likely cause: They hash strings differently" in seen[scene]


@pytest.mark.parametrize(
    "scene",
    [
        *("augmented", "augmented and padded", "augmented in Python", "augmented in a generator"),
        *("rounded otherwise", "copies of the files", "after one worker drew"),
        *("shards of a generator", "a generator that takes no shard", "copies that take no shard"),
    ],
)
def test_each_row_is_trained_on_once_with_no_false_alarm(seen, scene):
    assert_close(seen[scene], EACH_ROW_ONCE)


def test_a_session_step_may_be_fed_a_duration_and_read_noise(seen):
    assert seen["fed alike"] == seen["read with noise"] == "trained"


def test_the_longest_shard_is_trained_to_its_end(seen):
    shorter, longer = [1 / 8] * 4 + [1 / 6] * 2, [1 / 8] * 4 + [1 / 6] * 4 + [1 / 4] * 16
    assert_close(seen["uneven shards"], [7, shorter + longer + [1 / 2] * 2])
    assert_close(seen["an empty shard"], EACH_ROW_ONCE)
    assert_close(seen["no shard has rows"], [0, [0.0] * 32])
