"""Gives TensorFlow its mock GPUs as soon as it is imported. A .pth file loads this module.

MOCK_GPUS is their number, by default 1. RING_ORDER, such as 1,0, sets their ranks in collectives,
which TensorFlow derives from the links between real ones.
"""

import ctypes
import importlib.abc
import importlib.util
import os
import sys

LIBRARY = os.path.join(os.path.dirname(__file__), "libmock_gpu.so")


def add_devices(tf):
    from tensorflow.python.eager import context
    from tensorflow.python.framework import load_library

    load_library.load_pluggable_device_library(LIBRARY)
    swapped = ctypes.CDLL(LIBRARY).mock_swap_kernels()
    assert swapped > 1000, "This is not TensorFlow's GPU build, or its registry has changed."
    # These two passes would ask for layouts and fused ops that only cuDNN has.
    tf.config.optimizer.set_experimental_options({"layout_optimizer": False, "remapping": False})
    tf.config.experimental.get_device_details = lambda device: {"device_name": "mock GPU"}
    if order := os.environ.get("RING_ORDER"):
        context.context()._config = tf.compat.v1.ConfigProto()
        context.context()._config.gpu_options.experimental.collective_ring_order = order


def hide_cudnn(keras_rnn):
    """Keras would choose it beside any GPU, and its ops cannot run here."""
    keras_rnn._is_gpu_available = lambda: False


class AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, name, change):
        self.name, self.change = name, change

    def find_spec(self, name, path, target=None):
        if name != self.name or self not in sys.meta_path:
            return None
        position = sys.meta_path.index(self)
        sys.meta_path.remove(self)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(position, self)
        execute = spec.loader.exec_module

        def execute_and_change(module):
            execute(module)
            self.change(sys.modules[name])

        spec.loader.exec_module = execute_and_change
        return spec


os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # Its rewrites ask for layouts that a GPU lacks.
sys.meta_path.insert(0, AfterImport("tensorflow", add_devices))
sys.meta_path.insert(0, AfterImport("keras.src.backend.tensorflow.rnn", hide_cudnn))
