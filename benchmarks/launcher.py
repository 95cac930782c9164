"""Runs a program and marks when its imports and its work are done: launcher.py SCRIPT ARGS"""

import os
import runpy
import sys

import tensorflow as tf

tf.keras.layers.Dense  # noqa: B018 - Keras and Estimator load at their first use.
if hasattr(tf, "estimator"):
    tf.estimator.Estimator  # noqa: B018
print("imported", flush=True)
sys.argv.pop(0)
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
print("ended", flush=True)
sys.stdin.read()  # The process must still be there to be measured.
