import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, results

pytestmark = pytest.mark.tensorflow


@pytest.mark.parametrize(
    "cluster", [{"replicas": 2}, pytest.param({"workers": 2}, marks=pytest.mark.sweep)]
)
def test_all_replicas_skip_the_step_in_which_one_overflows(tmp_path, cluster):
    add_support(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "programs/loss_scaling.py", tmp_path)
    state = {"global_step": [3], "kernel": [-2], "current_loss_scale": [512], "good_steps": [2]}

    for found in results(tmp_path, ["loss_scaling.py"], **cluster):
        assert found == {"global": state, "mirrored": state, "rewrite": 1}
