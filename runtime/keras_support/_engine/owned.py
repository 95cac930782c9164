"""Makes the layers and weights that a model's code makes in a step part of the Keras model."""

import keras
import tensorflow as tf

from .._core import step, variables
from .._core.step import Step


class _Notes:
    """What Keras must not wrap or track."""

    def __init__(self) -> None:
        self.was_trainable: dict[int, bool] = {}  # By the id of the variable, as the code left it.
        self.counts = 0, 0  # Of the variables and the layers, when stock was last taken.


class Owned(keras.Layer):
    """Never built, so it accepts more later."""

    def __init__(self) -> None:
        super().__init__(name="owned")
        self.named_layers: dict[str, keras.Layer] = {}
        self.named_weights: dict[str, keras.Variable] = {}
        self._notes = _Notes()

    def keep(self, name: str, layer: keras.Layer) -> None:
        if name not in self.named_layers:
            self.named_layers[name] = layer
        elif not (first := self.named_layers[name]).trainable and self._frozen(first.weights):
            layer.trainable = False

    def keep_weight(self, name: str, variable: tf.Variable) -> None:
        # What is made once the gradients are known, and is not trained, is an optimizer's state.
        if not variable.trainable and "differentiated" in step.current().collected:
            return
        if name not in self.named_weights and variable.dtype != tf.string:
            with variables.named(name):
                self.named_weights[name] = self.add_weight(
                    shape=variable.shape,
                    dtype=variable.dtype.name,
                    initializer="zeros",
                    trainable=variable.trainable,
                    name=name.replace("/", ">"),
                )

    def take_stock(self, this: Step) -> None:
        """End a pass with this. Of several layers in one scope, only the first was kept."""
        counts = len(this.model.store.saved), len(self.named_layers)
        if counts == self._notes.counts:
            return
        self._notes.counts = counts
        held = {id(weight.value) for weight in this.model.weights}
        for weight in (x for each in this.layers.values() for one in each for x in one.weights):
            if id(weight.value) not in held:
                held.add(id(weight.value))
                self.named_weights[weight.value.name.removesuffix(":0")] = weight
        for weight in self.weights:
            self._notes.was_trainable.setdefault(id(weight.value), weight.trainable)

    def _frozen(self, weights: list[keras.Variable]) -> list[keras.Variable]:
        was_trainable = self._notes.was_trainable
        return [x for x in weights if not x.trainable and was_trainable.get(id(x.value))]

    def frozen_weights(self) -> list[keras.Variable]:
        """Those that were frozen from outside. What the model's code trains is for it to say."""
        return self._frozen(self.weights)
