"""Measures converted programs on workers that share this machine. Linux only."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from jobs import JobError, Program, Worker, run_in_turns
from programs import ENDLESS, LEGACY, MODELS, converted, installed, old_python, print_row, run_parts

_ALONE = "tf.estimator.Estimator(model_fn, sys.argv[1]).train(input_fn, steps=int(sys.argv[2]))"
_ON_WORKERS = """
config = tf.estimator.RunConfig(
    train_distribute=tf.distribute.experimental.MultiWorkerMirroredStrategy()
)
tf.estimator.train_and_evaluate(
    tf.estimator.Estimator(model_fn, sys.argv[1], config),
    tf.estimator.TrainSpec(input_fn, int(sys.argv[2])),
    tf.estimator.EvalSpec(input_fn),
)
"""
# It knows no name of keras_support, so that it serves any release.
_COUNT_COLLECTIVES = """
import tensorflow as _tf

def _counting(*args, trace=type(_tf.function(len)).get_concrete_function, **options):
    function = trace(*args, **options)
    ops = [x.op for each in function.graph.as_graph_def().library.function for x in each.node_def]
    if count := sum(op.startswith("Collective") for op in ops):
        print("collectives", count, flush=True)
    return function

type(_tf.function(len)).get_concrete_function = _counting
"""


def two_workers(options: argparse.Namespace) -> None:
    """A program that had a strategy keeps its arithmetic. Any other gets that of one device."""
    print_row("Steps per second", "Estimator", "converted", "ratio", "collectives", "KB sent")
    for name in options.models:
        arguments = (ENDLESS, 10**6, "Adagrad") if name == "table" else (ENDLESS,)
        alone = LEGACY / f"{name}.py"
        with contextlib.ExitStack() as stack:
            original = Path(stack.enter_context(tempfile.TemporaryDirectory()), "on_workers.py")
            original.write_text(alone.read_text().replace(_ALONE, _ON_WORKERS))
            programs = [Program(old_python("2.15"), original, arguments, workers=2)]
            for source in (original, alone):
                script = stack.enter_context(converted(source))
                script.write_text(_COUNT_COLLECTIVES + script.read_text())
                programs.append(Program(sys.executable, script, arguments, workers=2))
            try:
                old, *new = (chief for chief, _ in run_in_turns(programs, options.seconds))
            except JobError as error:
                # Estimator cannot exchange sparse gradients whose size changes between steps.
                if error.job.program != programs[0] or not error.mentions("Shape mismatch"):
                    raise
                old, new = None, [chief for chief, _ in run_in_turns(programs[1:], options.seconds)]
        for label, each in zip(("with a strategy", "without"), new, strict=True):
            _print_speed(f"{name}, {label}", old, each)


def _print_speed(label: str, old: Worker | None, new: Worker) -> None:
    cells = (f"{old.rate:.1f}", f"{new.rate / old.rate:.2f}x") if old else ("fails", "")
    count, sent = new.at("collectives").line.split()[1], new.per_step("loopback_bytes") / 2e3
    print_row(label, cells[0], f"{new.rate:.1f}", cells[1], count, f"{sent:.0f}")


def side_by_side(options: argparse.Namespace) -> None:
    """Each program as this checkout converts it, and as the other one does, on two workers."""
    heads = options.against[-15:], "this checkout", "ratio", "collectives", "ms of CPU"
    print_row("Steps per second", *heads)
    with installed(options.against) as other:
        for name in options.models:
            arguments = (ENDLESS, 10**6, "Adagrad") if name == "table" else (ENDLESS,)
            with contextlib.ExitStack() as stack:
                programs = []
                for tool in (other, None):
                    script = stack.enter_context(converted(LEGACY / f"{name}.py", tool))
                    script.write_text(_COUNT_COLLECTIVES + script.read_text())
                    programs.append(Program(sys.executable, script, arguments, workers=2))
                old, new = (chief for chief, _ in run_in_turns(programs, options.seconds))
            rates = f"{old.rate:.1f}", f"{new.rate:.1f}", f"{new.rate / old.rate:.2f}x"
            counts = " to ".join(x.at("collectives").line.split()[1] for x in (old, new))
            costs = " to ".join(f"{x.per_step('cpu_seconds') * 1e3:.1f}" for x in (old, new))
            print_row(name, *rates, counts, costs)


def write_images(folder: Path, side: int) -> None:
    import tensorflow as tf

    with tf.io.TFRecordWriter(str(folder / "all.tfrecord")) as writer:
        for index in range(256):
            coarse = tf.random.stateless_uniform([48, 48, 3], [0, index], maxval=255)
            image = tf.cast(tf.image.resize(coarse, [side, side]), tf.uint8)
            jpeg = tf.io.encode_jpeg(image).numpy()
            writer.write(jpeg)
            (folder / f"{index}.jpg").write_bytes(jpeg)


def decoding(options: argparse.Namespace) -> None:
    """Tiny images leave the model and its collectives, so the difference is the input's cost."""
    print("\nThe busiest worker, for each training step and for 400 batches of evaluation")
    heads = "step, ms CPU", "input, ms CPU", "step, MB read", "eval, s CPU", "eval, MB read"
    print_row("Input, workers", *heads)
    with contextlib.ExitStack() as stack:
        script = stack.enter_context(converted(LEGACY / "decoding.py"))
        large, tiny = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2))
        write_images(Path(large), 384)
        write_images(Path(tiny), 8)
        inputs = (tiny, "files"), (large, "files"), (large, "records")
        for count in (1, 2, 4):
            programs = [Program(sys.executable, script, (301, *each), count) for each in inputs]
            idle, *jobs = run_in_turns(programs)
            for (_, kind), workers in zip(inputs[1:], jobs, strict=True):
                _print_costs(f"{kind}, {count}", workers, idle)


def _print_costs(label: str, workers: list[Worker], idle: list[Worker]) -> None:
    step, rest = (max(x.per_step("cpu_seconds") for x in job) * 1e3 for job in (workers, idle))
    spans = [(each.at("trained"), each.at("ended")) for each in workers]
    figures = (
        *(step, step - rest, max(each.per_step("bytes_read") for each in workers) / 1e6),
        max(end.cpu_seconds - start.cpu_seconds for start, end in spans),
        max(end.bytes_read - start.bytes_read for start, end in spans) / 1e6,
    )
    print_row(label, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    parts = {"two-workers": two_workers, "decoding": decoding}
    run_parts(__doc__, parts, (*MODELS, "table"), side_by_side)
