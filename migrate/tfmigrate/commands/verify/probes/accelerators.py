"""Sets up TensorFlow's devices so that the converted program's numbers can be compared."""

from __future__ import annotations

from typing import Any

from .job import Job
from .patching import Function, wrap
from .randomness import SEED
from .recording import Entry


def configure(tf: Any, job: Job) -> Entry:
    """Call this before any op runs. Returns what the report says about the runtime."""
    facts = {"tensorflow": tf.__version__, "device": "CPU"}
    if not job.gpu:
        return facts
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.experimental.enable_op_determinism()
    tf.random.set_seed(SEED)  # Determinism forbids random ops that have no seed.
    if job.workers > 1:
        _prefer_nccl(tf)
    devices = tf.config.list_physical_devices("GPU")
    details = [tf.config.experimental.get_device_details(device) for device in devices]
    build = tf.sysconfig.get_build_info()
    return {
        **facts,
        "device": ", ".join(each.get("device_name", "GPU") for each in details) or "CPU",
        "gpus": len(devices),
        "cuda": build.get("cuda_version"),
        "cudnn": build.get("cudnn_version"),
        "tf32": tf.config.experimental.tensor_float_32_execution_enabled(),
    }


def _prefer_nccl(tf: Any) -> None:
    """TensorFlow still uses its ring for what NCCL cannot carry, such as tensors on the CPU."""
    experimental = tf.distribute.experimental
    nccl = experimental.CommunicationOptions(
        implementation=experimental.CommunicationImplementation.NCCL
    )

    @wrap(tf.distribute.MultiWorkerMirroredStrategy, "__init__")
    def _(
        original: Function,
        strategy: Any,
        cluster_resolver: Any = None,
        communication_options: Any = None,
    ) -> None:
        original(strategy, cluster_resolver, communication_options or nccl)
