"""The package gives each public name on first use, and loads no more than that name needs."""

import ast
import graphlib
import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest

from tests.harness.processes import add_support, launch
from tests.workspace import Workspace
from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.import_graph import imported_names

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "runtime/keras_support"
REFERENCE = runpy.run_path(str(ROOT / "scripts/api_reference.py"))


@pytest.mark.tensorflow
def test_every_public_name_loads():
    for name in support.namespaces():
        namespace = importlib.import_module(name)
        assert [x for x in support.members(name) if getattr(namespace, x) is None] == []


def test_no_module_hides_a_public_name():
    for name in support.namespaces():
        modules = {x.stem for x in PACKAGE.joinpath(*name.split(".")[1:]).glob("*")}
        assert all(f"{name}.{x}" in support.namespaces() for x in modules & support.members(name))


def test_modules_import_each_other_in_no_cycle():
    files = {x.relative_to(PACKAGE.parent): x for x in PACKAGE.rglob("[!_]*.py")}
    graph = {}
    for path, file in files.items():
        names = imported_names(ast.parse(file.read_bytes()), PurePosixPath(path))
        graph[".".join(path.with_suffix("").parts)] = names | {x.rpartition(".")[0] for x in names}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > len(files)


def test_the_converter_and_the_manual_name_only_what_is_public():
    code = (x for x in (ROOT / "migrate").rglob("*.py") if "probes" not in x.parts)
    for file in [*code, ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = file.read_text()
        written = re.findall(r"""support\((?:[\w.]+, )?["']([\w.]+)["']""", text)
        for name in written + re.findall(r"keras_support\.(?!py\b|whl\b)(\w[\w.]*)", text):
            if f"keras_support.{name}" in support.FIRST_IMPORTS:
                continue
            namespace = support.namespace_of(f"keras_support.{name}")
            start = f"keras_support.{name}"[len(namespace) + 1 :].partition(".")[0]
            assert any(x.startswith(start) for x in support.members(namespace)), (file, name)


def test_the_reference_is_current():
    for path, page in REFERENCE["pages"]().items():
        assert path.read_text("utf-8") == page, "Run scripts/api_reference.py."


def test_a_copy_says_how_to_get_a_name_that_it_lacks(tmp_path):
    Workspace(tmp_path).write({"jobs/a.py": "from keras_support import scalar\n"}).convert()
    code = "from keras_support import scalar\nfrom keras_support import Checkpoint"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "jobs", capture_output=True)
    assert b"lacks Checkpoint" in done.stderr and b"`tfmigrate convert` again" in done.stderr


def test_every_public_name_is_described():
    names = [x for namespace in support.namespaces() for x in REFERENCE["public_names"](namespace)]
    assert len(names) > 100 and [x for x in names if not REFERENCE["description"](x)] == []


@pytest.mark.tensorflow
def test_the_examples_of_the_reference_run(tmp_path):
    classes = f"{REFERENCE['MAIN']} {REFERENCE['MAIN_OF_V1']}".split()
    code = ["import keras", "import tensorflow as tf", "from keras_support import *"]
    code += ["from keras_support.v1 import FedModel, StepModel, compiled_step, model_input"]
    code += ["from keras_support.v1 import run_updates, take_inputs"]
    code += (REFERENCE["example"](f"keras_support.{name}") for name in classes)
    (tmp_path / "examples.py").write_text("\n".join(code))
    add_support(tmp_path)
    ((status, output),) = launch(tmp_path, ["examples.py"], timeout=120)
    assert status == 0, output
    assert list(tmp_path.glob("logs/events.*"))


TUTORIALS = {x.parent.name: x.read_text() for x in sorted(ROOT.glob("samples/*/train.py"))}
TUTORIALS["canned"] = """\
import numpy as np
import tensorflow as tf
from tensorflow.feature_column import numeric_column

def more(labels, predictions):
    classes = predictions["class_ids"]
    return {"recall": tf.metrics.recall(labels, classes), "mean": tf.metrics.mean(classes)}

table = tf.contrib.learn.datasets.base.load_csv_with_header("iris.csv", np.int32, np.float32)
model = tf.estimator.DNNClassifier([10], [numeric_column("x", [4])], "runs")
model.train(tf.estimator.inputs.numpy_input_fn({"x": table.data}, table.target, shuffle=True))
"""


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_model_needs_at_most_two_import_lines(workspace, name):
    workspace.write({"train.py": TUTORIALS[name]}).convert()
    text = (workspace / "train.py").read_text()  # `same_data` binds no name, and must come first.
    assert len(re.findall(r"^(?:from|import) keras_support(?!.same_data)", text, re.M)) in (1, 2)
