"""Plain names and their arguments, as text. test_mappings.py compares their numbers."""

import pytest

from tests.harness.converting import converted

TF = "import tensorflow as tf\n"
V1 = "import tensorflow.compat.v1 as tf\n"

EXPRESSIONS = {
    "tf.log(x)": "tf.math.log(x)",
    "tf.reduce_sum(x, 1, keep_dims=True)": "tf.reduce_sum(x, 1, keepdims=True)",
    "tf.reduce_sum(x, axis=a, reduction_indices=b)": "tf.reduce_sum(x, axis=a if b is None else b)",
    "tf.reduce_sum(x, **options)": "tf.reduce_sum(x, **options)",
    "tf.argmax(x, 1, 'n')": "tf.argmax(x, 1, name='n')",
    "tf.nn.in_top_k(p, t, 1)": "tf.nn.in_top_k(predictions=p, targets=t, k=1)",
    "tf.nn.dropout(x, 0.9)": "tf.nn.dropout(x, rate=0.1)",
    "tf.nn.dropout(x, 1 - p)": "tf.nn.dropout(x, rate=p)",
    "tf.nn.dropout(x, a - b)": "tf.nn.dropout(x, rate=1 - (a - b))",
    "tf.nn.dropout(x, keep_prob=a if b else c)": "tf.nn.dropout(x, rate=1 - (a if b else c))",
    "tf.to_float(x)": "tf.cast(x, tf.float32)",
    "tf.div(x, 2.0)": "tf.divide(x, 2.0)",
    "tf.div(x, 2)": "ops.div(x, 2)",
    "tf.where(a > 0, a, b)": "tf.where(a > 0, a, b)",
    "tf.where(a > 0, b, c)": "ops.where(a > 0, b, c)",
    "tf.gfile.Rename(oldname=a, newname=b)": "tf.io.gfile.rename(src=a, dst=b)",
    "tf.saved_model.tag_constants.SERVING": "tf.saved_model.SERVING",
    "tf.logging.warn('%s', x)": "tf.get_logger().warning('%s', x)",
    "tf.logging.set_verbosity(tf.logging.INFO)": 'tf.get_logger().setLevel("INFO")',
    "x.get_shape()[-1].value": "x.get_shape()[-1]",
    "input_shape[0].value": "tf.compat.dimension_value(input_shape[0])",
    "x.shape.dims[0].value, flags[0].value": "x.shape.dims[0].value, flags[0].value",
    "d.apply(tf.contrib.data.batch_and_drop_remainder(8))": "d.batch(8, drop_remainder=True)",
    "tf.contrib.data.unbatch()": "tf.data.experimental.unbatch()",
    "d.map_with_legacy_function(f).output_types": "ops.output_types(d.map(f))",
    "tf.keras.layers.experimental.preprocessing.Rescaling": "tf.keras.layers.Rescaling",
    "tf.contrib.training.HParams(a=1)": "HParams(a=1)",
    "tf.contrib.framework.nest.flatten(x)": "tf.nest.flatten(x)",
}


@pytest.mark.parametrize("header", [TF, V1])
def test_expressions(header):
    body = "".join(f"    yield {expression}\n" for expression in EXPRESSIONS)
    result = converted(f'{header}\n\ndef f(a, b, c, d, x):\n    "" "" ""\n{body}')
    lines = [line.strip() for line in result.text.splitlines() if "yield" in line]
    assert lines == [f"yield {expression}" for expression in EXPRESSIONS.values()]
    assert not result.errors


@pytest.mark.parametrize(
    "source",
    [
        TF + "def f(tf):\n    return tf.log(1)\n",
        "import other as tf\ny = tf.nn.dropout(x, 0.9)\n",
        TF + "y = tf.where(c, tf.nn.dropout(x, 0.1), tf.strings.split(s))\n",
    ],
)
def test_what_is_current_or_foreign_stays(source):
    assert converted(source, "2.15").text == source


def test_a_call_that_depends_on_an_unknown_version_is_not_guessed():
    result = converted(TF + "y = tf.nn.dropout(x, 0.9)\nz = tf.nn.dropout(x, keep_prob=k)\n", None)
    assert [(each.line, each.code) for each in result.errors] == [(2, "TFM112")]
    assert "tf.nn.dropout(x, rate=1 - k)" in result.text


