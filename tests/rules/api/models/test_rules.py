import textwrap

import pytest

from tests.harness.converting import converted, general_form


def in_model(body, version="1.15", head="import tensorflow as tf"):
    code = textwrap.indent(textwrap.dedent(body), "    ")
    source = f"""{head}

def network(x, training, params):
{code}

def model_fn(features, labels, mode, params):
    return tf.estimator.EstimatorSpec(mode, predictions=network(features, True, params))
"""
    return general_form(source, version)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.layers.dense(x, 8, name='a')", "get_layer(keras.layers.Dense, 8, name='a')(x)"),
        ("tf.layers.dense(x, params['n'] / 2)", "keras.layers.Dense, int(params['n'] / 2))(x)"),
        ("tf.layers.dropout(x, 0.1)", "Dropout(0.1)(x, training=False)"),
        ("tf.layers.max_pooling2d(x, 2, 2, name='p')", "keras.layers.MaxPooling2D(2, 2)(x)"),
        ("tf.random_normal_initializer()", "keras.initializers.RandomNormal(stddev=1.0)"),
        ("tf.contrib.layers.l2_regularizer(x + 1)", "keras.regularizers.L2((x + 1) / 2)"),
        ("tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, 'a')", "trainable_weights('a')"),
        ("tf.Variable(x, False, name='v')", "new_weight(x, trainable=False, name='v')"),
        (
            "tf.get_variable('w', initializer=tf.truncated_normal([2, 3], stddev=0.1))",
            "get_weight('w', [2, 3], initializer=keras.initializers.TruncatedNormal(stddev=0.1))",
        ),
        ("tf.keras.layers.SpatialDropout1D(0.1)(x)", "SpatialDropout1D(0.1)(x, training=False)"),
        ("tf.get_default_graph().get_collection('variables')", "return all_weights()"),
        ("tf.sequence_mask(x)", "return sequence_mask(x)"),
        ("tf.sequence_mask(x, 5)", "return tf.sequence_mask(x, 5)"),
        ("tf.keras.layers.Dense(2)(x)", "keep_layer(tf.keras.layers.Dense(2))(x)"),
    ],
)
def test_expression(before, after):
    result = in_model(f"return {before}")
    assert after.replace(" ", "") in "".join(result.text.split())
    assert not result.errors


def test_sizes_from_a_flag_become_ints():
    body = "return [tf.layers.dense(x, size) for size in params['sizes'].split(',')]"
    assert "int(size)" in in_model(body).text


def test_the_learning_phase_reaches_a_keras_model():
    body = """
        tf.keras.backend.set_learning_phase(training)
        net = tf.keras.Sequential([tf.keras.layers.GaussianNoise(0.1)])
        return net(x)
    """
    assert "net(x, training=learning_phase())" in in_model(body).text


def test_name_scope_stays_plain_where_it_names_no_variable():
    body = "with tf.name_scope('a', values=[x]):\n    return "
    assert "with tf.name_scope('a'):" in in_model(body + "x").text
    assert "with name_scope('a'):" in in_model(body + "tf.Variable(x)").text


def test_keras_code_outside_a_model_function_is_left_alone():
    source = "import tensorflow as tf\n\nlayer = tf.keras.layers.Dropout(0.1)\nv = tf.Variable(1)\n"
    assert converted(source, "2.15").text == source


@pytest.mark.parametrize(
    "head", ["import tf_slim as slim", "import tensorflow as tf\nslim = tf.contrib.slim"]
)
def test_slim_calls_keep_their_text(head):
    result = general_form(f"{head}\n\ndef net(x):\n    return slim.conv2d(x, 8, 3)\n")
    assert "from keras_support.v1 import slim" in result.text
    assert "    return slim.conv2d(x, 8, 3)\n" in result.text
    assert not result.errors


def test_what_slim_lacks_is_still_reported():
    source = "import tf_slim as slim\n\ndef net(x):\n    return slim.gdn(slim.flatten(x))\n"
    assert ["gdn" in error.message for error in converted(source).errors] == [True]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("tf.get_collection_ref(tf.GraphKeys.TRAINABLE_VARIABLES).remove(x)", "TFM201"),
        ("tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, x)", "TFM201"),
        ("tf.layers.batch_normalization(x, renorm=True)", "TFM202"),
        ("tf.contrib.layers.batch_norm(x, zero_debias_moving_mean=True)", "TFM202"),
        ("tf.get_variable('w', [4], partitioner=tf.fixed_size_partitioner(2))", "TFM203"),
        ("tf.keras.layers.Dense(2, trainable=False)(x)", "TFM204"),
        ("tf.layers.batch_normalization(x, training=training)", "TFM205"),
        ("tf.keras.layers.BatchNormalization()(x, training=training)", "TFM205"),
        ("tf.layers.dropout(x, 0.5)", "TFM206"),
    ],
)
def test_finding(body, code):
    assert code in in_model(body).codes


def test_statistics_that_are_updated_are_not_reported():
    body = """
        x = tf.layers.batch_normalization(x, training=training)
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            return tf.identity(x)
    """
    assert not in_model(body).codes & {"TFM205", "TFM206"}


def test_a_shuffle_before_the_cluster_is_set_gets_a_seed():
    result = converted("""
        import os
        import random
        import tensorflow as tf

        def model_fn(features, labels, mode):
            return tf.estimator.EstimatorSpec(mode, predictions=features)

        files = ["a", "b"]
        random.shuffle(files)
        os.environ["TF_CONFIG"] = "{}"
        tf.estimator.Estimator(model_fn).train(lambda: tf.data.TextLineDataset(files).batch(2))
    """)
    order = ["same_data_always", "random.shuffle", '"TF_CONFIG"', "multi_worker_strategy()"]
    assert sorted(order, key=result.text.index) == order
    assert not result.errors
