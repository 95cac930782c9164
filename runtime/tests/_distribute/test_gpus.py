"""The support package on GPUs, whose ranks in collectives are not in the order of the replicas."""

import pytest

from tests.harness.gpus import gpu_results, on_gpus
from tests.harness.processes import ROOT, launch

pytestmark = [pytest.mark.tensorflow, pytest.mark.gpu]

QUICK = {
    "sums": [],
    "gathered": [],
    "sparse": [],
    "checks_around_a_collective": [],
    "exported": True,
    "placed": [f"embedding/embeddings{slot}" for slot in ("", "/Adam", "/Adam_1")],
    "pinned_copies": [0, 0, 0],
    "nccl": {
        "by default": "nccl 0",
        "the original's": "ring 60",
        "two workers on the same GPUs": "auto 0",
        "another maker's GPUs": "auto 0",
    },
    "updates": {
        "no kernel": [],
        "differ": [],
        "unchanged": [],
        "left the GPU": ["int32.update", "int32.add", "int32.nd_add"],  # No GPU can hold those.
        "left the host": [],
    },
}


def test_sums_updates_tables_and_exports_on_two_mock_gpus(folder):
    """One test for all, since each process that runs them costs more than they do."""
    arguments = ["on_gpus.py", *QUICK, "stalled"]
    (found,) = gpu_results(folder, arguments, 2, ring_order="1,0", mock_only=True)
    assert "seems to wait for an exchange that another never joins" in found.pop("stalled")
    assert found == QUICK


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("workers", "gpus", "ring_order"), [(1, 1, ""), (1, 3, "1,2,0"), (2, 1, ""), (2, 2, "1,0")]
)
def test_any_number_of_gpus_computes_what_one_does(folder, workers, gpus, ring_order):
    expected = {"sparse": [], "checks_around_a_collective": [], "pinned": [[]] * 3}
    expected |= {"first_values": [1], "exported": True, "placed": QUICK["placed"]}
    several = {"sums": [], "gathered": []}
    expected |= several if workers * gpus > 1 else {"updates": QUICK["updates"]}
    options = {"workers": workers, "ring_order": ring_order}
    assert gpu_results(folder, ["on_gpus.py", *expected], gpus, **options) == [expected] * workers


@pytest.mark.sweep
def test_models_of_many_kinds_are_divided_between_gpus(folder):
    (found,) = gpu_results(folder, ["divided_models.py"], 2, ring_order="1,0")
    assert len(found) > 10 and not {name: x["wrong"] for name, x in found.items() if x["wrong"]}


@pytest.mark.sweep
def test_what_the_old_tensorflow_computed_comes_out_on_a_gpu():
    arguments = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/test_mappings.py"]
    options = on_gpus(1, mock_only=True)  # A real one rounds otherwise.
    ((status, output),) = launch(
        ROOT, [*arguments, "-k", "old_tensorflow_did"], timeout=550, **options
    )
    assert status == 0, output[-6000:]
