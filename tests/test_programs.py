"""Whole programs, converted with no edit, resume from TF1's checkpoint and print TF1's numbers."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.harness.processes import ROOT, assert_close, launch, results
from tests.harness.record_programs import PROGRAMS, RECORDINGS

pytestmark = pytest.mark.tensorflow
sweep = pytest.mark.sweep


def convert(name, tmp_path):
    folder = shutil.copytree(ROOT / PROGRAMS[name].folder, tmp_path / "program")
    done = subprocess.run(
        [sys.executable, "-m", "tfmigrate", "convert", folder], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.mark.parametrize(
    ("name", "workers", "replicas"),
    [
        ("sparse_linear", 1, 1),
        ("sparse_linear", 2, 1),
        ("digits_cnn", 1, 2),
        ("ring_gan", 1, 2),
        pytest.param("masked_sums", 2, 1, marks=sweep),
        pytest.param("registry", 2, 1, marks=sweep),
        pytest.param("keras_inside", 1, 2, marks=sweep),
        pytest.param("steered", 2, 1, marks=sweep),
        pytest.param("two_inputs", 2, 1, marks=sweep),
        *(pytest.param(name, 1, 1, marks=sweep) for name in list(PROGRAMS)[1:]),
        *(pytest.param(x, 2, 1, marks=sweep) for x in ("digits_cnn", "ring_gan", "keras_inside")),
    ],
)
def test_prints_what_the_original_did_at_the_global_batch_size(name, workers, replicas, tmp_path):
    folder = convert(name, tmp_path)
    model_dir = shutil.copytree(RECORDINGS / name, tmp_path / "model")
    expected = json.loads((RECORDINGS / f"{name}.json").read_text())[str(workers * replicas)]

    printed = results(
        folder, PROGRAMS[name].arguments(model_dir), workers=workers, replicas=replicas
    )

    assert len(printed) == workers
    for result in printed:
        assert_close(result, expected)
    for path in (RECORDINGS / name).glob("model.ckpt-2.*"):
        assert (model_dir / path.name).read_bytes() == path.read_bytes()


@sweep
def test_an_evaluator_scores_the_last_checkpoint_and_a_parameter_server_leaves(tmp_path):
    folder = convert("steered", tmp_path)
    model_dir = shutil.copytree(RECORDINGS / "steered", tmp_path / "model")
    expected = json.loads((RECORDINGS / "steered.json").read_text())["1"]["scores"]

    ended = launch(
        folder, PROGRAMS["steered"].arguments(model_dir), roles=["chief", "evaluator", "ps"]
    )

    assert [status for status, _ in ended] == [0, 0, 0], ended
    chief, evaluator = (
        json.JSONDecoder().raw_decode(x.split("RESULT ")[1])[0] for _, x in ended[:2]
    )
    assert chief["scores"] is None
    assert_close(evaluator["scores"], expected)
