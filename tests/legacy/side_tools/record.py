"""`python record.py > expected.json` runs the programs of this folder on TensorFlow 1.15."""
import importlib
import json
import multiprocessing
import os
import tempfile

NAMES = ("watching", "evaluating", "eager", "tables")


def run(name):
    os.dup2(2, 1)  # The profiler prints its reports.
    with tempfile.TemporaryDirectory() as folder:
        return importlib.import_module(name).main(folder)


if __name__ == "__main__":
    import tensorflow.contrib  # Once, for all of the processes.

    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        print(json.dumps(dict(zip(NAMES, pool.map(run, NAMES, 1)))))
