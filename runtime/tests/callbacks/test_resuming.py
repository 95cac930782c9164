"""Kills a cluster's chief while it saves, or its other worker, and starts the job again."""

import json
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness.processes import add_support, launch

pytestmark = pytest.mark.tensorflow


def step_of(name):
    return int(name.partition("-")[2].partition(".")[0].partition('"')[0])


def listed_step(model):
    pointer = model / "checkpoint"
    return step_of(pointer.read_text()) if pointer.exists() else 0


def wait_for(condition, job):
    while not condition():
        assert not job.done(), job.result()
        time.sleep(0.001)


def kill(model, job, index, rng):
    """Returns whether the chief was in the middle of a save."""

    def is_saving():
        newest = max(step_of(name) for name in os.listdir(model) if name.startswith("model.ckpt"))
        return newest > listed_step(model)

    start = listed_step(model)
    wait_for(lambda: listed_step(model) > start + 1, job)
    pids = [int(Path(f"{model}.{each}.pid").read_text()) for each in (index, 1 - index)]
    wait_for(is_saving, job)
    time.sleep(rng.uniform(0, 0.05 if index else 0.005))
    os.kill(pids[0], signal.SIGKILL)
    return is_saving()


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=pytest.mark.sweep)])
def test_a_killed_job_resumes_from_a_whole_checkpoint(tmp_path, kills):
    shutil.copy(Path(__file__).parents[1] / "programs/saving.py", tmp_path)
    add_support(tmp_path)
    model, rng, in_saves = tmp_path / "model", random.Random(0), 0
    for attempt in range(kills + 1):
        step, steps = listed_step(model), 10**6 if attempt < kills else 1
        with ThreadPoolExecutor(1) as thread:
            job = thread.submit(launch, tmp_path, ["saving.py", model, steps], workers=2)
            if attempt < kills:
                in_saves += kill(model, job, attempt % 2, rng) and attempt % 2 == 0
        for index in range(2):
            found = json.loads(Path(f"{model}.{index}.json").read_text())
            assert found == {"step": step, "values": [step]}
    assert [status for status, _ in job.result()] == [0, 0]
    assert listed_step(model) == step + 1 > 2 * kills
    print(f"{kills} kills, {in_saves} of them of the chief during a save")
