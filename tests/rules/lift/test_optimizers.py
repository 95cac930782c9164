"""A helper's optimizer is given to `compile` where that is the same, and stays otherwise."""

import sys
import types
from unittest import mock

import numpy as np
import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import squeezed
from tfmigrate.rules.lift import models

HELPERS = '''
import tensorflow as tf

class Signs(tf.train.Optimizer):
    def __init__(self, rate, decay=0.0):
        super(Signs, self).__init__(False, "Signs")
        self.learning_rate = rate
        self.decay = decay

    def apply_gradients(self, pairs, global_step=None, name=None):
        with tf.control_dependencies([global_step.assign_add(1)]):
            size = self.learning_rate
            moves = [v.assign_sub(size * (tf.sign(g) + self.decay * v)) for g, v in pairs]
        return tf.group(*moves)

def create_optimizer(loss, rate, warmup, kind="signs", unused=None):  # noqa
    """One update."""
    # The model's.
    step = tf.train.get_global_step()
    decay = rate / 2
    # It falls.
    rate = tf.train.exponential_decay(rate, step, 1, 0.5)
    if warmup:
        rate *= tf.minimum(tf.to_float(step + 1) / warmup, 1.0)  # And first climbs.
    tf.summary.scalar("rate", rate)
    # Which one.
    if kind == "signs":
        optimizer = Signs(rate, decay)
    else:
        optimizer = tf.train.MomentumOptimizer(rate, decay)
    weights = tf.trainable_variables()
    grads, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), warmup)
    return optimizer.apply_gradients(list(zip(grads, weights)), global_step=step)

def descend(loss, params):
    rate = params["rate"] / tf.to_float(tf.train.get_global_step() + 1)
    return tf.train.AdamOptimizer(rate).minimize(loss, tf.train.get_global_step())

def choose(params):
    if params["kind"] == "signs":
        return Signs(params["rate"])
    return tf.train.AdagradOptimizer(params["rate"])
'''
MAIN = """
import numpy as np
import tensorflow as tf
from helpers import choose, create_optimizer, descend

X, Y = np.sin(np.arange(48.0, dtype="f")).reshape(12, 4), np.arange(12) % 3

def model_fn(features, labels, mode, params):
    logits = tf.layers.dense(features, 3, kernel_initializer=tf.constant_initializer(X[:3].T))
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=logits)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = {}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

def input_fn():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)

def main(folder, kind):
    model = tf.estimator.Estimator(model_fn, folder, params=dict(rate=0.1, kind=kind))
    model.train(input_fn)
    return model, {{name: model.get_variable_value(name) for name in model.get_variable_names()}}
"""
CALL = 'create_optimizer(loss, params["rate"], 2, kind=params["kind"])'
CHOICE = "choose(params).minimize(loss, tf.train.get_global_step())"


def program(update=CALL, old="", new="", **more):
    files = {"helpers.py": HELPERS, "main.py": MAIN.format(update)}
    assert any(old in text for text in files.values())
    files = {name: text.replace(old, new) for name, text in files.items()}
    result = converted(files | {f"{name}.py": text for name, text in more.items()})
    assert not result.errors
    return result


def test_a_helper_becomes_a_rate_an_optimizer_and_an_update():
    result = program()
    for wanted in (
        "def learning_rate_at(step, rate, warmup): # It falls.",
        "def build_optimizer(rate, warmup, kind): "
        "schedule = optimizers.Schedule(learning_rate_at, rate, warmup) decay = rate / 2",
        "def update_weights(optimizer, loss, warmup): # noqa",
        "rate = optimizer.learning_rate",
        "model.compile(optimizer=model.make_optimizer())",
        "update_weights(self.optimizer, loss, 2)",
    ):
        assert wanted in squeezed(result.text)
    assert "create_optimizer" not in result.text and "TFM101" not in result.codes


def test_the_helper_stays_for_its_other_callers():
    other = "import helpers\nmakers = [helpers.create_optimizer]\n"
    wanted = "return update_weights(build_optimizer(rate, warmup, kind), loss, warmup)"
    assert wanted in squeezed(program(other=other).text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("decay = rate / 2", "decay = tf.to_float(step)"),
        ("if warmup:", "rate *= loss\n    if warmup:"),
        ("if warmup:", "rate *= tf.random_uniform([])\n    if warmup:"),
        ("if warmup:", "rate *= tf.get_variable('factor', [])\n    if warmup:"),
        ("    decay = rate", "    tf.summary.scalar('a', step.assign_add(1))\n    decay = rate"),
        ("    decay = rate", "    if not warmup:\n        return loss\n    decay = rate"),
        ("self.learning_rate = rate", "self.learning_rate = 2 * rate"),
        ("        return tf.group", "        self.decay *= 2\n        return tf.group"),
        ("    weights = tf", "    optimizer.decay = loss\n    weights = tf"),
        ("    loss = tf.losses", "    params['rate'] *= 2\n    loss = tf.losses"),
        ("    logits = tf", "    params.update(features)\n    logits = tf"),
        ("= create_optimizer", "= params['trains'] and create_optimizer"),
    ],
)
def test_an_optimizer_that_may_differ_stays_in_its_helper(old, new):
    result = program(old=old, new=new)
    assert "TFM407" in result.codes and "make_optimizer" not in result.text


def test_a_script_that_only_predicts_makes_no_optimizer():
    script = (
        "import tensorflow as tf\nfrom main import input_fn, model_fn\n"
        "model = tf.estimator.Estimator(model_fn, 'runs')\nprint(list(model.predict(input_fn)))\n"
    )
    files = program(serve=script).files
    assert "compile" not in files["serve.py"] and "compile(optimizer=" in files["main.py"]


def trained(result, folder, kind, monkeypatch):
    for name in ("helpers", "main"):
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        module.__file__ = str(folder / f"{name}.py")
        exec(result.files[f"{name}.py"], vars(module))
    return module.main(str(folder), kind)


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("update", "kind"),
    [(CALL, "signs"), (CALL, "momentum"), ("descend(loss, params)", ""), (CHOICE, "signs")],
)
def test_the_optimizer_of_compile_trains_alike_and_is_saved(update, kind, tmp_path, monkeypatch):
    import keras

    with mock.patch.object(models, "lift_optimizers"):
        _, wanted = trained(program(update), tmp_path / "whole", kind, monkeypatch)
    model, found = trained(program(update), tmp_path / "divided", kind, monkeypatch)
    assert found.keys() == wanted.keys() and found["global_step"] == 3
    for name, value in wanted.items():
        np.testing.assert_array_equal(found[name], value, err_msg=name)
    model.summary(print_fn=str)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert type(loaded.optimizer) is type(model.optimizer) is not type(None)
    if update == CALL:
        for each in (model, loaded):
            each.fit(sys.modules["main"].input_fn(), verbose=0)
        np.testing.assert_array_equal(loaded.get_weights()[0], model.get_weights()[0])


def test_an_attribute_of_another_object_does_not_count_as_the_models():
    other = "import main\ndef tune(options):\n    options.params = 1\n"
    assert "make_optimizer" in program(other=other).text
