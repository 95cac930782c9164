"""`convert` brings a project from 0.1 up to date. project.tar.xz is what that release wrote."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path, PurePosixPath

import pytest

from tests.workspace import Workspace
from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.project.sources import parse_source, read_source
from tfmigrate.project.support import needed_modules
from tfmigrate.project.support_uses import narrowed
from tfmigrate.project.upgrade import upgraded

STORED = Path(__file__).with_name("0.1.0-4cdb4c1") / "project.tar.xz"
USERS = ("jobs/train.py", "trainer/features.py", "look.ipynb")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(STORED) as archive:
        archive.extractall(tmp_path, filter="data")
    return Workspace(tmp_path / "converted")


def _contents(workspace):
    return {name: x[0] for name, x in workspace.snapshot((".tfmigrate", ".git")).items()}


def _without_imports(path):
    return re.sub(r"from keras_support\S* import (\([^)]*\)|.*)\n", "", path.read_text())


def _imports(workspace, name):
    return read_source(workspace.root, PurePosixPath(name)).imports


def _is_public(name):
    namespace, _, member = name.rpartition(".")
    return namespace in support.namespaces() and member in support.members(namespace)


def test_the_imports_and_the_copy_become_those_of_a_new_conversion(old, tmp_path):
    body = _without_imports(old / "jobs/train.py")
    old.convert()
    old.convert("--check")
    anew = Workspace(tmp_path / "original")
    anew.convert()
    assert _without_imports(old / "jobs/train.py") == body
    ours, theirs = _contents(old), _contents(anew)
    assert not [x for x in ours if "keras_support" in x and ours[x] != theirs[x]]
    sources = [read_source(old.root, PurePosixPath(name)) for name in USERS]
    imports = narrowed((x for source in sources for x in source.imports), sources)
    assert needed_modules(imports).keys() == {
        PurePosixPath(x.relative_to(old / "keras_support"))
        for x in old.root.glob("keras_s*/**/*.py")
    }
    for name in USERS:
        assert all(_is_public(x) for x in _imports(old, name) if "keras_support" in x), name
    cells = json.loads(ours["look.ipynb"])["cells"]
    assert "%matplotlib inline\n" in cells[1]["source"] and cells[1]["outputs"]
    listed = re.findall(r'"(keras_support[\w.]*)"', ours["setup.py"].decode())
    packages = (x.parent.relative_to(old.root) for x in old.root.glob("keras_s*/**/__init__.py"))
    assert sorted(listed) == sorted(".".join(x.parts) for x in packages)


def test_undo_still_gives_the_originals(old, tmp_path):
    old.convert()
    old.run("undo", old.root)
    assert _contents(old) == _contents(Workspace(tmp_path / "original"))


def test_without_its_journal_undo_gives_the_earlier_conversion(old):
    shutil.rmtree(old / ".tfmigrate")
    before = _contents(old)
    old.convert()
    old.run("undo", old.root)
    assert _contents(old) == before


@pytest.mark.parametrize("has_journal", [False, True])
def test_an_edited_file_keeps_its_edits_and_its_copy(old, has_journal):
    if not has_journal:
        shutil.rmtree(old / ".tfmigrate")
    train = old / "jobs/train.py"
    train.write_text(train.read_text() + "from keras_support.cluster import shared_seed  # Mine.\n")
    old.write({"keras_support/mine.py": "MINE = 1\n"})
    old.run("convert", old / "trainer/features.py")  # The rest shares the copy.
    assert train.read_text().endswith("from keras_support import shared_seed  # Mine.\n")
    train.write_text(train.read_text() + "# More.\n")
    copy = {name: x for name, x in _contents(old).items() if "keras_support" in name}
    old.run("undo", old.root, status=1)
    assert copy.items() <= _contents(old).items() and "keras_support/mine.py" in copy


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("keras_support/weights.py", "MINE = 1\n"),
        ("jobs/keras_support.py", "MINE = 1\n"),
        ("keras_support/mine.py", "from . import step\n"),
        ("keras_support/data.py", "MINE = 1\n"),
    ],
)
def test_a_change_in_the_old_copy_stops_the_run(old, name, added):
    text = (old / name).read_text() if (old / name).exists() else ""
    before = old.write({name: text + added}).snapshot()
    assert name in old.convert(status=2).stderr
    assert old.snapshot() == before


def test_the_patch_gives_what_convert_writes(old, tmp_path):
    written = Workspace(tmp_path / "written")
    old.convert("--output", written.root)
    old.commit().git("apply", stdin=old.convert("--diff", status=1).stdout_bytes)
    assert _contents(old) == _contents(written)


def test_the_report_still_tells_of_the_first_conversion(old):
    (run,) = json.loads((old / ".tfmigrate/conversions.json").read_text())["runs"]
    old.convert()
    page = old.convert("--format", "markdown").stdout
    assert run["findings"] and all(each["code"] in page for each in run["findings"])


def test_verify_asks_for_the_upgrade(old):
    assert "Run `tfmigrate convert " in old.run("verify", old.root, status=2).stderr


def test_a_name_that_was_never_public_is_left_as_work(old):
    old.write({"mine.py": "import keras\nfrom keras_support.ranks import rank_gap\nrank_gap()\n"})
    assert "mine.py" in old.convert(status=1).stdout


@pytest.mark.tensorflow
def test_the_upgraded_program_trains(old):
    old.convert()
    command = [sys.executable, "jobs/train.py", "--model_dir", "model", "--max_steps", "2"]
    done = subprocess.run(command, cwd=old.root, capture_output=True, text=True, timeout=300)
    assert "RESULT" in done.stdout, done.stderr


K = "from keras_support"
SPELLINGS = [
    (f"{K}.gradients import gradients as g", f"{K} import gradients as g"),
    (f"{K} import gradients\ngradients(1)", None),
    (
        f"{K} import gradients as g\ng.gradients_like()",
        f"{K} import gradients_like\ngradients_like()",
    ),
    (
        f"{K} import step\ndef f(record):\n    step.record('é', record), step.Mode.EVAL",
        f"{K} import Mode, record as keras_record\n"
        "def f(record):\n    keras_record('é', record), Mode.EVAL",
    ),
    (
        f"{K} import cluster\ncluster.shared_seed()\ndef f(cluster):\n    cluster.shared_seed()",
        f"{K} import shared_seed\nshared_seed()\ndef f(cluster):\n    cluster.shared_seed()",
    ),
    (f"{K} import scopes\nf(scopes)", f"{K} import v1 as scopes\nf(scopes)"),
    (f"{K} import step", "import keras_support as step"),
    (f"{K} import losses, ops", f"{K} import losses\n{K}.v1 import ops"),
    (f"{K}.nets import vgg", f"{K}.v1.nets import vgg"),
    (f"{K}.slim import *", f"{K}.v1.slim import *"),
    (f"{K}.columns.dense import numeric_column", f"{K}.v1.columns import numeric_column"),
    (f"{K}.class_metrics import MeanIoU", f"{K} import MeanIoU"),
    (
        f"{K}.weights import get_table, weight_name",
        f"{K} import weight_name\n{K}.v1 import get_table",
    ),
    (f"{K}.mine import thing\n{K}.layers import Dropout", None),
    ("import keras_support.rnn as r", f"{K}.v1 import rnn as r"),
    (
        "import os, keras_support.cluster\nkeras_support.cluster.current_task().index",
        "import os\nimport keras_support\nkeras_support.distribute.current_task().index",
    ),
    (
        f"def f():\n\t{K}.scopes import (Scope,  # Why.\n\t\tAUTO_REUSE)  # noqa",
        f"def f():\n\t# Why.\n\t{K} import AUTO_REUSE\n\t{K}.v1 import Scope  # noqa",
    ),
    (
        f"if x: {K} import ops, losses\n{K}.step import Mode",
        f"if x: {K} import losses; {K}.v1 import ops\n{K} import Mode",
    ),
    (
        f"{K}.step import Mode\n{K}.model import ScopedModel; x = 1",
        f"{K} import Mode, ScopedModel; x = 1",
    ),
]


@pytest.mark.parametrize(("before", "after"), SPELLINGS)
def test_every_spelling_of_an_import(before, after):
    path = PurePosixPath("a.py")
    source = upgraded(parse_source(path, f"{before}\n".encode()))
    assert source.text == f"{after or before}\n"
    assert source.imports == imported_names(ast.parse(source.text), path)
    assert upgraded(source) is source


SUMMING = """
import tensorflow as tf
from keras_support.model import ScopedModel
{imports}

