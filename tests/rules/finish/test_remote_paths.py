"""Paths that TensorFlow can no longer open are found by reading. None is opened."""

import json

import pytest

from tests.harness.converting import converted

HEAD = "import os\nimport pandas as pd\nimport tensorflow as tf\n"
READ = "tf.data.TFRecordDataset"


@pytest.mark.parametrize(
    "code",
    [
        f"{READ}(['s3://bucket/a', 'b'])",
        "tf.gfile.Glob(filename='hdfs://node/%s*' % 'train')",
        f"R = 'hdfs://node'\ndef read(x):\n    return {READ}(x)\nread(os.path.join(R, 'a'))",
        f"def path(n):\n    return f's3://bucket/{{n}}'\n{READ}([path(n) for n in 'ab'])",
        f"{READ}('s3://bucket/{{}}'.format(1))",
        "def model_fn(features, mode):\n    return tf.estimator.EstimatorSpec(mode, features)\n"
        "tf.estimator.Estimator(model_fn, model_dir='s3://bucket/model').predict(lambda: 1)",
    ],
)
def test_a_path_that_tensorflow_is_given_is_left_as_work(code):
    result = converted(HEAD + code + "\n")
    assert [each.code for each in result.errors] == ["TFM135"]
    assert result.text.count("TODO(tfmigrate TFM135)") == 1


@pytest.mark.parametrize(
    "code",
    [
        "tf.flags.DEFINE_string('data', 's3://bucket/a', 'Where.')",
        "import argparse\nargparse.ArgumentParser().add_argument('--to', default='hdfs://node/a')",
        f"{READ}(os.environ.get('DATA', 's3://bucket/a'))",
        f"{READ}('s3://bucket/a'.replace('s3://', '/mnt/'))",
        "tf.constant(pd.read_csv('s3://bucket/a').values)",
    ],
)
def test_a_path_that_it_may_be_given_is_reported(code):
    result = converted(HEAD + code + "\n")
    assert "TFM136" in result.codes and not result.errors


@pytest.mark.parametrize("scheme", ["s3", "hdfs"])
@pytest.mark.parametrize(
    ("code", "reported", "status"),
    [
        (f"{READ}('SCHEME://place/a')", "TFM135", 1),
        (f"{READ}(os.environ.get('DATA', 'SCHEME://place/a'))", "TFM136", 0),
    ],
)
@pytest.mark.parametrize("legacy", ["", "tf.logging.info('Read.')\n"], ids=["current", "legacy"])
def test_check_reports_both(workspace, scheme, code, reported, status, legacy):
    workspace.write({"train.py": HEAD + code.replace("SCHEME", scheme) + "\n" + legacy})
    shown = workspace.run("check", workspace.root, "--format", "json", status=status).stdout
    assert [(x["code"], x["line"]) for x in json.loads(shown)["findings"]] == [(reported, 4)]


def test_other_texts_are_not():
    result = converted(f'"""s3://bucket/a is an example."""\n{HEAD}{READ}("gs://bucket/s3://")\n')
    assert not result.codes & {"TFM135", "TFM136"}
