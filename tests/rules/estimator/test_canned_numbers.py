"""Converted canned Estimators resume from an old TensorFlow's checkpoint and go on as it did."""

import functools
import json
from pathlib import Path

import pytest

from tests.harness import record_canned
from tests.harness.converting import converted
from tests.harness.processes import add_support, assert_close, results

pytestmark = pytest.mark.tensorflow

FOLDER = Path(__file__).parents[2] / "legacy/canned"
RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}


@functools.cache
def converted_text(family):
    version = "2.15" if family.endswith("tf2") else "1.15"
    result = converted(record_canned.source_of(FOLDER / f"{family}.py"), version)
    assert not result.errors
    return result.text


@functools.cache
def converted_cases(family):
    namespace = {"__name__": family}
    exec(compile(converted_text(family), f"<{family}, converted>", "exec"), namespace)
    return namespace


def write_checkpoint(folder, saved):
    import tensorflow as tf

    folder.mkdir(exist_ok=True)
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


ON_WORKERS = {"tf1": "case_combined_regressor", "keras_tf1": "case_sequential"}
MAIN = f"""
from keras_support import multi_worker_strategy

multi_worker_strategy()
for family, name in {ON_WORKERS}.items():
    getattr(__import__(family), name)(family + "_model")
print("RESULT null")
"""


@pytest.mark.sweep
def test_two_workers_with_half_the_batch_each_train_alike(tmp_path):
    add_support(tmp_path)
    (tmp_path / "main.py").write_text(MAIN)
    for family, name in ON_WORKERS.items():
        (tmp_path / f"{family}.py").write_text(converted_text(family).replace("batch(4", "batch(2"))
        write_checkpoint(tmp_path / f"{family}_model", RECORDED[family][name]["start"])
    results(tmp_path, ["main.py"], workers=2)
    for family, name in ON_WORKERS.items():
        saved = record_canned.saved(str(tmp_path / f"{family}_model"))
        assert_close(saved, RECORDED[family][name]["end"], 2e-5, 2e-6)


def test_an_export_has_the_old_signatures_and_its_vocabularies(tmp_path):
    import tensorflow as tf

    from keras_support import export_model, parsing_serving_input
    from keras_support.v1 import canned, columns

    (tmp_path / "words.txt").write_text("a\nb\n")
    word = columns.categorical_column_with_vocabulary_file("word", tmp_path / "words.txt")
    model = canned.LinearModel([word], head=canned.ClassificationHead(label_vocabulary=["n", "y"]))
    model({"word": tf.constant(["a"])})
    model.wide.set_weights([tf.constant([[-1.0], [1.0]]), tf.zeros(1)])
    receive = parsing_serving_input(columns.make_parse_example_spec([word]))
    folder = export_model(model, tmp_path / "export", receive)
    (tmp_path / "words.txt").unlink()

    loaded = tf.saved_model.load(folder.decode())
    assert set(loaded.signatures) == {"classification", "predict", "regression", "serving_default"}
    example = tf.train.Example()
    example.features.feature["word"].bytes_list.value.append(b"b")
    sent = tf.constant([example.SerializeToString()])
    assert loaded.signatures["predict"](examples=sent)["classes"].numpy().tolist() == [[b"y"]]
    assert set(loaded.signatures["serving_default"](inputs=sent)) == {"classes", "scores"}
