"""The catalog agrees with the TensorFlow that is installed."""

import functools
import inspect
import runpy
from pathlib import Path

import pytest

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog import remedies
from tfmigrate.rules.api import removed_ops
from tfmigrate.rules.api.changed_ops import EXACT

ROOT = Path(__file__).parents[3]


def found(name):
    import keras
    import numpy
    import tensorflow as tf

    root, *parts = name.split(".")
    return functools.reduce(getattr, parts, {"tf": tf, "keras": keras, "numpy": numpy}[root])


def test_a_name_is_looked_up_by_its_longest_known_start():
    assert catalog.equivalent("tf.train.Example.FromString") == "tf.train.Example.FromString"
    assert catalog.equivalent("tf.gfile.Open") == "tf.io.gfile.GFile"
    assert catalog.equivalent("tf.train.AdamOptimizer") is None
    assert catalog.exists("tf.float32.max")
    assert not catalog.exists("tf.nn.dynamic_rnn")
    assert catalog.public_name("tf.python.ops.array_ops.where") == "tf.where"


@pytest.mark.tensorflow
def test_every_equivalent_exists_and_takes_the_arguments_that_it_is_given():
    from tensorflow.python.util import tf_inspect

    for name, equivalent in catalog.equivalents().items():
        value, changes = found(equivalent), catalog.adaptation(name)
        if changes is not None:
            spec = tf_inspect.getfullargspec(value.__init__ if inspect.isclass(value) else value)
            accepted = [x for x in [*spec.args, *spec.kwonlyargs] if x != "self"]
            passed = {changes.renamed.get(x, x) for x in changes.old if x not in changes.lost}
            assert passed <= set(accepted), name
            assert changes.new == accepted[-len(changes.new) :], name


@pytest.mark.tensorflow
def test_every_target_of_a_written_table_exists():
    import operator

    import keras_support

    for target in [*removed_ops.SUPPORTED.values(), *EXACT.values()]:
        assert callable(operator.attrgetter(target)(keras_support))
    for name in remedies.STILL_SOUND:
        assert callable(found(name.replace("tf.", "tf.compat.v1.", 1)))


def test_the_page_of_rules_is_current():
    script = runpy.run_path(str(ROOT / "scripts/rules_table.py"))
    assert script["PAGE"].read_text() == script["page"](), "run python scripts/rules_table.py"
