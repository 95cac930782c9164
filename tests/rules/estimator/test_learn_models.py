"""contrib.learn's canned models, and the forms in which they gave predictions."""

import re

import pytest

from tests.harness.converting import converted

PROGRAM = """
import tensorflow as tf
from tensorflow.contrib import learn

def constant():
    return tf.constant([[1.0]])

def queued():
    return tf.train.batch([tf.constant([1.0])], 2)

columns = [tf.contrib.layers.real_valued_column("")]
model = {}
print({})
"""
CLASSIFIER, REGRESSOR = "learn.DNNClassifier([2], columns)", "learn.LinearRegressor(columns)"


def squeezed(model, use):
    return re.sub(r"\s", "", converted(PROGRAM.format(model, use)).text)


@pytest.mark.parametrize(
    ("model", "use", "expected"),
    [
        (CLASSIFIER, "model.predict(x)", 'row["classes"]forrowinmodel.predict('),
        (REGRESSOR, "model.predict(x)", 'row["scores"]forrowinmodel.predict('),
        (CLASSIFIER, "model.predict_proba(input_fn=queued)", 'row["probabilities"]forrowin'),
        (CLASSIFIER, "model.predict(input_fn=constant)", "iter(next(model.predict("),
        (CLASSIFIER, "model.predict(x, as_iterable=False)", "next(model.predict(learn_dataset(x),"),
        (CLASSIFIER, "model.fit(x, y, steps=2).evaluate(x, y)", ".model.evaluate(learn_dataset("),
        (
            f"learn.SKCompat({REGRESSOR})",
            "model.score(x, y)",
            "model.evaluate(learn_dataset(x,y,batch_size=128",
        ),
        (
            CLASSIFIER,
            "model.fit(x, y, batch_size=4)",
            "4*strategy.num_replicas_in_sync,training=True",
        ),
    ],
)
def test_runs_give_what_they_gave(model, use, expected):
    assert expected in squeezed(model, use)


@pytest.mark.parametrize(
    ("model", "use", "cause"),
    [
        ("learn.LinearClassifier(columns, enable_centered_bias=True)", "1", "enable_centered_bias"),
        ("learn.LinearClassifier(columns, feature_engineering_fn=f)", "1", "feature_engineering"),
        (CLASSIFIER, "model.predict(x, as_iterable=lazy)", "chosen at run time"),
        (CLASSIFIER, "model.predict(input_fn=unknown)", "was not found"),
    ],
)
def test_what_would_be_a_guess_is_left(model, use, cause):
    errors = converted(PROGRAM.format(model, use)).errors
    assert any(cause in finding.message for finding in errors)
