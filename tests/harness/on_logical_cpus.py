"""Runs a program with a replica on each of N logical CPUs, as it would have on N GPUs.

python on_logical_cpus.py N SCRIPT ARGS
"""

import os
import runpy
import sys

import tensorflow as tf
from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended

count = int(sys.argv[1])
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * count
)


# The strategy uses every GPU of a worker, but only one CPU.
def local_devices(self, cluster_resolver, worker_device):
    return tuple(f"{worker_device}/device:CPU:{index}" for index in range(count)), "CPU"


CollectiveAllReduceExtended._initialize_local_devices = local_devices
sys.argv = sys.argv[2:]
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
