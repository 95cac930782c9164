"""Writes the members of the old TensorFlow that runs this script. See derive_members.py.

It also runs on Python 3.7, which TensorFlow 1.15 needs.
"""

import contextlib
import importlib
import inspect
import json
import re
import sys

import tensorflow as tf
from tensorflow.python.util import tf_inspect

# The public modules and classes whose members a program may go on using after its conversion.
PUBLIC = """
    train layers nn.rnn_cell estimator estimator.export estimator.experimental estimator.tpu
    summary.FileWriter VariableScope GraphKeys TFRecordReader distributions initializers losses
    keras.Model keras.Sequential keras.layers keras.optimizers keras.optimizers.legacy
    keras.metrics keras.callbacks keras.initializers keras.regularizers keras.losses
""".split()
CONTRIB = (
    "rnn opt tpu learn.RunConfig training.HParams learn.Experiment learn.preprocessing".split()
)
PRIVATE = """
    tensorflow.python.feature_column.feature_column_v2 tensorflow.python.ops.variables
    tensorflow.python.ops.resource_variable_ops tensorflow_estimator.python.estimator.canned.head
    tensorflow.contrib.learn.python.learn.datasets.mnist tensorflow.contrib.predictor.predictor
""".split()


def owners():
    paths = [(tf.compat.v1, x) for x in PUBLIC] + [(tf, "contrib." + x) for x in CONTRIB]
    paths += [(tf, x) for x in PUBLIC if x.startswith("keras")]
    for found, path in paths:
        with contextlib.suppress(AttributeError):  # Each release lacks some.
            for part in path.split("."):
                found = getattr(found, part)
            yield found
    for name in PRIVATE:
        with contextlib.suppress(ImportError):
            yield importlib.import_module(name)


def classes():
    for owner in owners():
        held = [owner] if inspect.isclass(owner) else [getattr(owner, x) for x in dir(owner)]
        for kind in filter(inspect.isclass, held):
            yield from filter(is_tensorflows, kind.__mro__)


def is_tensorflows(kind):
    return kind.__module__.startswith(("tensorflow", "keras"))


def name_of(kind):
    of_keras = "keras" in kind.__module__ and "legacy_tf_layers" not in kind.__module__
    return "keras." * (of_keras and "rnn.legacy_cell" not in kind.__module__) + kind.__name__


def constructor(kind):
    """Its parameters, without blanks. One that takes whatever it is given is "*a,**k"."""
    with contextlib.suppress(TypeError):
        spec = tf_inspect.getfullargspec(kind.__init__)
        if not (spec.varargs or spec.kwonlyargs):
            needed = len(spec.args) - len(spec.defaults or ())
            names = [name + "=0" * (index >= needed) for index, name in enumerate(spec.args)]
            return ",".join(names[1:] + ["**k"] * bool(spec.varkw)) or "*a,**k"
    return "*a,**k"


def describe(kind):
    own = {name: x for name, x in vars(kind).items() if not name.startswith("__")}
    attributes = set(own)
    with contextlib.suppress(OSError, TypeError):  # A class that was made by a function.
        attributes.update(re.findall(r"\bself\.(\w+)(?= = |, )", inspect.getsource(kind)))
    return {
        "name": name_of(kind),
        "ancestors": [name_of(x) for x in kind.__mro__[1:] if is_tensorflows(x)],
        "methods": [name for name, x in own.items() if inspect.isfunction(x)],
        "constructors": [constructor(kind)],
        "attributes": sorted(attributes),
    }


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file:
        json.dump([describe(kind) for kind in set(classes())], file)
