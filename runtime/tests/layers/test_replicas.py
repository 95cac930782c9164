"""Layers compute on two replicas what they do on one."""

import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, assert_close, results

pytestmark = pytest.mark.tensorflow


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("normalized")
    add_support(folder)
    shutil.copy(Path(__file__).parents[1] / "programs/normalized.py", folder)
    return [results(folder, ["normalized.py"], replicas=count)[0] for count in (1, 2)]


def test_weights_and_moving_statistics_are_those_of_one_device(runs):
    one, two = runs
    assert_close(two["copies"], {name: copy * 2 for name, copy in one["copies"].items()})
    assert one["copies"]["net/batch_normalization/moving_variance"] != [[1.0]]


def test_replicas_drop_different_units_even_with_a_seed(runs):
    masks = runs[1]["masks"]
    assert len(masks) == 6 and masks[:3] != masks[3:]


def test_a_bare_variable_is_listed_and_trained(runs):
    assert "bare:0" in runs[0]["trainable"]
    assert runs[0]["copies"]["bare"] != [[1.0, 2.0]]
