"""Sets up TensorFlow's devices so that the converted program's numbers can be compared."""

from __future__ import annotations

from typing import Any

from .job import Job
from .patching import Function, after_import, wrap
from .randomness import SEED
from .recording import Entry, Writer


def configure(tf: Any, job: Job, writer: Writer) -> Entry:
    """Call this before any op runs. Returns what the report says about the runtime."""
    facts = {"tensorflow": tf.__version__, "device": "CPU"}
    # A program may set CUDA_VISIBLE_DEVICES itself, and a plugin's devices do not heed it.
    devices = tf.config.list_physical_devices("GPU")[: job.replicas if job.gpu else 0]
    tf.config.set_visible_devices(devices, "GPU")
    if not job.gpu:
        if job.replicas > 1:
            _divide_cpu(tf, job.replicas)
        return facts
    _keep_float32(tf, writer)
    if job.deterministic:
        tf.config.experimental.enable_op_determinism()
        tf.random.set_seed(SEED)  # Determinism forbids random ops that have no seed.
    details = [tf.config.experimental.get_device_details(device) for device in devices]
    build = tf.sysconfig.get_build_info()
    return {
        **facts,
        "device": ", ".join(each.get("device_name", "GPU") for each in details) or "CPU",
        "gpus": len(devices),
        "cuda": build.get("cuda_version"),
        "cudnn": build.get("cudnn_version"),
        "tf32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "deterministic": job.deterministic,
    }


def _keep_float32(tf: Any, writer: Writer) -> None:
    """On the original's CPU, neither TF32 nor the mixed-precision rewrite has an effect."""
    tf.config.experimental.enable_tensor_float_32_execution(False)

    @wrap(tf.config.optimizer, "set_experimental_options")
    def _(original: Function, options: dict[str, bool]) -> None:
        if options.get("auto_mixed_precision"):
            writer.log("mixed precision")
        original({**options, "auto_mixed_precision": False})


def _divide_cpu(tf: Any, count: int) -> None:
    """A strategy takes every GPU of its worker for a replica, but only the first CPU."""
    cpu = tf.config.list_physical_devices("CPU")[0]
    parts = [tf.config.LogicalDeviceConfiguration()] * count
    tf.config.set_logical_device_configuration(cpu, parts)

    def patch(module: Any) -> None:
        @wrap(module.CollectiveAllReduceExtended, "_initialize_local_devices")
        def _(original: Function, extended: Any, resolver: Any, worker_device: str) -> Any:
            return tuple(f"{worker_device}/device:CPU:{index}" for index in range(count)), "CPU"

    after_import("tensorflow.python.distribute.collective_all_reduce_strategy", patch)
