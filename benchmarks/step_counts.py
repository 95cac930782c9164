"""Counts what one training step of each program makes the mock's GPUs do, in the mock's Python.

TF_CPP_VMODULE=log_memory=2 python step_counts.py SCRIPT...
"""

import collections
import contextlib
import ctypes
import json
import math
import os
import re
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mock_gpu
from tensorflow.python.eager import context

from keras_support._core import hooks

Counts = collections.Counter[str]
Shapes = list[list[int]]
Outputs = list[tuple[str, list[int]]]

_LIBRARY = ctypes.CDLL(mock_gpu.LIBRARY)
_LIBRARY.mock_bytes.restype = _LIBRARY.mock_copies.restype = ctypes.c_long
_COPIES = ("to host", "from host", "between")
_STEPS = 4
# These pass a tensor on, or read only its shape.
_FREE = re.compile(
    "_|Collective|Enter|Exit|ExpandDims|Identity|Iterator|Merge|NextIteration|Optional|Rank|Reshape"
    "|Const|Shape|Size|Snapshot|Squeeze|StopGradient|Switch|TensorList(Push|Pop|Get|Set)|AssignVariableOp"
)
_PICKS = re.compile("Gather|Slice|StridedSlice$")
_OUTPUT = re.compile(r'MemoryLogTensorOutput.*?kernel_name: "(.*?)" +(?:index: (\d+))?(.*)')


class Counted(Exception):
    """Ends a program, with the counts of one of its steps."""


def products(node: Any, inputs: Shapes, output: list[int]) -> int:
    """The multiply-adds of a product, a convolution or an LSTM."""
    if node.op == "MatMul" or node.op.startswith("BatchMatMul"):
        turned = any(x in node.attr and node.attr[x].b for x in ("transpose_a", "adj_x"))
        return math.prod(output) * inputs[0][-2 if turned else -1]
    if node.op == "Conv2D":
        return math.prod(output) * math.prod(inputs[1][:3])
    if node.op.startswith("Conv2DBackprop"):
        weights = output if node.op.endswith("Filter") else inputs[1]
        return math.prod(inputs[2][:3]) * math.prod(weights)
    if node.op.startswith("BlockLSTM"):
        return math.prod(inputs[1][:2]) * math.prod(inputs[4]) * (2 if "Grad" in node.op else 1)
    return 0


def _outputs_of(run: Callable[[], Any]) -> Outputs:
    """The name and the shape of each tensor that an op gives, from TensorFlow's log of them."""
    with tempfile.TemporaryFile("w+") as log:
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            run()
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        log.seek(0)
        found = _OUTPUT.findall(log.read())
    sizes = re.compile(r"dim \{ *(?:size: (\d+))?").findall
    return [(f"{op}:{index or 0}", [int(x or 0) for x in sizes(rest)]) for op, index, rest in found]


def _arithmetic(outputs: Outputs, nodes: dict[str, Any]) -> Counts:
    shapes, runs = dict(outputs), collections.Counter(name for name, _ in outputs)
    counts: Counts = collections.Counter()
    for node in nodes.values():
        names = [x if ":" in x else f"{x}:0" for x in node.input if not x.startswith("^")]
        is_update = node.op.startswith("Resource") and "Gather" not in node.op
        times = (
            min((runs[x] for x in names if x in runs), default=0)
            if is_update
            else runs[f"{node.name}:0"]
        )
        if times and not _FREE.match(node.op):
            inputs, output = [shapes.get(x, []) for x in names], shapes.get(f"{node.name}:0", [])
            own, device = products(node, inputs, output), node.device[-5:]
            touched = [output] if _PICKS.match(node.op) else [output, *inputs]
            counts[f"products {device}"] += times * own
            counts[f"all {device}"] += times * (own or max(map(math.prod, touched)))
            counts[f"update {device}"] += times * is_update * max(map(math.prod, touched))
    return counts


def _copies() -> Counts:
    time.sleep(0.5)  # Until the input has refilled its buffers.
    found = {f"bytes {x}": _LIBRARY.mock_bytes(kind) for kind, x in enumerate(_COPIES)}
    return collections.Counter(found | {"copies to host": _LIBRARY.mock_copies(0)})


def placed_nodes(run: Callable[[], Any]) -> dict[str, Any]:
    """The ops of the functions that first run in `run`, as they were optimized and placed."""
    context.enable_run_metadata()
    run()
    functions = context.export_run_metadata().function_graphs
    context.disable_run_metadata()
    graphs = (graph for each in functions for graph in each.partition_graphs)
    return {node.name: node for graph in graphs for node in graph.node}


def _since(before: Counts, outputs: Outputs, nodes: dict[str, Any]) -> Counts:
    counts = _copies()
    counts.subtract(before)
    counts.update(_arithmetic(outputs, nodes))
    return counts


def _in_fit(model: Any, dataset: Any, make: Any, shards: Any) -> None:
    """A longer call less a shorter one leaves out what a call costs, whatever its steps."""
    training = make(dataset)

    def steps(count: int) -> Callable[[], Any]:
        return lambda: training.run(count, sys.maxsize, False)

    nodes = placed_nodes(steps(2))
    counts = _since(_copies(), _outputs_of(steps(_STEPS + 1)), nodes)
    counts.subtract(_since(_copies(), _outputs_of(steps(1)), nodes))
    raise Counted({name: count / _STEPS for name, count in counts.items()})


class OwnLoop:
    """Counts from one step of a program's loop to the next, so with the making of a feed."""

    def __init__(self) -> None:
        self._taken = 0

    def __call__(self, step: Any, fetches: Any, compiled: Any, compute: Any) -> Any:
        results: dict[str, Any] = {}

        def run() -> None:
            results.update(compute(compiled.targets))

        self._taken += compiled.trains
        if compiled.trains and self._taken == 1:
            self._nodes = placed_nodes(run)
        elif compiled.trains and self._taken == 2:
            self._before, self._outputs = _copies(), _outputs_of(run)
        elif compiled.trains:
            raise Counted(_since(self._before, self._outputs, self._nodes))
        else:
            run()
        return results


def counts_of(script: str) -> Any:
    hooks.listen(training=_in_fit, fed_step=OwnLoop())
    with tempfile.TemporaryDirectory() as model_dir, contextlib.redirect_stdout(sys.stderr):
        sys.argv = [script, model_dir, "100", "100000", "Adagrad"]
        try:
            runpy.run_path(script, run_name="__main__")
        except Counted as end:
            return end.args[0]
    raise RuntimeError(f"{script} took no training step.")


if __name__ == "__main__":
    print("RESULT", json.dumps({Path(x).stem: counts_of(x) for x in sys.argv[1:]}))
