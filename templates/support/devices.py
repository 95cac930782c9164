"""Lists this machine's devices without starting the runtime, which must wait for the strategy."""

import tensorflow as tf


def list_local_devices() -> list[tf.config.LogicalDevice]:
    return [
        tf.config.LogicalDevice(each.name.replace("physical_device", "device"), each.device_type)
        for each in tf.config.list_physical_devices()
    ]
