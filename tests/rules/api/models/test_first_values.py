"""Variables start from TF1's distributions, which no check that copies the weights can see."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.harness.converting import converted

pytestmark = pytest.mark.tensorflow

SOURCE = Path(__file__).parent / "legacy/initializers.py"
RECORDED = json.loads(SOURCE.with_suffix(".json").read_text())


@pytest.fixture(scope="module")
def values():
    import tensorflow as tf

    from keras_support import ScopedModel

    text = converted(SOURCE.read_text().partition("if __name__")[0]).text
    namespace, model = {}, ScopedModel()
    exec(re.split(r"^(?:def model_fn|class Model)\b", text, flags=re.M)[0], namespace)

    def trace():
        with model.stepping("train"):
            namespace["make_variables"]()

    tf.function(trace, autograph=False).get_concrete_function()
    return {name: variable.numpy() for name, variable in model.store.saved.items()}


@pytest.mark.parametrize("name", RECORDED)
def test_spread_is_the_old_one(values, name):
    mean, deviation, mean_distance = RECORDED[name]
    value = values[name]
    # With 10,000 values or more, each bound is over five standard errors of the difference.
    assert value.mean() == pytest.approx(mean, abs=0.08 * deviation + 1e-5)
    assert value.std() == pytest.approx(deviation, rel=0.04)
    # Against the deviation, this tells uniform (0.87) and truncated (0.82) from normal (0.80).
    if deviation:
        shape = np.abs(value - value.mean()).mean() / value.std()
        assert shape == pytest.approx(mean_distance / deviation, abs=0.015)


def test_no_two_variables_draw_the_same_values(values):
    drawn = [value for value in values.values() if value.shape == (100, 200)]
    assert len(drawn) > 25
    assert not any(np.array_equal(*pair) for pair in itertools.combinations(drawn, 2))
