"""What recorded values cannot show: errors, random masks and eager steps."""

import numpy as np
import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def step():
    from keras_support import ScopedModel

    with ScopedModel().stepping("train") as running:
        yield running


def test_reuse_is_checked(step):
    from keras_support import get_weight, variable_scope

    get_weight("w", [2])
    with pytest.raises(ValueError, match="w already exists"):
        get_weight("w", [2])
    with variable_scope("", reuse=True):
        with pytest.raises(ValueError, match="v does not exist"):
            get_weight("v", [2])
        with pytest.raises(ValueError, match="w has shape"):
            get_weight("w", [3])


def test_a_keras_layer_s_constraint_reaches_its_variable(step):
    import keras
    import tensorflow as tf

    from keras_support import keep_layer, trainable_weights

    keep_layer(keras.layers.Dense(1, kernel_constraint="non_neg"))(tf.ones([1, 1]))
    assert trainable_weights()[0].constraint(tf.constant(-1.0)) == 0


def test_slim_dropout_is_on_and_takes_the_share_to_keep(step):
    import tensorflow as tf

    from keras_support.v1 import slim

    assert np.mean(slim.dropout(tf.ones([10000]), 0.9) == 0) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("variational", [False, True])
def test_dropout_wrapper_draws_for_each_time_step(step, variational):
    import tensorflow as tf

    from keras_support.v1 import rnn

    options = {"variational_recurrent": variational, "dtype": tf.float32}
    cell = rnn.DropoutWrapper(rnn.LSTMCell(64), 1.0, 0.5, 0.5, **options)
    outputs, state = rnn.dynamic_rnn(cell, tf.ones([1, 2, 1]), dtype=tf.float32)
    first, second = outputs.numpy()[0] == 0
    assert first.any()
    assert np.array_equal(first, second) == variational
    assert (state.h.numpy() == 0).any()
    assert (state.c.numpy() != 0).all()


def test_a_sharded_table_keeps_the_rows_of_its_shards(step):
    from keras_support import embedding_lookup, get_weight
    from keras_support.v1 import fixed_size_partitioner

    rows = np.arange(10.0)
    table = get_weight("table", initializer=rows, partitioner=fixed_size_partitioner(3))
    # The shards hold rows 0 to 3, 4 to 6 and 7 to 9, and take the ids in turn.
    assert embedding_lookup(table, [0, 1, 2, 3, 9]).numpy().tolist() == [0, 4, 7, 1, 3]


def test_a_model_s_own_layers_follow_float64_features():
    import keras

    from keras_support import BatchNormalization, DistributedModel

    class Model(DistributedModel):
        def __init__(self):
            super().__init__()
            self.dense, self.norm = keras.layers.Dense(1), BatchNormalization()

        def call(self, features):
            return self.norm(self.dense(features), training=False)

    model = Model()
    assert model.predict_on_batch(np.ones([2, 2])).dtype == np.float64
    assert {weight.dtype for weight in model.weights} == {"float64"}


def test_extra_metrics_count_in_their_own_evaluation_alone():
    import tensorflow as tf

    from keras_support import Checkpoint, Mean, ScopedModel, measure
    from keras_support.v1 import ExtraMetrics

    class Doubling(ScopedModel):
        def call(self, features):
            return 2 * features

        def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
            return tf.reduce_mean(y_pred)

    def gap(predictions, labels):
        return measure(Mean(), predictions - labels)

    model, data = Doubling(), tf.data.Dataset.from_tensors(([1.0, 3.0], [1.0, 1.0]))
    model.attach(Checkpoint())
    scores = model.evaluate(data, callbacks=[ExtraMetrics({"gap": gap})], return_dict=True)
    assert scores["gap"] == 3
    assert "gap" not in model.evaluate(data, return_dict=True)
