"""Records what the cases of a file in tests/legacy/mappings compute on the old TensorFlow.

    PYTHON_WITH_TF1 tests/harness/record_mappings.py tests/legacy/mappings/NAME.py

A case is a function `case_*(training)` that builds on constants and returns a dict of tensors. It
runs for three steps in training and then one in evaluation; a "train_op" entry is only run.
Trainable variables start from values that depend on their names alone.
"""

import importlib
import json
import runpy
import sys
import types
import zlib
from pathlib import Path

import numpy as np

STEPS = 3


def first_value(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-0.6, 0.6, shape)


def plain(value):
    """A fetched value as JSON."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "dense_shape"):
        return [plain(value.indices), plain(value.values), plain(value.dense_shape)]
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else str(value)
    if hasattr(value, "numpy") or hasattr(value, "tolist"):
        return plain(np.asarray(value).tolist())
    return value


def record(case):
    import tensorflow.compat.v1 as tf

    recorded, state = {"outputs": []}, None
    softly = tf.ConfigProto(allow_soft_placement=True)
    for training in (True, False):
        with tf.Graph().as_default(), tf.Session(config=softly) as session:
            tf.train.get_or_create_global_step()
            outputs = case(training)
            train_op = outputs.pop("train_op", [])
            variables = {each.op.name: each for each in tf.global_variables()}
            session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            session.run(tf.tables_initializer())
            if training:
                trainable = tf.trainable_variables()
                recorded["trainable"] = [each.op.name for each in trainable]
                state = {x.op.name: first_value(x.op.name, x.shape.as_list()) for x in trainable}
            for name in state.keys() & variables.keys():
                variables[name].load(state[name], session)
            for _ in range(STEPS if training else 1):
                # Outputs first, since fetching both at once would race with the update.
                recorded["outputs"].append(plain(session.run(outputs)))
                session.run(train_op if training else [])
            if training:
                state = session.run(variables)
                recorded["variables"] = plain(state)
    return recorded


def cases_in(path):
    return {name: case for name, case in runpy.run_path(path).items() if name.startswith("case_")}


def stand_in_for_cudnn():
    """Its ops have kernels only for GPUs, so they run as they do under `verify`."""
    probes = sys.modules["probes"] = types.ModuleType("probes")
    probes.__path__ = [str(Path(__file__).parents[2] / "migrate/tfmigrate/commands/verify/probes")]
    importlib.import_module("probes.patching").watch_imports()
    importlib.import_module("probes.legacy_cudnn").install(types.SimpleNamespace(log=id))


if __name__ == "__main__":
    stand_in_for_cudnn()
    for path in sys.argv[1:]:
        lines = [
            f"{json.dumps(name)}: {json.dumps(record(case), separators=(',', ':'))}"
            for name, case in cases_in(path).items()
        ]
        with open(path[: -len(".py")] + ".json", "w") as file:
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
