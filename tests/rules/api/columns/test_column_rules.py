"""What the rules for columns and canned Estimators write."""

import re

import pytest

from tests.harness.converting import converted

IMPORT = "import tensorflow as tf\n"


def flat(result):
    """The text, however its lines were wrapped."""
    return re.sub(r",?\s*\)", ")", re.sub(r"\(\s+", "(", re.sub(r"\s+", " ", result.text)))


@pytest.mark.parametrize(
    "alias", ["from tensorflow import feature_column as fc", "fc = tf.feature_column"]
)
def test_an_alias_moves_so_that_its_uses_stay(alias):
    result = converted(f"{IMPORT}{alias}\n\nage = fc.numeric_column( 'age' )\n")
    assert "from keras_support import columns as fc" in result.text
    assert "age = fc.numeric_column( 'age' )" in result.text
    assert "feature_column" not in result.text


def test_private_classes_have_equivalents_but_subclasses_are_reported():
    source = "from tensorflow.python.feature_column import feature_column_v2 as v2\n"
    result = converted(f"{source}found = isinstance(x, v2.NumericColumn)\n")
    assert "NumericColumn" in result.text
    assert not result.errors
    assert converted(f"{source}class Mine(v2.DenseColumn):\n    pass\n").errors


@pytest.mark.parametrize(
    ("version", "lenient", "reported"),
    [("1.15", False, False), ("2.15", True, False), (None, True, True)],
)
def test_the_range_check_follows_the_version(version, lenient, reported):
    source = f"{IMPORT}c = tf.feature_column.categorical_column_with_identity('a', 3)\n"
    result = converted(source, version)
    assert ("check_range=False" in result.text, "TFM701" in result.codes) == (lenient, reported)


def test_tensorflow_2_took_the_vocabulary_arguments_in_another_order():
    call = "tf.feature_column.categorical_column_with_vocabulary_file('a', path, 3, tf.int64, 0)"
    assert "3, dtype=tf.int64, default_value=0)" in flat(converted(IMPORT + call, "2.15"))


@pytest.mark.parametrize(
    ("version", "namespace", "reduction", "optimizer"),
    [
        ("1.15", "tf", "sum", "=optimizers.Adagrad(learning_rate=0.05)"),
        ("2.15", "tf.compat.v1", "sum", "=optimizers.Adagrad(learning_rate=0.05)"),
        ("2.15", "tf", "sum_over_batch_size", "keras2_optimizers.Adagrad(learning_rate=0.001)"),
    ],
)
def test_defaults_are_written_out(version, namespace, reduction, optimizer):
    result = converted(f"{IMPORT}m = {namespace}.estimator.DNNClassifier([4], deep)\n", version)
    assert re.search(f"loss_reduction=.{reduction}['\"]", result.text)
    assert optimizer in flat(result)
    assert not result.errors


def test_without_a_version_there_is_no_guess_and_a_later_run_finishes():
    first = converted(f"{IMPORT}m = tf.estimator.DNNClassifier([4], deep)\n", None)
    assert [finding.code for finding in first.errors] == ["TFM702"]
    assert "tf.estimator.DNNClassifier([4], deep)" in first.text
    assert "learning_rate=0.05" in converted(first.text, "1.15").text


def test_an_optimizer_that_may_be_a_name_keeps_its_rate():
    result = converted(f"{IMPORT}m = tf.estimator.LinearRegressor(wide, optimizer=args.name)\n")
    assert "canned.get_optimizer(args.name, learning_rate=0.2)" in flat(result)


def test_parameters_after_the_partitioner_move_with_the_version():
    call = "m = tf.estimator.LinearRegressor(wide, 'dir', 1, None, 'Ftrl', None, other)\n"
    assert "other" not in converted(IMPORT + call, "1.15").text
    assert "warm_start_from=other" in converted(IMPORT + call, "2.15").text


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("estimator.BoostedTreesClassifier", "XGBoost"),
        ("estimator.experimental.LinearSDCA", "Ftrl"),
    ],
)
def test_what_has_no_equivalent_says_what_to_do(name, advice):
    (finding,) = converted(f"{IMPORT}m = tf.{name}(a, b)\n").errors
    assert advice in finding.remedy


def test_column_layers_become_attributes_under_their_old_names():
    result = converted(
        """
        import tensorflow as tf

        def model_fn(features, labels, mode, params):
            with tf.variable_scope("deep"):
                net = tf.feature_column.input_layer(features, params["columns"])
            for size in params["sizes"].split(","):
                net = tf.layers.dense(net, size)
            return tf.estimator.EstimatorSpec(mode, predictions=net)

        model = tf.estimator.Estimator(model_fn, params=settings)
        """
    )
    assert 'DenseFeatures(params["columns"], name="deep>input_layer")' in flat(result)
    assert "keras.layers.Dense(int(size))" in flat(result)
