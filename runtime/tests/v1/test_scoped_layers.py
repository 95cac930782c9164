"""Scoped layers behave as Keras layers do, under TF1's names."""

import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def model():
    import keras
    import tensorflow as tf

    from keras_support import ScopedModel, scoped, variable_scope

    class Gate(scoped.Layer):
        def __init__(self, units, **kwargs):
            super().__init__(**kwargs)
            self.dense = scoped.Dense(units, kernel_initializer=keras.initializers.Ones())
            self.added = keras.layers.Dense(units, name="added")

        def build(self, input_shape):
            self.shift = self.add_weight("shift", [input_shape[-1]])

        def call(self, x):
            return self.added(self.dense(x + self.shift))

    class Model(ScopedModel):
        def __init__(self):
            super().__init__()
            self.gate = Gate(3, name="gate")

        def call(self, x, elsewhere=False):
            first = self.gate(x)
            if elsewhere:
                with variable_scope("elsewhere"):
                    self.gate(x)
            return first - self.gate(x)

    made = Model()
    assert not made(tf.ones([2, 4])).numpy().any()
    return made


def trained(model):
    import tensorflow as tf

    from keras_support import trainable_weights, weight_name

    with model.stepping("train"):
        model(tf.ones([2, 4]))
        return [weight_name(each) for each in trainable_weights()]


def test_its_weights_are_its_own_and_can_be_frozen(model):
    names = "shift dense/kernel dense/bias added/kernel added/bias".split()
    assert trained(model) == [f"gate/{name}" for name in names]
    assert model.layers == [model.gate] and len(model.gate.weights) == len(model.weights) == 5
    assert model.gate.dense.kernel.shape == (4, 3)
    model.gate.dense.trainable = False
    assert trained(model) == ["gate/shift", "gate/added/kernel", "gate/added/bias"]


def test_one_object_never_stands_for_two_names(model):
    import tensorflow as tf

    with pytest.raises(ValueError, match="two names"):
        model(tf.ones([2, 4]), elsewhere=True)


def test_it_is_made_again_from_its_config(model):
    import keras

    dense = keras.saving.deserialize_keras_object(
        keras.saving.serialize_keras_object(model.gate.dense)
    )
    assert isinstance(dense.get_config()["kernel_initializer"], keras.initializers.Ones)
    assert model.gate.get_config() == {"units": 3, "name": "gate"}
    assert type(model.gate).from_config(model.gate.get_config()).name == "gate"
