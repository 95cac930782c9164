"""Converted canned Estimators resume from an old TensorFlow's checkpoint and go on as it did."""

import functools
import json
from pathlib import Path

import pytest

from tests.harness import record_canned
from tests.harness.converting import converted
from tests.harness.processes import assert_close

pytestmark = pytest.mark.tensorflow

FOLDER = Path(__file__).parents[1] / "legacy/canned"
RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}


@functools.cache
def converted_cases(family):
    version = "2.15" if family.endswith("tf2") else "1.15"
    result = converted((FOLDER / f"{family}.py").read_text(), version)
    assert not result.errors
    namespace = {"__name__": family}
    exec(compile(result.text, f"<{family}, converted>", "exec"), namespace)
    return namespace


def write_checkpoint(folder, saved):
    import tensorflow as tf

    tf.raw_ops.SaveV2(
        prefix=str(folder / "start"),
        tensor_names=list(saved),
        shape_and_slices=[""] * len(saved),
        tensors=[tf.constant(value, dtype) for dtype, value in saved.values()],
    )
    (folder / "checkpoint").write_text('model_checkpoint_path: "start"\n')


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family, cases in RECORDED.items() for name in cases]
)
def test_scores_predictions_and_checkpoint_are_the_old_ones(family, name, tmp_path):
    recorded = RECORDED[family][name]
    write_checkpoint(tmp_path, recorded["start"])
    result = record_canned.plain(converted_cases(family)[name](str(tmp_path)))
    assert_close(record_canned.saved(str(tmp_path)), recorded["end"], 2e-5, 2e-6)
    assert_close(result, recorded["result"], 2e-5, 2e-6)
