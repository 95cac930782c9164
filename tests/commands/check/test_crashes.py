"""Other spellings of the faults that stop a program at its start or in its first step."""

import textwrap

import pytest

from tests.commands.check import spelling
from tests.commands.check.spelling import codes

STRATEGY = "strategy = tf.distribute.MultiWorkerMirroredStrategy()"
DATA = "import tensorflow as tf\ndef load():\n    return tf.data.Dataset.range(3)\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("optimizer = tf.keras.optimizers.Adam()\n{}", "919"),
        ("import data\nrows = data.load()\n{}", "919"),
        ("import constants\n{}", "919"),
        (
            "import data\ndef train(rows):\n    {}\ndef main():\n    r = data.load()\n    train(r)",
            "919",
        ),
        ("ONE = tf.ones([])\ndef main(_):\n    {}\napp.run(main)", "919"),
        ("import data\n{}\nrows = data.load()", ""),
        ("tf.random.set_seed(1)\ntf.config.list_physical_devices()\n{}", ""),
        ("if alone:\n    one = tf.ones([])\nelse:\n    {}", ""),
        ("{0}\none = tf.ones([])\n{0}", ""),
        ("os.environ.pop('TF_CONFIG', None)\none = tf.ones([])\n{}", ""),
    ],
)
def test_an_op_before_the_strategy(monkeypatch, text, expected):
    monkeypatch.setattr(spelling, "HEADER", "import os\nimport tensorflow as tf\n")
    constants = "import tensorflow as tf\nONE = tf.constant(1)"
    assert codes(text.format(STRATEGY), data=DATA, constants=constants) == expected


TRAINING = """
with strategy.scope():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    optimizer = keras.optimizers.{optimizer}

def update(gradients):
    optimizer.apply(gradients, model.trainable_variables)

def step(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(x))
    gradients = tape.gradient(loss, model.trainable_variables)
{update}
"""


@pytest.mark.parametrize(
    ("update", "is_found"),
    [
        ("tf.cond(loss > 0, lambda: update(gradients), lambda: None)", True),
        ("if optimizer.iterations % 2 == 0:\n    update(gradients)", True),
        ("is_finite = tf.math.is_finite(loss)\nif is_finite:\n    update(gradients)", True),
        ("for _ in tf.range(2):\n    update(gradients)", True),
        ("for _ in range(2):\n    update(gradients)", False),
        ("if loss is not None and x.shape[0] > 1:\n    update(gradients)", False),
        ("tf.cond(loss > 0, lambda: tf.print(loss), lambda: None)\nupdate(gradients)", False),
    ],
)
@pytest.mark.parametrize("decorator", ["@tf.function", ""])
def test_an_update_in_a_traced_branch(update, is_found, decorator):
    training = TRAINING.format(optimizer="Adam()", update=textwrap.indent(update, "    "))
    found = codes(training, f"{decorator}\ndef train(x):\n    strategy.run(step, args=(x,))")
    assert ("920" in found) == bool(is_found and decorator)


@pytest.mark.parametrize(("optimizer", "severity"), [("Adam()", "error"), ("SGD()", "warning")])
def test_a_step_outside_the_strategy_fails_where_it_makes_slots(optimizer, severity):
    training = TRAINING.format(optimizer=optimizer, update="    update(gradients)")
    found = spelling.findings(training, "step(np.ones((2, 1)))")
    assert [(x.code, x.severity.value) for x in found] == [("TFM903", severity)]
