"""TF1's names in strings and in files of settings."""

import pytest

from tests.harness.converting import converted

HEADER = "import importlib, sys\nimport tensorflow as tf\n"
MAIN = "if __name__ == '__main__':\n    print(tf.log(2.0), make(sys.argv[1]))\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("eval('tf.log(x)')", "with_old_names(globals(), {'tf.log': tf.math.log})"),
        ("a = ['tf.nn.relu']\neval(sys.argv[1])", "{'tf.nn.relu': tf.nn.relu}"),
        ("eval('tf.train.%s(0.1)' % kind)", "'tf.train.RMSPropOptimizer': optimizers.RMSProp"),
        ("getattr(tf.train, 'AdamOptimizer')(0.1)", "optimizers.Adam(0.1)"),
        ("getattr(tf.train, args.optimizer)(0.1)", '"GradientDescentOptimizer": optimizers.SGD'),
        ("x = tf.sin(getattr(tf.nn, args.activation)(x))", "getattr(tf.nn, args.activation)"),
        ("print('Please use tf.log for this', eval(sys.argv[1]), tf.sin(x))", "(globals()))"),
    ],
)
def test_a_name_in_a_text_gets_its_equivalent(code, expected):
    result = converted(f"{HEADER}{code}\n")
    assert expected in result.text and not result.errors


@pytest.mark.parametrize(
    "code",
    [
        "eval('tf.contrib.gan.gan_model')",
        "eval('tf.layers.' + name)",
        "eval('tf.log(2.0)', {'tf': tf})",
        "exec('y = tf.log(2.0)')",
        "importlib.import_module('tensorflow.contrib.rnn')",
        "for name in ['sin', 'log']:\n    getattr(tf, name)(x)",
        "import gin.tf.external_configurables",
    ],
)
def test_what_cannot_be_given_an_equivalent_is_work(code):
    result = converted(f"{HEADER}{code}\n")
    assert result.errors and "TODO(tfmigrate" in result.text


@pytest.mark.parametrize(
    ("make", "file", "setting"),
    [
        ("gin.parse_config_file(path)", "a.gin", "train.optimizer = @tf.train.AdamOptimizer"),
        ("gin.parse_config_file(path)", "a.gin", "import gin.tf.external_configurables"),
        ("pydoc.locate(path)", "a.json", '{"cell": "tensorflow.contrib.rnn.GRUCell"}'),
        ("yaml.load(path)", "a.yml", "scale: !!python/name:tensorflow.log ''"),
    ],
)
def test_a_legacy_name_in_settings_blocks_what_looks_it_up(workspace, make, file, setting):
    main = f"{HEADER}import gin, pydoc, yaml\ndef make(path):\n    return {make}\n{MAIN}"
    workspace.write({"main.py": main, f"conf/{file}": f"\n{setting}\n"})
    report = workspace.convert(status=1).stdout
    assert f"TFM132 conf/{file}:2 names" in report and "Entry points with work left" in report


def test_settings_that_nothing_looks_up_are_no_work(workspace):
    main = f"{HEADER}import yaml\ndef make(path):\n    return yaml.safe_load(path)\n{MAIN}"
    workspace.write({"main.py": main, "a.yaml": "note: tf.contrib.slim\n"}).convert()


@pytest.mark.tensorflow
def test_an_evaluated_setting_means_what_it_did(workspace):
    settings = "optimizer: tf.train.AdagradOptimizer(0.1)  # Not tf.contrib.gan.gan_model\n"
    main = f"{HEADER}def make(text, rate=0.5):\n    return eval(text)\n{MAIN}"
    workspace.write({"main.py": main, "conf/model.yaml": settings}).convert()
    namespace = {"__name__": "main"}
    exec((workspace / "main.py").read_text(), namespace)
    from keras_support.optimizers import Adagrad

    assert namespace["make"]("tf.train.AdagradOptimizer") is Adagrad
    assert namespace["make"]("tf.nn.relu(-rate)") == 0
    assert (workspace / "conf/model.yaml").read_text() == settings
