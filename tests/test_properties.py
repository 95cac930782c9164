"""What must hold for any source, on generated programs and on samples saved in odd ways."""

import ast
import codecs
import random
import re
from pathlib import Path

import pytest

from tests.workspace import notebook

SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("*/*.py"))
EXPRESSIONS = [
    "tf.log({})",
    "tf.to_float( {} )",
    "tf.nn.dropout({}, 0.9)",
    "tf.reduce_sum({}, keep_dims=True)",
    "tf.concat([{},  # left\n  x], 1)",
    "tf.random_normal([2], seed=1) + {}",
    "tf.contrib.kfac.fit({})",
    "(lambda z: {})(1)",
    "-({} if x else 2)",
]
STATEMENTS = ["y = {}", "print({}); z = 1", "if x: y = {}", "y = [{} for _ in 'ab']  # why"]
BLOCKS = ["if x:", "for i in x:", "def f(x):", "with open(x) as y:", "class A:"]
FORMS = [("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("gbk", b""), ("latin-1", b"")]
SEEDS = [*range(24), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(24, 400))]


def _expression(rng, depth):
    return rng.choice(EXPRESSIONS).format(_expression(rng, depth - 1)) if depth else "x"


def _block(rng, indent, unit):
    lines = []
    for _ in range(rng.randint(1, 3)):
        lines.append(f"{indent}kept  =  {rng.random()} ,'é'\n")
        if len(indent) < 2 * len(unit) and rng.random() < 0.4:
            lines += [f"{indent}{rng.choice(BLOCKS)}\n", *_block(rng, indent + unit, unit)]
        else:
            statement = rng.choice(STATEMENTS).format(_expression(rng, rng.randint(1, 3)))
            lines.append(f"{indent}{statement}\n")
    return lines


def _generated(rng):
    module = rng.choice(["tensorflow", "tensorflow.compat.v1"])
    unit = rng.choice(["\t", "  ", "    "])
    return [f"import {module} as tf\n", *("".join(_block(rng, "", unit)) for _ in range(3))]


def _mutated(rng):
    """A sample with lines of the user's own between its top-level statements."""
    text = rng.choice(SAMPLES).read_text()
    lines = text.splitlines(keepends=True)
    for node in reversed(ast.parse(text).body[1:]):
        if not getattr(node, "module", "") and rng.random() < 0.5:
            lines.insert(node.end_lineno, f"# kept é {rng.random()} \n")
    return ["".join(lines)]


def _saved(rng, text):
    encoding, mark = rng.choice(FORMS)
    endings = rng.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = re.sub("\n", lambda _: rng.choice(endings), f"# coding: {encoding}\n{text}")
    return mark + (text.rstrip() if rng.random() < 0.3 else text).encode(encoding)


@pytest.mark.parametrize("seed", SEEDS)
def test_output_parses_settles_keeps_other_lines_and_can_be_undone(workspace, seed):
    rng = random.Random(seed)
    parts = _mutated(rng) if seed % 6 == 0 else _generated(rng)
    is_notebook = seed % 6 == 1
    name = "a.ipynb" if is_notebook else "a.py"
    content = notebook(*parts).encode() if is_notebook else _saved(rng, "".join(parts))
    before = workspace.write({name: content}).snapshot()

    first = workspace.convert(status=None)
    assert first.exit_code in (0, 1) and not re.search("TFM00|TFM102", first.stdout), first.output
    converted = (workspace / name).read_bytes()
    assert converted != content
    if not is_notebook:
        ast.parse(converted)
    kept = [line for line in content.splitlines(keepends=True)[:-1] if b"kept" in line]
    assert [line for line in kept if line not in converted] == []

    once = workspace.snapshot()
    workspace.convert(status=first.exit_code)
    assert workspace.snapshot() == once
    workspace.run("undo", workspace.root)
    assert workspace.snapshot() == before
