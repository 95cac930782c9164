"""Helpers become layers, which make the same weights and numbers as the general form does."""

import functools
import re
import zlib
from pathlib import Path, PurePosixPath

import pytest

from tests.harness.converting import converted, general_form
from tests.rules.lift.programs import CASES, LINEAR, PARAMS
from tfmigrate.base.conversion import Request
from tfmigrate.commands.convert.converter import convert


@functools.cache
def lifted(name):
    return converted(CASES[name][0])


@pytest.mark.parametrize("name", CASES)
def test_the_text(name):
    _, wanted, without = CASES[name]
    result = lifted(name)
    assert not result.errors
    flat = re.sub(r"\(\n *", "(", result.text)
    for text in wanted:
        assert text in flat, result.text
    for text in without:
        assert text not in result.text, result.text


def behavior(text):
    """What a model makes and computes: traced for one mode after another, and then run."""
    import numpy as np
    import tensorflow as tf

    import keras_support
    from keras_support import regularization_losses, trainable_weights, weight_name

    namespace = {}
    exec(compile(text, "<converted>", "exec"), namespace)
    (kind,) = (
        x
        for x in namespace.values()
        if isinstance(x, type)
        and issubclass(x, keras_support.DistributedModel)
        and "call" in vars(x)
    )
    model, found = kind(params=PARAMS), []
    features = tf.reshape(tf.range(12.0) / 7, [3, 4])

    def run(mode):
        with model.stepping(mode) as this:
            outputs = tf.nest.flatten(model._outputs(features))
            found.append([list(this.variables), [*map(weight_name, trainable_weights())]])
            return [*outputs, *regularization_losses()]

    for mode in ("infer", "train"):
        tf.function(run, autograph=False).get_concrete_function(mode)
    for name, weight in model.store.saved.items():
        values = np.unique(weight.numpy())
        found.append(
            (name, weight.shape, values[0] if len(values) == 1 < np.prod(weight.shape) else 0)
        )
        drawn = np.random.RandomState(zlib.crc32(name.encode())).rand(*weight.shape)
        weight.assign(np.asarray(drawn, weight.dtype.as_numpy_dtype))
    results = [tf.function(run, autograph=False)(mode) for mode in ("train", "eval")]
    found.append([x.numpy().tolist() for x in tf.nest.flatten(results)])
    listed = sorted(map(weight_name, model.weights))
    assert listed == sorted(model.store.saved.keys() - {"global_step"})
    return found


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_the_same_as_the_general_form(name):
    text = lifted(name).text
    general = general_form(CASES[name][0]).text
    assert "scoped" not in general
    assert behavior(text) == behavior(general)


def test_callers_in_other_files_follow():
    files = converted(
        {
            "ops.py": "import tensorflow as tf\n" + LINEAR.replace("\n    ", "\n"),
            "a.py": "from ops import linear\n\ndef a(x):\n    return linear(x, x.shape[1])\n",
            "b.py": "import ops\n\ndef b(x):\n    return ops.linear(x, 2, scope='b')\n",
        }
    ).files
    assert "def linear" not in files["ops.py"]
    assert "from ops import Linear\n" in files["a.py"]


@pytest.mark.parametrize(
    "use",
    [
        "import ops\nf = getattr(ops, input())",
        "from ops import linear as affine\ny = affine(1, 2)",
        "import ops\ny = ops.linear(*arguments)",
        "import ops\nops.linear.size = 3",
    ],
)
def test_a_function_stays_for_the_callers_that_cannot_follow(use):
    helper = "import tensorflow as tf\n" + LINEAR.replace("\n    ", "\n") + "y = linear(1, 2)\n"
    text = converted({"ops.py": helper, "use.py": use}).files["ops.py"]
    assert "class Linear(" in text and "def linear(" in text


def test_a_note_says_why_a_function_stays():
    result = converted("import tensorflow as tf\ndef w(n):\n    return tf.get_variable('w', [n])\n")
    (note,) = (each for each in result.findings if each.code == "TFM208")
    assert "is one call" in note.message and not result.errors


def test_a_function_stays_for_an_import_that_could_not_be_followed():
    helper = "import tensorflow as tf\n" + LINEAR.replace("\n    ", "\n") + "y = linear(1, 2)\n"
    sources = {
        PurePosixPath("ops.py"): helper,
        PurePosixPath("use.py"): "from installed import ops",
    }
    imports = {path: frozenset() for path in sources} | {PurePosixPath("use.py"): {"installed.ops"}}
    assert (
        "def linear(" in convert(Request(sources, imports=imports)).changed[PurePosixPath("ops.py")]
    )


FACTORY = """
import tensorflow as tf

def network(x, rate, seen):
    return tf.layers.dense(x, 2, kernel_regularizer=tf.contrib.layers.l2_regularizer(rate))

def adjust(config, key):
    setattr(config, key, 0.0)

def build(config):
    def model_fn(features, labels, mode):
        {inside}
        return tf.estimator.EstimatorSpec(mode, predictions=network(features, config.rate, []))
    return model_fn

def main(config, key):
    model = tf.estimator.Estimator(build(config))
    {afterwards}
    model.predict(None)
"""


@pytest.mark.parametrize(
    ("inside", "afterwards", "is_frozen"),
    [
        ("pass", "pass", True),
        ("config.rate *= mode == 'train'", "pass", False),
        ("adjust(config, mode)", "pass", False),
        ("pass", "config.rate = 0.0", False),
        ("pass", "adjust(config, key)", False),
        ("pass", "config.update(rate=0.0)", False),
    ],
)
def test_a_setting_that_may_change_is_read_when_the_model_runs(inside, afterwards, is_frozen):
    text = converted(FACTORY.format(inside=inside, afterwards=afterwards)).text
    constructor, _, call = text.partition("(ScopedModel)")[2].partition("def call")
    assert ("Network(" in constructor) == is_frozen and ("Network(" in call) != is_frozen


def test_a_setting_does_not_take_the_name_of_a_member():
    text = converted(
        """
        import tensorflow as tf

        def scaled(x, weights=2.0):
            y = tf.layers.dense(x, 2, name="output")
            return weights * y
        """
    ).text
    assert "self.weights_ = weights" in text and "self.output =" not in text


def test_a_method_that_builds_a_traced_model_makes_its_layers_first():
    text = converted((Path(__file__).parents[1] / "session/legacy/agents.py").read_text()).text
    assert 'def _build(self):\n        self.online = Network(name="online")' in text
    assert "self.q = self.online(self.state)" in text
