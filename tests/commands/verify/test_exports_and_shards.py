"""Exports, and the ways in which workers share their work, against recordings of TF 1.15."""

import pytest

from tests.commands.verify import programs
from tests.commands.verify.faults import FAULTS
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.result import Verdict

pytestmark = pytest.mark.tensorflow


def test_two_workers_decode_and_evaluate_their_shares_and_export_the_same(tmp_path):
    result = programs.follow(tmp_path, "served", workers=2)
    assert result.verdict is Verdict.PARITY, as_text(result)
    counted = "shared decodings", "shared evaluations", "signatures", "exported outputs"
    assert [result.compared[each] for each in counted] == [4, 1, 2, 2]
    assert not any("made up" in note for note in result.notes)


@pytest.mark.sweep
def test_each_fault_of_sharded_input_and_serving_is_named(tmp_path):
    titles = (
        "rows that look at each other",
        "a worker's sums are lost",
        "the export scales its input",
    )
    edits = [edit for title in titles for edit in FAULTS[f"served: {title}"].edits]
    result = programs.follow(tmp_path, "served", edits, workers=2)
    found = {(each.kind, each.subject) for each in result.differences}
    expected = ("input", "features/size"), ("metric", "metrics/error")
    assert found >= {*expected, ("export", "serving_default/outputs/guess")}, as_text(result)
