"""The report of `make gpu` says what the GPUs were, and what failed."""

import runpy
import sys
from pathlib import Path

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts/gpu_report.py"))


def test_it_names_the_mock_and_keeps_all_that_a_failed_stage_printed():
    printing = "print('first' + 200 * chr(10) + 'last'); raise SystemExit({})"
    stages = [
        SCRIPT["run"](title, sys.executable, "-c", printing.format(status))
        for status, title in enumerate(["Good", "Bad"])
    ]
    text = SCRIPT["report"](["mock GPU"], True, stages)
    assert "nothing here ran on a real one" in text
    assert "| Good | passed |" in text and "| Bad | **failed** |" in text
    assert (text.count("\n    first\n"), text.count("\n    last\n")) == (1, 2)
    assert "mock" not in SCRIPT["report"](["Card"], False, stages)
