"""Weights of examples, optimizers and inputs, beside what stock Keras computes."""

import pytest

pytestmark = pytest.mark.tensorflow


def data():
    import numpy as np

    x = np.linspace(-1, 1, 24, dtype="float32").reshape(8, 3)
    return x, np.square(x[:, :2]), np.arange(8, dtype="float32")


def model_with(loss, **options):
    import keras

    from keras_support import DistributedModel

    class Line(DistributedModel):
        def __init__(self):
            super().__init__()
            self.line = keras.layers.Dense(2, kernel_initializer="ones")

        def call(self, features):
            return self.line(features)

        def compute_loss(self, x, y, outputs, sample_weight=None, training=True):
            return loss(self, (y - outputs) ** 2, sample_weight)

    model = Line()
    model.compile(**{"optimizer": "sgd", **options})
    return model


def stock(**options):
    import keras

    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(2, kernel_initializer="ones")])
    model.compile(**{"optimizer": "sgd", "loss": "mse", **options})
    return model


def mean(model, errors, weights):
    import tensorflow as tf

    return tf.reduce_mean(errors)


def test_sums_and_means_are_weighed_once_and_penalties_not_at_all():
    import numpy as np
    import tensorflow as tf

    x, y, weights = data()
    errors = np.square(y - x.sum(1, keepdims=True))
    forms = [
        lambda _, e, w: tf.reduce_mean(e * w[:, None]),
        lambda _, e, w: tf.reduce_sum(tf.reduce_mean(e, 0)) / 2,
        lambda _, e, w: tf.reduce_mean([tf.reduce_mean(e[:, 0]), tf.reduce_mean(e[:, 1])]),
        lambda m, e, w: tf.reduce_sum(e) / tf.cast(tf.size(e), e.dtype),
        lambda m, e, w: tf.reduce_mean(tf.reduce_mean(e)) + tf.reduce_sum(m.line.kernel) - 6,
    ]
    found = [model_with(form).test_on_batch(x, y, weights) for form in forms]
    assert found == pytest.approx([np.mean(errors * weights[:, None])] * len(forms))


def test_a_loss_that_cannot_be_weighed_is_refused():
    import tensorflow as tf

    x, y, weights = data()
    refused = [
        model_with(lambda _, e, w: tf.sqrt(tf.reduce_mean(e))),
        model_with(lambda _, e, w: tf.reduce_mean(e) + tf.reduce_max(e)),
        model_with(lambda _, e, w: tf.reduce_mean(tf.transpose(e))),
        model_with(lambda _, e, w: tf.reduce_mean(tf.reshape(e, [-1]))),
        model_with(mean, run_eagerly=True),
    ]
    for model in refused:
        with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match="Multiply each"):
            model.evaluate(x, y, sample_weight=weights)


@pytest.mark.parametrize(
    "options",
    [
        {"use_ema": True, "ema_momentum": 0.5, "loss_scale_factor": 8.0},
        pytest.param({"gradient_accumulation_steps": 2}, marks=pytest.mark.sweep),
    ],
)
def test_training_and_its_history_are_those_of_stock_keras(options):
    import keras

    x, y, weights = data()
    found = []
    for make in (lambda **given: model_with(mean, **given), stock):
        optimizer = keras.optimizers.AdamW(0.1, weight_decay=0.1, **options)
        model = make(optimizer=optimizer, metrics=["mae"], weighted_metrics=["mae"])
        model.build((None, 3))
        optimizer.build(model.trainable_variables)
        rate = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
        history = model.fit(x, y, 4, 3, 0, [rate], shuffle=False, sample_weight=weights).history
        found.append({**history, "kernel": model.get_weights()[0].ravel().tolist()})
    assert found[0] == {name: pytest.approx(x, rel=1e-4) for name, x in found[1].items()}


def test_each_epoch_is_shuffled_anew_and_holds_each_example_once():
    import keras
    import pandas as pd

    from keras_support import record

    def recording(model, errors, weights):
        record("seen", weights)
        return mean(model, errors, weights)

    (x, y, weights), seen = data(), []
    watcher = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: seen.extend(logs["seen"].tolist())
    )
    keras.utils.set_random_seed(0)
    model = model_with(recording)
    model.fit(pd.DataFrame(x), y, 3, 2, callbacks=[watcher], sample_weight=pd.Series(weights))
    assert sorted(seen[:8]) == sorted(seen[8:]) == weights.tolist()
    assert len({tuple(seen[:8]), tuple(seen[8:]), tuple(weights)}) == 3


def test_a_call_as_converted_programs_make_computes_no_metric():
    import tensorflow as tf

    model = model_with(mean)
    model.compute_metrics = lambda *_: pytest.fail("It was called.")
    history = model.fit(tf.data.Dataset.from_tensors(data()[:2]), steps_per_epoch=1).history
    assert list(history) == ["loss"]


def test_a_layer_that_is_trainable_only_in_training_trains_after_a_prediction():
    import keras
    import tensorflow as tf

    from keras_support import ScopedModel, get_layer

    class Switched(ScopedModel):
        def call(self, features, training=False):
            first = get_layer(keras.layers.Dense, 2, trainable=training)(features)
            return get_layer(keras.layers.Dense, 2)(first)

        def compute_loss(self, x, y, outputs, sample_weight=None, training=True):
            return tf.reduce_mean((y - outputs) ** 2)

    (x, y, _), model = data(), Switched()
    model.compile("sgd")
    model.predict(x)
    before = model.layers[0].get_weights()[0]
    model.fit(x, y)
    assert (model.layers[0].get_weights()[0] != before).all()


def test_the_slots_of_a_hand_written_optimizer_are_no_weights():
    from keras_support import assign, get_global_step, get_weight, gradients

    def minimize(loss, outputs):
        (gradient,) = gradients(loss, [model.line.kernel])
        assign(get_weight("last", gradient.shape, trainable=False), gradient)
        assign(get_global_step(), 1)

    model = model_with(mean)
    model.minimize = minimize
    model.fit(*data()[:2])
    assert "last" in model.store.saved and model.count_params() == 8


def test_a_mixed_policy_reaches_the_layers_of_a_model_made_outside_any_scope():
    import keras

    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        model = model_with(mean)
        model.fit(*data()[:2])
    finally:
        keras.mixed_precision.set_global_policy("float32")
    assert (model.line.compute_dtype, model.line.kernel.dtype) == ("bfloat16", "float32")
