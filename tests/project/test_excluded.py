"""A file that is not converted keeps the functions that it uses."""

import pytest

from tests.rules.estimator.programs import BODY, source

OPS = """import tensorflow as tf

def linear(x):
    return tf.layers.dense(x, 3)

def hidden(x):
    return tf.layers.dense(x, 5)
"""
MAIN = source(BODY.replace("tf.layers.dense(features, 3)", "linear(hidden(features))"))
FILES = {"ops.py": OPS, "train.py": f"from ops import hidden, linear\n{MAIN}"}
SETTINGS = {"pyproject.toml": "[tool.tfmigrate]\nexclude = ['old/']\n"}


@pytest.mark.parametrize(
    ("user", "kept"),
    [
        ("import ops\nops.linear(1)\n", ["linear"]),
        ("from train import (\n    hidden,\n    model_fn,\n)\n", ["hidden", "model_fn"]),
        ("import other\nother.linear(model_fn)\n", []),
    ],
)
def test_what_an_excluded_file_may_use_stays_a_function(workspace, user, kept):
    workspace.write({**FILES, **SETTINGS, "old/user.py": user}).convert()
    text = "".join((workspace.root / name).read_text() for name in FILES)
    assert [x for x in ("linear", "hidden", "model_fn") if f"def {x}(" in text] == kept
    assert (workspace.root / "old/user.py").read_text() == user
