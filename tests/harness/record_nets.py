"""Records the networks of tests/legacy/nets/nets.py on TensorFlow 1.15.

    PYTHON_WITH_TF1 -m tests.harness.record_nets

The networks are large, so names are kept as a checksum, and each end point as a few numbers.
"""

import json
import zlib
from pathlib import Path

import numpy as np

from tests.harness.record_mappings import cases_in, plain

CASES = Path(__file__).parent.parent / "legacy/nets/nets.py"


def checksum(lines):
    return zlib.crc32("\n".join(lines).encode())


def first_value(name, shape):
    """Keeps the signal near one through any depth."""
    pool = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, 10007)
    values = np.resize(pool.astype("float32"), shape)
    if name.endswith("gamma"):
        return 0.7 + 0.1 * values
    return values * (float(np.sqrt(5 / np.prod(shape[:-1]))) if len(shape) > 1 else 0.1)


def summary(drawn, trainable, end_points, penalty):
    """`drawn` are the variables as they were initialized."""
    numbers = []
    for value in end_points.values():
        waves = np.sin(np.arange(value.size)).reshape(value.shape)
        size = np.abs(value).mean(dtype="float64")
        numbers.append([float(size), float(1 + (value * waves).mean() / size)])
    return {
        "variables": checksum(f"{name} {drawn[name].shape}" for name in sorted(drawn)),
        "trainable": checksum(trainable),
        "end_points": checksum(f"{name} {value.shape}" for name, value in end_points.items()),
        "spreads": [float(f"{drawn[x].std():.3g}") for x in sorted(drawn) if drawn[x].size > 3000],
        "numbers": plain([float(penalty), *numbers]),
    }


def record(case):
    import tensorflow as tf

    with tf.Graph().as_default(), tf.Session() as session:
        outputs, end_points = case()
        session.run(tf.global_variables_initializer())
        drawn = session.run({each.op.name: each for each in tf.global_variables()})
        trainable = tf.trainable_variables()
        session.run(
            [each.initializer for each in trainable],
            {x.initial_value: first_value(x.op.name, x.shape.as_list()) for x in trainable},
        )
        values = session.run({**end_points, "outputs": outputs})
        ordered = {name: values[name] for name in [*end_points, "outputs"]}
        penalty = session.run(tf.losses.get_regularization_loss())
        return summary(drawn, [each.op.name for each in trainable], ordered, penalty)


if __name__ == "__main__":
    lines = [
        f"{json.dumps(name)}: {json.dumps(record(case), separators=(',', ':'))}"
        for name, case in cases_in(str(CASES)).items()
    ]
    CASES.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
