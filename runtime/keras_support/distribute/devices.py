"""Lists and sets up devices without starting the runtime, which must wait for the strategy."""

import os

import tensorflow as tf


def list_local_devices(session_config: object = None) -> list[tf.config.LogicalDevice]:
    """This machine's devices, found without starting TensorFlow's runtime."""
    return [
        tf.config.LogicalDevice(each.name.replace("physical_device", "device"), each.device_type)
        for each in tf.config.list_physical_devices()
    ]


def grow_gpu_memory() -> None:
    """Take a GPU's memory as it is needed, and not all at once. Call this before the strategy."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
