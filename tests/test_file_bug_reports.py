"""Faults that users have reported of tf_upgrade_v2's handling of files."""

import codecs
import os
import subprocess
import sys

import pytest

IMPORT = "import tensorflow as tf\n"


def test_newer_syntax_around_a_call_keeps_its_bytes(workspace):
    program = IMPORT + (
        "async def show(x):\n"
        "    if (n := len(x)) > 1:\n"
        "        print(f'{n = !r:>4} {tf.log(x)} {{tf.log}}')\n"
        "    match  x:\n"
        "        case [first, *_] if await first: return tf.log( first )\n"
    )
    workspace.write({"a.py": program}).convert()
    assert (workspace / "a.py").read_text() == program.replace("tf.log(", "tf.math.log(")


def test_encodings_survive_a_locale_that_is_not_utf8(workspace):
    body = f"{IMPORT}y = tf.log(x)\n".replace("\n", "\r\n").encode()
    files = {
        "模型.py": "# 中文\r\n".encode() + body,
        "marked.py": codecs.BOM_UTF8 + "# 中文\r\n".encode() + body,
        "latin.py": "# coding: latin-1\r\n# café\r\n".encode("latin-1") + body,
    }
    workspace.write(files)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(command):
        arguments = [sys.executable, "-m", "tfmigrate", command, workspace.root]
        subprocess.run(arguments, env=os.environ | locale, check=True)
        return {name: (workspace / name).read_bytes() for name in files}

    assert run("convert") == {k: v.replace(b"tf.log", b"tf.math.log") for k, v in files.items()}
    assert run("undo") == files


@pytest.mark.parametrize(
    ("program", "legacy"),
    [
        ("from tensorflow.contrib import layers\nlayers.l2_regularizer(0.1)\n", "contrib"),
        ("from tensorflow.contrib.tensor_forest.python import tensor_forest\n", "contrib"),
        ("from tensorflow.contrib.framework import *\narg_scope(a)\n", "contrib"),
        ("import tensorflow as tflow\ntflow.log(x)\n", "tflow.log"),
        ("import tensorflow as tflow\ntflow.contrib.kfac.fit(x)\n", "contrib"),
        (f"{IMPORT}tf.estimator.Estimator(load('model_fn'))\n", "tf.estimator"),
    ],
)
def test_a_dead_name_is_converted_or_reported_in_any_spelling(workspace, program, legacy):
    result = workspace.write({"a.py": program}).convert(status=None)
    converted = (workspace / "a.py").read_text()
    if legacy in converted:
        assert (result.exit_code, "TODO(tfmigrate TFM" in converted) == (1, True)
    else:
        assert result.exit_code in (0, 1) and converted != program


def test_a_print_statement_does_not_empty_the_file(workspace):
    plain = "print 'a'\n"
    workspace.write({"own/a.py": IMPORT + plain, "own/b.py": plain, "other/c.py": plain}).convert()
    assert "print('a')\n" in (workspace / "own/a.py").read_text()
    assert (workspace / "own/b.py").read_text() == "print('a')\n"
    assert (workspace / "other/c.py").read_text() == plain


@pytest.mark.parametrize(
    "body",
    [
        "y = tf.log(x)" + " + x" * 1000,
        "y = tf.reduce_sum(" + "x + " * 1000 + "tf.log(x), keep_dims=True)",
        "y = tf.log(x)" + ".f()" * 200,
        "if x: pass\n" + "elif x: pass\n" * 400 + "else: tf.log(x)",
    ],
    ids=["sum", "argument", "chain", "elif"],
)
def test_deep_code_within_the_limit_converts(workspace, body):
    workspace.write({"a.py": f"{IMPORT}{body}\n"}).convert()
    assert "tf.math.log(" in (workspace / "a.py").read_text()
