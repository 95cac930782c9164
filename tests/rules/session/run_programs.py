"""Runs several programs in one process, and prints what each gave as its RESULT.

    run_programs.py FOLDER SCRATCH NAME...

It also runs under TensorFlow 1.15, where it makes `expected.json` from the legacy folder.
"""

import contextlib
import io
import json
import os
import runpy
import sys
import traceback

import tensorflow as tf


def run(folder, scratch, name):
    sys.argv = [name, os.path.join(scratch, name)]
    os.makedirs(sys.argv[1], exist_ok=True)
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output):
            runpy.run_path(os.path.join(folder, name + ".py"), run_name="__main__")
    except Exception:
        return traceback.format_exc()
    return json.loads(output.getvalue().rpartition("RESULT ")[2])


def run_legacy(folder, scratch, name):
    """TF1's default graph and sessions outlast a program, so each gets a process."""
    reader, writer = os.pipe()
    if not os.fork():
        os.write(writer, json.dumps(run(folder, scratch, name)).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        return json.load(pipe)


if __name__ == "__main__":
    folder, scratch, *names = sys.argv[1:]
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    if tf.__version__.startswith("1."):
        lines = [f' "{x}": {json.dumps(run_legacy(folder, scratch, x))}' for x in names]
        print("{\n" + ",\n".join(lines) + "\n}")
    else:
        undivided, printed = [], {}
        tf.get_logger().addFilter(
            lambda record: "computes the whole batch" not in record.msg or undivided.append(name)
        )
        for name in names:
            printed[name] = run(folder, scratch, name)
        print("RESULT", json.dumps({**printed, "undivided": sorted(set(undivided))}))
