"""Runs the checks on a few lines of code, after a header that makes a strategy."""

import ast
import textwrap
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.base.conversion import Request
from tfmigrate.commands.check.search import faults_in
from tfmigrate.engine.grouping import split

HEADER = """
import contextlib, functools, glob, itertools, json, os, pathlib
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tqdm.auto import tqdm
strategy = tf.distribute.MultiWorkerMirroredStrategy()
n = strategy.num_replicas_in_sync
"""


def findings(*texts, **others):
    sources = {"main.py": HEADER + "\n".join(map(textwrap.dedent, texts))}
    sources |= {f"{name}.py": textwrap.dedent(text) for name, text in others.items()}
    texts = {PurePosixPath(path): text for path, text in sources.items()}
    imports = {path: imported_names(ast.parse(text), path) for path, text in texts.items()}
    request = Request(texts, imports=imports)
    return [fault.finding for program in split(request) for fault in faults_in(program, {})]


def codes(*texts, **others):
    """The numbers of the errors and warnings."""
    found = findings(*texts, **others)
    return " ".join(sorted(x.code[3:] for x in found if x.severity.value != "note"))
