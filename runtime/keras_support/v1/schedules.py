"""The learning rate schedule of TF1 that Keras lacks."""

import dataclasses
import math
from typing import Any

import keras
import tensorflow as tf


@dataclasses.dataclass(eq=False)
class LinearCosineDecay(keras.optimizers.schedules.LearningRateSchedule):
    """A falling line times a cosine, with fading noise on the line if it has a variance."""

    initial_learning_rate: Any
    decay_steps: Any
    num_periods: float = 0.5
    alpha: float = 0.0
    beta: float = 0.001
    initial_variance: float = 0.0
    variance_decay: float = 0.55

    def __call__(self, step: Any) -> tf.Tensor:
        rate = tf.convert_to_tensor(self.initial_learning_rate)
        steps = tf.cast(self.decay_steps, rate.dtype)
        step = tf.minimum(tf.cast(step, rate.dtype), steps)
        line = self.alpha + 1 - step / steps
        if self.initial_variance:
            variance = self.initial_variance / (1 + step) ** self.variance_decay
            # Every replica must draw the same rate, so the step is the seed.
            seed = tf.stack([tf.cast(step, tf.int64), 0])
            line += tf.random.stateless_normal([], seed, 0, tf.sqrt(variance), rate.dtype)
        cosine = (1 + tf.cos(2 * math.pi * self.num_periods * step / steps)) / 2
        return rate * (line * cosine + self.beta)

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))