def test_private_names_become_public_and_their_imports_go():
    result = converted("""
        from tensorflow.python.ops import math_ops
        from tensorflow.python.platform import tf_logging as logging
        from tensorflow.python.util.tf_export import tf_export

        @tf_export("f")
        def f(x):
            logging.log(logging.WARN, "x")
            return math_ops.reduce_sum(x, keep_dims=True)
    """)
    assert "tensorflow.python" not in result.text and "tf_export" not in result.text
    assert 'tf.get_logger().log(logging.WARNING, "x")' in result.text
    assert "tf.reduce_sum(x, keepdims=True)" in result.text


def test_aliases_that_numpy_removed():
    source = "import numpy as np\nx = np.zeros(1, np.int), np.NaN\nf = lambda float: np.float(1)\n"
    expected = "import numpy as np\nx = np.zeros(1, int), np.nan\nf = lambda float: np.float64(1)\n"
    assert converted(source).text == expected


@pytest.mark.parametrize(
    ("source", "code", "remedy"),
    [
        (TF + "tf.contrib.boosted_trees.estimator_batch.fit()", "TFM120", "YDF"),
        (V1 + "tf.TextLineReader()", "TFM120", "tf.data"),
        (TF + "getattr(tf.train, name)", "TFM120", "full name of each member"),
        ("from tensorflow.python.eager import core\ncore.x()", "TFM120", "public API"),
        ("import tensorflow_hub as hub\nhub.Module(url)", "TFM122", "SavedModel"),
        ("import tensorflow_addons", "TFM122", "Keras 3"),
    ],
)
def test_what_is_left_is_an_error_once_per_line(source, code, remedy):
    result = converted(source + "\n")
    assert result.errors and all(remedy in each.remedy for each in result.errors[-1:])
    assert len({each.line for each in result.errors}) == len(result.errors)
    assert "TODO(tfmigrate" in result.text
    assert result.errors[-1].code == code


def test_a_rare_stateless_op_stays_under_compat_v1():
    result = converted(TF + "y = tf.clip_by_average_norm(x, 1.0)\n")
    assert "tf.compat.v1.clip_by_average_norm(x, 1.0)" in result.text
    assert result.codes == {"TFM121"}


def test_a_seed_that_never_reached_the_estimator_is_removed():
    result = converted("""
        import tensorflow as tf
        tf.set_random_seed(1)
        def model_fn(features, labels, mode):
            tf.set_random_seed(2)
            return tf.estimator.EstimatorSpec(mode, predictions=features)
        estimator = tf.estimator.Estimator(model_fn)
    """)
    assert "seed(1)" not in result.text and "tf.random.set_seed(2)" in result.text
    assert {"TFM110", "TFM111"} <= result.codes


def test_a_comparison_keeps_its_result_in_a_file_that_earlier_passes_changed():
    result = converted("""
        import tensorflow as tf
        def input_fn():
            return tf.data.Dataset.from_tensor_slices({"ids": [1, 0]}).shuffle(2).batch(2)
        def model_fn(features, labels, mode):
            mask = features["ids"] != 0
            return tf.estimator.EstimatorSpec(mode, loss=loss_of(mask), train_op=tf.no_op())
        tf.estimator.Estimator(model_fn).train(input_fn)
    """)
    assert 'not ops.python_equal(features["ids"], 0)' in result.text
    assert "TFM113" in result.codes


def test_an_op_that_nothing_fetched_is_removed_but_not_from_an_input_pipeline():
    result = converted("""
        import tensorflow as tf
        def parse(x):
            tf.assert_positive(x)
            return x
        def build(x, dataset):
            tf.Print(x, [x])
            return dataset.map(parse)
    """)
    assert "assert_positive" in result.text and "rint" not in result.text
    assert result.codes == {"TFM114"}


@pytest.mark.parametrize(
    "expression",
    [
        "tf.summary.image('x', max_outputs=2)",
        "tf.summary.image('x')",
        "tf.contrib.losses.log_loss(labels=y, weights=w)",
        "tf.contrib.estimator.TowerOptimizer()",
        "np.asscalar()",
    ],
)
def test_a_call_that_lacks_an_argument_is_reported(expression):
    result = converted(f"import numpy as np\n{TF}def f(y, w):\n    return {expression}\n")
    assert any("lacks its argument" in finding.message for finding in result.errors)


def test_an_assignment_that_keras_ran_stays():
    result = converted("""
        import tensorflow as tf

        tf.logging.info("TF1")

        class Count(tf.keras.metrics.Metric):
            def update_state(self, values):
                self.total.assign_add(tf.size(values))
    """)
    assert "TFM114" not in result.codes and "self.total" in result.text
