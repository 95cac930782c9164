"""Runs a program on GPUs: mock ones, or with TFMIGRATE_REAL_GPUS=1 those of this machine."""

import functools
import os
import subprocess
import sys

import pytest

from tests.harness import processes
from tests.mock_gpu import environment

REAL = bool(os.environ.get("TFMIGRATE_REAL_GPUS"))


@functools.cache
def mock_python():
    """The Python that sees MOCK_GPUS devices. Skips the test where there can be none."""
    if reason := environment.obstacle():
        pytest.skip(reason)
    return str(environment.python())


@functools.cache
def _real_gpus():
    count = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
    found = int(subprocess.check_output([sys.executable, "-c", count]).split()[-1])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else [str(index) for index in range(found)])[:found]


def on_gpus(gpus, workers=1, ring_order="", mock_only=False):
    """The options with which `launch` and `results` give each worker `gpus` GPUs.

    `ring_order`, such as "1,0", ranks a worker's GPUs. Real ones take the order of their links.
    """
    if mock_only or not REAL:
        variables = {"MOCK_GPUS": str(gpus), "RING_ORDER": ring_order}
        return {"workers": workers, "python": mock_python(), "variables": [variables] * workers}
    if len(_real_gpus()) < gpus * workers:
        pytest.skip(f"needs {gpus * workers} GPUs")
    own = [_real_gpus()[index * gpus :][:gpus] for index in range(workers)]
    return {"workers": workers, "variables": [{"CUDA_VISIBLE_DEVICES": ",".join(x)} for x in own]}


def gpu_results(folder, args, gpus, **options):
    """What each worker printed after "RESULT ", with the options of `on_gpus`."""
    return processes.results(folder, args, **on_gpus(gpus, **options))
