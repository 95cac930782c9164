"""The column layers in models of stock Keras, and what they refuse."""

import numpy as np
import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def columns():
    from keras_support.v1 import columns

    return columns


def test_a_functional_model_gets_the_columns_in_the_order_of_their_names(columns):
    import keras
    import tensorflow as tf

    word = columns.categorical_column_with_vocabulary_list("word", ["a", "b"])
    table = keras.initializers.Constant([[5.0], [7.0]])
    layer = columns.DenseFeatures(
        [
            columns.indicator_column(word),
            columns.numeric_column("age"),
            columns.embedding_column(word, 1, initializer=table),
        ]
    )
    types = {"word": "string", "age": "float32"}
    inputs = {key: keras.Input((), dtype=dtype, name=key) for key, dtype in types.items()}
    model = keras.Model(inputs, layer(inputs))
    found = model({"word": tf.constant(["b", "unknown"]), "age": tf.constant([30.0, 40.0])})
    assert found.numpy().tolist() == [[30, 7, 0, 1], [40, 0, 0, 0]]
    assert len(model.trainable_weights) == 1


def test_first_values(columns):
    ids = columns.categorical_column_with_identity("id", 1000)
    deep = columns.DenseFeatures([columns.embedding_column(ids, 16)])
    deep({"id": [0]})
    assert np.std(deep.get_weights()[0]) == pytest.approx(0.220, abs=0.01)
    assert not columns.LinearFeatures([ids])({"id": [3, 999]}).numpy().any()


def test_features_of_unknown_rank(columns):
    import tensorflow as tf

    ids = columns.categorical_column_with_identity("id", 2)
    layer = columns.DenseFeatures([columns.indicator_column(ids), columns.numeric_column("id")])
    apply = tf.function(
        lambda x: layer({"id": x}), [tf.TensorSpec(None, tf.int32)], autograph=False
    )
    assert apply([1, 0]).numpy().tolist() == [[1, 0, 1], [0, 1, 0]]


def test_bad_input_is_named(columns):
    import tensorflow as tf

    day = columns.categorical_column_with_identity("day", 7)
    layer = columns.DenseFeatures([columns.indicator_column(day)])
    with pytest.raises(tf.errors.InvalidArgumentError, match="day has an id outside"):
        layer({"day": [7]})
    with pytest.raises(ValueError, match="needs the feature 'day'"):
        layer({"hour": [1]})
    with pytest.raises(ValueError, match="day takes int64, but the feature is string"):
        layer({"day": ["Monday"]})
    with pytest.raises(ValueError, match="Wrap day in an embedding_column"):
        columns.DenseFeatures([day])
    with pytest.raises(ValueError, match="Several columns are called 'day'"):
        columns.LinearFeatures([day, day])


def test_a_compiled_model_with_columns_and_its_own_loss_trains(columns):
    import keras
    import tensorflow as tf

    from keras_support.v1 import CompiledModel

    def error(y_true, y_pred):
        return tf.abs(y_true - y_pred)

    ids = columns.categorical_column_with_identity("id", 2)
    inputs = columns.DenseFeatures([columns.embedding_column(ids, 1, initializer="zeros")])
    network = keras.Sequential([inputs, keras.layers.Identity(name="value")])
    network.compile(keras.optimizers.SGD(0.5), error, metrics=["mae"])
    model = CompiledModel(network, version=2)
    model.compile()
    batch = tf.data.Dataset.from_tensors(({"id": [1]}, [[2.0]]))
    model.fit(batch)
    assert model.evaluate(batch, return_dict=True) == {"loss": 1.5, "mae": 1.5, "global_step": 1}
    assert model.predict(batch)["value"].tolist() == [[0.5]]
