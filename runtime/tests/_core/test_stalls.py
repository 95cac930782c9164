"""A step that never ends is an error, and a wait for a busy chief is not."""

import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, launch

pytestmark = pytest.mark.tensorflow


@pytest.mark.sweep
def test_only_the_time_with_all_workers_in_the_step_counts(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "programs/stalling.py", tmp_path)
    add_support(tmp_path)
    (status, chief), (other_status, other) = launch(tmp_path, ["stalling.py"], workers=2)
    assert "RESULT 2.0" in chief and "RESULT 2.0" in other
    assert "DeadlineExceededError" in chief and "KERAS_SUPPORT_STEP_TIMEOUT to more" in chief
    assert status and other_status


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    from keras_support._core import stalls

    monkeypatch.setenv("KERAS_SUPPORT_STEP_TIMEOUT", "1h")
    with pytest.raises(ValueError, match="KERAS_SUPPORT_STEP_TIMEOUT is '1h'"):
        stalls._watch.__wrapped__()
