"""An original that no larger batch fits is compared on its own batches."""

import pytest

from tests.commands.verify import programs
from tfmigrate.commands.verify.probes.recording import Writer
from tfmigrate.commands.verify.processes import Outcome
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict
from tfmigrate.commands.verify.verification import Verification

pytestmark = pytest.mark.tensorflow


def recorded(verification, work, attempt):
    """As on TensorFlow 1.15, where the original fails once its batch is multiplied."""
    if verification.one_batch:
        return programs.recording(work, "tied")
    writer = Writer(str(work / "original"))
    writer.log("batch", multiplied=True)
    writer.log("failed", error="ValueError: Cannot reshape a tensor with 32 elements")
    outcome = Outcome(work / "original")
    outcome.errors.write_text("")
    return outcome


def verified(folder, monkeypatch, edits=()):
    monkeypatch.setattr(Verification, "record", recorded)
    program = programs.converted_copy(folder / "program", "tied", edits)
    verification = Verification(program, program, ["tied.py"], programs.strongest(), "", workers=2)
    return verification.run(folder, programs.ON_CPU)


def test_both_ways_to_share_a_step_reach_parity(tmp_path, monkeypatch):
    result = verified(tmp_path, monkeypatch)
    assert result.verdict is Verdict.PARITY, as_text(result)
    assert result.sharings == {"stretched", "single"}
    assert result.compared["training steps"] == 12
    assert any("one of its batches at a time" in note for note in result.notes)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("edit", "kind"),
    [(("reduce_sum(", "reduce_mean("), "loss"), (("4), scores", "4), 2 * scores"), "gradient")],
)
def test_a_fault_in_either_is_found(tmp_path, monkeypatch, edit, kind):
    result = verified(tmp_path, monkeypatch, [edit])
    assert (result.verdict, result.differences[0].kind) == (Verdict.DIFFERENT, kind)


@pytest.mark.sweep
def test_a_batch_that_was_left_as_it_was_is_no_parity(tmp_path, monkeypatch):
    edit = " * multi_worker_strategy().num_replicas_in_sync", ""
    assert verified(tmp_path, monkeypatch, [edit]).verdict is Verdict.UNKNOWN
