"""Converted model code computes what harness/record_mappings.py recorded from old TensorFlow."""

import functools
import json
import re
from pathlib import Path

import pytest

from tests.harness import record_mappings
from tests.harness.converting import converted
from tests.harness.processes import assert_close

pytestmark = pytest.mark.tensorflow

FOLDER = Path(__file__).parent / "legacy/mappings"
RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}

# Makes the cases model code, as they would be in a program.
MODEL_FUNCTION = """

def model_fn(features, labels, mode):
    return tf.estimator.EstimatorSpec(mode, predictions=[case(True) for case in [{}]])
"""


@functools.cache
def converted_cases(family):
    source = (FOLDER / f"{family}.py").read_text()
    version = "2.15" if re.search(r"^# TensorFlow 2\.15", source, re.M) else "1.15"
    result = converted(source + MODEL_FUNCTION.format(", ".join(RECORDED[family])), version)
    cases = re.split(r"^(?:def model_fn|class Model)\b", result.text, flags=re.M)[0]
    assert "TODO" not in cases, result.errors
    namespace = {}
    exec(compile(cases, f"<{family}, converted>", "exec"), namespace)
    return namespace


def replay(case):
    import tensorflow as tf

    from keras_support import ScopedModel, trainable_weights, weight_name

    model, trainable, found = ScopedModel(), [], {"outputs": []}

    def step(training):
        with model.stepping("train" if training else "eval"):
            outputs = case(training)
            outputs.pop("train_op", None)
            trainable[:] = trainable_weights()
        return outputs

    train = tf.function(lambda: step(True), autograph=False).get_concrete_function()
    found["trainable"] = [weight_name(each) for each in trainable]
    for each in trainable:
        each.assign(record_mappings.first_value(weight_name(each), each.shape.as_list()))
    found["outputs"] = [record_mappings.plain(train()) for _ in range(record_mappings.STEPS)]
    found["variables"] = record_mappings.plain(dict(model.store.saved))
    evaluate = tf.function(lambda: step(False), autograph=False).get_concrete_function()
    model.store.restart_local()
    found["outputs"].append(record_mappings.plain(evaluate()))
    return found


# Loops and their gradients are slow to trace.
SLOW = {*RECORDED["decoding"], *RECORDED["unrolled_decoding"]} - {"case_beams", "case_subclasses"}
SLOW |= {"case_over_shares_and_counts", "case_in_later_layers"}


@pytest.mark.parametrize(
    ("family", "name"),
    [
        pytest.param(family, name, marks=[pytest.mark.sweep] * (name in SLOW))
        for family, cases in RECORDED.items()
        for name in cases
    ],
)
def test_computes_what_the_old_tensorflow_did(family, name):
    assert_close(replay(converted_cases(family)[name]), RECORDED[family][name], 2e-5, 2e-6)


TRAINING = ("optimizers", "keras2_training", "contrib_training")


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in TRAINING for name in RECORDED[family]]
)
def test_large_weights_train_as_on_the_old_tensorflow(family, name, monkeypatch):
    from keras_support._core import update_kernels

    for limit in ("_SMALL", "_WIDE_ROW", "_LARGE_TABLE"):
        monkeypatch.setattr(update_kernels, limit, 0)
    assert_close(replay(converted_cases(family)[name]), RECORDED[family][name], 2e-5, 2e-6)
