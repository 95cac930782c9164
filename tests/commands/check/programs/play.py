"""Runs the programs named on the command line in one process, and prints what each gave."""

import functools
import json
import runpy
import sys

import tensorflow as tf

# A process can join its cluster only once.
strategy = functools.cache(tf.distribute.MultiWorkerMirroredStrategy)
tf.distribute.MultiWorkerMirroredStrategy = strategy

outcomes = {}
for path in sys.argv[1:]:
    try:
        outcomes[path] = runpy.run_path(path)["result"]
    except Exception as error:
        outcomes[path] = f"{type(error).__name__}: {error}"
print("RESULT", json.dumps(outcomes))
