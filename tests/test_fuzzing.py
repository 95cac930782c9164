"""Damaged input to the parsers written here gets an answer or a clear refusal, never a crash."""

import contextlib
import random
import re
from pathlib import Path, PurePosixPath

import pytest

from tests.workspace import notebook
from tfmigrate.commands.batch.manifest import parse_manifest
from tfmigrate.project import requirements, shipping
from tfmigrate.project.sources import parse_source, rewrite
from tfmigrate.project.text import SavedText, Unreadable

PYTHON2 = """\
# coding: utf-8
import cPickle, sys
from itertools import izip
class A:
\tdef next(self, (a, (b, c)), d=`1`):
\t\t'''é'''
\t\tprint >>sys.stderr, 'a\\u', ur"b", 0777L,
\t\ttry: exec x in y
\t\texcept E, e: raise E, "a", tb
\t\treturn map(lambda (k, v): k / 2 <> v, d.items())[len(a) / 2:], d.has_key(reduce)
"""
CELLS = ["%%time\n!ls \\\n a\nx = %env\nprint x / 2", "%time f(1)\nif a:\n  f?\n", "%%bash\nls"]
MANIFEST = """\
version = 1
[[repository]]
source = "https://example.invalid/a.git"
ref = "v1"
folder = "a/b"
options = { exclude = ["x/"], source-version = "1.15" }
verify = "train.py --a 'b c'"
"""
SETUP = "setup(packages=['a'], package_dir={'': 'src'}, install_requires=['tensorflow>=1.1,<2'])\n"
PYPROJECT = '[project]\ndependencies = ["keras==2.2.*"]\n[tool.poetry]\npackages = [{from = "a"}]\n'
PIECES = [*"()[]{}:;,'\"`\\#%!?=\t\n\r\f\0 ~é\u2028", "'''", "lambda ", "print ", "\\ud800", "null"]


def _damaged(rng, text):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(parts))
        piece = rng.choice(rng.choice([PIECES, parts])) * rng.choice([1] * 20 + [0] * 8 + [2, 300])
        parts[at : at + rng.randint(0, 2)] = [piece]
    return "".join(parts)


def _source(name, text):
    with contextlib.suppress(Unreadable):
        source = parse_source(PurePosixPath(name), text.encode())
        assert source.ported or source.encode(source.text) == source.content
        rewrite(source, source.text + "added = 1\n")


def _manifest(text, suffix):
    with contextlib.suppress(Unreadable, ValueError):
        assert all(each.key for each in parse_manifest(text, Path("/"), suffix))


def _build_file(name, damaged):
    path, text = PurePosixPath(name), SavedText.of(damaged.encode()).text
    requirements.update(path, text, uses_absl=True)
    for found in shipping.find_distributions({path: text}, []):
        shipping.with_packages(found, ["keras_support"])


TARGETS = {
    "python2": lambda rng: _source("a.py", _damaged(rng, PYTHON2)),
    "cells": lambda rng: _source("a.ipynb", notebook(*(_damaged(rng, x) for x in CELLS))),
    "notebook": lambda rng: _source("a.ipynb", _damaged(rng, notebook(*CELLS))),
    "manifest": lambda rng: _manifest(_damaged(rng, MANIFEST), ".toml"),
    "list": lambda rng: _manifest(_damaged(rng, "a b/ # c\n'git@h:d'\nhttps://h/e\n"), ""),
    "setup": lambda rng: _build_file("setup.py", _damaged(rng, SETUP)),
    "pyproject": lambda rng: _build_file("pyproject.toml", _damaged(rng, PYPROJECT)),
}


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("rounds", [200, pytest.param(20_000, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("target", TARGETS)
def test_no_input_crashes_a_parser(target, rounds):
    for seed in range(rounds):
        try:
            TARGETS[target](random.Random(seed))
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
