"""Runs converted programs under the probe, against recordings made on TensorFlow 1.15."""

import shlex
import sys

import pytest

from tests.commands.verify import programs
from tests.commands.verify.faults import FAULTS
from tests.harness.processes import ROOT
from tfmigrate.commands.verify.devices import Placement, find_gpus
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict

pytestmark = pytest.mark.tensorflow


def test_a_sound_conversion_passes_and_leaves_its_model_directory_alone(tmp_path):
    notes = tmp_path / "kept" / "notes"
    notes.mkdir(parents=True)
    (notes / "plan.txt").write_text("mine")
    (notes.parent / "scores.txt").write_text("old")

    result = programs.follow(tmp_path, "tagger", args=["--model_dir", str(notes.parent)])

    assert result.verdict is Verdict.PARITY, as_text(result)
    assert result.compared["training steps"] == 4
    assert result.compared["gradients"] == 4 * 10
    assert result.noise_gradients == ["hidden/bias"]
    assert any("Dropout masks" in note for note in result.notes)
    kept = {x.name: x.read_text() for x in notes.parent.rglob("*") if x.is_file()}
    assert kept == {"plan.txt": "mine", "scores.txt": "old"}


def test_two_workers_match_the_original_at_twice_the_batch(tmp_path):
    result = programs.follow(tmp_path, "tagger", workers=2)
    assert result.verdict is Verdict.PARITY, as_text(result)


def test_a_loop_of_the_programs_own_is_followed(tmp_path, warm):
    result = programs.follow(tmp_path, "loop")
    assert result.verdict is Verdict.PARITY, as_text(result)
    assert (result.compared["training steps"], result.compared["evaluation batches"]) == (6, 1)


def test_a_copy_of_a_draw_must_be_a_copy(tmp_path, warm):
    result = programs.follow(tmp_path / "sound", "targets")
    assert result.verdict is Verdict.PARITY, as_text(result)
    edit = "assign(target, online)", "assign(target, -online)"
    result = programs.follow(tmp_path / "faulty", "targets", [edit])
    assert "`target` does not start equal to `online`" in as_text(result)


@pytest.mark.parametrize(
    ("title", "kind", "step"),
    [
        ("optimizers: the schedule never advances", "update", 3),
        ("layers: the normal's default deviation", "initializer", 0),
        ("arithmetic: the leak is 0.3", "loss", 1),
        ("tagger: a wrong batch size", "input", 1),
    ],
)
def test_the_first_difference_is_the_fault(tmp_path, warm, title, kind, step):
    fault = FAULTS[title]
    result = programs.follow(tmp_path, fault.program, fault.edits)
    first = result.differences[0]
    assert (result.verdict, first.kind, first.step) == (Verdict.DIFFERENT, kind, step)
    assert first.original_line.startswith(f"{fault.program}.py:")
    assert first.converted_line.startswith(f"{fault.program}.py:")


def test_a_converted_program_that_fails_has_no_parity(tmp_path, warm):
    edit = "model.attach(", "raise KeyError('gone')\nmodel.attach("
    result = programs.follow(tmp_path, "tagger", [edit])
    assert result.verdict is Verdict.DIFFERENT
    assert (result.failure.side, result.failure.error) == ("converted", "KeyError: 'gone'")


@pytest.mark.sweep
def test_the_gpu_path_on_logical_devices(tmp_path):
    """Two logical CPUs stand for a worker's GPUs. That no real one was used must not go unsaid."""
    python = tmp_path / "python"
    command = [sys.executable, str(ROOT / "tests/harness/on_logical_cpus.py"), "2"]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    python.chmod(0o755)
    whole_batches = "replica_batches(input_fn(), strategy)", "input_fn()"
    placement = Placement(("-1",), "550.54")

    result = programs.follow(
        tmp_path, "optimizers", [whole_batches], placement=placement, python=str(python)
    )

    facts = result.runtimes["converted"]
    assert (facts["tf32"], facts["gpus"], facts["driver"]) == (False, 0, "550.54")
    assert result.tolerances.loss == 1e-4
    assert not (result.differences or result.failure), as_text(result)
    assert result.compared["training steps"] == 4
    assert result.verdict is Verdict.UNKNOWN


@pytest.mark.gpu
@pytest.mark.parametrize("workers", [1, 2])
def test_on_real_gpus(tmp_path, workers):
    found = find_gpus(sys.executable, thorough=False)
    if len(found.gpus) < workers:
        pytest.skip(f"needs {workers} GPUs")
    result = programs.follow(tmp_path, "tagger", workers=workers, placement=found)
    assert result.verdict is Verdict.PARITY, as_text(result)
    assert result.runtimes["converted"]["cuda"]


def test_an_output_that_the_step_does_not_need_is_not_run_for_the_record(tmp_path, warm):
    returned = 'return {"logits": logits, "table": table'
    edit = returned, f'{returned}, "shown": tf.numpy_function(lambda x: 1 / 0, [net], tf.float32)'
    result = programs.follow(tmp_path, "tagger", [edit])
    assert result.verdict is Verdict.PARITY, as_text(result)
