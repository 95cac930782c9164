"""Converted programs print what record.py recorded from the old TensorFlow."""

import json

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, assert_close, results
from tests.rules.api.training.record import GLOBAL_BATCH, LEGACY

pytestmark = pytest.mark.tensorflow


def check(folder, name, workers=1, replicas=1):
    result = converted((LEGACY / f"{name}.py").read_text())
    assert not result.errors
    (folder / "main.py").write_text(result.text)
    add_support(folder)
    arguments = ["main.py", GLOBAL_BATCH // (workers * replicas)]
    for found in results(folder, arguments, workers=workers, replicas=replicas):
        assert_close(found, json.loads((LEGACY / f"{name}.json").read_text()), 2e-5, 2e-6)


@pytest.mark.parametrize(
    ("workers", "replicas"),
    [
        (2, 1),
        pytest.param(1, 1, marks=pytest.mark.sweep),
        pytest.param(1, 2, marks=pytest.mark.sweep),
        pytest.param(2, 2, marks=pytest.mark.sweep),
    ],
)
def test_losses_updates_and_metrics_are_those_of_one_device(tmp_path, workers, replicas):
    check(tmp_path, "arithmetic", workers, replicas)


def test_hooks_see_the_same_values_and_exports_keep_their_signatures(tmp_path):
    check(tmp_path, "hooks_and_exports")
