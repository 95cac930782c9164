"""Ruff finds nothing in converted programs that it did not find in the originals."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.harness.converting import converted

ROOT = Path(__file__).parents[3]
PROGRAMS = [
    *ROOT.glob("samples/*/"),
    *ROOT.glob("tests/legacy/programs/*/"),
    ROOT / "tests/legacy/effects",
    ROOT / "tests/rules/session/legacy",
]
# Faults, dead code and roundabout code. Not the rules that choose a style, such as the order of
# imports, nor those for unused parameters, since Keras prescribes its methods'.
RULES = "A,B,E,F,FLY,ISC,PERF,PIE,PLC,PLE,PLR5501,PLW,RET,RSE,RUF,SIM,UP,W"
# B007 misses that a step above a loop reads its variable, and B905 wants `zip(strict=)`.
IGNORED = "B007,B905"


def ruff(folder, *options):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", *options, "."]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def findings(folder, files):
    write(folder, files)
    done = ruff(
        folder,
        "--select",
        RULES,
        "--ignore",
        IGNORED,
        "--line-length",
        "120",
        "--output-format",
        "json",
    )
    found = json.loads(done.stdout)
    return Counter((str(Path(x["filename"]).relative_to(folder)), x["code"]) for x in found)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_a_conversion_adds_no_finding(program, tmp_path):
    files = {str(path.relative_to(program)): path.read_text() for path in program.rglob("*.py")}
    result = converted(files)
    assert result.files != files
    added = findings(tmp_path / "new", result.files) - findings(tmp_path / "old", files)
    assert not added


_FAR = "long_" * 7
SNIPPETS = {
    "a graph in each round of a test": """
class NetTest(tf.test.TestCase):
    def test_sizes(self):
        for size in (1, 2):
            with tf.Graph().as_default():
                self.assertEqual(tf.get_variable("w", [size]).shape[0], size)
""",
    "a table in each round": """
def model_fn(features, mode):
    for name, words in WORDS.items():
        features[name] = tf.contrib.lookup.index_table_from_tensor(words).lookup(features[name])
    return tf.estimator.EstimatorSpec(mode, predictions=features)
model = tf.estimator.Estimator(model_fn)
""",
    "a comment beside code that grows": f"print(tf.to_float(1))  # {'so ' * 30}.\n",
    "conditions that are joined": f"""
def f({_FAR}, x):
    with tf.device(None):
        if {_FAR} != 1 and {_FAR} != 2:
            with tf.device(None):
                if {_FAR} != 3 or x:
                    return tf.to_float(x)
    return x
""",
}


@pytest.mark.parametrize("name", SNIPPETS)
def test_nor_does_it_in_these_shapes(name, tmp_path):
    files = {"main.py": f"import tensorflow as tf\nWORDS = {{}}\n{SNIPPETS[name]}"}
    result = converted(files)
    assert result.files != files and not result.errors
    assert not findings(tmp_path / "new", result.files) - findings(tmp_path / "old", files)


def test_the_comparison_sees_a_dead_variable(tmp_path):
    assert findings(tmp_path, {"a.py": "def f():\n    x = 1\n"}) == {("a.py", "F841"): 1}


def test_sorting_imports_leaves_the_first_one_first(tmp_path):
    code = "import tensorflow as tf\nimport os\ntf.estimator.LinearRegressor([], os.sep).train(f)\n"
    write(tmp_path, converted(code).files)
    ruff(tmp_path, "--select", "I,F401", "--fix")
    lines = (tmp_path / "main.py").read_text().splitlines()
    imports = [line.partition("  #")[0] for line in lines if line.startswith("import")]
    assert imports[:2] == ["import keras_support.same_data", "import os"]
