"""TF1's libraries train on replicas as on one device."""

import pytest

from tests.harness.processes import results

pytestmark = [pytest.mark.tensorflow, pytest.mark.sweep]


@pytest.mark.parametrize(("workers", "replicas"), [(1, 2), (2, 1)])
def test_replicas_train_as_one_device_and_share_the_rows(folder, workers, replicas):
    for found in results(folder, ["libraries.py"], workers=workers, replicas=replicas):
        assert {name: x["wrong"] + x["warnings"] for name, x in found.items()} == {
            name: [] for name in ("taught", "greedy", "recomputed", "own_gradients", "columns")
        }
        # A decoder that ends by itself must ask all sequences after each step.
        assert [name for name, x in found.items() if x["rows"] != 0.5] == ["greedy"]
