"""Every private name of Keras or TensorFlow is in `_private`, which checks them on import."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from keras_support._private import USED

PACKAGE = Path(__file__).parents[2] / "keras_support"
TREES = {file: ast.parse(file.read_bytes()) for file in PACKAGE.rglob("*.py")}
INSIDE = [tree for file, tree in TREES.items() if file.parent.name == "_private"]
OUTSIDE = {file: tree for file, tree in TREES.items() if tree not in INSIDE}
PEEPHOLES = {"_w_f_diag", "_w_i_diag", "_w_o_diag"}  # The LSTM cell's own, set by computed names.
OF_PYTHON = {"_getframe", "_asdict", "_fields", "_make", "_replace"}


def _private_names(tree):
    """Those that it reads or sets, as attributes or by a string, and the modules it imports."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.Call(
                ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(str(name)), *_]
            ):
                if re.fullmatch(r"_[a-zA-Z]\w+|__internal__", name):
                    yield name
            case ast.ImportFrom(str(name)) | ast.alias(name):
                if re.match(r"keras\.src|tensorflow\.(python|core)", name):
                    yield name


def _own_names(trees):
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                yield name
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def test_no_other_module_uses_one():
    allowed = {*_own_names(OUTSIDE.values()), *OF_PYTHON, *PEEPHOLES}
    found = {file.name: set(_private_names(tree)) - allowed for file, tree in OUTSIDE.items()}
    assert not {file: names for file, names in found.items() if names}


def test_each_that_is_used_is_checked():
    checked = {x for modules in USED.values() for names in modules.values() for x in names.split()}
    used = {name for tree in INSIDE for name in _private_names(tree) if "." not in name}
    assert len(used) > 50 and used - checked - OF_PYTHON == {"__internal__"}


@pytest.mark.parametrize("instead", ["_all_reduce_sum_gradients_v2", None])
def test_a_keras_that_has_moved_one_is_refused(tmp_path, instead):
    for module, names in USED["keras", "src"].items():
        file = tmp_path / f"keras/src/{module}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        if instead or module != "backend/tensorflow/optimizer":
            file.write_text(names.replace("_all_reduce_sum_gradients", instead or ""))
    (tmp_path / "keras/__init__.py").write_text("pass")
    done = subprocess.run(
        [sys.executable, "-S", "-c", "import keras_support._private"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, PACKAGE.parent]))},
        capture_output=True,
        text=True,
    )
    assert "ImportError: keras_support needs `_all_reduce_sum_gradients`" in done.stderr