BATCH_SIZE = 8


class Model(ScopedModel):
    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        errors = {prefix}over_replicas(tf.reduce_sum({prefix}over_replicas(tf.reduce_max(labels))))
        return errors / {prefix}global_batch_size(BATCH_SIZE * 2)
"""


@pytest.mark.parametrize(
    ("imports", "prefix"),
    [
        ("from keras_support.replicas import global_batch_size, over_replicas", ""),
        ("from keras_support import replicas", "replicas."),
        ("import keras_support.replicas", "keras_support.replicas."),
    ],
)
def test_sums_over_replicas_give_way_to_the_plain_ones(old, imports, prefix):
    (old / "jobs/summing.py").write_text(SUMMING.format(imports=imports, prefix=prefix))
    old.convert()
    old.convert("--check")
    text = (old / "jobs/summing.py").read_text()
    assert "replicas" not in text
    assert "errors = tf.reduce_sum(tf.reduce_max(labels))" in text
    assert "whole_batch_size(BATCH_SIZE) * 2)" in text


def test_an_import_that_is_still_todays_keeps_its_layout():
    text = "from keras_support import (\n    Checkpoint,\n    columns as fc,\n)\n"
    source = parse_source(PurePosixPath("a.py"), text.encode())
    assert upgraded(source) is source
